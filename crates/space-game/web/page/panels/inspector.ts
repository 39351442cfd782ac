import { css } from "../art/canvas";
import { colorOf } from "../art/palette";
import { create, html, setText } from "../dom";
import type { ComponentText, Session } from "../session";
import type { Tracker } from "../tracker";

/** Shown above the rest, in this order. */
const LEADING = ["Health", "Cargo", "Position", "Velocity", "Weapon", "Controls", "Autonomous", "PlayerControlled"];

/** How each kind of thing leaves the world, if it isn't destroyed. */
const ENDINGS: Partial<Record<string, string>> = {
  asteroid: "Mined out",
  ore: "Scooped up or lost",
  debris: "Burnt out",
};

/** The selection and its components, or what became of it. */
export function showInspector(session: Session): void {
  const { selected } = session;
  if (!selected) return;
  const { details, lastSeen } = selected;
  html("inspector").style.setProperty("--accent", css(colorOf(lastSeen.faction)));
  setText("name", lastSeen.name);
  setText("entity", lastSeen.id);
  html("hull").hidden = typeof details?.health !== "number";
  html("hull").style.setProperty("--share", String(details?.health));
  setText("orders", condition(selected));
  html("control").hidden = !details?.orders && !details?.isFlown;
  setText("control", details?.isFlown ? "Hand back" : session.isFlying ? "Fly this instead" : "Take over");
  html("replay").hidden = !session.canSeekBeforeRemoval;
  html("components").replaceChildren(...componentRows(session.components()));
}

function condition({ details, lastSeen, removedAt }: Tracker): string {
  if (details) return details.isFlown ? "You have control" : (details.orders ?? "");
  if (removedAt === undefined) return "Appears at a later tick";
  return `${ENDINGS[lastSeen.kind] ?? "Destroyed"} at tick ${removedAt}`;
}

function componentRows(components: ComponentText[]): HTMLElement[] {
  const rank = (name: string) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);
  return components
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([name, lines]) => {
      const row = create("div", "", create("dt", "", name), create("dd", "", ...lines.map(valueLine)));
      row.dataset.component = name;
      return row;
    });
}

function valueLine(text: string): HTMLElement {
  // Split at a captured group, the odd parts are the numbers.
  const parts = text.split(/(-?\b\d+(?:\.\d+)?\b)/);
  return create("p", "", ...parts.map((part, index) => (index % 2 ? create("b", "", part) : part)));
}
