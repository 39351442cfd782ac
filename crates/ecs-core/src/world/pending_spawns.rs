//! `PendingSpawns`: entities that systems have reserved, which are alive but don't have their components yet.

use super::World;
use crate::base::panics::DeferredPanic;
use crate::base::shrink::ShrinkPolicy;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use alloc::collections::VecDeque;

/// Live entities without components whose spawn commands are still to come, in the order of those commands.
#[derive(Default)]
pub(super) struct PendingSpawns {
    entities: VecDeque<Entity>,
    shrink: ShrinkPolicy,
}

impl PendingSpawns {
    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.entities.shrink_to_fit();
    }
}

impl World {
    #[inline]
    pub(crate) fn spawn_reserved(&mut self) {
        let PendingSpawns { entities, shrink } = &mut self.pending_spawns;
        entities.clear();
        self.storage.spawn_reserved(|entity| entities.push_back(entity));
        if shrink.should_free(entities.len() * size_of::<Entity>(), entities.capacity() * size_of::<Entity>()) {
            entities.shrink_to_fit();
        }
    }

    /// `spawn_reserved` for spawn commands that apply ahead of those that are already pending.
    #[inline]
    pub(crate) fn spawn_reserved_first(&mut self) {
        let (entities, mut count) = (&mut self.pending_spawns.entities, 0);
        self.storage.spawn_reserved(|entity| {
            entities.push_back(entity);
            count += 1;
        });
        entities.rotate_right(count);
    }

    /// Runs `spawn`, the command for `entity`, which was reserved in `epoch`. If it panics, `entity` stays pending.
    #[inline]
    pub(super) fn apply_reserved_spawn(
        &mut self,
        entity: Entity,
        epoch: u64,
        spawn: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        // After a restore, or in another world, the id may belong to a different entity.
        if self.epoch != epoch {
            return Err(WorldError::NoSuchEntity(entity));
        }
        let spawned = spawn(self);
        self.pending_spawns.entities.pop_front_if(|next| *next == entity);
        spawned
    }

    pub(crate) fn discard_reserved(&mut self) {
        self.storage.discard_reserved();
        DeferredPanic::defer(|panics| {
            while let Some(entity) = self.pending_spawns.entities.pop_back() {
                let is_bare =
                    self.storage.find(entity).is_some_and(|(chunk, _)| chunk.archetype.components().len() == 0);
                if is_bare && self.storage.sparse_of(entity).all(|info| info.is_transient) {
                    panics.catch(|| _ = self.despawn(entity));
                }
            }
        });
    }
}
