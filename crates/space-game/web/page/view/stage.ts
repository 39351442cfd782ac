import { Application, Texture, TilingSprite } from "pixi.js";
import { nebula, stars } from "../art/sky";
import type { Session } from "../session";
import { Painter } from "./painter";

/** The canvas: a sky that slides slowly, and the battle over it. */
export class Stage {
  private readonly painter = new Painter();
  private readonly sky = [
    { sprite: new TilingSprite({ texture: Texture.from(nebula()), tileScale: { x: 6, y: 6 } }), parallax: 0.04 },
    { sprite: new TilingSprite({ texture: Texture.from(stars()) }), parallax: 0.1 },
  ];

  private constructor(private readonly app: Application) {
    app.stage.addChild(...this.sky.map(({ sprite }) => sprite), this.painter.container);
  }

  static async on(canvas: HTMLCanvasElement): Promise<Stage> {
    const app = new Application();
    const resolution = Math.min(devicePixelRatio, 2);
    await app.init({ canvas, resolution, preference: ["webgl"], autoStart: false, eventMode: "none" });
    return new Stage(app);
  }

  draw(session: Session): void {
    const { x, y, width, height } = session.camera;
    const { renderer } = this.app;
    if (renderer.screen.width !== width || renderer.screen.height !== height) renderer.resize(width, height);
    for (const { sprite, parallax } of this.sky) {
      sprite.setSize(width, height);
      sprite.tilePosition.set(-x * parallax, -y * parallax);
    }
    this.painter.paint(session);
    this.app.render();
  }
}
