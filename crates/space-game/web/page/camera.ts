export interface Point {
  x: number;
  y: number;
}

const MAX_ZOOM = 5;

/** What part of the map is on the screen. `zoom` is in pixels to a unit of the map. */
export class Camera {
  x = 0;
  y = 0;
  zoom = 1;
  width = 1;
  height = 1;
  /** The side of the map, which bounds panning and zooming out. */
  mapSize = 1;

  toMap(screen: Point): Point {
    return {
      x: this.x + (screen.x - this.width / 2) / this.zoom,
      y: this.y + (screen.y - this.height / 2) / this.zoom,
    };
  }

  toScreen(map: Point): Point {
    return {
      x: (map.x - this.x) * this.zoom + this.width / 2,
      y: (map.y - this.y) * this.zoom + this.height / 2,
    };
  }

  /** Whether anything within `margin` of a point on the map is in view. */
  sees(x: number, y: number, margin: number): boolean {
    return (
      (Math.abs(x - this.x) - margin) * this.zoom < this.width / 2 &&
      (Math.abs(y - this.y) - margin) * this.zoom < this.height / 2
    );
  }

  moveTo({ x, y }: Point): void {
    this.x = clamp(x, 0, this.mapSize);
    this.y = clamp(y, 0, this.mapSize);
  }

  /** Eases towards `target`, at a pace that doesn't depend on the frame rate. */
  follow(target: Point, seconds: number): void {
    const isThere = Math.hypot(target.x - this.x, target.y - this.y) * this.zoom < 0.1;
    const share = isThere ? 1 : 1 - Math.exp(-8 * seconds);
    this.moveTo({ x: this.x + (target.x - this.x) * share, y: this.y + (target.y - this.y) * share });
  }

  /** Drags the map by a number of pixels. */
  pan(dx: number, dy: number): void {
    this.moveTo({ x: this.x - dx / this.zoom, y: this.y - dy / this.zoom });
  }

  /** Zooms so that what is under `screen` stays there. */
  zoomAt(screen: Point, factor: number): void {
    const before = this.toMap(screen);
    const wholeMap = Math.min(this.width, this.height) / (1.2 * this.mapSize);
    this.zoom = clamp(this.zoom * factor, wholeMap, MAX_ZOOM);
    const after = this.toMap(screen);
    this.moveTo({ x: this.x + before.x - after.x, y: this.y + before.y - after.y });
  }
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
