//! `ColumnLog`: the record of which rows of one column are written. Checkpoints and fingerprints both read it.

use super::archetype::CHUNK_ROWS;
use super::marks::ChangeMarks;
use super::registry::ComponentId;
use super::saved_rows::{SavedRows, SavedRun};
use crate::base::bit_set::{BitSet, words};
use crate::base::lock::Lock;
use crate::base::sync_cell::SyncCell;
use crate::value::ValueType;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// How many rows make a *group*, which a fingerprint hashes together.
pub const HASHED_ROWS: usize = 16;
const STALE_WORDS: usize = CHUNK_ROWS / HASHED_ROWS / u64::BITS as usize;

/// The logs that were written since the latest checkpoint, or `None` once the checkpoints are gone. Dropping the last
/// of them frees the saved values and ends the saving. That may happen on any thread, hence the locks.
pub(super) type WrittenLogs = Lock<Option<Vec<Arc<ColumnLog>>>>;

/// A log belongs to one column of one world, and `Journal` goes with the column's values: a thread may change it while
/// it may write the column, unless the column is prepared for several threads. Every row is saved by then, and
/// `record` only reads. The fields that a write of one row needs come first.
#[repr(C)]
pub(super) struct ColumnLog {
    /// Whether a checkpoint needs old values.
    is_saving: AtomicBool,
    is_hashed: AtomicBool,
    journal: SyncCell<Journal>,
    /// A bit for each group that was written since it was last hashed.
    stale: [AtomicU64; STALE_WORDS],
    /// The saved values that aren't in `Journal::saved_singly`.
    saved: Lock<SavedRows>,
    pub sums: Lock<ColumnSums>,
}

/// The hashes of a column.
#[derive(Default)]
pub(super) struct ColumnSums {
    /// How many rows `groups` covers.
    pub len: usize,
    pub groups: Vec<u64>,
    /// The sum of `groups`.
    pub total: u64,
}

/// Which rows were written since the latest checkpoint.
#[repr(C)]
struct Journal {
    /// Whether the log is in `written`.
    is_listed: bool,
    mode: Mode,
    /// How many rows `record_row` has added to `is_saved`.
    scattered: u16,
    /// How often all rows were saved at once, modulo 256.
    copies: u8,
    chunk: u32,
    /// How many rows the chunk had at the checkpoint. Later rows have no old value.
    len: usize,
    is_saved: BitSet,
    /// The rows of `record_row`. A lock would keep the cache misses of scattered writes from overlapping, so these are
    /// freed by the world and not by the last checkpoint. They need no dropping.
    saved_singly: SavedRows,
    written: Weak<WrittenLogs>,
}

/// How `record_row` saves rows.
#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Singly,
    /// Before the latest checkpoint, so many rows were written singly that copying them all would have been quicker.
    /// The first write since then does that.
    AllAtOnce,
    /// That write has happened. `is_saved` only serves to count.
    AllSaved,
}

/// With one row in this many written, saving each takes as long as copying the page. Shorter pages aren't copied.
const DENSE: usize = 32;
const SHORTEST_COPIED: usize = 256;
/// Counting the writes to a page that is copied slows them, so it is done only for one copy in this many.
const COUNT_EVERY: u8 = 4;

impl ColumnLog {
    pub fn new(component: ComponentId, value_type: ValueType) -> Arc<Self> {
        let (written, is_listed, mode, scattered, copies, chunk, len, is_saved) = Default::default();
        let [saved, saved_singly] = [(); 2].map(|()| SavedRows::new(component, value_type));
        let journal =
            SyncCell::new(Journal { written, is_listed, mode, scattered, copies, chunk, len, is_saved, saved_singly });
        let (is_hashed, is_saving, sums) = Default::default();
        let stale = [u64::MAX; STALE_WORDS].map(AtomicU64::new);
        Arc::new(Self { stale, is_hashed, is_saving, journal, saved: Lock::new(saved), sums })
    }

    /// Whether neither a checkpoint nor a fingerprint needs this log.
    #[inline]
    pub fn is_idle(&self) -> bool {
        !self.is_saving.load(Relaxed) && !self.is_hashed()
    }

    #[inline(always)]
    pub fn is_hashed(&self) -> bool {
        self.is_hashed.load(Relaxed)
    }

    /// Whether the log is in some `WrittenLogs`, and hasn't been drained.
    #[inline]
    pub fn is_listed(&self) -> bool {
        self.journal.get().is_listed
    }

    /// Starts saving the rows of the chunk numbered `chunk`, which has `len` of them. Panics if the log is listed:
    /// another thread may be about to call `stop_saving` then.
    ///
    /// # Safety
    /// The caller has borrowed the log's world mutably.
    pub unsafe fn start_saving(&self, written: &Arc<WrittenLogs>, chunk: u32, len: usize) {
        assert!(!self.is_listed());
        // SAFETY: only code that has borrowed the world uses `journal`, and the caller excludes all other.
        let journal = unsafe { self.journal.get_unchecked() };
        (journal.written, journal.chunk, journal.len) = (Arc::downgrade(written), chunk, len);
        self.is_saving.store(len > 0, Relaxed);
    }

    /// For a listed log whose checkpoints are gone. Returns the rows that any thread may drop.
    pub fn stop_saving(&self) -> Option<SavedRows> {
        self.is_saving.store(false, Relaxed);
        // A `clone` that `record` runs with the lock held may be what drops the last checkpoint.
        self.saved.try_lock().map(|mut saved| saved.take())
    }

    /// Whether no row of the checkpoint is left to save.
    pub fn has_saved_all(&self) -> bool {
        let Journal { mode, len, is_saved, .. } = self.journal.get();
        *mode == Mode::AllSaved || is_saved.first_gap(0..*len).is_none()
    }

    /// Notes that `rows`, which is not empty, has changed or is about to.
    #[inline]
    pub fn mark_stale(&self, rows: Range<usize>) {
        words(rows.start / HASHED_ROWS..rows.end.div_ceil(HASHED_ROWS)).for_each(|(word, it)| self.add_stale(word, it));
    }

    /// A load and a store are enough: threads share a column only once it is prepared, and so stale wherever they
    /// write.
    #[inline(always)]
    fn add_stale(&self, word: usize, groups: u64) {
        let stale = &self.stale[word % STALE_WORDS];
        stale.store(stale.load(Relaxed) | groups, Relaxed);
    }

    /// A bit for each group that was written since the last `set_hashed`.
    #[inline]
    pub fn stale_groups(&self) -> [u64; STALE_WORDS] {
        self.stale.each_ref().map(|word| word.load(Relaxed))
    }

    /// Until the first call, every group is stale.
    pub fn set_hashed(&self) {
        self.stale.iter().for_each(|word| word.store(0, Relaxed));
        self.is_hashed.store(true, Relaxed);
    }

    /// Call before `rows` is written. Calls `save` for each range of it whose old values are needed and not yet saved.
    /// Its last argument says that the range is all of the chunk, which has had no other write.
    ///
    /// # Safety
    /// No other thread uses the column, unless calls before that thread started have covered all the rows that either
    /// passes here.
    #[inline]
    pub unsafe fn record(self: &Arc<Self>, rows: Range<usize>, mut save: impl FnMut(&mut SavedRows, SavedRun, bool)) {
        self.mark_stale(rows.clone());
        let needed = |journal: &Journal, first: usize| journal.is_saved.first_gap(first..rows.end.min(journal.len));
        if !self.is_saving.load(Relaxed)
            || self.journal.get().is_listed && needed(self.journal.get(), rows.start).is_none()
        {
            return;
        }
        // SAFETY: after calls that covered `rows`, the test above returns. So no other thread uses the column.
        let journal = unsafe { self.journal.get_unchecked() };
        let (is_first, mut next) = (!journal.is_listed, rows.start);
        if is_first && !self.list(journal) {
            return;
        }
        if is_first {
            journal.mode = Mode::Singly;
        }
        while let Some(gap) = needed(journal, next) {
            let is_whole = is_first && gap.len() == journal.len;
            if journal.mode != Mode::AllSaved {
                save(&mut self.saved.lock(), SavedRun::new(journal.chunk, gap.clone()), is_whole);
            }
            next = gap.end;
            journal.is_saved.insert_all(gap);
        }
    }

    /// `record` for one row of the column that starts at `page` and has `marks`. Returns false, having done nothing,
    /// if the log has had no write since the checkpoint; call `record_first_row` then.
    ///
    /// # Safety
    /// - The condition of `record` holds.
    /// - The values need no dropping. That of `row` is initialised, and has no writer unless a call has covered it.
    #[inline(always)]
    pub unsafe fn record_row(&self, row: usize, page: *const u8, marks: Option<&ChangeMarks>) -> bool {
        let Journal { is_listed, len, ref is_saved, .. } = *self.journal.get();
        if self.is_saving.load(Relaxed) {
            if !is_listed {
                return false;
            } else if row < len && !is_saved.contains(row) {
                // SAFETY: a call that covered `row` would have saved it. So no other thread uses the column, and the
                // value has no writer.
                unsafe {
                    let journal = self.journal.get_unchecked();
                    if journal.mode == Mode::Singly {
                        journal.saved_singly.save_row(SavedRun::new(journal.chunk, row..row + 1), page, marks);
                    }
                    journal.is_saved.insert(row);
                    journal.scattered += 1;
                }
            }
        }
        if self.is_hashed() {
            let group = row / HASHED_ROWS;
            self.add_stale(group / u64::BITS as usize, 1 << (group % u64::BITS as usize));
        }
        true
    }

    /// Call when `record_row` has returned false, and then that again. May call `save` as `record` does, for all the
    /// rows of the checkpoint. None of those has left the chunk, since that is a write.
    ///
    /// # Safety
    /// No other thread uses the column, which follows from the condition of `record`.
    pub unsafe fn record_first_row(self: &Arc<Self>, save: impl FnOnce(&mut SavedRows, SavedRun, bool)) {
        // SAFETY: the caller excludes other threads.
        let journal = unsafe { self.journal.get_unchecked() };
        let mode = mem::take(&mut journal.mode);
        if self.list(journal) && mode == Mode::AllAtOnce {
            save(&mut self.saved.lock(), SavedRun::new(journal.chunk, 0..journal.len), true);
            (journal.mode, journal.copies) = (Mode::AllSaved, journal.copies.wrapping_add(1));
            if !journal.copies.is_multiple_of(COUNT_EVERY) {
                journal.scattered = (journal.len / DENSE) as u16;
            }
        }
    }

    /// Whether every row is saved, and enough are written for the next checkpoint to do the same.
    #[inline(always)]
    pub fn is_saturated(&self) -> bool {
        let Journal { mode, scattered, len, .. } = *self.journal.get();
        mode == Mode::AllSaved && usize::from(scattered) >= len / DENSE && self.is_saving.load(Relaxed)
    }

    /// The number that the log's chunk had at the checkpoint, and the column's component.
    #[inline]
    pub fn column(&self) -> (u32, ComponentId) {
        (self.journal.get().chunk, self.journal.get().saved_singly.component)
    }

    #[inline(always)]
    pub fn needs_drop(&self) -> bool {
        self.journal.get().saved_singly.value_type().needs_drop()
    }

    /// Adds `self` to the written logs. If their checkpoints are gone, stops saving and returns false.
    #[cold]
    fn list(self: &Arc<Self>, journal: &mut Journal) -> bool {
        let push = |written: Arc<WrittenLogs>| written.lock().as_mut().map(|logs| logs.push(self.clone()));
        journal.is_listed = journal.written.upgrade().and_then(push).is_some();
        if !journal.is_listed {
            self.is_saving.store(false, Relaxed);
        }
        journal.is_listed
    }

    /// Passes the saved rows to `take`, which must leave them empty, and starts afresh for the next checkpoint.
    ///
    /// # Safety
    /// The caller has borrowed the log's world mutably.
    #[inline]
    pub unsafe fn drain(&self, mut take: impl FnMut(&mut SavedRows)) {
        // SAFETY: only code that has borrowed the world uses `journal`, and the caller excludes all other.
        let Journal { is_listed, mode, scattered, len, is_saved, saved_singly, .. } =
            unsafe { self.journal.get_unchecked() };
        let saved = &mut *self.saved.lock();
        let scattered = usize::from(mem::take(scattered));
        let is_few = saved.is_empty() && scattered <= 8;
        if is_few {
            saved_singly.all_runs().for_each(|run| is_saved.remove(run.rows().start))
        } else {
            is_saved.clear()
        }
        *is_listed = false;
        *mode = if *len >= SHORTEST_COPIED && scattered >= *len / DENSE { Mode::AllAtOnce } else { Mode::Singly };
        [saved, saved_singly].into_iter().filter(|saved| !saved.is_empty()).for_each(&mut take);
    }

    /// Runs the user's `clone`. The caller has borrowed the log's world, so nothing writes the column.
    #[inline]
    pub fn clone_saved(&self) -> [SavedRows; 2] {
        [self.saved.lock().clone(), self.journal.get().saved_singly.clone()]
    }
}
