//! `Reader` and the state kept for each reader. The world stores a reader's progress, so a restore rolls it back.

use crate::base::serial::unique_serial;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The identity of something that reads changes or events. Worlds discard a reader's state after the `Reader` is
/// dropped.
#[derive(Debug)]
pub struct Reader {
    token: Arc<()>,
    serial: u64,
    is_presentation: bool,
}

impl Reader {
    fn new(is_presentation: bool) -> Self {
        Self { token: Arc::new(()), serial: unique_serial(), is_presentation }
    }

    /// A reader whose progress is part of the world, and so of its snapshots.
    pub fn simulation() -> Self {
        Self::new(false)
    }

    /// A reader that only displays the world, such as a renderer. Its progress is not in snapshots, and starts afresh
    /// after a restore.
    pub fn presentation() -> Self {
        Self::new(true)
    }

    /// A new reader of the same kind.
    #[must_use]
    pub fn sibling(&self) -> Self {
        Self::new(self.is_presentation)
    }

    pub(crate) fn registration(&self) -> Registration {
        Registration { token: Arc::downgrade(&self.token), serial: self.serial, is_presentation: self.is_presentation }
    }

    #[inline]
    pub(crate) fn is_presentation(&self) -> bool {
        self.is_presentation
    }
}

/// A world's weak handle to a [`Reader`].
#[derive(Clone)]
pub(crate) struct Registration {
    token: Weak<()>,
    serial: u64,
    pub is_presentation: bool,
}

impl Registration {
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
        let kept = self.iter().filter(|(reader, _)| !reader.is_presentation);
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

    /// Whether a live simulation reader has bookmarks.
    pub fn has_simulation(&self) -> bool {
        self.0.iter().any(|(reader, _)| !reader.is_presentation)
    }

    #[inline]
    pub fn share(&self) -> Self {
        Self(self.0.share(|stamps| stamps.iter().map(|stamp| stamp.load(Relaxed).into()).collect()))
    }
}
