// The states and the resources.

import type { JSX } from "preact";
import { useAnswer, useGame } from "../game";
import { Pending } from "../parts/pending";
import { ValueCard } from "../parts/value-card";

export function Resources(): JSX.Element {
  const { answer, error } = useAnswer("resources", { tick: useGame().past });
  if (!answer) return <Pending error={error} />;
  const { states, resources, mentions } = answer;
  return (
    <div class="panel">
      {states.length > 0 && <h2>States</h2>}
      <div class="cards">
        {states.map(({ current, next }) => (
          <ValueCard key={current.name} value={current} mentions={mentions}>
            {next && (
              <p class="dim">
                Next: <code>{next.json ?? next.debug ?? "a change is waiting"}</code>
              </p>
            )}
          </ValueCard>
        ))}
      </div>
      <h2>Resources</h2>
      <div class="cards">
        {resources.map((value) => (
          <ValueCard key={value.name} value={value} mentions={mentions} />
        ))}
      </div>
    </div>
  );
}
