//! Carries a plan out. Timing decides which thread does the work, and nothing else.

mod helpers;
mod pace;
mod step;
pub(crate) mod threads;

use crate::config::{Body, Kind, Node};
use crate::error::{ScheduleError, SystemError};
use crate::plan::{Planner, Segment};
use ecs_core::World;
use ecs_core::raw::{self, Reader, WorldCell};
use pace::Pace;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use step::{Scratch, Shared, Splitting};

/// Reading the clock would cost more than systems that take less than this many nanoseconds, so
/// those are timed in one run of every `SAMPLE_EVERY`.
const WORTH_TIMING: u64 = 5_000;
const SAMPLE_EVERY: u32 = 64;
/// How many of one system's failed commands are reported in one run. The rest are counted.
const MAX_COMMAND_ERRORS: usize = 10;

/// The result of one condition in this run.
#[derive(Default)]
struct Verdict(AtomicU8);

impl Verdict {
    const FAILED: u8 = 0;
    const FALSE: u8 = 1;
    const TRUE: u8 = 2;

    /// `None` if the condition could not run.
    #[inline]
    fn set(&self, holds: Option<bool>) {
        self.0.store(holds.map_or(Self::FAILED, |holds| if holds { Self::TRUE } else { Self::FALSE }), Relaxed);
    }

    #[inline]
    fn is(&self, holds: bool) -> bool {
        self.0.load(Relaxed) == if holds { Self::TRUE } else { Self::FALSE }
    }
}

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

#[derive(Clone, Copy)]
pub(crate) struct Clock(pub fn() -> Duration);

impl Clock {
    #[inline]
    fn nanos(self) -> u64 {
        self.0().as_nanos() as u64
    }
}

impl Default for Clock {
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    fn default() -> Self {
        static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
        Self(|| START.elapsed())
    }

    /// `Instant::now` traps there.
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    fn default() -> Self {
        Self(|| Duration::ZERO)
    }
}

#[cfg(feature = "tracing")]
fn trace(name: &str) -> tracing::span::EnteredSpan {
    tracing::info_span!("system", name).entered()
}

/// A system or a condition, with what running it needs. What every run needs is in its first cache line.
#[repr(C, align(64))]
struct Runner {
    body: Body,
    node: usize,
    conditions: Box<[usize]>,
    /// Its number within its segment, in plan order.
    place: u32,
    is_rows: bool,
    is_condition: bool,
    reads_changes: bool,
    nanos: AtomicU64,
    /// The name under which worlds keep the disabled rows that it has skipped, if `reads_changes`.
    change_reader: Reader,
    co_guards: Box<[usize]>,
    failure: Option<String>,
    name: String,
}

impl Runner {
    fn nanos(&self) -> u64 {
        self.nanos.load(Relaxed)
    }

    #[inline]
    fn is_allowed(&self, conditions: &[Verdict]) -> bool {
        self.conditions.iter().all(|&condition| conditions[condition].is(true))
    }
}

/// A segment of the plan, whose runners lie together in the order of its steps.
#[derive(Default)]
struct Stage {
    runners: Range<usize>,
    /// Each step's number of runners and its memory, and the steps that wait for it.
    steps: Vec<(usize, Scratch)>,
    followers: Vec<Vec<usize>>,
    /// The runners in plan order, and those of them that buffer commands or events.
    in_order: Vec<usize>,
    with_buffers: Vec<usize>,
    pace: Pace,
    is_worth_timing: bool,
}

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

impl Stage {
    fn record(&mut self, nanos: u64, timed_each: bool) {
        self.is_worth_timing = nanos > WORTH_TIMING * self.runners.len() as u64;
        // A run that is timed only as a sample is slower than the others.
        if !timed_each || self.is_worth_timing {
            self.pace.record(nanos);
        }
    }

    #[inline(never)]
    fn run(&mut self, mut runners: &mut [Runner], shared: &Shared<'_>) {
        let is_serial = shared.splitting == Splitting::Never || self.steps.len() == 1;
        let mut next_runners = move |len: usize| runners.split_off_mut(..len).expect("steps cover the stage");
        let steps = self.steps.iter_mut().map(move |(len, scratch)| (next_runners(*len), scratch));
        // SAFETY: these are the steps of the plan, `Engine::run` has registered them, and they run in
        // order or as `followers` allows.
        unsafe {
            if shared.splitting == Splitting::Never && shared.clock.is_none() {
                // Small systems run like this, so it is compiled without the tests for the rest.
                let shared = Shared { splitting: Splitting::Never, clock: None, ..*shared };
                for (runners, scratch) in steps {
                    shared.run_step(runners, scratch);
                }
                return;
            }
            let run = |(runners, scratch): (&mut [Runner], &mut Scratch)| shared.run_step(runners, scratch);
            if is_serial { steps.for_each(run) } else { threads::run_graph(steps.collect(), &self.followers, run) }
        }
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

fn run_exclusive(
    runner: &mut Runner,
    world: &mut World,
    conditions: &[Verdict],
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
fn apply(runner: &mut Runner, world: &mut World, conditions: &[Verdict], errors: &mut Vec<SystemError>) {
    let mut report = |message: String| errors.push(SystemError { system: runner.name.clone(), message });
    // A condition needs no resource while another rules its systems out.
    let matters = |_: &String| !runner.co_guards.iter().any(|&other| conditions[other].is(false));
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
