//! The world through its public API. Tests named `pitfall_*` pin faults that are common in entity
//! component systems.

#[path = "../support/allocator.rs"]
mod allocator;
mod fixtures;
mod ledger;

mod bulk;
mod changes;
mod checkpoints;
mod clones;
mod commands;
mod components;
mod derives;
mod dynamic;
mod entities;
mod entity_commands;
mod growth;
mod hierarchy;
mod hooks;
mod indexes;
mod keys;
mod layouts;
mod links;
mod memory;
mod names;
mod queries;
mod query_data;
mod raw;
mod relations;
mod required;
mod resources;
mod snapshots;
mod sparse;
mod timers;
mod trees;
mod unwinding;
