//! `Run` and `Row`: the rows that query data is opened for, with the `QueryContext` of their query.

use super::window::ChangeWindow;
use crate::base::simd;
use crate::storage::{BLOCK_ROWS, Chunk, Storage, set_bits};
use core::any::TypeId;
use core::ops::Range;
use core::ptr::{self, NonNull};

/// The part of a query that doesn't depend on its types.
#[derive(Clone, Copy)]
pub(crate) struct QueryContext<'w> {
    pub storage: &'w Storage,
    pub window: ChangeWindow<'w>,
    /// The stamp that the query's writes get.
    pub now: u64,
}

impl<'w> QueryContext<'w> {
    /// For a query that remembers no earlier run.
    #[inline]
    pub fn uncached(storage: &'w Storage) -> Self {
        Self { storage, window: ChangeWindow::new(0, None), now: storage.tracking().now() }
    }
}

/// The value of `Run::picked` for a run without gaps.
pub(super) const ALL_ROWS: u64 = u64::MAX;

/// Rows of one chunk: consecutive ones, or some of one block.
pub struct Run<'w> {
    pub(crate) chunk: &'w Chunk,
    pub(crate) rows: Range<usize>,
    /// `ALL_ROWS`, or else `rows` lie in one block, and only those whose bits are set here belong to the run.
    pub(super) picked: u64,
    pub(super) context: QueryContext<'w>,
}

/// A mask of the bits in `range`, which must not be empty.
#[inline(always)]
pub(super) fn bits(range: Range<usize>) -> u64 {
    u64::MAX << range.start & u64::MAX >> (BLOCK_ROWS - range.end)
}

impl<'w> Run<'w> {
    #[inline(always)]
    pub(crate) fn new(chunk: &'w Chunk, rows: Range<usize>, context: QueryContext<'w>) -> Self {
        Self { chunk, rows, picked: ALL_ROWS, context }
    }

    #[inline(always)]
    pub(super) fn prefetched<T>(&self, page: NonNull<u8>) -> NonNull<T> {
        simd::prefetch(page.cast::<T>().as_ptr(), self.rows.clone());
        page.cast()
    }

    /// The first row of the block in which the run starts.
    #[inline(always)]
    pub(super) fn block_start(&self) -> usize {
        self.rows.start / BLOCK_ROWS * BLOCK_ROWS
    }

    /// A bit for each row of a run that lies in one block.
    #[inline(always)]
    pub(super) fn mask(&self) -> u64 {
        let start = self.block_start();
        if self.rows.is_empty() { 0 } else { self.picked & bits(self.rows.start - start..self.rows.end - start) }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        if self.picked == ALL_ROWS { self.rows.len() } else { self.mask().count_ones() as usize }
    }

    /// `SparseColumn::read_block` for the run's block. It dangles if the chunk has no such column.
    #[inline(always)]
    pub(super) fn read_sparse(&self, type_id: TypeId) -> NonNull<u8> {
        self.chunk.sparse_column(type_id).map_or(NonNull::dangling(), |column| column.read_block(self.rows.start))
    }

    /// `SparseColumn::write_unmarked` for the run. The values dangle if the chunk has no such column.
    ///
    /// # Safety
    /// The conditions of `Chunk::write` hold for that column, if any, and the rows of the run.
    #[inline(always)]
    pub(super) unsafe fn write_sparse(&self, type_id: TypeId) -> (NonNull<u8>, *mut u64) {
        let Some(column) = self.chunk.sparse_column(type_id) else { return (NonNull::dangling(), ptr::null_mut()) };
        // SAFETY: the column is one of `self.chunk`, and the caller guarantees the other condition.
        unsafe { column.write_unmarked(self.rows.clone(), self.chunk.len(), self.context.now) }
    }

    /// `Chunk::write_unmarked` for the run.
    ///
    /// # Safety
    /// - The conditions of `Chunk::write` hold for `column` and the rows of the run.
    /// - No other row is written through the result.
    #[inline(always)]
    pub(super) unsafe fn write_dense(&self, column: usize) -> (NonNull<u8>, *mut u64) {
        let picked = if self.picked == ALL_ROWS { ALL_ROWS } else { self.mask() };
        // SAFETY: a run with gaps lies in one block, and `mask` has bits only for `rows`. So `picked` selects the rows
        // of the run, for which the caller guarantees the other two conditions.
        unsafe { self.chunk.write_unmarked(column, self.rows.clone(), picked, self.context.now) }
    }

    /// Marks the rows of the run as changed.
    ///
    /// # Safety
    /// - The run lies in one block.
    /// - `stamps` came from a `write_unmarked` for `self.rows`.
    /// - Nothing else uses the stamps of the run's rows.
    #[inline(always)]
    pub(super) unsafe fn mark(&self, stamps: *mut u64) {
        if !stamps.is_null() {
            // SAFETY: each row is in `self.rows`, whose stamps are writable and have no other user.
            set_bits(self.mask())
                .for_each(|bit| unsafe { stamps.add(self.block_start() + bit).write(self.context.now) });
        }
    }
}

/// One row of a chunk, found by a lookup.
pub struct Row<'w> {
    pub(super) chunk: &'w Chunk,
    pub(super) row: usize,
    pub(super) context: QueryContext<'w>,
}

impl<'w> Row<'w> {
    #[inline(always)]
    pub(super) fn as_run(&self) -> Run<'w> {
        Run::new(self.chunk, self.row..self.row + 1, self.context)
    }
}
