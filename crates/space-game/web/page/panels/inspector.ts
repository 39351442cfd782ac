import { css } from "../art/canvas";
import { colorOf, nameOf } from "../art/palette";
import { create, html, setText } from "../dom";
import type { Details, Session } from "../session";

/** Shown above the rest, in this order. */
const LEADING = ["Position", "Velocity", "Health", "Cargo", "Weapon", "Controls", "Autonomous", "PlayerControlled"];

/** The selection's components, as `World::describe` gives them. */
export function showInspector(session: Session): void {
  const details = session.details();
  const isFlying = session.simulation.flown !== undefined;
  html("inspector").hidden = session.selected === undefined;
  html("watching-keys").hidden = isFlying;
  html("flying-keys").hidden = !isFlying;
  html("control").hidden = !details?.orders && !details?.isFlown;
  html("hull").hidden = typeof details?.health !== "number";
  html("components").replaceChildren(...(details ? componentRows(details) : []));
  if (!details) return setText("orders", "Not in the world at this tick. Rewind to see it again.");

  html("inspector").style.setProperty("--accent", css(colorOf(details.faction)));
  html("hull").style.setProperty("--share", String(details.health));
  setText("name", `${nameOf(details.faction)} ${details.name}`);
  setText("entity", details.id);
  setText("orders", details.isFlown ? "You have control" : (details.orders?.replaceAll("_", " ") ?? ""));
  setText("control", details.isFlown ? "Hand back" : "Take over");
}

function componentRows({ components }: Details): HTMLElement[] {
  const rank = (name: string) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);
  return components
    .map(([path, text]) => ({ name: path.split("::").at(-1) ?? path, text: text ?? "" }))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map(({ name, text }) => componentRow(name, text));
}

function componentRow(name: string, text: string): HTMLElement {
  // Split at a captured group, the odd parts are the numbers.
  const parts = fields(name, text).split(/(-?\b\d+(?:\.\d+)?(?:e-?\d+)?\b)/);
  const nodes = parts.map((part, index) => (index % 2 ? create("b", "", rounded(part)) : part));
  const row = create("div", "", create("dt", "", name), create("dd", "", ...nodes));
  row.dataset.component = name;
  return row;
}

/** `Debug` text without the name of the type, or the brackets after it. */
function fields(name: string, text: string): string {
  const inner = text.startsWith(name) ? text.slice(name.length).trim().slice(1, -1).trim() : text;
  return inner.replaceAll(/\b[A-Z]\w* \{/g, "{").replaceAll(": ", ":\u00a0");
}

function rounded(number: string): string {
  return /[.e]/.test(number) ? String(Number(Number(number).toFixed(2))) : number;
}
