//! What an engine developer needs to write a scheduler or a serializer.
//!
//! | To | Use |
//! |---|---|
//! | find out what may run at once | [`Access`] |
//! | borrow disjoint parts of a world | [`WorldCell`], [`QueryCache`], [`Span`] |
//! | keep track of what a system has seen | [`Reader`], [`Stamps`] |
//! | walk everything in a world | [`tables`], [`free_ids`], [`index_order`], [`resources`] |
//! | put a world back together | [`WorldBuilder`], [`SpawnBatch`] |

mod builder;
#[allow(unsafe_code)]
mod cell;
mod walk;

pub use crate::component::ComponentType;
#[cfg(all(feature = "serde", feature = "std"))]
pub use crate::entity_serde::names::with_entity_names;
pub use crate::query::{Access, ColumnBorrows, DynamicCache, HeldColumns, QueryCache, Span};
pub use crate::reader::Reader;
pub use crate::simd::instruction_set;
pub use crate::world::SpawnBatch;
pub use builder::{Columns, WorldBuilder};
pub use cell::{Stamps, WorldCell, epoch, finish_run, finish_side_run, register_bookmarks};
pub use cell::{discard_reserved, register_event_writer, register_query, register_removed_reader, spawn_reserved};
pub use cell::{register_change_reader, register_event_reader};
pub use walk::{TableView, free_ids, index_order, resources, slot_count, tables, upcoming_ids};
