// What one tick changed.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Address, href } from "../address";
import type { Change } from "../answers";
import { count, fieldName, short } from "../format";
import { useAnswer, useGame } from "../game";
import { Chips, EntityLink, WrittenBy } from "../parts/names";
import { Pager, usePaging } from "../parts/pager";
import { Pending } from "../parts/pending";
import { PlotLink } from "../parts/value-card";

export function Changes({ address: { only } }: { address: Address }): JSX.Element {
  const [group, setGroup] = useState<string>();
  const paging = usePaging(JSON.stringify([group, only]));
  const { answer, error } = useAnswer("changes", { tick: useGame().past, entity: only, group, ...paging.query });
  if (!answer) return <Pending error={error} />;
  const groups = [...answer.groups];
  if (group !== undefined && !groups.some(({ key }) => key === group)) groups.push({ key: group, count: 0 });
  return (
    <div id="changes" class="panel">
      <header>
        <h2>Changes in tick {count(answer.tick)}</h2>
        {only !== undefined && (
          <span class="dim">
            of <EntityLink id={only} name={null} /> · <a href={href({ only: undefined })}>show all</a>
          </span>
        )}
      </header>
      <div class="filters">
        {groups.map(({ key, count: size }) => (
          <button key={key} aria-pressed={key === group} onClick={() => setGroup(key === group ? undefined : key)}>
            <bdi>{short(key.replace(/^component:/, ""))}</bdi> <code class="dim">{count(size)}</code>
          </button>
        ))}
      </div>
      {answer.total === 0 && <p class="note">Nothing changed.</p>}
      <ul>
        {answer.changes.map((change) => (
          <ChangeRow change={change} />
        ))}
      </ul>
      <Pager paging={paging} total={answer.total} />
    </div>
  );
}

function ChangeRow({ change }: { change: Change }): JSX.Element {
  const { kind, entity, names, fields } = change;
  return (
    <li class="change">
      <span>{entity ? <EntityLink {...entity} /> : <span class="dim">resource</span>}</span>
      <span>
        {kind !== "changed" && <span class={kind}>{kind} </span>}
        <Chips names={names} />
      </span>
      <span>
        {fields.map(({ pointer, before, after }) => (
          <code class="difference">
            <PlotLink place={{ entity: entity?.id, name: names[0] ?? "", pointer }} />
            <bdi class="dim">{fieldName(pointer)}</bdi> {before !== null && <del>{before}</del>}{" "}
            {after !== null && <ins>{after}</ins>}
          </code>
        ))}
        {change.more_fields > 0 && <span class="dim">and {count(change.more_fields)} more</span>}
      </span>
      <WrittenBy {...change} />
    </li>
  );
}
