//! Despawning entities, and the cascades through relations that follow.

use super::World;
use super::pipeline::{Change, RowGroup};
use super::relations::HeldRelation;
use super::selection::Selection;
use crate::base::panics::DeferredPanic;
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::Transition;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::{HashMap, HashSet};

/// The entities that `despawn_cascading` makes room for beyond its roots, so that a small tree causes no rehash.
const USUAL_CASCADE: usize = 24;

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
        self.storage.table_of(entity)?;
        self.run_then_flush_hooks(|world, panics| {
            if world.is_relation_target(entity) {
                return world.despawn_cascading(&[entity], panics);
            }
            let transition = world.despawn_transition(entity);
            world.despawn_groups(&[RowGroup::one(&transition, &entity)], &[], panics);
        });
        Ok(())
    }

    /// Despawns every entity, disabled ones too, and keeps the resources.
    #[inline]
    pub fn clear(&mut self) {
        let tables = Vec::from_iter((0..self.storage.tables().len() as u32).map(Selection::all_of));
        self.run_then_flush_hooks(|world, panics| world.despawn_selected(&tables, panics));
    }

    pub(crate) fn despawn_transition(&mut self, entity: Entity) -> Arc<Transition> {
        self.storage.despawn_transition_for(entity, self.listeners())
    }

    /// Despawns `roots`, which must be distinct and alive, and every entity that a cascading relation leads to.
    pub(super) fn despawn_cascading(&mut self, roots: &[Entity], panics: &mut DeferredPanic) {
        let capacity = roots.len() + USUAL_CASCADE;
        let (mut despawned, mut is_despawned) =
            (Vec::with_capacity(capacity), HashSet::<Entity>::with_capacity(capacity));
        despawned.extend_from_slice(roots);
        is_despawned.extend(roots);
        let (mut detached, mut next) = (Vec::new(), 0);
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

        let transitions: Vec<_> = despawned.iter().map(|&entity| self.despawn_transition(entity)).collect();
        let groups = transitions.iter().zip(&despawned).map(|(transition, entity)| RowGroup::one(transition, entity));
        self.despawn_groups(&Vec::from_iter(groups), &detached, panics);
    }

    /// Despawns the entities of `despawned`, in which targets come before their holders, and removes the relations in
    /// `detached` from their surviving holders. The hooks for `despawned` all run before anything is removed.
    fn despawn_groups(&mut self, despawned: &[RowGroup<'_>], detached: &[HeldRelation], panics: &mut DeferredPanic) {
        self.unshare_for_despawn(despawned, detached);
        self.run_pipeline(Change { moves_in_reverse: true, ..Change::of(despawned) }, panics, |world, panics| {
            detached.iter().for_each(|held| world.remove_component(held.holder, held.relation, panics));
            world.unshare_after_hooks(despawned);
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

    /// Despawns the rows of `selected`, in order. No other entity may have a relation that targets one of them.
    #[inline]
    pub(super) fn despawn_selected(&mut self, selected: &[Selection], panics: &mut DeferredPanic) {
        let mut rows: Vec<(Arc<Transition>, Vec<Entity>)> = Vec::new();
        for selection in selected {
            let table = self.table(selection.table);
            if selection.picked.is_none() && table.despawn_footprint().takes_fast_path(self.listeners()) {
                continue;
            }
            for entity in selection.entities(&self.storage) {
                let transition = self.despawn_transition(entity);
                match rows.last_mut().filter(|(last, _)| Arc::ptr_eq(last, &transition)) {
                    Some((_, entities)) => entities.push(entity),
                    None => rows.push((transition, alloc::vec![entity])),
                }
            }
        }
        let groups = Vec::from_iter(rows.iter().map(|(transition, entities)| RowGroup { transition, entities }));
        // A whole table gives up its pages, and needs no copy of them.
        let picked = if selected.iter().any(|selection| selection.picked.is_some()) { &groups[..] } else { &[] };
        self.unshare_for_despawn(picked, &[]);
        self.run_pipeline(Change::of(&groups), panics, |world, panics| {
            world.unshare_after_hooks(picked);
            for selection in selected {
                match &selection.picked {
                    Some(entities) => entities.iter().for_each(|&entity| world.storage.despawn(entity, panics)),
                    None => world.storage.despawn_table(selection.table, panics),
                }
            }
        });
    }
}
