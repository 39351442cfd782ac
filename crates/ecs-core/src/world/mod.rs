//! `World`: the safe public API. This file has the type and the methods that read entities. The other files of this
//! module add methods by topic.

mod applied;
mod apply;
mod batch;
mod bulk;
mod checkpoint;
mod clone;
#[allow(unsafe_code)]
mod command_arena;
mod commands;
mod describe;
mod despawn;
mod edit;
mod entity_commands;
mod entity_edit;
mod events;
mod followers;
mod hierarchy;
mod history;
mod hook_commands;
mod hooks;
mod keys;
mod links;
mod names;
mod pending_spawns;
mod pipeline;
mod query_state;
mod relations;
mod resources;
mod selection;
mod snapshot;
mod spawn_tree;
mod staged_rows;
mod states;

pub use applied::Applied;
pub use batch::SpawnBatch;
pub use checkpoint::Checkpoint;
pub use commands::CommandBuffer;
pub use describe::{Description, WorldStats};
pub use entity_commands::EntityCommands;
pub use query_state::{DynamicQueryState, QueryState};
pub(crate) use relations::first_on_cycle;
pub use snapshot::Snapshot;
pub use states::{DespawnOnExit, EnteredState, NextState, Started};

use crate::base::serial::unique_serial;
use crate::base::sync_cell::SyncCell;
use crate::component::{Component, Indexed, Writable};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::index::{Holders, Indexes, Lookup};
use crate::query::{DynamicChunks, DynamicQuery, EntityRef, Query, QueryData, ReadOnlyQueryData, SkippedRows};
use crate::state::events::{Events, Removals};
use crate::state::reader::{Bookmarks, PerReader};
use crate::state::resources::Resources;
use crate::state::triggers::PendingTriggers;
use crate::storage::{Storage, Table};
use crate::value::StagedValues;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use followers::Followers;
use history::HistoryLink;
use hook_commands::HookCommands;
use hooks::Hooks;
use pending_spawns::PendingSpawns;
use states::UncheckedStates;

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
    pub(crate) triggers: PendingTriggers,
    unchecked_states: UncheckedStates,
    pub(crate) bookmarks: Bookmarks,
    pub(crate) skipped_rows: PerReader<SyncCell<SkippedRows>>,
    pub(crate) followers: Followers,
    history: HistoryLink,
    /// Differs between worlds, and changes with each restore and rewind.
    pub(crate) epoch: u64,
    hooks: Hooks,
    hook_commands: HookCommands,
    /// The errors from hooks' commands that `take_hook_errors` hasn't returned yet.
    hook_errors: Vec<WorldError>,
    pending_spawns: PendingSpawns,
    /// Stages the values of a change that takes the slow path. Empty between calls; kept for its memory.
    scratch: Option<Box<StagedValues>>,
}

impl World {
    /// A world with nothing in it.
    pub fn new() -> Self {
        Self::from_storage(Storage::new())
    }

    pub(crate) fn from_storage(storage: Storage) -> Self {
        Self {
            storage,
            indexes: Indexes::default(),
            resources: Resources::default(),
            events: Events::default(),
            removals: Removals::default(),
            triggers: PendingTriggers::default(),
            unchecked_states: Vec::new(),
            bookmarks: Bookmarks::default(),
            skipped_rows: PerReader::default(),
            followers: Followers::default(),
            history: HistoryLink::default(),
            epoch: unique_serial(),
            hooks: Hooks::default(),
            hook_commands: HookCommands::default(),
            hook_errors: Vec::new(),
            pending_spawns: PendingSpawns::default(),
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

    /// Reads any component of `entity`.
    ///
    /// # Panics
    /// If `entity` is not alive.
    #[inline]
    #[track_caller]
    pub fn entity(&self, entity: Entity) -> EntityRef<'_> {
        match self.get_entity(entity) {
            Ok(found) => found,
            Err(error) => panic!("{error}"),
        }
    }

    /// Like [`entity`](Self::entity), with an error in place of the panic.
    #[inline]
    pub fn get_entity(&self, entity: Entity) -> Result<EntityRef<'_>> {
        self.storage.table_of(entity).map(|_| EntityRef::new_shared(&self.storage, entity))
    }

    /// A query that reads `D`. The query tests every table, whereas a [`QueryState`] remembers which tables match.
    #[inline]
    pub fn query<D: ReadOnlyQueryData>(&self) -> Query<'_, D> {
        Query::new_shared(&self.storage)
    }

    /// A query that may write.
    ///
    /// # Panics
    /// If `D` writes a component that it also names elsewhere, as `(&mut A, &A)` does.
    #[inline]
    pub fn query_mut<D: QueryData>(&mut self) -> Query<'_, D> {
        let () = D::CHECK;
        Query::new_exclusive(&mut self.storage)
    }

    /// Runs a dynamic query that only reads.
    #[inline]
    pub fn query_dynamic(&self, query: &DynamicQuery) -> Result<DynamicChunks<'_>> {
        query.query_shared(&self.storage)
    }

    /// Runs a dynamic query. It is an error if the query writes an indexed component, or a component that it names
    /// twice.
    #[inline]
    pub fn query_dynamic_mut(&mut self, query: &DynamicQuery) -> Result<DynamicChunks<'_>> {
        query.query_exclusive(&mut self.storage)
    }

    /// The entities whose `T` equals `value`, disabled ones too, in insertion order. The lookup takes constant time.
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

    fn table(&self, table: u32) -> Table<'_> {
        self.storage.tables().get(table)
    }

    fn live_table_of(&self, entity: Entity) -> u32 {
        self.storage.table_of(entity).expect("the caller checked the entity")
    }

    /// Frees spare memory and empty tables. A freed table that is needed again gets a new position in row order, so
    /// peers that must agree on row order call this method at the same point.
    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.storage.shrink_to_fit();
        self.indexes.shrink_to_fit(self.history.may_have_checkpoints());
        self.hook_commands.shrink_to_fit();
        self.scratch = None;
        self.pending_spawns.shrink_to_fit();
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
