//! Probes, which look at the world after each system of a run. The desync finder and the inspector have one.

use super::clock::Clock;
use super::runner_list::RunnerList;
use super::step::{SegmentContext, Splitting, StepScratch};
use ecs_core::World;
use ecs_core::raw::{self, WorldCell};
use std::slice;
use std::sync::atomic::AtomicBool;

/// What has just happened in a run; see [`Schedule::set_probe`](crate::Schedule::set_probe).
#[derive(Clone, Copy, Debug)]
pub enum Probed<'a> {
    /// The triggers that waited for the run are delivered.
    Start,
    /// This system or condition has run, or was skipped.
    System(&'a str),
    /// The commands of this system have applied, with their hooks and observers.
    Commands(&'a str),
}

/// It must leave the world as it is, but for what fingerprints and snapshots keep there.
pub type Probe = Box<dyn FnMut(Probed<'_>, &mut World) + Send>;

#[inline(always)]
pub fn tell(probe: &mut Option<Probe>, probed: Probed<'_>, world: &mut World) {
    if let Some(probe) = probe {
        probe(probed, world);
    }
}

/// Runs the nodes of one segment one by one, in the order `in_order`, and calls `probe` after each. The result is that
/// of `SegmentRunner::run`, since a plan's steps give the result of its order.
///
/// # Safety
/// - *Planned*: `in_order` is that of a `SegmentRunner` for `runners`, as `PlanRunner::arrange` made it.
/// - *Registered*: the states of `runners` are registered with `world`, in its current epoch.
///
/// # Panics
/// If `probe` restores or replaces the world.
#[cold]
pub unsafe fn run_probed(
    RunnerList { runners, conditions, reader, .. }: &mut RunnerList,
    in_order: &[usize],
    splitting: Splitting,
    clock: Clock,
    has_failures: &AtomicBool,
    world: &mut World,
    probe: &mut Probe,
) {
    let epoch = raw::epoch(world);
    for &index in in_order {
        let runner = &mut runners[index];
        let cell = WorldCell::new(world, runner.plan_index + 1);
        let (bookmarks, clock) = (cell.bookmarks(reader), Some(clock));
        let context = SegmentContext { cell, bookmarks, conditions, has_failures, clock, splitting, delivery: None };
        // SAFETY: by *Planned*, the runner is a member of a `Step`. *Registered*
        // held at first, and the assertion below keeps it. `cell` borrows the world mutably, which gives *No overlap*.
        unsafe { context.run_step(slice::from_mut(runner), &mut StepScratch::default()) };
        probe(Probed::System(&runner.name), world);
        assert_eq!(raw::epoch(world), epoch, "a probe must not restore or replace the world");
    }
}
