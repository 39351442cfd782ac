import { html, setText } from "../dom";

/** Shows a problem until it is dismissed. Empty text hides the notice. */
export function showNotice(text: string): void {
  html("notice-panel").hidden = text === "";
  setText("notice", text);
}
