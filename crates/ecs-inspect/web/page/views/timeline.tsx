// The bar that pauses, steps and scrubs.

import type { JSX } from "preact";
import { count } from "../format";
import { useGame } from "../game";

const ICONS = {
  back: "M1 1h2v10H1zM11 1v10L4 6z",
  forward: "M9 1h2v10H9zM1 1v10l7-5z",
  pause: "M2 1h3v10H2zM7 1h3v10H7z",
  play: "M2 1v10l9-5z",
};

export function Timeline({ isOffline }: { isOffline: boolean }): JSX.Element {
  const { status, past, show, send, setTracing } = useGame();
  const { history, paused, rate } = status;
  const tick = past ?? status.tick;
  const { first, last } = history ?? { first: tick, last: tick };
  const button = (label: string, icon: string, onClick: () => void, disabled = false): JSX.Element => (
    <button aria-label={label} title={label} disabled={disabled} onClick={onClick}>
      <svg viewBox="0 0 12 12">
        <path d={icon} />
      </svg>
    </button>
  );
  const state = isOffline ? "stopped" : paused ? "paused" : "live";
  const remark =
    status.history_error !== null
      ? `No history: ${status.history_error}`
      : history?.at_memory_limit && `The memory limit keeps the history to ${((last - first) / rate).toFixed(1)} s.`;
  return (
    <fieldset id="timeline" class={past === null ? "panel" : "panel past"} disabled={isOffline}>
      {button("Step back", ICONS.back, () => show(tick - 1), tick <= first)}
      {paused ? button("Resume", ICONS.play, () => send("resume")) : button("Pause", ICONS.pause, () => send("pause"))}
      {button("Step forward", ICONS.forward, () => (past === null ? send("step") : show(past + 1)))}
      <input
        type="range"
        aria-label="Tick"
        min={first}
        max={last}
        value={tick}
        disabled={first === last}
        onPointerDown={() => paused || send("pause")}
        onInput={(event) => show(event.currentTarget.valueAsNumber)}
      />
      <code id="tick">tick {count(tick)}</code>
      <span id="when">{past !== null ? `${((last - past) / rate).toFixed(2)} s ago` : state}</span>
      {past !== null && (
        <button
          title="Put the game back to this tick, and forget the later ones"
          onClick={() => send("restore", { tick })}
        >
          Go on from here
        </button>
      )}
      <label title="Find out which system writes each value. Systems then run one at a time.">
        <input type="checkbox" checked={status.tracing} onClick={(event) => setTracing(event.currentTarget.checked)} />
        Trace writers
      </label>
      {remark && <p class="dim">{remark}</p>}
    </fieldset>
  );
}
