//! Queries that are built at run time.

pub(super) mod cache;
pub(super) mod chunk;
pub(super) mod filter;
mod matcher;
pub(super) mod query;
pub(super) mod state;
pub(super) mod term;
