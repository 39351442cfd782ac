//! Systems, schedules and the runtime, through the public API.

mod access;
mod allocation;
#[path = "../../../ecs-core/tests/support/allocator.rs"]
mod allocator;
mod changes;
mod commands;
mod composition;
mod conditions;
mod each;
mod equivalence;
mod events;
mod failures;
mod graph;
mod linked;
mod order;
mod overlap;
mod parallel;
mod params;
mod rollback;
mod runtime;
mod support;
