//! The methods of `World` that walk, disable or enable a `ChildOf` tree.

use super::World;
use crate::component::builtin::Disabled;
use crate::component::bundle::{self, Bundle};
use crate::entity::Entity;
use crate::error::Result;
use crate::value::StagedValues;
use alloc::vec::Vec;
use core::iter;

impl World {
    /// The parent of `entity`, its parent, and so on.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().ancestors(entity)
    }

    /// Everything below `root`, each entity before its children, and children in insertion order.
    pub fn descendants(&self, root: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().descendants(root)
    }

    /// Adds [`Disabled`] to `entity` and its descendants, so that queries skip them.
    #[inline]
    pub fn disable(&mut self, entity: Entity) -> Result<()> {
        self.edit_tree::<(), Disabled>(entity, Disabled, false)
    }

    /// Removes [`Disabled`] from `entity` and its descendants.
    #[inline]
    pub fn enable(&mut self, entity: Entity) -> Result<()> {
        self.edit_tree::<Disabled, ()>(entity, (), true)
    }

    /// `root` and its descendants, each before its children.
    #[inline]
    pub(super) fn tree(&self, root: Entity) -> Result<Vec<Entity>> {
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
            let mut staged = StagedValues::default();
            for (entity, transition) in moves() {
                bundle::stage(bundle, &mut staged);
                world.edit_row(entity, transition, &mut staged, panics);
                staged.clear(panics);
            }
        });
        Ok(())
    }
}
