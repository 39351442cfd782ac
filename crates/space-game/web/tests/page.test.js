// Uses the page as a player does. The game is paused and stepped by hand wherever a result depends
// on it, and every wait is for a state, so that the frame rate doesn't matter.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const VIEWPORT = { width: 1000, height: 640 };
const CENTRE = { x: VIEWPORT.width / 2, y: VIEWPORT.height / 2 };

const browser = await startBrowser();
after(() => browser.stop());

/**
 * A test on a page of its own, which also fails on any error in the console.
 * @param {string} name
 * @param {string} query
 * @param {(page: Page) => Promise<void>} body
 */
function pageTest(name, query, body) {
  void test(name, async (context) => {
    const { page, errors } = await browser.open(query, VIEWPORT);
    context.after(() => page.close());
    try {
      await page.locator("#tick", { hasText: /\d/ }).waitFor();
      if (/tick=\d+$/.test(query)) await shows(page, "#offset", "paused");
      await body(page);
    } finally {
      assert.deepEqual(errors, []);
    }
  });
}

/** @type {(page: Page, selector: string, text: string | number) => Promise<void>} */
const shows = (page, selector, text) => page.locator(`${selector}:text-is("${text}")`).waitFor();

/** @type {(page: Page, selector: string) => Promise<string>} */
const read = (page, selector) => page.locator(selector).innerText();

/** @type {(page: Page) => Promise<number>} */
const tick = async (page) => Number(await read(page, "#tick"));

/** Waits until the page has drawn what came before. @type {(page: Page) => Promise<unknown>} */
const drawn = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** The numbers in one of the selection's components. @type {(page: Page, name: string) => Promise<number[]>} */
const numbers = async (page, name) => (await page.locator(`[data-component=${name}] b`).allInnerTexts()).map(Number);

/** The radius of the marks around the selection. @type {(page: Page) => Promise<number>} */
const reticleSize = async (page) => Number(await page.locator("#brackets").getAttribute("r"));

/** Steps with keys held. @type {(page: Page, ticks: number, ...keys: string[]) => Promise<void>} */
async function step(page, ticks, ...keys) {
  const end = (await tick(page)) + ticks;
  for (const key of keys) await page.keyboard.down(key);
  await Promise.all(Array.from({ length: ticks }, () => page.keyboard.press("Period")));
  for (const key of keys) await page.keyboard.up(key);
  await shows(page, "#tick", end);
}

/** @type {(page: Page, to: number) => Promise<string>} */
async function checksumAfterSeeking(page, to) {
  await page.locator("#timeline").fill(String(to));
  await shows(page, "#tick", to);
  return read(page, "#checksum");
}

/** Centres the view on a ship and gives its id. @type {(page: Page) => Promise<string>} */
async function findShip(page) {
  await page.keyboard.press("f");
  await page.locator("[data-component=Ship]").waitFor();
  return read(page, "#entity");
}

/** How many pixels around a point are far brighter than the sky. @type {(page: Page, at: typeof CENTRE) => Promise<number>} */
async function brightPixels(page, { x, y }) {
  const png = await page.screenshot({ clip: { x: x - 16, y: y - 16, width: 32, height: 32 } });
  return page.evaluate(
    async (bytes) => {
      const pen = new OffscreenCanvas(32, 32).getContext("2d");
      pen?.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
      return pen?.getImageData(0, 0, 32, 32).data.filter((value, index) => index % 4 === 1 && value > 100).length ?? 0;
    },
    [...png],
  );
}

/** @type {(...settings: number[]) => string} */
function nativeChecksum(...settings) {
  const command = [join(import.meta.dirname, "../scripts/cargo.sh"), "run", "-q", "-p", "native-checksum"];
  return execFileSync("bash", [...command, ...settings.map(String)], { encoding: "utf8" }).trim();
}

// Before any page is open: a first build takes a while, and blocks this process.
const native = { generated: nativeChecksum(600, 2000, 7), opening: nativeChecksum(600) };

pageTest("a generated map has the native checksum after 600 ticks", "?entities=2000&seed=7&tick=600", async (page) => {
  assert.equal(await tick(page), 600);
  assert.notEqual(await read(page, "#kills"), "0");
  assert.equal(await read(page, "#checksum"), native.generated);
});

pageTest("the opening scene has the native checksum after 600 ticks", "?opening&tick=600", async (page) => {
  assert.equal(await read(page, "#checksum"), native.opening);
});

pageTest("a ship is drawn where it is, and a click selects it", "?entities=500&tick=120", async (page) => {
  const ship = await findShip(page);
  await page.keyboard.press("Escape");
  await page.locator("#inspector").waitFor({ state: "hidden" });
  const onShip = await brightPixels(page, CENTRE);
  assert.ok(onShip > 60, `only ${onShip} bright pixels`);

  const dragged = { x: CENTRE.x - 90, y: CENTRE.y + 70 };
  await page.mouse.move(CENTRE.x, CENTRE.y);
  await page.mouse.down();
  await page.mouse.move(dragged.x, dragged.y, { steps: 2 });
  await page.mouse.up();
  await drawn(page);
  assert.ok(await page.locator("#inspector").isHidden(), "a drag is not a click");
  assert.ok(Math.abs((await brightPixels(page, dragged)) - onShip) < onShip / 4, "the ship moves with the drag");

  await page.mouse.click(dragged.x, dragged.y);
  await page.locator("#inspector").waitFor();
  assert.equal(await read(page, "#entity"), ship);

  const before = await numbers(page, "Position");
  await step(page, 5);
  assert.notDeepEqual(await numbers(page, "Position"), before);

  const size = await reticleSize(page);
  await page.mouse.wheel(0, -400);
  await page.locator(`#brackets:not([r="${size}"])`).waitFor();
  assert.ok((await reticleSize(page)) > size);
});

pageTest("keys fly a ship that was taken over", "?entities=500&tick=0", async (page) => {
  await findShip(page);
  await page.getByRole("button", { name: "Take over" }).click();
  await page.locator("[data-component=PlayerControlled]").waitFor();
  assert.equal(await page.locator("[data-component=Autonomous]").count(), 0);
  await step(page, 1);

  // Each trial starts from tick 1, so the keys are all that differs.
  const trial = async (/** @type {string[]} */ ...keys) => {
    await checksumAfterSeeking(page, 1);
    await step(page, 10, ...keys);
    const [x = NaN, y = NaN, rotation = NaN] = await numbers(page, "Position");
    return { x, y, rotation, shots: Number(await read(page, "#shots")) };
  };
  const idle = await trial();
  const thrust = await trial("w");
  const ahead = (thrust.x - idle.x) * Math.cos(idle.rotation) + (thrust.y - idle.y) * Math.sin(idle.rotation);
  assert.ok(ahead > 0.5, `thrust took it ${ahead} ahead`);
  assert.ok(Math.sin((await trial("a")).rotation - idle.rotation) < -0.1);
  assert.ok(Math.sin((await trial("d")).rotation - idle.rotation) > 0.1);
  assert.ok((await trial("Space")).shots > idle.shots);

  await page.getByRole("button", { name: "Hand back" }).click();
  await page.locator("[data-component=Autonomous]").waitFor();
  assert.equal(await page.locator("[data-component=PlayerControlled]").count(), 0);
});

pageTest(
  "rewinding restores earlier checksums, the player's moves included",
  "?entities=500&tick=700",
  async (page) => {
    const seen = new Map([[700, await read(page, "#checksum")]]);
    await findShip(page);
    await page.keyboard.press("e");
    for (const keys of [["w"], ["a", "Space"], []]) {
      await step(page, 7, ...keys);
      seen.set(await tick(page), await read(page, "#checksum"));
    }
    assert.equal(new Set(seen.values()).size, 4);

    const track = await page.locator("#timeline").boundingBox();
    assert.ok(track);
    await page.mouse.move(track.x + track.width - 5, track.y + track.height / 2);
    await page.mouse.down();
    await page.mouse.move(track.x - 20, track.y, { steps: 3 });
    await page.mouse.up();
    await shows(page, "#offset", "−10.00 s");
    assert.equal(await read(page, "#checksum"), nativeChecksum(121, 500, 1));

    for (const [earlier, checksum] of seen) assert.equal(await checksumAfterSeeking(page, earlier), checksum);
  },
);

pageTest("it plays, pauses, times its systems and starts again at another size", "?entities=50", async (page) => {
  await page.locator("#tick", { hasText: /\d\d/ }).waitFor();
  await page.getByRole("button", { name: "Pause" }).click();
  await shows(page, "#offset", "paused");
  const paused = await tick(page);
  await drawn(page);
  assert.equal(await tick(page), paused);

  await page.locator("#count").fill("3000");
  await page.getByRole("button", { name: "Generate" }).click();
  await page.locator("#entities", { hasText: /^[2-5],\d{3}$/ }).waitFor();
  await page.locator("#systems li", { hasText: "Velocity" }).waitFor();
  await page.locator("#tick-time", { hasText: /[1-9]/ }).waitFor();
  assert.match(page.url(), /entities=3000/);
});

pageTest("a bad address is named, as text, and the default game plays", "?entities=<b>9", async (page) => {
  assert.equal(await read(page, "#notice"), 'entities must be a whole number from 50 to 100000, not "<b>9"');
  assert.equal(await page.locator("#count").inputValue(), "2000");
});
