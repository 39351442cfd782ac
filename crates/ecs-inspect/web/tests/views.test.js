import assert from "node:assert/strict";
import { NARROW, WIDE, openEntity, openTab, pageTest, pause, press, shows } from "./session.js";

pageTest("the systems have times, and the plan its fusions and reasons", async (page) => {
  await openTab(page, "systems");
  await shows(page, "#frame-time", /median [\d.]+ [µm]s/);
  await shows(page, "#times tr", /harvest[\d.]+ [µm]s/);
  await shows(page, "#plan .edge", "Position");
  const [fusion, walk] = [page.locator("#plan .fusion").first(), page.locator("#plan .node", { hasText: "walk" })];
  const [outer, inner] = [await fusion.boundingBox(), await walk.boundingBox()];
  assert.ok(
    outer && inner && outer.x < inner.x && outer.y < inner.y && outer.y + outer.height > inner.y + inner.height,
  );
  await press(page, "walk");
  await shows(page, "#plan .node.chosen", "walk");

  await page.setViewportSize(NARROW);
  await press(page, "Fit");
  assert.ok(await page.locator("#plan .scroller").evaluate((box) => box.scrollWidth <= box.clientWidth));
});

pageTest("memory lists the tables, and points out the empty ones", async (page) => {
  await openTab(page, "memory");
  await shows(page, "#memory tr", /paceposition250/);
  await page.getByRole("button", { name: /empty table/ }).click();
  await page.locator("#memory tr", { hasText: "250" }).waitFor({ state: "detached" });
  await shows(page, "#memory tr", /^paceempty/);
});

/** The controls that reach past the side of the window, and the boxes that scroll sideways, but for the plan's. */
function overflowing() {
  const isCut = (/** @type {Element} */ element) => {
    const { left, right } = element.getBoundingClientRect();
    return left < -1 || right > innerWidth + 1;
  };
  const controls = [...document.querySelectorAll("a, button, input")].filter(isCut);
  const boxes = [...document.querySelectorAll("html, main, .panel")].filter(
    (it) => it.scrollWidth > it.clientWidth + 1,
  );
  return [...controls, ...boxes].map((element) => element.outerHTML.slice(0, 80));
}

for (const [name, viewport] of Object.entries({ wide: WIDE, narrow: NARROW })) {
  pageTest(
    `every view fits a ${name} window`,
    async (page) => {
      /** @type {(view: string, selector: string) => Promise<void>} */
      const check = async (view, selector) => {
        await page.locator(selector).first().waitFor();
        if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${view}.png` });
        assert.deepEqual(await page.evaluate(overflowing), [], view);
        const timeline = await page.locator("#timeline").boundingBox();
        assert.ok(timeline && timeline.y + timeline.height <= viewport.height, view);
      };
      await pause(page);
      await press(page, "Step back");
      await check("tree", ".pager");
      await openEntity(page, "Ada");
      await check("entity", ".card");
      await page.getByLabel("Plot health now").click();
      await check("course", ".writes");
      await page.getByRole("link", { name: "Close" }).click();
      const views = { resources: ".card", changes: ".change", systems: ".node", memory: "#memory tr" };
      for (const [tab, selector] of Object.entries(views)) {
        await openTab(page, tab);
        await check(tab, selector);
      }
    },
    { viewport },
  );
}
