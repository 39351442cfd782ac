//! `Numbering`: the numbers by which a feed and its mirrors name components and resources.

use super::records::{Type, Types};
use crate::binding::{ComponentBinding, ResourceBinding};
use crate::catalog::{Catalog, Entry, Identity};
use crate::error::{Result, SaveErrorKind};
use crate::grouping::{Role, role_of};
use crate::registry::Registry;
use ecs_core::__private::saving;
use ecs_core::raw::{ComponentType, TableView};
use std::collections::BTreeMap;

/// The types that the feed's registry doesn't skip, sorted by name.
#[derive(Clone, Default)]
pub(super) struct Numbering {
    pub components: Vec<Entry<dyn ComponentBinding>>,
    pub resources: Vec<Entry<dyn ResourceBinding>>,
    by_identity: BTreeMap<Identity, u32>,
}

impl Numbering {
    pub fn of(registry: &Registry) -> Self {
        Self::agreed(registry, &Types::of(registry)).expect("a registry agrees with itself")
    }

    /// The numbering of a feed that has the types `sent`, or the reason why `registry` can't follow it.
    pub fn agreed(registry: &Registry, sent: &Types) -> Result<Self> {
        let own = Types::of(registry);
        let components = agreed_entries(&registry.components, &own.components, &sent.components)?;
        let resources = agreed_entries(&registry.resources, &own.resources, &sent.resources)?;
        let identities = components.iter().map(|entry| Identity::of(entry.binding.component_type()));
        Ok(Self { by_identity: identities.zip(0..).collect(), components, resources })
    }

    pub fn component_type(&self, number: u32) -> &ComponentType {
        self.components[number as usize].binding.component_type()
    }

    pub fn number_of(&self, component: &ComponentType) -> Option<u32> {
        let number = *self.by_identity.get(&Identity::of(component))?;
        (self.component_type(number) == component).then_some(number)
    }

    /// The numbers of those components of `table` that have one, in ascending order.
    pub fn shape_of(&self, table: TableView<'_>) -> Vec<u32> {
        let mut numbers = Vec::from_iter(table.components().filter_map(|component| self.number_of(component)));
        numbers.sort_unstable();
        numbers
    }
}

impl Types {
    pub fn of(registry: &Registry) -> Self {
        let components = registry.components.entries().map(|Entry { schema, binding }| Type {
            name: schema.name.clone(),
            version: schema.version,
            is_skipped: !matches!(role_of(registry, binding.component_type()), Role::Saved(_)),
            is_sparse: saving::is_sparse(binding.component_type()),
            is_indexed: binding.component_type().is_indexed(),
        });
        let resources = registry.resources.entries().map(|Entry { schema, binding }| Type {
            name: schema.name.clone(),
            version: schema.version,
            is_skipped: registry.skipped.contains(&Identity::Type(binding.resource_type())),
            is_sparse: false,
            is_indexed: false,
        });
        let mut lists = [Vec::from_iter(components), Vec::from_iter(resources)];
        lists.iter_mut().for_each(|list| list.sort_unstable_by(|a, b| a.name.cmp(&b.name)));
        let [components, resources] = lists;
        Self { components, resources }
    }
}

/// The entries of the types that are sent. One that the server skips may be registered here or not.
fn agreed_entries<B: ?Sized>(catalog: &Catalog<B>, own: &[Type], sent: &[Type]) -> Result<Vec<Entry<B>>> {
    let refuse = |name: &str, cause: &str| {
        Err(SaveErrorKind::Mismatch.because(format_args!(
            "the registries differ: the {} `{name}` {cause}; use the same release of the game on both sides",
            catalog.noun
        )))
    };
    if !sent.is_sorted_by(|a, b| a.name < b.name) {
        return Err(super::records::damaged("its types are out of order"));
    }
    let place_in = |list: &[Type], name: &String| list.binary_search_by(|it| it.name.cmp(name)).ok();
    let mut entries = Vec::new();
    for Type { name, version, is_sparse, is_indexed, .. } in sent.iter().filter(|it| !it.is_skipped) {
        match place_in(own, name).map(|place| &own[place]) {
            None => return refuse(name, "is registered by the server alone"),
            Some(own) if own.is_skipped => return refuse(name, "is skipped by the client alone"),
            Some(own) if own.version != *version => {
                return refuse(
                    name,
                    &format!("has version {version} at the server, and {} at the client", own.version),
                );
            }
            Some(own) if (own.is_sparse, own.is_indexed) != (*is_sparse, *is_indexed) => {
                return refuse(name, "is sparse, indexed or a relation on one side alone");
            }
            Some(_) => entries.extend(catalog.by_name(name).cloned()),
        }
    }
    match own.iter().find(|it| !it.is_skipped && place_in(sent, &it.name).is_none()) {
        Some(extra) => refuse(&extra.name, "is registered by the client alone, which doesn't `skip` it"),
        None => Ok(entries),
    }
}
