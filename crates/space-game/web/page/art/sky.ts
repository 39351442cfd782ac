// The two backdrops. Both repeat without a seam.

import { blankCanvas, glow, hash } from "./canvas";

/** Smooth noise from 0 to 1 that repeats when `x` or `y` grows by 1. */
function clouds(x: number, y: number, seed: number): number {
  const ease = (t: number) => t * t * (3 - 2 * t);
  let sum = 0;
  for (let cells = 4, weight = 0.5; cells <= 64; cells *= 2, weight *= 0.52) {
    const [column, row] = [Math.floor(x * cells), Math.floor(y * cells)];
    const [across, down] = [ease(x * cells - column), ease(y * cells - row)];
    const at = (dx: number, dy: number) => hash((column + dx) & (cells - 1), ((row + dy) & (cells - 1)) + seed * cells);
    const top = at(0, 0) + (at(1, 0) - at(0, 0)) * across;
    const bottom = at(0, 1) + (at(1, 1) - at(0, 1)) * across;
    sum += weight * (top + (bottom - top) * down);
  }
  return sum;
}

export function nebula(): HTMLCanvasElement {
  const SIDE = 384;
  const pen = blankCanvas(SIDE);
  const image = pen.createImageData(SIDE, SIDE);
  for (let pixel = 0; pixel < SIDE * SIDE; pixel++) {
    const [x, y] = [(pixel % SIDE) / SIDE, Math.floor(pixel / SIDE) / SIDE];
    // Bending the coordinates by more noise draws the clouds out into wisps.
    const bend = 0.22 * clouds(x, y, 1);
    const violet = Math.max(0, clouds(x + bend, y - bend, 2) - 0.38) ** 1.6;
    const teal = Math.max(0, clouds(x - bend, y + bend, 7) - 0.42) ** 1.6;
    image.data.set([5 + 210 * violet, 7 + 45 * violet + 140 * teal, 18 + 320 * violet + 240 * teal, 255], 4 * pixel);
  }
  pen.putImageData(image, 0, 0);
  return pen.canvas;
}

export function stars(): HTMLCanvasElement {
  const [SIDE, MARGIN] = [1024, 8];
  const pen = blankCanvas(SIDE);
  const place = (star: number, axis: number) => MARGIN + hash(star, axis) * (SIDE - 2 * MARGIN);
  for (let star = 0; star < 700; star++) {
    const brightness = hash(star, 2) ** 6;
    const color = star % 5 ? 0xc4d6ff : 0xffe0bd;
    glow(pen, place(star, 0), place(star, 1), 1.6 + 2.6 * brightness, color, 0.4 + 0.6 * brightness);
  }
  return pen.canvas;
}
