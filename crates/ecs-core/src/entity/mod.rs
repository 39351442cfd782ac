//! `Entity`, and how it is serialized.

mod id;
#[cfg(feature = "serde")]
pub(crate) mod serde;

pub use id::Entity;
