//! The events, removals and triggers that a simulation has yet to get.

use super::progress::SystemReaders;
use crate::entity::Entity;
use crate::state::events::Unread;
use crate::state::reader::Reader;
use crate::state::triggers::{OwnedTrigger, Trigger};
use crate::world::World;
use alloc::vec::Vec;
use core::any::{Any, TypeId};

fn own_readers<'a>(systems: &[SystemReaders<'a>]) -> Vec<&'a Reader> {
    systems.iter().map(|system| system.own).collect()
}

/// For each type of event, by name: its `TypeId`, its path, and what `systems` have yet to read.
///
/// Events that none of them reads count too, since they are kept for a first reader, unless frames read those.
#[inline]
pub fn unread_events<'w>(
    world: &'w World,
    systems: &[SystemReaders<'_>],
) -> Vec<(TypeId, &'static str, Unread<&'w dyn Any>)> {
    let are_registered = systems.iter().all(|system| system.index < world.bookmarks.get(system.schedule).len());
    world.events.unread(&own_readers(systems), are_registered)
}

/// Like `unread_events`, by component.
#[inline]
pub fn unread_removals<'w>(
    world: &'w World,
    systems: &[SystemReaders<'_>],
) -> Vec<(TypeId, &'static str, Unread<&'w dyn Any>)> {
    world.removals.unread(&own_readers(systems), true)
}

/// The events of one type that were written since the call that left `next` as it is, or all if that is 0.
#[inline]
pub fn new_events<'w>(world: &'w World, event: TypeId, next: &mut u64) -> Vec<&'w dyn Any> {
    world.events.written_from(event, next)
}

/// How many ids systems have reserved that are not alive yet.
#[inline]
pub fn reserved_ids(world: &World) -> u32 {
    world.storage.ids().reserved_count()
}

/// Puts the events of `unread_events` into a new world, with which `systems` are registered.
pub fn resume_events<E: Send + Sync + 'static>(world: &mut World, systems: &[SystemReaders<'_>], unread: Unread<E>) {
    world.events.get_or_create::<E, E>().resume(&own_readers(systems), unread);
}

/// Like `resume_events`. It does nothing if no system reads the removals of `component`.
#[inline]
pub fn resume_removals(world: &mut World, systems: &[SystemReaders<'_>], component: TypeId, unread: Unread<Entity>) {
    if let Some(channel) = world.removals.get_mut(component) {
        channel.resume(&own_readers(systems), unread);
    }
}

/// Gives a new `world` the limits on events and removals that `old` has.
#[inline]
pub fn keep_limits(world: &mut World, old: &World) {
    world.events.take_limits_from(&old.events);
    world.removals.take_limits_from(&old.removals);
}

/// A trigger, and whether a run that is under way takes it at once.
pub type PendingTrigger<'w> = (Trigger<'w>, bool);

/// In the order of delivery.
#[inline]
pub fn pending_triggers(world: &World) -> Vec<PendingTrigger<'_>> {
    world.triggers.list()
}

/// Adds to the end of `pending_triggers`.
pub fn push_trigger<E: Send + Sync + 'static>(world: &mut World, entity: Entity, event: E, is_due: bool) {
    let trigger = (entity, event).shared();
    if is_due { world.triggers.push_due(trigger) } else { world.triggers.push_waiting(trigger) }
}
