//! The part of a structural change that concerns sparse components.
//!
//! Nothing here runs user code once the columns are unshared. Values that need dropping wait in `Storage::removed`
//! until the change is whole.

use super::Storage;
use super::chunk::Chunk;
use super::footprint::{Footprint, Listeners};
use super::ids::Location;
use super::marks::{BLOCK_ROWS, Tracking, set_bits};
use super::registry::{ComponentId, ComponentRegistry};
use super::sparse_column::{SparseColumn, SparseInfo};
use super::transition::{Transition, Written};
use crate::base::panics::DeferredPanic;
use crate::base::type_map::TypeBits;
use crate::entity::Entity;
use alloc::vec::Vec;
use core::any::TypeId;
use core::marker::PhantomData;

impl Chunk {
    /// The column of the sparse component `id`, whose values have the type `type_id`. It is added if missing.
    #[inline(always)]
    pub(super) fn open_sparse(
        &mut self,
        (id, type_id): (ComponentId, TypeId),
        registry: &ComponentRegistry,
        tracking: &Tracking,
    ) -> &mut SparseColumn {
        if self.sparse_column(type_id).is_none() {
            self.add_sparse_column(SparseColumn::new(SparseInfo::new(id, registry.get(id)), tracking.is_watched(id)));
        }
        self.sparse_column_mut(type_id).expect("`id` is of that type")
    }
}

/// Where one entity has its sparse `T`, or would have it.
pub(crate) struct SparseEntry<'s, T> {
    /// Holds `T`s.
    column: &'s mut SparseColumn,
    row: usize,
    now: u64,
    value: PhantomData<fn(T) -> T>,
}

impl<T> SparseEntry<'_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn insert(self, value: T) {
        // SAFETY: the column holds `T`s, and `row` is from a location.
        drop(unsafe { self.column.replace(self.row, value, self.now) });
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove(self) {
        // SAFETY: the column holds `T`s.
        drop(unsafe { self.column.take::<T>(self.row) });
    }
}

impl Storage {
    /// The fast path for inserting or removing the one sparse component `T`, which needs no transition. `None` unless
    /// `entity` is alive, its chunk has an unshared column of `T`, and the change doesn't need the pipeline.
    #[inline(always)]
    pub(crate) fn sparse_entry<T: 'static>(
        &mut self,
        entity: Entity,
        removes: bool,
        listeners: Listeners,
    ) -> Option<SparseEntry<'_, T>> {
        let (at, _) = self.locate(entity)?;
        let column = self.tables.chunks[at.chunk()].sparse_column_mut(TypeId::of::<T>())?;
        let (touched, needs_pipeline) = (TypeBits::of(TypeId::of::<T>()), column.info.is_indexed);
        let footprint = match removes {
            true => Footprint { touched, lost: touched, needs_pipeline },
            false => Footprint {
                touched,
                lost: TypeBits::default(),
                needs_pipeline: needs_pipeline | column.info.has_requirements,
            },
        };
        column.log_write(at.row());
        let entry = SparseEntry { column, row: at.row(), now: self.tracking.now(), value: PhantomData };
        (footprint.takes_fast_path(listeners) && !entry.column.is_shared()).then_some(entry)
    }

    /// Makes row `at` a holder of the sparse component `written`. Returns the address for its value, and whether a
    /// value is there already.
    ///
    /// # Safety
    /// - `written` is from a transition that was built for the present registry.
    /// - If no value is there, the caller writes one of `written.value_type` before it uses `self` or runs user code.
    /// - If other values of the row are uninitialised, the chunk's column of the component is unshared or missing.
    pub(super) unsafe fn hold_sparse(&mut self, at: Location, written: &Written) -> (*mut u8, bool) {
        let component = (written.id, written.value_type.type_id());
        let column = self.tables.chunks[at.chunk()].open_sparse(component, &self.registry, &self.tracking);
        // SAFETY: a location's row is below `CHUNK_ROWS`, and the caller initialises a value of the column's type.
        unsafe { column.hold_erased(at.row(), self.tracking.now()) }
    }

    /// Like `hold_sparse`, but moves an earlier value that needs dropping to `self.removed`.
    ///
    /// # Safety
    /// The conditions of `hold_sparse` are met, and the caller writes a value in any case.
    pub(super) unsafe fn insert_sparse(&mut self, at: Location, written: &Written) -> *mut u8 {
        // SAFETY: the caller guarantees the conditions, and overwrites the value that `removed` takes over.
        unsafe {
            let (place, was_held) = self.hold_sparse(at, written);
            if was_held {
                self.removed.push_if_dropped(place, written.value_type);
            }
            place
        }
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

    /// Moves the sparse values of row `at` to the vacant row `to`, or removes them, and then those of `last` to `at`.
    #[inline]
    pub(super) fn swap_remove_sparse(&mut self, at: Location, to: Option<Location>, last: Location) {
        match to {
            Some(to) => self.move_sparse(at, to),
            None => self.remove_all_sparse(at),
        }
        self.move_sparse(last, at);
    }

    fn remove_all_sparse(&mut self, at: Location) {
        self.tables.chunks[at.chunk()].for_each_sparse_mut(|column| column.remove(at.row(), &mut self.removed));
    }

    /// Drops the sparse values that a change has removed or replaced.
    #[inline(always)]
    pub(super) fn drop_removed(&mut self, panics: &mut DeferredPanic) {
        if self.removed.len() > 0 {
            self.removed.clear(panics);
        }
    }

    /// Moves every sparse value of row `from` to row `to`, which is that row or has none.
    #[inline(always)]
    pub(super) fn move_sparse(&mut self, from: Location, to: Location) {
        if let Ok([source, destination]) = self.tables.chunks.get_disjoint_mut([from.chunk(), to.chunk()]) {
            source.for_each_sparse_mut(|column| {
                if column.holds(from.row()) {
                    let component = (column.info.id, column.info.value_type.type_id());
                    let destination = destination.open_sparse(component, &self.registry, &self.tracking);
                    column.move_value(from.row(), Some(destination), to.row());
                }
            });
        } else if from.row() != to.row() {
            self.tables.chunks[from.chunk()].for_each_sparse_mut(|column| {
                if column.holds(from.row()) {
                    column.move_value(from.row(), None, to.row());
                }
            });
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

    /// Moves the value in `row` of `column`, which has this world's component id, to `entity` if that is alive.
    pub(super) fn place_sparse(&mut self, column: &mut SparseColumn, row: usize, entity: Entity) {
        if let Some((to, _)) = self.locate(entity) {
            let component = (column.info.id, column.info.value_type.type_id());
            let destination = self.tables.chunks[to.chunk()].open_sparse(component, &self.registry, &self.tracking);
            column.move_value(row, Some(destination), to.row());
        }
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
                let type_id = info.value_type.type_id();
                let column = chunk.sparse_column_mut(type_id).expect("it was just listed");
                for (row, to) in places {
                    let destination =
                        self.tables.chunks[to.chunk()].open_sparse((id, type_id), &self.registry, &self.tracking);
                    column.move_value(row, Some(destination), to.row());
                }
            }
        }
    }
}
