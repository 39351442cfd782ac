import { element, html, setText } from "../dom";
import { type Session, TICK_SECONDS } from "../session";

export function showTimeline(session: Session): void {
  const { simulation, isPaused, fastForwardTo } = session;
  const { tick, oldestTick, newestTick } = simulation;
  const slider = element("timeline", HTMLInputElement);
  Object.assign(slider, { min: oldestTick, max: newestTick, value: tick });
  slider.style.setProperty("--share", String((tick - oldestTick) / (newestTick - oldestTick || 1)));
  html("play").ariaLabel = isPaused ? "Play" : "Pause";
  setText("tick", String(tick));
  setText("offset", offset(session));
  // It reads the whole world, which is too much for every frame.
  setText("checksum", isPaused ? simulation.checksum() : "pause to see");

  html("fast-forward").hidden = fastForwardTo === undefined;
  if (!fastForwardTo) return;
  element("fast-forward-bar", HTMLProgressElement).value = tick / fastForwardTo;
  setText("fast-forward-text", `Running to tick ${fastForwardTo}: ${Math.floor((100 * tick) / fastForwardTo)}%`);
}

function offset({ simulation: { tick, newestTick }, isPaused, fastForwardTo }: Session): string {
  if (fastForwardTo !== undefined) return "fast-forward";
  if (tick === newestTick) return isPaused ? "paused" : "live";
  return `${isPaused ? "" : "replay "}−${((newestTick - tick) * TICK_SECONDS).toFixed(2)} s`;
}
