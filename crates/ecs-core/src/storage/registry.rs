//! `ComponentRegistry`: assigns a `ComponentId` to each component that a world stores.

use crate::base::type_map::TypeMap;
use crate::component::{ComponentInfo, ComponentType, Identity};
use crate::error::Result;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;
use core::ptr;
use hashbrown::HashMap;

/// A component's index in one world's registry. Ids follow the order of registration, so they must never decide an
/// order that users can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub(super) u32);

impl ComponentId {
    /// The id of every unregistered component. No archetype contains this id.
    pub(crate) const UNKNOWN: Self = Self(u32::MAX);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The components that a world knows.
#[derive(Clone, Default)]
pub(crate) struct ComponentRegistry {
    components: Vec<ComponentType>,
    by_type: TypeMap<ComponentId>,
    by_key: HashMap<String, ComponentId>,
    /// The components that were not registered yet when a change reader asked for them.
    pub(super) awaited: Vec<Identity>,
}

impl ComponentRegistry {
    #[inline]
    pub fn get(&self, id: ComponentId) -> &ComponentType {
        &self.components[id.0 as usize]
    }

    /// The type of `id`, if that is a sparse component. `id` may be `UNKNOWN`.
    #[inline]
    pub(super) fn sparse_type(&self, id: ComponentId) -> Option<TypeId> {
        self.components.get(id.0 as usize).filter(|component| component.is_sparse())?.rust_type()
    }

    #[inline]
    pub fn ids(&self) -> impl Iterator<Item = ComponentId> + use<> {
        (0..self.len() as u32).map(ComponentId)
    }

    pub(super) fn len(&self) -> usize {
        self.components.len()
    }

    /// How many components, from the first on, are the same in `other`.
    #[inline]
    pub(super) fn common_len(&self, other: &Self) -> usize {
        let pairs = self.components.iter().zip(&other.components);
        if ptr::eq(self, other) { self.len() } else { pairs.take_while(|(a, b)| Arc::ptr_eq(&a.0, &b.0)).count() }
    }

    #[inline(always)]
    pub fn id_of<T: 'static>(&self) -> ComponentId {
        self.id_of_type(TypeId::of::<T>())
    }

    #[inline(always)]
    pub fn id_of_type(&self, type_id: TypeId) -> ComponentId {
        self.by_type.get(&type_id).copied().unwrap_or(ComponentId::UNKNOWN)
    }

    #[inline]
    pub fn id_of_key(&self, name: &str) -> ComponentId {
        self.by_key.get(name).copied().unwrap_or(ComponentId::UNKNOWN)
    }

    pub fn id(&self, identity: &Identity) -> ComponentId {
        match identity {
            Identity::Type(type_id, _) => self.id_of_type(*type_id),
            Identity::Key(name) => self.id_of_key(name),
        }
    }

    /// The id of `component`, or `UNKNOWN`. Fails if its name is registered with another value type.
    pub fn checked_id(&self, component: &ComponentType) -> Result<ComponentId> {
        let id = self.id(&component.0.identity);
        match self.components.get(id.0 as usize) {
            Some(known) if known != component => Err(known.mismatch(component.value_name())),
            _ => Ok(id),
        }
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        let names: usize = self.by_key.keys().map(String::len).sum();
        let each = size_of::<ComponentType>() + super::ARC_BYTES + size_of::<ComponentInfo>();
        self.components.len() * each + self.by_type.allocation_size() + self.by_key.allocation_size() + names
    }

    pub(super) fn add(&mut self, component: &ComponentType) -> ComponentId {
        let id = ComponentId(self.components.len() as u32);
        self.components.push(component.clone());
        match &component.0.identity {
            Identity::Type(type_id, _) => self.by_type.insert(*type_id, id),
            Identity::Key(name) => self.by_key.insert(String::from(&**name), id),
        };
        id
    }
}
