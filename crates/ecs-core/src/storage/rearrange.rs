//! The changes that only a `WorldPatch` makes: they choose ids, the order of rows and the order of tables.

use super::Storage;
use super::archetype::chunk_rows;
use super::chunk::Chunk;
use super::ids::Location;
use super::registry::ComponentId;
use super::sparse_column::SparseColumn;
use super::transition_cache::TransitionCache;
use crate::component::ComponentType;
use crate::entity::Entity;
use alloc::vec::Vec;
use core::mem::{self, MaybeUninit};
use core::ptr;

impl Storage {
    /// Keeps only the tables numbered `order`, in that order. The others must be empty.
    #[inline]
    pub(crate) fn reorder_tables(&mut self, order: &[u32]) {
        self.transitions = TransitionCache::default();
        self.tables = mem::take(&mut self.tables).reordered(order, &mut self.ids);
    }

    /// The table of exactly `components`, if there is one.
    #[inline]
    pub(crate) fn find_table(&mut self, components: &[ComponentType]) -> Option<u32> {
        let mut ids = Vec::from_iter(components.iter().map(|component| self.registry.id(&component.0.identity)));
        ids.sort_unstable();
        self.transitions.find_table(&self.tables, &ids)
    }

    /// How many chunk numbers a table of `components` may take for `rows` rows, with its spare chunk.
    #[inline]
    pub(crate) fn chunks_needed(components: &[ComponentType], rows: usize) -> usize {
        let widest = components.iter().map(|component| component.0.value_type.size()).max().unwrap_or(0);
        rows / chunk_rows(widest) as usize + 2
    }

    /// Makes the clones that moving or removing the live `entity` needs of its own row.
    #[inline]
    pub(crate) fn prepare_row(&mut self, entity: Entity) {
        let (at, _) = self.locate(entity).expect("the caller checked the entity");
        self.tables.chunks[at.chunk()].prepare_rows(at.row()..at.row() + 1);
    }

    /// Makes the clones that writing or removing the component `id` of the live `entity` needs.
    #[inline]
    pub(crate) fn prepare_value(&mut self, entity: Entity, id: ComponentId) {
        let (at, _) = self.locate(entity).expect("the caller checked the entity");
        let (chunk, type_id) = (&mut self.tables.chunks[at.chunk()], self.registry.get(id).0.value_type.type_id());
        chunk.log_value(id, type_id, at.row());
        chunk.unshare_component(id, type_id);
    }

    /// Retires the first `retired` free slots, and then makes the number of slots `count`.
    #[inline]
    pub(crate) fn reset_slots(&mut self, retired: usize, count: u32) {
        self.ids.retire_free(retired);
        self.ids.set_slot_count(count);
    }

    /// Makes `entity`, whose slot is retired, the id of the next spawn.
    #[inline]
    pub(crate) fn push_free_id(&mut self, entity: Entity) {
        assert!(self.ids.claim_free(entity), "the caller checked the slot");
    }

    /// Puts the rows of `table` in the order of `entities`, which are the ones that it has.
    #[inline]
    pub(crate) fn order_rows(&mut self, table: u32, entities: &[Entity]) {
        let mut wanted = entities;
        for (number, len) in
            Vec::from_iter(self.tables.get(table).chunks().map(|(number, chunk)| (number, chunk.len())))
        {
            let (own, mut row) = (wanted.split_off(..len).expect("there is an entity for each row"), 0);
            let first_misplaced = |chunk: &Chunk, from: usize| {
                (from..len).zip(&chunk.entities()[from..]).find(|&(row, entity)| *entity != own[row]).map(|it| it.0)
            };
            while let Some(misplaced) = first_misplaced(&self.tables.chunks[number as usize], row) {
                let (other, _) = self.locate(own[misplaced]).expect("the entity is in the table");
                self.swap_rows(Location::new(number, misplaced as u32), other);
                row = misplaced + 1;
            }
        }
    }

    /// Swaps two rows of one table, with their stamps and their sparse values.
    #[inline]
    fn swap_rows(&mut self, a: Location, b: Location) {
        let chunks = &mut self.tables.chunks;
        let [first, second] = [a, b].map(|at| chunks[at.chunk()].entities()[at.row()]);
        assert!(first != second && chunks[a.chunk()].table == chunks[b.chunk()].table);
        [a, b].into_iter().for_each(|at| chunks[at.chunk()].prepare_rows(at.row()..at.row() + 1));
        for column in 0..chunks[a.chunk()].columns.len() {
            let size = chunks[a.chunk()].archetype.columns[column].value_type.size();
            // SAFETY: `entities` showed that both rows exist, and the assertion that they differ and have the same
            // columns. `prepare_rows` unshared their pages. `MaybeUninit` allows padding bytes.
            unsafe {
                let [a, b] = [a, b].map(|at| chunks[at.chunk()].row(at.row()).value(column, size));
                ptr::swap_nonoverlapping(a.cast::<MaybeUninit<u8>>(), b.cast(), size);
            }
            if chunks[a.chunk()].is_watched(column) {
                let [of_a, of_b] = [a, b].map(|at| chunks[at.chunk()].row_stamps(at.row(), column));
                chunks[a.chunk()].set_row_stamps(a.row(), column, of_b);
                chunks[b.chunk()].set_row_stamps(b.row(), column, of_a);
            }
        }
        self.ids.relocate(first, b);
        self.ids.relocate(second, a);

        let mut aside = Vec::<SparseColumn>::new();
        chunks[a.chunk()].for_each_sparse_mut(|column| {
            if column.holds(a.row()) {
                column.move_value(a.row(), Some(aside.push_mut(column.new_empty())), 0);
            }
        });
        self.move_sparse(b, a);
        aside.iter_mut().for_each(|column| self.place_sparse(column, 0, first));
    }
}
