//! `TypedState`: the safe core of a `QueryState`.

use super::cache::QueryCache;
use super::data::{QueryData, ReadOnlyQueryData, assert_no_alias};
use super::filter::QueryFilter;
use super::matcher::describe;
use super::query::Query;
use crate::query::progress::ReaderProgress;
use crate::storage::Storage;

/// A cache with its own memory of the changes that it has seen.
pub(crate) struct TypedState<D: QueryData, F: QueryFilter> {
    cache: QueryCache<D, F>,
    progress: ReaderProgress,
}

impl<D: QueryData, F: QueryFilter> TypedState<D, F> {
    pub fn new() -> Self {
        assert_no_alias::<D>();
        Self { cache: QueryCache::new(), progress: ReaderProgress::default() }
    }

    #[inline]
    pub fn writing<'w>(&'w mut self, storage: &'w mut Storage, epoch: u64) -> Query<'w, D, F> {
        self.cache.refresh(storage);
        let context = self.progress.start_writing(storage, epoch, F::READS_CHANGES.then_some(describe::<(), F>));
        // SAFETY: `new` ruled out aliasing in `D`, and the whole storage is borrowed mutably for `'w`.
        unsafe { self.cache.query(context) }
    }

    #[inline]
    pub fn reading<'w>(&'w mut self, storage: &'w Storage, epoch: u64) -> Query<'w, D, F>
    where
        D: ReadOnlyQueryData,
    {
        self.cache.refresh(storage);
        let context = self.progress.start_reading(storage, epoch, F::READS_CHANGES.then_some(describe::<(), F>));
        // SAFETY: `D` only reads, and whoever writes through a shared storage rules out other readers.
        unsafe { self.cache.query(context) }
    }
}
