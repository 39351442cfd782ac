//! `Checkpoint`, `rewind` and `snapshot_at`.
//!
//! A checkpoint keeps a copy of all that is small or shared anyway, such as resources and events. For entities it keeps
//! an `Undo`, which leads back to it from the next checkpoint.

use super::World;
use super::history::{Interval, SharedHistory, Undo};
use super::snapshot::Snapshot;
use crate::base::panics::Garbage;
use crate::base::serial::unique_serial;
use crate::error::{Result, WorldError};
use crate::index::Indexes;
use crate::storage::Storage;
use alloc::sync::Arc;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::{fmt, mem};

/// A moment that a world can go back to. Its time and memory follow the rows that are written after it, however
/// scattered they are. Dropping its last clone frees what only it needed.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component, Clone, Debug, PartialEq)]
/// struct Health(i32);
///
/// let mut world = World::new();
/// let ship = world.spawn(Health(100));
/// let before = world.checkpoint()?;
///
/// world.despawn(ship)?;
/// assert_eq!(world.snapshot_at(&before)?.get(ship), Some(&Health(100)));
/// world.rewind(&before)?;
/// assert_eq!(world.get(ship), Some(&Health(100)));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone)]
pub struct Checkpoint(Arc<Mark>);

struct Mark {
    history: Arc<SharedHistory>,
    serial: u64,
}

// Only a world reads or changes a history, but for `Mark::drop`, which runs no user code while it does.
impl UnwindSafe for Checkpoint {}
impl RefUnwindSafe for Checkpoint {}

impl Drop for Mark {
    fn drop(&mut self) {
        self.history.drop_checkpoint(self.serial);
    }
}

impl fmt::Debug for Checkpoint {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint").finish_non_exhaustive()
    }
}

impl World {
    /// Marks the present, for [`rewind`](Self::rewind). From here on, the first write to a row clones its old value.
    ///
    /// It fails as [`snapshot`](Self::snapshot) does, if a component or resource can't be cloned.
    #[inline]
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.resources.check_cloneable()?;
        self.storage.check_cloneable()?;
        let rest = self.share_with(Storage::new(), Indexes::default());
        // As after a snapshot, no later write may have the stamp of an earlier one.
        self.storage.advance_stamps(1);
        let checkpoint = Checkpoint(Arc::new(Mark { history: self.history.open(), serial: unique_serial() }));
        checkpoint.0.history.with(|history, garbage| {
            history.seal(&mut self.storage, &mut self.indexes, garbage);
            let (ids, indexes, disabled_log) =
                (self.storage.ids().counts(), self.indexes.counts(), self.storage.disabled_log().clone());
            history.push(Interval { serial: checkpoint.0.serial, rest, ids, indexes, disabled_log, undo: None });
        });
        Ok(checkpoint)
    }

    /// Does what a [`restore`](Self::restore) would with a snapshot from the moment of `checkpoint`, at the cost of
    /// what was written since. It can be repeated.
    ///
    /// Later checkpoints are lost, and a `restore` loses them all. Using a lost one, or one of another world, is the
    /// error [`WorldError::LostCheckpoint`], and changes nothing.
    ///
    /// It clones only values that a snapshot shares. If that panics, the world is as it was, without the later
    /// checkpoints.
    #[inline]
    pub fn rewind(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.history_of(checkpoint)?.with(|history, garbage| {
            let place = history.find(checkpoint.0.serial).ok_or(WorldError::LostCheckpoint)?;
            history.seal(&mut self.storage, &mut self.indexes, garbage);
            let (interval, before) = (history.remove_after(place, garbage), self.outline_for_followers());
            self.storage.prepare_rewind(&mut interval.undo.as_mut().expect("`seal` gave it one").storage);

            // No user code runs from here until `garbage` is dropped.
            let undo = interval.undo.take().expect("it was just used");
            let (storage, indexes) = (mem::replace(&mut self.storage, Storage::new()), mem::take(&mut self.indexes));
            let mut old = mem::replace(self, rewound(storage, indexes, interval, undo, garbage));
            self.history = mem::take(&mut old.history);
            history.restart(&mut self.storage, &mut self.indexes, garbage);
            self.carry_over(&mut old, before);
            garbage.push(old);
            Ok(())
        })
    }

    /// The world as it was at `checkpoint`, as a value. It fails as [`rewind`](Self::rewind) does. The world and its
    /// checkpoints stay as they are.
    #[inline]
    pub fn snapshot_at(&self, checkpoint: &Checkpoint) -> Result<Snapshot> {
        self.history_of(checkpoint)?.with(|history, garbage| {
            let place = history.find(checkpoint.0.serial).ok_or(WorldError::LostCheckpoint)?;
            let (interval, mut undo) = history.clone_undo(place, &self.storage, &self.indexes, garbage);
            let mut storage = self.storage.share();
            storage.prepare_rewind(&mut undo.storage);
            Ok(Snapshot::of(rewound(storage, self.indexes.clone(), interval, undo, garbage)))
        })
    }

    #[inline]
    fn history_of<'c>(&self, checkpoint: &'c Checkpoint) -> Result<&'c SharedHistory> {
        let history = &checkpoint.0.history;
        if self.history.is(history) { Ok(history) } else { Err(WorldError::LostCheckpoint) }
    }
}

/// The world at the start of `interval`. `undo` leads there from `storage` and `indexes`, and is prepared.
#[inline]
fn rewound(
    mut storage: Storage,
    mut indexes: Indexes,
    interval: &Interval,
    undo: Undo,
    garbage: &mut Garbage,
) -> World {
    storage.rewind(undo.storage, interval.ids, garbage);
    *storage.disabled_log_mut() = interval.disabled_log.clone();
    storage.tracking_mut().renew_watches_after(interval.serial);
    indexes.rewind(&interval.indexes, undo.indexes);
    interval.rest.share_with(storage, indexes)
}
