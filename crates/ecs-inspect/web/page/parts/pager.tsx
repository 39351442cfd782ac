// Paging through a long list.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { count } from "../format";

const LIMIT = 100;

export interface Paging {
  /** For the request. */
  query: { offset: number; limit: number };
  turnTo: (page: number) => void;
}

/** It starts at the first page again whenever `list` changes. */
export function usePaging(list: string): Paging {
  const [place, setPlace] = useState({ list, page: 0 });
  const offset = place.list === list ? place.page * LIMIT : 0;
  return { query: { offset, limit: LIMIT }, turnTo: (page) => setPlace({ list, page }) };
}

export function Pager({ paging: { query, turnTo }, total }: { paging: Paging; total: number }): JSX.Element | null {
  const [page, last] = [query.offset / LIMIT, Math.max(0, Math.ceil(total / LIMIT) - 1)];
  useEffect(() => {
    if (page > last) turnTo(last);
  }, [page > last]);
  if (last === 0) return null;
  const button = (label: string, text: string, target: number): JSX.Element => (
    <button aria-label={label} disabled={target === page} onClick={() => turnTo(target)}>
      {text}
    </button>
  );
  const jump = (): void => {
    const row = Number(prompt(`Go to row (1 to ${total})`)?.replaceAll(",", ""));
    if (row >= 1) turnTo(Math.min(Math.floor((row - 1) / LIMIT), last));
  };
  return (
    <div class="pager">
      {button("First page", "«", 0)}
      {button("Previous page", "‹", Math.max(page - 1, 0))}
      <button class="rows" title="Go to a row" onClick={jump}>
        {count(query.offset + 1)}–{count(Math.min(query.offset + LIMIT, total))} of {count(total)}
      </button>
      {button("Next page", "›", Math.min(page + 1, last))}
      {button("Last page", "»", last)}
    </div>
  );
}
