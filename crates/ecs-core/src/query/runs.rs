//! `Runs`: finds the runs of rows that a query matches. Every way of iterating is built on it.

use super::columns::MatchList;
use super::matcher::Matcher;
use super::span::{Extent, Span};
use super::walk::Walk;
use super::window::ChangeWindow;
use crate::base::simd;
use crate::storage::{BLOCK_ROWS, Chunk, Storage};
use core::mem::{self, MaybeUninit};
use core::ops::Range;
use core::ptr::NonNull;

/// Consecutive rows of one chunk.
pub struct Run<'w> {
    pub(crate) chunk: &'w Chunk,
    pub(crate) rows: Range<usize>,
    /// What writes are stamped with.
    pub(crate) now: u64,
    /// It has one row, which was looked up. The compiler sees this, and leaves out the code for the other case.
    pub(super) is_lookup: bool,
}

impl<'w> Run<'w> {
    #[inline(always)]
    pub(crate) fn new(chunk: &'w Chunk, rows: Range<usize>, now: u64) -> Self {
        Self { chunk, rows, now, is_lookup: false }
    }

    #[inline(always)]
    pub(crate) fn lookup(chunk: &'w Chunk, row: usize, now: u64) -> Self {
        Self { chunk, rows: row..row + 1, now, is_lookup: true }
    }

    #[inline(always)]
    pub(super) fn prefetched<T>(&self, page: NonNull<u8>) -> NonNull<T> {
        simd::prefetch(page.cast::<T>().as_ptr(), self.rows.clone());
        page.cast()
    }
}

/// The part of a query that doesn't depend on its types.
#[derive(Clone, Copy)]
pub(crate) struct QueryContext<'w> {
    pub storage: &'w Storage,
    pub window: ChangeWindow<'w>,
    pub now: u64,
}

impl<'w> QueryContext<'w> {
    /// For a query that remembers no earlier run.
    #[inline]
    pub fn uncached(storage: &'w Storage) -> Self {
        Self { storage, window: ChangeWindow::new(0, None), now: storage.tracking().now() }
    }
}

pub(crate) struct Runs<'w, M: Matcher> {
    matcher: M,
    walk: Walk<'w, M::Columns>,
    window: ChangeWindow<'w>,
    now: u64,
    /// Set whenever `rows` isn't empty.
    chunk: MaybeUninit<(&'w Chunk, M::Columns)>,
    /// The rows to visit in that chunk. A filter on changes leaves them as they are, and goes by the rest.
    rows: Range<usize>,
    /// A bit for each block that is yet to be scanned.
    blocks: u64,
    /// A bit for each row that passes and is yet to be visited, in the block that starts at `scanned`.
    passing: u64,
    scanned: usize,
}

impl<M: Matcher> Clone for Runs<'_, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { matcher: self.matcher.clone(), rows: self.rows.clone(), ..*self }
    }
}

/// The bits in `range`, which isn't empty.
#[inline(always)]
fn bits(range: Range<usize>) -> u64 {
    u64::MAX << range.start & u64::MAX >> (BLOCK_ROWS - range.end)
}

impl<'w, M: Matcher> Runs<'w, M> {
    /// # Safety
    /// `matcher` is right for the storage, and nothing else writes what `F` watches in the rows of
    /// `span` not yet yielded. Other threads write their chunks only if those were prepared.
    #[inline(always)]
    pub unsafe fn new(
        context: QueryContext<'w>,
        matcher: M,
        list: Option<&'w MatchList<M::Columns>>,
        span: Span,
    ) -> Self {
        let (QueryContext { storage, now, .. }, window) = (context, matcher.own_window(context.window));
        // SAFETY: the caller's promise.
        let (walk, chunk) = (unsafe { Walk::new(storage.tables(), list) }, MaybeUninit::uninit());
        let mut runs = Self { matcher, walk, window, now, chunk, rows: 0..0, blocks: 0, passing: 0, scanned: 0 };
        match span.0 {
            Extent::All => {}
            Extent::Tables { start, end } => runs.walk = walk.narrowed(start..end),
            Extent::Rows { chunk, start, end } => {
                runs.walk.stop();
                if let Some(chunk) = storage.tables().chunks().get(chunk as usize)
                    && let Some(columns) = runs.matcher.columns(chunk)
                {
                    runs.enter((chunk, columns), start as usize..chunk.len().min(end as usize));
                }
            }
        }
        runs
    }

    #[inline(always)]
    fn enter(&mut self, chunk: (&'w Chunk, M::Columns), rows: Range<usize>) {
        if self.matcher.reads_changes() && !rows.is_empty() {
            let covered = bits(rows.start / BLOCK_ROWS..rows.end.div_ceil(BLOCK_ROWS));
            self.blocks = self.matcher.block_mask(chunk.0, self.window) & covered;
        }
        (self.chunk, self.rows) = (MaybeUninit::new(chunk), rows);
    }

    #[inline(always)]
    fn next_chunk(&mut self) -> Option<(&'w Chunk, M::Columns)> {
        self.walk.next(
            #[inline(always)]
            |chunk| self.matcher.columns(chunk),
        )
    }

    pub fn matcher(&self) -> &M {
        &self.matcher
    }

    /// No fewer than the rows that are left, and exact unless the filter looks at changes.
    pub fn most_rows(&self) -> usize {
        let mut rest = self.clone();
        self.rows.len() + core::iter::from_fn(|| rest.next_chunk()).map(|(chunk, _)| chunk.len()).sum::<usize>()
    }

    pub fn count_rows(self) -> usize {
        if self.matcher.reads_changes() { self.map(|(run, _)| run.rows.len()).sum() } else { self.most_rows() }
    }

    /// Needs a bit in `blocks`.
    #[inline(always)]
    fn scan_next_block(&mut self) {
        self.scanned = self.blocks.trailing_zeros() as usize * BLOCK_ROWS;
        self.blocks &= self.blocks - 1;
        let rows = self.rows.start.max(self.scanned)..self.rows.end.min(self.scanned + BLOCK_ROWS);
        let places = rows.start - self.scanned..rows.end - self.scanned;
        // SAFETY: there are blocks only where there are rows, and the rest was promised to `new`.
        let passing = unsafe { self.matcher.row_mask(self.chunk.assume_init().0, rows, self.window) };
        self.passing = passing << places.start & bits(places);
    }

    /// The next run of rows in this chunk that pass the filter on changes, or none.
    #[inline(always)]
    fn next_passing(&mut self) -> Range<usize> {
        while self.passing == 0 {
            if self.blocks == 0 {
                return 0..0;
            }
            self.scan_next_block();
        }
        let start = self.scanned + self.passing.trailing_zeros() as usize;
        loop {
            // Adding the lowest bit carries through its run, and sets the bit just after.
            let carried = self.passing.wrapping_add(self.passing & self.passing.wrapping_neg());
            let end = self.scanned + carried.trailing_zeros() as usize;
            self.passing &= carried;
            if self.blocks == 0 || self.blocks.trailing_zeros() as usize * BLOCK_ROWS != end {
                return start..end;
            }
            self.scan_next_block();
            if self.passing & 1 == 0 {
                return start..end;
            }
        }
    }

    /// The next run, unless that is in another chunk.
    #[inline(always)]
    fn next_in_chunk(&mut self) -> Option<(Run<'w>, M::Columns)> {
        let rows = if self.matcher.reads_changes() { self.next_passing() } else { mem::take(&mut self.rows) };
        // SAFETY: where there are rows, it is set.
        let (chunk, columns) = (!rows.is_empty()).then(|| unsafe { self.chunk.assume_init() })?;
        Some((Run::new(chunk, rows, self.now), columns))
    }

    /// Like `next`, once that has been called. Without a filter on changes, a run is then
    /// always a whole chunk, so loops over small tables have little to keep in registers.
    #[inline(always)]
    pub fn next_after_first(&mut self) -> Option<(Run<'w>, M::Columns)> {
        loop {
            if self.matcher.reads_changes()
                && let Some(run) = self.next_in_chunk()
            {
                return Some(run);
            }
            let (chunk, columns) = self.next_chunk()?;
            if self.matcher.reads_changes() {
                self.enter((chunk, columns), 0..chunk.len());
            } else if chunk.len() > 0 {
                return Some((Run::new(chunk, 0..chunk.len(), self.now), columns));
            }
        }
    }
}

impl<'w, M: Matcher> Iterator for Runs<'w, M> {
    type Item = (Run<'w>, M::Columns);

    /// A run is never empty.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if !self.matcher.reads_changes()
            && let Some(run) = self.next_in_chunk()
        {
            return Some(run);
        }
        self.next_after_first()
    }
}
