//! `World::clone_entity`: copies an entity with its descendants.

use super::World;
use super::batch::SpawnBatch;
use crate::component::ComponentType;
use crate::component::builtin::Disabled;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use hashbrown::HashMap;

impl World {
    /// Copies `entity` with its descendants, and returns the copy of `entity`, which has the same parent.
    ///
    /// Copies are enabled, so a disabled tree serves as a prefab. They have no `Uid`, and their
    /// relations within the tree point at the copies. Hooks run once the whole copy exists.
    ///
    /// ```
    /// # use ecs_core::*;
    /// let mut world = World::new();
    /// let prefab = world.spawn(());
    /// world.spawn(ChildOf(prefab));
    /// world.disable(prefab)?;
    ///
    /// let ship = world.clone_entity(prefab)?;
    /// assert_eq!(world.query::<&ChildOf>().single()?, &ChildOf(ship));
    /// # Ok::<(), WorldError>(())
    /// ```
    #[inline]
    pub fn clone_entity(&mut self, entity: Entity) -> Result<Entity> {
        let tree = self.tree(entity)?;
        let copies: HashMap<Entity, Entity> = tree.iter().copied().zip(self.storage.ids().upcoming()).collect();
        let mut batch = SpawnBatch::new();
        for &original in &tree {
            batch.next_entity();
            for id in self.table(self.live_table_of(original)).archetype().components() {
                let component = self.storage.registry().get(id);
                let value = self.storage.value(original, id).expect("its table has the component");
                if !is_copied(component) {
                    continue;
                } else if let Some(relation) = component.relation() {
                    let target = (relation.target)(value);
                    (relation.stage)(copies.get(&target).copied().unwrap_or(target), &mut batch.values);
                } else if component.0.value_type.is_cloneable() {
                    batch.values.push_clone(value);
                } else {
                    return Err(WorldError::NotCloneable { name: component.name().into() });
                }
                batch.components.push(component.clone());
            }
        }
        Ok(batch.spawn_copies(self, Some(&tree))?[0])
    }
}

fn is_copied(component: &ComponentType) -> bool {
    #[cfg(feature = "uuid")]
    if component.is::<crate::component::builtin::Uid>() {
        return false;
    }
    !component.is::<Disabled>()
}
