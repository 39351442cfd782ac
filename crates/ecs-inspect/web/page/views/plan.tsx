// The plan as a graph.

import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Answers, Plan } from "../answers";
import { get, messageOf } from "../api";
import { count } from "../format";
import { type Loaded, useGame } from "../game";
import { Pending } from "../parts/pending";
import { type Box, LINE_HEIGHT, draw } from "./plan-layout";

/** Laying out a larger plan would freeze the page, and nobody could read it. */
const MAX_NODES = 120;
const MAX_EDGES = 300;
/** Of such a plan, so many nodes around the selected one are drawn. */
const NEARBY_NODES = 25;

interface Selection {
  selected: string | undefined;
  onSelect: (name: string) => void;
}

export function PlanView(props: Selection & { schedule: "tick" | "frame"; systemCount: number }): JSX.Element {
  const { run, responding } = useGame().status;
  const [{ answer, error }, setLoaded] = useState<Loaded<Answers["plan"]>>({});
  // Planning takes the game's time, and only a new system changes a plan.
  useEffect(() => {
    get("plan", {}).then(
      (plans) => setLoaded({ answer: plans }),
      (failure: unknown) => setLoaded({ error: messageOf(failure) }),
    );
  }, [run, responding, props.systemCount]);
  const [isFitted, setIsFitted] = useState(false);
  const plan = answer?.[props.schedule];
  return (
    <section id="plan" class={isFitted ? "panel fitted" : "panel"}>
      <header>
        <h2>Plan</h2>
        <span class="dim">An arrow says why a system waits.</span>
        <span class="neutral">Systems in a dashed box are fused into one loop.</span>
        <button aria-pressed={isFitted} onClick={() => setIsFitted(!isFitted)}>
          Fit
        </button>
      </header>
      {!plan ? <Pending error={error} /> : plan.nodes.length > 0 && <PlanGraph plan={plan} {...props} />}
    </section>
  );
}

/** The nodes that are the fewest edges from `start`. */
function nearby(plan: Plan, start: number): Set<number> {
  const found = new Set([start]);
  for (const node of found) {
    for (const { from, to } of plan.edges) {
      if (found.size < NEARBY_NODES && (from === node || to === node)) found.add(from).add(to);
    }
  }
  return found;
}

function PlanGraph({ plan, selected, onSelect }: Selection & { plan: Plan }): JSX.Element {
  const chosen = plan.nodes.findIndex(({ name }) => name === selected);
  const centre = plan.nodes.length > MAX_NODES || plan.edges.length > MAX_EDGES ? Math.max(chosen, 0) : null;
  const { width, height, nodes, edges, fusions } = useMemo(
    () => draw(plan, centre === null ? new Set(plan.nodes.keys()) : nearby(plan, centre)),
    [plan, centre],
  );
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const [box, node] = [scroller.current, nodes.find(({ index }) => index === Math.max(chosen, 0))];
    if (box && node) box.scrollTo(node.x - box.clientWidth / 2, node.y - box.clientHeight / 2);
  }, [nodes, chosen]);
  return (
    <>
      {centre !== null && (
        <p class="dim">Of {count(plan.nodes.length)} nodes, those near the selected system are drawn.</p>
      )}
      <div class="scroller" ref={scroller}>
        <svg width={width} height={height} viewBox={`0 0 ${width} ${height}`} aria-label="Plan">
          <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">
            <path d="M0 0l8 4-8 4z" />
          </marker>
          {fusions.map((box) => (
            <rect class="fusion" {...corners(box)} rx="8" />
          ))}
          {edges.map((drawn) => {
            const edge = plan.edges[drawn.index];
            return (
              <g class={edge?.from === chosen || edge?.to === chosen ? "edge chosen" : "edge"}>
                <polyline points={drawn.points.map(({ x, y }) => `${x},${y}`).join(" ")} marker-end="url(#arrow)" />
                <Label box={drawn} lines={drawn.lines} title={edge?.reason} />
              </g>
            );
          })}
          {nodes.map((drawn) => {
            const { name, kind } = plan.nodes[drawn.index] ?? { name: "", kind: "system" };
            return (
              <g class={`node ${kind}${drawn.index === chosen ? " chosen" : ""}`} onClick={() => onSelect(name)}>
                <Label box={drawn} lines={drawn.lines} title={kind === "apply_commands" ? name : `${name} (${kind})`} />
              </g>
            );
          })}
        </svg>
      </div>
    </>
  );
}

function corners({ x, y, width, height }: Box): Box {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

function Label({ box, lines, title }: { box: Box; lines: string[]; title: string | undefined }): JSX.Element {
  return (
    <>
      <title>{title}</title>
      <rect {...corners(box)} />
      {lines.map((line, index) => (
        <text x={box.x} y={box.y + (index - (lines.length - 1) / 2) * LINE_HEIGHT}>
          {line}
        </text>
      ))}
    </>
  );
}
