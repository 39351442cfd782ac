// Which game the page plays. It lives in the address, so a link names a battle and a moment in it.

export const MIN_ENTITIES = 50;
/** The timeline keeps some forty copies of the world, and wasm has 4 GB for them. */
export const MAX_ENTITIES = 100_000;
/** An hour. */
const MAX_TICK = 216_000;

export interface Settings {
  /** Absent for the opening scene. */
  entities: number | undefined;
  seed: number;
  /** Where to stop and wait. Absent to play on. */
  tick: number | undefined;
}

export const DEFAULTS: Settings = { entities: 2000, seed: 1, tick: undefined };

/** Throws if a value makes no sense. */
export function readSettings(search: string): Settings {
  const query = new URLSearchParams(search);
  const whole = (name: string, low: number, high: number) => {
    const text = query.get(name);
    if (text === null) return undefined;
    if (/^\d+$/.test(text) && Number(text) >= low && Number(text) <= high) return Number(text);
    throw new Error(`${name} must be a whole number from ${low} to ${high}, not "${text}"`);
  };
  return {
    entities: query.has("opening") ? undefined : (whole("entities", MIN_ENTITIES, MAX_ENTITIES) ?? DEFAULTS.entities),
    seed: whole("seed", 0, Number.MAX_SAFE_INTEGER) ?? DEFAULTS.seed,
    tick: whole("tick", 0, MAX_TICK),
  };
}

export function addressOf({ entities, seed }: Settings): string {
  return entities === undefined ? "?opening" : `?entities=${entities}&seed=${seed}`;
}
