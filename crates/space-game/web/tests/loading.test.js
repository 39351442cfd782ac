// The address, slow starts, and a browser or a connection that fails.

import assert from "node:assert/strict";
import { nativeChecksum } from "./native.js";
import { blankPageTest, brightPixels, centred, drawn, findShip, matches, pageTest, read } from "./page.js";
import { shows, tick } from "./page.js";

pageTest("a bad value in the address is dropped alone", "?entities=500&seed=-1&tick=30", async (page) => {
  assert.match(
    await read(page, "#notice"),
    /^Ignored seed=-1 in the address: it must be a whole number from 0 to \d+\.$/,
  );
  assert.equal(await read(page, "#checksum"), await nativeChecksum(30, 500, 1));
  await page.getByRole("button", { name: "Dismiss" }).click();
  assert.ok(await page.locator("#notice").isHidden());
});

pageTest("each bad value is named, as text", `?entities=<b>9&tick=${"9".repeat(300)}&seed=5`, async (page) => {
  assert.deepEqual((await read(page, "#notice")).split("\n"), [
    "Ignored entities=<b>9 in the address: it must be a whole number from 50 to 100000.",
    `Ignored tick=${"9".repeat(24)}… in the address: it must be a whole number from 0 to 216000.`,
  ]);
  await page.getByRole("button", { name: "Generate" }).click();
  assert.match(page.url(), /\?entities=2000&seed=5$/);
});

blankPageTest("a slow load shows its progress", async (page, address, errors) => {
  /** Holds back the matching files until the result is called. @type {(pattern: RegExp) => Promise<() => void>} */
  const hold = async (pattern) => {
    let release = () => {};
    const released = new Promise((done) => (release = () => done(undefined)));
    await page.route(pattern, (route) => released.then(() => route.continue()));
    return release;
  };
  const [releaseAll, releaseRenderer] = [await hold(/assets/), await hold(/assets\/app-.*\.js/)];
  await page.goto(`${address}?entities=50`, { waitUntil: "commit" });
  await shows(page, "#loading-text", "Downloading the game…");
  assert.ok(await page.locator("#loading-bar").isVisible());

  const texts = await page.locator("#loading-text").evaluateHandle((text) => {
    /** @type {(string | null)[]} */
    const seen = [];
    new MutationObserver(() => seen.push(text.textContent)).observe(text, { childList: true });
    return seen;
  });
  releaseAll();
  await shows(page, "#loading-text", "Downloading the renderer…");
  releaseRenderer();
  await matches(page, "#tick", /\d/);
  assert.match((await texts.jsonValue()).join("\n"), /simulation: \d\.\d of \d\.\d MB\n[^]*Building the map…$/);
  assert.ok(await page.locator("#loading").isHidden());
  assert.deepEqual(errors, []);
});

pageTest("a far tick shows its progress, and can be stopped", "?tick=216000&entities=2000", async (page) => {
  await matches(page, "#fast-forward", /Running to tick 216000: \d+%/);
  assert.equal(await read(page, "#offset"), "fast-forward");
  const share = await page.locator("#fast-forward-bar").getAttribute("value");
  await page.locator(`#fast-forward-bar:not([value="${share ?? ""}"])`).waitFor();
  await page.getByRole("button", { name: "Stop here" }).click();
  await shows(page, "#offset", "paused");
  assert.ok((await tick(page)) < 216000);
  assert.ok(await page.locator("#fast-forward").isHidden());
});

blankPageTest("a download that fails is named", async (page, address) => {
  for (const [file, cause] of /** @type {const} */ ([
    [/\.wasm$/, /could not be downloaded \(the server answered 404\).*reload/],
    [/assets\/app-.*\.js/, /could not be downloaded.*reload/],
    [/assets\/index-.*\.js/, /could not be downloaded.*reload/],
  ])) {
    await page.route(file, (route) => route.fulfill({ status: 404 }));
    await page.goto(address);
    await matches(page, "#loading-text", cause);
    assert.ok(await page.locator("#loading-bar").isHidden());
    await page.unrouteAll();
  }
});

blankPageTest("a browser without WebGL or WebAssembly is told the cause", async (page, address) => {
  await page.addInitScript(`
    const { getContext } = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (type, options) {
      return type.includes("webgl") ? null : getContext.call(this, type, options);
    };`);
  await page.goto(address);
  await matches(page, "#loading-text", /WebGL, which this browser lacks.*graphics acceleration/);
  assert.ok(await page.locator("#game").isHidden());

  await page.addInitScript("delete globalThis.WebAssembly");
  await page.reload();
  await matches(page, "#loading-text", /WebAssembly, which this browser lacks/);
});

pageTest("a paused battle is drawn again when its WebGL context is back", "?entities=500&tick=120", async (page) => {
  await findShip(page);
  const ship = await centred(page, "#brackets");
  await page.keyboard.press("Escape");
  await drawn(page);
  const before = await brightPixels(page, ship);
  assert.ok(before > 60, `only ${before} bright pixels`);

  const context = await page.evaluateHandle(() =>
    document.querySelector("canvas")?.getContext("webgl2")?.getExtension("WEBGL_lose_context"),
  );
  await context.evaluate((extension) => extension?.loseContext());
  await page.locator("#context-lost").waitFor();
  await context.evaluate((extension) => extension?.restoreContext());
  await page.locator("#context-lost").waitFor({ state: "hidden" });
  await drawn(page);
  assert.equal(await brightPixels(page, ship), before);
});
