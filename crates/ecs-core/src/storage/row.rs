//! Moves single rows. Nothing here is generic, and nothing runs user code between the first byte
//! moved and the last location updated.

use super::ids::{Ids, Location};
use super::marks::{RowStamps, Tracking};
use super::sync_cell::SyncCell;
use super::table::{SHARED, Strip, Table, WATCHED};
use super::transition::Transition;
use crate::Entity;
use crate::panics::Panics;
use core::mem::MaybeUninit;
use core::ptr;

/// The address of a row, used or merely reserved. Valid until the table's pages change.
#[derive(Clone, Copy)]
pub(super) struct Row {
    strips: *const SyncCell<Strip>,
    offset: usize,
}

impl Row {
    /// # Safety
    /// The row is still valid, and its table has that column, with values of `size` bytes.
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

    /// The row `count` further on, in the same chunk.
    #[inline(always)]
    pub fn after(self, count: usize) -> Self {
        Self { offset: self.offset + count, ..self }
    }
}

impl Table {
    #[inline(always)]
    pub(super) fn row(&self, row: u32) -> Row {
        debug_assert!(row < self.capacity);
        let (chunk, offset) = self.split_row(row as usize);
        Row { strips: self.strips.as_ptr().wrapping_add(chunk * self.width()), offset }
    }

    /// Unshares what removing `row` will write.
    #[inline(always)]
    pub(super) fn prepare_removal(&mut self, row: u32) {
        if *self.gates.get_mut() & SHARED != 0 {
            self.unshare_chunk_of(row as usize);
            self.unshare_chunk_of(self.len() - 1);
        }
    }

    /// Takes `row` out by moving the last row into its place. Values that need dropping end up just
    /// past the new last row.
    ///
    /// # Safety
    /// `row` exists, and `prepare_removal` has been called for it.
    #[inline(always)]
    pub(super) unsafe fn remove_row(&mut self, row: u32, ids: &mut Ids, tracking: &Tracking) {
        let (hole, last) = (self.row(row), self.row(self.len - 1));
        // SAFETY: both rows exist and are unshared, and sizes are those of the columns.
        unsafe {
            let moved = *last.entity();
            *hole.entity() = moved;
            for (column, about) in self.columns.iter().enumerate().skip(1) {
                let size = about.value_type.size();
                fill_hole(hole.value(column, size), last.value(column, size), size, about.value_type.needs_drop());
            }
            self.finish_removal(row, moved, ids, tracking);
        }
    }

    /// Moves `row` to the end of `to`, and returns its number and address there. The columns that only `to` has
    /// are left for the caller to write. With `keep_lost`, the values that `to` has no column for
    /// end up just past the new last row.
    ///
    /// # Safety
    /// `row` exists, and `transition` leads from this table to `to`.
    #[inline(always)]
    pub(super) unsafe fn move_row(
        &mut self,
        row: u32,
        to: &mut Table,
        transition: &Transition,
        keep_lost: bool,
        ids: &mut Ids,
        tracking: &Tracking,
    ) -> (u32, Row) {
        self.prepare_removal(row);
        to.reserve(1);
        let new_row = to.len;
        let (hole, last, new) = (self.row(row), self.row(self.len - 1), to.row(new_row));
        // SAFETY: the three rows are unshared, and `transition` lists the columns of these tables.
        let (entity, moved) = unsafe {
            let (entity, moved) = (*hole.entity(), *last.entity());
            (*new.entity(), *hole.entity()) = (entity, moved);
            for kept in &*transition.kept {
                let (from, size) = (kept.from.into(), kept.size);
                copy_along([new.value(kept.to.into(), size), hole.value(from, size), last.value(from, size)], size);
            }
            for lost in &*transition.lost {
                let (from, size) = (lost.from.into(), lost.size);
                fill_hole(hole.value(from, size), last.value(from, size), size, keep_lost);
            }
            (entity, moved)
        };
        to.len += 1;
        if *to.gates.get_mut() & WATCHED != 0 {
            to.carry_stamps(self, row, transition, tracking);
        }
        self.finish_removal(row, moved, ids, tracking);
        ids.relocate(entity, Location { table: transition.to, row: new_row });
        (new_row, new)
    }

    #[inline(always)]
    fn finish_removal(&mut self, row: u32, moved: Entity, ids: &mut Ids, tracking: &Tracking) {
        if *self.gates.get_mut() & WATCHED != 0 {
            self.move_last_stamps(row, tracking);
        }
        ids.set_row(moved, row);
        self.len -= 1;
    }

    /// Drops the values in `columns` of the row just past the last.
    ///
    /// # Safety
    /// A removal has just left values there, which nobody has taken.
    #[inline]
    pub(super) unsafe fn drop_removed(&mut self, columns: impl Iterator<Item = usize>, panics: &mut Panics) {
        let removed = self.row(self.len);
        for column in columns {
            let value_type = &self.columns[column].value_type;
            // SAFETY: the table no longer counts the value, so this is its only drop.
            unsafe { value_type.drop_values(removed.value(column, value_type.size()), 1, panics) }
        }
    }

    /// Records that the rows from `first` on are in the table numbered `table`.
    pub(super) fn relocate_rows(&self, table: u32, first: u32, ids: &mut Ids) {
        let (first_chunk, mut skipped) = self.split_row(first as usize);
        let mut row = first;
        for entities in self.entity_chunks().skip(first_chunk) {
            for &entity in &entities[core::mem::take(&mut skipped)..] {
                ids.relocate(entity, Location { table, row });
                row += 1;
            }
        }
    }

    fn stamps(&self, row: u32, column: usize) -> RowStamps {
        let (chunk, offset) = self.split_row(row as usize);
        let marks = &self.strips[chunk * self.width() + column].get().marks;
        marks.as_ref().map_or_else(RowStamps::default, |marks| marks.get(offset))
    }

    fn set_stamps(&mut self, row: u32, column: usize, stamps: RowStamps) {
        let (chunk, offset) = self.split_row(row as usize);
        let (len, strip) = (self.chunk_len(chunk), chunk * self.width() + column);
        self.strips[strip].get_mut().marks.get_or_insert_default().set(offset, stamps, len);
    }

    #[cold]
    fn carry_stamps(&mut self, from: &Table, row: u32, transition: &Transition, tracking: &Tracking) {
        for kept in &*transition.kept {
            if tracking.is_watched(self.columns[usize::from(kept.to)].id) {
                self.set_stamps(self.len - 1, kept.to.into(), from.stamps(row, kept.from.into()));
            }
        }
    }

    #[cold]
    fn move_last_stamps(&mut self, row: u32, tracking: &Tracking) {
        for column in 1..self.width() {
            if tracking.is_watched(self.columns[column].id) {
                self.set_stamps(row, column, self.stamps(self.len - 1, column));
            }
        }
    }

    /// Marks what `transition` has written into `rows`.
    #[inline(always)]
    pub(super) fn stamp_written(&mut self, rows: core::ops::Range<u32>, transition: &Transition, tracking: &Tracking) {
        if *self.gates.get_mut() & WATCHED != 0 {
            self.stamp_watched(rows, transition, tracking);
        }
    }

    #[cold]
    fn stamp_watched(&mut self, rows: core::ops::Range<u32>, transition: &Transition, tracking: &Tracking) {
        let now = tracking.now();
        for written in transition.written.iter().filter(|written| tracking.is_watched(written.id)) {
            for row in rows.clone() {
                let added = if written.replaces { self.stamps(row, written.column.into()).added } else { now };
                self.set_stamps(row, written.column.into(), RowStamps { added, changed: now });
            }
        }
    }
}

/// Moves `last` into `hole`. With `keep`, what was in the hole goes to `last`.
///
/// # Safety
/// Both are valid for `size` bytes, and are the same or apart.
#[inline(always)]
unsafe fn fill_hole(hole: *mut u8, last: *mut u8, size: usize, keep: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if !keep {
            copy_along([hole, last], size);
        } else if hole != last {
            ptr::swap_nonoverlapping(hole.cast::<MaybeUninit<u8>>(), last.cast(), size);
        }
    }
}

/// Copies each value over the one before it, from the front. Short values, which most are, cost no call.
///
/// # Safety
/// All are valid for `size` bytes, and any two are the same or apart.
#[inline(always)]
unsafe fn copy_along<const N: usize>(values: [*mut u8; N], size: usize) {
    /// Covers `W` to `2 * W` bytes with two windows that may overlap.
    ///
    /// # Safety
    /// As for `copy_along`, with a size in that range.
    #[inline(always)]
    unsafe fn in_windows<const W: usize>(values: &[*mut u8], size: usize) {
        for pair in values.windows(2) {
            let window = |value: usize, offset: usize| pair[value].wrapping_add(offset).cast::<MaybeUninit<[u8; W]>>();
            // SAFETY: the windows lie inside the values, and need no alignment.
            unsafe { (*window(0, 0), *window(0, size - W)) = (*window(1, 0), *window(1, size - W)) }
        }
    }
    // SAFETY: the caller's promise, with each size in its window's range.
    unsafe {
        if size.wrapping_sub(8) <= 8 {
            in_windows::<8>(&values, size);
        } else if size < 8 {
            match size {
                4.. => in_windows::<4>(&values, size),
                2.. => in_windows::<2>(&values, size),
                1 => in_windows::<1>(&values, size),
                0 => {}
            }
        } else if size <= 32 {
            in_windows::<16>(&values, size);
        } else if size <= 64 {
            in_windows::<32>(&values, size);
        } else {
            values.windows(2).for_each(|pair| ptr::copy(pair[1], pair[0], size));
        }
    }
}
