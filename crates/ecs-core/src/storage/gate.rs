//! The gate that every write passes: it copies a page that a snapshot shares, and marks the change.

use super::marks::{Mark, Marks, Tracking};
use super::table::{Column, SHARED, Strip, Table, WATCHED};
use core::ops::Range;

/// What a write is stamped with.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub tracking: &'a Tracking,
    pub now: u64,
}

impl Strip {
    /// # Safety
    /// The page holds `len` values of `column`, which nothing borrows if it is shared.
    #[cold]
    unsafe fn make_own(&mut self, column: &Column, len: usize, tracking: &Tracking, per_row: bool) {
        // SAFETY: the caller's promise; a page that isn't shared stays where it is.
        unsafe { self.page.make_own(&column.value_type, len, 0) };
        if tracking.is_watched(column.id) {
            let marks = self.marks.get_or_insert_default();
            if per_row {
                marks.make_own_rows(len);
            }
        }
    }
}

impl Table {
    /// The write gate: unshares the page, marks `rows` changed, and returns the page's first value.
    ///
    /// With no rows, it prepares the chunk to be written by several threads.
    ///
    /// # Safety
    /// The chunk has these rows and that column, and nothing else uses them. If other rows of this
    /// page are in use, it has passed the gate since it was last shared or watched.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, chunk: usize, column: usize, rows: Range<usize>, by: Writer<'_>) -> *mut u8 {
        // SAFETY: the caller's promise, for both calls.
        unsafe {
            if self.must_pass_gates(chunk, column) {
                core::hint::cold_path();
                self.pass_gates(chunk, column, rows, by.tracking, by.now);
            }
            self.read(chunk, column).cast_mut()
        }
    }

    /// # Safety
    /// The table has that chunk and that column.
    #[inline(always)]
    unsafe fn must_pass_gates(&self, chunk: usize, column: usize) -> bool {
        let gates = self.gates();
        // SAFETY: the caller's promise.
        gates != 0 && (gates & WATCHED != 0 || unsafe { self.strip(chunk, column) }.get().page.is_shared())
    }

    /// # Safety
    /// As for [`Self::write`].
    #[inline(never)]
    unsafe fn pass_gates(&self, chunk: usize, column: usize, rows: Range<usize>, tracking: &Tracking, now: u64) {
        let is_whole = rows.len() == self.chunk_len(chunk);
        // SAFETY: the caller's promise.
        let Some(marks) = (unsafe { self.own_strip(chunk, column, tracking, !is_whole) }) else { return };
        if is_whole {
            marks.set_all(Mark::Changed, now);
        } else if !rows.is_empty() {
            let stamps = marks.changed_rows(now);
            // SAFETY: `own_strip` made the stamps writable, and these rows are the caller's alone.
            rows.for_each(|row| unsafe { stamps.add(row).write(now) });
        }
    }

    /// Like [`Self::write`], but leaves the marking to the caller: it also returns the chunk's
    /// change stamps, or null if nobody watches them.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    pub(crate) unsafe fn write_unmarked(&self, chunk: usize, column: usize, by: Writer<'_>) -> (*mut u8, *mut u64) {
        // SAFETY: the caller's promise, for both calls.
        unsafe {
            let must_pass = self.must_pass_gates(chunk, column);
            let marks = if must_pass { self.own_strip(chunk, column, by.tracking, true) } else { None };
            let stamps = marks.map_or(core::ptr::null_mut(), |marks| marks.changed_rows(by.now));
            (self.read(chunk, column).cast_mut(), stamps)
        }
    }

    /// Unshares a page, and returns its marks if it is watched. It changes the strip only if that is needed.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    unsafe fn own_strip(&self, chunk: usize, column: usize, tracking: &Tracking, per_row: bool) -> Option<&Marks> {
        // SAFETY: the caller's promise.
        let (strip, len) = (unsafe { self.strip(chunk, column) }, self.chunk_len(chunk));
        let has_marks = match &strip.get().marks {
            Some(marks) => !per_row || marks.has_own_rows(len),
            None => !tracking.is_watched(self.columns[column].id),
        };
        if !has_marks || strip.get().page.is_shared() {
            // SAFETY: the page hasn't passed the gate in this way, so nothing else uses the strip.
            unsafe { strip.get_unchecked().make_own(&self.columns[column], len, tracking, per_row) };
        }
        strip.get().marks.as_deref()
    }

    /// Whether any row of the chunk may have that mark since then.
    #[inline]
    pub(crate) fn any_marked(&self, chunk: usize, column: usize, mark: Mark, since: u64) -> bool {
        let marks = &self.strips[chunk * self.width() + column].get().marks;
        since == 0 || marks.as_ref().is_some_and(|marks| marks.any_since(mark, since))
    }

    /// A bit for each of up to 64 `rows` that has that mark since then. Further bits are arbitrary.
    ///
    /// # Safety
    /// Nothing else writes these rows of the column.
    #[inline]
    pub(crate) unsafe fn marked(&self, chunk: usize, column: usize, rows: Range<usize>, mark: Mark, since: u64) -> u64 {
        match &self.strips[chunk * self.width() + column].get().marks {
            _ if since == 0 => u64::MAX,
            // SAFETY: stamps are written only along with their rows.
            Some(marks) => unsafe { marks.mask(mark, rows, since) },
            None => 0,
        }
    }

    /// Runs the user's `clone`, which may panic, so a change calls it before it alters anything.
    #[inline(always)]
    pub(super) fn unshare_chunk_of(&mut self, row: usize) {
        if *self.gates.get_mut() & SHARED != 0 {
            core::hint::cold_path();
            self.unshare_pages(row);
        }
    }

    #[inline(never)]
    fn unshare_pages(&mut self, row: usize) {
        let (chunk, width) = (self.split_row(row).0, self.width());
        if self.strips[chunk * width..][..width].iter().any(|strip| strip.get().page.is_shared()) {
            core::hint::cold_path();
            (0..width).for_each(|column| self.unshare_page(chunk, column));
        }
    }

    #[inline]
    pub(super) fn unshare_page(&mut self, chunk: usize, column: usize) {
        let (len, strip) = (self.chunk_len(chunk), chunk * self.width() + column);
        let page = &mut self.strips[strip].get_mut().page;
        if page.is_shared() {
            // SAFETY: the page holds `len` values of its column, and the table is borrowed mutably.
            unsafe { page.make_own(&self.columns[column].value_type, len, 0) }
        }
    }
}
