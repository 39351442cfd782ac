//! From a component's value to the entities that hold it.

mod list;
mod lookup;
mod rings;

pub(crate) use list::Indexes;
pub use lookup::Lookup;
pub use rings::Holders;
pub(crate) use rings::Probe;
