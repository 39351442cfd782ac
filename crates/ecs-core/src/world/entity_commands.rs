//! `EntityCommands`: several changes to one entity, as one command.

use super::command_arena::CommandArena;
use crate::component::bundle::{Bundle, DropByPart};
use crate::entity::Entity;
use core::fmt;

/// Adds insertions and removals to the one command that [`CommandBuffer::entity`](crate::CommandBuffer::entity) queued.
///
/// The entity ends up with the components that separate commands would give it, required ones included. But its row
/// moves at most once, no table is made for the states between, and hooks and readers see only the net change. If the
/// command fails, none of it applies. Children in a bundle are disabled if the entity ends up disabled.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Alive;
/// # #[derive(Component)] struct Corpse;
/// # #[derive(Component)] struct Loot(u32);
/// let mut world = World::new();
/// let orc = world.spawn(Alive);
///
/// let mut commands = CommandBuffer::new();
/// commands.entity(orc).insert(Corpse).remove::<Alive>().insert(Loot(5));
/// assert_eq!(commands.len(), 1);
/// commands.apply(&mut world);
/// assert_eq!(world.stats().tables, 2);
/// ```
pub struct EntityCommands<'a> {
    /// Its last command is this one.
    arena: &'a mut CommandArena,
    entity: Entity,
}

impl<'a> EntityCommands<'a> {
    #[inline]
    pub(super) fn new(arena: &'a mut CommandArena, entity: Entity) -> Self {
        arena.push_with_edit(move |world, edit| edit.get_or_insert_default().apply(world, entity));
        Self { arena, entity }
    }

    /// Adds the components of `bundle`, as [`CommandBuffer::insert`](crate::CommandBuffer::insert) does.
    pub fn insert<B: Bundle>(&mut self, bundle: B) -> &mut Self {
        self.step::<(), B>(bundle)
    }

    /// Drops whichever components of `B` the entity has by then.
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        self.step::<B, ()>(())
    }

    fn step<R: Bundle, B: Bundle>(&mut self, bundle: B) -> &mut Self {
        let bundle = DropByPart::new(bundle);
        self.arena.push_step(move |edit| edit.add_step::<R, B>(bundle.into_inner()));
        self
    }
}

impl fmt::Debug for EntityCommands<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EntityCommands").field(&self.entity).finish()
    }
}
