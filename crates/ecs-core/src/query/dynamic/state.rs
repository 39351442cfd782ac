//! The safe ways to run a dynamic query on a borrowed storage: once, or from a `DynamicState`.

use super::cache::DynamicCache;
use super::chunk::DynamicChunks;
use super::matcher::DynamicMatcher;
use super::query::DynamicQuery;
use crate::error::{Result, WorldError};
use crate::query::matcher::Matcher;
use crate::query::progress::ReaderProgress;
use crate::query::run::QueryContext;
use crate::storage::Storage;

impl DynamicQuery {
    #[inline]
    pub(crate) fn query_shared<'w>(&self, storage: &'w Storage) -> Result<DynamicChunks<'w>> {
        let matcher = self.uncached_matcher(storage, false)?;
        // SAFETY: `matcher` was just resolved for `storage`, and `check(false)` showed that the query only reads. No
        // column has a writer: writing through a `&Storage` takes a `WorldCell`, which never calls this function.
        Ok(unsafe { DynamicChunks::new(QueryContext::uncached(storage), matcher, None) })
    }

    #[inline]
    pub(crate) fn query_exclusive<'w>(&self, storage: &'w mut Storage) -> Result<DynamicChunks<'w>> {
        let matcher = self.uncached_matcher(storage, true)?;
        // SAFETY: `matcher` was just resolved for `storage`, the query passed `check`, and `storage` is borrowed
        // mutably for `'w`, so every row is borrowable.
        Ok(unsafe { DynamicChunks::new(QueryContext::uncached(storage), matcher, None) })
    }

    #[inline]
    fn uncached_matcher(&self, storage: &Storage, may_write: bool) -> Result<DynamicMatcher> {
        const NO_MEMORY: &str =
            "`added` and `changed` need a reader that remembers: run the query from a `DynamicQueryState` or a system";
        self.check(may_write)?;
        let matcher = DynamicMatcher::new(self, storage);
        if matcher.reads_changes() { Err(WorldError::Invalid(NO_MEMORY.into())) } else { Ok(matcher) }
    }
}

/// The core of a `DynamicQueryState`: a `DynamicCache`, and a record of the changes that the query has seen.
#[derive(Debug)]
pub(crate) struct DynamicState {
    cache: DynamicCache,
    reads_changes: bool,
    progress: ReaderProgress,
}

impl DynamicState {
    #[inline]
    pub fn new(query: DynamicQuery) -> Self {
        Self { reads_changes: query.reads_changes(), cache: DynamicCache::new(query), progress: Default::default() }
    }

    #[inline]
    pub fn query_exclusive<'w>(&'w mut self, storage: &'w mut Storage, epoch: u64) -> Result<DynamicChunks<'w>> {
        let describe = || (*self.cache.query().description).clone();
        let context = self.progress.start_exclusive(storage, epoch, self.reads_changes.then_some(describe));
        // SAFETY: `storage` is borrowed mutably for `'w`, so every row is borrowable.
        unsafe { self.cache.chunks(context) }
    }

    #[inline]
    pub fn query_shared<'w>(&'w mut self, storage: &'w Storage, epoch: u64) -> Result<DynamicChunks<'w>> {
        self.cache.query().check(false)?;
        let describe = || (*self.cache.query().description).clone();
        let context = self.progress.start_shared(storage, epoch, self.reads_changes.then_some(describe));
        // SAFETY: `check(false)` showed that the query only reads. No column has a writer: writing through a `&Storage`
        // takes a `WorldCell`, which never calls this function.
        unsafe { self.cache.chunks(context) }
    }
}
