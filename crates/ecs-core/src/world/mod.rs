//! The safe face of everything else.

mod batch;
mod bulk;
#[allow(unsafe_code)]
mod command_arena;
mod commands;
mod describe;
mod despawn;
mod edit;
mod hierarchy;
mod hooks;
mod keys;
mod pipeline;
mod query_state;
mod relations;
mod snapshot;

pub use batch::SpawnBatch;
pub(crate) use batch::first_on_cycle;
pub use commands::{Applied, CommandBuffer};
pub use describe::{Description, WorldStats};
pub use query_state::QueryState;
pub use snapshot::Snapshot;

use crate::component::Writable;
use crate::error::Result;
use crate::events::{Backlog, Events, Removals};
use crate::index::{Holders, Indexes};
use crate::panics::Panics;
use crate::query::SkippedRows;
use crate::reader::{Bookmarks, PerReader};
use crate::resources::Resources;
use crate::shrink::ShrinkPolicy;
use crate::storage::{Storage, SyncCell, Table, unique_serial};
use crate::value::Staged;
use crate::{Component, DynamicChunks, DynamicQuery, Entity, Indexed, Lookup, Resource, Time, WorldError};
use crate::{Query, QueryData, ReadOnlyQueryData};
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::any::type_name;
use core::fmt;
use hooks::Hooks;

/// Entities with their components, resources and events.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component, Debug, PartialEq)]
/// struct Health(i32);
/// #[derive(Component)]
/// struct Poisoned;
///
/// let mut world = World::new();
/// let ship = world.spawn(Health(100));
/// world.insert(ship, Poisoned)?;
/// for health in world.query_mut::<&mut Health>().filter::<With<Poisoned>>() {
///     health.0 -= 1;
/// }
/// assert_eq!(world.get(ship), Some(&Health(99)));
/// # Ok::<(), WorldError>(())
/// ```
pub struct World {
    pub(crate) storage: Storage,
    pub(crate) indexes: Indexes,
    pub(crate) resources: Resources,
    pub(crate) events: Events,
    pub(crate) removals: Removals,
    pub(crate) bookmarks: Bookmarks,
    pub(crate) skipped_rows: PerReader<SyncCell<SkippedRows>>,
    /// Differs between worlds, and changes with each restore.
    pub(crate) epoch: u64,
    hooks: Hooks,
    /// Reserved ids that are alive, and whose spawn commands are still to come.
    pub(crate) unclaimed: VecDeque<Entity>,
    unclaimed_shrink: ShrinkPolicy,
    /// Empty between calls; kept for its memory.
    scratch: Option<Box<Staged>>,
}

impl World {
    /// A world with nothing in it.
    pub fn new() -> Self {
        Self::around(Storage::new())
    }

    pub(crate) fn around(storage: Storage) -> Self {
        Self {
            storage,
            indexes: Indexes::default(),
            resources: Resources::default(),
            events: Events::default(),
            removals: Removals::default(),
            bookmarks: Bookmarks::default(),
            skipped_rows: PerReader::default(),
            epoch: unique_serial(),
            hooks: Hooks::default(),
            unclaimed: VecDeque::new(),
            unclaimed_shrink: ShrinkPolicy::default(),
            scratch: None,
        }
    }

    /// How many entities are alive, disabled ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.storage.ids().alive()
    }

    /// Whether no entity is alive.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `entity` is alive.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.storage.find(entity).is_some()
    }

    /// The `T` of `entity`, if it is alive and has one.
    #[inline]
    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        self.storage.get(entity)
    }

    /// Like [`get`](Self::get), and marks the component changed.
    #[inline]
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Option<&mut T> {
        let () = Writable::<T>::CHECK;
        self.storage.get_mut(entity)
    }

    /// Whether `entity` is alive and has a `T`.
    #[inline]
    pub fn has<T: Component>(&self, entity: Entity) -> bool {
        self.get::<T>(entity).is_some()
    }

    /// A query that reads `D`. It looks at every table; a [`QueryState`] remembers which ones match.
    #[inline]
    pub fn query<D: ReadOnlyQueryData>(&self) -> Query<'_, D> {
        Query::reading(&self.storage)
    }

    /// A query that may write.
    ///
    /// # Panics
    /// If `D` writes a component that it also names elsewhere, as `(&mut A, &A)` does.
    #[inline]
    pub fn query_mut<D: QueryData>(&mut self) -> Query<'_, D> {
        let () = D::CHECK;
        Query::writing(&mut self.storage)
    }

    /// Runs a dynamic query that only reads.
    pub fn query_dynamic(&self, query: &DynamicQuery) -> Result<DynamicChunks<'_>> {
        query.reading(&self.storage)
    }

    /// Runs a dynamic query. It is an error if it writes an indexed component, or one that it names twice.
    pub fn query_dynamic_mut(&mut self, query: &DynamicQuery) -> Result<DynamicChunks<'_>> {
        query.writing(&mut self.storage)
    }

    /// The holders of `value`, disabled ones too, in insertion order. It takes constant time.
    ///
    /// ```
    /// # use ecs_core::*;
    /// #[derive(Component, Clone, PartialEq, Eq, Hash)]
    /// #[component(indexed)]
    /// struct Team(u8);
    ///
    /// let mut world = World::new();
    /// let players = world.spawn_batch([Team(1), Team(2), Team(1)]);
    /// assert!(world.find(&Team(1)).eq([players[0], players[2]]));
    /// ```
    pub fn find<T: Indexed>(&self, value: &T) -> Holders<'_> {
        self.lookup().find(value)
    }

    /// The index of `T`, as systems see it.
    #[inline]
    pub fn lookup<T: Indexed>(&self) -> Lookup<'_, T> {
        Lookup::new(&self.storage, &self.indexes)
    }

    /// Adds or replaces a resource.
    pub fn insert_resource<R: Resource>(&mut self, value: R) {
        self.resources.insert(value, self.storage.tracking().now());
    }

    /// Takes a resource out. If a snapshot shares it, the result is a clone.
    pub fn remove_resource<R: Resource>(&mut self) -> Option<R> {
        self.resources.remove()
    }

    /// Whether the world has an `R`.
    pub fn contains_resource<R: Resource>(&self) -> bool {
        self.get_resource::<R>().is_some()
    }

    /// The resource, if the world has it.
    #[inline]
    pub fn get_resource<R: Resource>(&self) -> Option<&R> {
        Some(self.resources.get::<R>(0)?.into_inner())
    }

    /// Like [`get_resource`](Self::get_resource), and marks it changed.
    #[inline]
    pub fn get_resource_mut<R: Resource>(&mut self) -> Option<&mut R> {
        self.resources.get_mut(self.storage.tracking().now())
    }

    /// The resource.
    ///
    /// # Panics
    /// If the world has none.
    #[track_caller]
    pub fn resource<R: Resource>(&self) -> &R {
        or_missing::<R, _>(self.get_resource())
    }

    /// Like [`resource`](Self::resource), and marks it changed.
    #[track_caller]
    pub fn resource_mut<R: Resource>(&mut self) -> &mut R {
        or_missing::<R, _>(self.get_resource_mut())
    }

    /// Sends `event` to every reader of `E`.
    pub fn write_event<E: Send + Sync + 'static>(&mut self, event: E) {
        let tick = self.tick();
        self.events.open::<E, E>().write(core::iter::once(event), tick);
    }

    /// Sets how many unread events of type `E` are kept. A reader further behind loses the oldest.
    /// The default is [`DEFAULT_EVENT_LIMIT`](crate::DEFAULT_EVENT_LIMIT).
    pub fn set_event_limit<E: Send + Sync + 'static>(&mut self, limit: usize) {
        self.events.open::<E, E>().set_limit(limit);
    }

    /// Like [`set_event_limit`](Self::set_event_limit), for [`Removed<T>`](crate::Removed).
    pub fn set_removed_limit<T: Component>(&mut self, limit: usize) {
        self.removals.open::<T, Entity>().set_limit(limit);
    }

    pub(crate) fn tick(&self) -> u64 {
        self.get_resource().map_or(0, Time::tick)
    }

    fn table(&self, table: u32) -> Table<'_> {
        self.storage.tables().get(table)
    }

    fn live_table_of(&self, entity: Entity) -> u32 {
        self.storage.table_of(entity).expect("the caller checked the entity")
    }

    /// Makes the reserved ids alive, and lists them in `unclaimed`.
    #[inline]
    pub(crate) fn spawn_reserved(&mut self) {
        self.unclaimed.clear();
        self.storage.spawn_reserved(|entity| self.unclaimed.push_back(entity));
        let [used, capacity] = [self.unclaimed.len(), self.unclaimed.capacity()].map(|ids| ids * size_of::<Entity>());
        if self.unclaimed_shrink.should_free(used, capacity) {
            self.unclaimed.shrink_to_fit();
        }
    }

    /// Frees what the run of a schedule has made needless.
    #[inline]
    pub(crate) fn free_after_run(&mut self, backlog: Backlog) {
        self.hooks.end_round();
        if !self.events.is_empty() || !self.removals.is_empty() {
            self.trim_channels(backlog);
        }
    }

    fn trim_channels(&mut self, backlog: Backlog) {
        let backlog = if self.bookmarks.has_simulation() { backlog } else { Backlog::Release };
        Panics::defer(|panics| {
            self.events.trim(backlog, panics);
            self.removals.trim(Backlog::Release, panics);
        });
    }

    /// Gives back spare chunks and empty tables. Since tables then come back in a new order, peers
    /// that must agree on row order call it at the same point.
    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.storage.shrink_to_fit();
        self.indexes.shrink_to_fit();
        self.hooks.shrink_to_fit();
        self.scratch = None;
        self.unclaimed.shrink_to_fit();
    }
}

#[track_caller]
fn or_missing<R, T>(resource: Option<T>) -> T {
    match resource {
        Some(resource) => resource,
        None => panic!("{}", WorldError::MissingResource { resource: type_name::<R>() }),
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = self.storage.tables().len();
        f.debug_struct("World").field("entities", &self.len()).field("tables", &tables).finish_non_exhaustive()
    }
}
