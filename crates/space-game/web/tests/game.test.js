// The simulation, as the page runs, draws and explains it.

import assert from "node:assert/strict";
import { nativeChecksum } from "./native.js";
import { brightPixels, centred, drag, drawn, findShip, matches, numbers, pageTest, read } from "./page.js";
import { shows, step, tick } from "./page.js";

pageTest("a generated map has the native checksum after 600 ticks", "?entities=2000&seed=7&tick=600", async (page) => {
  assert.equal(await tick(page), 600);
  assert.notEqual(await read(page, "#kills"), "0");
  assert.equal(await read(page, "#checksum"), await nativeChecksum(600, 2000, 7));
});

pageTest("the opening scene has the native checksum after 600 ticks", "?opening&tick=600", async (page) => {
  assert.equal(await read(page, "#checksum"), await nativeChecksum(600));
});

pageTest("a ship is drawn where it is, and a click selects it", "?entities=500&tick=120", async (page) => {
  const ship = await findShip(page);
  const centre = await centred(page, "#brackets");
  await page.keyboard.press("Escape");
  await page.locator("#inspector").waitFor({ state: "hidden" });
  const onShip = await brightPixels(page, centre);
  assert.ok(onShip > 60, `only ${onShip} bright pixels`);

  const dragged = { x: centre.x - 90, y: centre.y + 70 };
  await drag(page, centre, -90, 70);
  assert.ok(await page.locator("#inspector").isHidden(), "a drag is not a click");
  assert.ok(Math.abs((await brightPixels(page, dragged)) - onShip) < onShip / 4, "the ship moves with the drag");

  await page.mouse.click(dragged.x, dragged.y);
  await page.locator("#inspector").waitFor();
  assert.equal(await read(page, "#entity"), ship);

  const before = await numbers(page, "Position");
  await step(page, 5);
  assert.notDeepEqual(await numbers(page, "Position"), before);
});

pageTest("it plays, pauses, times its systems and starts again at another size", "?entities=50", async (page) => {
  await matches(page, "#tick", /\d\d/);
  await page.getByRole("button", { name: "Pause" }).click();
  await shows(page, "#offset", "paused");
  const paused = await tick(page);
  await drawn(page);
  assert.equal(await tick(page), paused);

  await page.locator("#count").fill("3000");
  await page.getByRole("button", { name: "Generate" }).click();
  await matches(page, "#entities", /^[2-5],\d{3}$/);
  await matches(page, "#systems li", /Velocity/);
  await matches(page, "#tick-time", /[1-9]/);
  assert.match(page.url(), /entities=3000/);
});

pageTest("a newcomer reads what it shows, the keys, and values in words", "?entities=500&tick=300", async (page) => {
  assert.ok(await page.locator("#about").isVisible());
  assert.match(await read(page, "#about"), /Azure and Crimson.*fight each other.*ECS/);
  const keys = await page.locator("#keys kbd:visible").allInnerTexts();
  assert.deepEqual(keys.sort(), [",", ".", "A", "C", "D", "E", "Esc", "F", "P", "Space", "W"]);

  await findShip(page);
  assert.match(await read(page, "[data-component=Health] dd"), /^\d+ of \d+$/);
  assert.match(await read(page, "[data-component=Faction] dd"), /^(Azure|Crimson)$/);
  assert.match(await read(page, "[data-component=Home] dd"), /^station \d+v\d+$/);
  const DEBUG_TEXT = /[{}()"_]|\b(None|true|false)\b/;
  assert.doesNotMatch(await read(page, "#components"), DEBUG_TEXT);
  await page.keyboard.press("e");
  await page.locator("[data-component=PlayerControlled]").waitFor();
  assert.doesNotMatch(await read(page, "#components"), DEBUG_TEXT);

  await page.getByRole("button", { name: "Keys" }).click();
  assert.ok(await page.locator("#keys").isVisible(), "the keys are a click away during a selection");
});
