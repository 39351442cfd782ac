// Ships and stations. Each is painted in a square from -1 to 1, facing along x.

import { circle, css, fill, fillGradient, glow, type Pen, polygon, stroke } from "./canvas";

/** The right half of a shape, from nose to tail, as x and y in turn. */
type Half = number[];

const OUTLINE = "#060913";

function mirrored(pen: Pen, half: Half): void {
  const right = half.flatMap((x, index) => (index % 2 ? [] : [[x, half[index + 1] ?? 0] as const]));
  polygon(pen, [...right, ...right.map(([x, y]) => [x, -y] as const).reverse()]);
}

/** Metal that is lit from one side, with a ridge down the middle. */
function metal(pen: Pen, half: Half): void {
  mirrored(pen, half);
  stroke(pen, OUTLINE, 0.07);
  const sheen = ["#6d7b98", "#aab6cd", "#e9effa", "#75829e", "#414b64"];
  fillGradient(pen, pen.createLinearGradient(0, -0.4, 0, 0.4), sheen);
}

function paint(pen: Pen, half: Half, color: number): void {
  mirrored(pen, half);
  stroke(pen, OUTLINE, 0.07);
  fill(pen, css(color));
  fillGradient(pen, pen.createLinearGradient(0, -0.8, 0, 0.8), ["#fff5", "#0003", "#0008", "#0003"]);
}

function cockpit(pen: Pen, x: number, color: number): void {
  mirrored(pen, [x + 0.2, 0, x, 0.09, x - 0.12, 0.06]);
  fill(pen, "#0b1530");
  glow(pen, x, 0, 0.2, color);
}

export function fighter(pen: Pen, color: number): void {
  paint(pen, [0.35, 0.1, -0.45, 0.78, -0.78, 0.82, -0.5, 0.3, -0.62, 0], color);
  metal(pen, [0.94, 0, 0.45, 0.17, -0.2, 0.25, -0.72, 0.2, -0.6, 0]);
  cockpit(pen, 0.2, color);
}

export function escort(pen: Pen, color: number): void {
  paint(pen, [0.05, 0.15, 0.1, 0.42, 0.85, 0.5, 0.1, 0.78, -0.55, 0.74, -0.8, 0.42, -0.5, 0.1], color);
  metal(pen, [0.62, 0.06, 0.25, 0.26, -0.45, 0.33, -0.8, 0.16]);
  cockpit(pen, 0.1, color);
}

export function freighter(pen: Pen, color: number): void {
  for (const x of [0.34, 0.02, -0.3]) paint(pen, [x, 0.44, x - 0.25, 0.44], color);
  metal(pen, [0.94, 0.1, 0.72, 0.3, 0.46, 0.3, 0.42, 0.11, -0.6, 0.11, -0.66, 0.34, -0.92, 0.3]);
  cockpit(pen, 0.66, color);
}

export function miner(pen: Pen, color: number): void {
  metal(pen, [0.1, 0.1, 0.45, 0.34, 0.88, 0.2, 0.55, 0.58, -0.05, 0.52]);
  paint(pen, [0.22, 0.3, 0, 0.62, -0.55, 0.62, -0.75, 0.3], color);
  metal(pen, [0.55, 0, 0.25, 0.24, -0.82, 0.24]);
  cockpit(pen, -0.05, 0xffe9a8);
}

export function station(pen: Pen, color: number): void {
  const around = (count: number, draw: () => void) => {
    for (let part = 0; part < count; part++) {
      draw();
      pen.rotate((2 * Math.PI) / count);
    }
  };
  const box = (x: number, length: number, width: number, style: string) => {
    pen.beginPath();
    pen.roundRect(x, -width / 2, length, width, 0.012);
    stroke(pen, OUTLINE, 0.02);
    fill(pen, style);
  };
  around(6, () => {
    box(0.2, 0.5, 0.07, "#4b5772");
    box(0.34, 0.22, 0.014, css(color));
  });
  circle(pen, 0, 0, 0.7);
  stroke(pen, OUTLINE, 0.17);
  stroke(pen, "#8290ad", 0.145);
  stroke(pen, "#303a53", 0.09);
  around(48, () => {
    box(0.685, 0.03, 0.04, css(color));
  });
  around(6, () => {
    box(0.8, 0.16, 0.05, "#5a6783");
    box(0.6, 0.23, 0.2, "#a9b5cc");
    box(0.66, 0.11, 0.13, "#27304a");
    glow(pen, 0.715, 0, 0.09, color);
    glow(pen, 0.94, 0, 0.055, 0xffffff);
  });
  circle(pen, 0, 0, 0.3);
  stroke(pen, OUTLINE, 0.025);
  fillGradient(pen, pen.createRadialGradient(0, 0, 0.14, 0, 0, 0.3), ["#141b2e", "#c3cde0", "#4b5772"]);
  glow(pen, 0, 0, 0.42, color);
  glow(pen, 0, 0, 0.18, 0xffffff);
}
