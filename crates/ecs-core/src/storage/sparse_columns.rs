//! `SparseColumns`: the sparse columns of one chunk, by the type of their values.
//!
//! A component's id would not do as the key: registering a sparse component makes no table, so a cached query would not
//! notice that an id had come or changed its meaning.

use super::marks::set_bits;
use super::sparse_column::SparseColumn;
use crate::base::panics::DeferredPanic;
use crate::base::type_map::type_hash;
use alloc::boxed::Box;
use core::any::TypeId;
use core::iter;

const BUCKETS: usize = 32;

/// A hash table with chaining. For a type that is known at compile time a lookup is one load and one comparison. With
/// a `TypeMap`, probing took about half the time of a removal.
#[derive(Default)]
pub(super) struct SparseColumns {
    buckets: [Option<Box<Entry>>; BUCKETS],
    /// A bit for each bucket that has an entry.
    used: u64,
}

struct Entry {
    type_id: TypeId,
    column: SparseColumn,
    next: Option<Box<Entry>>,
}

#[inline(always)]
fn bucket_of(type_id: TypeId) -> usize {
    type_hash(type_id) as usize % BUCKETS
}

impl SparseColumns {
    #[inline(always)]
    pub fn get(&self, type_id: TypeId) -> Option<&SparseColumn> {
        let mut entry = self.buckets[bucket_of(type_id)].as_deref()?;
        while entry.type_id != type_id {
            core::hint::cold_path();
            entry = entry.next.as_deref()?;
        }
        Some(&entry.column)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, type_id: TypeId) -> Option<&mut SparseColumn> {
        let mut entry = self.buckets[bucket_of(type_id)].as_deref_mut()?;
        while entry.type_id != type_id {
            core::hint::cold_path();
            entry = entry.next.as_deref_mut()?;
        }
        Some(&mut entry.column)
    }

    /// Adds `column`, whose type is not here yet.
    pub fn push(&mut self, column: SparseColumn) {
        let type_id = column.info.value_type.type_id();
        let bucket = &mut self.buckets[bucket_of(type_id)];
        *bucket = Some(Box::new(Entry { type_id, column, next: bucket.take() }));
        self.used |= 1 << bucket_of(type_id);
    }

    /// Removes any one column.
    pub fn pop(&mut self) -> Option<SparseColumn> {
        let bucket = set_bits(self.used).next()?;
        let Entry { column, next, .. } = *self.buckets[bucket].take()?;
        self.used &= !(u64::from(next.is_none()) << bucket);
        self.buckets[bucket] = next;
        Some(column)
    }

    /// The columns of `all`, in no fixed order.
    #[inline(always)]
    pub fn iter(all: Option<&Self>) -> impl Iterator<Item = &SparseColumn> {
        let (mut buckets, mut next) = (set_bits(all.map_or(0, |all| all.used)), None);
        iter::from_fn(move || {
            let entry: &Entry = next.or_else(|| all?.buckets[buckets.next()?].as_deref())?;
            next = entry.next.as_deref();
            Some(&entry.column)
        })
    }

    #[inline(always)]
    pub fn for_each_mut(&mut self, mut visit: impl FnMut(&mut SparseColumn)) {
        for bucket in set_bits(self.used) {
            let mut next = self.buckets[bucket % BUCKETS].as_deref_mut();
            while let Some(entry) = next {
                visit(&mut entry.column);
                next = entry.next.as_deref_mut();
            }
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + Self::iter(Some(self)).count() * size_of::<Entry>()
    }
}

/// Drops one column at a time, since a second panic in the fields' own `drop` would abort.
impl Drop for SparseColumns {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| {
            while let Some(column) = self.pop() {
                panics.catch(|| drop(column));
            }
        });
    }
}
