//! Bulk changes: inserting, removing and despawning for every entity that passes a filter.
//!
//! Whether a table is edited by chunk or by row decides ids and row order, so the choice never depends on which hooks
//! or readers exist.

use super::World;
use super::pipeline::{Change, RowGroup};
use super::relations::{HeldRelation, OnDeadTarget};
use crate::base::panics::DeferredPanic;
use crate::component::builtin::Disabled;
use crate::component::bundle::{self, Bundle, DropByPart};
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{ArchetypeFilter, Has, Matcher, TypedMatcher};
use crate::storage::{CHUNK_ROWS, TableEdit, Transition};
use crate::value::StagedValues;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::HashMap;

/// A change to the rows of one table, with its new values already built.
struct PreparedTable<B: Bundle> {
    transition: Arc<Transition>,
    /// Empty if `method` moves chunks and the transition takes the fast path.
    entities: Vec<Entity>,
    method: EditMethod<B>,
}

enum EditMethod<B: Bundle> {
    ByChunk(TableEdit<B>),
    /// Holds the new values, row after row.
    ByRow(StagedValues),
}

/// The rows that the tables prepared so far will bring to one destination.
#[derive(Default)]
struct IncomingRows {
    rows: usize,
    /// The table that the last of those rows come from.
    last_table: Option<u32>,
}

/// Whether each row needs its own values or index entries.
fn goes_by_row(transition: &Transition) -> bool {
    transition.touches_index || !transition.required.is_empty()
}

impl World {
    /// Inserts a clone of `bundle` into every entity that passes `F`, and returns the number of those entities. Whole
    /// chunks are moved where possible. After an error nothing has changed.
    ///
    /// ```
    /// # use ecs_core::*;
    /// # #[derive(Component)] struct Enemy;
    /// #[derive(Component, Clone)]
    /// struct Frozen;
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..10_000).map(|_| Enemy));
    /// assert_eq!(world.insert_all::<With<Enemy>>(Frozen)?, 10_000);
    /// assert_eq!(world.despawn_all::<With<Frozen>>(), 10_000);
    /// # Ok::<(), WorldError>(())
    /// ```
    pub fn insert_all<F: ArchetypeFilter>(&mut self, bundle: impl Bundle + Clone) -> Result<usize> {
        self.insert_in_tables::<F, _>(&DropByPart::new(bundle), OnDeadTarget::Refuse)
    }

    pub(super) fn insert_in_tables<F: ArchetypeFilter, B: Bundle + Clone>(
        &mut self,
        bundle: &DropByPart<B>,
        on_dead_target: OnDeadTarget,
    ) -> Result<usize> {
        const { assert!(!B::HAS_CHILDREN, "`insert_all` spawns no children: `insert` them entity by entity") };
        self.edit_tables::<(), B>(self.matching_tables::<F>(false), bundle, on_dead_target)
    }

    /// Removes the components of `B` from every entity that passes `F`, and returns how many entities passed. An entity
    /// may lack some or all of the components.
    pub fn remove_all<F: ArchetypeFilter, B: Bundle>(&mut self) -> usize {
        let names_disabled = bundle::component_types::<B>().iter().any(|component| component.is::<Disabled>());
        let tables = self.matching_tables::<F>(names_disabled);
        self.edit_tables::<B, ()>(tables, &(), OnDeadTarget::Refuse).expect("nothing refuses a removal")
    }

    /// Despawns the entities that pass `F`, and returns how many did, not counting cascades.
    pub fn despawn_all<F: ArchetypeFilter>(&mut self) -> usize {
        let tables = self.matching_tables::<F>(false);
        let count = self.count_rows(&tables);
        let entities = || tables.iter().flat_map(|&table| self.table(table).entities());
        if self.indexes.relations().next().is_some() && entities().any(|entity| self.is_relation_target(entity)) {
            let despawned: Vec<Entity> = entities().collect();
            self.run_then_flush_hooks(|world, panics| world.despawn_cascading(&despawned, panics));
        } else {
            self.run_then_flush_hooks(|world, panics| world.despawn_tables(&tables, panics));
        }
        count
    }

    fn matching_tables<F: ArchetypeFilter>(&self, with_disabled: bool) -> Vec<u32> {
        let (enabled, all) =
            (TypedMatcher::<(), F>::new(&self.storage), TypedMatcher::<Has<Disabled>, F>::new(&self.storage));
        let tables = (0..).zip(self.storage.tables().iter()).filter(|(_, table)| table.len() > 0);
        let matching =
            tables.filter(|&(_, table)| if with_disabled { all.matches(table) } else { enabled.matches(table) });
        matching.map(|(index, _)| index).collect()
    }

    fn count_rows(&self, tables: &[u32]) -> usize {
        tables.iter().map(|&table| self.table(table).len()).sum()
    }

    /// Removes `R` from the rows of `tables` and inserts clones of `bundle`. Every value is built and checked before
    /// the first row moves.
    fn edit_tables<R: Bundle, B: Bundle + Clone>(
        &mut self,
        tables: Vec<u32>,
        bundle: &B,
        on_dead_target: OnDeadTarget,
    ) -> Result<usize> {
        let (count, table_count) = (self.count_rows(&tables), self.storage.tables().len());
        let mut edits: Vec<(u32, Arc<Transition>)> =
            tables.into_iter().map(|table| (table, self.storage.transition::<R, B>(table).clone())).collect();
        edits.retain(|(_, transition)| transition.changes_table() || !transition.written.is_empty());
        // Tables whose rows stay in place go first. They may be destinations, and no row may be changed twice.
        edits.sort_by_key(|(_, transition)| transition.changes_table());

        let (mut prepared, mut dangling, mut incoming) = (Vec::new(), Vec::new(), HashMap::<u32, IncomingRows>::new());
        for (table, transition) in edits {
            let is_fast_path = transition.footprint.takes_fast_path(self.listeners());
            let entities = if is_fast_path { Vec::new() } else { self.table(table).entities().collect() };
            let earlier = incoming.entry(transition.destination()).or_default();
            if let Some(last_table) = earlier.last_table {
                // A chunk from the end of `last_table` will become the destination's last chunk, and rows of `table`
                // may be appended to it.
                self.storage.unshare_last_rows(last_table, CHUNK_ROWS);
            }
            let method = if goes_by_row(&transition) {
                let group = RowGroup { transition: &transition, entities: &entities };
                let staged = self.stage_rows(group, bundle, on_dead_target, &mut dangling);
                EditMethod::ByRow(staged.inspect_err(|_| self.storage.remove_tables_from(table_count))?)
            } else {
                EditMethod::ByChunk(self.storage.prepare_table_edit::<R, B>(table, bundle, earlier.rows))
            };
            if transition.changes_table() {
                *earlier = IncomingRows { rows: earlier.rows + self.table(table).len(), last_table: Some(table) };
            }
            prepared.push(PreparedTable { transition, entities, method });
        }
        self.run_then_flush_hooks(|world, panics| {
            prepared.into_iter().for_each(|table| world.edit_prepared(table, panics));
            world.resolve_dangling(&dangling, panics);
        });
        Ok(count)
    }

    /// Builds and checks the new values for the entities of `group`, row after row.
    fn stage_rows<B: Bundle + Clone>(
        &mut self,
        group: RowGroup<'_>,
        bundle: &B,
        on_dead_target: OnDeadTarget,
        dangling: &mut Vec<HeldRelation>,
    ) -> Result<StagedValues> {
        let mut staged = StagedValues::default();
        for &entity in group.entities {
            let first = staged.len();
            bundle::stage(bundle.clone(), &mut staged);
            group.transition.stage_required(&mut staged);
            let values = (first..staged.len()).map(|index| staged.get(index));
            self.check_relations(entity, group.transition, values, on_dead_target, dangling)?;
        }
        self.storage.unshare_for(group.moves());
        Ok(staged)
    }

    fn edit_prepared<B: Bundle>(&mut self, table: PreparedTable<B>, panics: &mut DeferredPanic) {
        let PreparedTable { transition, entities, method } = table;
        match method {
            EditMethod::ByChunk(edit) => {
                let groups = [RowGroup { transition: &transition, entities: &entities }];
                self.run_pipeline(Change::of(&groups), panics, |world, panics| world.storage.edit_table(edit, panics));
            }
            EditMethod::ByRow(mut all) => {
                let (mut row, width) = (StagedValues::default(), transition.written.len());
                for (number, entity) in entities.into_iter().enumerate() {
                    (number * width..(number + 1) * width).for_each(|index| row.push_from(&mut all, index));
                    self.edit_row(entity, &transition, &mut row, panics);
                    row.clear(panics);
                }
            }
        }
    }
}
