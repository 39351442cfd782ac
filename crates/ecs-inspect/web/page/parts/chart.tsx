// Lines over the ticks of the history. A click shows that tick.

import type { JSX, TargetedMouseEvent } from "preact";
import { count } from "../format";
import { useGame } from "../game";

export interface Line {
  class: string;
  /** One for each tick, between `low` and `high`. Null leaves a gap. */
  values: (number | null)[];
}

interface Props {
  label: string;
  ticks: number[];
  lines: Line[];
  low: { value: number; text: string };
  high: { value: number; text: string };
}

export function Chart({ label, ticks, lines, low, high }: Props): JSX.Element {
  const { past, show } = useGame();
  const [first = 0, last = 0] = [ticks[0], ticks.at(-1)];
  // Each tick has a slot, across which its value holds.
  const slots = last - first + 1;
  const x = (tick: number): number => (100 * (tick - first)) / slots;
  // In halves, so that the difference of two finite values is finite.
  const range = high.value / 2 - low.value / 2;
  const y = (value: number): number => (range > 0 ? 96 - 92 * ((value / 2 - low.value / 2) / range) : 50);
  const path = ({ values }: Line): string => {
    const steps = ticks.map((tick, index) => {
      const [value = null, previous = null] = [values[index], values[index - 1]];
      return value === null ? "" : `${previous === null ? "M" : "L"}${x(tick)} ${y(value)}H${x(tick + 1)}`;
    });
    return steps.join("");
  };
  const choose = (event: TargetedMouseEvent<SVGSVGElement>): void => {
    const box = event.currentTarget.getBoundingClientRect();
    show(first + Math.floor(((event.clientX - box.left) / box.width) * slots));
  };
  return (
    <div class="chart">
      <code class="high">{high.text}</code>
      <code class="low">{low.text}</code>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={label} onClick={choose}>
        {lines.map((line) => (
          <path class={line.class} d={path(line)} />
        ))}
        {past !== null && <path class="cursor" d={`M${x(past + 0.5)} 0V100`} />}
      </svg>
      <code class="ticks">
        <span>tick {count(first)}</span>
        <span>{count(last)}</span>
      </code>
    </div>
  );
}
