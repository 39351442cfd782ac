export interface Point {
  x: number;
  y: number;
}

export interface Rectangle extends Point {
  width: number;
  height: number;
}

const MAX_ZOOM = 5;

/** What part of the map is on the screen. `zoom` is in pixels to a unit of the map. */
export class Camera {
  x = 0;
  y = 0;
  zoom = 1;
  width = 1;
  height = 1;
  /** The part of the screen that no panel covers. */
  view: Rectangle = { x: 0, y: 0, width: 1, height: 1 };
  /** The middle of `view`, which shows the point (x, y) of the map. */
  centre: Point = { x: 0, y: 0 };
  /** The side of the map, which bounds panning and zooming out. */
  mapSize = 1;

  /** Takes on the screen's size and its free part. A panel that opens or closes leaves the picture where it is. */
  fit(width: number, height: number, view: Rectangle): void {
    const centre = { x: view.x + view.width / 2, y: view.y + view.height / 2 };
    if (width === this.width && height === this.height) this.moveTo(this.toMap(centre));
    Object.assign(this, { width, height, view, centre });
  }

  toMap(screen: Point): Point {
    return {
      x: this.x + (screen.x - this.centre.x) / this.zoom,
      y: this.y + (screen.y - this.centre.y) / this.zoom,
    };
  }

  toScreen(map: Point): Point {
    return {
      x: (map.x - this.x) * this.zoom + this.centre.x,
      y: (map.y - this.y) * this.zoom + this.centre.y,
    };
  }

  /** Whether anything within `margin` of a point on the map is on the screen. */
  sees(x: number, y: number, margin: number): boolean {
    const { centre, zoom, width, height } = this;
    return (
      Math.abs((x - this.x) * zoom + centre.x - width / 2) < width / 2 + margin * zoom &&
      Math.abs((y - this.y) * zoom + centre.y - height / 2) < height / 2 + margin * zoom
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
    const wholeMap = Math.min(this.view.width, this.view.height) / (1.1 * this.mapSize);
    this.zoom = clamp(this.zoom * factor, Math.min(wholeMap, this.zoom), MAX_ZOOM);
    const after = this.toMap(screen);
    this.moveTo({ x: this.x + before.x - after.x, y: this.y + before.y - after.y });
  }
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
