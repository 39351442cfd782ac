//! `ArrayLog`: the record of which elements of a `PagedArray` are written. It is to an array what `ColumnLog` is to a
//! column.

use crate::base::bit_set::BitSet;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;
use hashbrown::HashSet;

/// How many elements are hashed together.
const BLOCK_LEN: u32 = 16;

/// Stands for the checkpoints of one world. Arrays save their old values while it lives.
#[derive(Default)]
pub(crate) struct Recording(Arc<()>);

#[derive(Default)]
pub(super) struct ArrayLog<T> {
    recording: Weak<()>,
    is_saved: BitSet,
    saved: Vec<(u32, T)>,
    pub sums: Option<ArraySums>,
}

impl<T: Copy> ArrayLog<T> {
    /// Call before `old`, which starts at the element `first`, is written. False if the log is no longer needed.
    #[inline]
    pub fn record(&mut self, first: u32, old: &[T]) -> bool {
        self.mark_stale(first..first + old.len() as u32);
        let is_saving = self.recording.strong_count() > 0;
        for (index, &value) in (first..).zip(if is_saving { old } else { &[] }) {
            if self.is_saved.insert(index as usize) {
                self.saved.push((index, value));
            }
        }
        is_saving || self.sums.is_some()
    }

    #[inline]
    fn mark_stale(&mut self, indexes: Range<u32>) {
        if let Some(ArraySums { is_stale, stale, .. }) = &mut self.sums {
            let blocks = indexes.start / BLOCK_LEN..indexes.end.div_ceil(BLOCK_LEN);
            stale.extend(blocks.filter(|&block| is_stale.insert(block as usize)));
        }
    }

    /// What undoes the writes since the last `seal`.
    pub fn peek(&self, recording: &Recording) -> ArrayUndo<T> {
        let is_current = self.recording.as_ptr() == Arc::as_ptr(&recording.0);
        ArrayUndo { entries: if is_current { self.saved.clone() } else { Vec::new() }, indexes: HashSet::new() }
    }

    /// Like `peek`, and starts afresh.
    pub fn seal(&mut self, recording: &Recording) -> ArrayUndo<T> {
        let undo = self.peek(recording);
        self.saved.drain(..).for_each(|(index, _)| self.is_saved.remove(index as usize));
        self.saved.shrink_to(2 * undo.entries.len());
        self.recording = Arc::downgrade(&recording.0);
        undo
    }
}

/// The old values of some elements of an array.
#[derive(Clone, Default)]
pub(crate) struct ArrayUndo<T> {
    /// No index is here twice.
    pub(super) entries: Vec<(u32, T)>,
    /// The indexes of the first entries, as far as `merge` has needed them.
    indexes: HashSet<u32>,
}

impl<T> ArrayUndo<T> {
    /// Also undoes the writes of `later`.
    pub fn merge(&mut self, later: Self) {
        if !later.entries.is_empty() {
            self.indexes.extend(self.entries[self.indexes.len()..].iter().map(|(index, _)| index));
            self.entries.extend(later.entries.into_iter().filter(|&(index, _)| self.indexes.insert(index)));
        }
    }
}

/// The sum of a hash of each element of an array, kept by block.
#[derive(Default)]
pub(crate) struct ArraySums {
    blocks: Vec<u64>,
    total: u64,
    stale: Vec<u32>,
    is_stale: BitSet,
}

impl ArraySums {
    /// The sum of `hash` over the indexes below `len`. It must give 0 for a default element, and for other elements
    /// change only when they are written.
    #[inline]
    pub fn update(&mut self, len: u32, hash: impl Fn(u32) -> u64) -> u64 {
        let new_blocks = self.blocks.len() as u32..len.div_ceil(BLOCK_LEN);
        self.blocks.resize(self.blocks.len().max(new_blocks.end as usize), 0);
        self.stale.iter().for_each(|&block| self.is_stale.remove(block as usize));
        for block in self.stale.drain(..).chain(new_blocks) {
            let sum = (block * BLOCK_LEN..(block + 1) * BLOCK_LEN).map(&hash).fold(0, u64::wrapping_add);
            let old = self.blocks.get_mut(block as usize).map_or(0, |old| mem::replace(old, sum));
            self.total = self.total.wrapping_sub(old).wrapping_add(sum);
        }
        self.total
    }

    /// The indexes in each block that differs from `seen`, a total and the blocks' sums. Brings `seen` up to date.
    #[inline]
    pub fn differences(&self, (total, blocks): &mut (u64, Vec<u64>)) -> Vec<u32> {
        if mem::replace(total, self.total) == self.total {
            return Vec::new();
        }
        blocks.resize(self.blocks.len(), 0);
        let differing = blocks.iter_mut().zip(&self.blocks).zip(0..).filter_map(|((seen, &sum), block)| {
            (mem::replace(seen, sum) != sum).then_some(block * BLOCK_LEN..(block + 1) * BLOCK_LEN)
        });
        differing.flatten().collect()
    }
}
