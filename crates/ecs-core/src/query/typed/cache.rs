//! `QueryCache`: what a typed query keeps between runs.

use super::data::{ColumnsOf, QueryData};
use super::filter::QueryFilter;
use super::matcher::TypedMatcher;
use super::query::Query;
use crate::query::chunk_map::{ChunkMap, MappedChunks};
use crate::query::run::QueryContext;
use crate::query::table_cache::TableCache;
use crate::storage::Storage;
use core::fmt;

/// The tables that a query matches, kept between runs. The cache detects new tables, a restore and another world by
/// itself. [`WorldCell`](crate::raw::WorldCell) makes a [`Query`] from the cache.
pub struct QueryCache<D: QueryData, F: QueryFilter = ()> {
    /// Set by the first refresh.
    matcher: Option<TypedMatcher<D, F>>,
    tables: TableCache<ColumnsOf<D>>,
    chunks: ChunkMap<ColumnsOf<D>>,
}

impl<D: QueryData, F: QueryFilter> QueryCache<D, F> {
    /// A cache that has seen no world.
    pub const fn new() -> Self {
        Self { matcher: None, tables: TableCache::new(), chunks: ChunkMap::new() }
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

    /// Refreshes the cache, and returns its query.
    ///
    /// # Safety
    /// - `E` is `D`, apart from lifetimes.
    /// - `E` has no second borrow of a component that it writes.
    /// - For `'w`, the matching rows, and disabled rows that otherwise match, are borrowable as `E` and `F`.
    #[inline(always)]
    pub(crate) unsafe fn query<'w, E>(&'w mut self, context: QueryContext<'w>) -> Query<'w, E, F>
    where
        E: QueryData<Ids = D::Ids>,
    {
        self.refresh(context.storage);
        let chunks = self.chunks.refreshed(context.storage.tables(), self.tables.list());
        // SAFETY: `refresh` has set `matcher`, and both caches are fresh, which makes them valid as in `row_query`. The
        // other conditions of `Query::new` are conditions of this function.
        unsafe { Query::new(context, self.matcher.unwrap_unchecked().cast(), self.tables.list(), chunks) }
    }

    /// The query, for loops that share the cache. Panics unless the cache was refreshed for the storage of `context`.
    ///
    /// # Safety
    /// - `E` is `D`, apart from lifetimes.
    /// - `E` has no second borrow of a component that it writes.
    /// - For `'w`, the matching rows, and disabled rows that otherwise match, are borrowable as `E` and `F`. If only
    ///   `prepare_split_chunks` and `rows_in` are called on the result, their conditions replace this one.
    #[inline(always)]
    pub(crate) unsafe fn row_query<'w, E>(&'w self, context: QueryContext<'w>) -> Query<'w, E, F>
    where
        E: QueryData<Ids = D::Ids>,
    {
        assert!(self.tables.is_fresh(context.storage.tables()), "the query cache must be refreshed first");
        // SAFETY: no storage has the initial version, so the assertion shows that `refresh_stale` has set `matcher`. An
        // equal version means the same tables, so the list is valid, and an id that has changed its meaning since the
        // refresh is in no table. The other conditions of `Query::new` are conditions of this function.
        unsafe { Query::new(context, self.matcher.unwrap_unchecked().cast(), self.tables.list(), MappedChunks::NONE) }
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
