//! Who has read what. A reader's progress lives in the world, so that it rolls back with it.

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The identity of something that reads changes or events. Worlds forget it once it is dropped.
#[derive(Debug)]
pub struct Reader {
    token: Arc<()>,
    presents: bool,
}

impl Reader {
    /// A reader whose progress is part of the world, and so of its snapshots.
    pub fn simulation() -> Self {
        Self { token: Arc::new(()), presents: false }
    }

    /// A reader that only presents the world. It starts afresh after a restore.
    pub fn presentation() -> Self {
        Self { token: Arc::new(()), presents: true }
    }

    /// A new reader of the same kind.
    #[must_use]
    pub fn sibling(&self) -> Self {
        Self { token: Arc::new(()), presents: self.presents }
    }

    pub(crate) fn registration(&self) -> Registration {
        Registration { token: Arc::downgrade(&self.token), presents: self.presents }
    }
}

/// A world's note of a reader.
#[derive(Clone)]
pub(crate) struct Registration {
    token: Weak<()>,
    pub presents: bool,
}

impl Registration {
    #[inline]
    pub fn is(&self, reader: &Reader) -> bool {
        self.token.as_ptr() == Arc::as_ptr(&reader.token)
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.token.strong_count() > 0
    }

    pub fn belongs_in_snapshots(&self) -> bool {
        !self.presents && self.is_alive()
    }
}

/// For each reader, a row of stamps: the oldest change that each of its systems hasn't seen.
#[derive(Default)]
pub(crate) struct Bookmarks(Vec<(Registration, Vec<AtomicU64>)>);

impl Bookmarks {
    pub fn register(&mut self, reader: &Reader, count: usize) {
        self.0.retain(|(registration, _)| registration.is_alive());
        let place = self.0.iter().position(|(registration, _)| registration.is(reader)).unwrap_or_else(|| {
            self.0.push((reader.registration(), Vec::new()));
            self.0.len() - 1
        });
        let stamps = &mut self.0[place].1;
        stamps.resize_with(count.max(stamps.len()), AtomicU64::default);
    }

    #[inline]
    pub fn get(&self, reader: &Reader) -> &[AtomicU64] {
        self.0.iter().find(|(registration, _)| registration.is(reader)).map_or(&[], |(_, stamps)| stamps)
    }

    #[inline]
    pub fn share(&self) -> Self {
        let copy = |stamps: &[AtomicU64]| stamps.iter().map(|stamp| stamp.load(Relaxed).into()).collect();
        let kept = self.0.iter().filter(|(registration, _)| registration.belongs_in_snapshots());
        Self(kept.map(|(registration, stamps)| (registration.clone(), copy(stamps))).collect())
    }
}
