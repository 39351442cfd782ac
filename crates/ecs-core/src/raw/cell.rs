//! `WorldCell`: disjoint borrows of one world.

use crate::access::ColumnBorrows;
use crate::component::bundle::Bundle;
use crate::component::{Component, Indexed};
use crate::entity::Entity;
use crate::error::Result;
use crate::index::Lookup;
use crate::query::{
    self, ChangeWindow, CutAt, DynamicCache, DynamicChunks, Query, QueryCache, QueryContext, QueryData, QueryFilter,
    SkippedRows, Span,
};
use crate::state::events::{EventReader, Removed};
use crate::state::reader::Reader;
use crate::state::resources::{Res, ResMut, Resource};
use crate::world::{CommandBuffer, World};
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::sync::atomic::AtomicU64;

/// Where one run of a system stands in the world's history of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamps {
    /// It sees the changes with this stamp or a later one: 0 on its first run, and then one more
    /// than the `now` of its last.
    pub since: u64,
    /// Its own writes get this stamp.
    pub now: u64,
}

/// A world that several threads borrow parts of. No entity moves while it exists.
///
/// The unsafe methods all ask the same: while the result or anything got from it lives, nothing else
/// uses the world in a way whose [`Access`](super::Access) conflicts with that of the call.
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
    /// Lends `world` out to `systems` runs.
    #[inline]
    pub fn new(world: &'w mut World, systems: u32) -> Self {
        let first_stamp = world.storage.advance_stamps(systems.into());
        let tick = if world.events.is_empty() { 0 } else { world.tick() };
        Self { world, first_stamp, tick, skipped_rows: None }
    }

    /// The [`Stamps::now`] for the run numbered `system`. Conflicting runs go in the order of their numbers.
    #[inline]
    pub fn stamp(self, system: u32) -> u64 {
        self.first_stamp + u64::from(system)
    }

    /// A number that changes whenever the world's list of tables does.
    #[inline]
    pub fn layout(self) -> u64 {
        self.world.storage.tables().layout()
    }

    /// Places for `reader` to keep each system's [`Stamps::since`], so that they roll back with the world.
    #[inline]
    pub fn bookmarks(self, reader: &Reader) -> &'w [AtomicU64] {
        self.world.bookmarks.get(reader)
    }

    /// The cell for one run of a system that has `Added` or `Changed`. Its queries also yield the changes that
    /// `reader` skipped while their entities were disabled. Without [`register_change_reader`](super::register_change_reader), they don't.
    ///
    /// # Safety
    /// No other cell that this method gave for `reader`, nor anything borrowed through such a cell, is used again.
    #[must_use]
    pub unsafe fn for_change_reader(self, reader: &Reader, stamps: Stamps) -> Self {
        let skipped_rows = self.world.skipped_rows.get(reader).map(|skipped_rows| {
            // SAFETY: while the world is lent, only cells from this method reach the rows of `reader`, and the
            // caller uses no other such cell.
            let skipped_rows = unsafe { skipped_rows.get_unchecked() };
            skipped_rows.update(&self.world.storage, stamps.since);
            &*skipped_rows
        });
        Self { skipped_rows, ..self }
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
    /// Nothing conflicts with `Access::query::<D, F>()`, which has no conflict of its own.
    #[inline]
    pub unsafe fn query<D: QueryData, F: QueryFilter>(
        self,
        cache: &'w mut QueryCache<D::At<'static>, F>,
        stamps: Stamps,
    ) -> Query<'w, D, F> {
        self.refresh(cache);
        // SAFETY: the caller's promise.
        unsafe { cache.query(self.context(stamps)) }
    }

    /// Covers `tables`, which are sorted [table numbers](QueryCache::tables), with about `pieces`
    /// spans, or with more so that none is much longer than a chunk. A chunk is cut in at most eight, and only where
    /// [`fold_rows`](Self::fold_rows) starts a new loop anyway, so that floats get the same bits from any cut.
    ///
    /// # Panics
    /// Unless each number is a table's, and higher than the one before.
    pub fn cut(self, tables: &[u32], pieces: usize, spans: &mut Vec<Span>) {
        assert!(tables.is_sorted_by(|earlier, later| earlier < later), "sort the tables, and list each once");
        let tables = tables.iter().map(|&index| (index, self.world.storage.tables().get(index)));
        query::cut(tables, pieces, CutAt::Tiles, spans);
    }

    /// Prepares the chunks that `spans` cut through, so that threads can write the spans at once.
    /// The cache must be [fresh](Self::refresh).
    ///
    /// # Safety
    /// As for [`query`](Self::query).
    pub unsafe fn prepare_spans<D: QueryData, F: QueryFilter>(
        self,
        cache: &QueryCache<D, F>,
        spans: &[Span],
        stamps: Stamps,
    ) {
        // SAFETY: the caller's promise.
        unsafe { cache.query::<D>(self.context(stamps)).prepare_split_chunks(spans) }
    }

    /// Folds over the rows of a query in one span, in a vectorised loop. The cache must be
    /// [fresh](Self::refresh).
    ///
    /// # Safety
    /// As for [`query`](Self::query), except that conflicting queries may be using other spans of
    /// one [`cut`](Self::cut) made through this cell. For that, `prepare_spans` must first be called
    /// for each query, with the whole cut and the same stamps, unless all run on one thread and keep
    /// no item past its span.
    #[inline(always)]
    pub unsafe fn fold_rows<D: QueryData, F: QueryFilter, B>(
        self,
        cache: &'w QueryCache<D, F>,
        span: Span,
        stamps: Stamps,
        init: B,
        fold: impl FnMut(B, <D::At<'w> as QueryData>::Item) -> B,
    ) -> B {
        let cell = Self { skipped_rows: self.skipped_rows.filter(|_| F::READS_CHANGES), ..self };
        // The query is made inside, so that it never has to be in memory.
        crate::base::simd::dispatch(
            #[inline(always)]
            move || {
                // SAFETY: the caller's promise.
                let rows = unsafe { cache.query::<D>(cell.context(stamps)).rows_in::<D::At<'w>>(span) };
                rows.fold_tiles(init, fold)
            },
        )
    }

    /// The chunks of a dynamic query.
    ///
    /// # Safety
    /// Nothing conflicts with `cache.query().access()`.
    pub unsafe fn query_dynamic(self, cache: &'w mut DynamicCache, stamps: Stamps) -> Result<DynamicChunks<'w>> {
        // SAFETY: the caller's promise.
        unsafe { cache.chunks(self.context(stamps)) }
    }

    /// Adds the columns that the cached query would borrow.
    pub fn list_borrows<D: QueryData, F: QueryFilter>(
        self,
        cache: &mut QueryCache<D, F>,
        borrows: &mut ColumnBorrows<'w>,
    ) {
        self.refresh(cache);
        borrows.add(&self.world.storage, cache.tables(), &query::describe::<D, F>());
    }

    /// Adds the columns that a dynamic query would borrow.
    pub fn list_dynamic_borrows(self, cache: &mut DynamicCache, borrows: &mut ColumnBorrows<'w>) {
        let description = cache.query().description.clone();
        borrows.add(&self.world.storage, cache.refresh(&self.world.storage), &description);
    }

    /// The index of `T`.
    ///
    /// # Safety
    /// Nothing conflicts with `Access::lookup::<T>()`.
    #[inline]
    pub unsafe fn lookup<T: Indexed>(self) -> Lookup<'w, T> {
        self.world.lookup()
    }

    /// The resource, if the world has it.
    ///
    /// # Safety
    /// Nothing conflicts with `Access::resource::<R>(false)`.
    #[inline]
    pub unsafe fn resource<R: Resource>(self, stamps: Stamps) -> Option<Res<'w, R>> {
        self.world.resources.get(stamps.since)
    }

    /// The resource, if the world has it.
    ///
    /// # Safety
    /// Nothing conflicts with `Access::resource::<R>(true)`.
    #[inline]
    pub unsafe fn resource_mut<R: Resource>(self, stamps: Stamps) -> Option<ResMut<'w, R>> {
        // SAFETY: the caller is alone with this resource.
        Some(ResMut::new(unsafe { self.world.resources.cell::<R>()?.get_unchecked() }, stamps.since, stamps.now))
    }

    /// The events that `reader` hasn't had, if it is registered.
    ///
    /// # Safety
    /// Nothing conflicts with `Access::events::<E>(false)`.
    #[inline]
    pub unsafe fn events<E: Send + Sync + 'static>(self, reader: &Reader) -> Option<EventReader<'w, E>> {
        self.world.events.read::<E, E>(reader)
    }

    /// Sends `events`, and leaves the vector empty. Panics unless a writer or reader of `E` is registered.
    ///
    /// # Safety
    /// Nothing conflicts with `Access::events::<E>(true)`.
    pub unsafe fn write_events<E: Send + Sync + 'static>(self, events: &mut Vec<E>) {
        let channel = self.world.events.cell::<E>().expect("call `register_event_writer` first");
        // SAFETY: the caller is alone with this channel.
        unsafe { channel.get_unchecked() }.write(events.drain(..), self.tick);
    }

    /// The removals of `T` that `reader` hasn't had, if it is registered. It conflicts with nothing.
    #[inline]
    pub fn removed<T: Component>(self, reader: &Reader) -> Option<Removed<'w, T>> {
        Some(Removed(self.world.removals.read::<T, Entity>(reader)?, PhantomData))
    }

    /// Reserves an id, and queues the spawn of `bundle` under it. The ids are distinct if nothing
    /// conflicts with `Access::ids()`.
    #[inline]
    pub fn spawn<B: Bundle>(self, commands: &mut CommandBuffer, bundle: B) -> Entity {
        let entity = self.world.storage.ids().reserve();
        commands.spawn_reserved(entity, self.world.epoch, bundle);
        entity
    }
}
