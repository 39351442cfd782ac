//! `ColumnBorrows`: a run-time check of a scheduler, for debug builds. It counts the borrows of each table's columns,
//! independently of `Access`.

use crate::query::QueryDescription;
use crate::storage::Storage;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// What a writer adds to a column's borrow count. A reader adds 1.
const WRITER: isize = -(1 << (isize::BITS / 2));

#[derive(Debug)]
struct Borrow<'w> {
    count: &'w AtomicIsize,
    writes: bool,
    name: &'w str,
}

impl Borrow<'_> {
    fn weight(&self) -> isize {
        if self.writes { WRITER } else { 1 }
    }
}

/// The columns that some code is about to borrow. The list stays empty in release builds.
#[derive(Debug, Default)]
pub struct ColumnBorrows<'w>(Vec<Borrow<'w>>);

impl<'w> ColumnBorrows<'w> {
    /// Adds the columns that `query` borrows in the tables whose numbers are in `tables`.
    #[cfg_attr(not(debug_assertions), allow(unused_variables))]
    pub(crate) fn add(&mut self, storage: &'w Storage, tables: &[u32], query: &QueryDescription) {
        #[cfg(debug_assertions)]
        for table in tables.iter().map(|&number| storage.tables().get(number)) {
            let named =
                query.borrows().into_iter().map(|(component, writes)| (storage.registry().id(component), writes));
            let all = query.reads_all().then(|| table.archetype().components().chain(table.sparse_components()));
            for (id, writes) in named.chain(all.into_iter().flatten().map(|id| (id, false))) {
                let in_table = table.archetype().column_of(id).map(|column| &table.meta.borrows[column]);
                let sparse = table.sparse_columns().filter(|column| column.info.id == id).map(|column| &column.borrows);
                let borrow = |count| Borrow { count, writes, name: storage.registry().get(id).name() };
                self.0.extend(in_table.into_iter().chain(sparse).map(borrow));
            }
        }
    }

    /// Adds the borrows that `list` adds. They are used one at a time, so they may overlap one another.
    pub fn in_turn(&mut self, list: impl FnOnce(&mut Self)) {
        let mut turns = Self::default();
        list(&mut turns);
        turns.0.sort_unstable_by_key(|borrow| (borrow.count.as_ptr(), !borrow.writes));
        turns.0.dedup_by_key(|borrow| borrow.count.as_ptr());
        self.0.append(&mut turns.0);
    }

    /// Holds the columns until the result is dropped.
    ///
    /// # Panics
    /// If a column would be written while anything else holds it.
    #[inline]
    pub fn hold(self) -> HeldColumns<'w> {
        let mut held = HeldColumns(Vec::with_capacity(self.0.len()));
        for borrow in self.0 {
            let (before, writes, name) = (borrow.count.fetch_add(borrow.weight(), Relaxed), borrow.writes, borrow.name);
            held.0.push(borrow);
            assert!(before == 0 || (before > 0 && !writes), "a column of `{name}` is written while it is borrowed");
        }
        held
    }
}

/// The result of [`ColumnBorrows::hold`].
#[derive(Debug)]
#[must_use = "dropping it releases the columns"]
pub struct HeldColumns<'w>(Vec<Borrow<'w>>);

impl Drop for HeldColumns<'_> {
    fn drop(&mut self) {
        for borrow in &self.0 {
            borrow.count.fetch_sub(borrow.weight(), Relaxed);
        }
    }
}
