import { Kind } from "../../pkg/space_game_web";
import { circle, css, fill, penOf, stroke } from "../art/canvas";
import { colorOf } from "../art/palette";
import { element } from "../dom";
import type { Session } from "../session";

/** In larger games than this, only a sample gets dots. */
const MAX_ENTITIES = 10_000;

export function showMinimap(session: Session): void {
  const pen = penOf(element("minimap", HTMLCanvasElement));
  const { camera } = session;
  const side = pen.canvas.width;
  const scale = side / camera.mapSize;
  const stride = Math.ceil((session.settings.entities ?? 1) / MAX_ENTITIES);
  pen.clearRect(0, 0, side, side);
  session.forEachBody(({ kind, faction, variant, x, y }) => {
    if (kind > Kind.Market || variant % stride) return;
    const size = kind >= Kind.Station ? Math.max(3, 130 * scale) : 3;
    pen.fillStyle = css(colorOf(faction), 0.85);
    pen.fillRect(x * scale - size / 2, y * scale - size / 2, size, size);
  });
  const corner = camera.toMap({ x: 0, y: 0 });
  pen.strokeStyle = "#fffc";
  pen.lineWidth = 2;
  pen.strokeRect(
    corner.x * scale,
    corner.y * scale,
    (camera.width / camera.zoom) * scale,
    (camera.height / camera.zoom) * scale,
  );
  const own = session.own?.details?.position;
  if (!own) return;
  circle(pen, own.x * scale, own.y * scale, 7);
  fill(pen, "#fff");
  stroke(pen, "#050712", 3);
}
