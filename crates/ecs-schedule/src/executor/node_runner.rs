//! `NodeRunner`: one system or run condition at run time, and what is done with it under `&mut World`.

use super::clock::Clock;
use crate::error::{SystemError, system_error};
use crate::system::Body;
use ecs_core::raw::Reader;
use ecs_core::{Applied, CommandBuffer, World};
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

/// How many of one system's failed commands are reported in one run. The rest are counted.
pub const MAX_COMMAND_ERRORS: usize = 10;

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
    /// The node's readers of events and removals are its siblings, by which a save finds them.
    pub change_reader: Reader,
    /// For a condition, the other conditions that cover all of its systems.
    ///
    /// In `play.run_if(has_level).run_if(level_is_ready)`, the second condition may lack its `Res<Level>` while the
    /// first is false. A condition's failure is not reported while one of its `co_conditions` is false.
    pub co_conditions: Vec<usize>,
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
            errors.push(system_error(&runner.name, &message, world));
        }
        *runner.nanos.get_mut() = clock.nanos().saturating_sub(start);
    }
}

/// Applies a buffer of commands, and reports the failures of the observers that this runs.
pub type Apply<'a> = dyn FnMut(&mut CommandBuffer, &mut World, &mut Vec<SystemError>) -> Applied + 'a;

/// Reports the runner's failure, and applies its commands.
pub fn report_and_apply(
    runner: &mut NodeRunner,
    world: &mut World,
    conditions: &[ConditionResult],
    apply: &mut Apply<'_>,
    errors: &mut Vec<SystemError>,
) {
    let NodeRunner { body, name, failure, co_conditions, .. } = runner;
    if let Some(message) = failure.take()
        && !co_conditions.iter().any(|&other| conditions[other].is(false))
    {
        errors.push(system_error(name, &message, world));
    }

    let (mut listed, mut failed) = (Vec::new(), 0);
    body.states(&mut |state| {
        state.shrink();
        state.commands(&mut |commands| {
            if commands.is_empty() {
                return commands.clear();
            }
            let errors = apply(commands, world, errors).errors;
            failed += errors.len();
            listed.extend(errors.iter().take(MAX_COMMAND_ERRORS - listed.len()).map(ToString::to_string));
        });
    });
    // Only now, since how the commands of an `each` system are spread over buffers depends on the threads.
    if failed > MAX_COMMAND_ERRORS {
        listed.push(format!("{} more of its commands failed", failed - MAX_COMMAND_ERRORS));
    }
    listed.iter().for_each(|message| errors.push(system_error(name, message, world)));
}
