//! `Changes`: which values differ between two states of one world.

use ecs_core::raw::{self, ComponentType};
use ecs_core::{Entity, World};
use ecs_save::reflect::{Place, Reflector};
use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What was added, removed or given another value.
pub struct Changes {
    /// Each with its changed holders, which are sorted.
    pub components: Vec<(ComponentType, Vec<Entity>)>,
    pub resources: BTreeSet<TypeId>,
}

impl Changes {
    pub fn between(before: &World, after: &World, reflector: &Reflector) -> Self {
        let mut components = BTreeMap::new();
        for table in raw::tables(before).chain(raw::tables(after)).filter(|table| !table.is_empty()) {
            components.extend(table.components().chain(table.sparse_components()).map(|it| (key_of(it), it)));
        }
        let with_holders = |it: &ComponentType| (it.clone(), reflector.changed_holders(before, after, it));
        let components = components.into_values().map(with_holders).filter(|(_, holders)| !holders.is_empty());

        let mut resources = BTreeSet::new();
        for (own, other) in [(before, after), (after, before)] {
            let is_shared = |view| raw::resource_views(other).any(|theirs| theirs.is_shared_with(view));
            resources.extend(raw::resource_views(own).filter(|&view| !is_shared(view)).map(|view| view.rust_type()));
        }
        resources.retain(|&resource| {
            reflector.digest(before, &Place::Resource(resource)) != reflector.digest(after, &Place::Resource(resource))
        });
        Self { components: components.collect(), resources }
    }

    pub fn is_empty(&self) -> bool {
        self.components.is_empty() && self.resources.is_empty()
    }

    pub fn contains(&self, place: &Place) -> bool {
        match place {
            Place::Component(entity, component) => {
                self.components.iter().any(|(own, holders)| own == component && holders.binary_search(entity).is_ok())
            }
            Place::Resource(resource) => self.resources.contains(resource),
        }
    }
}

/// Tells components apart in a map.
pub fn key_of(component: &ComponentType) -> (Option<TypeId>, &str) {
    (component.rust_type(), if component.rust_type().is_some() { "" } else { component.name() })
}

/// The entities that are alive in `own` and not in `other`, sorted.
pub fn only_in(own: &World, other: &World) -> Vec<Entity> {
    let shared = HashSet::<_>::from_iter(id_chunks(other).map(std::ptr::from_ref));
    let unshared = id_chunks(own).filter(|&ids| !shared.contains(&std::ptr::from_ref(ids))).flatten().copied();
    let mut entities = Vec::from_iter(unshared.filter(|&entity| !other.contains(entity)));
    entities.sort_unstable();
    entities
}

fn id_chunks(world: &World) -> impl Iterator<Item = &[Entity]> {
    raw::tables(world).flat_map(|table| table.entities())
}
