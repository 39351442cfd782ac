// Builds the page into ../dist, which the crate includes.

import { build } from "esbuild";
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";

const { metafile } = await build({
  entryPoints: { main: "page/main.tsx" },
  outdir: "../dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".woff2": "dataurl" },
  legalComments: "none",
  metafile: true,
});
copyFileSync("page/index.html", "../dist/index.html");

const bundled = Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
const licenses = [...new Set(bundled)].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => name.startsWith("LICENSE"));
  if (!file) throw new Error(`${folder} has no licence`);
  return `== ${folder.replace("node_modules/", "")} ==\n\n${readFileSync(`${folder}/${file}`, "utf8").trim()}\n`;
});
writeFileSync("../dist/licenses.txt", licenses.join("\n"));
