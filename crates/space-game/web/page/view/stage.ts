import { Application, isWebGLSupported, Texture, TilingSprite } from "pixi.js";
import { nebula, stars } from "../art/sky";
import { html } from "../dom";
import type { Session } from "../session";
import { Painter } from "./painter";

const NO_WEBGL =
  "The game is drawn with WebGL, which this browser lacks or has turned off. " +
  "Turn on graphics acceleration in its settings, or try another browser.";

/** The canvas: a sky that slides slowly, and the battle over it. */
export class Stage {
  /** Grows when the WebGL context comes back after a loss. The canvas is blank then, and needs a `draw`. */
  contextRevision = 0;
  private readonly painter = new Painter();
  private readonly sky = [
    { sprite: new TilingSprite({ texture: Texture.from(nebula()), tileScale: { x: 6, y: 6 } }), parallax: 0.04 },
    { sprite: new TilingSprite({ texture: Texture.from(stars()) }), parallax: 0.1 },
  ];

  private constructor(private readonly app: Application) {
    app.stage.addChild(...this.sky.map(({ sprite }) => sprite), this.painter.container);
    app.canvas.addEventListener("webglcontextlost", () => (html("context-lost").hidden = false));
    app.canvas.addEventListener("webglcontextrestored", () => {
      html("context-lost").hidden = true;
      this.contextRevision++;
    });
  }

  static async on(canvas: HTMLCanvasElement): Promise<Stage> {
    if (!isWebGLSupported()) throw new Error(NO_WEBGL);
    const app = new Application();
    const resolution = Math.min(devicePixelRatio, 2);
    await app.init({ canvas, resolution, preference: ["webgl"], autoStart: false, eventMode: "none" });
    return new Stage(app);
  }

  draw(session: Session): void {
    const { x, y, width, height } = session.camera;
    const { renderer } = this.app;
    // PixiJS throws if it compiles a shader without a context.
    if ("gl" in renderer && renderer.gl.isContextLost()) return;
    if (renderer.screen.width !== width || renderer.screen.height !== height) renderer.resize(width, height);
    for (const { sprite, parallax } of this.sky) {
      sprite.setSize(width, height);
      sprite.tilePosition.set(-x * parallax, -y * parallax);
    }
    this.painter.paint(session);
    this.app.render();
  }
}
