use crate::panics::Panics;
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::any::Any;
use core::mem::needs_drop;

const SEGMENT_EVENTS: usize = 1024;
const BLOCK_SEGMENTS: usize = 256;

/// Consecutive events, each with the tick it was written in. It changes only while it isn't shared.
pub(super) struct Segment<E> {
    pub first: u64,
    pub events: VecDeque<(E, u64)>,
}

impl<E> Segment<E> {
    pub fn end(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    /// One at a time, since in the deque's own `drop` a second panic would abort.
    fn drop_first(&mut self, count: usize, panics: &mut Panics) {
        self.first += count as u64;
        let dropped = self.events.drain(..count);
        if needs_drop::<E>() {
            dropped.for_each(|event| panics.catch(|| drop(event)));
        }
    }
}

impl<E> Drop for Segment<E> {
    fn drop(&mut self) {
        Panics::defer(|panics| self.drop_first(self.events.len(), panics));
    }
}

type Block<E> = VecDeque<Arc<Segment<E>>>;

/// Numbered events that snapshots share without cloning them. A snapshot on every tick starts a
/// segment on every tick, so segments are shared in blocks, to keep a long backlog cheap.
pub(super) struct Log<E>(VecDeque<Arc<Block<E>>>);

impl<E> Default for Log<E> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<E> Log<E> {
    /// Adds `events`, of which the first is numbered `next`.
    pub fn append(&mut self, mut events: impl ExactSizeIterator<Item = E>, mut next: u64, tick: u64) {
        while events.len() > 0 {
            if self.0.back().is_none_or(|block| block.len() == BLOCK_SEGMENTS) {
                self.0.push_back(Arc::default());
            }
            let block = Arc::make_mut(self.0.back_mut().expect("there is a block"));
            let is_full = |last: &mut Segment<E>| last.events.len() == SEGMENT_EVENTS;
            if block.back_mut().and_then(Arc::get_mut).is_none_or(is_full) {
                let events = VecDeque::with_capacity(events.len().min(SEGMENT_EVENTS));
                block.push_back(Arc::new(Segment { first: next, events }));
            }
            let last = block.back_mut().and_then(Arc::get_mut).expect("it is this log's own");
            for event in events.by_ref().take(SEGMENT_EVENTS - last.events.len()) {
                last.events.push_back((event, tick));
            }
            next = last.end();
        }
    }

    /// The segment with event `number`, which must still be kept.
    pub fn segment(&self, number: u64) -> &Segment<E> {
        let block = &self.0[self.0.partition_point(|block| block[0].first <= number) - 1];
        &block[block.partition_point(|segment| segment.first <= number) - 1]
    }
}

pub(super) trait AnyLog: Any + Send + Sync {
    fn share(&self) -> Box<dyn AnyLog>;
    fn emptied(&self) -> Box<dyn AnyLog>;
    fn free_before(&mut self, start: u64, panics: &mut Panics);
    fn bytes(&self) -> usize;
}

impl<E: Send + Sync + 'static> AnyLog for Log<E> {
    fn share(&self) -> Box<dyn AnyLog> {
        let holds_events = |block: &&Arc<Block<E>>| block.len() > 1 || !block[0].events.is_empty();
        Box::new(Self(self.0.iter().filter(holds_events).cloned().collect()))
    }

    fn emptied(&self) -> Box<dyn AnyLog> {
        Box::new(Self::default())
    }

    fn free_before(&mut self, start: u64, panics: &mut Panics) {
        while self.0.front().is_some_and(|block| block[0].first < start) {
            let is_last_block = self.0.len() == 1;
            let block = Arc::make_mut(&mut self.0[0]);
            // The last segment is kept for its memory, so that a steady stream allocates nothing.
            let stays = block[0].end() > start || (is_last_block && block.len() == 1);
            if stays && let Some(segment) = Arc::get_mut(&mut block[0]) {
                segment.drop_first((start - segment.first) as usize, panics);
            } else if block[0].end() > start {
                return;
            } else if block.len() == 1 {
                panics.catch(|| drop(self.0.pop_front()));
            } else {
                panics.catch(|| drop(block.pop_front()));
            }
        }
    }

    fn bytes(&self) -> usize {
        let bytes = |segment: &Segment<E>| size_of_val(segment) + segment.events.capacity() * size_of::<(E, u64)>();
        self.0.iter().flat_map(|block| block.iter()).map(|segment| bytes(segment)).sum()
    }
}
