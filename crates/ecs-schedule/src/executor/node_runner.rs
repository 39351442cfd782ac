//! `NodeRunner`: one system or run condition at run time, and what is done with it under `&mut World`.

use super::clock::Clock;
use crate::error::SystemError;
use crate::system::Body;
use ecs_core::World;
use ecs_core::raw::Reader;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

/// How many of one system's failed commands are reported in one run. The rest are counted.
const MAX_COMMAND_ERRORS: usize = 10;

/// The result of one condition in this run.
#[derive(Default)]
pub struct ConditionResult(AtomicU8);

impl ConditionResult {
    const FAILED: u8 = 0;
    const FALSE: u8 = 1;
    const TRUE: u8 = 2;

    /// `holds` is `None` if the condition could not run.
    #[inline]
    pub fn set(&self, holds: Option<bool>) {
        self.0.store(holds.map_or(Self::FAILED, |holds| if holds { Self::TRUE } else { Self::FALSE }), Relaxed);
    }

    /// Whether the condition ran and returned `holds`.
    #[inline]
    pub fn is(&self, holds: bool) -> bool {
        self.0.load(Relaxed) == if holds { Self::TRUE } else { Self::FALSE }
    }
}

#[cfg(feature = "tracing")]
pub fn trace(name: &str) -> tracing::span::EnteredSpan {
    tracing::info_span!("system", name).entered()
}

/// The body of a node, with what the executor needs of its `Node`. The fields that every run reads fill the first cache
/// line.
#[repr(C, align(64))]
pub struct NodeRunner {
    pub body: Body,
    /// The index of its `Node`, its bookmark and its `ConditionResult`.
    pub node: usize,
    pub conditions: Box<[usize]>,
    /// The node's index in `Segment::nodes`, which selects its change stamp.
    pub plan_index: u32,
    pub is_each: bool,
    pub is_condition: bool,
    pub reads_changes: bool,
    /// The time that the node took when it was last timed, summed over threads.
    pub nanos: AtomicU64,
    /// If `reads_changes`, the key under which a world keeps the changes that this node skipped on disabled entities.
    pub change_reader: Reader,
    pub co_conditions: Box<[usize]>,
    /// The error of this run, until `report_and_apply` takes it.
    pub failure: Option<String>,
    pub name: String,
}

impl NodeRunner {
    pub fn nanos(&self) -> u64 {
        self.nanos.load(Relaxed)
    }

    /// Whether all run conditions of this node returned `true` in this run.
    #[inline]
    pub fn is_allowed(&self, conditions: &[ConditionResult]) -> bool {
        self.conditions.iter().all(|&condition| conditions[condition].is(true))
    }
}

/// Runs a `Body::Exclusive`, if its conditions allow.
pub fn run_exclusive(
    runner: &mut NodeRunner,
    world: &mut World,
    conditions: &[ConditionResult],
    clock: Clock,
    errors: &mut Vec<SystemError>,
) {
    let (is_allowed, start) = (runner.is_allowed(conditions), clock.nanos());
    *runner.nanos.get_mut() = 0;
    if let (Body::Exclusive(system), true) = (&mut runner.body, is_allowed) {
        #[cfg(feature = "tracing")]
        let _span = trace(&runner.name);
        if let Err(message) = system(world) {
            errors.push(SystemError { system: runner.name.clone(), message });
        }
        *runner.nanos.get_mut() = clock.nanos().saturating_sub(start);
    }
}

/// Reports the runner's failure, and applies its commands.
pub fn report_and_apply(
    runner: &mut NodeRunner,
    world: &mut World,
    conditions: &[ConditionResult],
    errors: &mut Vec<SystemError>,
) {
    let mut report = |message: String| errors.push(SystemError { system: runner.name.clone(), message });
    // A condition may lack a resource while another condition rules its systems out; see `Node::co_conditions`.
    let matters = |_: &String| !runner.co_conditions.iter().any(|&other| conditions[other].is(false));
    runner.failure.take().filter(matters).into_iter().for_each(&mut report);

    let mut failed = 0;
    runner.body.states(&mut |state| {
        state.shrink();
        state.commands(&mut |commands| {
            if commands.is_empty() {
                return commands.clear();
            }
            let errors = commands.apply(world).errors;
            errors.iter().take(MAX_COMMAND_ERRORS.saturating_sub(failed)).for_each(|error| report(error.to_string()));
            failed += errors.len();
        });
    });
    if failed > MAX_COMMAND_ERRORS {
        report(format!("{} more of its commands failed", failed - MAX_COMMAND_ERRORS));
    }
}
