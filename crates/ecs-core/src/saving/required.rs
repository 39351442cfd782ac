//! Adds the required components that a loaded world lacks.

use crate::component::ComponentType;
use crate::world::World;
use alloc::vec::Vec;

/// What `component` requires directly.
#[inline]
pub fn requirements(component: &ComponentType) -> impl Iterator<Item = ComponentType> {
    component.0.requirements.iter().map(|requirement| (requirement.component)())
}

/// Gives the holders of each component what it requires and they lack, where `is_wanted` holds for the two. Hooks run.
#[inline]
pub fn add_required(world: &mut World, is_wanted: &dyn Fn(&ComponentType, &ComponentType) -> bool) {
    let registry = world.storage.registry();
    let mut components = Vec::from_iter(registry.ids().map(|id| registry.get(id).clone()));
    components.sort_by(|a, b| a.name().cmp(b.name()));
    for component in &components {
        for requirement in component.0.requirements.iter().filter(|it| is_wanted(component, &(it.component)())) {
            world.add_requirement(component, requirement);
        }
    }
}
