//! `Runtime`: a world, a fixed-step simulation schedule and a presentation schedule.

use ecs_core::{Resource, Time, World, raw};
use ecs_schedule::{Executor, IntoSystems, Schedule, ScheduleError, SystemError};
use std::time::Duration;

/// One step, in nanoseconds times microhertz. Counting in these units never drifts.
const STEP: u128 = 1_000_000_000 * 1_000_000;

/// The wall clock, for frame systems. It is transient, so no snapshot or save holds it.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
#[resource(transient)]
pub struct FrameTime {
    delta: Duration,
    alpha: f32,
    restored: bool,
}

impl FrameTime {
    /// The time since the last frame.
    pub fn delta(&self) -> Duration {
        self.delta
    }

    /// [`delta`](Self::delta) in seconds.
    pub fn delta_secs(&self) -> f32 {
        self.delta.as_secs_f32()
    }

    /// How far this frame is from the last step towards the next, from 0 up to but not including 1.
    pub fn alpha(&self) -> f32 {
        self.alpha
    }

    /// Whether the world was restored or replaced since the last frame, so that whatever mirrors it
    /// must be reconciled.
    pub fn restored(&self) -> bool {
        self.restored
    }
}

/// A world with two schedules: one that simulates it in fixed steps, and one that presents it.
///
/// ```
/// # use ecs_runtime::prelude::*;
/// # use std::time::Duration;
/// let mut runtime = Runtime::new();
/// runtime.on_tick(|time: Res<Time>| println!("step {}", time.tick()));
/// runtime.on_frame(|frame: Res<FrameTime>| println!("draw, {} of the way to the next", frame.alpha()));
/// assert_eq!(runtime.frame(Duration::from_millis(51))?, 3);
/// # Ok::<(), ScheduleError>(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    world: World,
    tick: Schedule,
    frame: Schedule,
    clock: Time,
    /// Wall time that no step has covered yet, in the units of `STEP`.
    accumulator: u128,
    max_steps: u32,
    dropped_steps: u64,
    /// The `raw::epoch` of the world at the last frame, for `FrameTime::restored`.
    presented_epoch: u64,
}

impl Runtime {
    /// A runtime that ticks at 60 Hz.
    #[inline]
    pub fn new() -> Self {
        Self::with_rate(60)
    }

    /// A runtime that ticks `hertz` times a second.
    ///
    /// # Panics
    /// Unless the rate is from 0.001 to 1,000,000.
    pub fn with_rate(hertz: impl Into<f64>) -> Self {
        let (mut world, clock) = (World::new(), Time::new(hertz.into()));
        world.insert_resource(clock);
        world.insert_resource(FrameTime::default());
        let (tick, frame, presented_epoch) = (Schedule::new(), Schedule::presentation(), raw::epoch(&world));
        Self { world, tick, frame, clock, accumulator: 0, max_steps: 8, dropped_steps: 0, presented_epoch }
    }

    /// Adds systems to the simulation.
    pub fn on_tick<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.tick.add_systems(systems);
        self
    }

    /// Adds systems that present the world, once in each frame.
    pub fn on_frame<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.frame.add_systems(systems);
        self
    }

    /// Chooses how both schedules use threads.
    pub fn set_executor(&mut self, executor: Executor) -> &mut Self {
        self.tick.set_executor(executor);
        self.frame.set_executor(executor);
        self
    }

    /// Gives both schedules a clock; see [`Schedule::set_clock`].
    pub fn set_clock(&mut self, now: fn() -> Duration) -> &mut Self {
        self.tick.set_clock(now);
        self.frame.set_clock(now);
        self
    }

    /// Sets how many steps one frame may run. The default is 8.
    pub fn set_max_steps(&mut self, steps: u32) -> &mut Self {
        self.max_steps = steps;
        self
    }

    /// How many steps were due but dropped, because a frame had reached [`set_max_steps`](Self::set_max_steps).
    pub fn dropped_steps(&self) -> u64 {
        self.dropped_steps
    }

    /// The world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, to change, restore or replace.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The simulation's schedule, for its timings and its graph.
    pub fn tick_schedule(&self) -> &Schedule {
        &self.tick
    }

    /// The frame systems' schedule, for its timings and its graph.
    pub fn frame_schedule(&self) -> &Schedule {
        &self.frame
    }

    /// Runs one step. It counts as completed even if a system fails.
    #[inline]
    pub fn tick(&mut self) -> Result<(), ScheduleError> {
        self.initialize_schedules()?;
        let result = self.tick.run(&mut self.world);
        self.set(self.clock.at_tick(self.steps_completed().wrapping_add(1)));
        result
    }

    /// Runs the steps that are due after `elapsed`, then the frame systems, and returns the number
    /// of steps. Failing systems stop neither, and are reported together.
    #[inline]
    pub fn frame(&mut self, elapsed: Duration) -> Result<u32, ScheduleError> {
        self.initialize_schedules()?;
        let microhertz = (self.clock.rate() * 1e6).round() as u128;
        let accumulator = self.accumulator.saturating_add(elapsed.as_nanos().saturating_mul(microhertz));
        let due = u64::try_from(accumulator / STEP).unwrap_or(u64::MAX);
        let steps = due.min(self.max_steps.into());
        self.accumulator = accumulator % STEP;
        self.dropped_steps = self.dropped_steps.saturating_add(due - steps);

        let mut failures = Vec::new();
        (0..steps).try_for_each(|_| collect_failures(self.tick(), &mut failures))?;
        collect_failures(self.present(elapsed), &mut failures)?;
        if failures.is_empty() { Ok(steps as u32) } else { Err(ScheduleError::Failed(failures)) }
    }

    /// Runs the frame systems alone, for a caller that drives the ticks itself.
    #[inline]
    pub fn present(&mut self, elapsed: Duration) -> Result<(), ScheduleError> {
        self.initialize_schedules()?;
        let epoch = raw::epoch(&self.world);
        let restored = std::mem::replace(&mut self.presented_epoch, epoch) != epoch;
        let alpha = ((self.accumulator as f64 / STEP as f64) as f32).min(1.0_f32.next_down());
        self.set(FrameTime { delta: elapsed, alpha, restored });
        self.frame.run(&mut self.world)
    }

    /// Registers the readers of both schedules, and inserts `Time` and `FrameTime` if a replaced world lacks them.
    #[inline]
    fn initialize_schedules(&mut self) -> Result<(), ScheduleError> {
        self.tick.initialize(&mut self.world)?;
        self.frame.initialize(&mut self.world)?;
        let time = self.clock.at_tick(self.steps_completed());
        if self.world.get_resource() != Some(&time) {
            self.set(time);
        }
        if !self.world.contains_resource::<FrameTime>() {
            self.set(FrameTime::default());
        }
        Ok(())
    }

    #[inline]
    fn steps_completed(&self) -> u64 {
        self.world.get_resource().map_or(0, Time::tick)
    }

    /// Overwrites the resource in place if it exists, so that a steady tick allocates nothing.
    fn set<R: Resource>(&mut self, value: R) {
        match self.world.get_resource_mut() {
            Some(old) => *old = value,
            None => self.world.insert_resource(value),
        }
    }
}

/// Moves the errors of failed systems into `failures`. An invalid plan stays an `Err`.
fn collect_failures(result: Result<(), ScheduleError>, failures: &mut Vec<SystemError>) -> Result<(), ScheduleError> {
    match result {
        Err(ScheduleError::Failed(errors)) => {
            failures.extend(errors);
            Ok(())
        }
        other => other,
    }
}

impl Default for Runtime {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}
