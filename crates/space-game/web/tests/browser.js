// Serves the built page, and opens it in headless Chromium.

import { join } from "node:path";
import { chromium } from "playwright-core";
import { preview } from "vite";
import { LAUNCH_OPTIONS } from "./chromium.js";

export async function startBrowser() {
  const browser = await chromium.launch(LAUNCH_OPTIONS);
  const server = await preview({ root: join(import.meta.dirname, ".."), preview: { host: "127.0.0.1", port: 0 } });
  return {
    address: server.resolvedUrls?.local[0] ?? "",
    /**
     * Opens a blank page, and gathers what it logs or throws as errors.
     * @param {import("playwright-core").BrowserContextOptions} options
     */
    async newPage(options) {
      const page = await browser.newPage(options);
      /** @type {string[]} */
      const errors = [];
      page.on("pageerror", (error) => errors.push(error.message));
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.setDefaultTimeout(90_000);
      return { page, errors };
    },
    async stop() {
      await browser.close();
      await server.close();
    },
  };
}
