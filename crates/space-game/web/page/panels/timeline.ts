import { element, html, setText } from "../dom";
import { type Session, TICK_SECONDS } from "../session";

export function showTimeline({ simulation, isPaused }: Session): void {
  const { tick, oldestTick, newestTick } = simulation;
  const slider = element("timeline", HTMLInputElement);
  Object.assign(slider, { min: oldestTick, max: newestTick, value: tick });
  slider.style.setProperty("--share", String((tick - oldestTick) / (newestTick - oldestTick || 1)));
  html("play").ariaLabel = isPaused ? "Play" : "Pause";
  setText("tick", String(tick));
  setText(
    "offset",
    tick < newestTick ? `−${((newestTick - tick) * TICK_SECONDS).toFixed(2)} s` : isPaused ? "paused" : "live",
  );
  // It reads the whole world, which is too much for every frame.
  setText("checksum", isPaused ? simulation.checksum() : "pause to see");
}
