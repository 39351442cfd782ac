//! The low-level API for writing a scheduler, a serializer or a tool.
//!
//! | To | Use |
//! |---|---|
//! | find out what may run at once | [`Access`] |
//! | borrow disjoint parts of a world | [`WorldCell`], [`QueryCache`], [`Span`] |
//! | keep track of what a system has seen | [`Reader`], [`Stamps`] |
//! | run observers | [`apply_delivering`], [`apply_queueing`], [`take_triggers`] |
//! | change states | [`register_state`], [`NextState`], [`EnteredState`] |
//! | walk everything in a world | [`tables`], [`free_ids`], [`index_order`], [`resources`] |
//! | show values of any type | [`components`], [`debug_component`], [`sources`], [`resource_views`] |
//! | copy a snapshot's pages on another thread | [`copy_pages`] |
//! | put a world back together | [`WorldBuilder`], [`SpawnBatch`] |

mod builder;
#[allow(unsafe_code)]
mod cell;
mod pages;
mod run;
mod triggers;
mod untyped;
mod walk;

pub use crate::access::{Access, ColumnBorrows, HeldColumns};
pub use crate::base::simd::instruction_set;
pub use crate::component::ComponentType;
#[cfg(all(feature = "serde", feature = "std"))]
pub use crate::entity::serde::names::with_entity_names;
pub use crate::query::{DynamicCache, QueryCache, Span};
pub use crate::state::reader::Reader;
pub use crate::state::resources::ResourceView;
pub use crate::state::triggers::{Trigger, TriggerRun};
pub use crate::world::{EnteredState, NextState, SpawnBatch, Started};
pub use builder::{Columns, WorldBuilder};
pub use cell::{Stamps, WorldCell};
pub use pages::{PageId, copy_pages};
pub use run::{
    discard_reserved, epoch, finish_run, finish_side_run, publish_removals, spawn_reserved, spawn_reserved_first,
};
pub use run::{
    register_bookmarks, register_change_reader, register_dynamic_query, register_query, register_query_data,
};
pub use run::{register_event_reader, register_event_writer, register_removed_reader};
pub use run::{register_state, take_state_error};
pub use triggers::{apply_delivering, apply_queueing, take_due_triggers, take_triggers};
pub use untyped::{components, debug_component, resource_views, sources};
pub use walk::{TableView, free_ids, index_order, resources, slot_count, tables, upcoming_ids};
