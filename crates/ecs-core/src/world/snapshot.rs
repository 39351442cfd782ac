//! `Snapshot`, `fork` and `restore`. A snapshot is a world that shares every page with its origin and is never written,
//! so forks, restores and saves on another thread all use one mechanism.

use super::World;
use crate::base::serial::unique_serial;
use crate::base::sync_cell::SyncCell;
use crate::error::Result;
use crate::index::Indexes;
use crate::storage::{Outline, Storage};
use alloc::sync::Arc;
use core::mem;
use core::ops::Deref;

/// An immutable world. It is cheap to take, to clone and to keep, and any thread may read it.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component, Clone, Debug, PartialEq)]
/// struct Health(i32);
///
/// let mut world = World::new();
/// let ship = world.spawn(Health(100));
/// let before = world.snapshot()?;
///
/// world.despawn(ship)?;
/// assert_eq!(before.get(ship), Some(&Health(100)));
/// world.restore(&before);
/// assert_eq!(world.get(ship), Some(&Health(100)));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Snapshot(Arc<World>);

impl World {
    /// The world as it is now. It shares every chunk, which is copied when it is first written.
    ///
    /// Transient components and resources are left out. It is an error if another one can't be cloned.
    #[inline]
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.share().map(Snapshot::of)
    }

    /// An independent world with the same contents and hooks, but nothing transient. It costs and fails
    /// as [`snapshot`](Self::snapshot) does.
    #[inline]
    pub fn fork(&self) -> Result<World> {
        let mut fork = self.share()?;
        fork.storage.branch();
        Ok(fork)
    }

    /// A copy that is not to be written beside `self`; see `Lineage`.
    #[inline]
    pub(crate) fn share(&self) -> Result<World> {
        self.resources.check_cloneable()?;
        self.storage.check_cloneable()?;
        Ok(self.share_with(self.storage.share(), self.indexes.clone()))
    }

    /// A world of `storage` and `indexes` that shares all else with `self`, whose resources are cloneable.
    #[inline]
    pub(super) fn share_with(&self, storage: Storage, indexes: Indexes) -> World {
        // No `..` here or in `carry_over`: a new field of `World` must not compile until both deal with it.
        let World {
            storage: _,
            indexes: _,
            followers: _,
            history: _,
            resources,
            events,
            removals,
            triggers,
            unchecked_states,
            bookmarks,
            skipped_rows,
            hooks,
            epoch: _,
            hook_commands: _,
            hook_errors: _,
            pending_spawns: _,
            scratch: _,
        } = self;
        World {
            resources: resources.share(),
            storage,
            indexes,
            followers: Default::default(),
            history: Default::default(),
            events: events.share(),
            removals: removals.share(),
            triggers: triggers.clone(),
            unchecked_states: unchecked_states.clone(),
            bookmarks: bookmarks.share(),
            skipped_rows: skipped_rows.share(|rows| SyncCell::new(rows.get().clone())),
            hooks: hooks.clone(),
            epoch: unique_serial(),
            hook_commands: Default::default(),
            hook_errors: Default::default(),
            pending_spawns: Default::default(),
            scratch: None,
        }
    }

    /// Returns the world to `snapshot`, discarding everything that happened since. Transient resources and hooks stay
    /// as they are, and no hook runs. Transient components stay on the entities that are alive before and after.
    /// Every [`Checkpoint`](super::Checkpoint) is lost.
    #[inline]
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.replace(snapshot.share().expect("all that is in a snapshot can be cloned"), true);
    }

    #[inline]
    pub(crate) fn replace(&mut self, new: World, keeps_transient_components: bool) {
        let (before, mut old) = (self.outline_for_followers(), mem::replace(self, new));
        self.storage.carry_over_after_restore(&mut old.storage, keeps_transient_components);
        self.carry_over(&mut old, before);
    }

    /// Takes what doesn't roll back from `old`, the world that `self` has replaced. `before` is its
    /// `outline_for_followers`. The caller sees to `storage` and `history`.
    #[inline]
    pub(super) fn carry_over(&mut self, old: &mut World, before: Option<Outline>) {
        if let Some(before) = before {
            self.follow_rollback(old, &before);
        }
        let World {
            resources,
            events,
            removals,
            hooks,
            hook_commands,
            hook_errors,
            scratch,
            storage: _,
            history: _,
            followers: _,
            // These fields come from the snapshot, or start afresh.
            indexes: _,
            triggers: _,
            unchecked_states: _,
            bookmarks: _,
            skipped_rows: _,
            epoch: _,
            pending_spawns: _,
        } = old;
        self.resources.take_transient_from(resources);
        self.events.take_presentation_readers_from(events);
        self.removals.take_presentation_readers_from(removals);
        self.hook_commands.carry_over_after_restore(hook_commands);
        (self.hooks, self.hook_errors, self.scratch) = (mem::take(hooks), mem::take(hook_errors), scratch.take());
    }
}

impl Snapshot {
    #[inline]
    pub(crate) fn of(world: World) -> Self {
        Self(Arc::new(world))
    }

    /// An independent world that starts from here.
    #[inline]
    pub fn to_world(&self) -> World {
        self.0.fork().expect("all that is in a snapshot can be cloned")
    }

    /// A new snapshot with `change` applied. `self` is not modified.
    pub fn with(&self, change: impl FnOnce(&mut World) -> Result<()>) -> Result<Snapshot> {
        let mut world = self.to_world();
        change(&mut world)?;
        world.snapshot()
    }
}

impl Deref for Snapshot {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        &self.0
    }
}
