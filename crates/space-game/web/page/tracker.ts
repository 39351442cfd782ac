import type { Simulation } from "../pkg/space_game_web";
import type { Point } from "./camera";

export const CONTROLS = ["thrust", "left", "right", "fire"] as const;
export type Control = (typeof CONTROLS)[number];

/** Written by `details` in src/inspect.rs. */
export interface Details {
  id: string;
  name: string;
  kind: string;
  faction: number | null;
  position: Point;
  velocity: [number, number];
  radius: number;
  health: number | null;
  weaponRange: number | null;
  target: Point | null;
  /** Absent unless it has an autopilot, which is what a player can take over from. */
  orders: string | null;
  isFlown: boolean;
  /** Which of them have an effect on it. */
  controls: Record<Control, boolean>;
}

/** Keeps track of one entity as the game moves in time, also before it is spawned and after it is removed. */
export class Tracker {
  /** Absent if the entity is not in the world at this tick. */
  details: Details | undefined;
  lastSeen: Details;
  /** The first tick without the entity, unless that is still to come. It outlasts the timeline's ten seconds. */
  removedAt: number | undefined;

  /** `entity` must be in the world. */
  constructor(
    private readonly simulation: Simulation,
    readonly entity: bigint,
  ) {
    this.details = this.read();
    if (!this.details) throw new Error(`entity ${entity.toString()} is not in the world`);
    this.lastSeen = this.details;
  }

  get isYetToSpawn(): boolean {
    return !this.details && this.removedAt === undefined;
  }

  /** To be called after every change of the world. */
  update(): void {
    this.details = this.read();
    if (this.details) {
      this.lastSeen = this.details;
      this.removedAt = undefined;
    } else if (this.removedAt === undefined || this.removedAt > this.simulation.tick) {
      this.removedAt = this.simulation.removalTick(this.entity);
    }
  }

  /** `details`, with the position `lead` seconds further along its course. */
  drawn(lead: number): Details | undefined {
    if (!this.details) return undefined;
    const { position, velocity } = this.details;
    return { ...this.details, position: { x: position.x + lead * velocity[0], y: position.y + lead * velocity[1] } };
  }

  private read(): Details | undefined {
    const json = this.simulation.details(this.entity);
    return json === undefined ? undefined : (JSON.parse(json) as Details);
  }
}
