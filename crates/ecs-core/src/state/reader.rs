//! `Reader` and the state kept for each reader. The world stores a reader's progress, so a restore rolls it back.

use crate::base::serial::unique_serial;
use crate::storage::AFTER_ROLLBACK;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The identity of something that reads changes or events. Worlds discard a reader's state after the `Reader` is
/// dropped.
#[derive(Debug)]
pub struct Reader {
    token: Arc<()>,
    serial: u64,
    /// The serial of the reader whose `sibling` this is, or 0.
    origin: u64,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Simulation,
    Presentation,
    Follower,
}

impl Reader {
    fn new(kind: Kind, origin: u64) -> Self {
        Self { token: Arc::new(()), serial: unique_serial(), origin, kind }
    }

    /// A reader whose progress is part of the world, and so of its snapshots.
    pub fn simulation() -> Self {
        Self::new(Kind::Simulation, 0)
    }

    /// A reader that only displays the world, such as a renderer. Its progress is not in snapshots, and starts afresh
    /// after a restore.
    pub fn presentation() -> Self {
        Self::new(Kind::Presentation, 0)
    }

    /// A presentation reader that keeps its progress across a restore or a rewind, and then sees what that has removed,
    /// added and changed. Its scheduler calls [`publish_removals`](crate::raw::publish_removals), and passes its
    /// bookmarks on as `Stamps::since` without reading anything into the numbers.
    pub fn following_rollbacks() -> Self {
        Self::new(Kind::Follower, 0)
    }

    /// A new reader of the same kind.
    #[must_use]
    pub fn sibling(&self) -> Self {
        Self::new(self.kind, self.serial)
    }

    pub(crate) fn registration(&self) -> Registration {
        Registration { token: Arc::downgrade(&self.token), serial: self.serial, origin: self.origin, kind: self.kind }
    }

    #[inline]
    pub(crate) fn is_presentation(&self) -> bool {
        self.kind != Kind::Simulation
    }

    #[inline]
    pub(crate) fn follows_rollbacks(&self) -> bool {
        self.kind == Kind::Follower
    }

    #[inline]
    pub(crate) fn serial(&self) -> u64 {
        self.serial
    }
}

/// A world's weak handle to a [`Reader`].
#[derive(Clone)]
pub(crate) struct Registration {
    token: Weak<()>,
    serial: u64,
    pub origin: u64,
    kind: Kind,
}

impl Registration {
    #[inline]
    pub fn is_presentation(&self) -> bool {
        self.kind != Kind::Simulation
    }

    #[inline]
    fn is_alive(&self) -> bool {
        self.token.strong_count() > 0
    }
}

/// A map from readers to `T`, sorted by the readers' serials.
pub(crate) struct PerReader<T>(Vec<(Registration, T)>);

impl<T> Default for PerReader<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerReader<T> {
    #[inline]
    fn search(&self, serial: u64) -> Result<usize, usize> {
        self.0.binary_search_by_key(&serial, |(reader, _)| reader.serial)
    }

    #[inline]
    pub fn get(&self, reader: &Reader) -> Option<&T> {
        Some(&self.0[self.search(reader.serial).ok()?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, reader: &Reader) -> Option<&mut T> {
        let index = self.search(reader.serial).ok()?;
        Some(&mut self.0[index].1)
    }

    /// Moves the values of the readers that follow rollbacks from `old`, and calls `change` on each.
    #[inline]
    pub fn take_followers_from(&mut self, old: &mut Self, change: impl Fn(&mut T)) {
        for (reader, value) in old.0.extract_if(.., |(reader, _)| reader.kind == Kind::Follower) {
            change(self.get_or_insert_with(reader, || value));
        }
    }

    pub fn get_or_insert_with(&mut self, reader: Registration, make: impl FnOnce() -> T) -> &mut T {
        // Dropped readers are removed only when the list is about to grow, so that adding many readers takes linear
        // time.
        if self.0.len() == self.0.capacity() {
            self.remove_dropped();
        }
        let index = self.search(reader.serial).unwrap_or_else(|index| {
            self.0.insert(index, (reader, make()));
            index
        });
        &mut self.0[index].1
    }

    /// The readers that are alive, oldest first.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Registration, &T)> {
        self.0.iter().filter(|(reader, _)| reader.is_alive()).map(|(reader, value)| (reader, value))
    }

    /// Dropped readers count until `remove_dropped`.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn remove_dropped(&mut self) {
        self.0.retain(|(reader, _)| reader.is_alive());
    }

    /// The map for a snapshot: a `copy` of the value of each simulation reader.
    #[inline]
    pub fn share(&self, copy: impl Fn(&T) -> T) -> Self {
        let kept = self.iter().filter(|(reader, _)| !reader.is_presentation());
        Self(kept.map(|(reader, value)| (reader.clone(), copy(value))).collect())
    }
}

/// For each reader, a stamp for each of its systems: the oldest change that the system hasn't seen.
#[derive(Default)]
pub(crate) struct Bookmarks(PerReader<Vec<AtomicU64>>);

impl Bookmarks {
    pub fn register(&mut self, reader: &Reader, count: usize) {
        let stamps = self.0.get_or_insert_with(reader.registration(), Vec::new);
        stamps.resize_with(count.max(stamps.len()), AtomicU64::default);
    }

    #[inline]
    pub fn get(&self, reader: &Reader) -> &[AtomicU64] {
        self.0.get(reader).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub fn has_followers(&self) -> bool {
        self.0.iter().any(|(reader, _)| reader.kind == Kind::Follower)
    }

    /// Keeps the bookmarks of the readers that follow rollbacks. A first run sees everything, and needs no flag.
    #[inline]
    pub fn take_followers_from(&mut self, old: &mut Self) {
        self.0.take_followers_from(&mut old.0, |stamps| {
            stamps.iter_mut().map(AtomicU64::get_mut).filter(|it| **it > 0).for_each(|since| *since |= AFTER_ROLLBACK);
        });
    }

    /// Whether a live simulation reader has bookmarks.
    pub fn has_simulation(&self) -> bool {
        self.0.iter().any(|(reader, _)| !reader.is_presentation())
    }

    #[inline]
    pub fn share(&self) -> Self {
        Self(self.0.share(|stamps| stamps.iter().map(|stamp| stamp.load(Relaxed).into()).collect()))
    }
}
