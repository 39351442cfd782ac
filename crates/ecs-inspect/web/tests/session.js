// Runs the example `village`, and opens its inspector in headless Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { LAUNCH_OPTIONS } from "../../../space-game/web/tests/chromium.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{ address: string, stop: () => Promise<void>, start: () => Promise<void> }} Game */

export const WIDE = { width: 1280, height: 800 };
export const NARROW = { width: 340, height: 640 };

const TARGET = process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../../../target");
/** The tokens of fixed ports are kept here. */
const cache = mkdtempSync(join(tmpdir(), "ecs-inspect-"));
const browser = await chromium.launch(LAUNCH_OPTIONS);
after(async () => {
  await browser.close();
  rmSync(cache, { recursive: true });
});

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** @type {(sheep: number) => Promise<Game>} */
async function startGame(sheep) {
  const port = await freePort();
  /** @type {Game} */
  const game = {
    address: "",
    stop: () => Promise.resolve(),
    async start() {
      const village = spawn(join(TARGET, "debug/examples/village"), [String(port), String(sheep)], {
        env: { ...process.env, XDG_CACHE_HOME: cache },
        stdio: ["ignore", "pipe", "inherit"],
      });
      const exit = once(village, "exit");
      game.stop = () => (village.kill(), exit.then(() => undefined));
      const failure = exit.then(() => Promise.reject(new Error("the game has ended")));
      game.address = String(await Promise.race([once(village.stdout, "data"), failure])).trim();
    },
  };
  await game.start();
  return game;
}

/**
 * A test with a game and a page of its own. It also fails if the page throws, or asks another server for anything.
 * @param {string} name
 * @param {(page: Page, game: Game) => Promise<void>} body
 */
export function pageTest(name, body, { viewport = WIDE, sheep = 250 } = {}) {
  void test(name, async (context) => {
    const [game, page] = [await startGame(sheep), await browser.newPage({ viewport })];
    context.after(() => Promise.all([page.close(), game.stop()]));
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
    page.setDefaultTimeout(60_000);
    await page.goto(game.address);
    await shows(page, "#when", "live");
    await body(page, game);
    assert.deepEqual(faults, []);
  });
}

/** @type {(page: Page, selector: string, text: string | RegExp) => Promise<void>} */
export const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/** @type {(page: Page, name: string) => Promise<void>} */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @type {(page: Page, name: string) => Promise<void>} */
export const openTab = (page, name) => page.locator("nav").getByText(name).click();

/** @type {(page: Page, label: string) => import("playwright-core").Locator} */
export const field = (page, label) => page.getByRole("textbox", { name: label, exact: true });

/** @type {(page: Page, label: string, value: string) => Promise<unknown>} */
export const holds = (page, label, value) =>
  page.waitForFunction(
    ({ label, value }) =>
      [...document.querySelectorAll("input")].some((it) => it.ariaLabel === label && it.value === value),
    { label, value },
  );

/** @type {(page: Page, name: string) => Promise<void>} */
export async function openEntity(page, name) {
  await page.getByLabel("Search").fill(name);
  await page.locator("#tree a", { hasText: name }).click();
  await shows(page, "#entity h2", name);
}

/**
 * Pauses the game once it has some history, and returns its tick.
 * @param {Page} page
 */
export async function pause(page) {
  await page.waitForFunction(() => {
    const slider = /** @type {HTMLInputElement} */ (document.querySelector("#timeline [type=range]"));
    return Number(slider.max) - Number(slider.min) > 70;
  });
  await press(page, "Pause");
  await shows(page, "#when", "paused");
  return Number(await page.getByLabel("Tick", { exact: true }).inputValue());
}
