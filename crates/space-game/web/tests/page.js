// What a player can do on the page, and see there. The game is paused and stepped by hand wherever a result depends
// on it, and every wait is for a state, so that the frame rate doesn't matter.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{ x: number, y: number }} Point */

const browser = await startBrowser();
after(() => browser.stop());

/**
 * A test on a blank page of its own. `body` gets the game's address, and what the page logs or throws as errors.
 * @param {string} name
 * @param {(page: Page, address: string, errors: string[]) => Promise<void>} body
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export function blankPageTest(name, body, options) {
  void test(name, async (context) => {
    const { page, errors } = await browser.newPage({ viewport: { width: 1000, height: 640 }, ...options });
    context.after(() => page.close());
    await body(page, browser.address, errors);
  });
}

/**
 * A test on a running game, which also fails on any error in the console. A query that ends in a tick waits for it.
 * @param {string} name
 * @param {string} query
 * @param {(page: Page) => Promise<void>} body
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export function pageTest(name, query, body, options) {
  blankPageTest(
    name,
    async (page, address, errors) => {
      try {
        await page.goto(address + query);
        await matches(page, "#tick", /\d/);
        if (/tick=\d+$/.test(query)) await shows(page, "#offset", "paused");
        await body(page);
      } finally {
        assert.deepEqual(errors, []);
      }
    },
    options,
  );
}

/** @type {(page: Page, selector: string, text: string | number) => Promise<void>} */
export const shows = (page, selector, text) => page.locator(`${selector}:text-is("${text}")`).waitFor();

/** @type {(page: Page, selector: string, hasText: RegExp) => Promise<void>} */
export const matches = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();

/** @type {(page: Page, selector: string) => Promise<string>} */
export const read = (page, selector) => page.locator(selector).innerText();

/** @type {(page: Page) => Promise<number>} */
export const tick = async (page) => Number(await read(page, "#tick"));

/** The last tick of the timeline. @type {(page: Page) => Promise<number>} */
export const newestTick = async (page) => Number(await page.locator("#timeline").getAttribute("max"));

/** Waits until the page has drawn what came before. @type {(page: Page) => Promise<unknown>} */
export const drawn = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** The numbers in one of the selection's components. @type {(page: Page, name: string) => Promise<number[]>} */
export const numbers = async (page, name) =>
  (await page.locator(`[data-component=${name}] b`).allInnerTexts()).map(Number);

/** The radius of the marks around the selection. @type {(page: Page) => Promise<number>} */
export const reticleSize = async (page) => Number(await page.locator("#brackets").getAttribute("r"));

/** @type {(page: Page, selector: string) => Promise<Point & { width: number, height: number }>} */
export async function box(page, selector) {
  const found = await page.locator(selector).boundingBox();
  assert.ok(found, `${selector} is not shown`);
  return found;
}

/** @type {(page: Page, selector: string) => Promise<Point>} */
export async function middle(page, selector) {
  const { x, y, width, height } = await box(page, selector);
  return { x: x + width / 2, y: y + height / 2 };
}

/** Waits until the camera has brought a marker to the middle of the view. @type {(page: Page, marker: string) => Promise<Point>} */
export async function centred(page, marker) {
  await drawn(page);
  await page.waitForFunction((selector) => {
    const [a, b] = [selector, "#view"].map((each) => document.querySelector(each)?.getBoundingClientRect());
    return a && b && Math.hypot(a.left + a.right - b.left - b.right, a.top + a.bottom - b.top - b.bottom) < 1;
  }, marker);
  return middle(page, marker);
}

/** @type {(page: Page, from: Point, dx: number, dy: number) => Promise<void>} */
export async function drag(page, { x, y }, dx, dy) {
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + dx, y + dy, { steps: 2 });
  await page.mouse.up();
  await drawn(page);
}

/** Steps forward, or back if `ticks` is negative, with keys held. @type {(page: Page, ticks: number, ...keys: string[]) => Promise<void>} */
export async function step(page, ticks, ...keys) {
  const end = (await tick(page)) + ticks;
  for (const key of keys) await page.keyboard.down(key);
  // The presses are made in the page, since the browser would draw a frame after each real one.
  await page.evaluate((count) => {
    const code = count < 0 ? "Comma" : "Period";
    for (let press = 0; press < Math.abs(count); press++) dispatchEvent(new KeyboardEvent("keydown", { code }));
  }, ticks);
  for (const key of keys) await page.keyboard.up(key);
  await shows(page, "#tick", end);
}

/** Drags the timeline, and gives the checksum there. @type {(page: Page, to: number) => Promise<string>} */
export async function seek(page, to) {
  await page.locator("#timeline").fill(String(to));
  await shows(page, "#tick", to);
  return read(page, "#checksum");
}

/** Selects the next ship in a fight, and gives its id. @type {(page: Page) => Promise<string>} */
export async function findShip(page) {
  const before = await page.locator("#entity").textContent();
  await page.keyboard.press("f");
  await page.locator(`#entity:not(:text-is("${before ?? ""}"))`).waitFor();
  return read(page, "#entity");
}

/** Takes over the next ship in a fight, and gives its id. @type {(page: Page) => Promise<string>} */
export async function flyShip(page) {
  const ship = await findShip(page);
  await page.keyboard.press("e");
  await shows(page, "#orders", "You have control");
  return ship;
}

/** Leaves the selected ship to its fate, and gives the tick that the page names for it. @type {(page: Page) => Promise<number>} */
export async function stepUntilDestroyed(page) {
  for (let round = 0; round < 20; round++) {
    await step(page, 200);
    const [, at] = /^Destroyed at tick (\d+)$/.exec(await read(page, "#orders")) ?? [];
    if (at) return Number(at);
  }
  assert.fail(`the ship's panel still says "${await read(page, "#orders")}"`);
}

/** How many pixels around a point are far brighter than the sky. @type {(page: Page, at: Point) => Promise<number>} */
export async function brightPixels(page, { x, y }) {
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
