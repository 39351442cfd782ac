//! `QueryIter` and `QueryChunks`: the rows of a typed query, one by one and as slices.

use super::data::{ColumnsOf, QueryData, ReadOnlyQueryData};
use super::filter::{ArchetypeFilter, QueryFilter};
use super::matcher::TypedMatcher;
use crate::base::simd;
use crate::query::runs::{Run, Runs};
use crate::query::span::tile_rows;
use core::iter::FusedIterator;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::{fmt, hint};

/// The rows of a query, in row order.
///
/// `for_each`, `fold`, `sum` and the others that are built on `fold` run a vectorised loop over
/// each chunk, which is often several times faster than a `for` loop.
#[must_use = "iterators do nothing until they are consumed"]
pub struct QueryIter<'w, D: QueryData, F: QueryFilter = ()> {
    runs: Runs<'w, TypedMatcher<D, F>>,
    /// Open while `rows` isn't empty.
    cursor: MaybeUninit<D::Cursor>,
    rows: Range<usize>,
}

// SAFETY: the cursor stands for the items still to come, and components are `Send + Sync`.
unsafe impl<D: QueryData, F: QueryFilter> Send for QueryIter<'_, D, F> {}
// SAFETY: through `&`, only a read-only iterator gives any items.
unsafe impl<D: QueryData, F: QueryFilter> Sync for QueryIter<'_, D, F> {}

impl<'w, D: QueryData, F: QueryFilter> QueryIter<'w, D, F> {
    /// # Safety
    /// The caller has `D`'s access to these rows for as long as the items live.
    #[inline(always)]
    pub(super) unsafe fn new(runs: Runs<'w, TypedMatcher<D, F>>) -> Self {
        Self { runs, cursor: MaybeUninit::uninit(), rows: 0..0 }
    }

    /// Unless `D` is read-only, only one of the two may be used.
    #[inline(always)]
    fn duplicate(&self) -> Self {
        Self { runs: self.runs.clone(), cursor: self.cursor, rows: self.rows.clone() }
    }

    #[inline(always)]
    fn open(&mut self, (run, columns): (Run<'w>, ColumnsOf<D>)) {
        // SAFETY: the run's table matches, and the access was promised to `new`.
        self.cursor.write(unsafe { D::open(&columns, &run) });
        self.rows = run.rows;
    }

    /// Like `fold_here`, with a loop for each [tile](tile_rows). The iterator must not have been advanced.
    #[inline(always)]
    pub(crate) fn fold_tiles<B>(mut self, mut folded: B, mut fold: impl FnMut(B, D::Item) -> B) -> B {
        let mut next = self.runs.next();
        while let Some((run, columns)) = next {
            // SAFETY: `columns` are those of the run's table, and the caller of `new` has `D`'s access to its rows.
            let cursor = unsafe { D::open(&columns, &run) };
            let (mut start, last_in_tile) = (run.rows.start, tile_rows(run.chunk.len()) - 1);
            loop {
                let end = run.rows.end.min((start | last_in_tile) + 1);
                // SAFETY: runs are never empty, and the loop ends once `start` reaches the end of the run.
                unsafe { hint::assert_unchecked(start < end) };
                for row in start..end {
                    // SAFETY: `row` is in the opened run, and tiles don't overlap, so it is fetched once.
                    folded = fold(folded, unsafe { D::item(&cursor, row) });
                }
                start = end;
                if start == run.rows.end {
                    break;
                }
            }
            next = self.runs.next_after_first();
        }
        folded
    }

    /// `fold`, in the instruction set of the caller.
    #[inline(always)]
    fn fold_here<B>(mut self, mut folded: B, mut fold: impl FnMut(B, D::Item) -> B) -> B {
        if self.rows.is_empty() {
            let Some(run) = self.runs.next() else { return folded };
            self.open(run);
        }
        loop {
            // SAFETY: a run is open, and runs are never empty.
            let cursor = unsafe {
                hint::assert_unchecked(self.rows.start < self.rows.end);
                self.cursor.assume_init()
            };
            for row in self.rows.clone() {
                // SAFETY: the row is in that run, and it is passed only once.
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
        if self.rows.start == self.rows.end {
            hint::cold_path();
            let run = self.runs.next()?;
            self.open(run);
        }
        let row = self.rows.start;
        self.rows.start += 1;
        // SAFETY: runs are never empty, so the row is in the open run, and it is passed only once.
        Some(unsafe { D::item(self.cursor.assume_init_ref(), row) })
    }

    #[inline(always)]
    fn fold<B, Fold: FnMut(B, D::Item) -> B>(self, init: B, fold: Fold) -> B {
        let () = D::CHECK;
        // Borrowed, or each version would get a copy of it.
        let this = &self;
        simd::dispatch(
            #[inline(always)]
            move || this.duplicate().fold_here(init, fold),
        )
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let most = self.rows.len() + self.runs.most_rows();
        (if F::READS_CHANGES { self.rows.len() } else { most }, Some(most))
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

/// The rows of a query as slices, one run of matching rows at a time.
#[must_use = "iterators do nothing until they are consumed"]
pub struct QueryChunks<'w, D: QueryData, F: QueryFilter = ()>(Runs<'w, TypedMatcher<D, F>>);

impl<'w, D: QueryData, F: QueryFilter> QueryChunks<'w, D, F> {
    /// # Safety
    /// The caller has `D`'s access to these rows for as long as the slices live.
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
        // SAFETY: the run's table matches, runs don't overlap, and the access was promised to `new`.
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
