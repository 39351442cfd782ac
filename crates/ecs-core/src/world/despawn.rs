//! Despawning entities, and the cascades through relations that follow.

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
    /// Removes `entity` with its components. A relation that targets `entity` is removed from its holder, or, if the
    /// relation cascades, the holder is despawned too.
    #[inline]
    pub fn despawn(&mut self, entity: Entity) -> Result<()> {
        if !self.is_relation_target(entity) && self.storage.despawn_on_fast_path(entity, self.listeners()) {
            return Ok(());
        }
        self.despawn_in_pipeline(entity)
    }

    fn despawn_in_pipeline(&mut self, entity: Entity) -> Result<()> {
        let table = self.storage.table_of(entity)?;
        self.run_then_flush_hooks(|world, panics| {
            if world.is_relation_target(entity) {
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

    /// Despawns `roots`, which must be distinct and alive, and every entity that a cascading relation leads to.
    pub(super) fn despawn_cascading(&mut self, roots: &[Entity], panics: &mut DeferredPanic) {
        let (mut despawned, mut detached, mut next) = (roots.to_vec(), Vec::new(), 0);
        let mut is_despawned: HashSet<Entity> = roots.iter().copied().collect();
        while let Some(&target) = despawned.get(next) {
            next += 1;
            for held in self.relations_to(target) {
                if !held.cascades {
                    detached.push(held);
                } else if is_despawned.insert(held.holder) {
                    despawned.push(held.holder);
                }
            }
        }
        detached.retain(|held| !is_despawned.contains(&held.holder));

        let transitions: Vec<_> =
            despawned.iter().map(|&entity| self.storage.despawn_transition(self.live_table_of(entity))).collect();
        let groups = transitions.iter().zip(&despawned).map(|(transition, entity)| RowGroup::one(transition, entity));
        self.despawn_groups(&Vec::from_iter(groups), &detached, panics);
    }

    /// Despawns the entities of `despawned`, in which targets come before their holders, and removes the relations in
    /// `detached` from their surviving holders. The hooks for `despawned` all run before anything is removed.
    fn despawn_groups(&mut self, despawned: &[RowGroup<'_>], detached: &[HeldRelation], panics: &mut DeferredPanic) {
        self.unshare_for_despawn(despawned, detached);
        self.run_pipeline(Change { moves_in_reverse: true, ..Change::of(despawned) }, panics, |world, panics| {
            detached.iter().for_each(|held| world.remove_component(held.holder, held.relation, panics));
            if !world.hooks.types.is_empty() {
                // A hook may have taken a snapshot.
                world.unshare_for_despawn(despawned, &[]);
            }
            let entities = despawned.iter().flat_map(|group| group.entities);
            entities.rev().for_each(|&entity| world.storage.despawn(entity, panics));
        });
    }

    fn unshare_for_despawn(&mut self, despawned: &[RowGroup<'_>], detached: &[HeldRelation]) {
        if !self.storage.may_be_shared() {
            return;
        }
        // Removing `detached` needs these transitions in this order, so building them early doesn't change the order of
        // tables.
        let (mut table_after_removals, mut removals) = (HashMap::new(), Vec::new());
        for &HeldRelation { holder, relation, .. } in detached {
            let table = table_after_removals.entry(holder).or_insert_with(|| self.live_table_of(holder));
            let transition = self.storage.key_transition(*table, relation, false);
            *table = transition.destination();
            removals.push((holder, transition));
        }
        let removals = removals.iter().map(|(holder, transition)| (*holder, &**transition));
        self.storage.unshare_for(removals.chain(despawned.iter().flat_map(|group| group.moves())));
    }

    /// Despawns every row of `tables`. No entity in another table may have a relation that targets one of the rows.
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
