//! `Channel`: the events of one type, and each reader's position in them.
//!
//! Events are numbered from 0, and a reader's *cursor* is the number of the next event that it will read. What a
//! simulation reader reads never depends on the cursors of presentation readers, which follow the frame rate.

use super::log::{AnyLog, Log};
use crate::base::panics::DeferredPanic;
use crate::state::reader::{PerReader, Reader, Registration};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::any::{Any, type_name};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use hashbrown::HashMap;

/// How many unread events of one type are kept by default.
pub const DEFAULT_EVENT_LIMIT: usize = 1 << 20;

/// What `Channel::trim` does with the *backlog*: the events kept in case a first simulation reader is registered. The
/// backlog is freed only if the channel has presentation readers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Backlog {
    /// A simulation run has ended. Events written before the previous run ended leave the backlog.
    Age,
    /// The backlog stays as it is.
    Keep,
    /// There is no simulation, so events are kept only for presentation readers.
    Release,
}

pub(crate) struct Channel {
    log: Box<dyn AnyLog>,
    /// The path of the event's type, or of the component whose removals these are.
    pub(super) name: &'static str,
    /// The number of the oldest event kept.
    pub(super) start: u64,
    /// The number of the next event to be written.
    pub(super) end: u64,
    pub(super) limit: usize,
    simulation: PerReader<AtomicU64>,
    presentation: PerReader<AtomicU64>,
    /// The cursor that a new simulation reader gets if there is no other. No simulation reader has a lower cursor.
    backlog: u64,
    /// `end` when a simulation's run last ended.
    end_at_last_run: u64,
    /// The lowest presentation cursor at the last `trim`. `None` until there has been a presentation reader.
    presented: Option<u64>,
}

/// The lowest of `cursors`, or `floor` if that is higher.
fn lowest(cursors: &PerReader<AtomicU64>, floor: u64) -> Option<u64> {
    let mut lowest = None;
    // A reader that was just added is at `floor` and ends the loop, so adding many readers takes linear time.
    for (_, cursor) in cursors.iter().rev() {
        let cursor = cursor.load(Relaxed);
        if cursor <= floor {
            return Some(floor);
        }
        lowest = Some(cursor.min(lowest.unwrap_or(cursor)));
    }
    lowest
}

impl Channel {
    pub(super) fn new<Key, E: Send + Sync + 'static>() -> Self {
        Self::with_log(Box::new(Log::<E>::default()), type_name::<Key>())
    }

    fn with_log(log: Box<dyn AnyLog>, name: &'static str) -> Self {
        let (simulation, presentation) = Default::default();
        let limit = DEFAULT_EVENT_LIMIT;
        Self {
            log,
            name,
            start: 0,
            end: 0,
            limit,
            simulation,
            presentation,
            backlog: 0,
            end_at_last_run: 0,
            presented: None,
        }
    }

    /// A new channel for the same type.
    pub(super) fn new_empty(&self) -> Self {
        Self::with_log(self.log.new_empty(), self.name)
    }

    pub(super) fn log<E: 'static>(&self) -> &Log<E> {
        (&*self.log as &dyn Any).downcast_ref().expect("channels are found by their type")
    }

    pub fn write<E: 'static>(&mut self, events: impl ExactSizeIterator<Item = E>, tick: u64) {
        let log: &mut Log<E> =
            (&mut *self.log as &mut dyn Any).downcast_mut().expect("channels are found by their type");
        let first = self.end;
        self.end += events.len() as u64;
        log.append(events, first, tick);
        self.set_limit(self.limit);
    }

    #[inline]
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.free_before(self.end.saturating_sub(limit as u64));
    }

    #[inline]
    fn free_before(&mut self, start: u64) {
        if start > self.start {
            self.start = start;
            DeferredPanic::defer(|panics| self.log.free_before(start, panics));
        }
    }

    /// Frees the events that every reader has read. If there is no reader, the events are kept for the first one.
    pub(super) fn trim(&mut self, backlog: Backlog) {
        self.simulation.remove_dropped();
        self.presentation.remove_dropped();
        let presented = lowest(&self.presentation, self.start);
        self.presented = presented.or(self.presented);
        self.backlog = lowest(&self.simulation, self.backlog).unwrap_or(match backlog {
            Backlog::Age if self.presented.is_some() => self.end_at_last_run.max(self.backlog),
            Backlog::Release => presented.unwrap_or(0).max(self.backlog),
            Backlog::Age | Backlog::Keep => self.backlog,
        });
        if backlog == Backlog::Age {
            self.end_at_last_run = self.end;
        }
        self.free_before(self.backlog.min(presented.unwrap_or(u64::MAX)));
    }

    pub(super) fn has_readers(&self) -> bool {
        !self.simulation.is_empty() || !self.presentation.is_empty()
    }

    pub(super) fn is_needed(&self) -> bool {
        self.has_readers() || self.limit != DEFAULT_EVENT_LIMIT
    }

    /// The lowest cursor of a simulation reader, if there is one.
    fn oldest_unread(&mut self) -> Option<u64> {
        self.backlog = lowest(&self.simulation, self.backlog)?;
        Some(self.backlog)
    }

    #[inline]
    fn add_cursor(&mut self, reader: Registration, cursor: u64) {
        let cursor = cursor.max(self.start);
        if reader.is_presentation() {
            self.presented.get_or_insert(0);
        }
        let cursors = if reader.is_presentation() { &mut self.presentation } else { &mut self.simulation };
        cursors.get_or_insert_with(reader, || cursor.into());
    }

    /// Adds a cursor for `reader` at the oldest event that some simulation reader hasn't read. If there is no
    /// simulation reader, the cursor starts at the backlog if `takes_backlog`, and otherwise at `end`.
    pub(super) fn register(&mut self, reader: Registration, takes_backlog: bool) {
        let cursor = self.oldest_unread().unwrap_or(match (takes_backlog, reader.is_presentation()) {
            (false, _) => self.end,
            (true, false) => self.backlog,
            (true, true) => self.backlog.max(self.presented.unwrap_or(0)),
        });
        self.add_cursor(reader, cursor);
    }

    /// Registers the presentation readers of `old`, which a restore has replaced with this channel.
    ///
    /// If only presentation readers read these events, the snapshot holds some events that were read after it was
    /// taken. The readers skip those events, or each rollback would deliver the events of all earlier rollbacks again.
    #[inline]
    pub(super) fn take_presentation_readers_from(&mut self, old: &Self, takes_backlog: bool) {
        let resumes = takes_backlog && self.presented.is_some() && self.oldest_unread().is_none();
        for (reader, cursor) in old.presentation.iter() {
            if resumes {
                self.add_cursor(reader.clone(), cursor.load(Relaxed).min(self.end));
            } else {
                self.register(reader.clone(), takes_backlog);
            }
        }
    }

    pub(super) fn has_presentation_readers(&self) -> bool {
        self.presentation.iter().next().is_some()
    }

    #[inline]
    pub(super) fn cursor(&self, reader: &Reader) -> Option<&AtomicU64> {
        if reader.is_presentation() { &self.presentation } else { &self.simulation }.get(reader)
    }

    #[inline]
    pub(super) fn share(&self) -> Self {
        let simulation = self.simulation.share(|cursor| cursor.load(Relaxed).into());
        Self { log: self.log.share(), simulation, presentation: PerReader::default(), ..*self }
    }

    pub(super) fn bytes(&self) -> usize {
        self.log.bytes()
    }
}

/// What a simulation has yet to read of one channel.
pub struct Unread<E> {
    /// Each with the tick in which it was written.
    pub events: Vec<(E, u64)>,
    /// For each reader, oldest first: the place of its system, and how far it is from the end. That is beyond the first
    /// event if it has missed some.
    pub readers: Vec<(usize, u64)>,
    /// `None` for the default.
    pub limit: Option<usize>,
}

/// Saves of a running game. Each of `systems` is the reader of which a system's own are siblings.
impl Channel {
    #[inline]
    fn cursors_of(&self, systems: &[&Reader]) -> Vec<(usize, &AtomicU64)> {
        let places: HashMap<u64, usize> = systems.iter().map(|system| system.serial()).zip(0..).collect();
        self.simulation.iter().filter_map(|(reader, cursor)| Some((*places.get(&reader.origin)?, cursor))).collect()
    }

    /// If none of `systems` reads this channel, its backlog counts as unread if `takes_backlog`.
    #[inline]
    pub(super) fn unread(&self, systems: &[&Reader], takes_backlog: bool) -> Unread<&dyn Any> {
        let cursors =
            Vec::from_iter(self.cursors_of(systems).into_iter().map(|(system, it)| (system, it.load(Relaxed))));
        let first = cursors.iter().map(|it| it.1).min().unwrap_or(if takes_backlog { self.backlog } else { self.end });
        Unread {
            events: (first.max(self.start)..self.end).map(|number| self.log.get(number)).collect(),
            readers: cursors.into_iter().map(|(system, cursor)| (system, self.end - cursor)).collect(),
            limit: Some(self.limit).filter(|&limit| limit != DEFAULT_EVENT_LIMIT),
        }
    }

    /// The events from the number `next` on that are still kept. `next` becomes the number of the next to be written.
    #[inline]
    pub(super) fn written_from(&self, next: &mut u64) -> Vec<&dyn Any> {
        (core::mem::replace(next, self.end).max(self.start)..self.end).map(|number| self.log.get(number).0).collect()
    }

    #[inline]
    pub(super) fn was_presented(&self) -> bool {
        self.presented.is_some()
    }

    /// Fills a channel that has had no event. A reader that `unread` doesn't list starts at the first event.
    pub fn resume<E: 'static>(&mut self, systems: &[&Reader], Unread { events, readers, limit }: Unread<E>) {
        self.start_resuming(systems, readers, events.len() as u64, limit);
        events.into_iter().for_each(|(event, tick)| self.write(core::iter::once(event), tick));
    }

    fn start_resuming(&mut self, systems: &[&Reader], readers: Vec<(usize, u64)>, count: u64, limit: Option<usize>) {
        // The events that were missed get numbers too, which leave room for all later ones.
        let end = readers.iter().map(|it| it.1).fold(count, u64::max).min(u64::MAX / 2);
        (self.start, self.end, self.limit) = (end - count, end - count, limit.unwrap_or(self.limit));
        let mut by_system = HashMap::<usize, Vec<u64>>::new();
        readers.into_iter().rev().for_each(|(system, unread)| by_system.entry(system).or_default().push(unread));
        for (system, cursor) in self.cursors_of(systems) {
            let unread = by_system.get_mut(&system).and_then(Vec::pop);
            cursor.store(end.saturating_sub(unread.unwrap_or(count)), Relaxed);
        }
    }
}
