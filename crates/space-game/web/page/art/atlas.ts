import { CanvasSource, Rectangle, Texture } from "pixi.js";
import { blankCanvas, type Pen } from "./canvas";
import * as hulls from "./hulls";
import { colorOf } from "./palette";
import * as scenery from "./scenery";

const SIDE = 2048;
/** Keeps neighbours out of each other's mipmaps. */
const GAP = 16;

export type Atlas = ReturnType<typeof paintAtlas>;

/** Paints every picture into one texture, so that a layer is one draw call. */
export function paintAtlas() {
  const pen = blankCanvas(SIDE);
  const source = new CanvasSource({ resource: pen.canvas, autoGenerateMipmaps: true });
  let [x, y, rowHeight] = [GAP, GAP, 0];

  const add = (side: number, paint: (pen: Pen) => void) => {
    if (x + side + GAP > SIDE) [x, y, rowHeight] = [GAP, y + rowHeight + GAP, 0];
    const frame = new Rectangle(x, y, side, side);
    pen.save();
    pen.setTransform(side / 2, 0, 0, side / 2, x + side / 2, y + side / 2);
    paint(pen);
    pen.restore();
    x += side + GAP;
    rowHeight = Math.max(rowHeight, side);
    return new Texture({ source, frame });
  };
  const liveries = (side: number, paint: (pen: Pen, color: number) => void) => {
    const livery = (faction: number) => add(side, (pen) => paint(pen, colorOf(faction)));
    const [first, second] = [livery(0), livery(1)];
    return (faction: number) => (faction === 0 ? first : second);
  };

  const station = liveries(480, hulls.station);
  const market = add(480, (pen) => hulls.station(pen, colorOf(null)));
  const shockwave = add(480, scenery.shockwave);
  const rock = (seed: number) => add(192, (pen) => scenery.asteroid(pen, seed));
  const rocks = [rock(0), rock(1), rock(2), rock(3), rock(4), rock(5), rock(6), rock(7)] as const;
  return {
    station,
    market,
    shockwave,
    asteroid: (variant: number) => rocks[variant % rocks.length] ?? rocks[0],
    fighter: liveries(160, hulls.fighter),
    escort: liveries(160, hulls.escort),
    freighter: liveries(160, hulls.freighter),
    miner: liveries(160, hulls.miner),
    light: add(128, scenery.light),
    streak: add(128, scenery.streak),
    beam: add(64, scenery.beam),
    crystal: add(64, scenery.crystal),
    shard: add(64, scenery.shard),
  };
}
