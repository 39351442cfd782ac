import assert from "node:assert/strict";
import { field, holds, openEntity, openTab, pageTest, pause, press, shows } from "./session.js";

// The granary gains a sack in each tick, so it tells which tick is shown.
pageTest("stepping and scrubbing show each tick, and the game can go on from one", async (page) => {
  await openTab(page, "resources");
  const tick = await pause(page);
  await press(page, "Step forward");
  await holds(page, "granary sacks", String(tick + 1));
  await press(page, "Step back");
  await holds(page, "granary sacks", String(tick));
  await page.getByLabel("Tick", { exact: true }).fill(String(tick - 59));
  await shows(page, "#when", "1.00 s ago");
  await holds(page, "granary sacks", String(tick - 59));
  assert.equal(await field(page, "granary sacks").isEditable(), false);

  await press(page, "Go on from here");
  await shows(page, "#when", "paused");
  await press(page, "Step forward");
  await holds(page, "granary sacks", String(tick - 58));
  await press(page, "Resume");
  await shows(page, "#when", "live");
});

pageTest("a value has a plot and its writers, and a tick its changes", async (page) => {
  await openEntity(page, "Ada");
  await pause(page);
  await page.getByLabel("Plot health now").click();
  await shows(page, "#course .writer", "rest");
  assert.match((await page.locator("#course path.azure").getAttribute("d")) ?? "", /^M0 .*H100$/);
  await page.locator("#course li", { hasText: "shiver" }).last().getByRole("button").click();
  await shows(page, "#when", "ago");

  await page.getByRole("link", { name: "Its changes" }).click();
  await shows(page, ".change", /health.*now \d+ \d+shiver/);
  await shows(page, ".change", "walk, then follow_the_hills");
});

pageTest("the page waits for a game that has stopped, and goes on when it restarts", async (page, game) => {
  await openEntity(page, "Ada");
  await field(page, "health max").fill("7");
  await field(page, "health max").press("Enter");
  await page.getByLabel("Search").focus();
  await pause(page);
  await press(page, "Step back");
  await holds(page, "health max", "7");

  const { address } = game;
  await game.stop();
  await shows(page, "#notice", "not running");
  await game.start();
  assert.equal(game.address, address);
  await page.locator("#notice").waitFor({ state: "detached" });
  await shows(page, "#when", "live");
  await holds(page, "health max", "100");
});

pageTest("without the token, the page says which address to use", async (page, game) => {
  await page.goto(new URL(game.address).origin);
  await shows(page, "#notice", "use the address that the game printed");
});
