//! One system or run condition at run time, with its result and its pending commands.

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

    /// `None` if the condition could not run.
    #[inline]
    pub fn set(&self, holds: Option<bool>) {
        self.0.store(holds.map_or(Self::FAILED, |holds| if holds { Self::TRUE } else { Self::FALSE }), Relaxed);
    }

    #[inline]
    pub fn is(&self, holds: bool) -> bool {
        self.0.load(Relaxed) == if holds { Self::TRUE } else { Self::FALSE }
    }
}

#[cfg(feature = "tracing")]
pub fn trace(name: &str) -> tracing::span::EnteredSpan {
    tracing::info_span!("system", name).entered()
}

/// A system or a condition, with what running it needs. What every run needs is in its first cache line.
#[repr(C, align(64))]
pub struct NodeRunner {
    pub body: Body,
    pub node: usize,
    pub conditions: Box<[usize]>,
    /// Its number within its segment, in plan order.
    pub plan_index: u32,
    pub is_each: bool,
    pub is_condition: bool,
    pub reads_changes: bool,
    pub nanos: AtomicU64,
    /// The name under which worlds keep the disabled rows that it has skipped, if `reads_changes`.
    pub change_reader: Reader,
    pub co_conditions: Box<[usize]>,
    pub failure: Option<String>,
    pub name: String,
}

impl NodeRunner {
    pub fn nanos(&self) -> u64 {
        self.nanos.load(Relaxed)
    }

    #[inline]
    pub fn is_allowed(&self, conditions: &[ConditionResult]) -> bool {
        self.conditions.iter().all(|&condition| conditions[condition].is(true))
    }
}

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
    // A condition needs no resource while another rules its systems out.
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
