//! `GuardingQuery`: the state of `Single` and of `On`, whose queries decide whether their system runs.

use super::{Context, Needs, State};
use ecs_core::raw::{Access, ColumnBorrows, QueryCache, Reader, WorldCell};
use ecs_core::{DynamicQuery, Query, QueryData, QueryFilter, World};
use std::marker::PhantomData;

/// The state of a query that decides whether its system is skipped.
pub struct GuardingQuery<D: QueryData, F: QueryFilter, G>(pub(super) QueryCache<D, F>, PhantomData<fn() -> G>);

/// The test of a `GuardingQuery`.
pub trait Guard: 'static {
    fn skips<D: QueryData, F: QueryFilter>(query: Query<'_, D, F>, context: Context<'_>) -> bool;

    fn add_needs(_needs: &mut Needs) {}
}

impl<D: QueryData<At<'static> = D> + 'static, F: QueryFilter, G: Guard> State for GuardingQuery<D, F, G> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self(QueryCache::new(), PhantomData)
    }

    fn access(&self) -> Access {
        self.0.access()
    }

    fn add_needs(&self, needs: &mut Needs) {
        self.0.add_needs(needs);
        G::add_needs(needs);
    }

    fn register(&mut self, world: &mut World, system_reader: &Reader) {
        self.0.register(world, system_reader);
    }

    #[inline(always)]
    unsafe fn skips(&mut self, context: Context<'_>) -> bool {
        // SAFETY: `self.access()` is `Access::query::<D, F>()`, so *Access* and *No self-conflict* are what `query`
        // requires. The query ends with this call.
        G::skips(unsafe { context.cell.query::<D, F>(&mut self.0, context.stamps) }, context)
    }

    fn list_borrows<'w>(&mut self, cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
        self.0.list_borrows(cell, borrows);
    }
}
