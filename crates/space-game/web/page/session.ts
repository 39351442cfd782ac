import { Kind, Simulation } from "../pkg/space_game_web";
import { Camera, type Point } from "./camera";
import { type Body, forEachBody } from "./scene";
import type { Settings } from "./settings";
import { type Control, Tracker } from "./tracker";

export const TICK_SECONDS = 1 / 60;
/** When ticks take longer than this in one frame, the game slows down rather than the page. */
const FRAME_BUDGET_MS = 12;
const FAST_FORWARD_BUDGET_MS = 200;
/** How long before a removal its replay starts. */
const REPLAY_TICKS = 120;

/** Written by `components` in src/wording.rs. */
export type ComponentText = [name: string, lines: string[]];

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
  selected: Tracker | undefined;
  /** The ship that the player flies, or flew until it was destroyed. */
  own: Tracker | undefined;
  /** The entity that the camera stays with: that of `selected` or of `own`. */
  followed: bigint | undefined;
  /** Grows whenever the world or the selection changes. */
  revision = 0;
  /** The time since the last tick, in seconds. */
  lead = 0;
  /** The tick that the address asks for, until the game is there. */
  fastForwardTo: number | undefined;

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

  get isFlying(): boolean {
    return this.own?.details !== undefined;
  }

  /** Whether the selection was removed, and the timeline still reaches a tick that has it. */
  get canSeekBeforeRemoval(): boolean {
    return (this.selected?.removedAt ?? 0) > this.simulation.oldestTick;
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
    const tracker = [this.selected, this.own].find((candidate) => candidate?.entity === this.followed);
    const followed = tracker?.drawn(this.lead);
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
    this.updateTrackers();
  }

  /** Goes to a moment shortly before the selection was removed, and plays on from there. */
  seekBeforeRemoval(): void {
    if (this.selected?.removedAt === undefined) return;
    this.followed = this.selected.entity;
    this.seek(this.selected.removedAt - REPLAY_TICKS);
    this.setPaused(false);
  }

  /** With no entity, a camera that followed the selection goes back to the player's ship. */
  select(entity: bigint | undefined): void {
    this.selected = entity === undefined ? undefined : new Tracker(this.simulation, entity);
    this.followed = entity ?? (this.followed !== undefined && this.isFlying ? this.own?.entity : undefined);
    this.revision++;
  }

  selectAt(screen: Point): void {
    const SLACK_PIXELS = 12;
    const { x, y } = this.camera.toMap(screen);
    this.select(this.simulation.pick(x, y, SLACK_PIXELS / this.camera.zoom));
  }

  findShip(): void {
    this.select(this.simulation.nextShip(this.selected?.entity));
    if (this.selected?.details) this.camera.moveTo(this.selected.details.position);
  }

  returnToOwnShip(): void {
    if (!this.own?.details) return;
    this.followed = this.own.entity;
    this.camera.moveTo(this.own.details.position);
  }

  /** Takes over the selection, if it has an autopilot. */
  takeOver(): void {
    if (!this.selected?.details?.orders) return;
    this.simulation.takeOver(this.selected.entity);
    this.followed = this.selected.entity;
    this.updateTrackers();
  }

  handBack(): void {
    if (this.followed !== this.selected?.entity) this.followed = undefined;
    this.simulation.handBack();
    this.dropAbandonedSelection();
    this.updateTrackers();
  }

  /** Of the selection. */
  components(): ComponentText[] {
    return this.selected ? (JSON.parse(this.simulation.components(this.selected.entity)) as ComponentText[]) : [];
  }

  status(): Status {
    return JSON.parse(this.simulation.status()) as Status;
  }

  forEachBody(visit: (body: Readonly<Body>) => void): void {
    forEachBody(this.simulation, this.memory, this.lead, visit);
  }

  private tick(): void {
    const { held, simulation } = this;
    const { newestTick } = simulation;
    simulation.step(held.has("thrust"), held.has("left"), held.has("right"), held.has("fire"));
    if (simulation.newestTick !== newestTick) this.dropAbandonedSelection();
    this.updateTrackers();
  }

  /** Once the later ticks are abandoned, the id of an entity that they spawned may go to another. */
  private dropAbandonedSelection(): void {
    if (this.selected?.isYetToSpawn) this.select(undefined);
  }

  private updateTrackers(): void {
    const { flown } = this.simulation;
    this.selected?.update();
    this.own?.update();
    if (flown !== undefined && flown !== this.own?.entity) this.own = new Tracker(this.simulation, flown);
    else if (flown === undefined && this.own?.removedAt === undefined) this.own = undefined;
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
