import assert from "node:assert/strict";
import { field, holds, openEntity, openTab, pageTest, pause, press, shows } from "./session.js";

pageTest("the tree opens, and relations and links lead to their ends", async (page) => {
  await press(page, "2 children");
  await page.locator("#tree a", { hasText: "Brom" }).click();
  await page.getByRole("region", { name: "admires" }).getByRole("link", { name: "Ada" }).click();
  await shows(page, "#entity h2", "Ada");
  await shows(page, "#entity pre", 'Diary("Shod two horses")');
  await page
    .locator(".references li", { hasText: "debt" })
    .getByRole("link", { name: /^\d+v\d+$/ })
    .click();
  await holds(page, "debt", "12");
  await page.goBack();
  await shows(page, "#entity h2", "Ada");
});

pageTest(
  "pages and searches cover a large world",
  async (page) => {
    await shows(page, ".pager", "1–100 of 20,002");
    await press(page, "Next page");
    await shows(page, ".pager", "101–200 of 20,002");
    await press(page, "Last page");
    await page.locator("#tree li").nth(2).waitFor({ state: "detached" });
    assert.equal(await page.locator("#tree li").count(), 2);

    await page.getByLabel("Search").fill("health");
    await shows(page, "#tree li", "Ada");
    assert.deepEqual(await page.locator("#tree li bdi").allTextContents(), ["Ada", "Brom"]);
    await page.getByLabel("Search").fill("dragon");
    await shows(page, "#tree", "No entity matches.");
  },
  { sheep: 20_000 },
);

pageTest("a bad value gets its error beside the field, and a good one applies", async (page) => {
  await openEntity(page, "Ada");
  const max = field(page, "health max");
  await max.fill("300");
  await max.press("Enter");
  await shows(page, '.editor:has([aria-label="health max"]) .error', "expected u8");
  await max.press("Escape");
  await holds(page, "health max", "100");

  await max.fill("7");
  await max.press("Enter");
  await page.reload();
  await holds(page, "health max", "7");
});

pageTest("resources and states are edited without rounding", async (page) => {
  await pause(page);
  await openTab(page, "resources");
  await field(page, "granary sacks").fill("9007199254740993");
  await field(page, "granary sacks").press("Enter");
  await page.getByRole("checkbox", { name: "granary is_open" }).click();
  await page.getByRole("checkbox", { name: "granary is_open", checked: true }).waitFor();

  await page.getByRole("region", { name: "season" }).getByRole("button", { name: "JSON" }).click();
  await field(page, "season as JSON").fill('"Winter"');
  await press(page, "Apply");
  await holds(page, "season", "Winter");
  await page.reload();
  await holds(page, "granary sacks", "9007199254740993");
});

pageTest("an option is set, and emptied again with null", async (page) => {
  await openTab(page, "resources");
  for (const typed of ["Bob", "null"]) {
    await field(page, "granary keeper").fill(typed);
    await field(page, "granary keeper").press("Enter");
    await page.locator(".draft").waitFor({ state: "detached" });
    assert.equal(await field(page, "granary keeper").inputValue(), typed);
    await page.reload();
    await holds(page, "granary keeper", typed);
  }
  await page.getByRole("region", { name: "granary" }).getByRole("button", { name: "JSON" }).click();
  assert.match(await field(page, "granary as JSON").inputValue(), /"keeper":null/);
});

pageTest("a name with markup stays text", async (page) => {
  const markup = '<img src=x onerror="throw 1"><b>&amp;';
  await openEntity(page, "Ada");
  await field(page, "ecs.name").fill(markup);
  await field(page, "ecs.name").press("Enter");
  await shows(page, "#entity h2", markup);
  await page.getByLabel("Search").fill("<img");
  await shows(page, "#tree li", markup);
  assert.equal(await page.locator("img, b").count(), 0);
  await page.getByRole("link", { name: "Its changes" }).click();
  await shows(page, ".change", markup);
  assert.equal(await page.locator("img, b").count(), 0);
});
