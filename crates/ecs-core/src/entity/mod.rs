//! `Entity`, and how it is serialized.

mod id;
mod map;
#[cfg(feature = "serde")]
pub(crate) mod serde;

pub use id::Entity;
pub use map::MapEntities;
