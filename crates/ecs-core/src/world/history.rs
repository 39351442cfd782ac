//! `History`: the checkpoints of one world. They own it, so that dropping one frees memory without the world's help.

use super::World;
use crate::base::lock::Lock;
use crate::base::panics::Garbage;
use crate::index::{IndexCounts, Indexes, IndexesUndo};
use crate::storage::{DisabledLog, IdCounts, Recorder, Storage, StorageUndo};
use alloc::collections::VecDeque;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::mem;

#[derive(Clone)]
pub(super) struct Undo {
    pub storage: StorageUndo,
    pub indexes: IndexesUndo,
}

/// Makes `undo` also undo `later`, which starts where it ends.
fn merge(undo: &mut Option<Undo>, later: Option<Undo>, garbage: &mut Garbage) {
    match (&mut *undo, later) {
        (Some(undo), Some(later)) => {
            undo.storage.merge(later.storage, garbage);
            undo.indexes.merge(later.indexes);
        }
        (None, later) => *undo = later,
        (Some(_), None) => {}
    }
}

/// One checkpoint, and the time from it to the next.
pub(super) struct Interval {
    pub serial: u64,
    /// The world at the checkpoint, without entities.
    pub rest: World,
    pub ids: IdCounts,
    pub indexes: IndexCounts,
    pub disabled_log: DisabledLog,
    /// Leads to the checkpoint from the next one, or from the last `seal` if there is none.
    pub undo: Option<Undo>,
}

#[derive(Default)]
pub(super) struct History {
    /// The oldest first.
    intervals: VecDeque<Interval>,
    /// It is replaced when the last interval goes, which ends the saving of rows.
    recorder: Recorder,
}

impl History {
    #[inline]
    pub fn find(&self, serial: u64) -> Option<usize> {
        self.intervals.binary_search_by_key(&serial, |interval| interval.serial).ok()
    }

    /// Call right after `seal`.
    #[inline]
    pub fn push(&mut self, interval: Interval) {
        self.intervals.push_back(interval);
    }

    #[inline]
    fn take_undo(&mut self, storage: &mut Storage, indexes: &mut Indexes, garbage: &mut Garbage) -> Undo {
        Undo { storage: self.recorder.seal(storage, garbage), indexes: indexes.seal(&self.recorder.recording) }
    }

    /// Extends the last interval to the present.
    #[inline]
    pub fn seal(&mut self, storage: &mut Storage, indexes: &mut Indexes, garbage: &mut Garbage) {
        let undo = self.take_undo(storage, indexes, garbage);
        match self.intervals.back_mut() {
            Some(last) => merge(&mut last.undo, Some(undo), garbage),
            None => garbage.push(undo),
        }
    }

    /// Like `seal`, when the world has been rewound to the last checkpoint, and so has nothing to undo.
    #[inline]
    pub fn restart(&mut self, storage: &mut Storage, indexes: &mut Indexes, garbage: &mut Garbage) {
        let undo = self.take_undo(storage, indexes, garbage);
        garbage.push(undo);
    }

    /// Removes the checkpoint `serial`, unless it is lost. The one before takes over what it needs.
    fn remove(&mut self, serial: u64, garbage: &mut Garbage) {
        let Some(place) = self.find(serial) else { return };
        let mut removed = self.intervals.remove(place).expect("it was just found");
        if place > 0 {
            merge(&mut self.intervals[place - 1].undo, removed.undo.take(), garbage);
        }
        garbage.push(removed);
        if self.intervals.is_empty() {
            garbage.push(mem::take(self));
        }
    }

    /// Removes the checkpoints after the one at `place`, and returns that.
    #[inline]
    pub fn remove_after(&mut self, place: usize, garbage: &mut Garbage) -> &mut Interval {
        for mut later in self.intervals.split_off(place + 1) {
            merge(&mut self.intervals[place].undo, later.undo.take(), garbage);
            garbage.push(later);
        }
        &mut self.intervals[place]
    }

    /// The interval at `place`, and what leads there from the present. Runs the user's `clone`.
    #[inline]
    pub fn clone_undo(
        &self,
        place: usize,
        storage: &Storage,
        indexes: &Indexes,
        garbage: &mut Garbage,
    ) -> (&Interval, Undo) {
        let mut undo = None;
        self.intervals.range(place..).for_each(|interval| merge(&mut undo, interval.undo.clone(), garbage));
        let open = Undo { storage: self.recorder.peek(storage), indexes: indexes.peek(&self.recorder.recording) };
        merge(&mut undo, Some(open), garbage);
        (&self.intervals[place], undo.expect("one was just merged"))
    }
}

/// A `History` that any thread may drop checkpoints from, even from a `clone` that runs while it is locked.
#[derive(Default)]
pub(super) struct SharedHistory {
    history: Lock<History>,
    /// The checkpoints that were dropped, and are yet to be removed by whoever holds the lock.
    dropped: Lock<Vec<u64>>,
}

impl SharedHistory {
    /// What `work` puts in its `Garbage` is dropped once the lock is released.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut History, &mut Garbage) -> R) -> R {
        let mut garbage = Garbage::default();
        let result = work(&mut self.history.lock(), &mut garbage);
        self.remove_dropped(&mut garbage);
        // If this panicked after `result` was returned, `result` would leak.
        drop(garbage);
        result
    }

    pub fn drop_checkpoint(&self, serial: u64) {
        self.dropped.lock().push(serial);
        self.remove_dropped(&mut Garbage::default());
    }

    fn remove_dropped(&self, garbage: &mut Garbage) {
        let has_dropped = || !self.dropped.lock().is_empty();
        while has_dropped() {
            let Some(mut history) = self.history.try_lock() else { return };
            let dropped = self.dropped.lock().pop();
            dropped.into_iter().for_each(|serial| history.remove(serial, garbage));
        }
    }
}

/// A world's hold on its history. Dropping it loses every checkpoint.
#[derive(Default)]
pub(super) struct HistoryLink(Weak<SharedHistory>);

impl HistoryLink {
    /// The history, which is new if no checkpoint is left.
    #[inline]
    pub fn open(&mut self) -> Arc<SharedHistory> {
        let history = self.0.upgrade().unwrap_or_default();
        self.0 = Arc::downgrade(&history);
        history
    }

    #[inline]
    pub fn is(&self, history: &Arc<SharedHistory>) -> bool {
        self.0.as_ptr() == Arc::as_ptr(history)
    }

    #[inline]
    pub fn may_have_checkpoints(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Drop for HistoryLink {
    fn drop(&mut self) {
        if let Some(history) = self.0.upgrade() {
            history.with(|history, garbage| {
                let History { intervals, recorder } = mem::take(history);
                intervals.into_iter().for_each(|interval| garbage.push(interval));
                garbage.push(recorder);
            });
        }
    }
}
