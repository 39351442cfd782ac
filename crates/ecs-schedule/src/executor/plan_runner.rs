//! Runs a whole plan, segment by segment, and applies commands in between.

use super::Executor;
use super::clock::Clock;
use super::node_runner::{Runner, Verdict, apply, run_exclusive};
use super::segment_runner::{SAMPLE_EVERY, Stage};
use super::step::{Scratch, Shared, Splitting};
use crate::error::{ScheduleError, SystemError};
use crate::node::{Kind, Node};
use crate::plan::{Planner, Segment};
use crate::system::Body;
use ecs_core::World;
use ecs_core::raw::{self, Reader, WorldCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// Systems that are ready to run. It plans for itself, since its soundness rests on the plan.
pub(crate) struct Engine {
    runners: Vec<Runner>,
    /// `None` until the runners that were added are planned.
    stages: Option<Vec<Stage>>,
    /// By node, the result of each condition in this run.
    conditions: Vec<Verdict>,
    reader: Reader,
    /// That of the world which the runners are registered with.
    epoch: Option<u64>,
    runs: u32,
    /// `raw::finish_run` if each run is a step of the simulation, or else `raw::finish_side_run`.
    finish: fn(&mut World),
    pub executor: Executor,
    pub clock: Clock,
}

impl Engine {
    pub fn new(reader: Reader, finish: fn(&mut World)) -> Self {
        let (executor, clock) = Default::default();
        Self {
            runners: Vec::new(),
            stages: None,
            conditions: Vec::new(),
            reader,
            epoch: None,
            runs: 0,
            finish,
            executor,
            clock,
        }
    }

    /// Adds the bodies of the last of `nodes`.
    pub fn add(&mut self, bodies: Vec<Body>, nodes: &[Node]) {
        (self.stages, self.epoch, self.runs) = (None, None, 0);
        for body in bodies {
            let (node, about) = (self.runners.len(), &nodes[self.runners.len()]);
            let (is_rows, conditions) = (matches!(about.kind, Kind::Rows { .. }), about.conditions[..].into());
            let name = about.name.clone();
            self.runners.push(Runner {
                body,
                node,
                place: 0,
                is_rows,
                is_condition: !about.is_system(),
                reads_changes: about.access.reads_changes(),
                change_reader: self.reader.sibling(),
                co_guards: about.co_guards[..].into(),
                conditions,
                nanos: 0.into(),
                failure: None,
                name,
            });
            self.conditions.push(Verdict::default());
        }
    }

    /// Plans and registers, unless that is done.
    #[inline]
    pub fn prepare(&mut self, nodes: &[Node], world: &mut World) -> Result<(), ScheduleError> {
        if self.stages.is_none() {
            self.stages = Some(self.arrange(nodes, Planner::new(nodes)?.segments()?));
        }
        register(&mut self.runners, &self.reader, &mut self.epoch, world);
        Ok(())
    }

    fn arrange(&mut self, nodes: &[Node], segments: Vec<Segment>) -> Vec<Stage> {
        let (mut stages, mut position, mut placed) = (Vec::new(), vec![None; nodes.len()], 0);
        for segment in &segments {
            let mut stage = Stage { runners: placed..placed + segment.nodes.len(), ..Stage::default() };
            for (index, step) in segment.steps.iter().enumerate() {
                for &node in &step.members {
                    (position[node], placed) = (Some(placed), placed + 1);
                }
                step.waits_for.iter().for_each(|&earlier| stage.followers[earlier].push(index));
                stage.followers.push(Vec::new());
                stage.steps.push((step.members.len(), Scratch::default()));
            }
            for &node in &segment.nodes {
                let index = position[node].expect("the steps cover the segment");
                stage.in_order.push(index);
                if nodes[node].has_commands || nodes[node].buffers_events {
                    stage.with_buffers.push(index);
                }
            }
            stages.push(stage);
        }
        // A condition without systems is in no segment, and ends up last.
        for index in 0..self.runners.len() {
            while let Some(home) = position[self.runners[index].node].filter(|&home| home != index) {
                self.runners.swap(index, home);
            }
        }
        for stage in &stages {
            stage.in_order.iter().zip(0..).for_each(|(&index, place)| self.runners[index].place = place);
        }
        stages
    }

    /// Runs a prepared plan once.
    pub fn run(&mut self, world: &mut World) -> Vec<SystemError> {
        let Self { runners, stages, conditions, reader, epoch, finish, executor, clock, .. } = self;
        let is_sampled = self.runs.is_multiple_of(SAMPLE_EVERY);
        self.runs = self.runs.wrapping_add(1);
        let mut errors = Vec::new();
        for stage in stages.as_mut().expect("the plan is prepared") {
            // The stage before may have restored or replaced the world.
            register(runners, reader, epoch, world);
            let (own, has_failures) = (&mut runners[stage.runners.clone()], AtomicBool::new(false));
            if let [runner @ Runner { body: Body::Exclusive(_), .. }] = own {
                run_exclusive(runner, world, conditions, *clock, &mut errors);
                continue;
            }
            let splitting = match executor {
                Executor::Parallel if rayon::current_num_threads() > 1 => Splitting::Always,
                Executor::Adaptive if stage.pace.uses_threads() && rayon::current_num_threads() > 1 => {
                    Splitting::WhereItPays
                }
                _ => Splitting::Never,
            };
            let timed = (is_sampled || stage.is_worth_timing).then_some(*clock);
            let (cell, start) = (WorldCell::new(world, own.len() as u32), clock.nanos());
            let bookmarks = cell.bookmarks(reader);
            stage.run(
                own,
                &Shared { cell, bookmarks, conditions, has_failures: &has_failures, clock: timed, splitting },
            );
            stage.record(clock.nanos().saturating_sub(start), timed.is_some());

            raw::spawn_reserved(world);
            for &index in if has_failures.into_inner() { &stage.in_order } else { &stage.with_buffers } {
                apply(&mut runners[index], world, conditions, &mut errors);
            }
        }
        finish(world);
        errors
    }

    /// Drops all that a run which panicked has left pending.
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
            self.stages.iter().flatten().flat_map(|stage| &stage.in_order).map(|&index| &self.runners[index]);
        in_order.map(|runner| (runner.node, Duration::from_nanos(runner.nanos())))
    }
}

#[inline]
fn register(runners: &mut [Runner], reader: &Reader, epoch: &mut Option<u64>, world: &mut World) {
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
