//! `TypedMatcher`: the `Matcher` of a `Query<D, F>`.

use super::data::{ColumnsOf, QueryData, for_each_sparse_term};
use super::filter::QueryFilter;
use super::ids::IdTree;
use crate::component::builtin::Disabled;
use crate::query::description::{QueryDescription, ResolvedTest};
use crate::query::matcher::Matcher;
use crate::storage::{Chunk, Storage};
use alloc::vec::Vec;
use core::any::TypeId;
use core::marker::PhantomData;

/// `Query<D, F>` as plain data.
pub(crate) fn describe<D: QueryData, F: QueryFilter>() -> QueryDescription {
    let mut terms = Vec::new();
    D::terms(false, &mut |term| terms.push(term));
    QueryDescription { terms, filters: alloc::vec![F::describe()] }
}

/// The component ids of `D` and `F` in one world. Everything else about `D` and `F` is known at compile time.
pub(crate) struct TypedMatcher<D: QueryData, F: QueryFilter> {
    data: D::Ids,
    filter: F::Ids,
    types: PhantomData<fn() -> D>,
}

impl<D: QueryData, F: QueryFilter> Clone for TypedMatcher<D, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: QueryData, F: QueryFilter> Copy for TypedMatcher<D, F> {}

impl<D: QueryData, F: QueryFilter> TypedMatcher<D, F> {
    pub const NAMES_SPARSE: bool = D::Ids::HAS_SPARSE || F::NAMES_SPARSE;
    /// Whether the query needs a reader's `ChangeWindow`.
    pub const READS_MARKS: bool = D::READS_MARKS || F::READS_CHANGES;

    #[inline]
    pub fn new(storage: &Storage) -> Self {
        Self { data: D::ids(storage), filter: F::ids(storage), types: PhantomData }
    }

    /// The same matcher for `E`, which is `D` with other lifetimes or without its writes.
    #[inline(always)]
    pub fn cast<E: QueryData<Ids = D::Ids>>(self) -> TypedMatcher<E, F> {
        TypedMatcher { data: self.data, filter: self.filter, types: PhantomData }
    }
}

impl<D: QueryData, F: QueryFilter> Matcher for TypedMatcher<D, F> {
    type Columns = ColumnsOf<D>;

    #[inline(always)]
    fn data_columns(&self, chunk: &Chunk) -> Option<ColumnsOf<D>> {
        self.data.columns(chunk)
    }

    #[inline(always)]
    fn data_names_disabled(&self) -> bool {
        let mut is_named = false;
        D::terms(false, &mut |term| is_named |= term.component.is::<Disabled>());
        is_named
    }

    #[inline(always)]
    fn reads_changes(&self) -> bool {
        F::READS_CHANGES
    }

    #[inline(always)]
    fn names_sparse(&self) -> bool {
        Self::NAMES_SPARSE
    }

    #[inline(always)]
    fn for_each_sparse_term(&self, visit: impl FnMut(TypeId, bool)) {
        for_each_sparse_term::<D>(visit);
    }

    #[inline(always)]
    fn join_sparse_terms(&self, chunk: &Chunk, mask: impl Fn(TypeId) -> u64) -> u64 {
        if D::Ids::HAS_SPARSE { D::Ids::join_sparse(&|| self.data, chunk, &mask) } else { u64::MAX }
    }

    #[inline(always)]
    fn join_tests(&self, mask: impl Fn(ResolvedTest) -> u64) -> u64 {
        F::join_tests(&self.filter, &mask)
    }
}
