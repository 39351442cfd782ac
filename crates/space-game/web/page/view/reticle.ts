import { colorOf } from "../art/palette";
import { css } from "../art/canvas";
import type { Camera } from "../camera";
import { element } from "../dom";
import type { Details } from "../tracker";

/** In pixels. */
export function reticleRadius(camera: Camera, details: Details): number {
  return (details.radius * 1.3 + 6) * camera.zoom + 8;
}

/** Marks the selection, the reach of its weapon and its target. */
export function drawReticle(camera: Camera, details: Details | undefined): void {
  const group = element("reticle", SVGGElement);
  group.style.display = details ? "" : "none";
  if (!details) return;

  const centre = camera.toScreen(details.position);
  const target = camera.toScreen(details.target ?? details.position);
  const set = (id: string, name: string, value: number) => element(id, SVGElement).setAttribute(name, String(value));
  group.setAttribute("transform", `translate(${centre.x} ${centre.y})`);
  group.style.color = details.isFlown ? "#fff" : css(colorOf(details.faction));
  set("brackets", "r", reticleRadius(camera, details));
  set("range", "r", (details.weaponRange ?? 0) * camera.zoom);
  set("bearing", "x2", target.x - centre.x);
  set("bearing", "y2", target.y - centre.y);
}
