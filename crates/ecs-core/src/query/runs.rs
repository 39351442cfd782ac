//! Finds the runs of rows that a query matches. Every way of iterating is built on this.

use super::data::{QueryData, Run};
use super::filter::QueryFilter;
use super::matcher::{Columns, Matcher};
use super::span::{Extent, Span};
use super::walk::Walk;
use super::window::ChangeWindow;
use crate::storage::{BLOCK_ROWS, Chunk, Storage};
use core::mem::{self, MaybeUninit};
use core::ops::Range;

/// The part of a query that doesn't depend on its types.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'w> {
    pub storage: &'w Storage,
    pub window: ChangeWindow<'w>,
    pub now: u64,
}

impl<'w> Scope<'w> {
    /// For a query that is not kept.
    #[inline]
    pub fn passing(storage: &'w Storage) -> Self {
        Self { storage, window: ChangeWindow::new(0, None), now: storage.tracking().now() }
    }
}

pub(crate) struct Runs<'w, D: QueryData, F: QueryFilter> {
    matcher: Matcher<'w, D, F>,
    walk: Walk<'w, Columns<D>>,
    window: ChangeWindow<'w>,
    now: u64,
    /// Set whenever `rows` isn't empty.
    chunk: MaybeUninit<(&'w Chunk, Columns<D>)>,
    /// The rows to visit in that chunk. A filter on changes leaves them as they are, and goes by the rest.
    rows: Range<usize>,
    /// A bit for each block that is yet to be scanned.
    blocks: u64,
    /// A bit for each row that passes and is yet to be visited, in the block that starts at `scanned`.
    passing: u64,
    scanned: usize,
}

impl<D: QueryData, F: QueryFilter> Clone for Runs<'_, D, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { rows: self.rows.clone(), ..*self }
    }
}

/// The bits in `range`, which isn't empty.
#[inline(always)]
fn bits(range: Range<usize>) -> u64 {
    u64::MAX << range.start & u64::MAX >> (BLOCK_ROWS - range.end)
}

impl<'w, D: QueryData, F: QueryFilter> Runs<'w, D, F> {
    /// # Safety
    /// `matcher` is right for the storage, and nothing else writes what `F` watches in the rows of
    /// `span` not yet yielded. Other threads write their chunks only if those were prepared.
    #[inline(always)]
    pub unsafe fn new(Scope { storage, window, now }: Scope<'w>, matcher: Matcher<'w, D, F>, span: Span) -> Self {
        // SAFETY: the caller's promise.
        let (walk, chunk) = (unsafe { Walk::new(storage.tables(), matcher.listed) }, MaybeUninit::uninit());
        let window = matcher.window(window);
        let mut runs = Self { matcher, walk, window, now, chunk, rows: 0..0, blocks: 0, passing: 0, scanned: 0 };
        match span.0 {
            Extent::All => {}
            Extent::Tables { start, end } => runs.walk = walk.narrowed(start..end),
            Extent::Rows { chunk, start, end } => {
                runs.walk.stop();
                if let Some(chunk) = storage.tables().chunks().get(chunk as usize)
                    && let Some(columns) = matcher.columns(chunk)
                {
                    runs.enter((chunk, columns), start as usize..chunk.len().min(end as usize));
                }
            }
        }
        runs
    }

    #[inline(always)]
    fn enter(&mut self, chunk: (&'w Chunk, Columns<D>), rows: Range<usize>) {
        if F::PER_ROW && !rows.is_empty() {
            let covered = bits(rows.start / BLOCK_ROWS..rows.end.div_ceil(BLOCK_ROWS));
            self.blocks =
                self.window.blocks(chunk.0, |since| F::blocks(&self.matcher.filter, chunk.0, since)) & covered;
        }
        (self.chunk, self.rows) = (MaybeUninit::new(chunk), rows);
    }

    #[inline(always)]
    fn next_chunk(&mut self) -> Option<(&'w Chunk, Columns<D>)> {
        self.walk.next(
            #[inline(always)]
            |chunk| self.matcher.columns(chunk),
        )
    }

    /// No fewer than the rows that are left, and exact unless the filter looks at changes.
    pub fn most_rows(&self) -> usize {
        let mut rest = self.clone();
        self.rows.len() + core::iter::from_fn(|| rest.next_chunk()).map(|(chunk, _)| chunk.len()).sum::<usize>()
    }

    pub fn count_rows(self) -> usize {
        if F::PER_ROW { self.map(|(run, _)| run.rows.len()).sum() } else { self.most_rows() }
    }

    /// Needs a bit in `blocks`.
    #[inline(always)]
    fn scan_next_block(&mut self) {
        self.scanned = self.blocks.trailing_zeros() as usize * BLOCK_ROWS;
        self.blocks &= self.blocks - 1;
        let rows = self.rows.start.max(self.scanned)..self.rows.end.min(self.scanned + BLOCK_ROWS);
        let places = rows.start - self.scanned..rows.end - self.scanned;
        // SAFETY: there are blocks only where there are rows, and the rest was promised to `new`.
        let passing = unsafe {
            let chunk = self.chunk.assume_init().0;
            self.window.rows(chunk, rows, |rows, since| F::rows(&self.matcher.filter, chunk, rows, since))
        };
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
    fn next_in_chunk(&mut self) -> Option<(Run<'w>, Columns<D>)> {
        let rows = if F::PER_ROW { self.next_passing() } else { mem::take(&mut self.rows) };
        // SAFETY: where there are rows, it is set.
        let (chunk, columns) = (!rows.is_empty()).then(|| unsafe { self.chunk.assume_init() })?;
        Some((Run::new(chunk, rows, self.now), columns))
    }

    /// Like `next`, once that has been called. Without a filter on changes, a run is then
    /// always a whole chunk, so loops over small tables have little to keep in registers.
    #[inline(always)]
    pub fn next_after_first(&mut self) -> Option<(Run<'w>, Columns<D>)> {
        loop {
            if F::PER_ROW
                && let Some(run) = self.next_in_chunk()
            {
                return Some(run);
            }
            let (chunk, columns) = self.next_chunk()?;
            if F::PER_ROW {
                self.enter((chunk, columns), 0..chunk.len());
            } else if chunk.len() > 0 {
                return Some((Run::new(chunk, 0..chunk.len(), self.now), columns));
            }
        }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for Runs<'w, D, F> {
    type Item = (Run<'w>, Columns<D>);

    /// A run is never empty.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if !F::PER_ROW
            && let Some(run) = self.next_in_chunk()
        {
            return Some(run);
        }
        self.next_after_first()
    }
}
