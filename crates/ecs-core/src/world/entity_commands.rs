//! `EntityCommands`: several changes to one entity, as one command.

use super::command_arena::CommandArena;
use super::entity_edit::EntityEdit;
use crate::component::bundle::{Bundle, DropByPart};
use crate::entity::Entity;
use core::fmt;

/// Queues insertions and removals as one command. See [`CommandBuffer::entity`](crate::CommandBuffer::entity).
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
    /// Ends with the steps so far. If there are several, a closure before them starts the `EntityEdit`, and one after
    /// them applies it.
    arena: &'a mut CommandArena,
    entity: Entity,
    steps: usize,
}

impl<'a> EntityCommands<'a> {
    #[inline]
    pub(super) fn new(arena: &'a mut CommandArena, entity: Entity) -> Self {
        Self { arena, entity, steps: 0 }
    }

    /// Adds the components of `bundle`, as [`CommandBuffer::insert`](crate::CommandBuffer::insert) does.
    #[inline]
    pub fn insert<B: Bundle>(&mut self, bundle: B) -> &mut Self {
        let (entity, bundle) = (self.entity, DropByPart::new(bundle));
        self.arena.push_command(move |world, applying| match EntityEdit::if_started(&mut applying.edit) {
            Some(edit) => edit.add_step::<(), B>(bundle),
            None => world.insert_by_command(entity, bundle),
        });
        self.join_last_step()
    }

    /// Drops whichever components of `B` the entity has by then.
    #[inline]
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        let entity = self.entity;
        self.arena.push_command(move |world, applying| match EntityEdit::if_started(&mut applying.edit) {
            Some(edit) => edit.add_step::<B, ()>(DropByPart::new(())),
            None => world.remove::<B>(entity),
        });
        self.join_last_step()
    }

    /// Makes the closure that was just pushed a part of this command. A step that stays alone is as quick as the plain
    /// command.
    #[inline(always)]
    fn join_last_step(&mut self) -> &mut Self {
        self.steps += 1;
        if self.steps == 2 {
            let entity = self.entity;
            self.arena.join_last(0);
            self.arena.push_command(|_, applying| EntityEdit::start(&mut applying.edit));
            self.arena.join_last(2);
            self.arena.push_command(move |world, applying| applying.edit.get_or_insert_default().apply(world, entity));
            self.arena.join_last(0);
        } else if self.steps > 2 {
            self.arena.join_last(1);
        }
        self
    }
}

impl fmt::Debug for EntityCommands<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EntityCommands").field(&self.entity).finish()
    }
}
