// The frame of the page: tabs, notices, the plot and the time controls.

import { type JSX, render } from "preact";
import { useEffect } from "preact/hooks";
import { type Address, href, plottedPlace, useAddress } from "./address";
import { counted } from "./format";
import { GameContext, type Outage, useConnection } from "./game";
import { Changes } from "./views/changes";
import { Course } from "./views/course";
import { Entities } from "./views/entities";
import { Memory } from "./views/memory";
import { Resources } from "./views/resources";
import { Systems } from "./views/systems";
import { Timeline } from "./views/timeline";
import "./style.css";
import "./views/views.css";

const TABS = new Map<string, (props: { address: Address }) => JSX.Element>([
  ["entities", Entities],
  ["resources", Resources],
  ["changes", Changes],
  ["systems", Systems],
  ["memory", Memory],
]);

function describe(outage: Outage): string {
  return outage.kind === "stopped"
    ? "The game is not running. This page reconnects when it starts again on this port."
    : `The game refuses this page: ${outage.cause}.`;
}

function Page(): JSX.Element {
  const { game, outage, controlError } = useConnection();
  const address = useAddress();
  const { tab = "entities" } = address;
  const View = TABS.get(tab) ?? Entities;
  const plotted = plottedPlace(address);
  const program = game?.status.program;
  useEffect(() => void (document.title = program ? `${program} · Inspector` : "Inspector"), [program]);

  const isStuck = game?.status.responding === false;
  const notice = outage ? describe(outage) : isStuck ? "The game is busy, or has stopped ticking." : controlError;
  return (
    <GameContext.Provider value={game}>
      <header id="top">
        <h1>{program ?? "Inspector"}</h1>
        <nav>
          {[...TABS.keys()].map((name) => (
            <a key={name} href={href({ tab: name })} aria-current={name === tab ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <span class="dim">{game && counted(game.status.entities, "entity", "entities")}</span>
      </header>
      {notice && (
        <p id="notice" class="panel" role="alert">
          {notice}
        </p>
      )}
      {game && (
        <>
          <main class={outage ? "stale" : undefined}>
            <View address={address} />
          </main>
          {plotted && <Course key={JSON.stringify(plotted)} place={plotted} />}
          <Timeline isOffline={outage !== null} />
        </>
      )}
    </GameContext.Provider>
  );
}

render(<Page />, document.body);
