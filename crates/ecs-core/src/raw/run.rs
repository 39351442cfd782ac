//! The functions that a scheduler calls with the whole world, before and after it uses a `WorldCell`.

use crate::component::Component;
use crate::entity::Entity;
use crate::query::{self, DynamicQuery, QueryFilter};
use crate::state::events::Backlog;
use crate::state::reader::Reader;
use crate::world::World;

/// A number that differs between worlds and changes with each restore. When the epoch changes, a scheduler repeats its
/// `register_*` calls. Repeating them at other times does no harm.
#[inline]
pub fn epoch(world: &World) -> u64 {
    world.epoch
}

/// Starts tracking the changes that `F` looks for.
pub fn register_query<F: QueryFilter>(world: &mut World) {
    query::describe::<(), F>().watched().into_iter().for_each(|component| world.storage.watch(component));
}

/// Starts tracking the changes that the filters of `query` look for.
#[inline]
pub fn register_dynamic_query(world: &mut World, query: &DynamicQuery) {
    query.description.watched().into_iter().for_each(|component| world.storage.watch(component));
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
    world.removals.register::<T, Entity>(reader);
}

/// Makes the ids from [`WorldCell::spawn`](super::WorldCell::spawn) alive. Call it before any command applies.
#[inline]
pub fn spawn_reserved(world: &mut World) {
    world.spawn_reserved();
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
