//! The world as a value. A snapshot is a world that shares every page with its origin and is never
//! written, so forks, restores and saves on another thread are all one mechanism.

use super::World;
use crate::error::Result;
use crate::storage::SyncCell;
use alloc::sync::Arc;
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
    /// It is an error if a stored component, or a resource that isn't transient, can't be cloned.
    #[inline]
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot(Arc::new(self.fork()?)))
    }

    /// An independent world with the same contents and hooks, but no transient resources. It costs
    /// and fails as [`snapshot`](Self::snapshot) does.
    #[inline]
    pub fn fork(&self) -> Result<World> {
        Ok(World {
            resources: self.resources.share()?,
            indexes: self.indexes.clone(),
            events: self.events.share(),
            removals: self.removals.share(),
            bookmarks: self.bookmarks.share(),
            skipped_rows: self.skipped_rows.share(|rows| SyncCell::new(rows.get().clone())),
            hooks: self.hooks.inherit(),
            ..World::around(self.storage.share()?)
        })
    }

    /// Goes back to `snapshot`, with no memory of what happened since. Transient resources and hooks
    /// stay as they are, and no hook runs.
    #[inline]
    pub fn restore(&mut self, snapshot: &Snapshot) {
        let mut old = core::mem::replace(self, snapshot.to_world());
        self.storage.succeed(&mut old.storage);
        self.resources.take_transient_from(&mut old.resources);
        self.events.take_presenters_from(&old.events);
        self.removals.take_presenters_from(&old.removals);
        self.hooks.succeed(&mut old.hooks);
        self.scratch = old.scratch.take();
    }
}

impl Snapshot {
    /// An independent world that starts from here.
    #[inline]
    pub fn to_world(&self) -> World {
        self.0.fork().expect("all that is in a snapshot can be cloned")
    }

    /// The snapshot that `change` makes of this one, which is untouched.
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
