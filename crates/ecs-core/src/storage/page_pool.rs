//! `PagePool`: pages allocated in advance for the next chunks of a large table.
//!
//! Several pages of one column are allocated consecutively. The allocator tends to place them end to end, so a loop
//! finds the next page already prefetched.

use super::chunk::Chunk;
use super::marks::Tracking;
use super::page::Page;
use alloc::vec::Vec;

/// The most pages of one column that are allocated at once. More would gain little, and would show in a frame's time.
const MAX_BATCH: u32 = 16;

/// The table's next chunks, in order. They have no chunk numbers yet. For each column, the chunks that have a page come
/// first.
#[derive(Default)]
pub(super) struct PagePool(Vec<Chunk>);

/// How many pages of one column a table of `chunks` chunks allocates at once: up to a quarter of `chunks`.
fn batch_len(chunks: u32) -> usize {
    1 << (chunks / 4).clamp(1, MAX_BATCH).ilog2()
}

impl PagePool {
    /// Gives full-size pages to `chunk`, which has no pages and follows `before` other chunks in this pool's table.
    pub fn fill_chunk(&mut self, chunk: &mut Chunk, before: u32, tracking: &Tracking) {
        let (batch, rows) = (batch_len(before), chunk.archetype.chunk_rows);
        for (index, column) in chunk.archetype.columns.iter().enumerate() {
            if self.0.first().is_some_and(|next| next.columns[index].get().page.capacity() > 0) {
                continue;
            }
            // The columns allocate their batches at different chunks, so that no single spawn pays for all of them.
            let count = if (before as usize + index).is_multiple_of(batch) { batch } else { 1 };
            while self.0.len() < count {
                self.0.push_mut(chunk.empty_copy()).add_columns(tracking);
            }
            for ahead in &mut self.0[..count] {
                ahead.columns[index].get_mut().page = Page::new(&column.value_type, rows);
            }
        }
        (chunk.columns, chunk.capacity) = (core::mem::take(&mut self.0.remove(0).columns), rows);
        chunk.watch_tracked(tracking);
    }

    /// Frees the pooled pages that a table of only `chunks` chunks would not have allocated.
    pub fn trim(&mut self, chunks: u32) {
        self.0.truncate(batch_len(chunks) - 1);
    }

    #[inline]
    pub fn bytes_held(&self) -> usize {
        self.0.iter().map(Chunk::bytes_held).sum()
    }

    #[inline]
    pub fn overhead_bytes(&self) -> usize {
        self.0.iter().map(|chunk| size_of::<Chunk>() + chunk.overhead_bytes()).sum()
    }
}
