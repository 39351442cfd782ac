//! Indexes: lookups from a component's value to its *holders*, the entities that hold that value.
//!
//! The holders of one value form a *ring*, a circular doubly linked list by entity slot. A `ValueTable` or, for a
//! relation, a `TargetTable` finds the first holder of each ring. All three lie in copy-on-write pages and store no
//! component values, so a write after a snapshot copies a few pages and runs no user code.

mod by_target;
mod by_value;
mod links;
mod list;
mod lookup;
mod order;
mod ranks;
mod rings;
mod undo;

pub use links::Links;
pub(crate) use list::Indexes;
pub use lookup::Lookup;
pub(crate) use order::insertion_order;
pub(crate) use ranks::{Ranks, with_followers};
pub use rings::Holders;
pub(crate) use rings::Probe;
pub(crate) use undo::{IndexCounts, IndexesUndo};
