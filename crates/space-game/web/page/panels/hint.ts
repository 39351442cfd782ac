import { html, setText } from "../dom";
import type { Session } from "../session";
import { CONTROLS } from "../tracker";

/** The row over the timeline: the keys that work at this moment, as buttons, and a line of advice. */
export function showHint(session: Session): void {
  const { own, selected, isFlying } = session;
  for (const control of CONTROLS) html(control).hidden = !own?.details?.controls[control];
  html("handover").hidden = !isFlying && !selected?.details?.orders;
  setText("handover-text", isFlying ? "hand back" : "take over");
  html("return").hidden = !isFlying || session.followed === own?.entity;
  setText("advice", advice(session));
}

function advice({ own, selected, simulation, isFlying }: Session): string {
  if (own?.removedAt !== undefined) return `Your ${own.lastSeen.kind} was destroyed at tick ${own.removedAt}`;
  if (isFlying && simulation.tick < simulation.newestTick) return "A new move replaces the later ticks";
  return isFlying || selected ? "" : "Click a ship to inspect it, or to fly it";
}
