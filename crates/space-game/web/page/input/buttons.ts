import { dropFocus, element, html, onClick } from "../dom";
import type { Session } from "../session";
import { CONTROLS } from "../tracker";
import { COMMANDS } from "./commands";

export function listenToButtons(current: () => Session): void {
  for (const { button, run } of COMMANDS) onClick(button, () => run(current()));

  // A clicked button would keep the focus unseen, and Space would press it again. `detail` is 0 for a key's click.
  addEventListener("click", ({ detail }) => {
    if (detail > 0 && document.activeElement instanceof HTMLButtonElement) dropFocus();
  });

  for (const control of CONTROLS) {
    const button = html(control);
    button.addEventListener("pointerdown", ({ pointerId }) => {
      button.setPointerCapture(pointerId);
      current().held.add(control);
    });
    button.addEventListener("lostpointercapture", () => current().held.delete(control));
    // A long touch would open the menu, and end the press.
    button.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  const timeline = element("timeline", HTMLInputElement);
  timeline.addEventListener("pointerdown", () => current().setPaused(true));
  timeline.addEventListener("input", () => current().seek(timeline.valueAsNumber));
}
