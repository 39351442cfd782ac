import type { Session } from "../session";

interface Command {
  /** The id of the button that gives it. */
  button: string;
  /** The `code` of the key that gives it. */
  key?: string;
  /** Whether holding the key gives it again. */
  repeats?: true;
  run: (session: Session) => void;
}

export const COMMANDS: Command[] = [
  { button: "play", key: "KeyP", run: (session) => session.setPaused(!session.isPaused) },
  { button: "back", key: "Comma", repeats: true, run: (session) => session.seek(session.simulation.tick - 1) },
  { button: "step", key: "Period", repeats: true, run: (session) => session.step() },
  { button: "stop", run: (session) => session.setPaused(true) },
  { button: "find", key: "KeyF", run: (session) => session.findShip() },
  { button: "close", key: "Escape", run: (session) => session.select(undefined) },
  { button: "return", key: "KeyC", run: (session) => session.returnToOwnShip() },
  { button: "replay", run: (session) => session.seekBeforeRemoval() },
  {
    button: "handover",
    key: "KeyE",
    run: (session) => (session.isFlying ? session.handBack() : session.takeOver()),
  },
  {
    button: "control",
    run: (session) => (session.selected?.details?.isFlown ? session.handBack() : session.takeOver()),
  },
];
