//! The safe ways to run a dynamic query on a borrowed storage: once, or from a `DynamicState`.

use super::cache::DynamicCache;
use super::chunk::DynamicChunks;
use super::matcher::DynamicMatcher;
use super::query::DynamicQuery;
use crate::error::{Result, WorldError};
use crate::query::matcher::Matcher;
use crate::query::progress::ReaderProgress;
use crate::query::runs::QueryContext;
use crate::storage::Storage;

impl DynamicQuery {
    #[inline]
    pub(crate) fn reading<'w>(&self, storage: &'w Storage) -> Result<DynamicChunks<'w>> {
        let matcher = self.uncached_matcher(storage, false)?;
        // SAFETY: the query passed `check` as one that only reads, and whoever writes through a shared storage rules
        // out other readers.
        Ok(unsafe { DynamicChunks::new(QueryContext::uncached(storage), matcher, None) })
    }

    #[inline]
    pub(crate) fn writing<'w>(&self, storage: &'w mut Storage) -> Result<DynamicChunks<'w>> {
        let matcher = self.uncached_matcher(storage, true)?;
        // SAFETY: the query passed `check`, and the whole storage is borrowed mutably for `'w`.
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

/// A cache with its own memory of the changes that it has seen.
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
    pub fn writing<'w>(&'w mut self, storage: &'w mut Storage, epoch: u64) -> Result<DynamicChunks<'w>> {
        let describe = || (*self.cache.query().description).clone();
        let context = self.progress.start_writing(storage, epoch, self.reads_changes.then_some(describe));
        // SAFETY: the whole storage is borrowed mutably for `'w`.
        unsafe { self.cache.chunks(context) }
    }

    #[inline]
    pub fn reading<'w>(&'w mut self, storage: &'w Storage, epoch: u64) -> Result<DynamicChunks<'w>> {
        self.cache.query().check(false)?;
        let describe = || (*self.cache.query().description).clone();
        let context = self.progress.start_reading(storage, epoch, self.reads_changes.then_some(describe));
        // SAFETY: `check` showed that the query only reads, and whoever writes through a shared storage rules out
        // other readers.
        unsafe { self.cache.chunks(context) }
    }
}
