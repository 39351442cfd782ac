//! Finds the runs of rows that a query matches. Every way of iterating is built on this.

use super::data::{QueryData, Run, names_disabled};
use super::filter::{Block, QueryFilter};
use super::span::Span;
use crate::storage::{Storage, Table, Writer};
use core::marker::PhantomData;

/// The part of a query that doesn't depend on its types.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'w> {
    pub storage: &'w Storage,
    /// The matching tables in order, if they are known.
    pub tables: Option<&'w [u32]>,
    pub since: u64,
    pub now: u64,
}

impl<'w> Scope<'w> {
    /// For a query that is not kept.
    #[inline]
    pub fn passing(storage: &'w Storage) -> Self {
        Self { storage, tables: None, since: 0, now: storage.tracking().now() }
    }

    #[inline(always)]
    pub fn writer(&self) -> Writer<'w> {
        Writer { tracking: self.storage.tracking(), now: self.now }
    }
}

/// The component ids of a query, in one world.
pub(crate) struct Ids<D: QueryData, F: QueryFilter> {
    pub data: D::Ids,
    pub filter: F::Ids,
    types: PhantomData<fn() -> D>,
}

impl<D: QueryData, F: QueryFilter> Clone for Ids<D, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: QueryData, F: QueryFilter> Copy for Ids<D, F> {}

impl<D: QueryData, F: QueryFilter> Ids<D, F> {
    #[inline]
    pub fn new(storage: &Storage) -> Self {
        Self { data: D::ids(storage), filter: F::ids(storage), types: PhantomData }
    }

    #[inline(always)]
    pub fn cast<E: QueryData<Ids = D::Ids>>(self) -> Ids<E, F> {
        Ids { data: self.data, filter: self.filter, types: PhantomData }
    }

    #[inline(always)]
    pub fn matches(&self, table: &Table) -> bool {
        D::matches(&self.data, table)
            && F::matches(&self.filter, table)
            && (!table.is_disabled || names_disabled::<D>() || F::names_disabled())
    }
}

pub(crate) struct Runs<'w, D: QueryData, F: QueryFilter> {
    pub ids: Ids<D, F>,
    scope: Scope<'w>,
    /// The places in `scope.tables`, or the tables, still to visit.
    next_table: usize,
    end_table: usize,
    /// Where the walk ends in the last of them.
    last_row: usize,
    table: Option<&'w Table>,
    row: usize,
    end_row: usize,
    /// The rows from `row` up to `scanned` that pass the filter, lowest bit first.
    passing: u64,
    scanned: usize,
}

impl<D: QueryData, F: QueryFilter> Clone for Runs<'_, D, F> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Runs<'w, D, F> {
    /// # Safety
    /// `ids` and `scope.tables` are right for the storage, and nothing else writes what `F` watches
    /// in the rows not yet yielded.
    #[inline(always)]
    pub unsafe fn new(scope: Scope<'w>, ids: Ids<D, F>) -> Self {
        let end_table = scope.tables.map_or(scope.storage.tables().len(), <[u32]>::len);
        let last_row = usize::MAX;
        Self { ids, scope, next_table: 0, end_table, last_row, table: None, row: 0, end_row: 0, passing: 0, scanned: 0 }
    }

    /// Narrows a walk that hasn't begun.
    #[inline]
    pub fn within(mut self, Span { first, last }: Span) -> Self {
        let place = |table: usize| match self.scope.tables {
            Some(tables) => tables.partition_point(|&listed| (listed as usize) < table),
            None => table.min(self.end_table),
        };
        (self.next_table, self.end_table) = (place(first.table as usize), place(last.table as usize + 1));
        if self.next_table < self.end_table {
            if self.table_at(self.end_table - 1) == last.table as usize {
                self.last_row = last.row as usize;
            }
            if self.table_at(self.next_table) == first.table as usize {
                self.enter_next_table();
                self.row = first.row as usize;
            }
        }
        self
    }

    #[inline(always)]
    fn table_at(&self, place: usize) -> usize {
        // SAFETY: callers pass a place below `end_table`.
        self.scope.tables.map_or(place, |tables| unsafe { *tables.get_unchecked(place) as usize })
    }

    #[inline(always)]
    fn enter_next_table(&mut self) {
        // SAFETY: listed tables exist, and so do those below `end_table` when there is no list.
        let table = unsafe { self.scope.storage.tables().get_unchecked(self.table_at(self.next_table)) };
        self.next_table += 1;
        let limit = if self.next_table == self.end_table { self.last_row } else { usize::MAX };
        let matches = self.scope.tables.is_some() || self.ids.matches(table);
        self.end_row = if matches { table.len().min(limit) } else { 0 };
        (self.table, self.row, self.scanned) = (Some(table), 0, 0);
    }

    /// How many rows are left, before any filter on changes.
    pub fn most_rows(&self) -> usize {
        let (mut rest, mut rows) = (self.clone(), 0);
        loop {
            rows += rest.end_row.saturating_sub(rest.row);
            if rest.next_table >= rest.end_table {
                return rows;
            }
            rest.enter_next_table();
        }
    }

    pub fn count_rows(self) -> usize {
        if F::PER_ROW { self.map(|run| run.rows.len()).sum() } else { self.most_rows() }
    }

    /// Looks at the next rows up to `end`, all in one chunk.
    #[inline(always)]
    fn scan(&mut self, table: &Table, end: usize) {
        let (chunk, first) = table.split_row(self.row);
        let count = (end - self.row).min(64);
        let block = Block { table, chunk, rows: first..first + count, since: self.scope.since };
        (self.passing, self.scanned) = if F::may_pass(&self.ids.filter, &block) {
            // SAFETY: promised to `new`.
            (unsafe { F::mask(&self.ids.filter, &block) } & (u64::MAX >> (64 - count)), self.row + count)
        } else {
            (0, end)
        };
    }

    #[inline(always)]
    fn pass_over(&mut self, rows: u32) {
        self.passing = self.passing.unbounded_shr(rows);
        self.row += rows as usize;
    }

    /// Moves past the next run of passing rows before `end`, and returns where it starts.
    #[inline(always)]
    fn next_passing(&mut self, table: &Table, end: usize) -> Option<usize> {
        if self.row >= self.scanned {
            self.scan(table, end);
        }
        if self.passing == 0 {
            self.row = self.scanned;
            return None;
        }
        self.pass_over(self.passing.trailing_zeros());
        let start = self.row;
        loop {
            self.pass_over(self.passing.trailing_ones());
            if self.row < self.scanned || self.row == end {
                return Some(start);
            }
            self.scan(table, end);
        }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for Runs<'w, D, F> {
    type Item = Run<'w>;

    /// A run is never empty.
    #[inline(always)]
    fn next(&mut self) -> Option<Run<'w>> {
        loop {
            while self.row >= self.end_row {
                if self.next_table >= self.end_table {
                    return None;
                }
                self.enter_next_table();
            }
            // SAFETY: `end_row` is 0 until a table is entered.
            let table = unsafe { self.table.unwrap_unchecked() };
            let end = self.end_row.min((self.row | (table.chunk_rows() - 1)) + 1);
            let start =
                if F::PER_ROW { self.next_passing(table, end) } else { Some(core::mem::replace(&mut self.row, end)) };
            if let Some(start) = start {
                let (chunk, first) = table.split_row(start);
                return Some(Run {
                    table,
                    chunk,
                    rows: first..first + (self.row - start),
                    writer: self.scope.writer(),
                });
            }
        }
    }
}
