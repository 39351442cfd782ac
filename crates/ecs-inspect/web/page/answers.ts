// What the routes answer with; docs/inspector-api.md says what each field means.

/** Such as `12v1`. */
export type Id = string;

export interface Status {
  run: string;
  program: string | null;
  responding: boolean;
  tick: number;
  rate: number;
  entities: number;
  paused: boolean;
  tracing: boolean;
  history: { first: number; last: number; at_memory_limit: boolean } | null;
  history_error: string | null;
}

export interface Named {
  id: Id;
  name: string | null;
}

export interface EntityRow extends Named {
  components: string[];
  children: number;
  disabled: boolean;
}

export interface Value {
  name: string;
  json: string | null;
  fields: { pointer: string; json: string }[];
  more_fields: boolean;
  debug: string | null;
  problem: string | null;
  editable: boolean;
  transient: boolean;
}

export type Mentions = Record<Id, string | null>;

export interface Entity extends Named {
  ancestors: Named[];
  children: number;
  components: Value[];
  references: { components: string[]; from: Named; to: Named; link: Id | null }[];
  more_references: number;
  mentions: Mentions;
}

export type Writer = { by: "system" | "commands"; system: string } | { by: "runtime" | "outside" | "inspector" };

export interface Writers {
  traced: boolean;
  writers: Writer[];
}

export interface Change extends Writers {
  kind: "spawned" | "despawned" | "added" | "removed" | "changed";
  entity: Named | null;
  names: string[];
  fields: { pointer: string; before: string | null; after: string | null }[];
  more_fields: number;
}

export interface CoursePoint {
  tick: number;
  text: string | null;
  change: Writers | null;
}

export interface SystemTime {
  name: string;
  ms: number;
  mean_ms: number;
  max_ms: number;
}

export interface Plan {
  nodes: { name: string; kind: "system" | "exclusive" | "condition" | "apply_commands"; fused: number | null }[];
  edges: { from: number; to: number; reason: string }[];
}

export interface Table {
  components: string[];
  sparse_components: string[];
  rows: number;
  bytes_used: number;
  bytes_held: number;
}

/** By route. */
export interface Answers {
  status: Status;
  entities: { total: number; entities: EntityRow[] };
  entity: Entity;
  resources: { states: { current: Value; next: Value | null }[]; resources: Value[]; mentions: Mentions };
  changes: { tick: number; groups: { key: string; count: number }[]; total: number; changes: Change[] };
  course: { points: CoursePoint[] };
  systems: {
    ticks: { tick: number; tick_ms: number; frame_ms: number }[];
    tick_systems: SystemTime[];
    frame_systems: SystemTime[];
  };
  plan: { tick: Plan; frame: Plan };
  memory: {
    entities: number;
    all_tables: number;
    empty_tables: number;
    bytes_used: number;
    bytes_held: number;
    bytes_in_empty_tables: number;
    lookup_bytes: number;
    event_bytes: number;
    total: number;
    tables: Table[];
  };
}
