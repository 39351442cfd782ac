export type Pen = CanvasRenderingContext2D;

export function penOf(canvas: HTMLCanvasElement): Pen {
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser has no 2D canvas");
  return pen;
}

export function blankCanvas(side: number): Pen {
  return penOf(Object.assign(document.createElement("canvas"), { width: side, height: side }));
}

/** `0xrrggbb` as a CSS colour. */
export function css(color: number, alpha = 1): string {
  return `rgb(${color >> 16} ${(color >> 8) & 255} ${color & 255} / ${alpha})`;
}

/** A number from 0 up to 1 that looks random, and is the same for the same arguments. */
export function hash(a: number, b = 0): number {
  let bits = Math.imul(a, 0x9e3779b1) ^ Math.imul(b + 1, 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

/** Paints a gradient with evenly spaced `stops` over the path that is being drawn. */
export function fillGradient(pen: Pen, gradient: CanvasGradient, stops: string[]): void {
  stops.forEach((stop, index) => {
    gradient.addColorStop(index / (stops.length - 1), stop);
  });
  pen.fillStyle = gradient;
  pen.fill();
}

export function circle(pen: Pen, x: number, y: number, radius: number): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** A soft light. */
export function glow(pen: Pen, x: number, y: number, radius: number, color: number, alpha = 1): void {
  circle(pen, x, y, radius);
  const falloff = [1, 0.55, 0.26, 0.1, 0.03, 0].map((share) => css(color, share * alpha));
  fillGradient(pen, pen.createRadialGradient(x, y, 0, x, y, radius), falloff);
}

export function polygon(pen: Pen, points: readonly (readonly [number, number])[]): void {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.closePath();
}

export function fill(pen: Pen, style: string): void {
  pen.fillStyle = style;
  pen.fill();
}

export function stroke(pen: Pen, style: string, width: number): void {
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.lineJoin = "round";
  pen.stroke();
}
