//! `Runs`: finds the runs of rows that a query matches. Every way of iterating is built on it.

use super::columns::MatchList;
use super::matcher::Matcher;
use super::run::{ALL_ROWS, QueryContext, Run, bits};
use super::span::{Extent, Span};
use super::walk::Walk;
use crate::storage::{BLOCK_ROWS, Chunk, take_lowest_run};
use core::mem::{self, MaybeUninit};
use core::ops::Range;

/// An iterator over the runs of rows that `M` matches, in row order. Runs are never empty and never overlap.
///
/// `next` yields consecutive rows that agree on which of the data's sparse components they hold. If the query names a
/// sparse component, `next_picked` is quicker. A caller keeps to one of the two.
pub(crate) struct Runs<'w, M: Matcher> {
    matcher: M,
    walk: Walk<'w, M::Columns>,
    /// With the `Matcher::effective_window`.
    context: QueryContext<'w>,
    /// The current chunk and the query's columns in it. Initialized whenever `rows` isn't empty.
    chunk: MaybeUninit<(&'w Chunk, M::Columns)>,
    /// The rows to visit in `chunk`. If the matcher tests rows, `rows` stays fixed, and `blocks` and `passing` track
    /// progress.
    rows: Range<usize>,
    /// A bit for each block that is yet to be scanned.
    blocks: u64,
    /// The `Matcher::whole_block_mask`, if the query names a sparse component.
    whole: u64,
    /// A bit for each row that passes and is yet to be visited, in the block that starts at row `block_start`.
    passing: u64,
    block_start: usize,
}

impl<M: Matcher> Clone for Runs<'_, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { matcher: self.matcher.clone(), rows: self.rows.clone(), ..*self }
    }
}

impl<'w, M: Matcher> Runs<'w, M> {
    /// # Safety
    /// - `matcher` was resolved for `context.storage`.
    /// - `list`, if given, was built by the same query for the current tables version of `context.storage`.
    /// - While the iterator is in use, nothing writes or mutably borrows a row of `span` that is yet to be yielded, in
    ///   a column whose change marks the filter reads.
    /// - If another thread writes other rows of such a column in a chunk of `span`, that column is prepared.
    #[inline(always)]
    pub unsafe fn new(
        context: QueryContext<'w>,
        matcher: M,
        list: Option<&'w MatchList<M::Columns>>,
        span: Span,
    ) -> Self {
        let (storage, context) = (context.storage, matcher.effective_context(context));
        // SAFETY: this function requires that `list` was built for the current tables version of `storage`.
        let (walk, chunk) = (unsafe { Walk::new(storage.tables(), list) }, MaybeUninit::uninit());
        let (rows, blocks, whole, passing, block_start) = Default::default();
        let mut runs = Self { matcher, walk, context, chunk, rows, blocks, whole, passing, block_start };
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
        if self.matcher.tests_rows() && !rows.is_empty() {
            let covered = bits(rows.start / BLOCK_ROWS..rows.end.div_ceil(BLOCK_ROWS));
            self.blocks = self.matcher.block_mask(chunk.0, self.context.window) & covered;
            if self.matcher.names_sparse() {
                self.whole = self.matcher.whole_block_mask(chunk.0);
            }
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

    /// An upper bound on the number of rows left. The bound is exact unless the matcher tests rows.
    pub fn max_rows_left(&self) -> usize {
        let mut rest = self.clone();
        self.rows.len() + core::iter::from_fn(|| rest.next_chunk()).map(|(chunk, _)| chunk.len()).sum::<usize>()
    }

    pub fn count_rows(mut self) -> usize {
        if self.matcher.names_sparse() {
            core::iter::from_fn(|| self.next_picked()).map(|(run, _)| run.len()).sum()
        } else if self.matcher.reads_changes() {
            self.map(|(run, _)| run.rows.len()).sum()
        } else {
            self.max_rows_left()
        }
    }

    /// Moves the lowest block in `blocks` into `passing`. `blocks` must not be 0.
    #[inline(always)]
    fn scan_next_block(&mut self) {
        self.block_start = self.blocks.trailing_zeros() as usize * BLOCK_ROWS;
        self.blocks &= self.blocks - 1;
        let rows = self.rows.start.max(self.block_start)..self.rows.end.min(self.block_start + BLOCK_ROWS);
        let in_block = rows.start - self.block_start..rows.end - self.block_start;
        // SAFETY: only `enter` sets bits in `blocks`, and `enter` also initializes `chunk`. Each block is scanned once,
        // before any of its rows is yielded, and `new` requires that rows yet to be yielded have no writer.
        let passing = unsafe { self.matcher.row_mask(self.chunk.assume_init().0, rows, self.context.window) };
        self.passing = passing << in_block.start & bits(in_block);
    }

    /// The next run of rows in `chunk` that pass the change filter, or an empty range.
    #[inline(always)]
    fn next_passing(&mut self) -> Range<usize> {
        while self.passing == 0 {
            if self.blocks == 0 {
                return 0..0;
            }
            self.scan_next_block();
        }
        let start = self.block_start + self.passing.trailing_zeros() as usize;
        loop {
            // Adding the lowest bit carries through its run, and sets the bit just after.
            let carried = self.passing.wrapping_add(self.passing & self.passing.wrapping_neg());
            let end = self.block_start + carried.trailing_zeros() as usize;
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

    /// The next run in the current chunk.
    #[inline(always)]
    fn next_in_chunk(&mut self) -> Option<(Run<'w>, M::Columns)> {
        let rows = if self.matcher.reads_changes() { self.next_passing() } else { mem::take(&mut self.rows) };
        // SAFETY: `rows` is non-empty only after a call of `enter`, which initializes `chunk`.
        let (chunk, columns) = (!rows.is_empty()).then(|| unsafe { self.chunk.assume_init() })?;
        Some((Run::new(chunk, rows, self.context), columns))
    }

    /// Like `next`, for a query that has a change filter and names no sparse component, but the scattered rows of a
    /// block make one run with gaps. A caller may mix the two.
    #[inline(always)]
    pub fn next_changed(&mut self) -> Option<(Run<'w>, M::Columns)> {
        while self.passing == 0 {
            if self.blocks == 0 {
                let (chunk, columns) = self.next_chunk()?;
                self.enter((chunk, columns), 0..chunk.len());
            } else {
                self.scan_next_block();
            }
        }
        let in_block = self.passing.trailing_zeros() as usize..BLOCK_ROWS - self.passing.leading_zeros() as usize;
        if self.passing == bits(in_block.clone()) {
            return self.next_in_chunk();
        }
        let rows = self.block_start + in_block.start..self.block_start + in_block.end;
        // SAFETY: `passing` has bits only after a call of `enter`, which initializes `chunk`.
        let (chunk, columns) = unsafe { self.chunk.assume_init() };
        Some((Run { chunk, rows, picked: mem::take(&mut self.passing), context: self.context }, columns))
    }

    /// The next run of a query that names a sparse component. It has gaps unless it is made of whole blocks, and lies
    /// in one block if a row holds one of the data's sparse components.
    #[inline(always)]
    pub fn next_picked(&mut self) -> Option<(Run<'w>, M::Columns)> {
        loop {
            if self.blocks == 0 {
                let (chunk, columns) = self.next_chunk()?;
                self.enter((chunk, columns), 0..chunk.len());
                continue;
            }
            let (blocks, picked) = if self.whole >> self.blocks.trailing_zeros() & 1 == 1 {
                (take_lowest_run(&mut self.blocks, !self.whole, 0), ALL_ROWS)
            } else {
                self.scan_next_block();
                (self.block_start / BLOCK_ROWS..self.block_start / BLOCK_ROWS + 1, mem::take(&mut self.passing))
            };
            if picked != 0 {
                let rows = self.rows.start.max(blocks.start * BLOCK_ROWS)..self.rows.end.min(blocks.end * BLOCK_ROWS);
                // SAFETY: only `enter` sets bits in `blocks`, and `enter` also initializes `chunk`.
                let (chunk, columns) = unsafe { self.chunk.assume_init() };
                return Some((Run { chunk, rows, picked, context: self.context }, columns));
            }
        }
    }

    /// `next` for a query that names a sparse component: divides the runs of `next_picked`.
    #[inline(always)]
    fn next_without_gaps(&mut self) -> Option<(Run<'w>, M::Columns)> {
        if self.passing == 0 {
            let (run, columns) = self.next_picked()?;
            if run.picked == ALL_ROWS && self.whole >> (run.rows.start / BLOCK_ROWS) & 1 == 1 {
                return Some((run, columns));
            }
            self.passing = run.picked;
        }
        // SAFETY: `passing` has bits only after a call of `next_picked` that yielded a run of `chunk`.
        let (chunk, columns) = unsafe { self.chunk.assume_init() };
        let breaks = self.matcher.breaks(chunk, self.block_start);
        Some((Run::new(chunk, take_lowest_run(&mut self.passing, breaks, self.block_start), self.context), columns))
    }

    /// Like `next`, but correct only after a first run was yielded, and if the query names no sparse component. Without
    /// a change filter every later run is a whole chunk, so loops over small tables have little to keep in registers.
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
                return Some((Run::new(chunk, 0..chunk.len(), self.context), columns));
            }
        }
    }
}

impl<'w, M: Matcher> Iterator for Runs<'w, M> {
    type Item = (Run<'w>, M::Columns);

    /// A run is never empty.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.matcher.names_sparse() {
            return self.next_without_gaps();
        }
        if !self.matcher.reads_changes()
            && let Some(run) = self.next_in_chunk()
        {
            return Some(run);
        }
        self.next_after_first()
    }
}
