// Rewinding, replaying, and what the page says of a ship that is gone.

import assert from "node:assert/strict";
import { nativeChecksum } from "./native.js";
import { box, drag, flyShip, matches, newestTick, pageTest, read, seek, shows, step } from "./page.js";
import { stepUntilDestroyed, tick } from "./page.js";

pageTest("rewinding restores earlier checksums, moves included", "?entities=500&tick=700", async (page) => {
  await flyShip(page);
  const seen = new Map([[700, await read(page, "#checksum")]]);
  for (const keys of [["w"], ["a", "Space"], []]) {
    await step(page, 7, ...keys);
    seen.set(await tick(page), await read(page, "#checksum"));
  }
  assert.equal(new Set(seen.values()).size, 4);

  const { x, y, width, height } = await box(page, "#timeline");
  await drag(page, { x: x + width - 5, y: y + height / 2 }, -width - 15, 0);
  await shows(page, "#offset", "−10.00 s");
  assert.equal(await read(page, "#checksum"), await nativeChecksum(121, 500, 1));

  for (const [earlier, checksum] of seen) assert.equal(await seek(page, earlier), checksum);
});

pageTest("the kept ticks replay until the player does something new", "?entities=500&tick=100", async (page) => {
  const state = async () => [await tick(page), await newestTick(page), await read(page, "#checksum")];
  await flyShip(page);
  await step(page, 18, "w");
  await step(page, 4, "a", "Space");
  const flown = await state();
  for (let press = 0; press < 5; press++) await page.keyboard.press("Comma");
  await shows(page, "#tick", 117);
  for (let press = 0; press < 5; press++) await page.keyboard.press("Period");
  await shows(page, "#tick", 122);
  assert.deepEqual(await state(), flown);

  await page.keyboard.press("e");
  await shows(page, "#control", "Take over");
  const handedBack = await state();
  await step(page, -30);
  await step(page, 5, "d");
  await step(page, 25);
  assert.deepEqual(await state(), handedBack, "handovers replay too, and a key with no ship is nothing new");

  await seek(page, 95);
  await page.keyboard.press("p");
  // The page pauses itself, since a late pause would let tick 122 leave the timeline.
  await page.waitForFunction(
    () =>
      document.getElementById("offset")?.textContent === "live" &&
      dispatchEvent(new KeyboardEvent("keydown", { code: "KeyP" })),
  );
  await shows(page, "#offset", "paused");
  assert.equal(await seek(page, 122), handedBack[2], "playing replays as stepping does");

  await seek(page, 110);
  await step(page, 1, "d");
  assert.equal(await newestTick(page), 111, "a new key replaces the later ticks");
  await step(page, 11);
  const replaced = await read(page, "#checksum");
  assert.notEqual(replaced, handedBack[2]);
  await seek(page, 101);
  assert.equal(await seek(page, 122), replaced);

  await seek(page, 105);
  await page.keyboard.press("e");
  await shows(page, "#offset", "paused");
  assert.equal(await newestTick(page), 105, "and so does a handover");
});

pageTest("a lost ship is Destroyed at its tick, with a replay in reach", "?entities=500&tick=600", async (page) => {
  await flyShip(page);
  const at = await stepUntilDestroyed(page);
  const destroyed = `Destroyed at tick ${at}`;
  const end = await tick(page);
  await seek(page, at - 1);
  assert.equal(await read(page, "#orders"), "You have control");
  await seek(page, at);
  assert.equal(await read(page, "#orders"), destroyed);
  await seek(page, at - 1);
  await seek(page, end);
  assert.equal(await read(page, "#orders"), destroyed, "also when the timeline jumps over the loss");

  // The pause comes in the same task as the click, so that no tick runs in between.
  await page.locator("#replay:visible").evaluate((button) => {
    button.dispatchEvent(new MouseEvent("click"));
    dispatchEvent(new KeyboardEvent("keydown", { code: "KeyP" }));
  });
  await shows(page, "#tick", at - 120);
  await matches(page, "#components", /Health/);

  await step(page, 120 + 599);
  assert.ok(await page.locator("#replay").isVisible());
  await step(page, 1);
  assert.ok(await page.locator("#replay").isHidden(), "the ship's last tick has left the timeline");
  await step(page, 200);
  assert.equal(await read(page, "#command"), destroyed);
});
