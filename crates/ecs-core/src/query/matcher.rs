//! `Matcher`: decides which tables and rows of one world a query matches.

use super::columns::ColumnSet;
use super::description::{ResolvedTest, all_or_none};
use super::run::QueryContext;
use super::window::ChangeWindow;
use crate::storage::{BLOCK_ROWS, Chunk, Table};
use core::any::TypeId;
use core::cell::Cell;
use core::ops::Range;

/// A query whose components have been resolved to their ids in one world.
///
/// An implementation supplies only the query's terms and tests. The rules of matching are the provided methods, so
/// typed and dynamic queries share them.
pub(crate) trait Matcher: Clone {
    type Columns: ColumnSet;

    /// The indexes of the data's columns in the table of `chunk`, or `None` if the table lacks a required component.
    /// Any table may hold a sparse one.
    fn data_columns(&self, chunk: &Chunk) -> Option<Self::Columns>;

    /// Whether one of the data's terms is `Disabled`.
    fn data_names_disabled(&self) -> bool;

    /// Whether some test of the filter reads change marks, so that rows of one table may differ.
    fn reads_changes(&self) -> bool;

    /// Whether some term or test is a sparse component, so that rows of one table may differ.
    fn names_sparse(&self) -> bool;

    /// Calls `visit` for each term that is a sparse component, with its type and whether it is optional.
    fn for_each_sparse_term(&self, visit: impl FnMut(TypeId, bool));

    /// Joins what `mask` gives for the data's sparse components in `chunk`: with `&` where the data needs them all, and
    /// with `|` where it needs one.
    fn join_sparse_terms(&self, chunk: &Chunk, mask: impl Fn(TypeId) -> u64) -> u64;

    /// Calls `mask` for every test of the filter, and joins the results with `&` and `|` as the filter joins the tests.
    fn join_tests(&self, mask: impl Fn(ResolvedTest) -> u64) -> u64;

    /// Whether a term or a test names `Disabled`. Otherwise the query skips disabled entities.
    #[inline(always)]
    fn names_disabled(&self) -> bool {
        let is_named = Cell::new(self.data_names_disabled());
        self.join_tests(
            #[inline(always)]
            |test| {
                is_named.set(is_named.get() | test.names_disabled);
                0
            },
        );
        is_named.get()
    }

    /// Where the data's columns are in the table of `chunk`, or `None` unless that table matches.
    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns> {
        let columns = self.data_columns(chunk)?;
        let is_visible = !chunk.is_disabled || self.names_disabled();
        (is_visible
            && self.join_tests(
                #[inline(always)]
                |test| test.table_mask(chunk),
            ) != 0)
            .then_some(columns)
    }

    fn matches(&self, table: Table<'_>) -> bool {
        self.columns(table.first_chunk()).is_some()
    }

    /// The reader's `context`, adjusted for this query: a query that visits disabled rows has skipped none of them.
    #[inline(always)]
    fn effective_context<'w>(&self, context: QueryContext<'w>) -> QueryContext<'w> {
        let passes_disabled = |test: ResolvedTest| all_or_none(!test.names_disabled || test.test.needs_component());
        let visits_disabled = self.names_disabled() && self.join_tests(passes_disabled) != 0;
        QueryContext {
            window: if visits_disabled { context.window.with_none_skipped() } else { context.window },
            ..context
        }
    }

    /// Whether rows of one table may differ in whether they match.
    #[inline(always)]
    fn tests_rows(&self) -> bool {
        self.reads_changes() || self.names_sparse()
    }

    /// A bit for each block of `chunk` in which some row may match. `chunk` must match and not be empty.
    #[inline(always)]
    fn block_mask(&self, chunk: &Chunk, window: ChangeWindow<'_>) -> u64 {
        let by_data = self.join_sparse_terms(chunk, |type_id| chunk.occupied_blocks(type_id));
        by_data
            & self.tested_window(window).block_mask(
                chunk,
                #[inline(always)]
                |since| {
                    self.join_tests(
                        #[inline(always)]
                        |test| test.block_mask(chunk, since),
                    )
                },
            )
    }

    /// A bit for some blocks of `chunk` in which every row matches, and holds none of the data's sparse components.
    #[inline(always)]
    fn whole_block_mask(&self, chunk: &Chunk) -> u64 {
        let mut whole = self.join_tests(
            #[inline(always)]
            |test| test.whole_block_mask(chunk),
        );
        self.for_each_sparse_term(
            #[inline(always)]
            |type_id, is_optional| whole &= if is_optional { !chunk.occupied_blocks(type_id) } else { 0 },
        );
        whole & self.join_sparse_terms(chunk, |_| 0)
    }

    /// A bit for each row, in the block of `row`, that differs from the row before in the data's sparse components.
    #[inline(always)]
    fn breaks(&self, chunk: &Chunk, row: usize) -> u64 {
        let mut breaks = 0;
        self.for_each_sparse_term(|type_id, is_optional| {
            let held = if is_optional { chunk.held_in_block(type_id, row) } else { 0 };
            breaks |= held ^ held << 1;
        });
        breaks
    }

    /// A bit for each of `rows`, which lie in one block, that matches. Further bits are arbitrary. `chunk` must match.
    ///
    /// # Safety
    /// - During the call, nothing writes or mutably borrows `rows` of a column whose change marks the filter reads.
    #[inline(always)]
    unsafe fn row_mask(&self, chunk: &Chunk, rows: Range<usize>, window: ChangeWindow<'_>) -> u64 {
        let by_data = self.join_sparse_terms(
            chunk,
            #[inline(always)]
            |type_id| chunk.held_in_block(type_id, rows.start) >> (rows.start % BLOCK_ROWS),
        );
        by_data
            & self.tested_window(window).row_mask(
                chunk,
                rows,
                #[inline(always)]
                |some_rows, since| {
                    self.join_tests(
                        #[inline(always)]
                        // SAFETY: `ChangeWindow::row_mask` passes only subranges of `rows`, and this function requires
                        // that `rows` have no writer in any column whose marks a test reads.
                        |test| unsafe { test.row_mask(chunk, some_rows.clone(), since) },
                    )
                },
            )
    }

    /// Lets the compiler see that the rows which a reader has skipped matter only to tests of change marks.
    #[inline(always)]
    fn tested_window<'w>(&self, window: ChangeWindow<'w>) -> ChangeWindow<'w> {
        if self.reads_changes() { window } else { window.with_none_skipped() }
    }
}
