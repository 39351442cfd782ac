//! Bulk changes: inserting, removing and despawning for every entity that passes a filter.
//!
//! Whether a table is edited by chunk or by row decides ids and row order, so the choice never depends on which hooks
//! or readers exist, or on which sparse components the rows hold.

use super::World;
use super::pipeline::{Change, RowGroup};
use super::relations::{HeldRelation, OnDeadTarget};
use super::selection::Selection;
use crate::base::panics::DeferredPanic;
use crate::component::builtin::Disabled;
use crate::component::bundle::{self, Bundle, DropByPart};
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{ArchetypeFilter, Has};
use crate::storage::{CHUNK_ROWS, TableEdit, Transition};
use crate::value::StagedValues;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::HashMap;

/// A change to the rows of one table, with its new values already built.
enum PreparedTable<B: Bundle> {
    ByChunk {
        transition: Arc<Transition>,
        /// Empty if the transition takes the fast path.
        entities: Vec<Entity>,
        edit: TableEdit<B>,
    },
    ByRow(PreparedRows),
}

struct PreparedRows {
    rows: Vec<(Entity, Arc<Transition>)>,
    /// The new values, row after row.
    values: StagedValues,
    /// Whether each row is a change of its own. Otherwise hooks see the rows as they see those of `ByChunk`.
    is_stepwise: bool,
}

/// The rows that the tables prepared so far will bring to one destination.
#[derive(Default)]
struct IncomingRows {
    rows: usize,
    /// The table that the last of those rows come from.
    last_table: Option<u32>,
}

/// Whether each row needs its own values or index entries.
fn is_stepwise(transition: &Transition) -> bool {
    transition.touches_index || !transition.required.is_empty()
}

impl World {
    /// Inserts a clone of `bundle` into every entity that passes `F`, and returns the number of those entities. Whole
    /// chunks are moved where possible, which is not where `F` or `bundle` has a sparse component. After an error
    /// nothing has changed.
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
        self.edit_tables::<(), B>(self.select::<F>(false), bundle, on_dead_target)
    }

    /// Removes the components of `B` from every entity that passes `F`, and returns how many entities passed. An entity
    /// may lack some or all of the components.
    pub fn remove_all<F: ArchetypeFilter, B: Bundle>(&mut self) -> usize {
        let names_disabled = bundle::component_types::<B>().iter().any(|component| component.is::<Disabled>());
        let tables = self.select::<F>(names_disabled);
        self.edit_tables::<B, ()>(tables, &(), OnDeadTarget::Refuse).expect("nothing refuses a removal")
    }

    /// Despawns the entities that pass `F`, and returns how many did, not counting cascades.
    pub fn despawn_all<F: ArchetypeFilter>(&mut self) -> usize {
        let tables = self.select::<F>(false);
        let count = self.count_rows(&tables);
        let entities = || tables.iter().flat_map(|selection| selection.entities(&self.storage));
        if self.indexes.relations().next().is_some() && entities().any(|entity| self.is_relation_target(entity)) {
            let despawned: Vec<Entity> = entities().collect();
            self.run_then_flush_hooks(|world, panics| world.despawn_cascading(&despawned, panics));
        } else {
            self.run_then_flush_hooks(|world, panics| world.despawn_selected(&tables, panics));
        }
        count
    }

    fn select<F: ArchetypeFilter>(&self, with_disabled: bool) -> Vec<Selection> {
        let select = if with_disabled { Selection::of_query::<Has<Disabled>, F> } else { Selection::of_query::<(), F> };
        select(&self.storage)
    }

    fn count_rows(&self, tables: &[Selection]) -> usize {
        tables.iter().map(|selection| selection.len(&self.storage)).sum()
    }

    /// Removes `R` from the rows of `tables` and inserts clones of `bundle`. Every value is built and checked before
    /// the first row moves.
    fn edit_tables<R: Bundle, B: Bundle + Clone>(
        &mut self,
        tables: Vec<Selection>,
        bundle: &B,
        on_dead_target: OnDeadTarget,
    ) -> Result<usize> {
        let (count, table_count) = (self.count_rows(&tables), self.storage.tables().len());
        let mut edits: Vec<(Arc<Transition>, Selection)> =
            tables.into_iter().map(|rows| (self.storage.transition::<R, B>(rows.table).clone(), rows)).collect();
        edits.retain(|(transition, _)| !transition.lost.is_empty() || !transition.written.is_empty());
        // Tables whose rows stay in place go first. They may be destinations, and no row may be changed twice.
        edits.sort_by_key(|(transition, _)| transition.changes_table());

        let (mut prepared, mut dangling, mut incoming) = (Vec::new(), Vec::new(), HashMap::<u32, IncomingRows>::new());
        for (transition, selection) in edits {
            let (table, earlier) = (selection.table, incoming.entry(transition.destination()).or_default());
            if let Some(last_table) = earlier.last_table {
                // A chunk from the end of `last_table` will become the destination's last chunk, and rows of `table`
                // may be appended to it.
                self.storage.unshare_last_chunks(last_table, CHUNK_ROWS);
            }
            let earlier_rows = earlier.rows;
            if transition.changes_table() {
                *earlier = IncomingRows { rows: earlier_rows + selection.len(&self.storage), last_table: Some(table) };
            }
            prepared.push(if is_stepwise(&transition) || transition.touches_sparse || selection.picked.is_some() {
                let rows = self.stage_rows(&transition, selection, bundle, on_dead_target, &mut dangling);
                PreparedTable::ByRow(rows.inspect_err(|_| self.storage.remove_tables_from(table_count))?)
            } else {
                let is_fast_path = transition.footprint.takes_fast_path(self.listeners());
                let entities = if is_fast_path { Vec::new() } else { selection.entities(&self.storage) };
                let edit = self.storage.prepare_table_edit::<R, B>(table, bundle, earlier_rows);
                PreparedTable::ByChunk { transition, entities, edit }
            });
        }
        self.run_then_flush_hooks(|world, panics| {
            prepared.into_iter().for_each(|table| world.edit_prepared(table, panics));
            world.resolve_dangling(&dangling, panics);
        });
        Ok(count)
    }

    /// Builds and checks the new values for the entities of `selection`, row after row.
    fn stage_rows<B: Bundle + Clone>(
        &mut self,
        transition: &Arc<Transition>,
        selection: Selection,
        bundle: &B,
        on_dead_target: OnDeadTarget,
        dangling: &mut Vec<HeldRelation>,
    ) -> Result<PreparedRows> {
        let only_removes_sparse = !transition.changes_table() && transition.written.is_empty();
        let entities = match selection.picked {
            None if only_removes_sparse => self.storage.holders_of_lost(transition),
            _ => selection.entities(&self.storage),
        };
        let (mut rows, mut values) = (Vec::with_capacity(entities.len()), StagedValues::default());
        for entity in entities {
            let (first, transition) = (values.len(), self.storage.fit(transition.clone(), entity));
            bundle::stage(bundle.clone(), &mut values);
            transition.stage_required(&mut values);
            let staged = (first..values.len()).map(|index| values.get(index));
            self.check_relations(entity, &transition, staged, on_dead_target, dangling)?;
            rows.push((entity, transition));
        }
        self.storage.unshare_for(rows.iter().map(|(entity, transition)| (*entity, &**transition)));
        Ok(PreparedRows { rows, values, is_stepwise: is_stepwise(transition) })
    }

    fn edit_prepared<B: Bundle>(&mut self, table: PreparedTable<B>, panics: &mut DeferredPanic) {
        match table {
            PreparedTable::ByChunk { transition, entities, edit } => {
                let groups = [RowGroup { transition: &transition, entities: &entities }];
                self.run_pipeline(Change::of(&groups), panics, |world, panics| world.storage.edit_table(edit, panics));
            }
            PreparedTable::ByRow(rows) if rows.is_stepwise => self.edit_rows_in_turn(rows, panics),
            PreparedTable::ByRow(rows) => self.edit_rows_together(rows, panics),
        }
    }

    #[inline]
    fn edit_rows_together(&mut self, PreparedRows { rows, mut values, .. }: PreparedRows, panics: &mut DeferredPanic) {
        let groups = Vec::from_iter(rows.iter().map(|(entity, transition)| RowGroup::one(transition, entity)));
        self.run_pipeline(Change::of(&groups), panics, |world, panics| {
            world.unshare_after_hooks(&groups);
            let mut next = 0;
            for (entity, transition) in &rows {
                world.storage.commit(Some(*entity), transition, &mut values, next, panics);
                next += transition.written.len();
            }
            values.clear(panics);
        });
    }

    #[inline]
    fn edit_rows_in_turn(&mut self, PreparedRows { rows, mut values, .. }: PreparedRows, panics: &mut DeferredPanic) {
        let (mut row, mut next) = (StagedValues::default(), 0);
        for (entity, transition) in rows {
            (next..next + transition.written.len()).for_each(|index| row.push_from(&mut values, index));
            next += transition.written.len();
            self.edit_row(entity, &transition, &mut row, panics);
            row.clear(panics);
        }
    }
}
