//! `PlanRunner`: runs a whole plan segment by segment, and applies commands between segments.

use super::Executor;
use super::clock::Clock;
use super::node_runner::{NodeRunner, report_and_apply, run_exclusive};
use super::probe::{Probe, Probed, run_probed, tell};
use super::runner_list::RunnerList;
use super::segment_runner::{SAMPLE_EVERY, SegmentRunner};
use super::step::{SegmentContext, Splitting, StepScratch};
use super::triggers::Triggers;
use crate::error::{ScheduleError, SystemError};
use crate::node::Node;
use crate::plan::{Planner, Segment, with_sets};
use crate::system::Body;
use ecs_core::World;
use ecs_core::raw::{self, Reader, WorldCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The run-time state of a schedule. It calls `Planner` itself and accepts no plan from outside, because the soundness
/// of `run` rests on the plan.
pub(crate) struct PlanRunner {
    /// In the order of segments and steps once planned, so not by node index.
    pub list: RunnerList,
    /// `None` until the runners that were added are planned.
    segments: Option<Vec<SegmentRunner>>,
    runs: u32,
    /// Whether each run is a step of the simulation.
    pub is_step: bool,
    pub follows_rollbacks: bool,
    pub executor: Executor,
    pub clock: Clock,
}

impl PlanRunner {
    pub fn new(reader: Reader, is_step: bool) -> Self {
        let (executor, clock) = Default::default();
        Self {
            list: RunnerList::new(reader),
            segments: None,
            runs: 0,
            is_step,
            follows_rollbacks: false,
            executor,
            clock,
        }
    }

    /// Calls `RunnerList::add`, and discards the plan.
    pub fn add(&mut self, bodies: Vec<Body>, nodes: &[Node]) {
        (self.segments, self.runs) = (None, 0);
        self.list.add(bodies, nodes);
    }

    /// Plans, and registers with `world`, unless that is already done. `nodes` is the list last passed to `add`.
    #[inline]
    pub fn initialize(&mut self, nodes: &[Node], world: &mut World) -> Result<(), ScheduleError> {
        if self.segments.is_none() {
            self.plan(nodes)?;
        }
        self.list.register(world);
        Ok(())
    }

    fn plan(&mut self, nodes: &[Node]) -> Result<(), ScheduleError> {
        if let Some(observer) = nodes.iter().find(|node| !node.needs.observed.is_empty()) {
            return Err(ScheduleError::StrayOn { system: observer.name.clone() });
        }
        let nodes = with_sets(nodes);
        let plan = Planner::new(&nodes)?.segments()?;
        self.list.link_conditions(&nodes);
        self.segments = Some(self.arrange(&nodes, plan));
        Ok(())
    }

    /// Makes a `SegmentRunner` for each segment, and sorts the runners so that the members of each step are adjacent.
    fn arrange(&mut self, nodes: &[Node], plan: Vec<Segment>) -> Vec<SegmentRunner> {
        let runners = &mut self.list.runners;
        let (mut segments, mut position, mut placed) = (Vec::new(), vec![None; nodes.len()], 0);
        for planned in &plan {
            let mut segment =
                SegmentRunner { runners: placed..placed + planned.nodes.len(), ..SegmentRunner::default() };
            let (mut stage_start, mut follows_main_thread) = (0, false);
            for (index, step) in planned.steps.iter().enumerate() {
                for &node in &step.members {
                    (position[node], placed) = (Some(placed), placed + 1);
                }
                let is_main_thread = nodes[step.members[0]].is_main_thread;
                if std::mem::replace(&mut follows_main_thread, is_main_thread) || is_main_thread || index == 0 {
                    stage_start = index;
                    segment.stages.push(0);
                }
                *segment.stages.last_mut().expect("the first step starts one") += 1;
                for &earlier in step.waits_for.iter().filter(|&&earlier| earlier >= stage_start) {
                    segment.followers[earlier].push(index - stage_start);
                }
                segment.followers.push(Vec::new());
                segment.steps.push((step.members.len(), StepScratch::default()));
            }
            for &node in &planned.nodes {
                let index = position[node].expect("the steps cover the segment");
                segment.in_order.push(index);
                if nodes[node].has_commands || nodes[node].needs.buffers_events {
                    segment.with_buffers.push(index);
                }
            }
            segments.push(segment);
        }
        // A `system_set`, or a condition without systems, is in no segment and ends up last.
        for index in 0..runners.len() {
            while let Some(home) = position[runners[index].node].filter(|&home| home != index) {
                runners.swap(index, home);
            }
        }
        for segment in &segments {
            segment.in_order.iter().zip(0..).for_each(|(&index, plan_index)| runners[index].plan_index = plan_index);
        }
        segments
    }

    /// Runs the plan once. `initialize` must have succeeded.
    pub fn run(
        &mut self,
        world: &mut World,
        triggers: &mut Triggers<'_>,
        probe: &mut Option<Probe>,
    ) -> Vec<SystemError> {
        let Self { list, segments, executor, clock, .. } = self;
        let is_sampled = self.runs.is_multiple_of(SAMPLE_EVERY);
        self.runs = self.runs.wrapping_add(1);
        let mut errors = Vec::new();
        let follows_rollbacks = self.follows_rollbacks;
        let publish_removals = |world: &mut World| _ = follows_rollbacks.then(|| raw::publish_removals(world));
        publish_removals(world);
        triggers.start_run(world, &mut errors);
        tell(probe, Probed::Start, world);
        for segment in segments.as_mut().expect("`initialize` made the plan") {
            // The segment before may have restored or replaced the world.
            list.register(world);
            publish_removals(world);
            let RunnerList { runners, conditions, reader, .. } = list;
            let members = &mut runners[segment.runners.clone()];
            if let [runner @ NodeRunner { body: Body::Exclusive(_), .. }] = members {
                run_exclusive(runner, world, conditions, *clock, &mut errors);
                triggers.deliver_due(world, &mut errors);
                tell(probe, Probed::System(&runner.name), world);
                continue;
            }
            let has_failures = AtomicBool::new(false);
            let splitting = match executor {
                Executor::Parallel if rayon::current_num_threads() > 1 => Splitting::Always,
                Executor::Adaptive if segment.tuner.uses_threads() && rayon::current_num_threads() > 1 => {
                    Splitting::WhereItPays
                }
                _ => Splitting::Never,
            };
            if let Some(probe) = probe {
                // SAFETY: `arrange` made `segment` and sorted `runners`, and `add` discards the plan (*Planned*).
                // `register` has just seen this world (*Registered*).
                unsafe { run_probed(list, &segment.in_order, splitting, *clock, &has_failures, world, probe) };
            } else {
                let timed = (is_sampled || segment.is_worth_timing).then_some(*clock);
                let (cell, start) = (WorldCell::new(world, members.len() as u32), clock.nanos());
                let bookmarks = cell.bookmarks(reader);
                let context = SegmentContext {
                    cell,
                    bookmarks,
                    conditions,
                    has_failures: &has_failures,
                    clock: timed,
                    splitting,
                    delivery: None,
                };
                // SAFETY: *Planned* and *Registered* hold as above. `cell` borrows the world mutably (*Sole use*).
                unsafe { segment.run(members, &context) };
                segment.record(clock.nanos().saturating_sub(start), timed.is_some());
            }

            raw::spawn_reserved(world);
            let RunnerList { runners, conditions, .. } = list;
            for &index in if has_failures.into_inner() { &segment.in_order } else { &segment.with_buffers } {
                let apply =
                    &mut |commands: &mut _, world: &mut _, errors: &mut _| triggers.apply(commands, world, errors);
                report_and_apply(&mut runners[index], world, conditions, apply, &mut errors);
                tell(probe, Probed::Commands(&runners[index].name), world);
            }
        }
        triggers.end_run(world, &mut errors);
        publish_removals(world);
        if self.is_step {
            raw::finish_run(world)
        } else {
            raw::finish_side_run(world)
        }
        errors
    }

    /// Drops the commands, events, reserved ids and failures that a panicking run left pending.
    pub fn discard(&mut self, world: &mut World) {
        // The first panic is the one that the caller gets.
        _ = catch_unwind(AssertUnwindSafe(|| raw::discard_reserved(world)));
        self.list.discard();
    }

    /// Each planned node in plan order, with its time.
    pub fn timings(&self) -> impl Iterator<Item = (usize, Duration)> {
        let in_order = self
            .segments
            .iter()
            .flatten()
            .flat_map(|segment| &segment.in_order)
            .map(|&index| &self.list.runners[index]);
        in_order.map(|runner| (runner.node, Duration::from_nanos(runner.nanos())))
    }
}
