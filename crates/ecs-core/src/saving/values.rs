//! Components' values, whatever their type and storage.

use crate::component::ComponentType;
use crate::entity::Entity;
use crate::value::Values;
use crate::world::World;
use alloc::vec::Vec;

/// Consecutive values of one component.
#[derive(Clone, Copy)]
pub struct ValueSlice<'w>(pub(super) Values<'w>);

impl<'w> ValueSlice<'w> {
    /// `None` unless the values are `T`s.
    #[inline]
    pub fn as_slice<T: 'static>(self) -> Option<&'w [T]> {
        self.0.as_slice()
    }

    /// `None` unless the component is a `BytesKey`.
    #[inline]
    pub fn as_bytes(self) -> Option<&'w [u8]> {
        self.0.as_bytes()
    }

    /// Values at the same address, as in a page that two worlds share, are the same.
    #[inline]
    pub fn address(self) -> usize {
        self.0.into_raw_parts().0.addr()
    }
}

#[inline]
pub fn is_sparse(component: &ComponentType) -> bool {
    component.is_sparse()
}

/// The `component` of `entity`, if it is alive and has one.
#[inline]
pub fn value<'w>(world: &'w World, entity: Entity, component: &ComponentType) -> Option<ValueSlice<'w>> {
    world.storage.value(entity, world.storage.registry().checked_id(component).ok()?).map(ValueSlice)
}

/// Every holder of `component` with its value, in row order, some neighbouring rows at a time.
#[inline]
pub fn runs<'w>(world: &'w World, component: &ComponentType) -> Vec<(&'w [Entity], ValueSlice<'w>)> {
    let (mut runs, Ok(id)) = (Vec::new(), world.storage.registry().checked_id(component)) else { return Vec::new() };
    for table in world.storage.tables().iter() {
        if let Some(type_id) = component.rust_type().filter(|_| component.is_sparse()) {
            runs.extend(table.sparse_runs(type_id).map(|(ids, values)| (ids, ValueSlice(values))));
        } else if let Some(column) = table.archetype().column_of(id) {
            runs.extend(table.chunks().map(|(_, it)| (it.entities(), ValueSlice(it.values(column, 0..it.len())))));
        }
    }
    runs
}

/// Each relation for which `is_wanted` holds, with each of its holders and that one's target.
#[inline]
pub fn relations<'w>(
    world: &'w World,
    is_wanted: &dyn Fn(&ComponentType) -> bool,
) -> Vec<(&'w ComponentType, Entity, Entity)> {
    let (mut relations, registry) = (Vec::new(), world.storage.registry());
    for (index, _) in world.indexes.relations().filter(|(index, _)| is_wanted(registry.get(index.component))) {
        let holders = world.storage.tables().iter().flat_map(|table| table.holders(index.component, registry));
        relations.extend(holders.filter_map(|it| Some((registry.get(index.component), it, index.target_of(it)?))));
    }
    relations
}

/// What `value`, which is one of `component`, points at. Nothing unless that is a relation.
#[inline]
pub fn targets(component: &ComponentType, value: ValueSlice<'_>) -> impl Iterator<Item = Entity> {
    component.relations().map(move |relation| (relation.target)(value.0))
}

#[inline]
pub fn move_transient_resources(from: &mut World, to: &mut World) {
    to.resources.take_transient_from(&mut from.resources);
}

/// Like `World::restore`, from a world that need not be cloneable. The ids in `new` may mean other entities, so the
/// transient components are dropped.
#[inline]
pub fn replace_world(world: &mut World, new: World) {
    world.replace(new, false);
}
