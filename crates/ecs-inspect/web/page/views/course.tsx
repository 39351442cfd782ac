// One value over the history, and who wrote it.

import type { JSX } from "preact";
import { plotHref } from "../address";
import type { CoursePoint } from "../answers";
import type { Place } from "../api";
import { count, fieldName, short } from "../format";
import { useAnswer, useGame } from "../game";
import { Chart } from "../parts/chart";
import { EntityLink, WrittenBy } from "../parts/names";
import { Pending } from "../parts/pending";

const LISTED_WRITES = 50;

export function Course({ place }: { place: Place }): JSX.Element {
  const { answer, error } = useAnswer("course", { ...place });
  const title = `${short(place.name)} ${fieldName(place.pointer)}`.trim();
  const points = answer?.points ?? [];
  return (
    <section id="course" class="panel" aria-label="Course">
      <header>
        <h2 class="name">
          <bdi>{title}</bdi> {place.entity !== undefined && <EntityLink id={place.entity} name={null} />}
        </h2>
        <a href={plotHref()}>Close</a>
      </header>
      {!answer ? (
        <Pending error={error} />
      ) : (
        <>
          <Plot title={title} points={points} />
          <Writes name={place.name} points={points} />
        </>
      )}
    </section>
  );
}

/** Numbers are drawn to scale. Other values get a level each, in the order in which they appear. */
function Plot({ title, points }: { title: string; points: CoursePoint[] }): JSX.Element {
  const texts = [...new Set(points.flatMap(({ text }) => text ?? []))];
  const numbers = texts.filter((text) => /^-?\d/.test(text) && Number.isFinite(Number(text)));
  const levels = numbers.length > 0 ? numbers.map((text) => ({ text, value: Number(text) })) : texts.map(asLevel);
  const valueOf = new Map<string | null, number>(levels.map(({ text, value }) => [text, value]));
  const values = points.map(({ text }) => valueOf.get(text) ?? null);
  return (
    <Chart
      label={`The course of ${title}`}
      ticks={points.map(({ tick }) => tick)}
      lines={[{ class: "azure", values }]}
      low={levels.reduce((low, level) => (level.value < low.value ? level : low))}
      high={levels.reduce((high, level) => (level.value > high.value ? level : high))}
    />
  );
}

function asLevel(text: string, value: number): { text: string; value: number } {
  return { text, value };
}

/** The last writes up to the tick that is shown, newest first. */
function Writes({ name, points }: { name: string; points: CoursePoint[] }): JSX.Element {
  const { past, show } = useGame();
  const writes = points.filter(({ tick, change }) => change && (past === null || tick <= past)).slice(-LISTED_WRITES);
  if (writes.length === 0 && points.some(({ text }) => text === "")) {
    return <p class="note">Its changes don't show. Register the type, or derive Debug.</p>;
  }
  if (writes.length === 0) return <p class="note">Unchanged since tick {count(points[0]?.tick ?? 0)}.</p>;
  return (
    <ul class="writes" aria-label="Writes">
      <li class="dim">
        <span>Tick</span>
        <span>Became</span>
        <span>Writers of {short(name)}</span>
      </li>
      {writes.toReversed().map(({ tick, text, change }) => (
        <li>
          <button class="quiet" title="Show this tick" onClick={() => show(tick)}>
            <code>{count(tick)}</code>
          </button>
          <code title={text ?? undefined}>{text ?? "(absent)"}</code>
          {change && <WrittenBy {...change} />}
        </li>
      ))}
    </ul>
  );
}
