// One component or resource.

import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { plotHref } from "../address";
import type { Id, Mentions, Value } from "../answers";
import type { Place } from "../api";
import { fieldName, short } from "../format";
import { useGame } from "../game";
import { Field, JsonEditor } from "./field";
import { EntityLink, LinkedText, TypeName } from "./names";

interface Props {
  /** Undefined for a resource. */
  entity?: Id;
  value: Value;
  mentions: Mentions;
  children?: ComponentChildren;
}

export function PlotLink({ place }: { place: Place }): JSX.Element {
  const label = `Plot ${short(place.name)} ${fieldName(place.pointer)}`.trim();
  return (
    <a class="plot-link" href={plotHref(place)} aria-label={label} title="Its course, and who wrote it">
      <svg viewBox="0 0 14 10">
        <path d="M1 8l4-6 4 6 4-5" />
      </svg>
    </a>
  );
}

/** `fields` in their last order, while they stay the same. A `HashMap` has another after each edit. */
function useSteadyOrder(fields: Value["fields"]): Value["fields"] {
  const order = useRef<string[]>([]);
  const byPointer = new Map(fields.map((field) => [field.pointer, field]));
  if (order.current.length !== fields.length || !order.current.every((pointer) => byPointer.has(pointer))) {
    order.current = [...byPointer.keys()];
  }
  return order.current.flatMap((pointer) => byPointer.get(pointer) ?? []);
}

export function ValueCard({ entity, value, mentions, children }: Props): JSX.Element {
  const isLocked = useGame().past !== null || !value.editable;
  const [showsJson, setShowsJson] = useState(false);
  const at = (pointer: string): Place => ({ entity, name: value.name, pointer });
  // A marker's `Debug` text is its name, and its JSON is that of a `None`.
  const isMarker = value.debug !== null && /^\w+$/.test(value.debug) && value.json === "null";
  const fields = useSteadyOrder(isMarker || showsJson ? [] : value.fields);
  const row = ({ pointer, json }: Value["fields"][number]): JSX.Element => {
    const id = json.slice(1, -1);
    return (
      <div class="field" key={pointer}>
        <bdi class="dim">
          {/* A zero-width space lets a long name break after a dot. */}
          <LinkedText text={fieldName(pointer).replaceAll(".", ".\u200b")} mentions={mentions} />
        </bdi>
        <Field place={at(pointer)} json={json} isLocked={isLocked} />
        <span class="after">
          {Object.hasOwn(mentions, id) && <EntityLink id={id} name={mentions[id] ?? null} />}
          {!value.transient && <PlotLink place={at(pointer)} />}
        </span>
      </div>
    );
  };
  return (
    <section class="card" aria-label={short(value.name)}>
      <header>
        <h3>
          <TypeName name={value.name} />
        </h3>
        {value.transient && <small class="dim">transient</small>}
        {value.json === null && value.problem === null && <small class="dim">not registered</small>}
        {value.json !== null && !isMarker && (
          <button class="quiet" aria-pressed={showsJson} onClick={() => setShowsJson(!showsJson)}>
            JSON
          </button>
        )}
        {fields.length === 0 && !value.transient && <PlotLink place={at("")} />}
      </header>
      {showsJson && value.json !== null && (
        <JsonEditor place={at("")} json={value.json} isLocked={isLocked} onClose={() => setShowsJson(false)} />
      )}
      {fields.map(row)}
      {fields.length > 0 && value.more_fields && <p class="dim">“JSON” has the other fields.</p>}
      {value.json === null && value.debug !== null && (
        <pre>
          <LinkedText text={value.debug} mentions={mentions} />
        </pre>
      )}
      {value.problem !== null && <p class="dim">Can't be edited: {value.problem}</p>}
      {children}
    </section>
  );
}
