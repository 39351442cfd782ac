//! Moves single rows. Nothing here is generic, and nothing runs user code while values
//! and locations disagree.

use super::Storage;
use super::archetype::ColumnInfo;
use super::chunk::{Chunk, ChunkColumn, WATCHED};
use super::copy::{copy_along, fill_hole};
use super::ids::Location;
use super::marks::RowStamps;
use super::table::TableMeta;
use super::transition::Transition;
use crate::base::panics::DeferredPanic;
use crate::base::sync_cell::SyncCell;
use crate::entity::Entity;
use core::ops::Range;

/// The address of a row, used or merely reserved. Valid until the chunk's columns are next borrowed mutably.
#[derive(Clone, Copy)]
pub(super) struct Row {
    columns: *const SyncCell<ChunkColumn>,
    offset: usize,
}

impl Row {
    /// # Safety
    /// The row is still valid, and its chunk has that column, with values of `size` bytes.
    #[inline(always)]
    pub unsafe fn value(self, column: usize, size: usize) -> *mut u8 {
        // SAFETY: the strip exists, and its page has room up to this row.
        unsafe { (*self.columns.add(column)).get().page.values().add(self.offset * size) }
    }

    /// # Safety
    /// The row is still valid.
    #[inline(always)]
    pub unsafe fn entity(self) -> *mut Entity {
        // SAFETY: column 0 holds the ids.
        unsafe { self.value(0, size_of::<Entity>()).cast() }
    }
}

impl Chunk {
    #[inline(always)]
    pub(super) fn row(&self, offset: usize) -> Row {
        debug_assert!(offset < self.capacity as usize);
        Row { columns: self.columns.as_ptr(), offset }
    }

    fn stamps(&self, row: usize, column: usize) -> RowStamps {
        self.marks(column).map_or_else(RowStamps::default, |marks| marks.get(row))
    }

    fn is_watched(&self, column: usize) -> bool {
        self.columns[column].get().is_watched()
    }

    fn set_stamps(&mut self, row: usize, column: usize, stamps: RowStamps) {
        let len = self.len().max(row + 1);
        self.columns[column].get_mut().marks.get_or_insert_default().set(row, stamps, len);
    }

    /// Marks what `transition` has written into `rows`.
    #[cold]
    fn stamp_written(&mut self, rows: Range<usize>, transition: &Transition, now: u64) {
        for written in &transition.written {
            let column = usize::from(written.column);
            for row in if self.is_watched(column) { rows.clone() } else { 0..0 } {
                let added = if written.replaces { self.stamps(row, column).added } else { now };
                self.set_stamps(row, column, RowStamps { added, changed: now });
            }
        }
    }
}

/// A table and its last chunk. Valid until the tables are next borrowed mutably, other than by `end_of`.
struct End {
    meta: *mut TableMeta,
    chunk: *mut Chunk,
}

impl End {
    /// # Safety
    /// It is still valid, and the table has a row.
    #[inline(always)]
    unsafe fn pop(self) -> (Location, Row) {
        // SAFETY: the caller's promise.
        let (meta, chunk) = unsafe { (&mut *self.meta, &mut *self.chunk) };
        let row = chunk.len - 1;
        (meta.len, chunk.len) = (meta.len - 1, row);
        (Location::new(meta.last, row), chunk.row(row as usize))
    }

    /// # Safety
    /// It is still valid, and the chunk has room.
    #[inline(always)]
    unsafe fn push(self) -> (Location, Row) {
        // SAFETY: the caller's promise.
        let (meta, chunk) = unsafe { (&mut *self.meta, &mut *self.chunk) };
        let row = chunk.len;
        (meta.len, chunk.len) = (meta.len + 1, row + 1);
        (Location::new(meta.last, row), chunk.row(row as usize))
    }
}

/// Where a change of one row leaves things.
#[derive(Clone, Copy)]
pub(super) struct Moved {
    pub row: Row,
    /// The place just past the old table's last row, where the values that were kept for dropping lie.
    pub lost: Location,
}

impl Storage {
    /// # Safety
    /// `at` is in a chunk that exists.
    #[inline(always)]
    pub(super) unsafe fn chunk_at(&mut self, at: Location) -> &mut Chunk {
        // SAFETY: the caller's promise.
        unsafe { self.tables.chunks.get_unchecked_mut(at.chunk()) }
    }

    /// # Safety
    /// `at` is in a chunk that has room for it.
    #[inline(always)]
    pub(super) unsafe fn row_at(&mut self, at: Location) -> Row {
        // SAFETY: the caller's promise.
        unsafe { self.chunk_at(at) }.row(at.row())
    }

    /// Counts the rows that have been written from `at` on.
    ///
    /// # Safety
    /// `reserve` gave `at` for `table`, and the chunk has room for `count` rows.
    #[inline(always)]
    pub(super) unsafe fn count_rows(&mut self, table: u32, at: Location, count: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            self.chunk_at(at).len = at.row() as u32 + count;
            let meta = self.tables.metas.get_unchecked_mut(table as usize);
            (meta.last, meta.len) = (at.chunk() as u32, meta.len + count);
        }
    }

    /// Marks what `transition` has written into `count` rows from `at` on.
    ///
    /// # Safety
    /// `at` is in a chunk that exists.
    #[inline(always)]
    pub(super) unsafe fn stamp(&mut self, transition: &Transition, at: Location, count: u32) {
        // SAFETY: the caller's promise.
        if *unsafe { self.chunk_at(at) }.gates.get_mut() & WATCHED != 0 {
            let rows = at.row()..at.row() + count as usize;
            self.tables.chunks[at.chunk()].stamp_written(rows, transition, self.tracking.now());
        }
    }

    /// # Safety
    /// The table exists.
    #[inline(always)]
    unsafe fn end_of(&mut self, table: u32) -> End {
        // SAFETY: the table exists, and so does its last chunk.
        unsafe {
            let meta = self.tables.metas.as_mut_ptr().add(table as usize);
            End { meta, chunk: self.tables.chunks.as_mut_ptr().add((*meta).last as usize) }
        }
    }

    /// Does all that is rare when the last row fills the row `at`, and that goes on along
    /// `transition`, if any: it unshares pages, makes room at the destination's end, and moves stamps.
    #[cold]
    #[inline(never)]
    fn prepare_removal(&mut self, at: Location, transition: Option<&Transition>) {
        let number = self.tables.metas[self.tables.chunks[at.chunk()].table as usize].last;
        let last = Location::new(number, self.tables.chunks[number as usize].len - 1);
        self.tables.chunks[at.chunk()].unshare();
        self.tables.chunks[last.chunk()].unshare();
        if let Some(transition) = transition {
            let to = self.tables.reserve(transition.to, 1, &self.tracking);
            self.tables.metas[transition.to as usize].last = to.chunk() as u32;
            self.carry_stamps(at, to, transition.kept.iter().map(|kept| (kept.from.into(), kept.to.into())));
            self.tables.chunks[to.chunk()].stamp_written(to.row()..to.row() + 1, transition, self.tracking.now());
        }
        let columns = 1..self.tables.chunks[at.chunk()].columns.len();
        self.carry_stamps(last, at, columns.clone().zip(columns));
    }

    /// Records that `moved` has gone from the row `last` to the row `at`.
    #[inline(always)]
    fn finish_removal(&mut self, moved: Entity, last: Location, at: Location) {
        self.ids.relocate(moved, at);
        if last.row() == 0 {
            self.tables.step_back(last.chunk() as u32);
        }
    }

    /// Frees `entity`, and moves the last row into its place. With `keep`, the values that need
    /// dropping end up at the place that it returns.
    ///
    /// # Safety
    /// `entity` is in that row.
    #[inline(always)]
    pub(super) unsafe fn remove_row(&mut self, entity: Entity, at: Location, keep: bool) -> Location {
        // SAFETY: both rows exist and are unshared, and sizes are those of the columns.
        unsafe {
            let table = self.chunk_at(at).table;
            if *self.chunk_at(at).gates.get_mut() | *(*self.end_of(table).chunk).gates.get_mut() != 0 {
                self.prepare_removal(at, None);
            }
            let hole = self.row_at(at);
            let (end, last) = self.end_of(table).pop();
            let moved = *last.entity();
            *hole.entity() = moved;
            self.finish_removal(moved, end, at);
            self.ids.free(entity);
            for (column, ColumnInfo { value_type, .. }) in
                (1..).zip(self.chunk_at(at).archetype.columns.get_unchecked(1..))
            {
                let size = value_type.size();
                fill_hole(hole.value(column, size), last.value(column, size), size, keep && value_type.needs_drop());
            }
            end
        }
    }

    /// Moves the row `at` to the end of another table, and marks what the caller then writes there:
    /// the columns that only that table has. The values that it has no column for are kept if `keep_lost`.
    ///
    /// # Safety
    /// `entity` is in that row, and `transition` is this storage's and leads from its table to another.
    #[inline(always)]
    pub(super) unsafe fn move_row(
        &mut self,
        entity: Entity,
        at: Location,
        transition: &Transition,
        keep_lost: bool,
    ) -> Moved {
        // SAFETY: the three rows are unshared, and `transition` lists the columns of their tables.
        unsafe {
            let gates = *self.chunk_at(at).gates.get_mut() | *(*self.end_of(transition.from).chunk).gates.get_mut();
            let destination = &mut *self.end_of(transition.to).chunk;
            if gates | *destination.gates.get_mut() != 0 || destination.len == destination.capacity {
                self.prepare_removal(at, Some(transition));
            }
            let (hole, source, destination) =
                (self.row_at(at), self.end_of(transition.from), self.end_of(transition.to));
            let ((end, last), (to, new)) = (source.pop(), destination.push());
            let moved = *last.entity();
            (*new.entity(), *hole.entity()) = (entity, moved);
            self.finish_removal(moved, end, at);
            self.ids.relocate(entity, to);
            for kept in &transition.kept {
                let (from, size) = (kept.from.into(), kept.size);
                copy_along([new.value(kept.to.into(), size), hole.value(from, size), last.value(from, size)], size);
            }
            for lost in &transition.lost {
                let (from, size) = (lost.from.into(), lost.size);
                fill_hole(hole.value(from, size), last.value(from, size), size, keep_lost);
            }
            Moved { row: new, lost: end }
        }
    }

    /// Copies a row's stamps, given each column's number in both chunks.
    fn carry_stamps(&mut self, from: Location, to: Location, columns: impl Iterator<Item = (usize, usize)>) {
        let chunks = &mut self.tables.chunks;
        for (source, column) in columns {
            if chunks[to.chunk()].is_watched(column) {
                let stamps = chunks[from.chunk()].stamps(from.row(), source);
                chunks[to.chunk()].set_stamps(to.row(), column, stamps);
            }
        }
    }

    /// Drops the values in `columns` at `lost`.
    ///
    /// # Safety
    /// A removal has just left values there, which nobody has taken.
    pub(super) unsafe fn drop_lost(
        &self,
        lost: Location,
        columns: impl Iterator<Item = usize>,
        panics: &mut DeferredPanic,
    ) {
        let chunk = &self.tables.chunks[lost.chunk()];
        for column in columns {
            let value_type = &chunk.archetype.columns[column].value_type;
            // SAFETY: the table no longer counts the value, so this is its only drop.
            unsafe { value_type.drop_values(chunk.row(lost.row()).value(column, value_type.size()), 1, panics) }
        }
    }
}
