//! Moves single rows between tables, and removes them by swap-remove. Nothing here is generic over components, and no
//! user code runs while values and entity locations disagree.

use super::Storage;
use super::archetype::ColumnInfo;
use super::chunk::{Chunk, SPARSE, WATCHED};
use super::column::ChunkColumn;
use super::copy::{copy_along, fill_hole};
use super::ids::Location;
use super::marks::{ComponentStamps, RowStamps};
use super::table::{TableMeta, Tables};
use super::transition::Transition;
use crate::base::panics::DeferredPanic;
use crate::base::sync_cell::SyncCell;
use crate::entity::Entity;
use core::ops::Range;

/// A pointer to one row of a chunk, initialised or only reserved.
///
/// A `RowPtr` is *valid* while `offset < chunk.capacity`, until `chunk.columns` is next borrowed mutably or freed.
#[derive(Clone, Copy)]
pub(super) struct RowPtr {
    columns: *const SyncCell<ChunkColumn>,
    offset: usize,
}

impl RowPtr {
    /// The address of this row's value in `column`.
    ///
    /// # Safety
    /// - `self` is valid.
    /// - `column` is a column of the chunk, and has a page.
    /// - `size` is the size of that column's values.
    #[inline(always)]
    pub unsafe fn value(self, column: usize, size: usize) -> *mut u8 {
        // SAFETY: `self` is valid and `column` is in bounds, so the `ChunkColumn` is live. Its page has room for more
        // than `offset` values of `size` bytes.
        unsafe { (*self.columns.add(column)).get().page.values().add(self.offset * size) }
    }

    /// # Safety
    /// `self` is valid, and column 0 has a page, as it does in every chunk of a table with `capacity > 0`.
    #[inline(always)]
    pub unsafe fn entity(self) -> *mut Entity {
        // SAFETY: the caller guarantees that `self` is valid and column 0 has a page. That column's values are
        // `Entity`s.
        unsafe { self.value(0, size_of::<Entity>()).cast() }
    }
}

impl Chunk {
    #[inline(always)]
    pub(super) fn row(&self, offset: usize) -> RowPtr {
        debug_assert!(offset < self.capacity as usize);
        RowPtr { columns: self.columns.as_ptr(), offset }
    }

    fn stamps(&self, row: usize, column: usize) -> ComponentStamps {
        self.marks(column).map_or_else(ComponentStamps::default, |marks| marks.get(row))
    }

    pub(super) fn row_stamps(&self, row: usize, column: usize) -> RowStamps {
        self.marks(column).map_or_else(RowStamps::default, |marks| marks.get_row(row))
    }

    pub(super) fn set_row_stamps(&mut self, row: usize, column: usize, stamps: RowStamps) {
        let len = self.len().max(row + 1);
        self.columns[column].get_mut().marks.get_or_insert_default().set_row(row, stamps, len);
    }

    pub(super) fn is_watched(&self, column: usize) -> bool {
        self.columns[column].get().is_watched()
    }

    fn set_stamps(&mut self, row: usize, column: usize, stamps: ComponentStamps) {
        let len = self.len().max(row + 1);
        self.columns[column].get_mut().marks.get_or_insert_default().set(row, stamps, len);
    }

    /// Stamps the columns that `transition` writes, in `rows`.
    #[cold]
    fn stamp_written(&mut self, rows: Range<usize>, transition: &Transition, now: u64) {
        for written in transition.written_columns() {
            let column = usize::from(written.column);
            for row in if self.is_watched(column) { rows.clone() } else { 0..0 } {
                let added = if written.replaces { self.stamps(row, column).added } else { now };
                self.set_stamps(row, column, ComponentStamps { added, changed: now });
            }
        }
    }
}

/// Pointers to a table's `TableMeta` and its last chunk. *Valid* until `Storage::tables` is next borrowed mutably,
/// other than by `tail_of`.
struct TableTail {
    meta: *mut TableMeta,
    chunk: *mut Chunk,
}

impl TableTail {
    /// Removes the last row from the table's and the chunk's length, and returns that row. Its values stay in place.
    ///
    /// # Safety
    /// - `self` is valid.
    /// - The table has a row, and its last chunk is unshared.
    #[inline(always)]
    unsafe fn pop(self) -> (Location, RowPtr) {
        // SAFETY: `self` is valid, so both pointers are live and no reference to either target exists.
        let (meta, chunk) = unsafe { (&mut *self.meta, &mut *self.chunk) };
        let row = chunk.len - 1;
        (meta.len, chunk.len) = (meta.len - 1, row);
        (Location::new(meta.last, row), chunk.row(row as usize))
    }

    /// Adds a row to the table's and the chunk's length, and returns that row.
    ///
    /// # Safety
    /// - `self` is valid.
    /// - The chunk is unshared, and `chunk.len < chunk.capacity`.
    /// - The caller initialises every column of the row before any user code runs.
    #[inline(always)]
    unsafe fn push(self) -> (Location, RowPtr) {
        // SAFETY: `self` is valid, so both pointers are live and no reference to either target exists.
        let (meta, chunk) = unsafe { (&mut *self.meta, &mut *self.chunk) };
        let row = chunk.len;
        (meta.len, chunk.len) = (meta.len + 1, row + 1);
        (Location::new(meta.last, row), chunk.row(row as usize))
    }
}

/// The result of taking one row through a transition.
#[derive(Clone, Copy)]
pub(super) struct MovedRow {
    pub row: RowPtr,
    /// The location of `row`.
    pub at: Location,
    /// The location just past the source table's last row, where the removed values lie if they were kept.
    pub lost: Location,
}

impl Storage {
    /// # Safety
    /// `at.chunk() < self.tables.chunks.len()`.
    #[inline(always)]
    pub(super) unsafe fn chunk_at(&mut self, at: Location) -> &mut Chunk {
        // SAFETY: the caller guarantees that `at.chunk()` is in bounds.
        unsafe { self.tables.chunks.get_unchecked_mut(at.chunk()) }
    }

    /// # Safety
    /// - `at.chunk() < self.tables.chunks.len()`.
    /// - `at.row()` is below that chunk's `capacity`.
    #[inline(always)]
    pub(super) unsafe fn row_at(&mut self, at: Location) -> RowPtr {
        // SAFETY: the first condition is the one that `chunk_at` needs.
        unsafe { self.chunk_at(at) }.row(at.row())
    }

    /// Adds the `count` rows from `at` on to the lengths of their chunk and of `table`.
    ///
    /// # Safety
    /// - `Tables::reserve` returned `at` for `table`, and the table hasn't changed since.
    /// - `count > 0`, and `at.row() + count` is at most the chunk's `capacity`.
    /// - Every column of the rows is initialised before any user code runs.
    #[inline(always)]
    pub(super) unsafe fn add_rows_to_len(&mut self, table: u32, at: Location, count: u32) {
        // SAFETY: `reserve` indexed `metas` by `table` and returned a location in an existing chunk, so both indexes
        // are in bounds.
        unsafe {
            self.chunk_at(at).len = at.row() as u32 + count;
            let meta = self.tables.metas.get_unchecked_mut(table as usize);
            (meta.last, meta.len) = (at.chunk() as u32, meta.len + count);
        }
    }

    /// Stamps the columns that `transition` writes, in the `count` rows from `at` on.
    ///
    /// # Safety
    /// `at.chunk() < self.tables.chunks.len()`.
    #[inline(always)]
    pub(super) unsafe fn stamp_rows(&mut self, transition: &Transition, at: Location, count: u32) {
        // SAFETY: the caller guarantees that `at.chunk()` is in bounds, which is all that `chunk_at` needs.
        if *unsafe { self.chunk_at(at) }.flags.get_mut() & WATCHED != 0 {
            let rows = at.row()..at.row() + count as usize;
            self.tables.chunks[at.chunk()].stamp_written(rows, transition, self.tracking.now());
        }
    }

    /// # Safety
    /// `table < self.tables.len()`.
    #[inline(always)]
    unsafe fn tail_of(&mut self, table: u32) -> TableTail {
        // SAFETY: `table` is in bounds of `metas`, and `TableMeta::last` is always the number of an existing chunk.
        // `as_mut_ptr` creates no reference to the elements, so an earlier `TableTail` stays valid.
        unsafe {
            let meta = self.tables.metas.as_mut_ptr().add(table as usize);
            TableTail { meta, chunk: self.tables.chunks.as_mut_ptr().add((*meta).last as usize) }
        }
    }

    /// The slow path before row `at` is swap-removed, and moved through `transition` if there is one. `flags` are those
    /// of all the chunks involved, and `is_full` says that the destination's last chunk has no room. Every `clone` runs
    /// before anything observable changes.
    #[cold]
    #[inline(never)]
    fn prepare_removal(&mut self, at: Location, transition: Option<&Transition>, flags: u8, is_full: bool) {
        let end_of = |tables: &Tables, table: u32| {
            let last = tables.metas[table as usize].last;
            (last, tables.chunks[last as usize].len)
        };
        let (number, len) = end_of(&self.tables, self.tables.chunks[at.chunk()].table);
        let last = Location::new(number, len - 1);
        if flags & !SPARSE != 0 || is_full {
            self.unshare_and_copy_stamps(at, last, transition);
        }
        if flags & SPARSE != 0 {
            let to = transition.map(|transition| end_of(&self.tables, transition.to));
            self.swap_remove_sparse(at, to.map(|(number, len)| Location::new(number, len)), last);
        }
    }

    /// Unshares the chunks of `prepare_removal`, reserves the destination row, and copies stamps.
    #[inline]
    fn unshare_and_copy_stamps(&mut self, at: Location, last: Location, transition: Option<&Transition>) {
        self.tables.chunks[at.chunk()].prepare_rows(at.row()..at.row() + 1);
        self.tables.chunks[last.chunk()].prepare_rows(last.row()..last.row() + 1);
        if let Some(transition) = transition {
            let to = self.tables.reserve(transition.to, 1, &self.tracking);
            self.tables.metas[transition.to as usize].last = to.chunk() as u32;
            self.copy_stamps(at, to, transition.kept.iter().map(|kept| (kept.from.into(), kept.to.into())));
            self.tables.chunks[to.chunk()].stamp_written(to.row()..to.row() + 1, transition, self.tracking.now());
        }
        let columns = 1..self.tables.chunks[at.chunk()].columns.len();
        self.copy_stamps(last, at, columns.clone().zip(columns));
    }

    /// Records that `moved` has gone from the row `last` to the row `at`.
    #[inline(always)]
    fn finish_removal(&mut self, moved: Entity, last: Location, at: Location) {
        self.ids.relocate(moved, at);
        if last.row() == 0 {
            self.tables.on_last_chunk_emptied(last.chunk() as u32);
        }
    }

    /// Frees the id `entity`, and swap-removes its row. With `keep`, the values that need dropping end up at the
    /// returned location; without, they are overwritten. Sparse values go to `self.removed` either way.
    ///
    /// # Safety
    /// `entity` is alive, and `at` is its location.
    #[inline(always)]
    pub(super) unsafe fn remove_row(&mut self, entity: Entity, at: Location, keep: bool) -> Location {
        // SAFETY:
        // - `at` is a live row, so its chunk and table exist, and the table has a row to `pop`.
        // - Both chunks are unshared: either they have no flags, or `prepare_removal` ran.
        // - `hole` and `last` are taken after that, and stay valid: `finish_removal` frees only later chunks. They are
        //   the same row or disjoint rows.
        // - Every archetype has column 0, so `1..` is in bounds, and each `size` is that of its column.
        unsafe {
            let table = self.chunk_at(at).table;
            let flags = *self.chunk_at(at).flags.get_mut() | *(*self.tail_of(table).chunk).flags.get_mut();
            if flags != 0 {
                self.prepare_removal(at, None, flags, false);
            }
            let hole = self.row_at(at);
            let (end, last) = self.tail_of(table).pop();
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

    /// Moves row `at` to the end of `transition.to`, and stamps the written columns. With `keep_lost`, the values in
    /// `transition.lost_columns` end up at `MovedRow::lost`; without, they are overwritten. The row keeps all its
    /// sparse values.
    ///
    /// # Safety
    /// - `entity` is alive, and `at` is its location.
    /// - `transition` was built for the present tables, and `transition.from` is the table of `at`.
    /// - `transition.to` is neither `transition.from` nor `NONE`.
    /// - Before any user code runs, the caller initialises each written column that doesn't replace a value.
    #[inline(always)]
    pub(super) unsafe fn move_row(
        &mut self,
        entity: Entity,
        at: Location,
        transition: &Transition,
        keep_lost: bool,
    ) -> MovedRow {
        // SAFETY:
        // - `at` is a live row and both tables exist, so the source has a row to `pop`.
        // - The three chunks are unshared and the destination has room: either the test found so, or `prepare_removal`
        //   ran.
        // - The tables differ, so the two `TableTail`s don't alias, and nothing borrows `tables` before they are used.
        // - `hole`, `last` and `new` stay valid: `finish_removal` frees only later chunks. `new` is disjoint from the
        //   other two, which are the same row or disjoint.
        // - `transition.kept` and `transition.lost_columns` give the columns and sizes of these two tables.
        unsafe {
            let flags = *self.chunk_at(at).flags.get_mut() | *(*self.tail_of(transition.from).chunk).flags.get_mut();
            let destination = &mut *self.tail_of(transition.to).chunk;
            let (flags, is_full) = (flags | *destination.flags.get_mut(), destination.len == destination.capacity);
            if flags != 0 || is_full {
                self.prepare_removal(at, Some(transition), flags, is_full);
            }
            let (hole, source, destination) =
                (self.row_at(at), self.tail_of(transition.from), self.tail_of(transition.to));
            let ((end, last), (to, new)) = (source.pop(), destination.push());
            let moved = *last.entity();
            (*new.entity(), *hole.entity()) = (entity, moved);
            self.finish_removal(moved, end, at);
            self.ids.relocate(entity, to);
            for kept in &transition.kept {
                let (from, size) = (kept.from.into(), kept.size);
                copy_along([new.value(kept.to.into(), size), hole.value(from, size), last.value(from, size)], size);
            }
            for lost in &transition.lost_columns {
                let (from, size) = (lost.from.into(), lost.size);
                fill_hole(hole.value(from, size), last.value(from, size), size, keep_lost);
            }
            MovedRow { row: new, at: to, lost: end }
        }
    }

    /// Copies the stamps of row `from` to row `to`. `columns` yields pairs of a source and a destination column.
    fn copy_stamps(&mut self, from: Location, to: Location, columns: impl Iterator<Item = (usize, usize)>) {
        let chunks = &mut self.tables.chunks;
        if chunks[to.chunk()].flags() & WATCHED == 0 {
            return;
        }
        for (source, column) in columns {
            if chunks[to.chunk()].is_watched(column) {
                let stamps = chunks[from.chunk()].row_stamps(from.row(), source);
                chunks[to.chunk()].set_row_stamps(to.row(), column, stamps);
            }
        }
    }

    /// Drops the values in `columns` at `lost`.
    ///
    /// # Safety
    /// - `remove_row` with `keep`, or `move_row` with `keep_lost`, returned `lost`, and the table hasn't changed since.
    /// - Each of `columns` was removed by that call, is listed once, and its value hasn't been moved out or dropped.
    pub(super) unsafe fn drop_lost(
        &self,
        lost: Location,
        columns: impl Iterator<Item = usize>,
        panics: &mut DeferredPanic,
    ) {
        let chunk = &self.tables.chunks[lost.chunk()];
        for column in columns {
            let value_type = &chunk.archetype.columns[column].value_type;
            // SAFETY: the removal left an owned value at `lost`, which is below the chunk's `capacity` but not below
            // its `len`, so nothing else drops the value. The indexing above checked `column`.
            unsafe { value_type.drop_values(chunk.row(lost.row()).value(column, value_type.size()), 1, panics) }
        }
    }
}
