// Requests to the game.

import type { Answers, Id, Status } from "./answers";

const TOKEN = new URLSearchParams(location.search).get("token");

/** The game has answered with an error. Any other failure means that it can't be reached. */
export class Refusal extends Error {}

export type Query = Record<string, string | number | boolean | null | undefined>;

/** A component of `entity`, or else a resource, or the field at `pointer` in either. */
export interface Place {
  entity: Id | undefined;
  name: string;
  pointer: string;
}

/** It leaves out what is null or undefined. */
export function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
}

async function request(path: string, options: RequestInit): Promise<unknown> {
  const headers: HeadersInit = TOKEN === null ? {} : { Authorization: `Bearer ${encodeURIComponent(TOKEN)}` };
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (response.ok) return response.json();
  const { error } = (await response.json().catch(() => ({ error: response.statusText }))) as { error: string };
  throw new Refusal(error);
}

export async function get<R extends keyof Answers>(route: R, query: Query): Promise<Answers[R]> {
  return (await request(`${route}?${queryText(query)}`, {})) as Answers[R];
}

export type Control = "pause" | "resume" | "step" | "restore" | "trace";

export async function control(route: Control, input: object): Promise<Status> {
  return (await request(route, { method: "POST", body: JSON.stringify(input) })) as Status;
}

/** `json` goes as it was typed, since parsing would round its large integers. */
export async function edit(place: Place, json: string): Promise<void> {
  try {
    JSON.parse(json);
  } catch (error) {
    throw new Refusal((error as SyntaxError).message);
  }
  await request("edit", { method: "POST", body: `${JSON.stringify(place).slice(0, -1)},"value":${json}}` });
}

export function messageOf(error: unknown): string {
  return error instanceof Refusal ? error.message : "the game is not running";
}
