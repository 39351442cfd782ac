//! Moves single rows. Nothing here is generic, and nothing runs user code between the first byte
//! moved and the last location updated.

use super::Storage;
use super::chunk::{Chunk, SHARED, Strip, WATCHED};
use super::copy::{copy_along, fill_hole};
use super::ids::Location;
use super::marks::RowStamps;
use super::sync_cell::SyncCell;
use super::transition::Transition;
use crate::Entity;
use crate::panics::Panics;
use core::ops::Range;

/// The address of a row, used or merely reserved. Valid until the chunk's pages change.
#[derive(Clone, Copy)]
pub(super) struct Row {
    strips: *const SyncCell<Strip>,
    offset: usize,
}

impl Row {
    /// # Safety
    /// The row is still valid, and its chunk has that column, with values of `size` bytes.
    #[inline(always)]
    pub unsafe fn value(self, column: usize, size: usize) -> *mut u8 {
        // SAFETY: the strip exists, and its page has room up to this row.
        unsafe { (*self.strips.add(column)).get().page.values().add(self.offset * size) }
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
        Row { strips: self.strips.as_ptr(), offset }
    }

    fn stamps(&self, row: usize, column: usize) -> RowStamps {
        self.marks(column).map_or_else(RowStamps::default, |marks| marks.get(row))
    }

    fn is_watched(&self, column: usize) -> bool {
        self.strips[column].get().is_watched()
    }

    fn set_stamps(&mut self, row: usize, column: usize, stamps: RowStamps) {
        self.strips[column].get_mut().marks.get_or_insert_default().set(row, stamps, self.len as usize);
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

/// Where a change of one row leaves things.
#[derive(Clone, Copy)]
pub(super) struct Moved {
    pub to: Location,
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
            let chain = self.tables.chains.get_unchecked_mut(table as usize);
            (chain.last, chain.len) = (at.chunk() as u32, chain.len + count);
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

    /// Unshares what taking out the row `at` will write, and returns the last row of `table`.
    ///
    /// # Safety
    /// `at` is a row of `table`.
    #[inline(always)]
    unsafe fn prepare_removal(&mut self, table: u32, at: Location) -> Location {
        // SAFETY: the table exists, and has a row in its last chunk.
        unsafe {
            let number = self.tables.chains.get_unchecked(table as usize).last;
            let last = Location::new(number, self.tables.chunks.get_unchecked(number as usize).len - 1);
            if (*self.chunk_at(at).gates.get_mut() | *self.chunk_at(last).gates.get_mut()) & SHARED != 0 {
                self.unshare_both(at, last);
            }
            last
        }
    }

    #[cold]
    fn unshare_both(&mut self, first: Location, second: Location) {
        self.tables.chunks[first.chunk()].unshare();
        self.tables.chunks[second.chunk()].unshare();
    }

    /// Records that `moved`, which was in the row `last` of `table`, has taken the row `at`.
    ///
    /// # Safety
    /// `prepare_removal` gave `last` for these.
    #[inline(always)]
    unsafe fn finish_removal(&mut self, table: u32, at: Location, last: Location, moved: Entity) {
        // SAFETY: the table and the two rows exist.
        unsafe {
            if *self.chunk_at(at).gates.get_mut() & WATCHED != 0 {
                self.carry_stamps(last, at, None);
            }
            self.tables.chains.get_unchecked_mut(table as usize).len -= 1;
            self.chunk_at(last).len = last.row() as u32;
        }
        self.ids.relocate(moved, at);
        if last.row() == 0 {
            self.tables.step_back(last.chunk() as u32);
        }
    }

    /// Takes the row `at` out by moving the last row into its place. Returns where the values that
    /// need dropping end up.
    ///
    /// # Safety
    /// The row exists.
    #[inline(always)]
    pub(super) unsafe fn remove_row(&mut self, at: Location) -> Location {
        // SAFETY: both rows exist and are unshared, and sizes are those of the columns.
        unsafe {
            let table = self.chunk_at(at).table;
            let end = self.prepare_removal(table, at);
            let (hole, last) = (self.row_at(at), self.row_at(end));
            let moved = *last.entity();
            *hole.entity() = moved;
            let shape = &*self.chunk_at(at).shape;
            for (column, about) in shape.columns.iter().enumerate().skip(1) {
                let (size, keep) = (about.value_type.size(), shape.needs_drop && about.value_type.needs_drop());
                fill_hole(hole.value(column, size), last.value(column, size), size, keep);
            }
            self.finish_removal(table, at, end, moved);
            end
        }
    }

    /// Moves the row `at` to the end of another table. The columns that only that table has are left
    /// for the caller to write. The values that it has no column for are kept if `keep_lost`.
    ///
    /// # Safety
    /// `transition` is this storage's, and leads from the table of that row to another.
    #[inline(always)]
    pub(super) unsafe fn move_row(&mut self, at: Location, transition: &Transition, keep_lost: bool) -> Moved {
        // SAFETY: the three rows are unshared, and `transition` lists the columns of their tables.
        unsafe {
            let end = self.prepare_removal(transition.from, at);
            let to = self.tables.reserve(transition.to, 1, &self.tracking);
            let (hole, last, new) = (self.row_at(at), self.row_at(end), self.row_at(to));
            let (entity, moved) = (*hole.entity(), *last.entity());
            (*new.entity(), *hole.entity()) = (entity, moved);
            for kept in &transition.kept {
                let (from, size) = (kept.from.into(), kept.size);
                copy_along([new.value(kept.to.into(), size), hole.value(from, size), last.value(from, size)], size);
            }
            for lost in &transition.lost {
                let (from, size) = (lost.from.into(), lost.size);
                fill_hole(hole.value(from, size), last.value(from, size), size, keep_lost);
            }
            self.count_rows(transition.to, to, 1);
            if *self.chunk_at(to).gates.get_mut() & WATCHED != 0 {
                self.carry_stamps(at, to, Some(transition));
            }
            self.finish_removal(transition.from, at, end, moved);
            self.ids.relocate(entity, to);
            Moved { to, lost: end }
        }
    }

    /// Copies a row's stamps within its table, or else along `transition`.
    #[cold]
    fn carry_stamps(&mut self, from: Location, to: Location, transition: Option<&Transition>) {
        let chunks = &mut self.tables.chunks;
        let width = chunks[to.chunk()].strips.len();
        let mut carry = |(source, column): (usize, usize)| {
            if chunks[to.chunk()].is_watched(column) {
                let stamps = chunks[from.chunk()].stamps(from.row(), source);
                chunks[to.chunk()].set_stamps(to.row(), column, stamps);
            }
        };
        match transition {
            Some(transition) => transition.kept.iter().for_each(|kept| carry((kept.from.into(), kept.to.into()))),
            None => (1..width).zip(1..width).for_each(carry),
        }
    }

    /// Drops the values in `columns` at `lost`.
    ///
    /// # Safety
    /// A removal has just left values there, which nobody has taken.
    pub(super) unsafe fn drop_lost(&self, lost: Location, columns: impl Iterator<Item = usize>, panics: &mut Panics) {
        let chunk = &self.tables.chunks[lost.chunk()];
        for column in columns {
            let value_type = &chunk.shape.columns[column].value_type;
            // SAFETY: the table no longer counts the value, so this is its only drop.
            unsafe { value_type.drop_values(chunk.row(lost.row()).value(column, value_type.size()), 1, panics) }
        }
    }
}
