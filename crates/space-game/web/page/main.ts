// Loads the game behind a progress screen. It imports little, so that it runs early on a slow connection.

import wasmUrl from "../pkg/space_game_web_bg.wasm?url";
import { element, html, messageOf, setText } from "./dom";

/** Defined in vite.config.js. */
declare const WASM_BYTES: number;

const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);

/** `share` is absent when there is no telling how far the step has come. */
function showProgress(text: string, share?: number): void {
  const bar = element("loading-bar", HTMLProgressElement);
  // After a failure, a download that is still running must not overwrite the cause.
  if (bar.hidden) return;
  setText("loading-text", text);
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

function showFailure(error: unknown): void {
  html("game").hidden = true;
  html("loading-bar").hidden = true;
  html("loading-text").role = "alert";
  setText("loading-text", messageOf(error));
}

function failDownload(error: unknown): never {
  throw new Error(`The game could not be downloaded (${messageOf(error)}). Check the connection, and reload the page.`);
}

async function downloadWasm(): Promise<ArrayBuffer> {
  const { ok, status, body } = await fetch(wasmUrl);
  if (!ok || !body) throw new Error(`the server answered ${status}`);
  let received = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, output) {
      received += bytes.length;
      const text = `Downloading the simulation: ${megabytes(received)} of ${megabytes(WASM_BYTES)} MB`;
      showProgress(text, received / WASM_BYTES);
      output.enqueue(bytes);
    },
  });
  const wasm = await new Response(body.pipeThrough(counter)).arrayBuffer();
  showProgress("Downloading the renderer…");
  return wasm;
}

async function load(): Promise<void> {
  if (!("WebAssembly" in globalThis)) {
    throw new Error("The game runs as WebAssembly, which this browser lacks or has turned off. Try another browser.");
  }
  const [wasm, { start }] = await Promise.all([downloadWasm(), import("./app")]).catch(failDownload);
  showProgress("Building the map…");
  // `start` blocks the page, so let the browser paint the text first.
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  await start(wasm);
  html("loading").hidden = true;
}

load().catch(showFailure);
