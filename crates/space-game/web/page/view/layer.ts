import { Particle, ParticleContainer, type Texture } from "pixi.js";

/** Sprites that are laid out afresh in each frame, and drawn in one call. */
export class Layer {
  readonly container: ParticleContainer;
  private readonly pool: Particle[] = [];
  private count = 0;

  constructor(blendMode: "normal" | "add") {
    const dynamicProperties = { vertex: true, position: true, rotation: true, uvs: true, color: true };
    this.container = new ParticleContainer({ dynamicProperties, blendMode });
  }

  /** `length` is along the direction `rotation`, and `width` across it. */
  draw(
    texture: Texture,
    x: number,
    y: number,
    rotation: number,
    length: number,
    width: number,
    tint = 0xffffff,
    alpha = 1,
  ): void {
    const sprite = (this.pool[this.count] ??= new Particle({ texture, anchorX: 0.5, anchorY: 0.5 }));
    sprite.texture = texture;
    sprite.x = x;
    sprite.y = y;
    sprite.rotation = rotation;
    sprite.scaleX = length / texture.width;
    sprite.scaleY = width / texture.height;
    // Packed as the GPU wants it, since the `tint` setter parses a colour each time.
    sprite.color = ((alpha * 255) << 24) | ((tint & 0xff) << 16) | (tint & 0xff00) | (tint >> 16);
    this.container.particleChildren[this.count++] = sprite;
  }

  /** Shows what was drawn since the last call, and nothing else. */
  flush(): void {
    this.container.particleChildren.length = this.count;
    this.container.update();
    this.count = 0;
  }
}
