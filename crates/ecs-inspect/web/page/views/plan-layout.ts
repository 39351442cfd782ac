// Where the nodes, edges and fusions of a plan are drawn.

import { Graph, layout } from "@dagrejs/dagre";
import type { Plan } from "../answers";
import { short } from "../format";

/** Of the monospaced font, in pixels. */
const CHARACTER_WIDTH = 6.6;
export const LINE_HEIGHT = 14;
const LINE_LENGTH = 26;
const MAX_LINES = 4;

/** `x` and `y` are its centre. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Drawing {
  width: number;
  height: number;
  /** `index` is that in the plan. */
  nodes: (Box & { index: number; lines: string[] })[];
  edges: (Box & { index: number; lines: string[]; points: { x: number; y: number }[] })[];
  fusions: Box[];
}

function label(text: string, padding: number): { lines: string[]; width: number; height: number } {
  const all = short(text).match(new RegExp(`\\S.{0,${LINE_LENGTH - 1}}(?=\\s|$)|\\S{${LINE_LENGTH}}`, "gu")) ?? [];
  const lines = all.length > MAX_LINES ? [...all.slice(0, MAX_LINES - 1), "…"] : all;
  const width = Math.max(0, ...lines.map((line) => line.length)) * CHARACTER_WIDTH + 2 * padding;
  return { lines, width, height: lines.length * LINE_HEIGHT + padding };
}

/** Lays out the nodes whose indexes are in `shown`, and the edges between them. */
export function draw(plan: Plan, shown: Set<number>): Drawing {
  // `layout` writes the positions into these.
  const drawing: Drawing = { width: 0, height: 0, nodes: [], edges: [], fusions: [] };
  const size = { width: 0, height: 0, nodesep: 16, ranksep: 22, edgesep: 12, marginx: 8, marginy: 8 };
  const graph = new Graph({ compound: true }).setGraph(size);
  for (const [index, { name, fused }] of plan.nodes.entries()) {
    if (!shown.has(index)) continue;
    const node = { index, x: 0, y: 0, ...label(name, 10) };
    drawing.nodes.push(node);
    graph.setNode(`node ${index}`, node);
    if (fused === null) continue;
    if (!graph.hasNode(`fusion ${fused}`)) {
      const fusion = { x: 0, y: 0, width: 0, height: 0 };
      drawing.fusions.push(fusion);
      graph.setNode(`fusion ${fused}`, fusion);
    }
    graph.setParent(`node ${index}`, `fusion ${fused}`);
  }
  for (const [index, { from, to, reason }] of plan.edges.entries()) {
    if (!shown.has(from) || !shown.has(to)) continue;
    const edge = { index, x: 0, y: 0, points: [], labelpos: "c", ...label(reason, 3) };
    drawing.edges.push(edge);
    graph.setEdge(`node ${from}`, `node ${to}`, edge);
  }
  layout(graph);
  return { ...drawing, width: size.width, height: size.height };
}
