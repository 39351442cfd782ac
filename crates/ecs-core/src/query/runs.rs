//! Finds the runs of rows that a query matches. Every way of iterating is built on this.

use super::data::{QueryData, Run};
use super::filter::{Block, QueryFilter};
use super::matcher::{Columns, Matcher};
use super::span::Span;
use crate::storage::{Storage, Table, Writer};
use core::mem::{self, MaybeUninit};

/// The part of a query that doesn't depend on its types.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'w> {
    pub storage: &'w Storage,
    pub since: u64,
    pub now: u64,
}

impl<'w> Scope<'w> {
    /// For a query that is not kept.
    #[inline]
    pub fn passing(storage: &'w Storage) -> Self {
        Self { storage, since: 0, now: storage.tracking().now() }
    }

    #[inline(always)]
    pub fn writer(&self) -> Writer<'w> {
        Writer { tracking: self.storage.tracking(), now: self.now }
    }
}

pub(crate) struct Runs<'w, D: QueryData, F: QueryFilter> {
    matcher: Matcher<'w, D, F>,
    scope: Scope<'w>,
    /// The places in the matcher's list, or the tables, still to visit.
    next_table: usize,
    end_table: usize,
    /// Where the walk ends in the last of them.
    last_row: usize,
    /// Set whenever `end_row` isn't 0.
    table: MaybeUninit<(&'w Table, Columns<D>)>,
    row: usize,
    end_row: usize,
    /// The rows from `row` up to `scanned` that pass the filter, lowest bit first.
    passing: u64,
    scanned: usize,
}

impl<D: QueryData, F: QueryFilter> Clone for Runs<'_, D, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Runs<'w, D, F> {
    /// # Safety
    /// `matcher` is right for the storage, and nothing else writes what `F` watches in the rows not
    /// yet yielded.
    #[inline(always)]
    pub unsafe fn new(scope: Scope<'w>, matcher: Matcher<'w, D, F>) -> Self {
        let end_table = matcher.listed.map_or(scope.storage.tables().len(), <[_]>::len);
        let (last_row, table) = (usize::MAX, MaybeUninit::uninit());
        Self { matcher, scope, next_table: 0, end_table, last_row, table, row: 0, end_row: 0, passing: 0, scanned: 0 }
    }

    /// Narrows a walk that hasn't begun.
    #[inline]
    pub fn narrow(&mut self, Span { first, last }: Span) {
        let (listed, count) = (self.matcher.listed, self.end_table);
        let table_at = |place: usize| listed.map_or(place, |listed| listed[place].0 as usize);
        let place_of = |table: usize| match listed {
            Some(listed) => listed.partition_point(|&(index, _)| (index as usize) < table),
            None => table.min(count),
        };
        (self.next_table, self.end_table) = (place_of(first.table as usize), place_of(last.table as usize + 1));
        if self.next_table < self.end_table {
            if table_at(self.end_table - 1) == last.table as usize {
                self.last_row = last.row as usize;
            }
            if table_at(self.next_table) == first.table as usize {
                self.enter_next_table();
                self.row = first.row as usize;
            }
        }
    }

    /// Needs `next_table < end_table`.
    #[inline(always)]
    fn enter_next_table(&mut self) {
        let (tables, place) = (self.scope.storage.tables(), self.next_table);
        // SAFETY: `end_table` is within the list, or within the tables if there is none, and listed tables exist.
        let found = unsafe {
            match self.matcher.listed {
                Some(listed) => {
                    let (index, columns) = *listed.get_unchecked(place);
                    Some((tables.get_unchecked(index as usize), columns))
                }
                None => {
                    let table = tables.get_unchecked(place);
                    self.matcher.columns(table).map(|columns| (table, columns))
                }
            }
        };
        (self.next_table, self.row, self.end_row, self.scanned) = (place + 1, 0, 0, 0);
        if let Some(found) = found {
            self.end_row = self.table.write(found).0.len();
            if self.next_table == self.end_table {
                core::hint::cold_path();
                self.end_row = self.end_row.min(self.last_row);
            }
        }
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
        if F::PER_ROW { self.map(|(run, _)| run.rows.len()).sum() } else { self.most_rows() }
    }

    /// Looks at the next rows up to `end`, all in one chunk.
    #[inline(always)]
    fn scan(&mut self, table: &Table, end: usize) {
        let (chunk, first) = table.split_row(self.row);
        let count = (end - self.row).min(64);
        let block = Block { table, chunk, rows: first..first + count, since: self.scope.since };
        (self.passing, self.scanned) = if F::may_pass(&self.matcher.filter, &block) {
            // SAFETY: promised to `new`.
            (unsafe { F::mask(&self.matcher.filter, &block) } & (u64::MAX >> (64 - count)), self.row + count)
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
    type Item = (Run<'w>, Columns<D>);

    /// A run is never empty.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let writer = self.scope.writer();
        loop {
            let is_in_table = self.row < self.end_row;
            if !is_in_table {
                if self.next_table >= self.end_table {
                    return None;
                }
                self.enter_next_table();
                if self.end_row == 0 {
                    continue;
                }
            }
            // SAFETY: `end_row` isn't 0.
            let (table, columns) = unsafe { self.table.assume_init() };
            // Where tables are small, the arithmetic below would cost as much as their rows.
            if !F::PER_ROW && !is_in_table && self.end_row <= table.chunk_rows() {
                self.row = self.end_row;
                return Some((Run { table, chunk: 0, rows: 0..self.end_row, writer }, columns));
            }
            let end = self.end_row.min((self.row | (table.chunk_rows() - 1)) + 1);
            let start = if F::PER_ROW { self.next_passing(table, end) } else { Some(mem::replace(&mut self.row, end)) };
            if let Some(start) = start {
                let (chunk, first) = table.split_row(start);
                return Some((Run { table, chunk, rows: first..first + (self.row - start), writer }, columns));
            }
        }
    }
}
