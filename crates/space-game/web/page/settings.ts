// Which game the page plays. It lives in the address, so a link names a battle and a moment in it.

export const DEFAULT_ENTITIES = 2000;
export const MIN_ENTITIES = 50;
/** The timeline keeps some forty copies of the world, and wasm has 4 GB for them. */
export const MAX_ENTITIES = 100_000;
/** An hour. */
const MAX_TICK = 216_000;
const DEFAULT_SEED = 1;
/** A longer bad value is cut short in its message, which would otherwise fill the window. */
const MAX_QUOTED = 24;

export interface Settings {
  /** Absent for the opening scene. */
  entities: number | undefined;
  seed: number;
  /** Where to stop and wait. Absent to play on. */
  tick: number | undefined;
}

/** A value that makes no sense is left at its default, and gets a sentence in `problems`. */
export function readSettings(search: string): { settings: Settings; problems: string[] } {
  const query = new URLSearchParams(search);
  const problems: string[] = [];
  const whole = (name: string, low: number, high: number) => {
    const text = query.get(name);
    if (text === null) return undefined;
    if (/^\d+$/.test(text) && Number(text) >= low && Number(text) <= high) return Number(text);
    const quoted = text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text;
    problems.push(`Ignored ${name}=${quoted} in the address: it must be a whole number from ${low} to ${high}.`);
    return undefined;
  };
  const settings = {
    entities: query.has("opening") ? undefined : (whole("entities", MIN_ENTITIES, MAX_ENTITIES) ?? DEFAULT_ENTITIES),
    seed: whole("seed", 0, Number.MAX_SAFE_INTEGER) ?? DEFAULT_SEED,
    tick: whole("tick", 0, MAX_TICK),
  };
  return { settings, problems };
}

export function addressOf({ entities, seed }: Settings): string {
  return entities === undefined ? "?opening" : `?entities=${entities}&seed=${seed}`;
}
