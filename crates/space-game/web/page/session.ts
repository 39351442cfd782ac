import { Kind, Simulation } from "../pkg/space_game_web";
import { Camera, type Point } from "./camera";
import { type Body, forEachBody } from "./scene";
import type { Settings } from "./settings";

export const TICK_SECONDS = 1 / 60;
/** When ticks take longer than this in one frame, the game slows down rather than the page. */
const FRAME_BUDGET_MS = 12;
const FAST_FORWARD_BUDGET_MS = 500;

export type Control = "thrust" | "left" | "right" | "fire";

/** Written by `details` in src/inspect.rs. */
export interface Details {
  id: string;
  name: string;
  faction: number | null;
  position: Point;
  velocity: [number, number];
  radius: number;
  health: number | null;
  weaponRange: number | null;
  target: Point | null;
  orders: string | null;
  isFlown: boolean;
  components: [name: string, text: string | null][];
}

/** Written by `status` in src/inspect.rs. */
export interface Status {
  entities: number;
  fleets: [number, number];
  shots: number;
  kills: number;
  ore: number;
  trades: number;
  systems: [name: string, milliseconds: number][];
}

/** One game, and how the player is watching it. */
export class Session {
  readonly simulation: Simulation;
  readonly camera = new Camera();
  readonly held = new Set<Control>();
  isPaused = false;
  /** Whether the camera stays with the selection. */
  isFollowing = false;
  selected: bigint | undefined;
  /** Grows whenever the world or the selection changes. */
  revision = 0;
  /** The time since the last tick, in seconds. */
  lead = 0;
  private fastForwardTo: number | undefined;

  constructor(
    private readonly memory: WebAssembly.Memory,
    readonly settings: Settings,
  ) {
    const { entities, seed, tick } = settings;
    this.simulation = entities === undefined ? Simulation.opening() : Simulation.generate(entities, BigInt(seed));
    this.fastForwardTo = tick;
    this.camera.mapSize = this.simulation.mapSize;
    this.camera.moveTo(this.centralMarket());
  }

  /** Runs the ticks that are due after `seconds`. */
  advance(seconds: number): void {
    const start = performance.now();
    if (this.fastForwardTo !== undefined) {
      const end = this.fastForwardTo;
      while (this.simulation.tick < end && performance.now() - start < FAST_FORWARD_BUDGET_MS) this.tick();
      if (this.simulation.tick >= end) this.setPaused(true);
    } else if (!this.isPaused) {
      this.lead += seconds;
      for (; this.lead >= TICK_SECONDS && performance.now() - start < FRAME_BUDGET_MS; this.lead -= TICK_SECONDS) {
        this.tick();
      }
      this.lead %= TICK_SECONDS;
    }
    const followed = this.isFollowing && this.details();
    if (followed) this.camera.follow(followed.position, seconds);
  }

  setPaused(isPaused: boolean): void {
    this.isPaused = isPaused;
    this.fastForwardTo = undefined;
    this.lead = 0;
    this.revision++;
  }

  step(): void {
    this.setPaused(true);
    this.tick();
  }

  seek(tick: number): void {
    this.setPaused(true);
    this.simulation.seek(tick);
  }

  select(entity: bigint | undefined): void {
    this.selected = entity;
    this.isFollowing = entity !== undefined;
    this.revision++;
  }

  selectAt(screen: Point): void {
    const SLACK_PIXELS = 12;
    const { x, y } = this.camera.toMap(screen);
    this.select(this.simulation.pick(x, y, SLACK_PIXELS / this.camera.zoom));
  }

  findShip(): void {
    this.select(this.simulation.nextShip(this.selected));
    const ship = this.details();
    if (ship) this.camera.moveTo(ship.position);
  }

  /** Takes over the selected ship, or else hands back the one that is flown. */
  toggleControl(): void {
    if (this.selected !== undefined && this.details()?.orders) this.simulation.takeOver(this.selected);
    else this.simulation.handBack();
    this.select(this.selected);
  }

  /** Of the selection, where it is drawn. Absent if there is none, or it doesn't exist at this tick. */
  details(): Details | undefined {
    const json = this.selected === undefined ? undefined : this.simulation.details(this.selected);
    if (json === undefined) return undefined;
    const details = JSON.parse(json) as Details;
    details.position.x += this.lead * details.velocity[0];
    details.position.y += this.lead * details.velocity[1];
    return details;
  }

  status(): Status {
    return JSON.parse(this.simulation.status()) as Status;
  }

  forEachBody(visit: (body: Readonly<Body>) => void): void {
    forEachBody(this.simulation, this.memory, this.lead, visit);
  }

  private tick(): void {
    const { held } = this;
    this.simulation.step(held.has("thrust"), held.has("left"), held.has("right"), held.has("fire"));
    this.revision++;
  }

  /** The market nearest the middle of the map: rival fleets meet at markets. */
  private centralMarket(): Point {
    const middle = this.simulation.mapSize / 2;
    let best = { x: middle, y: middle, distance: Infinity };
    this.forEachBody(({ kind, x, y }) => {
      const distance = Math.hypot(x - middle, y - middle);
      if (kind === Kind.Market && distance < best.distance) best = { x, y, distance };
    });
    return best;
  }
}
