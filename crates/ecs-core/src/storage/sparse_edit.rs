//! The part of a structural change that concerns sparse components.
//!
//! Nothing here runs user code once the columns are unshared. Values that need dropping wait in `Storage::removed`
//! until the change is whole.

use super::Storage;
use super::chunk::Chunk;
use super::ids::Location;
use super::marks::{BLOCK_ROWS, Tracking, set_bits};
use super::sparse_column::{SparseColumn, SparseInfo};
use super::transition::{Transition, Written};
use crate::base::panics::DeferredPanic;
use crate::entity::Entity;
use alloc::vec::Vec;

impl Chunk {
    /// The column of `info`, which is added if the chunk has none.
    #[inline(always)]
    fn open_sparse(&mut self, info: SparseInfo, tracking: &Tracking) -> &mut SparseColumn {
        let type_id = info.value_type.type_id();
        if self.sparse_column(type_id).is_none() {
            self.add_sparse_column(SparseColumn::new(info, tracking.is_watched(info.id)));
        }
        self.sparse_column_mut(type_id).expect("it was just added")
    }
}

impl Storage {
    /// Gives row `at` the sparse component `written`, and returns the address for its value.
    ///
    /// # Safety
    /// - The caller writes a value of `written.value_type` there before it uses `self` or runs any user code.
    /// - If other values of the row are uninitialised, the chunk's column of the component is unshared or missing.
    #[inline(always)]
    pub(super) unsafe fn insert_sparse(&mut self, at: Location, written: &Written) -> *mut u8 {
        let column = self.tables.chunks[at.chunk()].open_sparse(written.sparse_info(), &self.tracking);
        // SAFETY: the caller initialises the value, and the column has the type `written.value_type`.
        unsafe { column.insert(at.row(), self.tracking.now(), &mut self.removed) }
    }

    /// Removes from row `at` those of the sparse components in `transition.lost` that it holds.
    #[inline]
    pub(super) fn remove_sparse(&mut self, at: Location, transition: &Transition) {
        for type_id in transition.lost.iter().filter_map(|lost| lost.sparse) {
            if let Some(column) = self.tables.chunks[at.chunk()].sparse_column_mut(type_id) {
                column.remove(at.row(), &mut self.removed);
            }
        }
    }

    pub(super) fn remove_all_sparse(&mut self, at: Location) {
        let columns = self.tables.chunks[at.chunk()].sparse_columns_mut();
        columns.for_each(|column| column.remove(at.row(), &mut self.removed));
    }

    /// Drops the sparse values that a change has removed or replaced.
    #[inline(always)]
    pub(super) fn drop_removed(&mut self, panics: &mut DeferredPanic) {
        if self.removed.len() > 0 {
            self.removed.clear(panics);
        }
    }

    /// Moves every sparse value of row `from` to row `to`, which is that row or has none.
    #[inline]
    pub(super) fn move_sparse(&mut self, from: Location, to: Location) {
        let is_held = |column: &&mut SparseColumn| column.holds(from.row());
        if let Ok([source, destination]) = self.tables.chunks.get_disjoint_mut([from.chunk(), to.chunk()]) {
            for column in source.sparse_columns_mut().filter(is_held) {
                column.move_value(from.row(), Some(destination.open_sparse(column.info, &self.tracking)), to.row());
            }
        } else if from.row() != to.row() {
            let columns = self.tables.chunks[from.chunk()].sparse_columns_mut().filter(is_held);
            columns.for_each(|column| column.move_value(from.row(), None, to.row()));
        }
    }

    /// The entities of `transition.from` that hold one of the sparse components in `transition.lost`, in row order.
    #[inline]
    pub(crate) fn holders_of_lost(&self, transition: &Transition) -> Vec<Entity> {
        let mut holders = Vec::new();
        for (_, chunk) in self.tables.get(transition.from).chunks() {
            let columns = || transition.lost.iter().filter_map(|lost| chunk.sparse_column(lost.sparse?));
            for block in set_bits(columns().fold(0, |blocks, column| blocks | column.occupied_blocks())) {
                let held = columns().fold(0, |held, column| held | column.held_in_block(block * BLOCK_ROWS));
                holders.extend(set_bits(held).map(|bit| chunk.entities()[block * BLOCK_ROWS + bit]));
            }
        }
        holders
    }

    /// Moves each transient value of `old`, with its stamps, to the entity that has the same id in `self`, if any.
    #[inline]
    pub(super) fn take_transient_from(&mut self, old: &mut Storage) {
        for chunk in old.tables.chunks.iter_mut().filter(|chunk| chunk.sparse.is_some()) {
            let is_wanted = |column: &SparseColumn| column.info.is_transient && !column.is_empty();
            let mut holders = Vec::new();
            for column in chunk.sparse_columns().filter(|column| is_wanted(column)) {
                let rows = column.runs().flatten();
                let places = rows.filter_map(|row| Some((row, self.locate(chunk.entities()[row])?.0)));
                holders.push((column.info, Vec::from_iter(places)));
            }
            for (info, places) in holders {
                let component = old.registry.get(info.id);
                let id = self.register(component).expect("a Rust type is always itself");
                if old.tracking.is_watched(info.id) {
                    self.watch(&component.0.identity);
                }
                let column = chunk.sparse_column_mut(info.value_type.type_id()).expect("it was just listed");
                for (row, to) in places {
                    let chunk = &mut self.tables.chunks[to.chunk()];
                    column.move_value(
                        row,
                        Some(chunk.open_sparse(SparseInfo { id, ..info }, &self.tracking)),
                        to.row(),
                    );
                }
            }
        }
    }
}
