import { dropFocus, html } from "../dom";
import type { Session } from "../session";
import type { Control } from "../tracker";
import { COMMANDS } from "./commands";

const FLIGHT_KEYS: Partial<Record<string, Control>> = {
  KeyW: "thrust",
  ArrowUp: "thrust",
  KeyA: "left",
  ArrowLeft: "left",
  KeyD: "right",
  ArrowRight: "right",
  Space: "fire",
};

export function listenToKeys(current: () => Session): void {
  addEventListener("keydown", (event) => {
    if (event.target === html("count") || event.ctrlKey || event.metaKey || event.altKey) return;
    const [session, control] = [current(), FLIGHT_KEYS[event.code]];
    // `own` outlives the ship, so a player who fires on after its loss doesn't press the button that has the focus.
    if (control && session.own) {
      event.preventDefault();
      dropFocus();
      session.held.add(control);
    }
    COMMANDS.find(({ key, repeats }) => key === event.code && (repeats ?? !event.repeat))?.run(session);
  });
  addEventListener("keyup", (event) => {
    const control = FLIGHT_KEYS[event.code];
    if (control) current().held.delete(control);
  });
  addEventListener("blur", () => current().held.clear());
}
