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
mod each_parameters;
mod entity_ref;
mod equivalence;
mod events;
mod failures;
mod following;
mod graph;
mod linked;
mod main_thread;
mod observers;
mod order;
mod overlap;
mod parallel;
mod params;
mod probes;
mod rollback;
mod runtime;
mod sets;
mod single;
mod states;
mod stock_conditions;
mod support;
