// The tables, with their rows and bytes.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Table } from "../answers";
import { bytes, count, counted } from "../format";
import { useAnswer, useGame } from "../game";
import { Chips } from "../parts/names";
import { Pager, usePaging } from "../parts/pager";
import { Pending } from "../parts/pending";

export function Memory(): JSX.Element {
  const [empty, setEmpty] = useState(false);
  const paging = usePaging(String(empty));
  const { answer, error } = useAnswer("memory", { tick: useGame().past, empty, ...paging.query });
  if (!answer) return <Pending error={error} />;
  const totals = {
    Entities: count(answer.entities),
    Tables: count(answer.all_tables),
    Used: bytes(answer.bytes_used),
    Held: bytes(answer.bytes_held),
    Lookups: bytes(answer.lookup_bytes),
    Events: bytes(answer.event_bytes),
  };
  const largest = Math.max(1, ...answer.tables.map((table) => table.bytes_held));
  return (
    <div id="memory" class="panel">
      <dl>
        {Object.entries(totals).map(([name, figure]) => (
          <div>
            <dt>{name}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
      <div class="filters">
        <button class="neutral" aria-pressed={empty} onClick={() => setEmpty(!empty)}>
          {counted(answer.empty_tables, "empty table", "empty tables")}, holding {bytes(answer.bytes_in_empty_tables)}
        </button>
        <span class="dim">What components own on the heap is not counted.</span>
      </div>
      <table>
        <thead>
          <tr>
            <th>Table</th>
            <th>Rows</th>
            <th>Used</th>
            <th>Held</th>
          </tr>
        </thead>
        <tbody>
          {answer.tables.map((table) => (
            <TableRow table={table} largest={largest} />
          ))}
        </tbody>
      </table>
      <Pager paging={paging} total={answer.total} />
    </div>
  );
}

function TableRow({ table, largest }: { table: Table; largest: number }): JSX.Element {
  return (
    <tr>
      <td>
        {table.components.length === 0 ? <span class="dim">no components </span> : <Chips names={table.components} />}
        {table.sparse_components.length > 0 && (
          <span class="dim">
            sparse <Chips names={table.sparse_components} />
          </span>
        )}
        <span class="bar" style={{ "--share": table.bytes_held / largest }} />
      </td>
      <td>{table.rows === 0 ? <span class="neutral">empty</span> : count(table.rows)}</td>
      <td>{bytes(table.bytes_used)}</td>
      <td>{bytes(table.bytes_held)}</td>
    </tr>
  );
}
