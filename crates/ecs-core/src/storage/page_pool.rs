//! Pages for the chunks that a large table has yet to get.
//!
//! A column's pages are allocated several in a row, so that a loop tends to find each right after the one
//! before, where the processor has already prefetched.

use super::chunk::Chunk;
use super::marks::Tracking;
use super::page::Page;
use alloc::vec::Vec;

/// Longer runs gain little, and allocating one would show in a frame's time.
const LONGEST_RUN: u32 = 16;

/// The chunks that come next, in order and without numbers. In each column, those with a page come first.
#[derive(Default)]
pub(super) struct PagePool(Vec<Chunk>);

/// How many pages a table of `chunks` chunks allocates in a row: up to a quarter of what it has.
fn run_length(chunks: u32) -> usize {
    1 << (chunks / 4).clamp(1, LONGEST_RUN).ilog2()
}

impl PagePool {
    /// Gives whole pages to `chunk`, which has none, and follows `before` others in this pool's table.
    pub fn fill_chunk(&mut self, chunk: &mut Chunk, before: u32, tracking: &Tracking) {
        let (run, rows) = (run_length(before), chunk.archetype.chunk_rows);
        for (index, column) in chunk.archetype.columns.iter().enumerate() {
            if self.0.first().is_some_and(|next| next.columns[index].get().page.capacity() > 0) {
                continue;
            }
            // The columns take turns to start a run, so that no spawn pays for them all.
            let count = if (before as usize + index).is_multiple_of(run) { run } else { 1 };
            while self.0.len() < count {
                self.0.push_mut(chunk.emptied()).add_columns(tracking);
            }
            for ahead in &mut self.0[..count] {
                ahead.columns[index].get_mut().page = Page::new(&column.value_type, rows);
            }
        }
        (chunk.columns, chunk.capacity) = (core::mem::take(&mut self.0.remove(0).columns), rows);
        chunk.watch_tracked(tracking);
    }

    /// Frees what is too much for a table that has shrunk to `chunks` chunks.
    pub fn trim(&mut self, chunks: u32) {
        self.0.truncate(run_length(chunks) - 1);
    }

    pub fn bytes_held(&self) -> usize {
        self.0.iter().map(Chunk::bytes_held).sum()
    }

    pub fn overhead_bytes(&self) -> usize {
        self.0.iter().map(|chunk| size_of::<Chunk>() + chunk.overhead_bytes()).sum()
    }
}
