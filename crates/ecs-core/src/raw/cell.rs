//! `WorldCell`: disjoint borrows of one world.

use crate::access::ColumnBorrows;
use crate::component::bundle::Bundle;
use crate::component::{Component, Indexed};
use crate::entity::Entity;
use crate::error::Result;
use crate::index::{Links, Lookup};
use crate::query::{
    self, ChangeWindow, CutAt, DynamicCache, DynamicChunks, Query, QueryCache, QueryContext, QueryData, QueryFilter,
    SkippedRows, Span, Tree,
};
use crate::state::events::{EventReader, Removed};
use crate::state::reader::Reader;
use crate::state::res::{Res, ResMut};
use crate::state::resources::Resource;
use crate::world::{CommandBuffer, World};
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::sync::atomic::AtomicU64;

/// The change stamps of one run of a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamps {
    /// The run sees changes with this stamp or a later one. `since` is 0 on a system's first run, and afterwards one
    /// more than the `now` of its previous run.
    pub since: u64,
    /// The stamp that the run's own writes get.
    pub now: u64,
}

/// A world whose parts several threads can borrow at once. No entity moves while a `WorldCell` exists.
///
/// Each unsafe method that borrows from the world names an [`Access`](super::Access). "Nothing conflicts with" that
/// access means: during the call, and while the result or anything obtained from the result lives, no other use of the
/// world has an `Access` that conflicts with the named one.
///
/// ```
/// # use ecs_core::{*, raw::*};
/// # #[derive(Component)] struct Health(i32);
/// let mut world = World::new();
/// let ship = world.spawn(Health(1));
/// let (cell, mut cache) = (WorldCell::new(&mut world, 1), QueryCache::new());
/// // SAFETY: nothing else uses the world.
/// let ships = unsafe { cell.query::<&mut Health, ()>(&mut cache, Stamps { since: 0, now: cell.stamp(0) }) };
/// ships.into_iter().for_each(|health| health.0 += 1);
/// assert_eq!(world.get::<Health>(ship).unwrap().0, 2);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct WorldCell<'w> {
    world: &'w World,
    first_stamp: u64,
    tick: u64,
    skipped_rows: Option<&'w SkippedRows>,
}

impl<'w> WorldCell<'w> {
    /// Borrows `world`, and reserves a change stamp for each of `systems` system runs.
    #[inline]
    pub fn new(world: &'w mut World, systems: u32) -> Self {
        let first_stamp = world.storage.advance_stamps(systems.into());
        let tick = if world.events.is_empty() { 0 } else { world.tick() };
        Self { world, first_stamp, tick, skipped_rows: None }
    }

    /// The [`Stamps::now`] for the run numbered `system`. Runs that conflict must execute in the order of their
    /// numbers.
    #[inline]
    pub fn stamp(self, system: u32) -> u64 {
        self.first_stamp + u64::from(system)
    }

    /// A number that changes whenever the world's list of tables does.
    #[inline]
    pub fn layout(self) -> u64 {
        self.world.storage.tables().version()
    }

    /// A slot for the [`Stamps::since`] of each system of `reader`. The world stores the slots, so a restore rolls them
    /// back.
    #[inline]
    pub fn bookmarks(self, reader: &Reader) -> &'w [AtomicU64] {
        self.world.bookmarks.get(reader)
    }

    /// The cell for one run of a system whose `Access::reads_changes`. Queries through the returned cell also yield the
    /// changes that `reader` skipped while their entities were disabled, provided that
    /// [`register_change_reader`](super::register_change_reader) was called for `reader`.
    ///
    /// # Safety
    /// - Once this call starts, no other cell that this method returns for `reader` is used. A call that is still in
    ///   progress on another thread counts as a use of its cell.
    /// - Once this call starts, nothing borrowed through such a cell is used.
    #[must_use]
    #[inline(always)]
    pub unsafe fn for_change_reader(self, reader: &Reader, stamps: Stamps) -> Self {
        // Only one word comes back from the call, so the caller's cell can stay in registers.
        // SAFETY: `updated_skipped_rows` has the conditions of this function.
        Self { skipped_rows: unsafe { Self::updated_skipped_rows(self.world, reader, stamps.since) }, ..self }
    }

    /// # Safety
    /// - `world` is that of a cell, and the conditions of [`for_change_reader`](Self::for_change_reader) hold.
    unsafe fn updated_skipped_rows(world: &'w World, reader: &Reader, since: u64) -> Option<&'w SkippedRows> {
        world.skipped_rows.get(reader).map(|skipped_rows| {
            // SAFETY: `new` borrowed the world mutably, so only this method and the cells that it returns can reach the
            // `SkippedRows` of `reader`. This function requires that no other such cell, nor a query made from one, is
            // used again.
            let skipped_rows = unsafe { skipped_rows.get_unchecked() };
            skipped_rows.update(&world.storage, since);
            &*skipped_rows
        })
    }

    #[inline(always)]
    fn context(self, stamps: Stamps) -> QueryContext<'w> {
        let window = ChangeWindow::new(stamps.since, self.skipped_rows);
        QueryContext { storage: &self.world.storage, window, now: stamps.now }
    }

    /// Brings `cache` up to date with this world.
    #[inline]
    pub fn refresh<D: QueryData, F: QueryFilter>(self, cache: &mut QueryCache<D, F>) {
        cache.refresh(&self.world.storage);
    }

    /// The query that `cache` is for, which is refreshed first.
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::query::<D, F>()`.
    /// - `Access::query::<D, F>().own_conflict()` is `None`.
    #[inline]
    pub unsafe fn query<D: QueryData, F: QueryFilter>(
        self,
        cache: &'w mut QueryCache<D::At<'static>, F>,
        stamps: Stamps,
    ) -> Query<'w, D, F> {
        // SAFETY: `D` differs from the cache's `D::At<'static>` only in lifetimes. Without an `own_conflict`, `D`
        // doesn't alias. The access covers every matching row, disabled or not, and this function requires that nothing
        // conflicts with the access.
        unsafe { cache.query(self.context(stamps)) }
    }

    /// Arranges `query`, which came from this cell, by [`ChildOf`](crate::ChildOf). That conflicts with no further
    /// access, since no query can write `ChildOf` or its index.
    #[inline]
    pub fn tree<D: QueryData, F: QueryFilter>(self, query: Query<'w, D, F>) -> Tree<'w, D, F> {
        Tree::new(query, &self.world.indexes)
    }

    /// Replaces `spans` with about `pieces` spans that cover `tables`, or with more so that none is much longer than a
    /// chunk. `tables` holds sorted [table numbers](QueryCache::tables).
    ///
    /// A chunk is divided into at most eight spans, and only at rows where [`fold_rows`](Self::fold_rows) starts a new
    /// loop anyway, so float results have the same bits for any cut.
    ///
    /// # Panics
    /// If a number in `tables` is not a table's, or is not higher than the number before.
    pub fn cut(self, tables: &[u32], pieces: usize, spans: &mut Vec<Span>) {
        assert!(tables.is_sorted_by(|earlier, later| earlier < later), "sort the tables, and list each once");
        let tables = tables.iter().map(|&index| (index, self.world.storage.tables().get(index)));
        query::cut(tables, pieces, CutAt::Tiles, spans);
    }

    /// Prepares the chunks that `spans` divide, so that threads can write the spans at once. `cache` must be
    /// [fresh](Self::refresh).
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::query::<D, F>()`.
    /// - `Access::query::<D, F>().own_conflict()` is `None`.
    pub unsafe fn prepare_spans<D: QueryData, F: QueryFilter>(
        self,
        cache: &QueryCache<D, F>,
        spans: &[Span],
        stamps: Stamps,
    ) {
        // SAFETY: without an `own_conflict`, `D` doesn't alias. This function requires that nothing conflicts with the
        // query's access, so nothing else uses the written columns. The `Query` ends with the call.
        unsafe { cache.row_query::<D>(self.context(stamps)).prepare_split_chunks(spans) }
    }

    /// Folds over the rows of a query in one span, in a vectorised loop. The cache must be
    /// [fresh](Self::refresh).
    ///
    /// # Safety
    /// - `Access::query::<D, F>().own_conflict()` is `None`.
    /// - Nothing conflicts with `Access::query::<D, F>()`, except for queries that use other spans of the same
    ///   [`cut`](Self::cut), made through this cell.
    /// - If there are such queries, [`prepare_spans`](Self::prepare_spans) was first called for this query and each of
    ///   them, with the whole cut and the same stamps. That call isn't needed if all the queries run on one thread and
    ///   keep no item past its span.
    #[inline(always)]
    pub unsafe fn fold_rows<D: QueryData, F: QueryFilter, B>(
        self,
        cache: &'w QueryCache<D, F>,
        span: Span,
        stamps: Stamps,
        init: B,
        fold: impl FnMut(B, <D::At<'w> as QueryData>::Item) -> B,
    ) -> B {
        let cell = Self { skipped_rows: self.skipped_rows.filter(|_| D::READS_MARKS || F::READS_CHANGES), ..self };
        // The `Query` is built inside the closure, so that it can stay in registers.
        crate::base::simd::dispatch(
            #[inline(always)]
            move || {
                // SAFETY: without an `own_conflict`, `D` doesn't alias. The `Query` is used only for `rows_in`, whose
                // conditions this function requires: conflicting queries keep to other spans of the cut, and
                // `prepare_spans` has run if they are on other threads or keep items.
                let rows = unsafe { cache.row_query::<D>(cell.context(stamps)).rows_in::<D::At<'w>>(span) };
                rows.fold_tiles(init, fold)
            },
        )
    }

    /// The chunks of a dynamic query.
    ///
    /// # Safety
    /// - Nothing conflicts with `cache.query().access()`.
    #[inline]
    pub unsafe fn query_dynamic(self, cache: &'w mut DynamicCache, stamps: Stamps) -> Result<DynamicChunks<'w>> {
        // SAFETY: the access covers the terms and filters in every matching table, and this function requires that
        // nothing conflicts with the access, so the rows are borrowable.
        unsafe { cache.chunks(self.context(stamps)) }
    }

    /// Adds the columns that the cached query would borrow to `borrows`.
    pub fn list_borrows<D: QueryData, F: QueryFilter>(
        self,
        cache: &mut QueryCache<D, F>,
        borrows: &mut ColumnBorrows<'w>,
    ) {
        self.refresh(cache);
        borrows.add(&self.world.storage, cache.tables(), &query::describe::<D, F>());
    }

    /// Adds the columns that a dynamic query would borrow to `borrows`.
    #[inline]
    pub fn list_dynamic_borrows(self, cache: &mut DynamicCache, borrows: &mut ColumnBorrows<'w>) {
        let description = cache.query().description.clone();
        borrows.add(&self.world.storage, cache.refresh(&self.world.storage), &description);
    }

    /// The index of `T`.
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::lookup::<T>()`.
    #[inline]
    pub unsafe fn lookup<T: Indexed>(self) -> Lookup<'w, T> {
        self.world.lookup()
    }

    /// The links that hold a `T`. Reading them conflicts with no access, since nothing can write a `Link` in place.
    #[inline]
    pub fn links<T: Component>(self) -> Links<'w, T> {
        self.world.links()
    }

    /// The resource, if the world has it.
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::resource::<R>(false)`.
    #[inline]
    pub unsafe fn resource<R: Resource>(self, stamps: Stamps) -> Option<Res<'w, R>> {
        self.world.resources.get(stamps.since)
    }

    /// The resource, if the world has it.
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::resource::<R>(true)`.
    #[inline]
    pub unsafe fn resource_mut<R: Resource>(self, stamps: Stamps) -> Option<ResMut<'w, R>> {
        // SAFETY: every other use of `R` conflicts with `Access::resource::<R>(true)`, which this function rules out,
        // so no other reference to the resource exists.
        Some(ResMut::new(unsafe { self.world.resources.cell::<R>()?.get_unchecked() }, stamps.since, stamps.now))
    }

    /// The events that `reader` hasn't read, or `None` if `reader` isn't registered for `E`.
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::events::<E>(false)`.
    #[inline]
    pub unsafe fn events<E: Send + Sync + 'static>(self, reader: &Reader) -> Option<EventReader<'w, E>> {
        self.world.events.read::<E, E>(reader)
    }

    /// Sends `events`, and leaves the vector empty. Panics unless a writer or reader of `E` is registered.
    ///
    /// # Safety
    /// - Nothing conflicts with `Access::events::<E>(true)`.
    pub unsafe fn write_events<E: Send + Sync + 'static>(self, events: &mut Vec<E>) {
        let channel = self.world.events.cell::<E>().expect("call `register_event_writer` first");
        // SAFETY: every other use of the events `E` conflicts with `Access::events::<E>(true)`, which this function
        // rules out, so no other reference to `channel` exists.
        unsafe { channel.get_unchecked() }.write(events.drain(..), self.tick);
    }

    /// The removals of `T` that `reader` hasn't read, or `None` if `reader` isn't registered for `T`. Reading removals
    /// conflicts with no access.
    #[inline]
    pub fn removed<T: Component>(self, reader: &Reader) -> Option<Removed<'w, T>> {
        let removals = if reader.follows_rollbacks() { &self.world.followers.removals } else { &self.world.removals };
        Some(Removed(removals.read::<T, Entity>(reader)?, PhantomData))
    }

    /// Reserves an id, and queues the spawn of `bundle` with that id. The ids are distinct if nothing conflicts with
    /// `Access::ids()`.
    #[inline]
    pub fn spawn<B: Bundle>(self, commands: &mut CommandBuffer, bundle: B) -> Entity {
        let entity = self.world.storage.ids().reserve();
        commands.spawn_reserved(entity, self.world.epoch, bundle);
        entity
    }

    /// Like [`spawn`](Self::spawn), for [`World::spawn_clone`].
    pub fn spawn_clone<B: Bundle>(self, commands: &mut CommandBuffer, prefab: Entity, bundle: B) -> Entity {
        let entity = self.world.storage.ids().reserve();
        commands.spawn_reserved_clone(entity, self.world.epoch, prefab, bundle);
        entity
    }
}
