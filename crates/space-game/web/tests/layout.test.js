// Small windows, and fingers.

import assert from "node:assert/strict";
import { box, centred, drawn, findShip, flyShip, middle, pageTest, read, reticleSize } from "./page.js";

/** @typedef {import("playwright-core").Page} Page */

/** The ids of the matching controls that are cut off or covered. @type {(page: Page, selector: string) => Promise<string[]>} */
const outOfView = (page, selector) =>
  page.locator(selector).evaluateAll((controls) => {
    const isInView = (/** @type {Element} */ control) => {
      const { left, right, top, bottom } = control.getBoundingClientRect();
      const [x, y] = [(left + right) / 2, (top + bottom) / 2];
      const at = (/** @type {number} */ x, /** @type {number} */ y) => document.elementFromPoint(x, y);
      return [at(left + 2, y), at(right - 2, y), at(x, top + 2), at(x, bottom - 2)].every((hit) =>
        control.contains(hit),
      );
    };
    if (controls.length === 0) return ["nothing is shown"];
    return controls.filter((control) => !isInView(control)).map((control) => control.id || control.textContent);
  });

const CONTROLS = ":is(button, input, #checksum, #offset):visible";

pageTest("the ship and every control are in view, down to 320 px", "?entities=500&tick=120", async (page) => {
  await flyShip(page);
  for (const [width, height] of /** @type {const} */ ([
    [900, 520],
    [799, 600],
    [640, 800],
    [640, 360],
    [363, 640],
    [320, 568],
  ])) {
    const size = `${width} × ${height}`;
    await page.setViewportSize({ width, height });
    const { x, y } = await centred(page, "#own-ring");
    const around = await page.evaluate(
      ({ x, y }) => [-40, 40].flatMap((dx) => [-40, 40].map((dy) => document.elementFromPoint(x + dx, y + dy)?.id)),
      { x, y },
    );
    assert.deepEqual(around, ["battle", "battle", "battle", "battle"], size);
    const [panel, view] = [await box(page, "#inspector"), await box(page, "#view")];
    assert.ok(view.y - (panel.y + panel.height) < 1, `${size}: the view takes all the room under the panel`);
    assert.deepEqual(await outOfView(page, CONTROLS), [], size);
    assert.ok((await box(page, "#timeline")).width >= 200, size);
  }
});

pageTest(
  "a small window opens on the introduction, and has a tab for each panel",
  "?entities=500&tick=120",
  async (page) => {
    assert.deepEqual(await outOfView(page, `#about, ${CONTROLS}`), []);
    await findShip(page);
    for (const viewport of [
      { width: 320, height: 568 },
      { width: 799, height: 600 },
    ]) {
      await page.setViewportSize(viewport);
      for (const [name, content] of Object.entries({
        Map: "#minimap",
        Timings: "#systems li:first-child",
        Keys: "#keys dt:first-child",
        Game: "#count",
        Selection: "#control",
      })) {
        await page.getByRole("button", { name, exact: true }).click();
        assert.deepEqual(await outOfView(page, `${content}, ${CONTROLS}`), [], name);
      }
    }
    await page.getByRole("button", { name: "Selection" }).click();
    assert.equal(await page.locator(".sheet:visible").count(), 0);
  },
  { viewport: { width: 320, height: 568 } },
);

pageTest(
  "a pinch and the wheel zoom, and one finger pans",
  "?entities=500&tick=120",
  async (page) => {
    const ship = await findShip(page);
    const { x, y } = await centred(page, "#brackets");
    const devtools = await page.context().newCDPSession(page);
    /** Each of `moves` is where the fingers are, from the left of the ship. @type {(...moves: number[][]) => Promise<void>} */
    const touch = async (...moves) => {
      for (const [index, offsets] of moves.entries()) {
        const touchPoints = offsets.map((offset, id) => ({ x: x + offset, y, id }));
        await devtools.send("Input.dispatchTouchEvent", { type: index ? "touchMove" : "touchStart", touchPoints });
      }
      await devtools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
      await drawn(page);
    };
    // The reticle is 8 pixels wider than what it marks.
    const scale = async () => (await reticleSize(page)) - 8;
    const shift = async () => (await middle(page, "#brackets")).x - x;
    const before = await scale();

    await touch([-30, 30], [-45, 45], [-60, 60]);
    assert.equal(((await scale()) / before).toFixed(2), "2.00");
    assert.ok(Math.abs(await shift()) < 1);
    assert.equal(await read(page, "#entity:visible"), ship, "a pinch is not a click");

    await touch([0], [20], [40]);
    assert.ok(Math.abs((await shift()) - 40) < 1);
    await touch([-60, 60], [-30, 30]);
    assert.equal(((await scale()) / before).toFixed(2), "1.00");
    assert.ok(Math.abs((await shift()) - 20) < 1, "it zooms around the fingers");

    const size = await reticleSize(page);
    await page.mouse.move(x, y);
    await page.mouse.wheel(0, -400);
    await page.locator(`#brackets:not([r="${size}"])`).waitFor();
    assert.ok((await reticleSize(page)) > size);
  },
  { viewport: { width: 390, height: 700 }, hasTouch: true },
);
