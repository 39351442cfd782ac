//! The hashes of a world's rows. They are kept by group, and worked out again only where a `ColumnLog` shows a write.

use super::Storage;
use super::archetype::CHUNK_ROWS;
use super::chunk::{Chunk, HASHED, SPARSE};
use super::column_log::{ColumnLog, ColumnSums, HASHED_ROWS};
use super::marks::{BLOCK_ROWS, set_bits, take_lowest_run};
use super::page::CACHE_LINE;
use super::registry::ComponentRegistry;
use super::sparse_column::SparseColumn;
use crate::base::hash::ListHash;
use crate::base::simd::prefetch_line;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::value::Values;
use alloc::vec::Vec;
use core::ops::Range;
use core::{mem, slice};

/// See `saving::RowHasher`.
pub(crate) type HashRows<'a> = dyn FnMut(&ComponentType, &[Entity], Values<'_>, &mut [u64]) -> Option<()> + 'a;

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
                chunk.for_each_log(&mut |log| log.mark_stale(0..CHUNK_ROWS));
                *chunk.flags.get_mut() &= !HASHED;
            }
        }
        sums.chunks.resize(self.tables.chunks.len(), NO_ROWS);
        self.tables.chunks.iter().filter(|chunk| chunk.flags() & HASHED == 0).for_each(Chunk::prefetch_stale);
        for (chunk, sum) in self.tables.chunks.iter_mut().zip(&mut sums.chunks) {
            let is_hashed =
                |column: &SparseColumn| column.log().is_some_and(|log| log.stale_groups().iter().all(|&it| it == 0));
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
    /// Lets the cache misses of a few scattered groups overlap. The hardware finds longer runs by itself.
    fn prefetch_stale(&self) {
        for (cell, info) in self.columns.iter().zip(&self.archetype.columns) {
            let stale = cell.get().log.as_ref().map(|log| log.stale_groups()).filter(|it| !it.contains(&u64::MAX));
            for (word, groups) in stale.into_iter().flatten().enumerate() {
                for row in set_bits(groups).map(|bit| (word * BLOCK_ROWS + bit) * HASHED_ROWS) {
                    for (column, size) in [(cell, info.value_type.size()), (&self.columns[0], size_of::<Entity>())] {
                        let lines = (0..HASHED_ROWS * size).step_by(CACHE_LINE).take(8);
                        lines.for_each(|offset| {
                            prefetch_line(column.get().page.values().wrapping_add(row * size + offset))
                        });
                    }
                }
            }
        }
    }

    /// The chunk has rows.
    #[inline]
    fn sum(&self, uses_logs: bool, registry: &ComponentRegistry, hash: &mut HashRows<'_>) -> Option<ChunkSum> {
        let (ids, len) = (self.entities(), self.len());
        let log_of = |column: usize| self.columns[column].get().log.as_deref().filter(|_| uses_logs);
        let order = column_sum(log_of(0), len, &mut |rows, sums| {
            let mut before = ListHash::from_sum(0, rows.start);
            for (group, sum) in ids[rows].chunks(HASHED_ROWS).zip(sums) {
                before = before.then(ListHash::of(group.iter().map(|entity| entity.to_bits())));
                *sum = mem::take(&mut before.sum);
            }
            Some(())
        })?;
        let mut values = 0_u64;
        for (column, info) in self.archetype.columns.iter().enumerate().skip(1) {
            let sum = column_sum(log_of(column), len, &mut |rows, sums| {
                hash(registry.get(info.id), &ids[rows.clone()], self.values(column, rows), sums)
            });
            values = values.wrapping_add(sum?);
        }
        for column in self.persistent_sparse_columns() {
            let sum = column_sum(column.log().filter(|_| uses_logs), len, &mut |rows, sums| {
                for (first, sum) in rows.step_by(HASHED_ROWS).zip(sums) {
                    let mut held = column.held_in_block(first) >> (first % BLOCK_ROWS) & ((1 << HASHED_ROWS) - 1);
                    while held != 0 {
                        let rows = take_lowest_run(&mut held, 0, first);
                        hash(
                            registry.get(column.info.id),
                            &ids[rows.clone()],
                            column.values(rows),
                            slice::from_mut(sum),
                        )?;
                    }
                }
                Some(())
            });
            values = values.wrapping_add(sum?);
        }
        Some(ChunkSum { len, order: ListHash::from_sum(order, len), values })
    }
}

/// Given the rows of consecutive groups, adds the hash of each group to its element of the second argument.
type HashGroups<'a> = dyn FnMut(Range<usize>, &mut [u64]) -> Option<()> + 'a;

/// The sum of the hashes of the groups of a column of `len` rows. `hash` is called only for those that `log` shows to
/// be stale, or that have gained or lost rows.
#[inline]
fn column_sum(log: Option<&ColumnLog>, len: usize, hash: &mut HashGroups<'_>) -> Option<u64> {
    let (count, sum_of) = (len.div_ceil(HASHED_ROWS), |sums: &[u64]| sums.iter().copied().fold(0, u64::wrapping_add));
    let Some(log) = log else {
        let mut sums = alloc::vec![0; count];
        return hash(0..len, &mut sums).map(|()| sum_of(&sums));
    };
    let ColumnSums { len: hashed_len, groups, total } = &mut *log.sums.lock();
    if *hashed_len != len {
        log.mark_stale(len.min(*hashed_len)..len.max(*hashed_len));
        *total = total.wrapping_sub(sum_of(groups.get(count..).unwrap_or_default()));
        groups.resize(count, 0);
        *hashed_len = len;
    }
    for (word, mut stale) in log.stale_groups().into_iter().enumerate() {
        while stale != 0 {
            let run = take_lowest_run(&mut stale, 0, word * BLOCK_ROWS);
            let Some(old) = groups.get_mut(run.start..run.end.min(count)).filter(|old| !old.is_empty()) else { break };
            let new = &mut [0; BLOCK_ROWS][..old.len()];
            hash(run.start * HASHED_ROWS..len.min(run.end * HASHED_ROWS), new)?;
            *total = total.wrapping_add(sum_of(new)).wrapping_sub(sum_of(old));
            old.copy_from_slice(new);
        }
    }
    log.set_hashed();
    Some(*total)
}
