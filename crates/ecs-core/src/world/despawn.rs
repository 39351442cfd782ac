//! Despawning entities, with all that cascades from them.

use super::World;
use super::pipeline::{Change, RowGroup};
use super::relations::HeldRelation;
use crate::base::panics::DeferredPanic;
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::Transition;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::{HashMap, HashSet};

impl World {
    /// Removes `entity` with its components. Relations that point at it are removed, or their
    /// holders despawned if they cascade.
    #[inline]
    pub fn despawn(&mut self, entity: Entity) -> Result<()> {
        if !self.is_pointed_at(entity) && self.storage.despawn_on_fast_path(entity, self.listeners()) {
            return Ok(());
        }
        self.despawn_in_pipeline(entity)
    }

    fn despawn_in_pipeline(&mut self, entity: Entity) -> Result<()> {
        let table = self.storage.table_of(entity)?;
        self.run_then_flush_hooks(|world, panics| {
            if world.is_pointed_at(entity) {
                return world.despawn_cascading(&[entity], panics);
            }
            let transition = world.storage.despawn_transition(table);
            world.despawn_groups(&[RowGroup::one(&transition, &entity)], &[], panics);
        });
        Ok(())
    }

    /// Despawns every entity, disabled ones too, and keeps the resources.
    #[inline]
    pub fn clear(&mut self) {
        let tables: Vec<u32> = (0..self.storage.tables().len() as u32).collect();
        self.run_then_flush_hooks(|world, panics| world.despawn_tables(&tables, panics));
    }

    /// Despawns the distinct, live entities in `roots`, and all that cascades from them.
    pub(super) fn despawn_cascading(&mut self, roots: &[Entity], panics: &mut DeferredPanic) {
        let (mut doomed, mut cut, mut next) = (roots.to_vec(), Vec::new(), 0);
        let mut is_doomed: HashSet<Entity> = roots.iter().copied().collect();
        while let Some(&target) = doomed.get(next) {
            next += 1;
            for held in self.relations_to(target) {
                if !held.cascades {
                    cut.push(held);
                } else if is_doomed.insert(held.holder) {
                    doomed.push(held.holder);
                }
            }
        }
        cut.retain(|held| !is_doomed.contains(&held.holder));

        let transitions: Vec<_> =
            doomed.iter().map(|&entity| self.storage.despawn_transition(self.live_table_of(entity))).collect();
        let groups = transitions.iter().zip(&doomed).map(|(transition, entity)| RowGroup::one(transition, entity));
        self.despawn_groups(&Vec::from_iter(groups), &cut, panics);
    }

    /// Despawns the entities of `doomed`, in which targets come before their holders, and takes the relations in `cut`
    /// from the survivors. The hooks of `doomed` all run first, on a world that is still whole.
    fn despawn_groups(&mut self, doomed: &[RowGroup<'_>], cut: &[HeldRelation], panics: &mut DeferredPanic) {
        self.unshare_for_despawn(doomed, cut);
        self.run_pipeline(Change { moves_in_reverse: true, ..Change::of(doomed) }, panics, |world, panics| {
            cut.iter().for_each(|held| world.remove_component(held.holder, held.relation, panics));
            if !world.hooks.types.is_empty() {
                // A hook may have taken a snapshot.
                world.unshare_for_despawn(doomed, &[]);
            }
            let entities = doomed.iter().flat_map(|group| group.entities);
            entities.rev().for_each(|&entity| world.storage.despawn(entity, panics));
        });
    }

    fn unshare_for_despawn(&mut self, doomed: &[RowGroup<'_>], cut: &[HeldRelation]) {
        if !self.storage.may_be_shared() {
            return;
        }
        // The cuts will need these transitions in this order, so building them early doesn't change the tables' order.
        let (mut table_after_cuts, mut cuts) = (HashMap::new(), Vec::new());
        for &HeldRelation { holder, relation, .. } in cut {
            let table = table_after_cuts.entry(holder).or_insert_with(|| self.live_table_of(holder));
            let transition = self.storage.key_transition(*table, relation, false);
            *table = transition.destination();
            cuts.push((holder, transition));
        }
        let cuts = cuts.iter().map(|(holder, transition)| (*holder, &**transition));
        self.storage.unshare_for(cuts.chain(doomed.iter().flat_map(|group| group.moves())));
    }

    /// Empties `tables`, at which nothing elsewhere points.
    #[inline]
    pub(super) fn despawn_tables(&mut self, tables: &[u32], panics: &mut DeferredPanic) {
        let mut rows: Vec<(Arc<Transition>, Vec<Entity>)> = Vec::new();
        for &number in tables {
            let table = self.table(number);
            if table.len() > 0 && !table.archetype().despawn_footprint.takes_fast_path(self.listeners()) {
                let entities = table.entities().collect();
                rows.push((self.storage.despawn_transition(number), entities));
            }
        }
        let groups = Vec::from_iter(rows.iter().map(|(transition, entities)| RowGroup { transition, entities }));
        self.run_pipeline(Change::of(&groups), panics, |world, panics| {
            tables.iter().for_each(|&table| world.storage.despawn_table(table, panics));
        });
    }
}
