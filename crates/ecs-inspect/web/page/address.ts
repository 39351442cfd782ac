// What the page shows is in the fragment of its address, so that links, reloading and the back button work.

import { useEffect, useState } from "preact/hooks";
import type { Id } from "./answers";
import { type Place, queryText } from "./api";

export interface Address {
  tab?: string;
  /** The entity that is open. */
  entity?: Id;
  /** The entity whose children the tree lists. */
  parent?: Id;
  /** The entity whose changes are listed. */
  only?: Id;
  /** These three are the `Place` that is plotted. */
  plot?: string;
  of?: Id;
  at?: string;
}

function current(): Address {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    const update = (): void => setAddress(current());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return address;
}

/** The current address with `changes`. */
export function href(changes: Address): string {
  return `#${queryText({ ...current(), ...changes })}`;
}

export function plotHref(place?: Place): string {
  return href({ plot: place?.name, of: place?.entity, at: place?.pointer });
}

export function plottedPlace({ plot, of, at = "" }: Address): Place | null {
  return plot === undefined ? null : { entity: of, name: plot, pointer: at };
}
