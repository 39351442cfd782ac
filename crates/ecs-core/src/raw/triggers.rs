//! The functions with which a scheduler gets the triggers for its observers.

use crate::state::triggers::TriggerRun;
use crate::world::{Applied, CommandBuffer, World};

/// Like [`CommandBuffer::apply`], and calls `deliver` for each trigger as its command applies. The triggers of hooks
/// follow the command that set the hooks off. A trigger for which `deliver` returns `false` waits for the next run.
#[inline]
pub fn apply_delivering(
    commands: &mut CommandBuffer,
    world: &mut World,
    deliver: &mut dyn FnMut(&mut World, &mut dyn TriggerRun) -> bool,
) -> Applied {
    commands.apply_delivering(world, deliver)
}

/// Like [`apply_delivering`], but moves each trigger to the end of `triggers`.
#[inline]
pub fn apply_queueing(commands: &mut CommandBuffer, world: &mut World, triggers: &mut CommandBuffer) -> Applied {
    commands.apply_queueing(world, triggers)
}

/// At the start of a run, takes all the triggers that the world keeps, as commands.
#[inline]
pub fn take_triggers(world: &mut World) -> Option<CommandBuffer> {
    (!world.triggers.is_empty()).then(|| take(world, true))
}

/// Like [`take_triggers`], for the middle of a run: those of [`World::trigger`] stay.
#[inline]
pub fn take_due_triggers(world: &mut World) -> Option<CommandBuffer> {
    world.triggers.has_due().then(|| take(world, false))
}

#[cold]
fn take(world: &mut World, all: bool) -> CommandBuffer {
    let mut commands = CommandBuffer::new();
    commands.take_triggers(world, all);
    commands
}
