//! Visits the chunks of the tables that match, in row order.

use super::columns::{ColumnSet, MatchList};
use crate::storage::{Chunk, NONE, TableMeta, Tables};
use core::mem::MaybeUninit;
use core::ops::Range;

/// Beyond this many chunks, a world's small tables no longer stay in cache between loops.
const MANY_CHUNKS: usize = 2048;
/// How many tables ahead a loop then looks.
const WINDOW: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Walk<'w, C: ColumnSet> {
    chunks: &'w [Chunk],
    listed: &'w MatchList<C>,
    /// Among many chunks, the list starts here and comes a window at a time.
    later: &'w MatchList<C>,
    /// Tables that have yet to be tested, if there is no list.
    unlisted: &'w [TableMeta],
    /// The next chunk of the current table. Unless it is `NONE`, `columns` is set.
    next: u32,
    columns: MaybeUninit<C>,
}

impl<'w, C: ColumnSet> Walk<'w, C> {
    /// Walks the `listed` tables, or all of them.
    ///
    /// # Safety
    /// The list was made for the layout of `tables`.
    #[inline(always)]
    pub unsafe fn new(tables: &'w Tables, listed: Option<&'w MatchList<C>>) -> Self {
        let (listed, unlisted) = listed.map_or((&[][..], tables.metas()), |listed| (listed, &[][..]));
        let (listed, later) = listed.split_at(if tables.chunks().len() > MANY_CHUNKS { 0 } else { listed.len() });
        Self { chunks: tables.chunks(), listed, later, unlisted, next: NONE, columns: MaybeUninit::uninit() }
    }

    /// A walk that hasn't begun, kept to the tables with these numbers.
    #[inline(always)]
    pub fn narrowed(self, tables: Range<u32>) -> Self {
        let place = |table: u32| self.unlisted.len().min(table as usize);
        let unlisted = &self.unlisted[place(tables.start)..place(tables.end)];
        let [listed, later] = [self.listed, self.later].map(|list| listed_in(list, self.chunks, tables.clone()));
        Self { listed, later, unlisted, ..self }
    }

    #[inline(always)]
    pub fn stop(&mut self) {
        (self.listed, self.later, self.unlisted, self.next) = (&[], &[], &[], NONE);
    }

    /// The next chunk, which may have no rows. `matches` tests a table by one of its chunks.
    #[inline(always)]
    pub fn next(&mut self, matches: impl Fn(&Chunk) -> Option<C>) -> Option<(&'w Chunk, C)> {
        let number = if self.next == NONE {
            self.enter_table(matches)?
        } else {
            // It is small tables that feel the cost of a step.
            core::hint::cold_path();
            self.next
        };
        // SAFETY: the number is that of a table's first chunk, or follows from one, and `columns` was set there.
        let (chunk, columns) = unsafe { (self.chunks.get_unchecked(number as usize), self.columns.assume_init()) };
        self.next = chunk.next;
        Some((chunk, columns))
    }

    #[inline(always)]
    fn enter_table(&mut self, matches: impl Fn(&Chunk) -> Option<C>) -> Option<u32> {
        let (first, columns) = match self.listed.split_off_first() {
            Some(&listed) => listed,
            None => loop {
                // Kept queries are the ones that run often.
                core::hint::cold_path();
                if let Some((&listed, rest)) = self.later.split_first() {
                    (self.listed, self.later) = rest.split_at(rest.len().min(WINDOW - 1));
                    // Where most tables are empty, looking ahead would cost more than passing them.
                    if self.chunks[listed.0 as usize].len() > 0 {
                        prefetch_tables(self.later, self.chunks);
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
    let place = |table: u32| listed.partition_point(|&(first, _)| chunks[first as usize].table < table);
    &listed[place(tables.start)..place(tables.end)]
}

/// A table's values lie behind two cache misses, which are taken a window apart.
#[inline(never)]
fn prefetch_tables<C: ColumnSet>(upcoming: &MatchList<C>, chunks: &[Chunk]) {
    for (place, (first, columns)) in upcoming.iter().take(2 * WINDOW).enumerate() {
        match &chunks[*first as usize] {
            chunk if chunk.len() == 0 => {}
            chunk if place < WINDOW => columns.for_each(|column| chunk.prefetch_values(column)),
            chunk => columns.for_each(|column| chunk.prefetch_column(column)),
        }
    }
}

/// These tables may not match, and others may be writing them, so their values are out of reach.
#[inline(never)]
fn prefetch_untested(upcoming: &[TableMeta], chunks: &[Chunk]) {
    if let Some(far) = upcoming.get(WINDOW) {
        chunks[far.first as usize].prefetch_columns();
    }
}
