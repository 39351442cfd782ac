//! `Walk`: visits the chunks of the tables that a query matches, in row order.

use super::columns::{ColumnSet, MatchList};
use crate::storage::{Chunk, NONE, TableMeta, Tables};
use core::mem::MaybeUninit;
use core::ops::Range;

/// Beyond this many chunks, a world's small tables no longer stay in cache between loops.
const MANY_CHUNKS: usize = 2048;
/// How many tables ahead a loop prefetches in a world of more than `MANY_CHUNKS` chunks.
const PREFETCH_TABLES: usize = 8;

/// A cursor over chunks, which takes its tables either from a cached `MatchList` or by testing every table.
#[derive(Clone, Copy)]
pub(super) struct Walk<'w, C: ColumnSet> {
    chunks: &'w [Chunk],
    listed: &'w MatchList<C>,
    /// With more than `MANY_CHUNKS` chunks the whole list starts here, and moves to `listed` in batches of
    /// `PREFETCH_TABLES`.
    deferred: &'w MatchList<C>,
    /// Tables that have yet to be tested, if there is no list.
    unlisted: &'w [TableMeta],
    /// The next chunk of the current table. `columns` is initialized unless `next` is `NONE`.
    next: u32,
    columns: MaybeUninit<C>,
}

impl<'w, C: ColumnSet> Walk<'w, C> {
    /// Walks the `listed` tables, or every table if `listed` is `None`.
    ///
    /// # Safety
    /// - `listed`, if given, was built for `tables.version()`, so each entry names the first chunk of one of `tables`.
    #[inline(always)]
    pub unsafe fn new(tables: &'w Tables, listed: Option<&'w MatchList<C>>) -> Self {
        let (listed, unlisted) = listed.map_or((&[][..], tables.metas()), |listed| (listed, &[][..]));
        let (listed, deferred) = listed.split_at(if tables.chunks().len() > MANY_CHUNKS { 0 } else { listed.len() });
        Self { chunks: tables.chunks(), listed, deferred, unlisted, next: NONE, columns: MaybeUninit::uninit() }
    }

    /// Restricts the walk to the tables with numbers in `tables`. `next` must not have been called.
    #[inline(always)]
    pub fn narrowed(self, tables: Range<u32>) -> Self {
        let index_of = |table: u32| self.unlisted.len().min(table as usize);
        let unlisted = &self.unlisted[index_of(tables.start)..index_of(tables.end)];
        let [listed, deferred] = [self.listed, self.deferred].map(|list| listed_in(list, self.chunks, tables.clone()));
        Self { listed, deferred, unlisted, ..self }
    }

    #[inline(always)]
    pub fn stop(&mut self) {
        (self.listed, self.deferred, self.unlisted, self.next) = (&[], &[], &[], NONE);
    }

    /// The next chunk, which may have no rows. `matches` tests a table by one of its chunks.
    #[inline(always)]
    pub fn next(&mut self, matches: impl Fn(&Chunk) -> Option<C>) -> Option<(&'w Chunk, C)> {
        let number = if self.next == NONE {
            self.enter_table(matches)?
        } else {
            // The cost of a step matters only for small tables, which have one chunk.
            core::hint::cold_path();
            self.next
        };
        // SAFETY: `number` is either a table's first chunk (from `tables`, or from a list that `new` requires to be
        // valid for `tables`) or a `Chunk::next` other than `NONE`, so it is in bounds. In both cases `enter_table` has
        // initialized `columns`.
        let (chunk, columns) = unsafe { (self.chunks.get_unchecked(number as usize), self.columns.assume_init()) };
        self.next = chunk.next;
        Some((chunk, columns))
    }

    #[inline(always)]
    fn enter_table(&mut self, matches: impl Fn(&Chunk) -> Option<C>) -> Option<u32> {
        let (first, columns) = match self.listed.split_off_first() {
            Some(&listed) => listed,
            None => loop {
                // The queries that run often are cached, and so have a list.
                core::hint::cold_path();
                if let Some((&listed, rest)) = self.deferred.split_first() {
                    (self.listed, self.deferred) = rest.split_at(rest.len().min(PREFETCH_TABLES - 1));
                    // Where most tables are empty, looking ahead would cost more than passing them.
                    if self.chunks[listed.0 as usize].len() > 0 {
                        prefetch_tables(self.deferred, self.chunks);
                    }
                    break listed;
                }
                let first = self.unlisted.split_off_first()?.first;
                if let Some(columns) = matches(&self.chunks[first as usize]) {
                    if self.chunks.len() > MANY_CHUNKS && self.chunks[first as usize].len() > 0 {
                        prefetch_untested(self.unlisted, self.chunks);
                    }
                    break (first, columns);
                }
            },
        };
        self.columns.write(columns);
        Some(first)
    }
}

#[inline(never)]
fn listed_in<'w, C>(listed: &'w MatchList<C>, chunks: &[Chunk], tables: Range<u32>) -> &'w MatchList<C> {
    let index_of = |table: u32| listed.partition_point(|&(first, _)| chunks[first as usize].table < table);
    &listed[index_of(tables.start)..index_of(tables.end)]
}

/// Reaching a table's values takes two dependent cache misses: the column, then the page. The column is prefetched one
/// batch before the page.
#[inline(never)]
fn prefetch_tables<C: ColumnSet>(upcoming: &MatchList<C>, chunks: &[Chunk]) {
    for (index, (first, columns)) in upcoming.iter().take(2 * PREFETCH_TABLES).enumerate() {
        match &chunks[*first as usize] {
            chunk if chunk.len() == 0 => {}
            chunk if index < PREFETCH_TABLES => columns.for_each(|column| chunk.prefetch_values(column)),
            chunk => columns.for_each(|column| chunk.prefetch_column(column)),
        }
    }
}

/// Prefetches only column metadata. The `upcoming` tables may not match and other threads may be writing them, so their
/// page pointers must not be read.
#[inline(never)]
fn prefetch_untested(upcoming: &[TableMeta], chunks: &[Chunk]) {
    if let Some(far) = upcoming.get(PREFETCH_TABLES) {
        chunks[far.first as usize].prefetch_columns();
    }
}
