// The tree of entities, beside the one that is open.

import type { JSX, TargetedInputEvent } from "preact";
import { useState } from "preact/hooks";
import { type Address, href } from "../address";
import type { EntityRow, Id } from "../answers";
import { count, counted, short } from "../format";
import { useAnswer, useGame } from "../game";
import { EntityLink } from "../parts/names";
import { Pager, usePaging } from "../parts/pager";
import { Pending } from "../parts/pending";
import { EntityView } from "./entity";

export function Entities({ address: { entity, parent } }: { address: Address }): JSX.Element {
  const [search, setSearch] = useState(() => sessionStorage.getItem("search") ?? "");
  const onInput = ({ currentTarget: { value } }: TargetedInputEvent<HTMLInputElement>): void => {
    sessionStorage.setItem("search", value);
    setSearch(value);
  };
  return (
    <div id="entities" class={entity === undefined ? undefined : "has-entity"}>
      <div id="tree" class="panel">
        <input type="search" placeholder="Name, component or id" aria-label="Search" value={search} onInput={onInput} />
        {parent !== undefined && (
          <p class="dim">
            Children of <EntityLink id={parent} name={null} /> · <a href={href({ parent: undefined })}>show all</a>
          </p>
        )}
        <Level parent={parent} search={search} selected={entity} />
      </div>
      <div id="entity" class="panel">
        {entity === undefined ? <p class="note">Choose an entity to see and edit it.</p> : <EntityView id={entity} />}
      </div>
    </div>
  );
}

interface LevelProps {
  parent: Id | undefined;
  search: string;
  selected: Id | undefined;
}

function Level({ parent, search, selected }: LevelProps): JSX.Element {
  const paging = usePaging(JSON.stringify([parent, search]));
  const { answer, error } = useAnswer("entities", { tick: useGame().past, parent, search, ...paging.query });
  if (!answer) return <Pending error={error} />;
  if (answer.total === 0) return <p class="note">{search.trim() ? "No entity matches." : "There are no entities."}</p>;
  return (
    <div class="level">
      <ul>
        {answer.entities.map((row) => (
          <Row key={row.id} row={row} selected={selected} />
        ))}
      </ul>
      <Pager paging={paging} total={answer.total} />
    </div>
  );
}

function Row({ row, selected }: { row: EntityRow; selected: Id | undefined }): JSX.Element {
  const [isOpen, setIsOpen] = useState(false);
  const { id, name, children } = row;
  return (
    <li>
      <div class={row.disabled ? "row disabled" : "row"}>
        {children > 0 && (
          <button
            class="quiet twisty"
            aria-expanded={isOpen}
            aria-label={counted(children, "child", "children")}
            onClick={() => setIsOpen(!isOpen)}
          />
        )}
        <a href={href({ entity: id })} aria-current={id === selected}>
          {name ? <bdi>{name}</bdi> : <bdi class="dim">{row.components.map(short).join(" ")}</bdi>}
          {row.disabled && <small>disabled</small>}
          {children > 0 && <small>{count(children)}</small>}
          <code>{id}</code>
        </a>
      </div>
      {isOpen && children > 0 && <Level parent={id} search="" selected={selected} />}
    </li>
  );
}
