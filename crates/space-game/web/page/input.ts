// The keys, the pointer and the buttons. Each acts on whichever session is current.

import { element, html, onClick } from "./dom";
import type { Control, Session } from "./session";

const CONTROLS: Partial<Record<string, Control>> = {
  KeyW: "thrust",
  ArrowUp: "thrust",
  KeyA: "left",
  ArrowLeft: "left",
  KeyD: "right",
  ArrowRight: "right",
  Space: "fire",
};

/** By the id of the button that does the same. */
const COMMANDS: Record<string, { key: string; repeats?: true; run: (session: Session) => void }> = {
  play: { key: "KeyP", run: (session) => session.setPaused(!session.isPaused) },
  back: { key: "Comma", repeats: true, run: (session) => session.seek(session.simulation.tick - 1) },
  step: { key: "Period", repeats: true, run: (session) => session.step() },
  find: { key: "KeyF", run: (session) => session.findShip() },
  control: { key: "KeyE", run: (session) => session.toggleControl() },
  close: { key: "Escape", run: (session) => session.select(undefined) },
};

/** A press that travels further than this many pixels is a drag. */
const CLICK_TRAVEL = 5;

export function listen(current: () => Session): void {
  for (const [id, { run }] of Object.entries(COMMANDS)) onClick(id, () => run(current()));
  const timeline = element("timeline", HTMLInputElement);
  timeline.addEventListener("pointerdown", () => current().setPaused(true));
  timeline.addEventListener("input", () => current().seek(timeline.valueAsNumber));
  listenToKeys(current);
  listenToBattle(current);
  listenToMinimap(current);
}

function listenToKeys(current: () => Session): void {
  addEventListener("keydown", (event) => {
    if (event.target === html("count") || event.ctrlKey || event.metaKey || event.altKey) return;
    const [session, control] = [current(), CONTROLS[event.code]];
    if (control && session.simulation.flown !== undefined) {
      event.preventDefault();
      session.held.add(control);
    }
    Object.values(COMMANDS)
      .find(({ key, repeats }) => key === event.code && (repeats ?? !event.repeat))
      ?.run(session);
  });
  addEventListener("keyup", (event) => {
    const control = CONTROLS[event.code];
    // Otherwise the space bar would also press the button that has the focus.
    if (control && current().held.delete(control)) event.preventDefault();
  });
  addEventListener("blur", () => current().held.clear());
}

function listenToBattle(current: () => Session): void {
  const canvas = html("battle");
  let press: { x: number; y: number; isDrag: boolean } | undefined;
  canvas.addEventListener("pointerdown", ({ x, y, pointerId, button }) => {
    if (button !== 0) return;
    press = { x, y, isDrag: false };
    canvas.setPointerCapture(pointerId);
  });
  canvas.addEventListener("pointermove", ({ x, y }) => {
    if (!press || (!press.isDrag && Math.hypot(x - press.x, y - press.y) < CLICK_TRAVEL)) return;
    current().isFollowing = false;
    current().camera.pan(x - press.x, y - press.y);
    press = { x, y, isDrag: true };
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press && !press.isDrag) current().selectAt(event);
  });
  canvas.addEventListener("lostpointercapture", () => (press = undefined));
  const zoom = (event: WheelEvent) => {
    event.preventDefault();
    const { camera, isFollowing } = current();
    const centre = isFollowing ? camera.toScreen(camera) : event;
    camera.zoomAt(centre, Math.exp(-0.0015 * event.deltaY));
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}

function listenToMinimap(current: () => Session): void {
  const minimap = html("minimap");
  const jump = ({ buttons, offsetX, offsetY }: PointerEvent) => {
    if (buttons !== 1) return;
    const session = current();
    const scale = session.camera.mapSize / minimap.clientWidth;
    session.isFollowing = false;
    session.camera.moveTo({ x: offsetX * scale, y: offsetY * scale });
  };
  minimap.addEventListener("pointerdown", jump);
  minimap.addEventListener("pointermove", jump);
}
