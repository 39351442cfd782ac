// Taking over a ship, keeping sight of it, and losing it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { box, centred, drag, drawn, findShip, flyShip, matches, middle, newestTick, numbers } from "./page.js";
import { pageTest, read, seek, shows, step, stepUntilDestroyed, tick } from "./page.js";

/** @typedef {import("playwright-core").Page} Page */

/** The keys that the hint offers. @type {(page: Page) => Promise<string[]>} */
async function hint(page) {
  await drawn(page);
  return page.locator("#hint button:visible").allInnerTexts();
}

pageTest("keys and their buttons fly a ship that was taken over", "?entities=500&tick=0", async (page) => {
  await findShip(page);
  await page.getByRole("button", { name: "Take over", exact: true }).click();
  await page.locator("[data-component=PlayerControlled]").waitFor();
  assert.equal(await page.locator("[data-component=Autonomous]").count(), 0);
  await step(page, 1);

  // Each trial starts from tick 1, so the keys are all that differs.
  const trial = async (/** @type {string[]} */ ...keys) => {
    await seek(page, 1);
    await step(page, 10, ...keys);
    const [x = NaN, y = NaN, degrees = NaN] = await numbers(page, "Position");
    return { x, y, rotation: (degrees * Math.PI) / 180, shots: Number(await read(page, "#shots")) };
  };
  const idle = await trial();
  const thrust = await trial("w");
  const ahead = (thrust.x - idle.x) * Math.cos(idle.rotation) + (thrust.y - idle.y) * Math.sin(idle.rotation);
  assert.ok(ahead > 0.5, `thrust took it ${ahead} ahead`);
  assert.ok(Math.sin((await trial("a")).rotation - idle.rotation) < -0.1);
  assert.ok(Math.sin((await trial("d")).rotation - idle.rotation) > 0.1);
  assert.ok((await trial("Space")).shots > idle.shots);

  await page.locator("#thrust").hover();
  await page.mouse.down();
  assert.deepEqual(await trial(), thrust);
  await page.mouse.up();
  await step(page, 1);
  await matches(page, "[data-component=PlayerControlled]", /no keys held/);

  await page.getByRole("button", { name: "Hand back", exact: true }).click();
  await page.locator("[data-component=Autonomous]").waitFor();
  assert.equal(await page.locator("[data-component=PlayerControlled]").count(), 0);
});

pageTest("Space does nothing after the ship's loss, whatever was clicked before", "?entities=500", async (page) => {
  await page.getByRole("button", { name: "Generate" }).click();
  await page.getByRole("button", { name: "Pause" }).click();
  await shows(page, "#offset", "paused");
  const state = async () => {
    await drawn(page);
    return [await read(page, "#track"), await newestTick(page)];
  };
  const paused = await state();
  await page.keyboard.press("Space");
  assert.deepEqual(await state(), paused, "a clicked button keeps no focus");

  await step(page, 600 - (await tick(page)));
  await flyShip(page);
  const at = await stepUntilDestroyed(page);
  assert.match(await read(page, "#advice"), new RegExp(`^Your \\w+ was destroyed at tick ${at}$`));
  assert.deepEqual(await hint(page), []);
  const lost = await state();
  await page.keyboard.press("Space");
  assert.deepEqual(await state(), lost);
  await page.getByRole("button", { name: "Generate" }).focus();
  await page.keyboard.press("Space");
  assert.deepEqual(await state(), lost, "nor does it press a button that Tab has reached");
});

pageTest(
  "one's own ship stays marked, with a way back, and E hands it back",
  "?entities=500&tick=120",
  async (page) => {
    const own = await flyShip(page);
    const FLYING = ["E hand back", "W thrust", "A left", "D right", "Space fire"];
    assert.deepEqual(await hint(page), FLYING);

    await page.keyboard.press("Escape");
    await page.locator("#inspector").waitFor({ state: "hidden" });
    await step(page, 30, "w");
    const centre = await centred(page, "#own-ring");
    assert.ok(await page.locator("#own-label").isVisible());

    await drag(page, centre, 20, 0);
    assert.ok(Math.abs((await middle(page, "#own-ring")).x - centre.x - 20) < 1);
    assert.deepEqual(await hint(page), ["C back to your ship", ...FLYING]);
    assert.ok(await page.locator("#own-arrow").isHidden());

    await drag(page, centre, 480, 0);
    const [arrow, view] = [await middle(page, "#own-arrow"), await box(page, "#view")];
    assert.ok(arrow.x > centre.x && arrow.x < view.x + view.width, "the arrow is in view, on the ship's side");
    await page.getByRole("button", { name: "back to your ship" }).click();
    await centred(page, "#own-ring");

    await page.mouse.click(centre.x, centre.y);
    await shows(page, "#entity", own);
    const emptySpace = { x: centre.x, y: 20 };
    await page.mouse.click(emptySpace.x, emptySpace.y);
    await page.locator("#inspector").waitFor({ state: "hidden" });
    await step(page, 30, "w");
    await centred(page, "#own-ring");

    while ((await findShip(page)) === own);
    await shows(page, "#control", "Fly this instead");
    assert.deepEqual(await hint(page), ["C back to your ship", ...FLYING]);
    await page.keyboard.press("c");
    await centred(page, "#own-ring");
    await page.keyboard.press("e");
    await shows(page, "#control", "Take over");
    assert.deepEqual(await hint(page), ["E take over"]);
    assert.ok(await page.locator("#own-label").isHidden());
  },
);

/** Clicks the first entity of the opening scene whose JSON has `word`. @type {(page: Page, word: string) => Promise<void>} */
async function selectInOpening(page, word) {
  const MAP_SIZE = 1800;
  const scene = readFileSync(new URL("../../scenes/opening.json", import.meta.url), "utf8");
  const [, x, y] = new RegExp(`${word}[^]*?"x": *([\\d.]+), *"y": *([\\d.]+)`).exec(scene) ?? [];
  const map = await box(page, "#minimap");
  await page.mouse.click(map.x + (Number(x) / MAP_SIZE) * map.width, map.y + (Number(y) / MAP_SIZE) * map.height);
  const centre = await middle(page, "#view");
  await page.mouse.click(centre.x, centre.y);
}

pageTest("the hint offers only the keys that work", "?opening&tick=0", async (page) => {
  assert.deepEqual(await hint(page), []);
  for (const { word, name, keys } of [
    { word: '"Miner", "faction"', name: /miner/, keys: ["E hand back", "W thrust", "A left", "D right"] },
    { word: '"station"', name: /station/, keys: ["E hand back", "A left", "D right", "Space fire"] },
  ]) {
    await selectInOpening(page, word);
    await matches(page, "#name", name);
    assert.doesNotMatch(await read(page, "#components"), /[{}()"_]/);
    assert.deepEqual(await hint(page), ["E take over"]);
    await page.keyboard.press("e");
    assert.deepEqual(await hint(page), keys);
    await page.keyboard.press("e");
  }
  await selectInOpening(page, '"market"');
  await shows(page, "#name", "market");
  assert.deepEqual(await hint(page), []);
});
