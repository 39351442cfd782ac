// The connection to the game, and the tick that the page shows.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Answers, Status } from "./answers";
import { type Control, type Query, Refusal, control, get, messageOf, queryText } from "./api";

const POLL_MS = 250;
const RECONNECT_MS = 1000;
/** An answer is not renewed for this many times as long as it took, so that a large world leaves the game its cores. */
const REST_FACTOR = 4;

export interface Game {
  /** A new object after each poll, while the tab is visible. */
  status: Status;
  /** The earlier tick that is shown, or null for the present. */
  past: number | null;
  /** Pauses the game, and shows `tick`. */
  show: (tick: number) => void;
  /** Sends a control, and shows the present. */
  send: (route: Exclude<Control, "trace">, input?: object) => void;
  setTracing: (on: boolean) => void;
}

export const GameContext = createContext<Game | null>(null);

export function useGame(): Game {
  const game = useContext(GameContext);
  if (!game) throw new Error("`useGame` needs a `GameContext`");
  return game;
}

/** Why there is no status. */
export type Outage = { kind: "stopped" } | { kind: "refused"; cause: string };

/** Polls without end. The server does the waiting, since a hidden tab's timers are too slow to keep it attached. */
async function poll(onStatus: (status: Status) => void, onOutage: (outage: Outage) => void): Promise<never> {
  for (let delay = 0; ; delay = POLL_MS) {
    try {
      const status = await get("status", { delay });
      if (!document.hidden) onStatus(status);
    } catch (error) {
      onOutage(error instanceof Refusal ? { kind: "refused", cause: error.message } : { kind: "stopped" });
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }
}

/** `game` is null until the first answer. After that it stays as it was last seen. */
export function useConnection(): { game: Game | null; outage: Outage | null; controlError: string | null } {
  const [status, setStatus] = useState<Status | null>(null);
  const [outage, setOutage] = useState<Outage | null>(null);
  const [controlError, setControlError] = useState<string | null>(null);
  const [chosen, setChosen] = useState<{ run: string; tick: number } | null>(null);
  const accept = (latest: Status): void => {
    setStatus(latest);
    setOutage(null);
  };
  useEffect(() => void poll(accept, setOutage), []);
  if (!status) return { game: null, outage, controlError };

  const post = (route: Control, input: object): void => {
    setControlError(null);
    control(route, input).then(accept, (error: unknown) => {
      if (error instanceof Refusal) setControlError(error.message);
    });
  };
  const { run, history } = status;
  const isKept = (tick: number): boolean => history !== null && tick >= history.first && tick < history.last;
  const game: Game = {
    status,
    // The oldest ticks leave the history while a pause is on its way.
    past: chosen?.run === run && history && chosen.tick < history.last ? Math.max(chosen.tick, history.first) : null,
    show(tick) {
      if (!status.paused) post("pause", {});
      setChosen(isKept(tick) ? { run, tick } : null);
    },
    send(route, input = {}) {
      setChosen(null);
      post(route, input);
    },
    setTracing: (on) => post("trace", { on }),
  };
  return { game, outage, controlError };
}

export interface Loaded<T> {
  answer?: T;
  error?: string;
}

/** The answer of `route`, renewed as the game goes on. The last one stays until the next arrives. */
export function useAnswer<R extends keyof Answers>(route: R, query: Query): Loaded<Answers[R]> {
  const { status } = useGame();
  const [loaded, setLoaded] = useState<Loaded<Answers[R]>>({});
  const { current: last } = useRef({ key: "", isLoading: false, restUntil: 0, status });
  const key = `${status.run} ${queryText(query)}`;
  // After each render, so that what was wanted during a request is asked for when that ends.
  useEffect(() => {
    const start = performance.now();
    const isStale = last.status !== status && start >= last.restUntil;
    if (last.isLoading || (last.key === key && !isStale)) return;
    Object.assign(last, { key, isLoading: true, status });
    const finish = (next: (previous: Loaded<Answers[R]>) => Loaded<Answers[R]>): void => {
      Object.assign(last, { isLoading: false, restUntil: start + (performance.now() - start) * (1 + REST_FACTOR) });
      setLoaded(next);
    };
    get(route, query).then(
      (answer) => finish(() => ({ answer })),
      (error: unknown) =>
        finish((previous) => (error instanceof Refusal ? { error: messageOf(error) } : { ...previous })),
    );
  });
  return loaded;
}
