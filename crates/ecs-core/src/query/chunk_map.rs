//! `ChunkMap`: where a cached query's columns are in each chunk, so that a lookup by id needn't search for them.

use super::columns::{ColumnSet, MatchList};
use crate::storage::Tables;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// It is built after the first run that looks a row up, so a query that only iterates pays for no map.
pub(super) struct ChunkMap<C: ColumnSet> {
    /// By chunk number. `None` if the chunk doesn't match, or had no rows when the map was built.
    entries: Vec<Option<C::Addresses>>,
    /// The `Tables::chunks_version` that `entries` is valid for.
    version: u64,
    /// Set by a lookup that found a matching chunk which `entries` lacks.
    is_incomplete: AtomicBool,
}

/// A borrowed `ChunkMap`, or an empty one for a query without a cache.
#[derive(Clone, Copy)]
pub(super) struct MappedChunks<'w, A> {
    pub entries: &'w [Option<A>],
    is_incomplete: Option<&'w AtomicBool>,
}

impl<A> MappedChunks<'_, A> {
    pub const NONE: Self = Self { entries: &[], is_incomplete: None };

    /// Has the map rebuilt before the next run. Loads first, so that threads don't fight over the cache line.
    #[inline(always)]
    pub fn report_missing_chunk(self) {
        if let Some(is_incomplete) = self.is_incomplete.filter(|is_incomplete| !is_incomplete.load(Relaxed)) {
            is_incomplete.store(true, Relaxed);
        }
    }
}

impl<C: ColumnSet> ChunkMap<C> {
    pub const fn new() -> Self {
        Self { entries: Vec::new(), version: 0, is_incomplete: AtomicBool::new(false) }
    }

    /// The map, valid for `tables` as `list` must be.
    #[inline(always)]
    pub fn refreshed(&mut self, tables: &Tables, list: &MatchList<C>) -> MappedChunks<'_, C::Addresses> {
        if *self.is_incomplete.get_mut() || !self.entries.is_empty() && self.version != tables.chunks_version() {
            self.rebuild(tables, list);
        }
        MappedChunks { entries: &self.entries, is_incomplete: Some(&self.is_incomplete) }
    }

    #[cold]
    fn rebuild(&mut self, tables: &Tables, list: &MatchList<C>) {
        self.entries.clear();
        self.entries.resize(tables.chunks().len(), None);
        for (first, columns) in list {
            for (number, chunk) in tables.get(tables.chunks()[*first as usize].table).chunks() {
                self.entries[number as usize] = Some(columns.addresses(chunk));
            }
        }
        (self.version, *self.is_incomplete.get_mut()) = (tables.chunks_version(), false);
    }
}
