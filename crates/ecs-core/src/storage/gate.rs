//! The gate that every write passes: it copies a page that a snapshot shares, and marks the change.

use super::chunk::{Chunk, ChunkColumn, SHARED};
use super::marks::{ChangeMarks, Mark};
use super::transition::Transition;
use crate::value::ValueType;
use core::ops::Range;
use core::ptr::{self, NonNull};

impl ChunkColumn {
    /// # Safety
    /// The page holds `len` values of `value_type`, which nothing borrows if it is shared.
    #[cold]
    unsafe fn make_unique(&mut self, value_type: &ValueType, len: usize, per_row: bool) {
        // SAFETY: the caller's promise; a page that isn't shared stays where it is.
        unsafe { self.page.make_unique(value_type, len, 0) };
        if self.is_watched() {
            let marks = self.marks.get_or_insert_default();
            if per_row {
                marks.make_own_rows(len);
            }
        }
    }
}

impl Chunk {
    /// The write gate: unshares the page, marks `rows` changed, and returns the page's first value.
    ///
    /// With no rows, it prepares the page to be written by several threads with that `now`.
    ///
    /// # Safety
    /// The chunk has rows, these among them, and that column, and nothing else uses these rows. If
    /// another thread uses others, the page is prepared. If this one does, the page has passed the gate.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, column: usize, rows: Range<usize>, now: u64) -> NonNull<u8> {
        // SAFETY: the caller's promise, for all these calls.
        unsafe {
            if self.is_gated(column) {
                core::hint::cold_path();
                self.pass_gate(column, rows, now);
            }
            self.read(column)
        }
    }

    /// [`Self::write`] for a lookup, which marks a row of a page that is ready for it without a call.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    pub(crate) unsafe fn write_row(&self, column: usize, row: usize, now: u64) -> NonNull<u8> {
        // SAFETY: the caller's promise, and the row's stamp is writable where it is written.
        unsafe {
            if self.gates() != 0 {
                let strip = self.strip(column).get();
                match &strip.marks {
                    Some(marks) if marks.has_own_rows(row + 1) && !strip.page.is_shared() => marks.mark_row(row, now),
                    _ => return self.write(column, row..row + 1, now),
                }
            }
            self.read(column)
        }
    }

    /// # Safety
    /// The chunk has rows, and that column.
    #[inline(always)]
    unsafe fn is_gated(&self, column: usize) -> bool {
        // SAFETY: the caller's promise.
        let strip = || unsafe { self.strip(column) }.get();
        self.gates() != 0 && {
            core::hint::cold_path();
            strip().is_watched() || strip().page.is_shared()
        }
    }

    /// # Safety
    /// As for [`Self::write`].
    #[inline(never)]
    unsafe fn pass_gate(&self, column: usize, rows: Range<usize>, now: u64) {
        let is_whole = rows.end - rows.start == self.len();
        // SAFETY: the caller's promise. Unless the chunk is whole, `unshare_column` makes the rows'
        // stamps writable, and those of `rows` are the caller's alone.
        unsafe {
            let Some(marks) = self.unshare_column(column, !is_whole) else { return };
            if is_whole {
                return marks.set_all(Mark::Changed, now);
            }
            let stamps = marks.open_rows(self.or_all(rows.clone()), now);
            rows.for_each(|row| stamps.add(row).write(now));
        }
    }

    /// Like [`Self::write`], but leaves the marking of `rows` to the caller: it also returns the
    /// chunk's change stamps, or null if nobody watches them.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    pub(crate) unsafe fn write_unmarked(&self, column: usize, rows: Range<usize>, now: u64) -> (NonNull<u8>, *mut u64) {
        // SAFETY: the caller's promise, and `unshare_column` makes the rows' stamps writable.
        unsafe {
            let marks = if self.is_gated(column) { self.unshare_column(column, true) } else { None };
            let stamps = marks.map_or(ptr::null_mut(), |marks| marks.open_rows(self.or_all(rows), now));
            (self.read(column), stamps)
        }
    }

    #[inline(always)]
    fn or_all(&self, rows: Range<usize>) -> Range<usize> {
        if rows.is_empty() { 0..self.len() } else { rows }
    }

    /// Unshares a page, and returns its marks if it is watched. It changes the strip only if that is needed.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    unsafe fn unshare_column(&self, column: usize, per_row: bool) -> Option<&ChangeMarks> {
        // SAFETY: the caller's promise.
        let strip = unsafe { self.strip(column) };
        let has_marks = match &strip.get().marks {
            Some(marks) => !per_row || marks.has_own_rows(self.len()),
            None => !strip.get().is_watched(),
        };
        if !has_marks || strip.get().page.is_shared() {
            // SAFETY: the page hasn't passed the gate in this way, so nothing else uses the strip.
            unsafe {
                strip.get_unchecked().make_unique(&self.archetype.columns[column].value_type, self.len(), per_row)
            };
        }
        strip.get().marks.as_deref()
    }

    /// The marks of a column, unless none of its rows has any. Panics if the chunk has no pages.
    #[inline(always)]
    pub(crate) fn marks(&self, column: usize) -> Option<&ChangeMarks> {
        self.columns[column].get().marks.as_deref()
    }

    /// Runs the user's `clone`, which may panic, so a change calls it before it alters anything.
    pub(super) fn unshare(&mut self) {
        if *self.gates.get_mut() & SHARED != 0 {
            (0..self.columns.len()).for_each(|column| self.unshare_page(column));
            *self.gates.get_mut() &= !SHARED;
        }
    }

    /// Like `unshare`, for a transition that moves no row.
    #[inline]
    pub(super) fn unshare_written(&mut self, transition: &Transition) {
        transition.written.iter().for_each(|written| self.unshare_page(written.column.into()));
    }

    #[inline]
    fn unshare_page(&mut self, column: usize) {
        let page = &mut self.columns[column].get_mut().page;
        if page.is_shared() {
            // SAFETY: the page holds `len` values of its column, and the chunk is borrowed mutably.
            unsafe { page.make_unique(&self.archetype.columns[column].value_type, self.len as usize, 0) }
        }
    }
}
