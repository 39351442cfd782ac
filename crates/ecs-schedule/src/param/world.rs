//! `SystemParam` for the types that `ecs-core` defines: queries, lookups, resources and readers.

use super::{Context, Needs, ReadOnly, State, SystemParam};
use ecs_core::raw::{self, Access, ColumnBorrows, DynamicCache, QueryCache, Reader, WorldCell};
use ecs_core::{Component, DynamicChunks, DynamicQuery, EventReader, Indexed, Lookup, Query, QueryData, QueryFilter};
use ecs_core::{Links, ReadOnlyQueryData, Removed, Res, ResMut, Resource, Tree, World, WorldError};
use std::any::type_name;
use std::marker::PhantomData;

impl<D: QueryData + 'static, F: QueryFilter> State for QueryCache<D, F> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self::default()
    }

    fn access(&self) -> Access {
        Access::query::<D, F>()
    }

    fn add_needs(&self, needs: &mut Needs) {
        needs.one_task |= writes(&self.access());
    }

    fn register(&mut self, world: &mut World, _system_reader: &Reader) {
        raw::register_query::<F>(world);
        raw::register_query_data::<D>(world);
    }

    fn list_borrows<'w>(&mut self, cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
        cell.list_borrows(self, borrows);
    }
}

fn writes(access: &Access) -> bool {
    access.conflicts_with(access)
}

impl<D: ReadOnlyQueryData + 'static, F: QueryFilter> ReadOnly for QueryCache<D, F> {}

// SAFETY: `QueryCache::access` reports the query that `fetch` makes; `D::At<'static>` is `D` but for lifetimes.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Query<'_, D, F> {
    type State = QueryCache<D::At<'static>, F>;
    type Item<'w> = Query<'w, D, F>;

    #[inline(always)]
    unsafe fn fetch<'w>(state: &'w mut Self::State, context: Context<'w>) -> Result<Query<'w, D, F>, WorldError> {
        // SAFETY: `state.access()` is `Access::query::<D, F>()`, so *Access* and *No self-conflict* are what `query`
        // requires.
        Ok(unsafe { context.cell.query(state, context.stamps) })
    }
}

// SAFETY: `fetch` borrows only what the `Query` does, and has the same `State`.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Tree<'_, D, F> {
    type State = QueryCache<D::At<'static>, F>;
    type Item<'w> = Tree<'w, D, F>;

    #[inline(always)]
    unsafe fn fetch<'w>(state: &'w mut Self::State, context: Context<'w>) -> Result<Tree<'w, D, F>, WorldError> {
        // SAFETY: `state` and `context` are passed on unchanged, so *Registered*, *No self-conflict* and *Access* still
        // hold.
        Ok(context.cell.tree(unsafe { Query::fetch(state, context) }?))
    }
}

pub struct DynamicState(Option<DynamicCache>);

impl State for DynamicState {
    #[inline]
    fn new(dynamic: Option<&DynamicQuery>) -> Self {
        Self(dynamic.cloned().map(DynamicCache::new))
    }

    #[inline]
    fn access(&self) -> Access {
        self.0.as_ref().map(|cache| cache.query().access()).unwrap_or_default()
    }

    fn add_needs(&self, needs: &mut Needs) {
        needs.one_task = true;
    }

    #[inline]
    fn register(&mut self, world: &mut World, _system_reader: &Reader) {
        self.0.iter().for_each(|cache| raw::register_dynamic_query(world, cache.query()));
    }

    #[inline]
    fn list_borrows<'w>(&mut self, cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
        self.0.iter_mut().for_each(|cache| cell.list_dynamic_borrows(cache, borrows));
    }
}

// SAFETY: `DynamicState::access` reports the cached query, which is the only one that `fetch` runs.
unsafe impl SystemParam for DynamicChunks<'_> {
    type State = DynamicState;
    type Item<'w> = DynamicChunks<'w>;

    #[inline]
    unsafe fn fetch<'w>(state: &'w mut DynamicState, context: Context<'w>) -> Result<DynamicChunks<'w>, WorldError> {
        let no_query =
            || WorldError::Invalid("`DynamicChunks` needs a query; add the system as `dynamic(query, system)`".into());
        // SAFETY: `state.access()` is `cache.query().access()`, so *Access* is what `query_dynamic` requires.
        unsafe { context.cell.query_dynamic(state.0.as_mut().ok_or_else(no_query)?, context.stamps) }
    }
}

pub struct LookupState<T>(PhantomData<fn() -> T>);

impl<T: Indexed> State for LookupState<T> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self(PhantomData)
    }

    fn access(&self) -> Access {
        Access::lookup::<T>()
    }

    fn add_needs(&self, _needs: &mut Needs) {}
}

impl<T: Indexed> ReadOnly for LookupState<T> {}

// SAFETY: `LookupState::access` reports `Access::lookup::<T>()`, and `fetch` borrows nothing else.
unsafe impl<T: Indexed> SystemParam for Lookup<'_, T> {
    type State = LookupState<T>;
    type Item<'w> = Lookup<'w, T>;

    #[inline]
    unsafe fn fetch<'w>(_state: &'w mut Self::State, context: Context<'w>) -> Result<Lookup<'w, T>, WorldError> {
        // SAFETY: `state.access()` is `Access::lookup::<T>()`, so *Access* is what `lookup` requires.
        Ok(unsafe { context.cell.lookup() })
    }
}

// SAFETY: `WorldCell::links` conflicts with no access.
unsafe impl<T: Component> SystemParam for Links<'_, T> {
    type State = ();
    type Item<'w> = Links<'w, T>;

    #[inline]
    unsafe fn fetch<'w>(_state: &'w mut (), context: Context<'w>) -> Result<Links<'w, T>, WorldError> {
        Ok(context.cell.links())
    }
}

pub struct ResourceState<R, const WRITES: bool>(PhantomData<fn() -> R>);

impl<R: Resource, const WRITES: bool> State for ResourceState<R, WRITES> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self(PhantomData)
    }

    fn access(&self) -> Access {
        Access::resource::<R>(WRITES)
    }

    fn add_needs(&self, needs: &mut Needs) {
        needs.one_task |= WRITES;
    }
}

impl<R: Resource> ReadOnly for ResourceState<R, false> {}

macro_rules! resource_param {
    ($param:ident, $borrow:ident, writes: $writes:literal) => {
        // SAFETY: `ResourceState::access` reports `R`, as written if `$writes`, which is `true` for `resource_mut`.
        unsafe impl<R: Resource> SystemParam for Option<$param<'_, R>> {
            type State = ResourceState<R, $writes>;
            type Item<'w> = Option<$param<'w, R>>;

            #[inline]
            unsafe fn fetch<'w>(
                _state: &'w mut Self::State,
                context: Context<'w>,
            ) -> Result<Self::Item<'w>, WorldError> {
                // SAFETY: `state.access()` is `Access::resource::<R>($writes)`, so *Access* is what `$borrow` requires.
                Ok(unsafe { context.cell.$borrow(context.stamps) })
            }
        }

        // SAFETY: `fetch` borrows only what the `Option` of this parameter does, and has the same `State`.
        unsafe impl<R: Resource> SystemParam for $param<'_, R> {
            type State = ResourceState<R, $writes>;
            type Item<'w> = $param<'w, R>;

            #[inline]
            unsafe fn fetch<'w>(
                state: &'w mut Self::State,
                context: Context<'w>,
            ) -> Result<Self::Item<'w>, WorldError> {
                // SAFETY: `state` and `context` are passed on unchanged, so *Registered*, *No self-conflict* and
                // *Access* still hold.
                let resource = unsafe { Option::<Self>::fetch(state, context) }?;
                resource.ok_or_else(|| WorldError::MissingResource { resource: type_name::<R>() })
            }
        }
    };
}
resource_param!(Res, resource, writes: false);
resource_param!(ResMut, resource_mut, writes: true);

/// A parameter that reads a queue of events or removals. The world keeps its cursor under the state's `Reader`.
macro_rules! reader_param {
    ($param:ident<T: $($bound:ident)+>, $state:ident, $register:ident, $borrow:ident, $access:expr) => {
        pub struct $state<T>(Option<Reader>, PhantomData<fn() -> T>);

        impl<T: 'static $(+ $bound)+> State for $state<T> {
            fn new(_dynamic: Option<&DynamicQuery>) -> Self {
                Self(None, PhantomData)
            }

            fn access(&self) -> Access {
                $access
            }

            fn register(&mut self, world: &mut World, system_reader: &Reader) {
                raw::$register::<T>(world, self.0.get_or_insert_with(|| system_reader.sibling()));
            }

            fn unregister(&mut self) {
                self.0 = None;
            }

            fn add_needs(&self, needs: &mut Needs) {
                needs.one_task = true;
            }
        }

        impl<T: 'static $(+ $bound)+> ReadOnly for $state<T> {}

        // SAFETY: `$access` is what `$borrow` requires: a read of the events, or nothing for removals.
        unsafe impl<T: 'static $(+ $bound)+> SystemParam for $param<'_, T> {
            type State = $state<T>;
            type Item<'w> = $param<'w, T>;

            #[inline]
            #[allow(unused_unsafe, reason = "reading removals is safe")]
            unsafe fn fetch<'w>(
                state: &'w mut Self::State,
                context: Context<'w>,
            ) -> Result<Self::Item<'w>, WorldError> {
                // SAFETY: `state.access()` is `$access`, so *Access* is what `$borrow` requires.
                let backlog = state.0.as_ref().and_then(|reader| unsafe { context.cell.$borrow(reader) });
                Ok(backlog.expect("readers are registered before they run"))
            }
        }
    };
}
reader_param!(EventReader<T: Send Sync>, EventReaderState, register_event_reader, events, Access::events::<T>(false));
reader_param!(Removed<T: Component>, RemovedState, register_removed_reader, removed, Access::default());
