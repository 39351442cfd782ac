//! The functions that a scheduler calls with the whole world, before and after it uses a `WorldCell`.

use crate::component::{Component, Identity};
use crate::entity::Entity;
use crate::error::WorldError;
use crate::query::{self, DynamicQuery, QueryData, QueryDescription, QueryFilter};
use crate::state::events::Backlog;
use crate::state::reader::Reader;
use crate::state::resources::Resource;
use crate::world::World;

/// A number that differs between worlds and changes with each restore and rewind. When the epoch changes, a scheduler
/// repeats its `register_*` calls. Repeating them at other times does no harm.
#[inline]
pub fn epoch(world: &World) -> u64 {
    world.epoch
}

/// Starts tracking the changes that `F` looks for.
pub fn register_query<F: QueryFilter>(world: &mut World) {
    watch(world, &query::describe::<(), F>());
}

/// Starts tracking the changes that each `Ref` and `Mut` in `D` tells of.
pub fn register_query_data<D: QueryData>(world: &mut World) {
    if D::READS_MARKS {
        watch(world, &query::describe::<D, ()>());
    }
}

/// Starts tracking the changes that the filters of `query` look for.
#[inline]
pub fn register_dynamic_query(world: &mut World, query: &DynamicQuery) {
    watch(world, &query.description);
}

fn watch(world: &mut World, query: &QueryDescription) {
    query.watched().into_iter().for_each(|component| world.storage.watch(component));
}

/// Gives `reader` at least `count` [bookmarks](super::WorldCell::bookmarks), new ones at 0.
pub fn register_bookmarks(world: &mut World, reader: &Reader, count: usize) {
    world.bookmarks.register(reader, count);
}

/// Allows [`WorldCell::for_change_reader`](super::WorldCell::for_change_reader) for `reader`, which must stand for a
/// single system.
pub fn register_change_reader(world: &mut World, reader: &Reader) {
    world.skipped_rows.get_or_insert_with(reader.registration(), Default::default);
}

/// Allows [`WorldCell::write_events`](super::WorldCell::write_events) of `E`.
pub fn register_event_writer<E: Send + Sync + 'static>(world: &mut World) {
    world.events.get_or_create::<E, E>();
}

/// Keeps events of type `E` until `reader` has read them.
pub fn register_event_reader<E: Send + Sync + 'static>(world: &mut World, reader: &Reader) {
    world.events.register::<E, E>(reader);
}

/// Records removals of `T`, and keeps them until `reader` has read them.
pub fn register_removed_reader<T: Component>(world: &mut World, reader: &Reader) {
    if reader.follows_rollbacks() {
        // A rollback's removals are found among the watched components.
        world.storage.watch(&Identity::of::<T>());
        world.followers.removals.register::<T, Entity>(reader);
    } else {
        world.removals.register::<T, Entity>(reader);
    }
}

/// Passes the removals so far to the readers that [follow rollbacks](Reader::following_rollbacks). Call it before their
/// systems run, and again once their commands have applied.
#[inline]
pub fn publish_removals(world: &mut World) {
    world.publish_removals();
}

/// Makes the ids from [`WorldCell::spawn`](super::WorldCell::spawn) alive. Call it before any command applies.
#[inline]
pub fn spawn_reserved(world: &mut World) {
    world.spawn_reserved();
}

/// Like [`spawn_reserved`], for a system that runs while the commands of others apply, as an observer does.
#[inline]
pub fn spawn_reserved_first(world: &mut World) {
    world.spawn_reserved_first();
}

/// Uses up the ids from [`WorldCell::spawn`](super::WorldCell::spawn) when their commands will never apply, and
/// despawns the reserved entities that are already alive.
pub fn discard_reserved(world: &mut World) {
    world.discard_reserved();
}

/// Ends a run of a simulation, and frees the events that every reader has read.
///
/// Events that only presentation readers read are also kept for two such calls, in case a simulation reader is
/// registered later.
#[inline]
pub fn finish_run(world: &mut World) {
    world.free_after_run(Backlog::Age);
}

/// Like [`finish_run`], after a run that is not a step of the simulation, such as the run for a rendered frame.
#[inline]
pub fn finish_side_run(world: &mut World) {
    world.free_after_run(Backlog::Keep);
}

/// Allows [`World::set_state`] of `S`. The caller then applies each [`NextState`](super::NextState) of it.
pub fn register_state<S: Resource>(world: &mut World) {
    world.add_state::<S>();
}

/// Takes back one [`World::set_state`] of a state that isn't registered, and returns its error.
#[inline]
pub fn take_state_error(world: &mut World) -> Option<WorldError> {
    world.take_state_error()
}
