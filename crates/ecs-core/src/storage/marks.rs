//! Change detection: when each row's components were added and last changed.
//!
//! A *stamp* is a 64-bit counter that advances with each run of a reader. It is what bevy_ecs calls a change tick; here
//! "tick" means a simulation step. A reader sees the rows whose stamp is at least its `since`. A component is *watched*
//! once it has a reader. Rows of unwatched components have stamp 0, which only a first run sees, so tracking can start
//! when the first reader appears.

use super::archetype::CHUNK_ROWS;
use super::lineage::Lineage;
use super::registry::ComponentId;
use super::shared_array::SharedArray;
use crate::base::serial::unique_serial;
use crate::base::simd;
use crate::component::Identity;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use core::slice;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A bit of a reader's `since`: the reader follows rollbacks, and one has happened since it last ran. It then also
/// looks at `ChangeMarks::rollback`. No stamp has this bit.
pub(crate) const AFTER_ROLLBACK: u64 = 1 << 63;

/// The current stamp, and which components have a reader.
pub(crate) struct Tracking {
    now: AtomicU64,
    pub(super) lineage: Lineage,
    /// For each component, 0 or a serial from when it got a reader. Where two worlds have the same serial, every write
    /// that only one of them has seen was stamped.
    watched: Vec<AtomicU64>,
    /// A one-word Bloom filter of the unregistered components that `Storage::watch_shared` was asked for. A false
    /// positive only watches a component needlessly.
    awaited: AtomicU64,
}

fn awaited_bit(component: &Identity) -> u64 {
    1 << (component.hash() % u64::from(u64::BITS))
}

impl Tracking {
    pub(super) fn new() -> Self {
        Self { now: AtomicU64::new(1), lineage: Lineage::new(), watched: Vec::new(), awaited: AtomicU64::new(0) }
    }

    /// Also advances the stamp, so that a write which the copy has and one which it lacks never have the same.
    #[inline]
    pub(super) fn share(&self) -> Self {
        let watched = self.watched.iter().map(|flag| flag.load(Acquire).into()).collect();
        let (now, lineage) = ((self.advance_shared() + 1).into(), self.lineage.clone());
        Self { now, lineage, watched, awaited: self.awaited.load(Relaxed).into() }
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        self.now.load(Relaxed)
    }

    /// Reserves `count` stamps and returns the first. Later writes get later stamps.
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
        self.watch_serial(id) != 0
    }

    #[inline(always)]
    pub(super) fn watch_serial(&self, id: ComponentId) -> u64 {
        self.watched.get(id.0 as usize).map_or(0, |serial| serial.load(Acquire))
    }

    /// Call after a rewind to the moment of `serial`. What got a reader since then was written unstamped meanwhile.
    #[inline]
    pub fn renew_watches_after(&mut self, serial: u64) {
        self.watched
            .iter_mut()
            .map(AtomicU64::get_mut)
            .filter(|own| **own > serial)
            .for_each(|own| *own = unique_serial());
    }

    /// Whether `other` is of this world or of one of its snapshots.
    #[inline]
    pub fn has_lineage_of(&self, other: &Self) -> bool {
        self.lineage.common_stamps(&other.lineage) == u64::MAX
    }

    /// See `Lineage::common_stamps`.
    #[inline]
    pub fn common_stamps(&self, other: &Lineage) -> u64 {
        self.lineage.common_stamps(other)
    }

    pub(super) fn watch_once_registered(&self, component: &Identity) {
        self.awaited.fetch_or(awaited_bit(component), Relaxed);
    }

    pub(super) fn add_component(&mut self, component: &Identity, is_awaited: bool) {
        let is_watched = is_awaited || *self.awaited.get_mut() & awaited_bit(component) != 0;
        self.watched.push(if is_watched { unique_serial() } else { 0 }.into());
    }

    pub(super) fn set_watched(&self, id: ComponentId) {
        self.watched[id.0 as usize].store(unique_serial(), Release);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Added,
    Changed,
}

/// The two stamps of one component of one entity.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ComponentStamps {
    pub added: u64,
    pub changed: u64,
}

/// What a row takes along when it moves: its stamps, and those in `ChangeMarks::rollback`.
pub(super) type RowStamps = [ComponentStamps; 2];

/// The rows in a *block*. A `u64` mask has one bit per row of a block, or one bit per block of a chunk.
pub(crate) const BLOCK_ROWS: usize = u64::BITS as usize;
const _: () = assert!(CHUNK_ROWS <= BLOCK_ROWS * BLOCK_ROWS);

/// The positions of the set bits of `mask`, from the lowest.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// Clears the lowest consecutive set bits of `mask`, which must not be 0, and returns their positions plus `offset`.
/// They end early at a later bit that is set in `breaks`.
#[inline(always)]
pub(crate) fn take_lowest_run(mask: &mut u64, breaks: u64, offset: usize) -> Range<usize> {
    let start = mask.trailing_zeros();
    let end = start + 1 + ((*mask & !breaks) >> start >> 1).trailing_ones();
    *mask &= u64::MAX.unbounded_shl(end);
    offset + start as usize..offset + end as usize
}

/// The added stamps or the changed stamps of one column of one chunk. The stamp of a row is `max(rows[row], all)`.
#[derive(Default)]
struct StampArray {
    rows: SharedArray<u64>,
    /// For each block, an upper bound on its entries in `rows`. Writable whenever `rows` is: each handle to a page
    /// counts as shared until its own `make_unique`, and `writable` calls that for both arrays.
    blocks: SharedArray<u64>,
    all: AtomicU64,
    /// An upper bound on the stamps of all rows.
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
            // `stamp` is older than `all`, so copy `all` into the existing rows and reset it.
            let (blocks, rows) = self.writable(len);
            rows.iter_mut().chain(blocks).for_each(|own| *own = all.max(*own));
            *self.all.get_mut() = 0;
        }
        let (blocks, rows) = self.writable(len);
        (rows[row], blocks[row / BLOCK_ROWS]) = (stamp, stamp.max(blocks[row / BLOCK_ROWS]));
        *self.latest.get_mut() = stamp.max(*self.latest.get_mut());
    }

    /// `blocks` as atomics, because threads that write disjoint rows may share a block.
    #[inline(always)]
    fn blocks(&self) -> &[AtomicU64] {
        // SAFETY: all `blocks.len()` values are initialised, and a page is aligned to at least 16 bytes, enough for
        // `AtomicU64`. Non-atomic access needs `&mut self`, or is another world's copy of a shared page, and callers
        // store only while the page is unshared.
        unsafe { slice::from_raw_parts(self.blocks.as_ptr().cast(), self.blocks.len()) }
    }

    fn bytes(&self) -> usize {
        (self.rows.len() + self.blocks.len()) * size_of::<u64>()
    }
}

/// The added and changed stamps of one column of one chunk. Each world has its own, even while the values are shared.
#[derive(Default)]
pub(crate) struct ChangeMarks {
    added: StampArray,
    changed: StampArray,
    /// When a rollback last brought each row's component back, or changed it. It has no `rollback` of its own.
    pub(super) rollback: Option<Box<ChangeMarks>>,
}

/// Leaves `rollback` out, which is no part of a world's state.
impl Clone for ChangeMarks {
    fn clone(&self) -> Self {
        Self { added: self.added.clone(), changed: self.changed.clone(), rollback: None }
    }
}

impl ChangeMarks {
    #[inline(always)]
    fn stamps(&self, mark: Mark) -> &StampArray {
        if mark == Mark::Added { &self.added } else { &self.changed }
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> ComponentStamps {
        ComponentStamps { added: self.added.get(row), changed: self.changed.get(row) }
    }

    /// Whether the `mark` of `row` is new to a reader. One that borrows the row's own stamp mutably passes it as `own`.
    #[inline]
    pub fn is_new(&self, mark: Mark, row: usize, own: Option<u64>, since: u64) -> bool {
        let (stamps, first) = (self.stamps(mark), since & !AFTER_ROLLBACK);
        own.map_or_else(|| stamps.get(row), |own| own.max(stamps.all.load(Relaxed))) >= first
            || since != first && self.rollback.as_ref().is_some_and(|it| it.stamps(mark).get(row) >= first)
    }

    /// An upper bound on the `mark` of all rows.
    #[inline]
    pub(super) fn latest(&self, mark: Mark) -> u64 {
        self.stamps(mark).latest.load(Relaxed)
    }

    /// Whether the `mark` of every row is the same in `other`, as far as shared pages show.
    #[inline]
    pub(super) fn is_identical(&self, other: &Self, mark: Mark) -> bool {
        let [own, other] = [self, other].map(|it| it.stamps(mark)).map(|it| (it.rows.as_ptr(), it.all.load(Relaxed)));
        own == other
    }

    /// Whether all rows were written after every write in `other`.
    #[inline]
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.changed.all.load(Relaxed) > other.latest(Mark::Changed)
    }

    #[inline]
    pub(super) fn get_row(&self, row: usize) -> RowStamps {
        [self.get(row), self.rollback.as_ref().map_or_else(ComponentStamps::default, |rollback| rollback.get(row))]
    }

    #[inline]
    pub(super) fn set_row(&mut self, row: usize, [own, rollback]: RowStamps, len: usize) {
        self.set(row, own, len);
        if self.rollback.is_some() || rollback.changed != 0 {
            self.rollback.get_or_insert_default().set(row, rollback, len);
        }
    }

    /// Sets the stamps of `row`. `len` is the number of rows in the chunk, including `row`.
    #[inline]
    pub(super) fn set(&mut self, row: usize, stamps: ComponentStamps, len: usize) {
        self.added.set(row, stamps.added, len);
        self.changed.set(row, stamps.changed, len);
    }

    /// `now` is at least every stamp in the column, so that `latest` stays an upper bound.
    #[inline]
    pub(super) fn set_all(&self, mark: Mark, now: u64) {
        self.stamps(mark).all.store(now, Relaxed);
        self.stamps(mark).latest.store(now, Relaxed);
    }

    /// Whether the changed stamps of the first `len` rows, and of their blocks, are allocated and unshared.
    #[inline]
    pub(super) fn are_rows_writable(&self, len: usize) -> bool {
        self.changed.rows.is_writable(len)
    }

    pub(super) fn make_rows_writable(&mut self, len: usize) {
        self.changed.writable(len);
    }

    /// Raises `latest` and the blocks of `rows` to `now`, and returns the address of the changed stamp of row 0. The
    /// caller may then set the stamps of `rows` to `now`.
    ///
    /// Raising is a load and a store. So before threads call this concurrently, one call must cover all rows with the
    /// latest `now` that any of them uses, or a stamp may be lost.
    ///
    /// # Safety
    /// - `rows.start < rows.end`.
    /// - `self.are_rows_writable(rows.end)`.
    #[inline(always)]
    pub(super) unsafe fn begin_row_writes(&self, rows: Range<usize>, now: u64) -> *mut u64 {
        raise(&self.changed.latest, now);
        let blocks = &self.changed.blocks()[rows.start / BLOCK_ROWS..=(rows.end - 1) / BLOCK_ROWS];
        blocks.iter().for_each(|block| raise(block, now));
        self.changed.rows.as_ptr()
    }

    /// Marks `row` changed at `now`. Concurrent calls need `latest` raised first, as those of `begin_row_writes` do.
    ///
    /// # Safety
    /// - `self.are_rows_writable(row + 1)`.
    /// - Nothing else reads or writes the stamp of `row` during the call.
    #[inline(always)]
    pub(super) unsafe fn mark_row(&self, row: usize, now: u64) {
        // The block takes `latest`, which bounds all its rows, so that scattered writes needn't load its stamp.
        let mut latest = self.changed.latest.load(Relaxed);
        if latest < now {
            core::hint::cold_path();
            self.changed.latest.store(now, Relaxed);
            latest = now;
        }
        // SAFETY: by the first condition, `rows` is unshared and longer than `row`, and `writable` keeps `blocks`
        // unshared and long enough for all of `rows`. The second condition rules out a data race.
        unsafe {
            self.changed.blocks().get_unchecked(row / BLOCK_ROWS).store(latest, Relaxed);
            self.changed.rows.as_ptr().add(row).write(now);
        }
    }

    /// A bit for each block that may have a row whose stamp is at least `since`.
    #[inline]
    pub fn blocks_since(&self, mark: Mark, since: u64) -> u64 {
        self.with_rollback(since, |marks, since| marks.own_blocks_since(mark, since))
    }

    /// The bits that `read` gives for these marks, and if `since` has `AFTER_ROLLBACK`, for `rollback` too.
    #[inline(always)]
    fn with_rollback(&self, since: u64, read: impl Fn(&Self, u64) -> u64) -> u64 {
        let (mut marks, mut bits) = (self, 0);
        loop {
            bits |= read(marks, since & !AFTER_ROLLBACK);
            match &marks.rollback {
                Some(rollback) if since & AFTER_ROLLBACK != 0 => marks = rollback,
                _ => return bits,
            }
        }
    }

    #[inline(always)]
    fn own_blocks_since(&self, mark: Mark, since: u64) -> u64 {
        let stamps = self.stamps(mark);
        if stamps.all.load(Relaxed) >= since {
            return u64::MAX;
        }
        let blocks = if stamps.latest.load(Relaxed) >= since { stamps.blocks() } else { &[] };
        blocks.iter().rfold(0, |bits, stamp| bits * 2 + u64::from(stamp.load(Relaxed) >= since))
    }

    /// A bit for each of up to 64 `rows`, set if the row's stamp is at least `since`. The remaining bits are arbitrary.
    ///
    /// # Safety
    /// - `rows.start <= rows.end`.
    /// - Nothing writes or mutably borrows the stamps of `rows` during the call.
    #[inline]
    pub unsafe fn rows_since(&self, mark: Mark, rows: Range<usize>, since: u64) -> u64 {
        // SAFETY: the conditions are the same, and only `&mut self` writes the stamps of `rollback`.
        self.with_rollback(since, |marks, since| unsafe { marks.own_rows_since(mark, rows.clone(), since) })
    }

    /// # Safety
    /// The conditions of `rows_since` hold.
    #[inline(always)]
    unsafe fn own_rows_since(&self, mark: Mark, rows: Range<usize>, since: u64) -> u64 {
        let stamps = self.stamps(mark);
        if stamps.all.load(Relaxed) >= since {
            return u64::MAX;
        }
        let (start, end) = (rows.start.min(stamps.rows.len()), rows.end.min(stamps.rows.len()));
        // SAFETY: `start <= end <= stamps.rows.len()` by the first condition and the clamping, the whole array is
        // initialised, and the second condition rules out writers.
        let own = unsafe { slice::from_raw_parts(stamps.rows.as_ptr().add(start), end - start) };
        match <&[u64; BLOCK_ROWS]>::try_from(own) {
            Ok(block) => simd::dispatch(
                #[inline(always)]
                move || bits_since(block, since),
            ),
            Err(_) => own.iter().rfold(0, |bits, &stamp| bits * 2 + u64::from(stamp >= since)),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.added.bytes()
            + self.changed.bytes()
            + self.rollback.as_ref().map_or(0, |it| it.bytes())
    }

    pub(super) fn header_bytes(&self) -> usize {
        [&self.added, &self.changed]
            .iter()
            .map(|stamps| stamps.rows.header_bytes() + stamps.blocks.header_bytes())
            .sum()
    }
}

#[inline(always)]
fn raise(stamp: &AtomicU64, now: u64) {
    stamp.store(stamp.load(Relaxed).max(now), Relaxed);
}

/// Compares as `i64`, because AVX2 has only signed comparisons. Stamps stay under 2^63.
#[inline(always)]
fn bits_since(stamps: &[u64; BLOCK_ROWS], since: u64) -> u64 {
    stamps.iter().enumerate().fold(0, |bits, (row, &stamp)| bits | u64::from(stamp as i64 >= since as i64) << row)
}
