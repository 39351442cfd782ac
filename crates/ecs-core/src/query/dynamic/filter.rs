//! `DynamicFilter`: a filter that is built at run time.

use super::term::DynamicTerm;
use crate::query::description::{FilterTest, FilterTree, Test};
use alloc::vec::Vec;

/// How deeply `all` and `any` may nest. Filters are walked by recursion.
pub(super) const MAX_DEPTH: usize = 64;

/// The run-time counterpart of `With`, `Without`, `Added`, `Changed`, tuples and `Or`. Each test takes whichever
/// component has the given name or Rust type. `all` and `any` may nest 64 deep.
///
/// ```
/// # use ecs_core::*;
/// let (burning, frozen) = (ComponentKey::<()>::new("burning"), ComponentKey::<()>::new("frozen"));
/// let mut world = World::new();
/// let [torch, stone] = [(); 2].map(|()| world.spawn(()));
/// world.insert_by_key(torch, &burning, ())?;
///
/// let either = DynamicFilter::any([DynamicFilter::with(&burning), DynamicFilter::with(&frozen)]);
/// let chunks = world.query_dynamic(&DynamicQuery::new().filter(either))?;
/// assert!(chunks.flat_map(|chunk| chunk.entities()).eq(&[torch]));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct DynamicFilter {
    /// Left empty once `depth` is past `MAX_DEPTH`, since a query then refuses to run.
    pub(super) tree: FilterTree,
    pub(super) depth: usize,
}

impl DynamicFilter {
    /// Keeps the entities that have `component`.
    pub fn with(component: impl Into<DynamicTerm>) -> Self {
        Self::test(Test::With, component.into())
    }

    /// Keeps the entities that lack `component`.
    pub fn without(component: impl Into<DynamicTerm>) -> Self {
        Self::test(Test::Without, component.into())
    }

    /// Keeps the entities that gained `component` since the reader last ran.
    pub fn added(component: impl Into<DynamicTerm>) -> Self {
        Self::test(Test::Added, component.into())
    }

    /// Keeps the entities whose `component` was inserted or written since the reader last ran.
    pub fn changed(component: impl Into<DynamicTerm>) -> Self {
        Self::test(Test::Changed, component.into())
    }

    /// Keeps the entities that pass every one of `filters`.
    pub fn all(filters: impl IntoIterator<Item = DynamicFilter>) -> Self {
        Self::join(FilterTree::All, filters.into_iter().collect())
    }

    /// Keeps the entities that pass at least one of `filters`.
    pub fn any(filters: impl IntoIterator<Item = DynamicFilter>) -> Self {
        Self::join(FilterTree::Any, filters.into_iter().collect())
    }

    #[inline]
    fn test(test: Test, component: DynamicTerm) -> Self {
        let is_sparse = component.is_sparse();
        Self { tree: FilterTree::Test(FilterTest { test, component: component.identity, is_sparse }), depth: 0 }
    }

    #[inline]
    fn join(variant: fn(Vec<FilterTree>) -> FilterTree, filters: Vec<Self>) -> Self {
        let depth = 1 + filters.iter().map(|filter| filter.depth).max().unwrap_or(0);
        let parts = filters.into_iter().map(|filter| filter.tree).filter(|_| depth <= MAX_DEPTH);
        Self { tree: variant(parts.collect()), depth }
    }
}
