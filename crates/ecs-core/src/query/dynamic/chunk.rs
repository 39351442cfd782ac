//! `DynamicChunks` and `DynamicChunk`: what a dynamic query yields.

use super::matcher::DynamicMatcher;
use crate::base::simd;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::query::columns::MatchList;
use crate::query::description::{Mode, Term};
use crate::query::run::{QueryContext, Run};
use crate::query::runs::Runs;
use crate::query::span::Span;
use crate::storage::{BLOCK_ROWS, Chunk, ComponentId, SparseColumn, Storage};
use crate::value::{Values, ValuesMut};
use alloc::format;
use core::any::type_name;
use core::{fmt, ptr};

/// The rows that a [`DynamicQuery`](crate::DynamicQuery) matches, in row order: whole chunks, or with a filter on
/// changes or a sparse component, runs of neighbouring rows.
#[must_use = "iterators do nothing until they are consumed"]
pub struct DynamicChunks<'w> {
    storage: &'w Storage,
    runs: Runs<'w, DynamicMatcher>,
    /// The chunk for which `prepare_for_runs` last completed.
    prepared: Option<&'w Chunk>,
}

impl<'w> DynamicChunks<'w> {
    /// # Safety
    /// - `matcher` was resolved for `context.storage`.
    /// - `list`, if given, was built by the same query for the current tables version of `context.storage`.
    /// - The query has passed `DynamicQuery::check`.
    /// - For `'w`, the matching rows are borrowable as the query's terms and filters.
    #[inline]
    pub(super) unsafe fn new(
        context: QueryContext<'w>,
        matcher: DynamicMatcher,
        list: Option<&'w MatchList<()>>,
    ) -> Self {
        // SAFETY: `matcher` and `list` are required to be valid for the storage. As the rows are borrowable, their only
        // writers are the `DynamicChunk`s that this iterator yields. Each writes only rows already yielded, and `next`
        // prepares a chunk before yielding a part of it.
        Self { storage: context.storage, runs: unsafe { Runs::new(context, matcher, list, Span::ALL) }, prepared: None }
    }

    /// Prepares each column that the query writes in the chunk of `run`, once for each chunk.
    ///
    /// A `DynamicChunk` calls `Chunk::write` only when a column is asked for. That can happen in any order and on any
    /// thread, even while this iterator reads the stamps of the chunk's later rows.
    #[inline]
    fn prepare_for_runs(&mut self, run: &Run<'w>) {
        if self.prepared.is_some_and(|prepared| ptr::eq(prepared, run.chunk)) {
            return;
        }
        let written = self.runs.matcher().terms().filter(|(term, _)| term.mode == Mode::Write);
        for column in written.filter_map(|(term, id)| Column::of(run.chunk, term, id)) {
            // SAFETY: runs are never empty, so the chunk has rows, and `column` is one of its columns. `new` requires
            // that nothing outside this iterator uses a written column, and no run of this chunk has been yielded yet.
            unsafe {
                match column {
                    Column::InTable(column) => _ = run.chunk.write(column, 0..0, run.context.now),
                    Column::Sparse(column) => _ = column.write_unmarked(0..0, run.chunk.len(), run.context.now),
                }
            }
        }
        // Set last: if a component's `clone` panics in the loop, the chunk's next run must prepare the columns again.
        self.prepared = Some(run.chunk);
    }
}

impl<'w> Iterator for DynamicChunks<'w> {
    type Item = DynamicChunk<'w>;

    #[inline]
    fn next(&mut self) -> Option<DynamicChunk<'w>> {
        let (run, ()) = self.runs.next()?;
        if run.rows.len() < run.chunk.len() {
            self.prepare_for_runs(&run);
        }
        Some(DynamicChunk { storage: self.storage, matcher: self.runs.matcher().clone(), run, taken: 0 })
    }

    #[inline]
    fn fold<B, Fold: FnMut(B, Self::Item) -> B>(self, init: B, fold: Fold) -> B {
        simd::fold(self, init, fold)
    }
}

impl fmt::Debug for DynamicChunks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunks").finish_non_exhaustive()
    }
}

/// The column of a term in one chunk.
#[derive(Clone, Copy)]
enum Column<'w> {
    InTable(usize),
    Sparse(&'w SparseColumn),
}

impl<'w> Column<'w> {
    #[inline]
    fn of(chunk: &'w Chunk, term: &Term, id: ComponentId) -> Option<Self> {
        match term.sparse_type() {
            Some(type_id) => chunk.sparse_column(type_id).map(Self::Sparse),
            None => chunk.column_of(id).map(Self::InTable),
        }
    }
}

/// Neighbouring rows of a [`DynamicQuery`](crate::DynamicQuery). The slices outlive the `DynamicChunk`, so several can
/// be held at once.
pub struct DynamicChunk<'w> {
    storage: &'w Storage,
    matcher: DynamicMatcher,
    run: Run<'w>,
    /// A bit for each column of the query that has been returned as a mutable slice.
    taken: u128,
}

impl<'w> DynamicChunk<'w> {
    /// The entities, one for each row.
    pub fn entities(&self) -> &'w [Entity] {
        &self.run.chunk.entities()[self.run.rows.clone()]
    }

    /// Whether the chunk has the column numbered `column`. Only an optional column can be missing, and reading or
    /// writing a missing column is an error.
    #[inline]
    pub fn has(&self, column: usize) -> bool {
        self.matcher.terms().nth(column).is_some_and(|(term, id)| self.held_column(term, id).is_some())
    }

    /// The column of `term`, if the rows have its component. The rows of a run agree on that.
    #[inline]
    fn held_column(&self, term: &Term, id: ComponentId) -> Option<Column<'w>> {
        let is_missing = |column: &Column<'_>| matches!(column, Column::Sparse(it) if !it.holds(self.run.rows.start));
        Column::of(self.run.chunk, term, id).filter(|column| !is_missing(column))
    }

    /// The column numbered `column`, which the query reads.
    pub fn read<T: 'static>(&self, column: usize) -> Result<&'w [T]> {
        let values = self.values(self.checked_column(column, false)?);
        values.as_slice().inspect(|values| prefetch(values)).ok_or_else(|| self.mismatch(column, type_name::<T>()))
    }

    /// Like [`read`](Self::read), for a [`BytesKey`](crate::BytesKey).
    #[inline]
    pub fn read_bytes(&self, column: usize) -> Result<&'w [u8]> {
        self.values(self.checked_column(column, false)?)
            .as_bytes()
            .inspect(|bytes| prefetch(bytes))
            .ok_or_else(|| self.mismatch(column, "plain bytes"))
    }

    /// The column numbered `column`, which the query writes. The call marks every row changed, and succeeds only once
    /// for each column of a chunk.
    pub fn write<T: 'static>(&mut self, column: usize) -> Result<&'w mut [T]> {
        self.check_written_type(column, Values::as_slice::<T>, type_name::<T>())?;
        Ok(self.take_mut(column)?.into_slice().expect("the type was checked"))
    }

    /// Like [`write`](Self::write), for a [`BytesKey`](crate::BytesKey).
    #[inline]
    pub fn write_bytes(&mut self, column: usize) -> Result<&'w mut [u8]> {
        self.check_written_type(column, Values::as_bytes, "plain bytes")?;
        Ok(self.take_mut(column)?.into_bytes().expect("the type was checked"))
    }

    /// Checks the type of a written column before anything is marked.
    #[inline]
    fn check_written_type<T: 'static>(
        &self,
        column: usize,
        view: fn(Values<'w>) -> Option<&'w [T]>,
        given: &str,
    ) -> Result<()> {
        view(self.values(self.checked_column(column, true)?)).map(prefetch).ok_or_else(|| self.mismatch(column, given))
    }

    #[inline]
    fn values(&self, column: Column<'w>) -> Values<'w> {
        match column {
            Column::InTable(column) => self.run.chunk.values(column, self.run.rows.clone()),
            Column::Sparse(column) => column.values(self.run.rows.clone()),
        }
    }

    /// The query's `column` in the chunk. Fails if the column is missing, is already taken, or has a mode other than
    /// `writes` asks for.
    #[inline]
    fn checked_column(&self, column: usize, writes: bool) -> Result<Column<'w>> {
        let fault = match self.matcher.terms().nth(column).map(|(term, id)| (term.mode == Mode::Write, (term, id))) {
            None => "doesn't exist; columns count from 0, in the order of `read` and `write`",
            Some((true, _)) if !writes => "is written; get it with `write`",
            Some((false, _)) if writes => "is read-only; add it to the query with `write`",
            Some(_) if self.taken >> column & 1 == 1 => "was already taken from this chunk; keep the first slice",
            Some((_, (term, id))) => match self.held_column(term, id) {
                Some(column) => return Ok(column),
                None => "is optional, and these entities lack it; check with `has`",
            },
        };
        Err(WorldError::Invalid(format!("column {column} of the dynamic query {fault}")))
    }

    #[inline]
    fn take_mut(&mut self, column: usize) -> Result<ValuesMut<'w>> {
        let (found, run @ Run { chunk, rows, context, .. }) = (self.checked_column(column, true)?, &self.run);
        self.taken |= 1 << column;
        // SAFETY: `rows` is a run of `chunk` that has the column `found`, and lies in one block if that is sparse, so
        // the range is in the page. The slice is unique: `DynamicChunks::new` requires that the rows are borrowable and
        // that `check` found no second term for the column, runs don't overlap, and `taken` allows one call for each
        // run. If other runs share the chunk, `prepare_for_runs` has prepared the column.
        unsafe {
            let (values, first, value_type) = match found {
                Column::InTable(column) => (
                    chunk.write(column, rows.clone(), context.now),
                    rows.start,
                    chunk.archetype.columns[column].value_type,
                ),
                Column::Sparse(column) => {
                    let (block, stamps) = column.write_unmarked(rows.clone(), chunk.len(), context.now);
                    run.mark(stamps);
                    (block, rows.start % BLOCK_ROWS, column.info.value_type)
                }
            };
            Ok(ValuesMut::new(values.as_ptr().add(first * value_type.size()), rows.len(), value_type))
        }
    }

    #[cold]
    #[inline]
    fn mismatch(&self, column: usize, given: &str) -> WorldError {
        let (term, _) = self.matcher.terms().nth(column).expect("`checked_column` found the column");
        self.storage.registry().get(self.storage.registry().id(&term.component)).mismatch(given.into())
    }
}

#[inline(always)]
fn prefetch<T>(values: &[T]) {
    simd::prefetch(values.as_ptr(), 0..values.len());
}

impl fmt::Debug for DynamicChunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunk").field("rows", &self.entities().len()).finish_non_exhaustive()
    }
}
