//! Runs a plan. Timing decides which thread does the work, and never the result.
//!
//! A run goes down through `plan_runner`, `segment_runner` and `step` to the systems, which `node_runner` holds.
//! `tuner` decides whether to use threads, and `threads` and `helpers` hand work to rayon. While commands
//! apply, `triggers` passes each trigger to `observer_runner`, which calls observers through `observer_nodes`.
//! A run with a `probe` takes the systems one at a time.

pub(crate) mod clock;
mod helpers;
mod node_runner;
mod observer_nodes;
pub(crate) mod observer_runner;
pub(crate) mod plan_runner;
pub(crate) mod probe;
mod runner_list;
mod segment_runner;
mod step;
pub(crate) mod threads;
pub(crate) mod triggers;
mod tuner;

/// How a schedule uses threads. The result is the same with each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Executor {
    /// Uses other threads only when the measured work repays waking them.
    #[default]
    Adaptive,
    /// Runs everything on the calling thread.
    Serial,
    /// Always overlaps systems and splits `each` systems.
    Parallel,
}
