//! `Schedule`: the public type that collects systems and runs them.

use crate::config::IntoSystems;
use crate::error::ScheduleError;
use crate::executor::Executor;
use crate::executor::clock::Clock;
use crate::executor::observer_runner::ObserverRunner;
use crate::executor::plan_runner::PlanRunner;
use crate::executor::probe::{Probe, Probed};
use crate::executor::triggers::{DEFAULT_TRIGGER_LIMIT, Observers, Policy, Triggers};
use crate::graph::PlanGraph;
use crate::mermaid;
use crate::system_list::Systems;
use ecs_core::__private::saving::SystemReaders;
use ecs_core::World;
use ecs_core::raw::Reader;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;
use std::{fmt, mem};

/// Systems that run together, on the current rayon pool.
///
/// The result is that of running the *plan* in order, bit for bit, on any executor and any number of threads. The plan
/// keeps the order in which systems were added, except that a system is held back until those that `before`, `after` or
/// `chain` put ahead of it are placed.
///
/// Below, `inspect` sees the ship that `launch` spawns, because `chain` orders the two. Without `chain`, the ship would
/// appear only at the end of the run.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Ship;
/// fn launch(mut commands: Commands) {
///     commands.spawn(Ship);
/// }
///
/// fn inspect(ships: Query<&Ship>) -> Result<(), WorldError> {
///     ships.single().map(drop)
/// }
///
/// let (mut world, mut schedule) = (World::new(), Schedule::new());
/// schedule.add_systems((launch, inspect).chain());
/// assert!(schedule.run(&mut world).is_ok());
/// assert!(schedule.run(&mut world).unwrap_err().to_string().contains("matches 2 entities"));
/// ```
///
/// Commands apply at three points: before a system that is explicitly ordered after one whose commands are still
/// pending, before an exclusive (`&mut World`) system, and at the end of the run. At each point, the pending commands
/// of all earlier systems apply, in plan order.
pub struct Schedule {
    systems: Systems,
    runner: PlanRunner,
    observers: Option<Box<dyn Observers>>,
    trigger_limit: usize,
    probe: Option<Probe>,
}

impl Schedule {
    /// A simulation schedule. Which changes and events its systems have seen is stored in the world, and rolls back
    /// with the world.
    pub fn new() -> Self {
        Self::with_runner(PlanRunner::new(Reader::simulation(), true))
    }

    /// A schedule that only presents the world. After a restore or a rewind, its next run is a first run, unless it
    /// [follows rollbacks](Self::follow_rollbacks).
    pub fn presentation() -> Self {
        Self::with_runner(PlanRunner::new(Reader::presentation(), false))
    }

    fn with_runner(runner: PlanRunner) -> Self {
        Self { systems: Systems::default(), runner, observers: None, trigger_limit: DEFAULT_TRIGGER_LIMIT, probe: None }
    }

    /// Adds a system, or a tuple of them.
    pub fn add_systems<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.systems.append(systems.into_systems());
        self.runner.add(mem::take(&mut self.systems.bodies), &self.systems.nodes);
        self
    }

    /// Adds an observer, or a tuple of them: a system whose first parameter is [`On<E>`](crate::On).
    ///
    /// When a `commands.trigger(entity, event)` applies, each observer of that event whose filter the entity passes
    /// runs, in the order added, on the calling thread. Its commands apply right after it. What they trigger is queued
    /// behind, and is done with before the next command of the first system applies.
    pub fn observe<M>(&mut self, observers: impl IntoSystems<M>) -> &mut Self {
        let new = || Box::new(ObserverRunner::new(self.runner.list.reader.sibling())) as _;
        self.observers.get_or_insert_with(new).add(observers.into_systems());
        self
    }

    /// Sets how many triggers may follow from one, through observers' commands and `propagate`. Beyond that, the rest
    /// of the chain is dropped and the run fails. The default is [`DEFAULT_TRIGGER_LIMIT`].
    pub fn set_trigger_limit(&mut self, limit: usize) -> &mut Self {
        self.trigger_limit = limit;
        self
    }

    /// Makes the systems of a [presentation](Self::presentation) schedule see a restore or a rewind as a change like
    /// any other. `Removed` has what is gone, `Added` what is new, and `Changed` at most the rows that were written on
    /// either branch. An id that now names another entity is removed and added.
    ///
    /// Call it before the first run, since the next run is a first run. Of a snapshot or checkpoint from before
    /// [`initialize`](Self::initialize), every row counts as changed. A simulation schedule stays as it is.
    #[inline]
    pub fn follow_rollbacks(&mut self) -> &mut Self {
        if !self.runner.is_step && !mem::replace(&mut self.runner.follows_rollbacks, true) {
            self.runner.list.set_reader(Reader::following_rollbacks());
            self.observers.iter_mut().for_each(|observers| observers.set_reader(Reader::following_rollbacks()));
        }
        self
    }

    /// Chooses how threads are used.
    pub fn set_executor(&mut self, executor: Executor) -> &mut Self {
        self.runner.executor = executor;
        self
    }

    /// Replaces the clock behind [`timings`](Self::timings) and [`Executor::Adaptive`]. A browser
    /// needs one, since `std` has none there.
    pub fn set_clock(&mut self, now: fn() -> Duration) -> &mut Self {
        self.runner.clock = Clock(now);
        self
    }

    /// Does what [`run`](Self::run) does before any system runs: it checks the plan, and makes the
    /// world keep events and removals for this schedule's readers.
    pub fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleError> {
        self.runner.initialize(&self.systems.nodes, world)?;
        self.observers.as_mut().map_or(Ok(()), |observers| observers.initialize(world))
    }

    /// Runs each system once.
    ///
    /// A cycle, an unknown name or a system that conflicts with itself is an error before any runs.
    /// A system that fails or lacks a resource doesn't stop the others, and its commands apply.
    ///
    /// # Panics
    /// With a system's own payload, once running systems end. Pending commands are dropped, and the
    /// world and the schedule stay usable.
    pub fn run(&mut self, world: &mut World) -> Result<(), ScheduleError> {
        self.initialize(world)?;
        let policy = Policy { limit: self.trigger_limit, drops_unobserved: self.runner.is_step };
        let triggers = Triggers { observers: &mut self.observers, policy, takes_waiting: true };
        run(&mut self.runner, world, triggers, &mut self.probe)
    }

    /// The same as the function [`run_once`].
    pub fn run_once<M>(world: &mut World, systems: impl IntoSystems<M>) -> Result<(), ScheduleError> {
        Self::with_runner(PlanRunner::new(Reader::simulation(), false)).add_systems(systems).run(world)
    }

    /// Each system's name and its time in the last run, summed over threads, in plan order. Systems
    /// of a few microseconds are timed in the first run and then in one of every 64.
    #[inline]
    pub fn timings(&self) -> Vec<(&str, Duration)> {
        let timed = self.runner.timings().map(|(node, time)| (&self.systems.nodes[node], time));
        timed.filter(|(node, _)| node.is_system()).map(|(node, time)| (node.name.as_str(), time)).collect()
    }

    /// The plan as a Mermaid flowchart, with the reason for each edge and a box around fused systems.
    #[inline]
    pub fn graph(&self) -> String {
        mermaid::flowchart(self.plan())
    }

    /// What [`graph`](Self::graph) draws, as data. It fails on a cycle, an unknown name or a system that conflicts with
    /// itself.
    #[inline]
    pub fn plan(&self) -> Result<PlanGraph, ScheduleError> {
        PlanGraph::of(&self.systems.nodes)
    }

    /// Shows the world to `probe` after each system, and after each system's commands. It replaces an earlier probe.
    ///
    /// Systems then neither overlap nor fuse, though an `each` system still uses threads. The result stays the same.
    pub fn set_probe(&mut self, mut probe: impl FnMut(Probed<'_>, &World) + Send + 'static) -> &mut Self {
        self.probe = Some(Box::new(move |probed, world| probe(probed, world)));
        self
    }

    /// Drops the probe of [`set_probe`](Self::set_probe), if there is one.
    #[inline]
    pub fn remove_probe(&mut self) -> &mut Self {
        self.probe = None;
        self
    }
}

/// The systems, conditions and observers of `schedule`, each with its name in a save. Several may have one name.
#[inline]
pub fn list_readers(schedule: &Schedule) -> Vec<(String, SystemReaders<'_>)> {
    let observers = schedule.observers.iter().flat_map(|observers| observers.readers());
    let mut readers = schedule.runner.list.readers(&schedule.systems.nodes);
    readers.extend(observers.map(|(name, readers)| (format!("observe {name}"), readers)));
    readers
}

/// `Schedule::set_probe` for a probe that takes fingerprints. The `SideSchedule`s of `schedule` use its probe too.
#[inline]
pub fn set_probe_mut(schedule: &mut Schedule, probe: Probe) {
    schedule.probe = Some(probe);
}

/// Runs a plan that is initialized, as are the observers of `triggers`.
fn run(
    runner: &mut PlanRunner,
    world: &mut World,
    mut triggers: Triggers<'_>,
    probe: &mut Option<Probe>,
) -> Result<(), ScheduleError> {
    match catch_unwind(AssertUnwindSafe(|| runner.run(world, &mut triggers, probe))) {
        Ok(errors) if errors.is_empty() => Ok(()),
        Ok(errors) => Err(ScheduleError::Failed(errors)),
        Err(payload) => {
            runner.discard(world);
            triggers.observers.iter_mut().for_each(|observers| observers.discard());
            resume_unwind(payload)
        }
    }
}

/// Simulation systems that run between the steps of another schedule, with its observers and its settings.
/// `ecs-runtime` keeps the start-up, enter and exit systems in these.
#[derive(Debug)]
pub struct SideSchedule(pub Schedule);

impl SideSchedule {
    /// Runs each system once, as [`Schedule::run`] does. The triggers of `World::trigger` go on waiting for `main`.
    #[inline]
    pub fn run(&mut self, main: &mut Schedule, world: &mut World) -> Result<(), ScheduleError> {
        main.initialize(world)?;
        self.0.set_executor(main.runner.executor).set_clock(main.runner.clock.0).initialize(world)?;
        let policy = Policy { limit: main.trigger_limit, drops_unobserved: true };
        let triggers = Triggers { observers: &mut main.observers, policy, takes_waiting: false };
        run(&mut self.0.runner, world, triggers, &mut main.probe)
    }

    /// Makes worlds keep no more events for these systems, and their next run a first run.
    #[inline]
    pub fn unregister(&mut self) {
        self.0.runner.list.unregister();
    }
}

impl Default for SideSchedule {
    #[inline]
    fn default() -> Self {
        Self(Schedule::with_runner(PlanRunner::new(Reader::simulation(), false)))
    }
}

/// Runs a system, or a tuple of them, once. The systems see everything as changed, and the world keeps no events for
/// them afterwards.
pub fn run_once<M>(world: &mut World, systems: impl IntoSystems<M>) -> Result<(), ScheduleError> {
    Schedule::run_once(world, systems)
}

impl Default for Schedule {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Schedule {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule").field("systems", &self.systems).field("executor", &self.runner.executor).finish()
    }
}
