//! Calls that cover an entity with its descendants.

use super::{SpawnBatch, World};
use crate::bundle::{self, Bundle};
use crate::component::ComponentType;
use crate::error::Result;
use crate::value::Staged;
use crate::{Disabled, Entity, WorldError};
use alloc::vec::Vec;
use core::iter;
use hashbrown::HashMap;

impl World {
    /// The parent of `entity`, its parent, and so on.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().ancestors(entity)
    }

    /// Everything below `root`, each entity before its children, and children in insertion order.
    pub fn descendants(&self, root: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().descendants(root)
    }

    /// Gives `entity` and its descendants [`Disabled`], so that queries skip them.
    #[inline]
    pub fn disable(&mut self, entity: Entity) -> Result<()> {
        self.edit_tree::<(), Disabled>(entity, Disabled, false)
    }

    /// Takes [`Disabled`] from `entity` and its descendants.
    #[inline]
    pub fn enable(&mut self, entity: Entity) -> Result<()> {
        self.edit_tree::<Disabled, ()>(entity, (), true)
    }

    #[inline]
    fn tree(&self, root: Entity) -> Result<Vec<Entity>> {
        self.storage.table_of(root)?;
        Ok(iter::once(root).chain(self.descendants(root)).collect())
    }

    fn edit_tree<R: Bundle, B: Bundle + Copy>(&mut self, root: Entity, bundle: B, where_disabled: bool) -> Result<()> {
        let mut tree = self.tree(root)?;
        tree.retain(|&entity| self.has::<Disabled>(entity) == where_disabled);
        let transitions: Vec<_> =
            tree.iter().map(|&entity| self.storage.transition::<R, B>(self.live_table_of(entity)).clone()).collect();
        let moves = || tree.iter().copied().zip(transitions.iter().map(|transition| &**transition));
        self.storage.unshare_for(moves());
        self.run_then_flush_hooks(|world, panics| {
            let mut staged = Staged::default();
            for (entity, transition) in moves() {
                bundle::stage(bundle, &mut staged);
                world.edit_row(entity, transition, &mut staged, panics);
                staged.clear(panics);
            }
        });
        Ok(())
    }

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
            for id in self.table(self.live_table_of(original)).shape().components() {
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
    if component.is::<crate::Uid>() {
        return false;
    }
    !component.is::<Disabled>()
}
