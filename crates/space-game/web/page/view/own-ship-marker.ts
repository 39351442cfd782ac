import type { Camera } from "../camera";
import { element } from "../dom";
import type { Details } from "../tracker";
import { reticleRadius } from "./reticle";

/** Pixels from the edge of the view to the arrow, which leaves room for its label. */
const MARGIN = 24;
/** Pixels from the arrow to its label. */
const LABEL_GAP = 24;

/** Rings and labels the player's ship. While that is out of view, an arrow at the edge points to it. */
export function drawOwnShipMarker(camera: Camera, ship: Details | undefined): void {
  const part = (id: string) => element(id, SVGElement);
  part("own-ship").style.display = ship ? "" : "none";
  if (!ship) return;

  const { centre, view } = camera;
  const { x, y } = camera.toScreen(ship.position);
  const radius = reticleRadius(camera, ship);
  part("own-ring").setAttribute("transform", `translate(${x} ${y})`);
  part("own-ring").setAttribute("r", String(radius));

  const [dx, dy] = [x - centre.x, y - centre.y];
  const reach = (side: number, offset: number) => Math.max(side / 2 - MARGIN, 1) / Math.abs(offset);
  const share = Math.min(reach(view.width, dx), reach(view.height, dy));
  const isInView = share >= 1;
  part("own-arrow").style.display = isInView ? "none" : "";
  if (isInView) return part("own-label").setAttribute("transform", `translate(${x} ${y + radius + 11})`);

  const [edgeX, edgeY, angle] = [centre.x + share * dx, centre.y + share * dy, Math.atan2(dy, dx)];
  const [labelX, labelY] = [edgeX - LABEL_GAP * Math.cos(angle), edgeY - LABEL_GAP * Math.sin(angle)];
  part("own-arrow").setAttribute("transform", `translate(${edgeX} ${edgeY}) rotate(${(angle * 180) / Math.PI})`);
  part("own-label").setAttribute("transform", `translate(${labelX} ${labelY})`);
}
