// Entities as hyperlinks, and the names of types and writers.

import type { JSX } from "preact";
import { href } from "../address";
import type { Mentions, Named, Writer, Writers } from "../answers";
import { short } from "../format";

export function EntityLink({ id, name }: Named): JSX.Element {
  return (
    <a href={href({ tab: "entities", entity: id })} title={`Open entity ${id}`}>
      {name ? <bdi>{name}</bdi> : <code>{id}</code>}
    </a>
  );
}

/** `text`, in which the ids of live entities are links. */
export function LinkedText({ text, mentions }: { text: string; mentions: Mentions }): JSX.Element {
  const parts = text.split(/\b(\d+v\d+)\b/);
  return <>{parts.map((part) => (Object.hasOwn(mentions, part) ? <EntityLink id={part} name={null} /> : part))}</>;
}

export function TypeName({ name }: { name: string }): JSX.Element {
  return <bdi title={name}>{short(name)}</bdi>;
}

export function Chips({ names }: { names: string[] }): JSX.Element {
  return (
    <span class="chips">
      {names.map((name) => (
        <TypeName name={name} />
      ))}
    </span>
  );
}

function describe(writer: Writer): string {
  switch (writer.by) {
    case "system":
      return short(writer.system);
    case "commands":
      return `commands or observers after ${short(writer.system)}`;
    case "runtime":
      return "the runtime";
    case "outside":
      return "code between ticks";
    case "inspector":
      return "this inspector";
  }
}

export function WrittenBy({ traced, writers }: Writers): JSX.Element {
  const names = writers.map(describe);
  if (traced) return <span class="writer">{names.join(", then ")}</span>;
  return (
    <span class="dim" title="This tick was not traced. Step with “Trace writers” on to know for sure.">
      untraced: perhaps {[...names, "commands"].join(", ")} or other code
    </span>
  );
}
