//! `ColumnLog`: the record of which rows of one column are written. Checkpoints and fingerprints both read it.

use super::marks::BLOCK_ROWS;
use super::registry::ComponentId;
use super::saved_rows::{SavedRows, SavedRun};
use crate::base::bit_set::BitSet;
use crate::base::lock::Lock;
use crate::base::panics::DeferredPanic;
use crate::value::ValueType;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The logs that were written since the latest checkpoint. The checkpoints own this list, so that dropping the last of
/// them frees the saved values and ends the saving. That may happen on any thread, hence the locks.
#[derive(Default)]
pub(super) struct WrittenLogs(pub Lock<Vec<Arc<ColumnLog>>>);

impl Drop for WrittenLogs {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| {
            for log in mem::take(&mut *self.0.lock()) {
                // `list` may be what drops this, with the lock held.
                let saved = log.journal.try_lock().map(|mut journal| log.reset(&mut journal, Weak::new(), 0, 0));
                panics.catch(|| drop(saved));
            }
        });
    }
}

pub(super) struct ColumnLog {
    /// A bit for each block that was written since it was last hashed.
    stale: AtomicU64,
    is_hashed: AtomicBool,
    /// Whether `Journal::len` is above 0.
    is_saving: AtomicBool,
    journal: Lock<Journal>,
    pub sums: Lock<ColumnSums>,
}

/// The hashes of a column.
#[derive(Default)]
pub(super) struct ColumnSums {
    /// How many rows `blocks` covers.
    pub len: usize,
    pub blocks: Vec<u64>,
    /// The sum of `blocks`.
    pub total: u64,
}

/// The old values of the rows that were written since the latest checkpoint.
struct Journal {
    written: Weak<WrittenLogs>,
    /// Whether the log is in `written`.
    is_listed: bool,
    chunk: u32,
    /// How many rows the chunk had at the checkpoint. Later rows have no old value.
    len: usize,
    is_saved: BitSet,
    saved: SavedRows,
}

impl ColumnLog {
    pub fn new(component: ComponentId, value_type: ValueType) -> Arc<Self> {
        let (written, is_listed, chunk, len, is_saved) = Default::default();
        let journal =
            Journal { written, is_listed, chunk, len, is_saved, saved: SavedRows::new(component, value_type) };
        let (is_hashed, is_saving, sums) = Default::default();
        Arc::new(Self { stale: u64::MAX.into(), is_hashed, is_saving, journal: Lock::new(journal), sums })
    }

    /// Whether neither a checkpoint nor a fingerprint needs this log.
    #[inline]
    pub fn is_idle(&self) -> bool {
        !self.is_saving.load(Relaxed) && !self.is_hashed.load(Relaxed)
    }

    /// Starts saving the rows of the chunk numbered `chunk`, which has `len` of them.
    pub fn start_saving(&self, written: &Arc<WrittenLogs>, chunk: u32, len: usize) {
        let left_over = self.reset(&mut self.journal.lock(), Arc::downgrade(written), chunk, len);
        drop(left_over);
    }

    /// Returns the rows that were still saved.
    fn reset(&self, journal: &mut Journal, written: Weak<WrittenLogs>, chunk: u32, len: usize) -> Option<SavedRows> {
        (journal.written, journal.chunk, journal.len) = (written, chunk, len);
        self.is_saving.store(len > 0, Relaxed);
        mem::take(&mut journal.is_listed).then(|| {
            let empty = journal.saved.new_empty();
            journal.is_saved = BitSet::default();
            mem::replace(&mut journal.saved, empty)
        })
    }

    /// Notes that `rows`, which is not empty, has changed or is about to.
    #[inline]
    pub fn mark_stale(&self, rows: Range<usize>) {
        let blocks = u64::MAX << (rows.start / BLOCK_ROWS) & u64::MAX >> (BLOCK_ROWS - rows.end.div_ceil(BLOCK_ROWS));
        if self.stale.load(Relaxed) & blocks != blocks {
            self.stale.fetch_or(blocks, Relaxed);
        }
    }

    /// The blocks that were written since the last `set_hashed`.
    #[inline]
    pub fn stale_blocks(&self) -> u64 {
        self.stale.load(Relaxed)
    }

    pub fn set_hashed(&self) {
        self.stale.store(0, Relaxed);
        self.is_hashed.store(true, Relaxed);
    }

    /// Call before `rows` is written. Calls `save` for each range of it whose old values are needed and not yet saved.
    /// Its last argument says that the range is all of the chunk, which has had no other write.
    #[inline]
    pub fn record(self: &Arc<Self>, rows: Range<usize>, mut save: impl FnMut(&mut SavedRows, SavedRun, bool)) {
        self.mark_stale(rows.clone());
        if !self.is_saving.load(Relaxed) {
            return;
        }
        let journal = &mut *self.journal.lock();
        let is_first = !journal.is_listed;
        if is_first && !self.list(journal) {
            return;
        }
        if rows.len() == 1 {
            if rows.start < journal.len && !journal.is_saved.contains(rows.start) {
                save(&mut journal.saved, SavedRun::new(journal.chunk, rows.clone()), false);
                journal.is_saved.insert(rows.start);
            }
            return;
        }
        let mut rest = rows.start..rows.end.min(journal.len);
        while let Some(gap) = journal.is_saved.first_gap(rest.clone()) {
            save(&mut journal.saved, SavedRun::new(journal.chunk, gap.clone()), is_first && gap.len() == journal.len);
            rest.start = gap.end;
            journal.is_saved.insert_all(gap);
        }
    }

    /// Adds `self` to the written logs. If their checkpoints are gone, stops saving and returns false.
    fn list(self: &Arc<Self>, journal: &mut Journal) -> bool {
        let written = journal.written.upgrade();
        written.iter().for_each(|written| written.0.lock().push(self.clone()));
        journal.is_listed = written.is_some();
        self.is_saving.store(journal.is_listed, Relaxed);
        journal.is_listed
    }

    /// Passes the saved rows to `take`, which must leave them empty, and starts afresh for the next checkpoint.
    #[inline]
    pub fn drain(&self, take: impl FnOnce(&mut SavedRows)) {
        let Journal { is_listed, is_saved, saved, .. } = &mut *self.journal.lock();
        saved.all_runs().for_each(|run| is_saved.remove_all(run.rows()));
        *is_listed = false;
        take(saved);
    }

    /// Runs the user's `clone`.
    #[inline]
    pub fn clone_saved(&self) -> SavedRows {
        self.journal.lock().saved.clone()
    }
}
