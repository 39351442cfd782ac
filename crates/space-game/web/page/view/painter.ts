// Turns bodies into sprites. Every effect is a function of the bodies and the tick, so it pauses and rewinds with them.

import { Container, type Texture } from "pixi.js";
import { Kind } from "../../pkg/space_game_web";
import { paintAtlas } from "../art/atlas";
import { hash } from "../art/canvas";
import { colorOf, FIRE, ORE } from "../art/palette";
import type { Body } from "../scene";
import type { Session } from "../session";
import { Layer } from "./layer";

/** How far a body's light can reach, in units of the map. */
const MARGIN = 260;
/** Below this zoom, ships are lights and small effects are left out. */
const DETAIL_ZOOM = 0.22;
const WHITE = 0xffffff;
const BLAST_TICKS = 60;
const SPARK_TICKS = 16;

export class Painter {
  readonly container = new Container();
  private readonly atlas = paintAtlas();
  private readonly under = new Layer("add");
  private readonly solid = new Layer("normal");
  private readonly over = new Layer("add");
  private zoom = 1;
  private tick = 0;

  constructor() {
    this.container.addChild(this.under.container, this.solid.container, this.over.container);
  }

  paint(session: Session): void {
    const { camera } = session;
    this.zoom = camera.zoom;
    this.tick = session.simulation.tick;
    this.container.scale.set(camera.zoom);
    this.container.position.copyFrom(camera.toScreen({ x: 0, y: 0 }));
    session.forEachBody((body) => {
      if (camera.sees(body.x, body.y, MARGIN)) this.body(body);
    });
    for (const layer of [this.under, this.solid, this.over]) layer.flush();
  }

  private body(body: Body): void {
    const { atlas } = this;
    switch (body.kind) {
      case Kind.Fighter:
        return this.ship(body, atlas.fighter(body.faction));
      case Kind.Escort:
        return this.ship(body, atlas.escort(body.faction));
      case Kind.Merchant:
        return this.ship(body, atlas.freighter(body.faction));
      case Kind.Miner:
        return this.ship(body, atlas.miner(body.faction));
      case Kind.Station:
        return this.station(body, atlas.station(body.faction));
      case Kind.Market:
        return this.station(body, atlas.market);
      case Kind.Asteroid:
        return this.hull(body, atlas.asteroid(body.variant), 2.3);
      case Kind.Ore:
        return this.over.draw(atlas.crystal, body.x, body.y, body.rotation, 22, 22, ORE, fade(body, 60));
      case Kind.Projectile:
        return this.projectile(body);
      case Kind.Debris:
        return this.debris(body);
      case Kind.Blast:
        return this.blast(body);
      case Kind.Spark:
        return this.spark(body);
    }
  }

  private hull({ x, y, rotation, radius }: Body, texture: Texture, scale: number, alpha = 1): void {
    this.solid.draw(texture, x, y, rotation, radius * scale, radius * scale, WHITE, alpha);
  }

  private light(layer: Layer, x: number, y: number, size: number, color: number, alpha: number): void {
    layer.draw(this.atlas.light, x, y, 0, size, size, color, alpha);
  }

  /** A streak with its head at (x, y), that points along `angle`. */
  private tail(
    layer: Layer,
    x: number,
    y: number,
    angle: number,
    length: number,
    width: number,
    color: number,
    alpha: number,
  ): void {
    const [middleX, middleY] = [x - 0.42 * length * Math.cos(angle), y - 0.42 * length * Math.sin(angle)];
    layer.draw(this.atlas.streak, middleX, middleY, angle, length, width, color, alpha);
  }

  private flicker(body: Body): number {
    return hash(body.variant, this.tick >> 1);
  }

  private station(body: Body, texture: Texture): void {
    this.light(this.under, body.x, body.y, 9 * body.radius, colorOf(body.faction), 0.42);
    this.hull(body, texture, 2.7);
  }

  private ship(body: Body, texture: Texture): void {
    const { x, y, rotation, radius, thrust, health } = body;
    const color = colorOf(body.faction);
    if (this.zoom < DETAIL_ZOOM) return this.light(this.over, x, y, 30 + 5 / this.zoom, color, 1);

    this.light(this.under, x, y, 7 * radius, color, 0.26);
    this.tail(
      this.under,
      x,
      y,
      Math.atan2(body.dy, body.dx),
      0.6 * Math.hypot(body.dx, body.dy),
      0.7 * radius,
      color,
      0.3,
    );
    if (thrust > 0) {
      const [sternX, sternY] = [x - radius * Math.cos(rotation), y - radius * Math.sin(rotation)];
      const flame = radius * thrust * (2.6 + 0.8 * this.flicker(body));
      this.tail(this.under, sternX, sternY, rotation, flame, radius, color, 1);
      this.tail(this.under, sternX, sternY, rotation, 0.55 * flame, 0.6 * radius, WHITE, 1);
    }
    if (body.beamX || body.beamY) this.drill(body);
    this.hull(body, texture, 3.1);
    if (health < 0.5)
      this.light(this.over, x, y, radius * (2 + 1.5 * this.flicker(body)), FIRE, 1 - Math.max(health, 0));
  }

  private drill(body: Body): void {
    const { x, y, beamX, beamY } = body;
    const [angle, length, flicker] = [Math.atan2(beamY, beamX), Math.hypot(beamX, beamY), this.flicker(body)];
    this.over.draw(this.atlas.beam, x + 0.55 * beamX, y + 0.55 * beamY, angle, 0.8 * length, 4 + 3 * flicker, ORE, 0.9);
    this.light(this.over, x + 0.95 * beamX, y + 0.95 * beamY, 26 + 14 * flicker, ORE, 1);
  }

  private projectile(body: Body): void {
    const [angle, alpha] = [Math.atan2(body.dy, body.dx), fade(body, 6)];
    this.tail(this.over, body.x, body.y, angle, 44, 9, colorOf(body.faction), alpha);
    if (this.zoom >= DETAIL_ZOOM) this.tail(this.over, body.x, body.y, angle, 24, 4, WHITE, alpha);
  }

  private debris(body: Body): void {
    if (this.zoom < DETAIL_ZOOM) return;
    this.hull(body, this.atlas.shard, 3, fade(body, 30));
    this.tail(this.over, body.x, body.y, Math.atan2(body.dy, body.dx), 26, 6, FIRE, fade(body, 90));
  }

  private blast(body: Body): void {
    const { x, y, variant } = body;
    const heat = 1 - body.ticks / BLAST_TICKS;
    if (heat <= 0) return;
    const spread = 1 - heat ** 3;
    this.light(this.over, x, y, 260, FIRE, 0.7 * heat ** 2);
    if (this.zoom < DETAIL_ZOOM) return;

    const ring = 30 + 150 * spread;
    this.over.draw(this.atlas.shockwave, x, y, 0, ring, ring, 0xffc890, 0.8 * heat ** 2);
    for (let puff = 0; puff < 6; puff++) {
      const offset = (axis: number) => 50 * spread * (hash(variant, 2 * puff + axis) - 0.5);
      this.light(this.over, x + offset(0), y + offset(1), 40 + 40 * heat, puff % 2 ? FIRE : 0xff5a2a, heat);
    }
    this.light(this.over, x, y, 110 * heat, 0xfff3d6, heat);
    this.sparks(body, 14, 105 * spread, 2 * Math.PI, heat);
  }

  private spark(body: Body): void {
    const heat = 1 - body.ticks / SPARK_TICKS;
    if (heat <= 0 || this.zoom < DETAIL_ZOOM) return;
    this.light(this.over, body.x, body.y, 46 * heat, 0xffe2b0, heat);
    this.sparks(body, 4, 34 * (1 - heat ** 2), 2.4, heat);
  }

  /** Sparks that have flown up to `reach`, in a fan `arc` wide that points back the way the body came. */
  private sparks({ x, y, rotation, variant }: Body, count: number, reach: number, arc: number, heat: number): void {
    for (let spark = 0; spark < count; spark++) {
      const angle = rotation + Math.PI + arc * (hash(variant, 20 + spark) - 0.5);
      const distance = reach * (0.4 + 0.6 * hash(variant, 40 + spark));
      const [headX, headY] = [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];
      this.tail(this.over, headX, headY, angle, 0.45 * distance, 3, 0xffd9a0, heat);
    }
  }
}

/** From 1 down to 0 in the last `ticks` of a life. */
function fade(body: Body, ticks: number): number {
  return Math.min(1, body.ticks / ticks);
}
