//! `StagedRows`: entities that are spawned together, with all their values built beforehand. Batches, trees of bundles
//! and clones all end here.

use super::World;
use super::pipeline::{Change, IndexEntry, RowGroup};
use super::relations::{HeldRelation, OnDeadTarget};
use crate::base::panics::DeferredPanic;
use crate::component::builtin::ChildOf;
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::{ComponentId, NextId, Transition};
use crate::value::{StagedValues, Values};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::ops::Range;

/// An id that is never alive, since no slot has its index.
const NOBODY: Entity = Entity::new(u32::MAX, NonZeroU32::MAX);

struct StagedRow {
    entity: Entity,
    transition: Arc<Transition>,
    /// The index of the first of the values that `transition` writes.
    first_value: usize,
}

/// Only the first row may be an entity that exists already. The others get the upcoming ids in order.
pub(super) struct StagedRows {
    rows: Vec<StagedRow>,
    /// The values of `rows`, followed by those staged so far for the next row.
    pub values: Box<StagedValues>,
    /// The index in `values` of the next row's first value.
    next_value: usize,
    next_id: NextId,
    /// The number of tables before the first row was staged.
    table_count: usize,
    /// The entities that the first rows are copies of. Copied values join each index in the order of their originals.
    pub originals: Vec<Entity>,
    /// Which of the first row's `values` are copied. The others come from its bundle.
    pub copied_to_root: Range<usize>,
}

impl StagedRows {
    pub fn new(world: &mut World) -> Self {
        let (next_id, table_count) = (world.storage.ids().next_id(), world.storage.tables().len());
        let (values, originals) = (world.scratch.take().unwrap_or_default(), Vec::new());
        Self { rows: Vec::new(), values, next_value: 0, next_id, table_count, originals, copied_to_root: 0..0 }
    }

    /// How many values have been staged for the next row.
    pub fn values_in_row(&self) -> usize {
        self.values.len() - self.next_value
    }

    /// Ends a row whose given values are staged, and returns its entity: `existing`, or else the next id.
    #[inline]
    pub fn end_row(&mut self, world: &mut World, existing: Option<Entity>, transition: Arc<Transition>) -> Entity {
        let transition = match existing {
            Some(entity) => world.storage.fit(transition, entity),
            None => transition,
        };
        transition.stage_required(&mut self.values);
        match existing {
            Some(entity) => world.storage.unshare_for([(entity, &*transition)]),
            None => world.storage.unshare_destination(&transition),
        }
        let entity = existing.unwrap_or_else(|| world.storage.ids().peek(&mut self.next_id));
        self.rows.push(StagedRow { entity, transition, first_value: self.next_value });
        self.next_value = self.values.len();
        entity
    }

    /// Removes the tables that staging has created.
    pub fn abandon(self, world: &mut World) {
        world.storage.remove_tables_from(self.table_count);
    }

    fn values_of<'a>(&'a self, row: &StagedRow) -> impl Iterator<Item = Values<'a>> + use<'a> {
        (row.first_value..row.first_value + row.transition.written.len()).map(|index| self.values.get(index))
    }

    /// Checks the relations that come from bundles, and refuses a target that isn't alive.
    #[inline]
    fn refuse_dead_targets(&self, world: &World) -> Result<()> {
        let given = self.rows.iter().enumerate().filter(|&(number, _)| number == 0 || number >= self.originals.len());
        for (number, row) in given {
            for (written, index) in row.transition.written.iter().zip(row.first_value..) {
                // Copied values, and the `ChildOf` of a child, may point at the rows to come.
                let is_child_of = number > 0 && written.value_type.is::<ChildOf>();
                if !self.copied_to_root.contains(&index) && !is_child_of {
                    let value = (written.id, self.values.get(index));
                    world.check_relation(row.entity, &row.transition, value, OnDeadTarget::Refuse, &mut Vec::new())?;
                }
            }
        }
        Ok(())
    }

    /// Like `spawn`, for rows that all lie below or beside the first. Checks their relations first.
    #[inline]
    pub fn spawn_tree(mut self, world: &mut World, on_dead_target: OnDeadTarget) -> Result<Entity> {
        let (root, mut dangling) = (&self.rows[0], Vec::new());
        let (entity, values) = (root.entity, self.values_of(root));
        let refused = if on_dead_target == OnDeadTarget::Refuse { self.refuse_dead_targets(world) } else { Ok(()) };
        let check_root =
            |()| world.check_relations(entity, &root.transition, values, OnDeadTarget::Resolve, &mut dangling);
        if let Err(error) = refused.and_then(check_root) {
            self.abandon(world);
            return Err(error);
        }
        // An id kept from before a restore can be that of a row to come. As the root's parent it would close a cycle.
        for index in if dangling.is_empty() { 0..0 } else { 0..root.transition.written.len() } {
            if let Some([ChildOf(parent)]) = self.values.get_mut(index).into_slice()
                && self.rows.iter().any(|row| row.entity == *parent && !world.contains(row.entity))
            {
                *parent = NOBODY;
            }
        }
        self.spawn(world);
        Ok(entity)
    }

    /// Spawns the rows, and runs the hooks once all of them exist.
    #[inline]
    pub fn spawn(mut self, world: &mut World) {
        let indexed = self.indexed_values();
        let index_entries = self.probe_indexes(world, &indexed);
        let Self { rows, values, .. } = &mut self;
        let groups = Vec::from_iter(rows.iter().map(|row| RowGroup::one(&row.transition, &row.entity)));
        let commit = |world: &mut World, panics: &mut DeferredPanic| {
            for row in rows.iter() {
                let existing = Some(row.entity).filter(|_| !row.transition.spawns());
                world.storage.commit(existing, &row.transition, values, row.first_value, panics);
            }
        };
        world.run_then_flush_hooks(|world, panics| {
            world.run_pipeline(Change { index_entries: &index_entries, ..Change::of(&groups) }, panics, commit);
            let dangling = find_dangling(world, rows, &index_entries);
            world.resolve_dangling(&dangling, panics);
        });
        DeferredPanic::defer(|panics| self.values.clear(panics));
        world.scratch = Some(self.values);
    }

    /// Sorted by component, and then by row.
    #[inline]
    fn indexed_values(&self) -> Vec<IndexedValue> {
        let mut indexed = Vec::with_capacity(self.rows.len());
        for (number, row) in self.rows.iter().enumerate().filter(|(_, row)| row.transition.touches_index) {
            let written =
                row.transition.written.iter().zip(row.first_value..).filter(|(written, _)| written.is_indexed);
            indexed.extend(written.map(|(written, value)| IndexedValue { component: written.id, row: number, value }));
        }
        indexed.sort_by_key(|value| value.component);
        indexed
    }

    /// Finds the position in each of its indexes for each of `indexed`.
    #[inline]
    fn probe_indexes(&self, world: &mut World, indexed: &[IndexedValue]) -> Vec<IndexEntry> {
        let mut entries = Vec::with_capacity(indexed.len());
        for values in indexed.chunk_by(|first, second| first.component == second.component) {
            let component = values[0].component;
            let changed = self.rows.first().filter(|row| !row.transition.spawns() && row.transition.touches(component));
            let is_given = values[0].row == 0 && !self.copied_to_root.contains(&values[0].value);
            let (given, values) = values.split_at(is_given.into());
            let (copies, others) = values.split_at(values.partition_point(|value| value.row < self.originals.len()));
            for (part, index) in world.indexes.open(&world.storage, component).iter().enumerate() {
                let mut copies = copies.to_vec();
                if copies.len() > 1 {
                    index.sort_by_insertion(&mut copies, |copy| self.originals[copy.row]);
                }
                let in_order = given.iter().chain(&copies).chain(others);
                let held = in_order.map(|it| (self.rows[it.row].entity, self.values.get(it.value)));
                let probes = index.probe_many(&world.storage, held, changed.map(|row| row.entity));
                entries.extend(probes.map(|(entity, probe)| IndexEntry { component, part, entity, probe }));
            }
        }
        entries
    }
}

/// A staged value of an indexed component, with the indexes of its row and of the value itself.
#[derive(Clone, Copy)]
struct IndexedValue {
    component: ComponentId,
    row: usize,
    value: usize,
}

/// The relations of `rows`, which now exist, whose targets aren't alive.
#[inline]
fn find_dangling(world: &World, rows: &[StagedRow], entries: &[IndexEntry]) -> Vec<HeldRelation> {
    let mut dangling = Vec::new();
    if entries.iter().any(|entry| entry.probe.target().is_some_and(|target| !world.contains(target))) {
        for StagedRow { entity, transition, .. } in rows {
            let values = transition.written.iter().filter_map(|written| world.storage.value(*entity, written.id));
            let checked = world.check_relations(*entity, transition, values, OnDeadTarget::Resolve, &mut dangling);
            checked.expect("cycles were ruled out before the spawn");
        }
    }
    dangling
}
