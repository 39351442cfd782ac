// Reads the world straight from wasm memory. The layouts are `Run` and `Look` in src/scene.rs.

import { Kind, type Simulation } from "../pkg/space_game_web";

const RUN_WORDS = 3;
const LOOK_WORDS = 9;
/** Of a `Position`, and of a `Velocity`. */
const MOTION_WORDS = 3;

/** One entity, as it is drawn. */
export class Body {
  x = 0;
  y = 0;
  rotation = 0;
  dx = 0;
  dy = 0;
  kind = Kind.Asteroid;
  faction = 0;
  radius = 0;
  variant = 0;
  health = 0;
  thrust = 0;
  ticks = 0;
  beamX = 0;
  beamY = 0;
}

/** Visits every entity from back to front, `lead` seconds further along its course. One `Body` serves them all. */
export function forEachBody(
  simulation: Simulation,
  memory: WebAssembly.Memory,
  lead: number,
  visit: (body: Readonly<Body>) => void,
): void {
  const [runsAddress = 0, runCount = 0, looksAddress = 0] = simulation.survey();
  // Views are made afresh, because they empty when the memory grows.
  const runs = new Uint32Array(memory.buffer, runsAddress, runCount * RUN_WORDS);
  const floats = new Float32Array(memory.buffer);
  const float = (word: number) => floats[word] ?? 0;
  const body = new Body();

  let look = looksAddress / 4;
  for (let run = 0; run < runs.length; run += RUN_WORDS) {
    const [rows = 0, positions = 0, velocities = 0] = runs.subarray(run);
    for (let row = 0; row < rows; row++, look += LOOK_WORDS) {
      const position = positions / 4 + row * MOTION_WORDS;
      const velocity = velocities / 4 + row * MOTION_WORDS;
      body.dx = velocities && float(velocity);
      body.dy = velocities && float(velocity + 1);
      body.x = float(position) + lead * body.dx;
      body.y = float(position + 1) + lead * body.dy;
      body.rotation = float(position + 2) + lead * (velocities && float(velocity + 2));
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- Rust wrote a `Kind` here
      body.kind = float(look);
      body.faction = float(look + 1);
      body.radius = float(look + 2);
      body.variant = float(look + 3);
      body.health = float(look + 4);
      body.thrust = float(look + 5);
      body.ticks = float(look + 6);
      body.beamX = float(look + 7);
      body.beamY = float(look + 8);
      visit(body);
    }
  }
}
