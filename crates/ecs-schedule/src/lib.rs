//! Systems, and a schedule that runs them with the same result on any number of threads.
//!
//! Games depend on `ecs-runtime`, which re-exports this crate. This crate uses only the documented API of `ecs-core`.
//!
//! ```
//! use ecs_core::{Component, World};
//! use ecs_schedule::{Schedule, each};
//!
//! #[derive(Component)]
//! struct Health(i32);
//!
//! fn heal(health: &mut Health) {
//!     health.0 += 1;
//! }
//!
//! let mut world = World::new();
//! let ship = world.spawn(Health(10));
//! Schedule::new().add_systems(each(heal)).run(&mut world)?;
//! assert_eq!(world.get::<Health>(ship).unwrap().0, 11);
//! # Ok::<(), ecs_schedule::ScheduleError>(())
//! ```

// From a function to a run:
// 1. `config` turns a function into a `Node`, which describes it, and a `Body`, which runs it. `system`, `each` and
//    `each_system` wrap the function, and `param` fetches its parameters.
// 2. `plan` orders the nodes, cuts the order into segments where commands apply, and groups each segment into steps.
// 3. `executor` runs the steps of each segment, and then applies that segment's commands.

#![deny(unsafe_code)]

extern crate self as ecs_schedule;

mod bits;
#[allow(unsafe_code)]
mod condition;
mod config;
#[allow(unsafe_code)]
mod each;
#[allow(unsafe_code)]
mod each_system;
mod error;
#[allow(unsafe_code)]
mod executor;
mod graph;
mod label;
#[allow(unsafe_code)]
mod main_thread;
mod mermaid;
mod node;
mod parallel;
#[allow(unsafe_code)]
mod param;
mod plan;
mod schedule;
mod sets;
#[allow(unsafe_code)]
mod system;
mod system_list;
mod via;

pub use condition::{Condition, any_of, every, in_state, not, on_event, resource_changed, resource_exists};
pub use config::{IntoSystems, dynamic};
pub use each::{Each, each};
pub use ecs_macros::SystemParam;
pub use error::{ScheduleError, SystemError};
pub use executor::Executor;
pub use executor::probe::Probed;
pub use executor::triggers::DEFAULT_TRIGGER_LIMIT;
pub use graph::{PlanEdge, PlanGraph, PlanNode, PlanNodeKind};
pub use label::Label;
pub use main_thread::main_thread;
pub use parallel::{ParallelForEach, ParallelQuery};
pub use param::{Commands, EventWriter, Local, On, ParamSet, Single, Spawner, SystemParam};
pub use schedule::{Schedule, run_once};
pub use sets::{SystemSet, system_set};
pub use system_list::Systems;
pub use via::Via;

/// What the derive expands to, and what `ecs-runtime` builds on. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::each::CopiedParam;
    pub use crate::error::system_error;
    pub use crate::param::Context;
    pub use crate::schedule::{SideSchedule, list_readers, set_probe_mut};
    pub use ecs_core::WorldError;
}
