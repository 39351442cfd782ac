// How long ticks and systems take, and the plan.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Answers, SystemTime } from "../answers";
import { duration } from "../format";
import { useAnswer, useGame } from "../game";
import { Chart } from "../parts/chart";
import { TypeName } from "../parts/names";
import { Pager, usePaging } from "../parts/pager";
import { Pending } from "../parts/pending";
import { PlanView } from "./plan";

export function Systems(): JSX.Element {
  const { status, past } = useGame();
  const [schedule, setSchedule] = useState<"tick" | "frame">("tick");
  const [selected, setSelected] = useState<string>();
  const { answer, error } = useAnswer("systems", { tick: past });
  if (!answer) return <Pending error={error} />;
  const systems = answer[`${schedule}_systems`];
  return (
    <div id="systems">
      <section id="frame-time" class="panel">
        <FrameTime ticks={answer.ticks} />
        {status.tracing && <p class="dim">While writers are traced, systems neither overlap nor fuse.</p>}
      </section>
      <section id="times" class="panel">
        <header>
          <h2>Systems</h2>
          {(["tick", "frame"] as const).map((name) => (
            <button aria-pressed={name === schedule} onClick={() => setSchedule(name)}>
              each {name}
            </button>
          ))}
        </header>
        <Times systems={systems} selected={selected} onSelect={setSelected} />
      </section>
      <PlanView schedule={schedule} systemCount={systems.length} selected={selected} onSelect={setSelected} />
    </div>
  );
}

function FrameTime({ ticks }: { ticks: Answers["systems"]["ticks"] }): JSX.Element {
  const budget = 1000 / useGame().status.rate;
  const totals = ticks.map((times) => times.tick_ms + times.frame_ms);
  const high = Math.max(0, ...totals);
  const median = totals.toSorted((a, b) => a - b)[totals.length >> 1];
  const lines = [
    { class: "neutral", values: totals },
    { class: "azure", values: ticks.map((times) => times.tick_ms) },
    { class: "crimson", values: ticks.map(() => (budget <= high ? budget : null)) },
  ];
  return (
    <>
      <header>
        <h2>Frame time</h2>
        <span class="azure">tick</span>
        <span class="neutral">with frame systems</span>
        <span class="crimson">budget {duration(budget)}</span>
        {median !== undefined && <span>median {duration(median)}</span>}
      </header>
      <Chart
        label="Frame time"
        ticks={ticks.map(({ tick }) => tick)}
        lines={lines}
        low={{ value: 0, text: "0" }}
        high={{ value: high, text: duration(high) }}
      />
    </>
  );
}

interface TimesProps {
  systems: SystemTime[];
  selected: string | undefined;
  onSelect: (name: string) => void;
}

function Times({ systems, selected, onSelect }: TimesProps): JSX.Element {
  const [isSorted, setIsSorted] = useState(false);
  const paging = usePaging(String(isSorted));
  if (systems.length === 0) return <p class="note">No system of this schedule has run.</p>;
  const slowestFirst = systems.toSorted((a, b) => b.mean_ms - a.mean_ms);
  const { offset, limit } = paging.query;
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>System</th>
            <th>This tick</th>
            <th>
              <button
                class="quiet"
                title="Slowest first"
                aria-pressed={isSorted}
                onClick={() => setIsSorted(!isSorted)}
              >
                Mean
              </button>
            </th>
            <th>Max</th>
          </tr>
        </thead>
        <tbody>
          {(isSorted ? slowestFirst : systems).slice(offset, offset + limit).map(({ name, ms, mean_ms, max_ms }) => (
            <tr>
              <td>
                <button class="quiet" aria-pressed={name === selected} onClick={() => onSelect(name)}>
                  <TypeName name={name} />
                </button>
                <span class="bar" style={{ "--share": mean_ms / (slowestFirst[0]?.mean_ms || 1) }} />
              </td>
              <td>{duration(ms)}</td>
              <td>{duration(mean_ms)}</td>
              <td>{duration(max_ms)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager paging={paging} total={systems.length} />
    </>
  );
}
