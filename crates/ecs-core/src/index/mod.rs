//! Indexes: lookups from a component's value to its *holders*, the entities that hold that value.

mod list;
mod lookup;
mod rings;

pub(crate) use list::Indexes;
pub use lookup::Lookup;
pub use rings::Holders;
pub(crate) use rings::Probe;
