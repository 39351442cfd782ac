//! Changes to every entity that passes a filter.
//!
//! Which way a change takes decides ids and row order, so it never depends on who is observing.

use super::World;
use super::edit::Subject;
use super::hooks::Moment;
use crate::bundle::{self, Bundle};
use crate::error::Result;
use crate::panics::Panics;
use crate::query::Matcher;
use crate::storage::Transition;
use crate::value::Staged;
use crate::{ArchetypeFilter, Disabled, Entity, Has};
use alloc::sync::Arc;
use alloc::vec::Vec;

impl World {
    /// Inserts a clone of `bundle` into every entity that passes `F`, moving whole chunks where it
    /// can, and returns how many there were. After an error nothing has changed.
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
        self.edit_tables::<(), _>(self.matching_tables::<F>(false), &bundle)
    }

    /// Drops whichever components of `B` they have from the entities that pass `F`, and returns how
    /// many passed.
    pub fn remove_all<F: ArchetypeFilter, B: Bundle>(&mut self) -> usize {
        let names_disabled = bundle::component_types::<B>().iter().any(|component| component.is::<Disabled>());
        self.edit_tables::<B, ()>(self.matching_tables::<F>(names_disabled), &()).expect("nothing refuses a removal")
    }

    /// Despawns the entities that pass `F`, and returns how many did, not counting cascades.
    pub fn despawn_all<F: ArchetypeFilter>(&mut self) -> usize {
        let tables = self.matching_tables::<F>(false);
        let count = self.count_rows(&tables);
        let entities = || tables.iter().flat_map(|&table| self.table(table).entities());
        if self.indexes.relations().next().is_some() && entities().any(|entity| self.is_pointed_at(entity)) {
            let doomed: Vec<Entity> = entities().collect();
            self.settled(|world, panics| world.despawn_linked(&doomed, panics));
        } else {
            self.settled(|world, panics| world.despawn_tables(&tables, panics));
        }
        count
    }

    fn matching_tables<F: ArchetypeFilter>(&self, with_disabled: bool) -> Vec<u32> {
        let (enabled, all) = (Matcher::<(), F>::new(&self.storage), Matcher::<Has<Disabled>, F>::new(&self.storage));
        let tables = (0..).zip(self.storage.tables().iter()).filter(|(_, table)| table.len() > 0);
        let matching =
            tables.filter(|&(_, table)| if with_disabled { all.matches(table) } else { enabled.matches(table) });
        matching.map(|(index, _)| index).collect()
    }

    fn count_rows(&self, tables: &[u32]) -> usize {
        tables.iter().map(|&table| self.table(table).len()).sum()
    }

    fn edit_tables<R: Bundle, B: Bundle + Clone>(&mut self, tables: Vec<u32>, bundle: &B) -> Result<usize> {
        let (count, table_count) = (self.count_rows(&tables), self.storage.tables().len());
        let mut edits: Vec<(u32, Arc<Transition>)> =
            tables.into_iter().map(|table| (table, self.storage.transition::<R, B>(table))).collect();
        if let Err(error) =
            edits.iter().try_for_each(|(table, transition)| self.check_table(*table, transition, bundle))
        {
            self.storage.forget_tables_from(table_count);
            return Err(error);
        }
        // Destinations first, so that no row is changed twice.
        edits.sort_by_key(|(_, transition)| transition.changes_table());
        self.settled(|world, panics| {
            edits
                .iter()
                .try_for_each(|(table, transition)| world.edit_table::<R, B>(*table, transition, bundle, panics))
        })?;
        Ok(count)
    }

    fn check_table<B: Bundle + Clone>(&self, table: u32, transition: &Transition, bundle: &B) -> Result<()> {
        if !transition.touches_index {
            return Ok(());
        }
        let mut staged = Staged::default();
        bundle::stage(bundle.clone(), &mut staged);
        transition.required.iter().for_each(|requirement| (requirement.stage)(&mut staged));
        let check = |entity: Entity| self.check_relations(Subject::Existing(entity), transition, &staged).map(drop);
        self.table(table).entities().try_for_each(check)
    }

    fn edit_table<R: Bundle, B: Bundle + Clone>(
        &mut self,
        table: u32,
        transition: &Transition,
        bundle: &B,
        panics: &mut Panics,
    ) -> Result<()> {
        let row_by_row = transition.touches_index || !transition.required.is_empty();
        let needs_ids = row_by_row || transition.types.may_overlap(self.observed());
        let entities: Vec<Entity> = if needs_ids { self.table(table).entities().collect() } else { Vec::new() };
        if row_by_row {
            let mut staged = Staged::default();
            for entity in entities {
                bundle::stage(bundle.clone(), &mut staged);
                self.change(Subject::Existing(entity), transition, &mut staged, panics)?;
                staged.clear(panics);
            }
        } else if transition.changes_table() || !transition.written.is_empty() {
            let edit = self.storage.prepare_table_edit::<R, B>(table, bundle);
            self.run_hooks(&self.hooks_for(transition, Moment::Before), entities.iter().copied(), panics);
            self.storage.edit_table(edit, panics);
            self.forget(transition.lost.iter().map(|lost| lost.id), &entities);
            self.run_hooks(&self.hooks_for(transition, Moment::After), entities, panics);
        }
        Ok(())
    }
}
