// Serves the built page, and opens it in headless Chromium.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { preview } from "vite";

const FLAGS = [
  // WebGL in software, for machines without a GPU.
  "--use-angle=swiftshader",
  "--enable-unsafe-swiftshader",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("no Chromium on the PATH: install it, or set CHROMIUM to a browser's path");
  return found;
}

export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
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
