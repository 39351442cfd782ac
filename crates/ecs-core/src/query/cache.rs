use super::data::{Mode, QueryData, ReadOnlyQueryData, assert_no_alias};
use super::filter::QueryFilter;
use super::matcher::{Columns, Matcher};
use super::runs::Scope;
use super::window::{ChangeWindow, SkippedRows};
use super::{ColumnBorrows, Query};
use crate::storage::{ComponentId, Storage};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::fmt;

/// A restore to before this many changes of layout makes a cache test every table again.
const HISTORY: usize = 64;

/// The tables that a query matches, kept between runs. It notices new tables, a restore, and
/// another world by itself. [`WorldCell`](crate::raw::WorldCell) turns it into a [`Query`].
pub struct QueryCache<D: QueryData, F: QueryFilter = ()> {
    matcher: Option<Matcher<'static, D, F>>,
    /// Both have an entry for each table that matches: its first chunk and columns, and its number.
    listed: Vec<(u32, Columns<D>)>,
    tables: Vec<u32>,
    layout: u64,
    /// The number of tables and the layout at each of the latest refreshes, oldest first.
    history: VecDeque<(usize, u64)>,
}

impl<D: QueryData, F: QueryFilter> QueryCache<D, F> {
    /// A cache that has seen no world.
    pub const fn new() -> Self {
        Self { matcher: None, listed: Vec::new(), tables: Vec::new(), layout: u64::MAX, history: VecDeque::new() }
    }

    /// The numbers of the matching tables in row order, as of the last refresh.
    pub fn tables(&self) -> &[u32] {
        &self.tables
    }

    #[inline(always)]
    pub(crate) fn refresh(&mut self, storage: &Storage) {
        if self.layout != storage.tables().layout() {
            self.catch_up(storage);
        }
    }

    #[cold]
    fn catch_up(&mut self, storage: &Storage) {
        let tables = storage.tables();
        while self.history.pop_back_if(|&mut (count, layout)| tables.layout_of_first(count) != Some(layout)).is_some() {
        }
        let seen = self.history.back().map_or(0, |&(count, _)| count);
        self.tables.truncate(self.tables.partition_point(|&table| (table as usize) < seen));
        self.listed.truncate(self.tables.len());
        let matcher = self.matcher.insert(Matcher::new(storage));
        for number in seen as u32..tables.len() as u32 {
            let table = tables.get(number);
            if let Some(columns) = matcher.columns(table.first_chunk()) {
                self.listed.push((table.chain.first, columns));
                self.tables.push(number);
            }
        }
        self.layout = tables.layout();
        if seen < tables.len() {
            self.history.push_back((tables.len(), self.layout));
            self.history.drain(..self.history.len().saturating_sub(HISTORY));
        }
    }

    /// Panics unless the cache was refreshed for this storage.
    ///
    /// # Safety
    /// `E` is `D` with other lifetimes, and doesn't alias. The caller has its access for `'w`.
    #[inline(always)]
    pub(crate) unsafe fn query<'w, E>(
        &'w self,
        storage: &'w Storage,
        window: ChangeWindow<'w>,
        now: u64,
    ) -> Query<'w, E, F>
    where
        E: QueryData<Ids = D::Ids>,
    {
        assert!(self.layout == storage.tables().layout(), "the query cache must be refreshed first");
        // SAFETY: no storage has the initial layout, so `catch_up` has run. An equal layout means the
        // same tables, and an id that has changed its meaning since is in none of them.
        unsafe {
            let mut matcher: Matcher<'w, E, F> = self.matcher.unwrap_unchecked().cast();
            matcher.listed = Some(&self.listed);
            Query::new(Scope { storage, window, now }, matcher)
        }
    }

    pub(crate) fn list_borrows<'w>(&mut self, storage: &'w Storage, borrows: &mut ColumnBorrows<'w>) {
        self.refresh(storage);
        let mut columns = Vec::new();
        D::terms(false, &mut |term| {
            if term.mode != Mode::Presence {
                columns.push((storage.registry().id_of_type(term.type_id), term.mode == Mode::Write));
            }
        });
        F::watched(&mut |_, type_id| {
            let id = storage.registry().id_of_type(type_id);
            if columns.iter().all(|&(listed, _)| listed != id) {
                columns.push((id, false));
            }
        });
        self.tables.iter().for_each(|&table| borrows.add(storage, storage.tables().get(table), &columns));
    }

    /// Starts change tracking for what `F` watches.
    pub(crate) fn watch(storage: &mut Storage) {
        F::watched(&mut |component, type_id| {
            if !storage.tracking().is_watched(storage.registry().id_of_type(type_id)) {
                let id = storage.register(&component()).expect("a Rust type is always itself");
                storage.watch(id);
            }
        });
    }

    /// Like `watch`, through a shared storage. A component that it has never held can't be registered,
    /// so newcomers are watched from the start, in case they are that one.
    pub(crate) fn watch_shared(storage: &Storage) {
        F::watched(&mut |_, type_id| match storage.registry().id_of_type(type_id) {
            ComponentId::UNKNOWN => storage.tracking().watch_newcomer(type_id),
            id => storage.watch(id),
        });
    }
}

impl<D: QueryData, F: QueryFilter> Default for QueryCache<D, F> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for QueryCache<D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryCache").field("tables", &self.tables).finish()
    }
}

/// A cache with its own memory of the changes it has seen.
pub(crate) struct KeptQuery<D: QueryData, F: QueryFilter> {
    cache: QueryCache<D, F>,
    /// The history that `since` belongs to.
    epoch: u64,
    since: u64,
    skipped: SkippedRows,
}

impl<D: QueryData, F: QueryFilter> KeptQuery<D, F> {
    pub fn new() -> Self {
        assert_no_alias::<D>();
        Self { cache: QueryCache::new(), epoch: 0, since: 0, skipped: SkippedRows::default() }
    }

    #[inline]
    pub fn writing<'w>(&'w mut self, storage: &'w mut Storage, epoch: u64) -> Query<'w, D, F> {
        QueryCache::<D, F>::watch(storage);
        let now = storage.advance_stamps(F::PER_ROW.into());
        // SAFETY: the whole storage is borrowed mutably.
        unsafe { self.query(storage, epoch, now) }
    }

    #[inline]
    pub fn reading<'w>(&'w mut self, storage: &'w Storage, epoch: u64) -> Query<'w, D, F>
    where
        D: ReadOnlyQueryData,
    {
        QueryCache::<D, F>::watch_shared(storage);
        let now = if F::PER_ROW { storage.tracking().advance_shared() } else { 0 };
        // SAFETY: it only reads, and whoever writes through a shared storage rules out other readers.
        unsafe { self.query(storage, epoch, now) }
    }

    /// # Safety
    /// The caller has the query's access for `'w`.
    #[inline]
    unsafe fn query<'w>(&'w mut self, storage: &'w Storage, epoch: u64, now: u64) -> Query<'w, D, F> {
        if F::PER_ROW {
            if self.epoch != epoch {
                (self.epoch, self.since, self.skipped) = (epoch, 0, SkippedRows::default());
            }
            self.skipped.update(storage, self.since);
        }
        let window = ChangeWindow::new(core::mem::replace(&mut self.since, now + 1), Some(&self.skipped));
        self.cache.refresh(storage);
        // SAFETY: `new` ruled out aliasing; the rest is the caller's promise.
        unsafe { self.cache.query(storage, window, now) }
    }
}
