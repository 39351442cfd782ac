//! The methods of `World` that walk, disable or enable a `ChildOf` tree.

use super::World;
use crate::component::builtin::Disabled;
use crate::component::bundle::{self, Bundle};
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{Query, QueryData, Tree};
use crate::value::StagedValues;
use alloc::vec::Vec;
use core::iter;

impl World {
    /// The children of `entity`, in insertion order.
    #[inline]
    pub fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().children(entity)
    }

    /// The parent of `entity`, if it is alive and has one.
    #[inline]
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        self.lookup().parent(entity)
    }

    /// The parent of `entity`, its parent, and so on.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().ancestors(entity)
    }

    /// Everything below `root`, each entity before its children, and children in insertion order.
    pub fn descendants(&self, root: Entity) -> impl Iterator<Item = Entity> + Clone + use<'_> {
        self.lookup().descendants(root)
    }

    /// The entities that have `D`, to visit parents before children.
    ///
    /// # Panics
    /// If `D` writes a component that it also names elsewhere, as `(&mut A, &A)` does.
    #[inline]
    pub fn tree<D: QueryData>(&mut self) -> Tree<'_, D> {
        Tree::new(Query::new_exclusive(&mut self.storage), &self.indexes)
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

    fn edit_tree<R: Bundle, B: Bundle + Copy>(&mut self, root: Entity, bundle: B, where_disabled: bool) -> Result<()> {
        self.storage.table_of(root)?;
        let mut tree: Vec<Entity> = iter::once(root).chain(self.descendants(root)).collect();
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
