//! `Log`: the storage for the events of one channel, in batches that snapshots share.

use crate::base::panics::DeferredPanic;
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::any::Any;
use core::mem::needs_drop;

const BATCH_EVENTS: usize = 1024;
const GROUP_BATCHES: usize = 256;

/// Consecutive events, each with the tick in which it was written. A batch is modified only while it isn't shared.
struct EventBatch<E> {
    first: u64,
    events: VecDeque<(E, u64)>,
}

impl<E> EventBatch<E> {
    fn end(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    /// Drops the first `count` events one at a time, since a second panic inside `VecDeque`'s own `drop` would abort.
    fn drop_first(&mut self, count: usize, panics: &mut DeferredPanic) {
        self.first += count as u64;
        let dropped = self.events.drain(..count);
        if needs_drop::<E>() {
            dropped.for_each(|event| panics.catch(|| drop(event)));
        }
    }
}

impl<E> Drop for EventBatch<E> {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| self.drop_first(self.events.len(), panics));
    }
}

type BatchGroup<E> = VecDeque<Arc<EventBatch<E>>>;

/// Numbered events that snapshots share without cloning them. A snapshot on every tick starts a
/// batch on every tick, so batches are shared in groups, to keep a long backlog cheap.
pub(super) struct Log<E>(VecDeque<Arc<BatchGroup<E>>>);

impl<E> Default for Log<E> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<E> Log<E> {
    /// Adds `events`, of which the first is numbered `next`.
    pub fn append(&mut self, mut events: impl ExactSizeIterator<Item = E>, mut next: u64, tick: u64) {
        while events.len() > 0 {
            if self.0.back().is_none_or(|group| group.len() == GROUP_BATCHES) {
                self.0.push_back(Arc::default());
            }
            let group = Arc::make_mut(self.0.back_mut().expect("there is a group"));
            let is_full = |last: &mut EventBatch<E>| last.events.len() == BATCH_EVENTS;
            if group.back_mut().and_then(Arc::get_mut).is_none_or(is_full) {
                let events = VecDeque::with_capacity(events.len().min(BATCH_EVENTS));
                group.push_back(Arc::new(EventBatch { first: next, events }));
            }
            let last = group.back_mut().and_then(Arc::get_mut).expect("it is this log's own");
            let room = BATCH_EVENTS - last.events.len();
            last.events.extend(events.by_ref().take(room).map(|event| (event, tick)));
            next = last.end();
        }
    }

    /// One or more consecutive events from event `number` on, which must have been written and not freed.
    #[cold]
    pub fn run_from(&self, number: u64) -> &[(E, u64)] {
        let group = &self.0[self.0.partition_point(|group| group[0].first <= number) - 1];
        let batch = &group[group.partition_point(|batch| batch.first <= number) - 1];
        let (index, (front, back)) = ((number - batch.first) as usize, batch.events.as_slices());
        if index < front.len() { &front[index..] } else { &back[index - front.len()..] }
    }
}

/// A `Log<E>` with `E` erased.
pub(super) trait AnyLog: Any + Send + Sync {
    fn share(&self) -> Box<dyn AnyLog>;
    fn new_empty(&self) -> Box<dyn AnyLog>;
    /// An event that was written and not freed, and its tick.
    fn get(&self, number: u64) -> (&dyn Any, u64);
    fn free_before(&mut self, start: u64, panics: &mut DeferredPanic);
    fn bytes(&self) -> usize;
}

impl<E: Send + Sync + 'static> AnyLog for Log<E> {
    fn share(&self) -> Box<dyn AnyLog> {
        let holds_events = |group: &&Arc<BatchGroup<E>>| group.len() > 1 || !group[0].events.is_empty();
        Box::new(Self(self.0.iter().filter(holds_events).cloned().collect()))
    }

    fn new_empty(&self) -> Box<dyn AnyLog> {
        Box::new(Self::default())
    }

    fn get(&self, number: u64) -> (&dyn Any, u64) {
        let (event, tick) = &self.run_from(number)[0];
        (event, *tick)
    }

    fn free_before(&mut self, start: u64, panics: &mut DeferredPanic) {
        while self.0.front().is_some_and(|group| group[0].first < start) {
            let is_last_group = self.0.len() == 1;
            let group = Arc::make_mut(&mut self.0[0]);
            // The last batch is kept for its memory, so that a steady stream allocates nothing.
            let stays = group[0].end() > start || (is_last_group && group.len() == 1);
            if stays && let Some(batch) = Arc::get_mut(&mut group[0]) {
                batch.drop_first((start - batch.first) as usize, panics);
            } else if group[0].end() > start {
                return;
            } else if group.len() == 1 {
                panics.catch(|| drop(self.0.pop_front()));
            } else {
                panics.catch(|| drop(group.pop_front()));
            }
        }
    }

    fn bytes(&self) -> usize {
        let bytes = |batch: &EventBatch<E>| size_of_val(batch) + batch.events.capacity() * size_of::<(E, u64)>();
        self.0.iter().flat_map(|group| group.iter()).map(|batch| bytes(batch)).sum()
    }
}
