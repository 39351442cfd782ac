import { statSync } from "node:fs";
import { defineConfig } from "vite";

// Browsers give their fine clock only to isolated pages, and most systems take well under 0.1 ms.
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default defineConfig({
  base: "./",
  // For the progress bar: a compressed response doesn't tell how many bytes it will give.
  define: { WASM_BYTES: statSync(new URL("pkg/space_game_web_bg.wasm", import.meta.url)).size },
  server: { headers, watch: { ignored: ["**/target/**"] } },
});
