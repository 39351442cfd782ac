//! What entities can hold: Rust types, keys, and bundles of them.

pub(crate) mod builtin;
#[allow(unsafe_code)]
pub(crate) mod bundle;
mod definition;
pub(crate) mod key;

pub use definition::{Component, ComponentOptions, ComponentType, Indexed};
pub(crate) use definition::{Details, Identity, Indexing, RelationMethods, Requirement, Writable, sealed};
