//! The methods of `World` that make, find and remove links.

use super::World;
use super::relations::OnDeadTarget;
use crate::component::Component;
use crate::component::link::Link;
use crate::entity::Entity;
use crate::error::Result;
use crate::index::Links;

impl World {
    /// Links `from` to `to`, and returns the link: an entity that holds `value` and a [`Link`]. If there is such a link
    /// with a `T` already, it gets the new value and keeps its place in the order.
    ///
    /// It is an error, and changes nothing, if an end isn't alive.
    pub fn link<T: Component>(&mut self, from: Entity, to: Entity, value: T) -> Result<Entity> {
        self.link_with(from, to, value, OnDeadTarget::Refuse)
    }

    /// `on_dead_target` applies if `T` is itself a relation.
    pub(super) fn link_with<T: Component>(
        &mut self,
        from: Entity,
        to: Entity,
        value: T,
        on_dead_target: OnDeadTarget,
    ) -> Result<Entity> {
        self.storage.table_of(from)?;
        self.storage.table_of(to)?;
        match self.links::<T>().between(from, to) {
            Some(link) => self.edit::<(), T>(link, value, on_dead_target).map(|()| link),
            None => self.spawn_in_pipeline((value, Link::new(from, to)), on_dead_target),
        }
    }

    /// Despawns the link with a `T` from `from` to `to`, and returns whether there was one.
    pub fn unlink<T: Component>(&mut self, from: Entity, to: Entity) -> bool {
        self.links::<T>().between(from, to).is_some_and(|link| self.despawn(link).is_ok())
    }

    /// The links that hold a `T`, as systems see them.
    #[inline]
    pub fn links<T: Component>(&self) -> Links<'_, T> {
        Links::new(&self.storage, &self.indexes)
    }
}
