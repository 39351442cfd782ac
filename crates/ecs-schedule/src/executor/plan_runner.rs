//! `PlanRunner`: runs a whole plan segment by segment, and applies commands between segments.

use super::Executor;
use super::clock::Clock;
use super::node_runner::{ConditionResult, NodeRunner, report_and_apply, run_exclusive};
use super::segment_runner::{SAMPLE_EVERY, SegmentRunner};
use super::step::{SegmentContext, Splitting, StepScratch};
use crate::error::{ScheduleError, SystemError};
use crate::node::{Kind, Node};
use crate::plan::{Planner, Segment};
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
    runners: Vec<NodeRunner>,
    /// `None` until the runners that were added are planned.
    segments: Option<Vec<SegmentRunner>>,
    /// By node, the result of each condition in this run.
    conditions: Vec<ConditionResult>,
    /// The schedule's key for its bookmarks in a world.
    reader: Reader,
    /// The `raw::epoch` of the world that the runners are registered with.
    epoch: Option<u64>,
    runs: u32,
    /// `raw::finish_run` if each run is a step of the simulation, or else `raw::finish_side_run`.
    finish: fn(&mut World),
    pub executor: Executor,
    pub clock: Clock,
}

impl PlanRunner {
    pub fn new(reader: Reader, finish: fn(&mut World)) -> Self {
        let (executor, clock) = Default::default();
        Self {
            runners: Vec::new(),
            segments: None,
            conditions: Vec::new(),
            reader,
            epoch: None,
            runs: 0,
            finish,
            executor,
            clock,
        }
    }

    /// Adds a runner for each of `bodies`, and discards the plan. `nodes` lists all nodes so far, and ends with those
    /// of `bodies`.
    pub fn add(&mut self, bodies: Vec<Body>, nodes: &[Node]) {
        (self.segments, self.epoch, self.runs) = (None, None, 0);
        for body in bodies {
            let (node, description) = (self.runners.len(), &nodes[self.runners.len()]);
            let (is_each, conditions) =
                (matches!(description.kind, Kind::Each { .. }), description.conditions[..].into());
            let name = description.name.clone();
            self.runners.push(NodeRunner {
                body,
                node,
                plan_index: 0,
                is_each,
                is_condition: !description.is_system(),
                reads_changes: description.access.reads_changes(),
                change_reader: self.reader.sibling(),
                co_conditions: description.co_conditions[..].into(),
                conditions,
                nanos: 0.into(),
                failure: None,
                name,
            });
            self.conditions.push(ConditionResult::default());
        }
    }

    /// Plans, and registers with `world`, unless that is already done. `nodes` is the list last passed to `add`.
    #[inline]
    pub fn initialize(&mut self, nodes: &[Node], world: &mut World) -> Result<(), ScheduleError> {
        if self.segments.is_none() {
            self.segments = Some(self.arrange(nodes, Planner::new(nodes)?.segments()?));
        }
        register(&mut self.runners, &self.reader, &mut self.epoch, world);
        Ok(())
    }

    /// Makes a `SegmentRunner` for each segment, and sorts `runners` so that the members of each step are adjacent.
    fn arrange(&mut self, nodes: &[Node], plan: Vec<Segment>) -> Vec<SegmentRunner> {
        let (mut segments, mut position, mut placed) = (Vec::new(), vec![None; nodes.len()], 0);
        for planned in &plan {
            let mut segment =
                SegmentRunner { runners: placed..placed + planned.nodes.len(), ..SegmentRunner::default() };
            for (index, step) in planned.steps.iter().enumerate() {
                for &node in &step.members {
                    (position[node], placed) = (Some(placed), placed + 1);
                }
                step.waits_for.iter().for_each(|&earlier| segment.followers[earlier].push(index));
                segment.followers.push(Vec::new());
                segment.steps.push((step.members.len(), StepScratch::default()));
            }
            for &node in &planned.nodes {
                let index = position[node].expect("the steps cover the segment");
                segment.in_order.push(index);
                if nodes[node].has_commands || nodes[node].buffers_events {
                    segment.with_buffers.push(index);
                }
            }
            segments.push(segment);
        }
        // A condition without systems is in no segment, and ends up last.
        for index in 0..self.runners.len() {
            while let Some(home) = position[self.runners[index].node].filter(|&home| home != index) {
                self.runners.swap(index, home);
            }
        }
        for segment in &segments {
            segment
                .in_order
                .iter()
                .zip(0..)
                .for_each(|(&index, plan_index)| self.runners[index].plan_index = plan_index);
        }
        segments
    }

    /// Runs the plan once. `initialize` must have succeeded.
    pub fn run(&mut self, world: &mut World) -> Vec<SystemError> {
        let Self { runners, segments, conditions, reader, epoch, finish, executor, clock, .. } = self;
        let is_sampled = self.runs.is_multiple_of(SAMPLE_EVERY);
        self.runs = self.runs.wrapping_add(1);
        let mut errors = Vec::new();
        for segment in segments.as_mut().expect("`initialize` made the plan") {
            // The segment before may have restored or replaced the world.
            register(runners, reader, epoch, world);
            let members = &mut runners[segment.runners.clone()];
            if let [runner @ NodeRunner { body: Body::Exclusive(_), .. }] = members {
                run_exclusive(runner, world, conditions, *clock, &mut errors);
                continue;
            }
            let splitting = match executor {
                Executor::Parallel if rayon::current_num_threads() > 1 => Splitting::Always,
                Executor::Adaptive if segment.tuner.uses_threads() && rayon::current_num_threads() > 1 => {
                    Splitting::WhereItPays
                }
                _ => Splitting::Never,
            };
            let timed = (is_sampled || segment.is_worth_timing).then_some(*clock);
            let (cell, start) = (WorldCell::new(world, members.len() as u32), clock.nanos());
            let bookmarks = cell.bookmarks(reader);
            let has_failures = AtomicBool::new(false);
            let context =
                SegmentContext { cell, bookmarks, conditions, has_failures: &has_failures, clock: timed, splitting };
            // SAFETY: `arrange` made `segment` and sorted `runners`, and `add` discards the plan (*Planned*).
            // `register` has just seen this world (*Registered*). `cell` borrows the world mutably (*Sole use*).
            unsafe { segment.run(members, &context) };
            segment.record(clock.nanos().saturating_sub(start), timed.is_some());

            raw::spawn_reserved(world);
            for &index in if has_failures.into_inner() { &segment.in_order } else { &segment.with_buffers } {
                report_and_apply(&mut runners[index], world, conditions, &mut errors);
            }
        }
        finish(world);
        errors
    }

    /// Drops the commands, events, reserved ids and failures that a panicking run left pending.
    pub fn discard(&mut self, world: &mut World) {
        // The first panic is the one that the caller gets.
        _ = catch_unwind(AssertUnwindSafe(|| raw::discard_reserved(world)));
        for runner in &mut self.runners {
            runner.failure = None;
            runner.body.states(&mut |state| {
                state.commands(&mut |commands| _ = catch_unwind(AssertUnwindSafe(|| commands.clear())));
                state.discard();
            });
        }
    }

    /// Each planned node in plan order, with its time.
    pub fn timings(&self) -> impl Iterator<Item = (usize, Duration)> {
        let in_order =
            self.segments.iter().flatten().flat_map(|segment| &segment.in_order).map(|&index| &self.runners[index]);
        in_order.map(|runner| (runner.node, Duration::from_nanos(runner.nanos())))
    }
}

/// Registers every state with `world`, unless `epoch` shows that this is already done.
#[inline]
fn register(runners: &mut [NodeRunner], reader: &Reader, epoch: &mut Option<u64>, world: &mut World) {
    if *epoch != Some(raw::epoch(world)) {
        raw::register_bookmarks(world, reader, runners.len());
        for runner in runners {
            runner.body.states(&mut |state| state.register(world, reader));
            if runner.reads_changes {
                raw::register_change_reader(world, &runner.change_reader);
            }
        }
        *epoch = Some(raw::epoch(world));
    }
}
