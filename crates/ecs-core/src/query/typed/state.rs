//! `TypedState`: the safe core of a `QueryState`.

use super::cache::QueryCache;
use super::data::{QueryData, ReadOnlyQueryData, assert_no_alias};
use super::filter::QueryFilter;
use super::matcher::{TypedMatcher, describe};
use super::query::Query;
use crate::query::progress::ReaderProgress;
use crate::storage::Storage;

/// A `QueryCache`, and a record of the changes that the query has seen.
pub(crate) struct TypedState<D: QueryData, F: QueryFilter> {
    cache: QueryCache<D, F>,
    progress: ReaderProgress,
}

impl<D: QueryData, F: QueryFilter> TypedState<D, F> {
    const READS_MARKS: bool = TypedMatcher::<D, F>::READS_MARKS;

    pub fn new() -> Self {
        assert_no_alias::<D>();
        Self { cache: QueryCache::new(), progress: ReaderProgress::default() }
    }

    #[inline]
    pub fn query_exclusive<'w>(&'w mut self, storage: &'w mut Storage, epoch: u64) -> Query<'w, D, F> {
        let context = self.progress.start_exclusive(storage, epoch, Self::READS_MARKS.then_some(describe::<D, F>));
        // SAFETY: `new` checked that `D` has no second borrow of a written component, and `storage` is borrowed mutably
        // for `'w`, so every row is borrowable.
        unsafe { self.cache.query(context) }
    }

    #[inline]
    pub fn query_shared<'w>(&'w mut self, storage: &'w Storage, epoch: u64) -> Query<'w, D, F>
    where
        D: ReadOnlyQueryData,
    {
        let context = self.progress.start_shared(storage, epoch, Self::READS_MARKS.then_some(describe::<D, F>));
        // SAFETY: `D` only reads. No column has a writer: writing through a `&Storage` takes a `WorldCell`, which never
        // calls this function.
        unsafe { self.cache.query(context) }
    }
}
