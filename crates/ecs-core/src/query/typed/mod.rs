//! Queries whose data and filter are Rust types, so that matching and fetching compile to straight code.

pub(super) mod cache;
pub(super) mod data;
pub(super) mod entity_ref;
pub(super) mod filter;
mod ids;
pub(super) mod iter;
pub(super) mod matcher;
pub(super) mod optional;
pub(super) mod query;
pub(super) mod state;
pub(super) mod tracked;
pub(super) mod tree;
mod tree_order;
pub(super) mod view;
