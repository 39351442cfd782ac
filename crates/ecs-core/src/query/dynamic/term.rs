//! `DynamicTerm`: how a dynamic query names a component.

use crate::component::key::Key;
use crate::component::{Component, ComponentType, Identity};
use alloc::borrow::Cow;
use alloc::string::String;

/// A component in a [`DynamicQuery`](crate::DynamicQuery): a key, the name of one, or a Rust type.
#[derive(Clone, Debug)]
pub struct DynamicTerm {
    pub(super) identity: Identity,
    /// `None` for a name alone, which accepts whatever type the world has under that name.
    pub(super) component: Option<ComponentType>,
}

impl DynamicTerm {
    /// The Rust type `T`.
    pub fn of<T: Component>() -> Self {
        ComponentType::of::<T>().into()
    }

    #[inline]
    pub(super) fn is_sparse(&self) -> bool {
        self.component.as_ref().is_some_and(ComponentType::is_sparse)
    }
}

impl From<ComponentType> for DynamicTerm {
    fn from(component: ComponentType) -> Self {
        Self { identity: component.0.identity.clone(), component: Some(component) }
    }
}

impl<K: Key> From<&K> for DynamicTerm {
    fn from(key: &K) -> Self {
        key.component_type().into()
    }
}

impl From<&str> for DynamicTerm {
    fn from(name: &str) -> Self {
        String::from(name).into()
    }
}

impl From<String> for DynamicTerm {
    fn from(name: String) -> Self {
        Self { identity: Identity::Key(Cow::Owned(name)), component: None }
    }
}
