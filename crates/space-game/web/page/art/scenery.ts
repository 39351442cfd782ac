// Rocks and lights. Each is painted in a square from -1 to 1; lights are white, to be tinted.

import { circle, css, fill, fillGradient, glow, hash, type Pen, polygon, stroke } from "./canvas";

/** Facets around a few inner peaks, lit from the top left. */
export function asteroid(pen: Pen, seed: number): void {
  const CORNERS = 11;
  const corner = (index: number, ring: number) => {
    const at = index % CORNERS;
    const angle = ((at + 0.6 * hash(seed, at + 20 * ring) + 0.5 * ring) / CORNERS) * 2 * Math.PI;
    const radius = (ring ? 0.36 : 0.74) + 0.22 * hash(seed + 99, at + 20 * ring);
    return [radius * Math.cos(angle), radius * Math.sin(angle)] as const;
  };
  const facet = (slope: number, ...points: (readonly [number, number])[]) => {
    const facing = -points.reduce((sum, [x, y]) => sum + x + y, 0) / points.length;
    const lightness = 25 + 15 * slope * facing + 5 * hash(seed, Math.round(1000 * facing));
    const style = `hsl(${228 + 8 * (seed % 4)} ${16 - 7 * facing}% ${lightness}%)`;
    polygon(pen, points);
    fill(pen, style);
    stroke(pen, style, 0.015);
  };
  for (let at = 0; at < CORNERS; at++) {
    facet(1.1, corner(at, 0), corner(at + 1, 0), corner(at, 1));
    facet(0.8, corner(at, 1), corner(at + 1, 0), corner(at + 1, 1));
    facet(0.9, corner(at, 1), corner(at + 1, 1), [-0.08, -0.05]);
  }
}

export function shard(pen: Pen): void {
  polygon(pen, [
    [0.9, -0.1],
    [0.1, 0.25],
    [-0.3, 0.7],
    [-0.8, -0.35],
  ]);
  fillGradient(pen, pen.createLinearGradient(0, -0.4, 0, 0.7), ["#9aa5bd", "#30384d"]);
}

export function crystal(pen: Pen): void {
  glow(pen, 0, 0, 1, 0xffffff, 0.6);
  for (const side of [-1, 1]) {
    polygon(pen, [
      [0.55, 0],
      [0, 0.32 * side],
      [-0.55, 0],
    ]);
    fill(pen, side < 0 ? "#fff" : "#aaa");
  }
}

export function light(pen: Pen): void {
  glow(pen, 0, 0, 1, 0xffffff);
}

/** Brightest at its head, which points along x. */
export function streak(pen: Pen): void {
  for (const width of [1, 0.7, 0.45, 0.25]) {
    pen.beginPath();
    pen.moveTo(-1, 0);
    pen.bezierCurveTo(1.6, -3 * width, 1.6, 3 * width, -1, 0);
    const alphas = [0, 0.1, 0.25, 0.5].map((alpha) => css(0xffffff, alpha * (1.5 - width)));
    fillGradient(pen, pen.createLinearGradient(-1, 0, 1, 0), alphas);
  }
}

export function beam(pen: Pen): void {
  pen.beginPath();
  pen.rect(-1, -1, 2, 2);
  fillGradient(pen, pen.createLinearGradient(0, -1, 0, 1), ["#fff0", "#fff3", "#fff", "#fff3", "#fff0"]);
}

export function shockwave(pen: Pen): void {
  circle(pen, 0, 0, 1);
  const front = ["#fff0", "#ffffff08", "#fff1", "#fff2", "#fff4", "#fffc", "#fff0"];
  fillGradient(pen, pen.createRadialGradient(0, 0, 0.6, 0, 0, 1), front);
}
