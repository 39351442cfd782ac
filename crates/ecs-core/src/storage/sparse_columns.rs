//! `SparseColumns`: the sparse columns of one chunk, by the type of their values.
//!
//! A component's id would not do as the key: registering a sparse component makes no table, so a cached query would not
//! notice that an id had come or changed its meaning.

use super::sparse_column::SparseColumn;
use crate::base::panics::DeferredPanic;
use crate::base::type_map::type_hash;
use alloc::vec::Vec;
use core::any::TypeId;

const BUCKETS: usize = 64;
/// The end of a chain. No entry has this index.
const END: u32 = u32::MAX;

/// A hash table with chaining. For a type that is known at compile time, a lookup takes two loads, in about half the
/// time of a `TypeMap`.
pub(super) struct SparseColumns {
    entries: Vec<Entry>,
    /// The index of the latest entry of each bucket.
    heads: [u32; BUCKETS],
}

struct Entry {
    type_id: TypeId,
    /// The index of the previous entry of the same bucket.
    next: u32,
    column: SparseColumn,
}

impl SparseColumns {
    #[inline(always)]
    fn position(&self, type_id: TypeId) -> Option<usize> {
        let mut index = self.heads[type_hash(type_id) as usize % BUCKETS] as usize;
        loop {
            let entry = self.entries.get(index)?;
            if entry.type_id == type_id {
                return Some(index);
            }
            core::hint::cold_path();
            index = entry.next as usize;
        }
    }

    #[inline(always)]
    pub fn get(&self, type_id: TypeId) -> Option<&SparseColumn> {
        Some(&self.entries[self.position(type_id)?].column)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, type_id: TypeId) -> Option<&mut SparseColumn> {
        let index = self.position(type_id)?;
        Some(&mut self.entries[index].column)
    }

    /// Adds `column`, whose type is not here yet.
    pub fn push(&mut self, column: SparseColumn) {
        let type_id = column.info.value_type.type_id();
        let head = &mut self.heads[type_hash(type_id) as usize % BUCKETS];
        let next = core::mem::replace(head, self.entries.len() as u32);
        if self.entries.is_empty() {
            self.entries.reserve_exact(1);
        }
        self.entries.push(Entry { type_id, next, column });
    }

    pub fn pop(&mut self) -> Option<SparseColumn> {
        let Entry { type_id, next, column } = self.entries.pop()?;
        self.heads[type_hash(type_id) as usize % BUCKETS] = next;
        Some(column)
    }

    /// The columns of `all`, in no fixed order.
    #[inline(always)]
    pub fn iter(all: Option<&Self>) -> impl Iterator<Item = &SparseColumn> {
        all.map_or(&[][..], |all| &all.entries).iter().map(|entry| &entry.column)
    }

    #[inline(always)]
    pub fn iter_mut(all: Option<&mut Self>) -> impl Iterator<Item = &mut SparseColumn> {
        all.map_or(&mut [][..], |all| &mut all.entries).iter_mut().map(|entry| &mut entry.column)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.entries.capacity() * size_of::<Entry>()
    }
}

impl Default for SparseColumns {
    fn default() -> Self {
        Self { entries: Vec::new(), heads: [END; BUCKETS] }
    }
}

/// Drops one column at a time, since a second panic in a vector's own `drop` would abort.
impl Drop for SparseColumns {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| {
            while let Some(column) = self.pop() {
                panics.catch(|| drop(column));
            }
        });
    }
}
