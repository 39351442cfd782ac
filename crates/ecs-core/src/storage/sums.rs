//! The hashes of a world's rows. They are kept by block, and worked out again only where a `ColumnLog` shows a write.

use super::Storage;
use super::chunk::{Chunk, HASHED, SPARSE};
use super::column_log::{ColumnLog, ColumnSums};
use super::marks::{BLOCK_ROWS, set_bits, take_lowest_run};
use super::registry::ComponentRegistry;
use super::sparse_column::SparseColumn;
use crate::base::hash::ListHash;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::value::Values;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

/// Gives the sum of a hash of each holder with its value, or `None` to give up.
pub(crate) type HashRows<'a> = dyn FnMut(&ComponentType, &[Entity], Values<'_>) -> Option<u64> + 'a;

#[derive(Clone, Copy)]
pub(crate) struct ChunkSum {
    len: usize,
    /// Of the entities in row order.
    pub order: ListHash,
    /// The sum of what `HashRows` gives for every component.
    pub values: u64,
}

const NO_ROWS: ChunkSum = ChunkSum { len: 0, order: ListHash::EMPTY, values: 0 };

/// What `Storage::update_sums` last found.
#[derive(Default)]
pub(super) struct Sums {
    key: u64,
    /// By chunk number. An entry is out of date unless the chunk has the flag `HASHED`.
    chunks: Vec<ChunkSum>,
}

impl Storage {
    /// The sums of each chunk, by number. Calls with the same `key` must pass a `hash` that gives the same results.
    #[inline]
    pub(crate) fn update_sums(&mut self, key: u64, hash: &mut HashRows<'_>) -> Option<Vec<ChunkSum>> {
        let sums = self.sums.get_or_insert_default();
        if mem::replace(&mut sums.key, key) != key {
            for chunk in &mut self.tables.chunks {
                chunk.for_each_log(&mut |log| log.mark_stale(0..BLOCK_ROWS * BLOCK_ROWS));
                *chunk.flags.get_mut() &= !HASHED;
            }
        }
        sums.chunks.resize(self.tables.chunks.len(), NO_ROWS);
        for (chunk, sum) in self.tables.chunks.iter_mut().zip(&mut sums.chunks) {
            let is_hashed = |column: &SparseColumn| column.log().is_some_and(|log| log.stale_blocks() == 0);
            let is_current = chunk.flags() & HASHED != 0
                && sum.len == chunk.len()
                && (chunk.flags() & SPARSE == 0 || chunk.persistent_sparse_columns().all(is_hashed));
            if chunk.len == 0 {
                *sum = NO_ROWS;
            } else if !is_current {
                *chunk.flags.get_mut() &= !HASHED;
                chunk.open_logs();
                *sum = chunk.sum(true, &self.registry, hash)?;
                *chunk.flags.get_mut() |= HASHED;
            }
        }
        Some(sums.chunks.clone())
    }

    /// See `Ids::update_hash`.
    #[inline]
    pub(crate) fn update_id_hash(&mut self) -> u64 {
        self.ids.update_hash()
    }

    /// Like `update_sums`, but hashes every row, and keeps nothing.
    #[inline]
    pub(crate) fn sums_afresh(&self, hash: &mut HashRows<'_>) -> Option<Vec<ChunkSum>> {
        let sum = |chunk: &Chunk| if chunk.len == 0 { Some(NO_ROWS) } else { chunk.sum(false, &self.registry, hash) };
        self.tables.chunks.iter().map(sum).collect()
    }
}

impl Chunk {
    /// The chunk has rows.
    #[inline]
    fn sum(&self, uses_logs: bool, registry: &ComponentRegistry, hash: &mut HashRows<'_>) -> Option<ChunkSum> {
        let (ids, len) = (self.entities(), self.len());
        let log_of = |column: usize| self.columns[column].get().log.as_deref().filter(|_| uses_logs);
        let order = column_sum(log_of(0), len, &mut |rows| {
            let before = ListHash::from_sum(0, rows.start);
            Some(before.then(ListHash::of(ids[rows].iter().map(|entity| entity.to_bits()))).sum)
        })?;
        let mut values = 0_u64;
        for (column, info) in self.archetype.columns.iter().enumerate().skip(1) {
            let hash_block =
                &mut |rows: Range<usize>| hash(registry.get(info.id), &ids[rows.clone()], self.values(column, rows));
            values = values.wrapping_add(column_sum(log_of(column), len, hash_block)?);
        }
        for column in self.persistent_sparse_columns() {
            let hash_block = &mut |block: Range<usize>| {
                let (mut held, mut sum) = (column.held_in_block(block.start), 0_u64);
                while held != 0 {
                    let rows = take_lowest_run(&mut held, 0, block.start);
                    sum =
                        sum.wrapping_add(hash(registry.get(column.info.id), &ids[rows.clone()], column.values(rows))?);
                }
                Some(sum)
            };
            values = values.wrapping_add(column_sum(column.log().filter(|_| uses_logs), len, hash_block)?);
        }
        Some(ChunkSum { len, order: ListHash::from_sum(order, len), values })
    }
}

/// The sum of `hash_block` over the blocks of a column of `len` rows. It is called only for those that `log` shows to be
/// stale, or that have gained or lost rows.
#[inline]
fn column_sum(
    log: Option<&ColumnLog>,
    len: usize,
    hash_block: &mut dyn FnMut(Range<usize>) -> Option<u64>,
) -> Option<u64> {
    let (count, rows) =
        (len.div_ceil(BLOCK_ROWS), |block: usize| block * BLOCK_ROWS..len.min((block + 1) * BLOCK_ROWS));
    let Some(log) = log else {
        return (0..count).try_fold(0_u64, |sum, block| Some(sum.wrapping_add(hash_block(rows(block))?)));
    };
    let ColumnSums { len: hashed_len, blocks, total } = &mut *log.sums.lock();
    if *hashed_len != len {
        log.mark_stale(len.min(*hashed_len)..len.max(*hashed_len));
        *total = blocks.iter().skip(count).fold(*total, |total, &block| total.wrapping_sub(block));
        blocks.resize(count, 0);
        *hashed_len = len;
    }
    for block in set_bits(log.stale_blocks()).take_while(|&block| block < count) {
        let sum = hash_block(rows(block))?;
        *total = total.wrapping_add(sum).wrapping_sub(mem::replace(&mut blocks[block], sum));
    }
    log.set_hashed();
    Some(*total)
}
