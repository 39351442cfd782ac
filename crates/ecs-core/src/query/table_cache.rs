//! `TableCache`: the tables that a query matches, kept between runs.

use super::columns::MatchList;
use super::matcher::Matcher;
use crate::storage::Tables;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

/// How many refreshes a cache remembers. After a restore to before the oldest one, every table is tested again.
const HISTORY: usize = 64;

/// The tables that a query matches. The cache detects new tables, a restore or another world by comparing
/// `Tables::version`, and then tests only the tables that it hasn't seen.
#[derive(Debug)]
pub(super) struct TableCache<C> {
    list: Vec<(u32, C)>,
    /// The number of each table in `list`.
    numbers: Vec<u32>,
    /// The `Tables::version` that `list` and `numbers` are valid for. No world has the initial value.
    version: u64,
    /// The number of tables and the version at each of the latest refreshes, oldest first.
    history: VecDeque<(usize, u64)>,
}

impl<C> TableCache<C> {
    pub const fn new() -> Self {
        Self { list: Vec::new(), numbers: Vec::new(), version: u64::MAX, history: VecDeque::new() }
    }

    #[inline(always)]
    pub fn list(&self) -> &MatchList<C> {
        &self.list
    }

    #[inline(always)]
    pub fn numbers(&self) -> &[u32] {
        &self.numbers
    }

    #[inline(always)]
    pub fn is_fresh(&self, tables: &Tables) -> bool {
        self.version == tables.version()
    }

    /// `matcher` is the same query on every call, resolved for the world of `tables`.
    pub fn refresh(&mut self, tables: &Tables, matcher: &impl Matcher<Columns = C>) {
        let seen = rewind(&mut self.history, &mut self.numbers, tables);
        self.list.truncate(self.numbers.len());
        for number in seen as u32..tables.len() as u32 {
            let table = tables.get(number);
            if let Some(columns) = matcher.columns(table.first_chunk()) {
                self.list.push((table.meta.first, columns));
                self.numbers.push(number);
            }
        }
        self.version = tables.version();
    }
}

/// Truncates `history` and `numbers` to the latest refresh whose tables all exist in `tables`, and returns the number
/// of tables at that refresh. Then records the current refresh in `history`.
fn rewind(history: &mut VecDeque<(usize, u64)>, numbers: &mut Vec<u32>, tables: &Tables) -> usize {
    while history.pop_back_if(|&mut (count, version)| tables.version_of_first(count) != Some(version)).is_some() {}
    let seen = history.back().map_or(0, |&(count, _)| count);
    numbers.truncate(numbers.partition_point(|&table| (table as usize) < seen));
    if seen < tables.len() {
        history.push_back((tables.len(), tables.version()));
        history.drain(..history.len().saturating_sub(HISTORY));
    }
    seen
}
