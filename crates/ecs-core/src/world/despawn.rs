use super::World;
use crate::error::Result;
use crate::panics::Panics;
use crate::storage::{ComponentId, Shape, Table};
use crate::{Entity, WorldError};
use alloc::borrow::Cow;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::HashSet;

impl World {
    /// Removes `entity` with its components. Relations that point at it are removed, or their
    /// holders despawned if they cascade.
    #[inline]
    pub fn despawn(&mut self, entity: Entity) -> Result<()> {
        if !self.is_pointed_at(entity) && self.storage.despawn_plain(entity, self.observed()) {
            return Ok(());
        }
        self.despawn_observed(entity)
    }

    fn despawn_observed(&mut self, entity: Entity) -> Result<()> {
        if !self.contains(entity) {
            return Err(WorldError::NoSuchEntity(entity));
        }
        self.settled(|world, panics| world.despawn_linked(&[entity], panics));
        Ok(())
    }

    /// Despawns every entity, disabled ones too, and keeps the resources.
    #[inline]
    pub fn clear(&mut self) {
        let tables: Vec<u32> = (0..self.storage.tables().len() as u32).collect();
        self.settled(|world, panics| world.despawn_tables(&tables, panics));
    }

    #[inline]
    pub(super) fn is_pointed_at(&self, target: Entity) -> bool {
        !self.indexes.all().is_empty() && self.has_links_to(target)
    }

    #[inline(never)]
    fn has_links_to(&self, target: Entity) -> bool {
        self.links_to(target).next().is_some()
    }

    /// Each holder of a relation to `target`, with the relation and whether it cascades.
    fn links_to(&self, target: Entity) -> impl Iterator<Item = (Entity, ComponentId, bool)> {
        self.indexes.relations().flat_map(move |(index, relation)| {
            let holders = index.holders(&self.storage, index.probe_target(&self.storage, target));
            holders.map(move |holder| (holder, index.component, relation.cascade))
        })
    }

    /// Despawns the distinct, live entities in `doomed`, and all that cascades from them.
    ///
    /// Their hooks all run first, on a world that is still whole. Then holders go before their
    /// targets, so that even a panic half way leaves no child without its parent.
    pub(super) fn despawn_linked(&mut self, doomed: &[Entity], panics: &mut Panics) {
        let mut doomed = Cow::Borrowed(doomed);
        let cut = self.follow_links(&mut doomed);
        if doomed.iter().any(|&entity| self.shape_of(entity).types.may_overlap(self.hooks.types)) {
            self.storage.unshare_for(&doomed, None);
        }
        for &entity in doomed.iter() {
            self.run_hooks(&self.hooks_for_despawn(self.shape_of(entity)), [entity], panics);
        }
        for (holder, relation) in cut {
            self.remove_component(holder, relation, panics);
        }
        for &entity in doomed.iter().rev() {
            let shape = self.shape_of(entity).clone();
            self.storage.despawn(entity, panics);
            self.forget(shape.components(), &[entity]);
        }
    }

    /// Adds what cascades to `doomed`, and returns the relations that survivors lose.
    fn follow_links(&self, doomed: &mut Cow<'_, [Entity]>) -> Vec<(Entity, ComponentId)> {
        let mut cut = Vec::new();
        let Some(mut next) = doomed.iter().position(|&entity| self.is_pointed_at(entity)) else { return cut };
        let mut seen: HashSet<Entity> = doomed.iter().copied().collect();
        while let Some(&target) = doomed.get(next) {
            next += 1;
            for (holder, relation, cascades) in self.links_to(target) {
                if !cascades {
                    cut.push((holder, relation));
                } else if seen.insert(holder) {
                    doomed.to_mut().push(holder);
                }
            }
        }
        cut.retain(|(holder, _)| !seen.contains(holder));
        cut
    }

    /// Empties `tables`, at which nothing elsewhere points.
    #[inline]
    pub(super) fn despawn_tables(&mut self, tables: &[u32], panics: &mut Panics) {
        let observed_rows = |table: Table<'_>| {
            if table.shape().is_plain(self.observed()) { Vec::new() } else { table.entities().collect() }
        };
        let rows: Vec<Vec<Entity>> = tables.iter().map(|&table| observed_rows(self.table(table))).collect();
        for (&table, entities) in tables.iter().zip(&rows) {
            self.run_hooks(&self.hooks_for_despawn(self.table(table).shape()), entities.iter().copied(), panics);
        }
        for (&table, entities) in tables.iter().zip(&rows) {
            self.storage.despawn_table(table, panics);
            self.forget(self.table(table).shape().clone().components(), entities);
        }
    }

    pub(super) fn table(&self, table: u32) -> Table<'_> {
        self.storage.tables().get(table)
    }

    pub(super) fn shape_of(&self, entity: Entity) -> &Arc<Shape> {
        &self.storage.find(entity).expect("the caller checked the entity").0.shape
    }
}
