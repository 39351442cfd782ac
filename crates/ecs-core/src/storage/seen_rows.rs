//! `SeenRows`: finds the rows that differ from an earlier look at a world, by comparing the sums of their groups.
//!
//! The sums stand for contents. So it finds every change by any route, a restore too, and none that was undone.

use super::Storage;
use super::chunk::Chunk;
use super::column_log::{ColumnLog, ColumnSums, HASHED_ROWS};
use super::marks::BLOCK_ROWS;
use super::sparse_column::SparseColumn;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::value::Values;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

/// What `SeenRows::update` reports. For one entity, `Placed` comes before `Values`.
pub(crate) enum RowChange<'w> {
    /// The entity is no longer in its row. It may be dead.
    Left(Entity),
    /// The entity is new, or has another table or row.
    Placed { entity: Entity, table: u32, row: u32 },
    /// Some of these holders may be new, or have another value. Each comes with a *memo*: what was put there when the
    /// component in this row was last reported, or 0 if the row has lacked it since.
    Values(&'w ComponentType, &'w [Entity], Values<'w>, &'w mut [u64]),
    /// These entities lack the component, and some may have had it.
    Lacking(&'w ComponentType, &'w [Entity]),
}

#[derive(Default)]
pub(crate) struct SeenRows {
    /// By chunk number.
    chunks: Vec<SeenChunk>,
}

#[derive(Default)]
struct SeenChunk {
    /// The table, and the number of the chunk's first row in it.
    place: (u32, u32),
    ids: Vec<Entity>,
    id_sums: SeenSums,
    columns: Vec<SeenColumn>,
}

struct SeenColumn {
    component: ComponentType,
    sums: SeenSums,
    /// By row; see `RowChange::Values`.
    memos: Vec<u64>,
}

#[derive(Default)]
struct SeenSums {
    groups: Vec<u64>,
    total: u64,
}

impl SeenSums {
    /// Takes on the sums of `log`, and calls `visit` with the rows below `len` of each group that differed. A row
    /// that moves to another group leaves the `total` of its values as it was, so with `has_moves` it proves nothing.
    fn update(&mut self, log: &ColumnLog, len: usize, has_moves: bool, mut visit: impl FnMut(Range<usize>)) {
        let ColumnSums { groups, total, .. } = &*log.sums.lock();
        if mem::replace(&mut self.total, *total) == *total && !has_moves {
            return;
        }
        self.groups.resize(groups.len(), 0);
        for (group, (seen, sum)) in self.groups.iter_mut().zip(groups).enumerate() {
            if mem::replace(seen, *sum) != *sum {
                visit(group * HASHED_ROWS..len.min((group + 1) * HASHED_ROWS));
            }
        }
    }
}

const HASHED_FIRST: &str = "`update_sums` gave every column a log";

impl SeenRows {
    /// Reports what differs from the last call. Call it right after `Storage::update_sums`, always with the same key.
    #[inline]
    pub fn update(&mut self, storage: &Storage, report: &mut dyn FnMut(RowChange<'_>)) {
        let chunks = storage.tables.chunks();
        self.chunks.resize_with(self.chunks.len().max(chunks.len()), SeenChunk::default);
        for (number, seen) in self.chunks.iter_mut().enumerate() {
            if chunks.get(number).is_none_or(|chunk| chunk.len == 0) {
                mem::take(seen).ids.into_iter().for_each(|entity| report(RowChange::Left(entity)));
            }
        }
        self.chunks.truncate(chunks.len());
        for (table, number) in storage.tables.iter().zip(0..) {
            let mut first_row = 0;
            for (chunk_number, chunk) in table.chunks() {
                let seen = &mut self.chunks[chunk_number as usize];
                let mut has_moves = false;
                seen.update_ids(chunk, (number, first_row), &mut |change| {
                    has_moves = true;
                    report(change);
                });
                seen.update_values(chunk, storage, has_moves, report);
                first_row += chunk.len;
            }
        }
    }
}

impl SeenChunk {
    #[inline]
    fn update_ids(&mut self, chunk: &Chunk, place: (u32, u32), report: &mut dyn FnMut(RowChange<'_>)) {
        let ids = chunk.entities();
        let kept = if mem::replace(&mut self.place, place) == place { ids.len().min(self.ids.len()) } else { 0 };
        self.ids.drain(kept..).for_each(|entity| report(RowChange::Left(entity)));
        let placed = |row: usize| RowChange::Placed { entity: ids[row], table: place.0, row: place.1 + row as u32 };
        self.id_sums.update(chunk.columns[0].get().log.as_deref().expect(HASHED_FIRST), kept, false, |rows| {
            for row in rows {
                let old = mem::replace(&mut self.ids[row], ids[row]);
                if old != ids[row] {
                    report(RowChange::Left(old));
                    report(placed(row));
                }
            }
        });
        self.ids.extend_from_slice(&ids[kept..]);
        (kept..ids.len()).for_each(|row| report(placed(row)));
    }

    #[inline]
    fn update_values(
        &mut self,
        chunk: &Chunk,
        storage: &Storage,
        has_moves: bool,
        report: &mut dyn FnMut(RowChange<'_>),
    ) {
        let (ids, mut met) = (chunk.entities(), 0);
        for (column, info) in chunk.archetype.columns.iter().enumerate().skip(1) {
            let (component, log) = (storage.registry.get(info.id), chunk.columns[column].get().log.as_deref());
            let SeenColumn { sums, memos, .. } = self.next_column(&mut met, component);
            sums.update(log.expect(HASHED_FIRST), ids.len(), has_moves, |rows| {
                let values = chunk.values(column, rows.clone());
                report(RowChange::Values(component, &ids[rows.clone()], values, &mut memos[rows]));
            });
        }
        for column in chunk.persistent_sparse_columns() {
            let component = storage.registry.get(column.info.id);
            let SeenColumn { sums, memos, .. } = self.next_column(&mut met, component);
            sums.update(column.log().expect(HASHED_FIRST), ids.len(), has_moves, |rows| {
                report_sparse(component, column, ids, rows, memos, report);
            });
        }
        self.columns.drain(met..).for_each(|column| report(RowChange::Lacking(&column.component, ids)));
    }

    /// The column of `component`, which moves to the place `met` in `columns`. Mostly it is there already.
    fn next_column(&mut self, met: &mut usize, component: &ComponentType) -> &mut SeenColumn {
        let found = (*met..self.columns.len()).find(|&place| self.columns[place].component == *component);
        let place = found.unwrap_or_else(|| {
            self.columns.push(SeenColumn {
                component: component.clone(),
                sums: SeenSums::default(),
                memos: Vec::new(),
            });
            self.columns.len() - 1
        });
        self.columns.swap(place, *met);
        let column = &mut self.columns[*met];
        column.memos.resize(self.ids.len(), 0);
        *met += 1;
        column
    }
}

/// Reports `rows`, which lie in one block, as runs of holders and runs of others.
fn report_sparse(
    component: &ComponentType,
    column: &SparseColumn,
    ids: &[Entity],
    mut rows: Range<usize>,
    memos: &mut [u64],
    report: &mut dyn FnMut(RowChange<'_>),
) {
    while !rows.is_empty() {
        let held = column.held_in_block(rows.start) >> (rows.start % BLOCK_ROWS);
        let run = rows.start..rows.end.min(rows.start + held.trailing_ones().max(held.trailing_zeros()) as usize);
        rows.start = run.end;
        let (entities, memos) = (&ids[run.clone()], &mut memos[run.clone()]);
        if held & 1 == 1 {
            report(RowChange::Values(component, entities, column.values(run), memos));
        } else {
            memos.fill(0);
            report(RowChange::Lacking(component, entities));
        }
    }
}
