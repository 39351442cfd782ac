// The mouse and fingers, on the battle and on the small map.

import type { Point } from "../camera";
import { html } from "../dom";
import type { Session } from "../session";

/** A press that travels further than this many pixels is a drag. */
const CLICK_TRAVEL = 5;
/** The logarithm of the zoom for each pixel of scrolling. */
const WHEEL_ZOOM = 0.0015;
/** A pinch on a touchpad comes as scrolling with `ctrlKey`, in far smaller steps than this many pixels. */
const TOUCHPAD_STEP = 50;
const TOUCHPAD_ZOOM = 0.01;

const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);
const midpoint = (a: Point, b: Point): Point => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

/** Zooms around `point`, or around what the camera follows. */
function zoom({ camera, followed }: Session, point: Point, factor: number): void {
  camera.zoomAt(followed === undefined ? point : camera.centre, factor);
}

/** One finger has moved, while the other rests at `other`. */
function pinch(session: Session, from: Point, to: Point, other: Point): void {
  const [before, after] = [midpoint(from, other), midpoint(to, other)];
  if (session.followed === undefined) session.camera.pan(after.x - before.x, after.y - before.y);
  zoom(session, after, Math.max(distance(to, other), 1) / Math.max(distance(from, other), 1));
}

export function listenToBattle(current: () => Session): void {
  const canvas = html("battle");
  /** Where each pointer that is down last had an effect. */
  const pointers = new Map<number, Point>();
  let gesture: "click" | "drag" | "pinch" = "click";

  canvas.addEventListener("pointerdown", ({ x, y, pointerId, button }) => {
    if (button !== 0 || pointers.size === 2) return;
    pointers.set(pointerId, { x, y });
    gesture = pointers.size === 1 ? "click" : "pinch";
    canvas.setPointerCapture(pointerId);
  });
  canvas.addEventListener("pointermove", ({ x, y, pointerId }) => {
    const [session, from, to] = [current(), pointers.get(pointerId), { x, y }];
    if (!from) return;
    const other = [...pointers.values()].find((point) => point !== from);
    if (other) {
      pinch(session, from, to, other);
    } else {
      if (gesture !== "drag" && distance(from, to) < CLICK_TRAVEL) return;
      gesture = "drag";
      session.followed = undefined;
      session.camera.pan(x - from.x, y - from.y);
    }
    pointers.set(pointerId, to);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.has(event.pointerId) && gesture === "click") current().selectAt(event);
  });
  for (const type of ["pointerup", "pointercancel", "lostpointercapture"] as const) {
    canvas.addEventListener(type, ({ pointerId }) => pointers.delete(pointerId));
  }

  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    const isTouchpad = event.ctrlKey && Math.abs(event.deltaY) < TOUCHPAD_STEP;
    zoom(current(), event, Math.exp(-event.deltaY * (isTouchpad ? TOUCHPAD_ZOOM : WHEEL_ZOOM)));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

export function listenToMinimap(current: () => Session): void {
  const minimap = html("minimap");
  const jump = ({ buttons, offsetX, offsetY }: PointerEvent) => {
    if (buttons !== 1) return;
    const session = current();
    const scale = session.camera.mapSize / minimap.clientWidth;
    session.followed = undefined;
    session.camera.moveTo({ x: offsetX * scale, y: offsetY * scale });
  };
  minimap.addEventListener("pointerdown", jump);
  minimap.addEventListener("pointermove", jump);
}
