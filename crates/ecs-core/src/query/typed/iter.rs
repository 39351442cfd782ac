//! `QueryIter` and `QueryChunks`: the rows of a typed query, one by one and as slices.

use super::data::{ColumnsOf, QueryData, ReadOnlyQueryData};
use super::filter::{ArchetypeFilter, QueryFilter};
use super::matcher::TypedMatcher;
use crate::base::simd;
use crate::query::run::{ALL_ROWS, Run};
use crate::query::runs::Runs;
use crate::query::span::tile_rows;
use crate::storage::set_bits;
use core::iter::FusedIterator;
use core::mem::{self, MaybeUninit};
use core::ops::Range;
use core::{fmt, hint};

/// The rows of a query, in row order.
///
/// `for_each`, `fold`, `sum` and the others that are built on `fold` run a vectorised loop over
/// each chunk, which is often several times faster than a `for` loop.
#[must_use = "iterators do nothing until they are consumed"]
pub struct QueryIter<'w, D: QueryData, F: QueryFilter = ()> {
    runs: Runs<'w, TypedMatcher<D, F>>,
    /// The cursor of the current run. Initialized whenever `rows` isn't empty or `picked` isn't 0.
    cursor: MaybeUninit<D::Cursor>,
    rows: Range<usize>,
    /// In a run with gaps, `rows` is empty and starts at the run's block, and this has a bit for each row that is left.
    picked: u64,
}

// SAFETY: only `cursor` isn't `Send`. Its pointers act as `&` or `&mut` borrows of the remaining rows, and components
// are `Send + Sync`.
unsafe impl<D: QueryData, F: QueryFilter> Send for QueryIter<'_, D, F> {}
// SAFETY: through `&self`, only `clone` gives access to rows. `clone` needs `D: ReadOnlyQueryData`, and components are
// `Sync`.
unsafe impl<D: QueryData, F: QueryFilter> Sync for QueryIter<'_, D, F> {}

impl<'w, D: QueryData, F: QueryFilter> QueryIter<'w, D, F> {
    const NAMES_SPARSE: bool = TypedMatcher::<D, F>::NAMES_SPARSE;
    /// Whether the runs that `next` opens may have gaps. Changed rows are mostly scattered, and a `for` loop
    /// isn't vectorised, so it opens a block once rather than each run of consecutive rows.
    const PICKS_ROWS: bool = Self::NAMES_SPARSE || F::READS_CHANGES;

    /// # Safety
    /// - The rows of `runs` are borrowable as `D` while the iterator or any of its items lives.
    /// - If something else uses other rows of a column that `D` writes in a chunk of `runs`, that column is prepared.
    #[inline(always)]
    pub(super) unsafe fn new(runs: Runs<'w, TypedMatcher<D, F>>) -> Self {
        Self { runs, cursor: MaybeUninit::uninit(), rows: 0..0, picked: 0 }
    }

    /// Copies the iterator. Unless `D` is read-only, `self` must not be advanced afterwards, or items would alias.
    #[inline(always)]
    fn duplicate(&self) -> Self {
        Self { runs: self.runs.clone(), cursor: self.cursor, rows: self.rows.clone(), picked: self.picked }
    }

    #[inline(always)]
    fn open(&mut self, (run, columns): (Run<'w>, ColumnsOf<D>)) {
        // SAFETY: `runs` yielded `run` with the `columns` of its table, and runs don't overlap. `new` requires that the
        // rows are borrowable, and that a column shared with others is prepared. If this iterator has yielded other
        // rows of the chunk, it opened the columns then.
        self.cursor.write(unsafe { D::open(&columns, &run) });
        if Self::PICKS_ROWS && run.picked != ALL_ROWS {
            (self.rows, self.picked) = (run.block_start()..run.block_start(), run.picked);
        } else {
            self.rows = run.rows;
        }
    }

    /// The next row if `PICKS_ROWS`. It has been opened.
    #[inline(always)]
    fn next_picked_row(&mut self) -> Option<usize> {
        loop {
            if self.rows.start != self.rows.end {
                self.rows.start += 1;
                return Some(self.rows.start - 1);
            } else if self.picked != 0 {
                let row = self.rows.start + self.picked.trailing_zeros() as usize;
                self.picked &= self.picked - 1;
                return Some(row);
            }
            hint::cold_path();
            let run = if Self::NAMES_SPARSE { self.runs.next_picked() } else { self.runs.next_changed() }?;
            self.open(run);
        }
    }

    /// `fold_inline` for a query that names a sparse component.
    #[inline(always)]
    fn fold_sparse<B>(mut self, mut folded: B, mut fold: impl FnMut(B, D::Item) -> B) -> B {
        loop {
            let cursor = self.cursor;
            // SAFETY: the rows of `rows` and `picked` are in the opened run, so `cursor` is initialized, and haven't
            // been fetched. `new` requires that a row stays borrowable while its item lives.
            unsafe {
                for row in self.rows.clone() {
                    folded = fold(folded, D::item(cursor.assume_init_ref(), row));
                }
                for bit in set_bits(mem::take(&mut self.picked)) {
                    folded = fold(folded, D::item(cursor.assume_init_ref(), self.rows.start + bit));
                }
            }
            let Some(run) = self.runs.next_picked() else { return folded };
            self.open(run);
        }
    }

    /// Like `fold_inline`, with a separate loop for each [tile](tile_rows). The iterator must not have been advanced,
    /// or the rest of its current run is skipped.
    #[inline(always)]
    pub(crate) fn fold_tiles<B>(mut self, mut folded: B, mut fold: impl FnMut(B, D::Item) -> B) -> B {
        let mut next = if Self::NAMES_SPARSE { self.runs.next_picked() } else { self.runs.next() };
        while let Some((run, columns)) = next {
            // SAFETY: `runs` yielded `run` with the `columns` of its table, and runs don't overlap. `new` requires that
            // the rows are borrowable, and that a column shared with others is prepared. If this loop has visited other
            // rows of the chunk, it opened the columns then.
            let cursor = unsafe { D::open(&columns, &run) };
            if Self::NAMES_SPARSE && run.picked != ALL_ROWS {
                for bit in set_bits(run.picked) {
                    // SAFETY: the row is in the opened run and is fetched once. `new` requires that it stays borrowable
                    // while the item lives.
                    folded = fold(folded, unsafe { D::item(&cursor, run.block_start() + bit) });
                }
                next = self.runs.next_picked();
                continue;
            }
            let (mut start, last_in_tile) = (run.rows.start, tile_rows(run.chunk.len()) - 1);
            loop {
                let end = run.rows.end.min((start | last_in_tile) + 1);
                // SAFETY: `start < run.rows.end`, since runs are never empty and the loop ends when the two are equal.
                // Also `start < (start | last_in_tile) + 1`. `end` is the smaller of these bounds.
                unsafe { hint::assert_unchecked(start < end) };
                for row in start..end {
                    // SAFETY: `row` is in the opened run and is fetched once, since tiles don't overlap. `new` requires
                    // that the row stays borrowable while the item lives.
                    folded = fold(folded, unsafe { D::item(&cursor, row) });
                }
                start = end;
                if start == run.rows.end {
                    break;
                }
            }
            next = if Self::NAMES_SPARSE { self.runs.next_picked() } else { self.runs.next_after_first() };
        }
        folded
    }

    /// The loop of `fold`. It is always inlined, so it is compiled for the caller's instruction set.
    #[inline(always)]
    fn fold_inline<B>(mut self, mut folded: B, mut fold: impl FnMut(B, D::Item) -> B) -> B {
        if Self::NAMES_SPARSE {
            return self.fold_sparse(folded, fold);
        }
        for bit in set_bits(if Self::PICKS_ROWS { self.picked } else { 0 }) {
            // SAFETY: `next` has opened the run of `picked`, so `cursor` is initialized, and has yet to fetch these
            // rows. `new` requires that a row stays borrowable while its item lives.
            folded = fold(folded, unsafe { D::item(self.cursor.assume_init_ref(), self.rows.start + bit) });
        }
        if self.rows.is_empty() {
            let Some(run) = self.runs.next() else { return folded };
            self.open(run);
        }
        loop {
            // SAFETY: either `rows` wasn't empty on entry, or `open` has just stored a run, and runs are never empty.
            // `cursor` is initialized whenever `rows` isn't empty.
            let cursor = unsafe {
                hint::assert_unchecked(self.rows.start < self.rows.end);
                self.cursor.assume_init()
            };
            for row in self.rows.clone() {
                // SAFETY: `row` is in the opened run and hasn't been fetched. `new` requires that the row stays
                // borrowable while the item lives.
                folded = fold(folded, unsafe { D::item(&cursor, row) });
            }
            let Some(run) = self.runs.next_after_first() else { return folded };
            self.open(run);
        }
    }
}

impl<D: QueryData, F: QueryFilter> Iterator for QueryIter<'_, D, F> {
    type Item = D::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<D::Item> {
        let () = D::CHECK;
        if Self::PICKS_ROWS {
            let row = self.next_picked_row()?;
            // SAFETY: `row` is in the opened run, so `cursor` is initialized, and is returned once. `new` requires that
            // it stays borrowable while the item lives.
            return Some(unsafe { D::item(self.cursor.assume_init_ref(), row) });
        }
        if self.rows.start == self.rows.end {
            hint::cold_path();
            let run = self.runs.next()?;
            self.open(run);
        }
        let row = self.rows.start;
        self.rows.start += 1;
        // SAFETY: runs are never empty, so `row` was in `rows` and `cursor` is initialized. `row` has left `rows`, so
        // it is fetched once. `new` requires that the row stays borrowable while the item lives.
        Some(unsafe { D::item(self.cursor.assume_init_ref(), row) })
    }

    #[inline(always)]
    fn fold<B, Fold: FnMut(B, D::Item) -> B>(self, init: B, fold: Fold) -> B {
        let () = D::CHECK;
        // Captured by reference, or the AVX2 and the baseline call would each copy the iterator.
        let this = &self;
        simd::dispatch(
            #[inline(always)]
            move || this.duplicate().fold_inline(init, fold),
        )
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let opened = self.rows.len() + self.picked.count_ones() as usize;
        // Counting would scan the change marks a second time.
        if F::READS_CHANGES {
            return (opened, Some(opened + self.runs.max_rows_left()));
        }
        let left = opened + self.runs.clone().count_rows();
        (left, Some(left))
    }
}

impl<D: QueryData, F: ArchetypeFilter> ExactSizeIterator for QueryIter<'_, D, F> {}
impl<D: QueryData, F: QueryFilter> FusedIterator for QueryIter<'_, D, F> {}

impl<D: ReadOnlyQueryData, F: QueryFilter> Clone for QueryIter<'_, D, F> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for QueryIter<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}

/// The rows of a query as slices, one run of matching rows at a time. The slices of a sparse component have at most 64
/// rows.
#[must_use = "iterators do nothing until they are consumed"]
pub struct QueryChunks<'w, D: QueryData, F: QueryFilter = ()>(Runs<'w, TypedMatcher<D, F>>);

impl<'w, D: QueryData, F: QueryFilter> QueryChunks<'w, D, F> {
    /// # Safety
    /// - The rows of `runs` are borrowable as `D` while the iterator or any of its slices lives.
    /// - Nothing else uses a column that `D` writes in a chunk of `runs` during that time.
    #[inline]
    pub(super) unsafe fn new(runs: Runs<'w, TypedMatcher<D, F>>) -> Self {
        Self(runs)
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for QueryChunks<'w, D, F> {
    type Item = D::Slice<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let () = D::CHECK;
        let (run, columns) = self.0.next()?;
        // SAFETY: `Runs::next` yielded `run` with the `columns` of its table, and its rows agree on their sparse
        // components. Runs don't overlap, so each row is fetched once. `new` requires that the rows are borrowable.
        // Other rows of a written column can be in use only through this iterator's earlier runs, which opened the
        // column.
        Some(unsafe { D::slice(&D::open(&columns, &run), run.rows) })
    }

    #[inline]
    fn fold<B, Fold: FnMut(B, Self::Item) -> B>(self, init: B, fold: Fold) -> B {
        let () = D::CHECK;
        simd::fold(self, init, fold)
    }
}

impl<D: QueryData, F: QueryFilter> FusedIterator for QueryChunks<'_, D, F> {}

impl<D: QueryData, F: QueryFilter> fmt::Debug for QueryChunks<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
