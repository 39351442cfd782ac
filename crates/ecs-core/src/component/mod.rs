//! Components: Rust types, keys, and bundles.

pub(crate) mod builtin;
#[allow(unsafe_code)]
pub(crate) mod bundle;
#[allow(unsafe_code)]
pub(crate) mod children;
mod definition;
pub(crate) mod edit;
pub(crate) mod key;
pub(crate) mod link;
pub(crate) mod name;

pub use definition::{Component, ComponentOptions, ComponentType, Indexed};
pub(crate) use definition::{
    ComponentInfo, Identity, Indexing, RelationMethods, Requirement, ValueMethods, Writable, sealed,
};
