use super::log::{AnyLog, Log};
use crate::reader::{Reader, Registration};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::any::Any;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many unread events of one type are kept, unless the world is told otherwise.
pub const DEFAULT_EVENT_LIMIT: usize = 1 << 20;

/// The events of one type, and how far each reader has got.
pub(crate) struct Channel {
    log: Box<dyn AnyLog>,
    /// The numbers of the oldest event kept, and of the next to be written.
    pub(super) start: u64,
    pub(super) end: u64,
    limit: usize,
    cursors: Vec<(Registration, AtomicU64)>,
}

impl Channel {
    pub(super) fn new<E: Send + Sync + 'static>() -> Self {
        Self::with(Box::new(Log::<E>::default()))
    }

    fn with(log: Box<dyn AnyLog>) -> Self {
        Self { log, start: 0, end: 0, limit: DEFAULT_EVENT_LIMIT, cursors: Vec::new() }
    }

    pub(super) fn emptied(&self) -> Self {
        Self::with(self.log.emptied())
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

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.free_before(self.end.saturating_sub(limit as u64));
    }

    #[inline]
    fn free_before(&mut self, start: u64) {
        if start > self.start {
            self.start = start;
            self.log.free_before(start);
        }
    }

    /// Frees the events that every reader has had. With no reader, they wait for the first.
    #[inline]
    pub(super) fn trim(&mut self) {
        self.cursors.retain(|(reader, _)| reader.is_alive());
        self.free_before(self.cursors.iter().map(|(_, next)| next.load(Relaxed)).min().unwrap_or(0));
    }

    pub(super) fn has_readers(&self) -> bool {
        !self.cursors.is_empty()
    }

    pub(super) fn is_needed(&self) -> bool {
        self.has_readers() || self.limit != DEFAULT_EVENT_LIMIT
    }

    /// A new reader starts at the oldest event that some simulation reader hasn't had. If there is
    /// none, it gets the backlog or not as `takes_backlog` says.
    pub(super) fn register(&mut self, reader: Registration, takes_backlog: bool) {
        let simulation = self.cursors.iter().filter(|(reader, _)| reader.belongs_in_snapshots());
        let oldest_unread = simulation.map(|(_, next)| next.load(Relaxed)).min();
        let next = oldest_unread.unwrap_or(if takes_backlog { 0 } else { self.end }).max(self.start);
        self.cursors.push((reader, next.into()));
    }

    #[inline]
    pub(super) fn cursor(&self, reader: &Reader) -> Option<&AtomicU64> {
        self.cursors.iter().find(|(registration, _)| registration.is(reader)).map(|(_, next)| next)
    }

    pub(super) fn presenters(&self) -> impl Iterator<Item = Registration> {
        self.cursors.iter().map(|(reader, _)| reader).filter(|reader| reader.presents && reader.is_alive()).cloned()
    }

    pub(super) fn share(&self) -> Self {
        let kept = self.cursors.iter().filter(|(reader, _)| reader.belongs_in_snapshots());
        let cursors = kept.map(|(reader, next)| (reader.clone(), next.load(Relaxed).into())).collect();
        Self { log: self.log.share(), cursors, ..*self }
    }
}
