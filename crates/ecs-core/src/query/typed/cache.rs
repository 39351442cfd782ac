//! `QueryCache`: what a typed query keeps between runs.

use super::data::{ColumnsOf, QueryData};
use super::filter::QueryFilter;
use super::matcher::TypedMatcher;
use super::query::Query;
use crate::query::runs::QueryContext;
use crate::query::table_cache::TableCache;
use crate::storage::Storage;
use core::fmt;

/// The tables that a query matches, kept between runs. It notices new tables, a restore, and
/// another world by itself. [`WorldCell`](crate::raw::WorldCell) turns it into a [`Query`].
pub struct QueryCache<D: QueryData, F: QueryFilter = ()> {
    /// Set by the first refresh.
    matcher: Option<TypedMatcher<D, F>>,
    tables: TableCache<ColumnsOf<D>>,
}

impl<D: QueryData, F: QueryFilter> QueryCache<D, F> {
    /// A cache that has seen no world.
    pub const fn new() -> Self {
        Self { matcher: None, tables: TableCache::new() }
    }

    /// The numbers of the matching tables in row order, as of the last refresh.
    pub fn tables(&self) -> &[u32] {
        self.tables.numbers()
    }

    #[inline(always)]
    pub(crate) fn refresh(&mut self, storage: &Storage) {
        if !self.tables.is_fresh(storage.tables()) {
            self.refresh_stale(storage);
        }
    }

    #[cold]
    fn refresh_stale(&mut self, storage: &Storage) {
        self.tables.refresh(storage.tables(), self.matcher.insert(TypedMatcher::new(storage)));
    }

    /// Panics unless the cache was refreshed for the storage of `context`.
    ///
    /// # Safety
    /// `E` is `D` with other lifetimes, and doesn't alias. The caller has its access for `'w`.
    #[inline(always)]
    pub(crate) unsafe fn query<'w, E>(&'w self, context: QueryContext<'w>) -> Query<'w, E, F>
    where
        E: QueryData<Ids = D::Ids>,
    {
        assert!(self.tables.is_fresh(context.storage.tables()), "the query cache must be refreshed first");
        // SAFETY: no storage has the initial layout, so `refresh_stale` has run. An equal layout means the
        // same tables, and an id that has changed its meaning since is in none of them.
        unsafe { Query::new(context, self.matcher.unwrap_unchecked().cast(), self.tables.list()) }
    }
}

impl<D: QueryData, F: QueryFilter> Default for QueryCache<D, F> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for QueryCache<D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryCache").field("tables", &self.tables()).finish()
    }
}
