// Starts the game, and runs its frames.

import "@fontsource/chakra-petch/latin-500.css";
import "@fontsource/chakra-petch/latin-700.css";
import "@fontsource/jetbrains-mono/latin-400.css";
import "./style.css";
import "./layout.css";
import loadWasm from "../pkg/space_game_web";
import { clamp } from "./camera";
import { dropFocus, element, html, messageOf, onClick } from "./dom";
import { listenToButtons } from "./input/buttons";
import { listenToKeys } from "./input/keys";
import { listenToBattle, listenToMinimap } from "./input/pointer";
import { showHint } from "./panels/hint";
import { showInspector } from "./panels/inspector";
import { showMinimap } from "./panels/minimap";
import { showNotice } from "./panels/notice";
import { Overview } from "./panels/overview";
import { Tabs } from "./panels/tabs";
import { showTimeline } from "./panels/timeline";
import { Session } from "./session";
import { addressOf, DEFAULT_ENTITIES, MAX_ENTITIES, MIN_ENTITIES, readSettings } from "./settings";
import { drawOwnShipMarker } from "./view/own-ship-marker";
import { drawReticle } from "./view/reticle";
import { Stage } from "./view/stage";

/** Text that changes faster than this can't be read. */
const PANEL_INTERVAL_MS = 100;
/** A longer frame, as after the tab was hidden, is not caught up with. */
const MAX_FRAME_SECONDS = 0.25;

/** Calls `action` only when `inputs` differ from the last time. */
function whenChanged(action: () => void): (...inputs: unknown[]) => void {
  let last: unknown[] = [];
  return (...inputs) => {
    if (inputs.some((input, index) => input !== last[index])) action();
    last = inputs;
  };
}

export async function start(wasm: ArrayBuffer): Promise<void> {
  const canvas = element("battle", HTMLCanvasElement);
  const [{ memory }, stage] = await Promise.all([loadWasm({ module_or_path: wasm }), Stage.on(canvas)]);
  const { settings, problems } = readSettings(location.search);
  let session = new Session(memory, settings);
  let overview = new Overview();

  html("game").hidden = false;
  const tabs = new Tabs();
  showNotice(problems.join("\n"));
  onClick("dismiss", () => showNotice(""));
  addEventListener("error", (event) => showNotice(messageOf(event.error ?? event.message)));
  addEventListener("unhandledrejection", (event) => showNotice(messageOf(event.reason)));

  const count = element("count", HTMLInputElement);
  Object.assign(count, { min: MIN_ENTITIES, max: MAX_ENTITIES, value: settings.entities ?? DEFAULT_ENTITIES });
  const restart = (entities: number | undefined) => {
    session.simulation.free();
    session = new Session(memory, { entities, seed: settings.seed, tick: undefined });
    overview = new Overview();
    history.replaceState(null, "", addressOf(session.settings));
    showNotice("");
    dropFocus();
  };
  onClick("opening", () => restart(undefined));
  html("restart").addEventListener("submit", (event) => {
    event.preventDefault();
    restart(count.valueAsNumber);
  });
  for (const listen of [listenToButtons, listenToKeys, listenToBattle, listenToMinimap]) listen(() => session);

  const draw = whenChanged(() => {
    stage.draw(session);
    drawReticle(session.camera, session.selected?.drawn(session.lead));
    drawOwnShipMarker(session.camera, session.own?.drawn(session.lead));
  });
  const showPanels = whenChanged(() => {
    overview.show(session.status());
    tabs.follow(session.selected);
    showInspector(session);
    showHint(session);
    showTimeline(session);
  });
  const showMap = whenChanged(() => showMinimap(session));

  let [lastFrame, lastPanels] = [performance.now(), -Infinity];
  const frame = (now: number) => {
    const { camera } = session;
    camera.fit(innerWidth, innerHeight, html("view").getBoundingClientRect());
    session.advance(clamp((now - lastFrame) / 1000, 0, MAX_FRAME_SECONDS));
    lastFrame = now;
    const { x, y, zoom, width, height, centre } = camera;
    const view = [session, session.revision, x, y, zoom, width, height, centre.x, centre.y];
    draw(...view, session.lead, stage.contextRevision);
    if (session.isPaused || now - lastPanels >= PANEL_INTERVAL_MS) {
      lastPanels = now;
      showPanels(session, session.revision, session.followed);
      showMap(...view);
    }
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}
