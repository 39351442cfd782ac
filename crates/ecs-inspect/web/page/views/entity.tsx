// One entity: its components, and the entities that it is connected with.

import { Fragment, type JSX } from "preact";
import { href } from "../address";
import type { Entity, Id } from "../answers";
import { count, counted } from "../format";
import { useAnswer, useGame } from "../game";
import { Chips, EntityLink } from "../parts/names";
import { Pending } from "../parts/pending";
import { ValueCard } from "../parts/value-card";

export function EntityView({ id }: { id: Id }): JSX.Element {
  const { answer, error } = useAnswer("entity", { id, tick: useGame().past });
  return (
    <>
      <header>
        <a class="back" href={href({ entity: undefined })}>
          ‹ All
        </a>
        <h2 class="name">
          <bdi>{answer?.name ?? "Entity"}</bdi> <code>{answer?.id ?? id}</code>
        </h2>
        <a href={href({ tab: "changes", only: id })}>Its changes</a>
      </header>
      {answer ? <Details key={answer.id} entity={answer} /> : <Pending error={error} />}
    </>
  );
}

function Details({ entity }: { entity: Entity }): JSX.Element {
  const { id, ancestors, children, references } = entity;
  return (
    <>
      <p class="family dim">
        {ancestors.length > 0 && (
          <span>
            Child of{" "}
            {ancestors.toReversed().map((ancestor, index) => (
              <Fragment key={ancestor.id}>
                {index > 0 && " › "}
                <EntityLink {...ancestor} />
              </Fragment>
            ))}
          </span>
        )}
        {children > 0 && <a href={href({ parent: id, entity: undefined })}>{counted(children, "child", "children")}</a>}
      </p>
      <div class="cards">
        {entity.components.map((value) => (
          <ValueCard key={value.name} entity={id} value={value} mentions={entity.mentions} />
        ))}
      </div>
      {references.length > 0 && <h2>Relations and links</h2>}
      <ul class="references">
        {references.map(({ components, from, to, link }) => (
          <li>
            <EntityLink {...from} /> <span class="dim">to</span> <EntityLink {...to} /> <Chips names={components} />
            {link !== null && (
              <span class="dim">
                link <EntityLink id={link} name={null} />
              </span>
            )}
          </li>
        ))}
      </ul>
      {entity.more_references > 0 && <p class="dim">and {count(entity.more_references)} more</p>}
    </>
  );
}
