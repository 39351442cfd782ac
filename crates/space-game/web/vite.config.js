import { defineConfig } from "vite";

// Browsers give their fine clock only to isolated pages, and most systems take well under 0.1 ms.
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default defineConfig({
  base: "./",
  server: { headers, watch: { ignored: ["**/target/**"] } },
});
