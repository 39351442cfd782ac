import "@fontsource/chakra-petch/latin-500.css";
import "@fontsource/chakra-petch/latin-700.css";
import "@fontsource/jetbrains-mono/latin-400.css";
import loadWasm from "../pkg/space_game_web";
import { clamp } from "./camera";
import { element, html, onClick, setText } from "./dom";
import { listen } from "./input";
import { showInspector } from "./panels/inspector";
import { showMinimap } from "./panels/minimap";
import { Overview } from "./panels/overview";
import { showTimeline } from "./panels/timeline";
import { Session } from "./session";
import { addressOf, DEFAULTS, MAX_ENTITIES, MIN_ENTITIES, readSettings, type Settings } from "./settings";
import { drawReticle } from "./view/reticle";
import { Stage } from "./view/stage";

/** Text that changes faster than this can't be read. */
const PANEL_INTERVAL_MS = 100;
/** A longer frame, as after the tab was hidden, is not caught up with. */
const MAX_FRAME_SECONDS = 0.25;

function notify(error: unknown): void {
  setText("notice", error instanceof Error ? error.message : String(error));
}

function settingsFromAddress(): Settings {
  try {
    return readSettings(location.search);
  } catch (error) {
    notify(error);
    return DEFAULTS;
  }
}

/** Calls `action` only when `inputs` differ from the last time. */
function whenChanged(action: () => void): (...inputs: unknown[]) => void {
  let last: unknown[] = [];
  return (...inputs) => {
    if (inputs.some((input, index) => input !== last[index])) action();
    last = inputs;
  };
}

async function main(): Promise<void> {
  const [{ memory }, stage] = await Promise.all([loadWasm(), Stage.on(element("battle", HTMLCanvasElement))]);
  let session = new Session(memory, settingsFromAddress());
  let overview = new Overview();

  const count = element("count", HTMLInputElement);
  Object.assign(count, { min: MIN_ENTITIES, max: MAX_ENTITIES, value: session.settings.entities ?? DEFAULTS.entities });
  const restart = (entities: number | undefined) => {
    session.simulation.free();
    session = new Session(memory, { entities, seed: session.settings.seed, tick: undefined });
    overview = new Overview();
    history.replaceState(null, "", addressOf(session.settings));
    setText("notice", "");
    count.blur();
  };
  onClick("opening", () => restart(undefined));
  html("restart").addEventListener("submit", (event) => {
    event.preventDefault();
    restart(count.valueAsNumber);
  });
  listen(() => session);

  const draw = whenChanged(() => {
    stage.draw(session);
    drawReticle(session.camera, session.details());
  });
  const showPanels = whenChanged(() => {
    overview.show(session.status());
    showInspector(session);
    showTimeline(session);
  });
  const showMap = whenChanged(() => showMinimap(session));

  let [lastFrame, lastPanels] = [performance.now(), 0];
  const frame = (now: number) => {
    const { camera } = session;
    Object.assign(camera, { width: innerWidth, height: innerHeight });
    session.advance(clamp((now - lastFrame) / 1000, 0, MAX_FRAME_SECONDS));
    lastFrame = now;
    const view = [session, session.revision, camera.x, camera.y, camera.zoom, camera.width, camera.height];
    draw(...view, session.lead);
    if (session.isPaused || now - lastPanels >= PANEL_INTERVAL_MS) {
      lastPanels = now;
      showPanels(session, session.revision);
      showMap(...view);
    }
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}

addEventListener("error", (event) => notify(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => notify(event.reason));
void main();
