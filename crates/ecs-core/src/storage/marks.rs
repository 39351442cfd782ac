//! When rows were added and changed.
//!
//! Time is a 64-bit count, the *stamp*, that moves on with each reader's run. A reader sees the
//! rows whose stamp is at least its `since`. Rows of unwatched components have stamp 0, which only
//! a first run sees, so tracking can start when the first reader appears.

use super::registry::ComponentId;
use super::shared_array::SharedArray;
use crate::simd;
use crate::type_map::type_hash;
use alloc::vec::Vec;
use core::any::TypeId;
use core::ops::Range;
use core::slice;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};

/// The current stamp, and which components have a reader.
pub(crate) struct Tracking {
    now: AtomicU64,
    watched: Vec<AtomicBool>,
    /// A bit, chosen by its hash, for each type that a reader awaits but couldn't register.
    awaited: AtomicU64,
}

impl Tracking {
    pub(super) fn new() -> Self {
        Self { now: AtomicU64::new(1), watched: Vec::new(), awaited: AtomicU64::new(0) }
    }

    pub(super) fn share(&self) -> Self {
        let watched = self.watched.iter().map(|flag| flag.load(Acquire).into()).collect();
        Self { now: self.now().into(), watched, awaited: self.awaited.load(Relaxed).into() }
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        self.now.load(Relaxed)
    }

    /// Sets `count` stamps aside and returns the first. Later writes get later ones.
    #[inline]
    pub fn advance(&mut self, count: u64) -> u64 {
        let first = *self.now.get_mut();
        *self.now.get_mut() = first.checked_add(count).expect("2^64 stamps last for centuries");
        first
    }

    pub fn advance_shared(&self) -> u64 {
        self.now.fetch_add(1, Relaxed)
    }

    #[inline(always)]
    pub fn is_watched(&self, id: ComponentId) -> bool {
        self.watched.get(id.0 as usize).is_some_and(|flag| flag.load(Acquire))
    }

    pub fn watch_newcomer(&self, component: TypeId) {
        self.awaited.fetch_or(1 << (type_hash(component) % 64), Relaxed);
    }

    pub(super) fn add_component(&mut self, component: Option<TypeId>) {
        let awaited = *self.awaited.get_mut();
        self.watched.push(component.is_some_and(|component| awaited >> (type_hash(component) % 64) & 1 == 1).into());
    }

    pub(super) fn set_watched(&self, id: ComponentId) {
        self.watched[id.0 as usize].store(true, Release);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Added,
    Changed,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct RowStamps {
    pub added: u64,
    pub changed: u64,
}

/// One kind of stamp for the rows of one chunk. A row's stamp is the later of its own and `all`.
#[derive(Default)]
struct Stamps {
    rows: SharedArray<u64>,
    all: AtomicU64,
    /// No row is later than this, so a reader can skip the chunk.
    latest: AtomicU64,
}

impl Clone for Stamps {
    fn clone(&self) -> Self {
        Self { rows: self.rows.clone(), all: self.all.load(Relaxed).into(), latest: self.latest.load(Relaxed).into() }
    }
}

impl Stamps {
    #[inline]
    fn get(&self, row: usize) -> u64 {
        self.rows.get(row).unwrap_or(0).max(self.all.load(Relaxed))
    }

    #[inline]
    fn set(&mut self, row: usize, stamp: u64, len: usize) {
        if self.get(row) == stamp {
            return;
        }
        let all = *self.all.get_mut();
        if all > stamp {
            // An older row arrives, so `all` no longer holds for the chunk.
            self.rows.writable(len).iter_mut().for_each(|own| *own = all.max(*own));
            *self.all.get_mut() = 0;
        }
        self.rows.writable(len)[row] = stamp;
        *self.latest.get_mut() = stamp.max(*self.latest.get_mut());
    }

    #[inline]
    fn set_all(&self, now: u64) {
        self.all.store(now, Relaxed);
        self.latest.store(now, Relaxed);
    }
}

/// The stamps of one column of one chunk. They belong to one world, even while the values are shared.
#[derive(Clone, Default)]
pub(super) struct Marks {
    added: Stamps,
    changed: Stamps,
}

impl Marks {
    #[inline]
    fn stamps(&self, mark: Mark) -> &Stamps {
        if mark == Mark::Added { &self.added } else { &self.changed }
    }

    #[inline]
    pub fn get(&self, row: usize) -> RowStamps {
        RowStamps { added: self.added.get(row), changed: self.changed.get(row) }
    }

    /// Stamps `row` of a chunk that has `len` rows, counting that one.
    #[inline]
    pub fn set(&mut self, row: usize, stamps: RowStamps, len: usize) {
        self.added.set(row, stamps.added, len);
        self.changed.set(row, stamps.changed, len);
    }

    #[inline]
    pub fn set_all(&self, mark: Mark, now: u64) {
        self.stamps(mark).set_all(now);
    }

    #[inline]
    pub fn has_own_rows(&self, len: usize) -> bool {
        self.changed.rows.is_writable(len)
    }

    pub fn make_own_rows(&mut self, len: usize) {
        self.changed.rows.writable(len);
    }

    /// The rows' change stamps, for a writer that may set some to `now` if `has_own_rows`.
    #[inline]
    pub fn changed_rows(&self, now: u64) -> *mut u64 {
        // Threads that split a chunk come here in any order, with the stamps of different systems.
        if self.changed.latest.load(Relaxed) < now {
            self.changed.latest.fetch_max(now, Relaxed);
        }
        self.changed.rows.as_ptr()
    }

    #[inline]
    pub fn any_since(&self, mark: Mark, since: u64) -> bool {
        self.stamps(mark).latest.load(Relaxed) >= since
    }

    /// A bit for each of up to 64 `rows`, set if its stamp is at least `since`. Further bits are arbitrary.
    ///
    /// # Safety
    /// Nothing else writes or mutably borrows the stamps of these rows.
    #[inline]
    pub unsafe fn mask(&self, mark: Mark, rows: Range<usize>, since: u64) -> u64 {
        let stamps = self.stamps(mark);
        if stamps.all.load(Relaxed) >= since {
            return u64::MAX;
        }
        let count = rows.end.min(stamps.rows.len()).saturating_sub(rows.start);
        if count == 0 || !self.any_since(mark, since) {
            return 0;
        }
        // SAFETY: the range lies in the array, and the caller rules out writers.
        let own = unsafe { slice::from_raw_parts(stamps.rows.as_ptr().add(rows.start), count) };
        match <&[u64; 64]>::try_from(own) {
            Ok(block) => simd::dispatch(
                #[inline(always)]
                move || bits_since(block, since),
            ),
            Err(_) => bits_since(own, since),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + (self.added.rows.len() + self.changed.rows.len()) * size_of::<u64>()
    }
}

#[inline(always)]
fn bits_since(stamps: &[u64], since: u64) -> u64 {
    stamps.iter().enumerate().fold(0, |bits, (row, &stamp)| bits | u64::from(stamp >= since) << row)
}
