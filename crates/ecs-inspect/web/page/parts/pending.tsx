import type { JSX } from "preact";

/** Stands in for an answer that has failed or not yet arrived. */
export function Pending({ error }: { error: string | undefined }): JSX.Element {
  return <p class="note">{error === undefined ? "Loading…" : `${error.charAt(0).toUpperCase()}${error.slice(1)}.`}</p>;
}
