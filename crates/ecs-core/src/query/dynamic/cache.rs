//! `DynamicCache`: what a dynamic query keeps between runs.

use super::chunk::DynamicChunks;
use super::matcher::DynamicMatcher;
use super::query::DynamicQuery;
use crate::error::Result;
use crate::query::run::QueryContext;
use crate::query::table_cache::TableCache;
use crate::storage::Storage;

/// A [`DynamicQuery`] with the tables that it matches, kept between runs.
#[derive(Debug)]
pub struct DynamicCache {
    query: DynamicQuery,
    /// Set by the first refresh.
    matcher: Option<DynamicMatcher>,
    tables: TableCache<()>,
}

impl DynamicCache {
    /// A cache that has seen no world.
    pub fn new(query: DynamicQuery) -> Self {
        Self { query, matcher: None, tables: TableCache::new() }
    }

    /// The query.
    pub fn query(&self) -> &DynamicQuery {
        &self.query
    }

    /// Brings the cache up to date, and returns the numbers of the matching tables.
    #[inline]
    pub(crate) fn refresh(&mut self, storage: &Storage) -> &[u32] {
        if !self.tables.is_fresh(storage.tables()) {
            self.tables.refresh(storage.tables(), self.matcher.insert(DynamicMatcher::new(&self.query, storage)));
        }
        self.tables.numbers()
    }

    /// # Safety
    /// - For `'w`, the rows of `context.storage` that `self.query` matches are borrowable as the query's terms and
    ///   filters.
    #[inline]
    pub(crate) unsafe fn chunks<'w>(&'w mut self, context: QueryContext<'w>) -> Result<DynamicChunks<'w>> {
        self.query.check(true)?;
        self.refresh(context.storage);
        let matcher = self.matcher.clone().expect("the cache was refreshed");
        // SAFETY: `refresh` made `matcher` and the list valid for `context.storage`, and `check` passed. This function
        // requires that the matching rows are borrowable for `'w`.
        Ok(unsafe { DynamicChunks::new(context, matcher, Some(self.tables.list())) })
    }
}
