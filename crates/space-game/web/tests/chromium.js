// How to launch Chromium. The inspector's tests use it too.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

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

export const LAUNCH_OPTIONS = { executablePath: findChromium(), args: FLAGS };
