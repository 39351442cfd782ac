//! When rows were added and changed.
//!
//! Time is a 64-bit count, the *stamp*, that moves on with each reader's run. A reader sees the
//! rows whose stamp is at least its `since`. Rows of unwatched components have stamp 0, which only
//! a first run sees, so tracking can start when the first reader appears.

use super::archetype::CHUNK_ROWS;
use super::registry::ComponentId;
use super::shared_array::SharedArray;
use crate::base::simd;
use crate::component::Identity;
use alloc::vec::Vec;
use core::ops::Range;
use core::slice;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};

/// The current stamp, and which components have a reader.
pub(crate) struct Tracking {
    now: AtomicU64,
    watched: Vec<AtomicBool>,
    /// A bit, chosen by its hash, for each unknown component that a reader on a shared storage is waiting for. Other
    /// components that fall on such a bit are watched needlessly.
    awaited: AtomicU64,
}

fn awaited_bit(component: &Identity) -> u64 {
    1 << (component.hash() % u64::from(u64::BITS))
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
        *self.now.get_mut() = first + count;
        assert!(first + count <= i64::MAX as u64, "2^63 stamps last for centuries");
        first
    }

    pub fn advance_shared(&self) -> u64 {
        self.now.fetch_add(1, Relaxed)
    }

    #[inline(always)]
    pub fn is_watched(&self, id: ComponentId) -> bool {
        self.watched.get(id.0 as usize).is_some_and(|flag| flag.load(Acquire))
    }

    pub(super) fn watch_once_registered(&self, component: &Identity) {
        self.awaited.fetch_or(awaited_bit(component), Relaxed);
    }

    pub(super) fn add_component(&mut self, component: &Identity, is_awaited: bool) {
        self.watched.push((is_awaited || *self.awaited.get_mut() & awaited_bit(component) != 0).into());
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

/// Readers pass over rows in blocks of this many, one bit to a row; and a chunk has a bit for each block.
pub(crate) const BLOCK_ROWS: usize = u64::BITS as usize;
const _: () = assert!(CHUNK_ROWS <= BLOCK_ROWS * BLOCK_ROWS);

/// One kind of stamp for the rows of one chunk. A row's stamp is the later of its own and `all`.
#[derive(Default)]
struct StampArray {
    rows: SharedArray<u64>,
    /// For each block of `rows`, a stamp that none of them is later than. It is writable whenever they are.
    blocks: SharedArray<u64>,
    all: AtomicU64,
    /// No row is later than this.
    latest: AtomicU64,
}

impl Clone for StampArray {
    fn clone(&self) -> Self {
        let (all, latest) = (self.all.load(Relaxed).into(), self.latest.load(Relaxed).into());
        Self { rows: self.rows.clone(), blocks: self.blocks.clone(), all, latest }
    }
}

impl StampArray {
    #[inline]
    fn get(&self, row: usize) -> u64 {
        self.rows.get(row).unwrap_or(0).max(self.all.load(Relaxed))
    }

    /// The stamps of the blocks, and of the first `len` rows.
    #[inline]
    fn writable(&mut self, len: usize) -> (&mut [u64], &mut [u64]) {
        self.rows.writable(len);
        (self.blocks.writable(self.rows.len().div_ceil(BLOCK_ROWS)), self.rows.writable(len))
    }

    #[inline]
    fn set(&mut self, row: usize, stamp: u64, len: usize) {
        if self.get(row) == stamp {
            return;
        }
        let all = *self.all.get_mut();
        if all > stamp {
            // An older row arrives, so `all` no longer holds for the chunk.
            let (blocks, rows) = self.writable(len);
            rows.iter_mut().chain(blocks).for_each(|own| *own = all.max(*own));
            *self.all.get_mut() = 0;
        }
        let (blocks, rows) = self.writable(len);
        (rows[row], blocks[row / BLOCK_ROWS]) = (stamp, stamp.max(blocks[row / BLOCK_ROWS]));
        *self.latest.get_mut() = stamp.max(*self.latest.get_mut());
    }

    /// Threads that split a chunk share these.
    #[inline(always)]
    fn blocks(&self) -> &[AtomicU64] {
        // SAFETY: pages are aligned for atomics, and through `&self` the array is only used as such.
        // Nothing is stored in it while it is shared.
        unsafe { slice::from_raw_parts(self.blocks.as_ptr().cast(), self.blocks.len()) }
    }

    fn bytes(&self) -> usize {
        (self.rows.len() + self.blocks.len()) * size_of::<u64>()
    }
}

/// The stamps of one column of one chunk. They belong to one world, even while the values are shared.
#[derive(Clone, Default)]
pub(crate) struct ChangeMarks {
    added: StampArray,
    changed: StampArray,
}

impl ChangeMarks {
    #[inline(always)]
    fn stamps(&self, mark: Mark) -> &StampArray {
        if mark == Mark::Added { &self.added } else { &self.changed }
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> RowStamps {
        RowStamps { added: self.added.get(row), changed: self.changed.get(row) }
    }

    /// StampArray `row` of a chunk that has `len` rows, counting that one.
    #[inline]
    pub(super) fn set(&mut self, row: usize, stamps: RowStamps, len: usize) {
        self.added.set(row, stamps.added, len);
        self.changed.set(row, stamps.changed, len);
    }

    #[inline]
    pub(super) fn set_all(&self, mark: Mark, now: u64) {
        self.stamps(mark).all.store(now, Relaxed);
        self.stamps(mark).latest.store(now, Relaxed);
    }

    #[inline]
    pub(super) fn has_own_rows(&self, len: usize) -> bool {
        self.changed.rows.is_writable(len)
    }

    pub(super) fn make_own_rows(&mut self, len: usize) {
        self.changed.writable(len);
    }

    /// The chunk's change stamps, for a writer that may set those of `rows` to `now`. Threads may do
    /// this at once only after all rows were opened with their latest `now`, or a stamp may be lost.
    ///
    /// # Safety
    /// `has_own_rows` holds up to the end of `rows`, which isn't empty.
    #[inline(always)]
    pub(super) unsafe fn open_rows(&self, rows: Range<usize>, now: u64) -> *mut u64 {
        raise(&self.changed.latest, now);
        let blocks = &self.changed.blocks()[rows.start / BLOCK_ROWS..=(rows.end - 1) / BLOCK_ROWS];
        blocks.iter().for_each(|block| raise(block, now));
        self.changed.rows.as_ptr()
    }

    /// Opens one row, and marks it changed.
    ///
    /// # Safety
    /// As for `open_rows`, and nothing else uses the row.
    #[inline(always)]
    pub(super) unsafe fn mark_row(&self, row: usize, now: u64) {
        raise(&self.changed.latest, now);
        // SAFETY: the caller's promise, and each row that has a stamp has a block.
        unsafe {
            raise(self.changed.blocks().get_unchecked(row / BLOCK_ROWS), now);
            self.changed.rows.as_ptr().add(row).write(now);
        }
    }

    /// A bit for each block that may have a row whose stamp is at least `since`.
    #[inline]
    pub fn blocks_since(&self, mark: Mark, since: u64) -> u64 {
        let stamps = self.stamps(mark);
        if stamps.all.load(Relaxed) >= since {
            return u64::MAX;
        }
        let blocks = if stamps.latest.load(Relaxed) >= since { stamps.blocks() } else { &[] };
        blocks.iter().rfold(0, |bits, stamp| bits * 2 + u64::from(stamp.load(Relaxed) >= since))
    }

    /// A bit for each of up to 64 `rows`, set if its stamp is at least `since`. Further bits are arbitrary.
    ///
    /// # Safety
    /// Nothing else writes or mutably borrows the stamps of these rows.
    #[inline]
    pub unsafe fn rows_since(&self, mark: Mark, rows: Range<usize>, since: u64) -> u64 {
        let stamps = self.stamps(mark);
        if stamps.all.load(Relaxed) >= since {
            return u64::MAX;
        }
        let (start, end) = (rows.start.min(stamps.rows.len()), rows.end.min(stamps.rows.len()));
        // SAFETY: the range lies in the array, and the caller rules out writers.
        let own = unsafe { slice::from_raw_parts(stamps.rows.as_ptr().add(start), end - start) };
        match <&[u64; BLOCK_ROWS]>::try_from(own) {
            Ok(block) => simd::dispatch(
                #[inline(always)]
                move || bits_since(block, since),
            ),
            Err(_) => bits_since(own, since),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.added.bytes() + self.changed.bytes()
    }

    pub(super) fn header_bytes(&self) -> usize {
        [&self.added, &self.changed].iter().map(|it| it.rows.header_bytes() + it.blocks.header_bytes()).sum()
    }
}

#[inline(always)]
fn raise(stamp: &AtomicU64, now: u64) {
    stamp.store(stamp.load(Relaxed).max(now), Relaxed);
}

/// StampArray stay under 2^63, and AVX2 compares only signed numbers.
#[inline(always)]
fn bits_since(stamps: &[u64], since: u64) -> u64 {
    stamps.iter().enumerate().fold(0, |bits, (row, &stamp)| bits | u64::from(stamp as i64 >= since as i64) << row)
}
