//! What an entity or a world holds, for tools that don't know the types.

use crate::component::ComponentType;
use crate::entity::Entity;
use crate::index::Probe;
use crate::state::resources::ResourceView;
use crate::world::World;
use core::fmt::Debug;

/// The components of `entity`, sparse and transient ones too, in no fixed order. A dead entity has none.
#[inline]
pub fn components(world: &World, entity: Entity) -> impl Iterator<Item = &ComponentType> {
    world.component_ids(entity).into_iter().flatten().map(|id| world.storage.registry().get(id))
}

/// The `component` of `entity`, if it has one whose type is [`debuggable`](crate::ComponentOptions::debuggable) or
/// plain bytes.
#[inline]
pub fn debug_component<'w>(
    world: &'w World,
    entity: Entity,
    component: &ComponentType,
) -> Option<impl Debug + use<'w>> {
    component.debug(world.storage.value(entity, world.storage.registry().checked_id(component).ok()?)?)
}

/// Each entity that has a relation to `target`, with that relation. A [`Link`](crate::Link) counts once for each end.
#[inline]
pub fn sources(world: &World, target: Entity) -> impl Iterator<Item = (&ComponentType, Entity)> {
    world.indexes.relations().flat_map(move |(index, _)| {
        let component = world.storage.registry().get(index.component);
        index.holders(&world.storage, Probe::Target(target)).map(move |holder| (component, holder))
    })
}

/// Every resource, transient ones too, in no fixed order.
#[inline]
pub fn resource_views(world: &World) -> impl Iterator<Item = ResourceView<'_>> {
    world.resources.views()
}
