//! `Runtime`: a world, a fixed-step simulation schedule and a presentation schedule.

use crate::failures::Failures;
use crate::frame_time::FrameTime;
use crate::lifecycle::Lifecycle;
use crate::states::Host;
use ecs_core::{Resource, Time, World, raw};
use ecs_schedule::__private::system_error;
use ecs_schedule::{Executor, IntoSystems, Schedule, ScheduleError};
use std::time::Duration;

/// One step, in nanoseconds times microhertz. Counting in these units never drifts.
const STEP: u128 = 1_000_000_000 * 1_000_000;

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
    pub(crate) world: World,
    pub(crate) tick: Schedule,
    pub(crate) frame: Schedule,
    /// `None` until it is needed, so that a tick without it costs one test.
    pub(crate) lifecycle: Option<Lifecycle>,
    #[cfg(feature = "save")]
    pub(crate) on_load: Option<ecs_schedule::__private::SideSchedule>,
    #[cfg(feature = "inspect")]
    pub(crate) inspector: Option<ecs_inspect::Inspector>,
    follows_rollbacks: bool,
    clock: Time,
    speed: f64,
    /// Wall time that no step has covered yet, in the units of `STEP`.
    accumulator: u128,
    pub(crate) max_steps: u32,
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
        let (lifecycle, accumulator, dropped_steps) = Default::default();
        Self {
            world,
            tick,
            frame,
            lifecycle,
            #[cfg(feature = "save")]
            on_load: None,
            #[cfg(feature = "inspect")]
            inspector: None,
            follows_rollbacks: false,
            clock,
            speed: 1.0,
            accumulator,
            max_steps: 8,
            dropped_steps,
            presented_epoch,
        }
    }

    /// Calls `plugin`, a function that sets up one part of a game.
    pub fn add_plugin(&mut self, plugin: impl FnOnce(&mut Runtime)) -> &mut Self {
        plugin(self);
        self
    }

    /// Calls [`World::insert_resource`].
    pub fn insert_resource<R: Resource>(&mut self, value: R) -> &mut Self {
        self.world.insert_resource(value);
        self
    }

    /// Calls [`World::init_resource`].
    pub fn init_resource<R: Resource + Default>(&mut self) -> &mut Self {
        self.world.init_resource::<R>();
        self
    }

    /// Adds systems that run once, before the first tick or frame. The world remembers that, so one that is restored or
    /// loaded doesn't start again. Nor does a world that has already ticked.
    pub fn on_start<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.lifecycle.get_or_insert_default().add_start_systems(systems.into_systems());
        self
    }

    /// Adds systems to the simulation.
    pub fn on_tick<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.tick.add_systems(systems);
        self
    }

    /// Adds systems that present the world, once in each frame.
    pub fn on_frame<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.frame.add_systems(systems);
        self.start_following()
    }

    /// Makes the frame systems see a restore, a rewind or a load as a change like any other; see
    /// [`Schedule::follow_rollbacks`]. A mirror that they keep by `Removed`, `Added` and `Changed` is then always
    /// right.
    ///
    /// ```
    /// # use ecs_runtime::prelude::*;
    /// # use std::time::Duration;
    /// #[derive(Component, Clone)]
    /// struct Ship;
    /// #[derive(Resource, Default)]
    /// #[resource(transient)]
    /// struct Sprites(std::collections::BTreeSet<Entity>);
    ///
    /// fn draw(mut gone: Removed<Ship>, new: Query<Entity, Added<Ship>>, mut sprites: ResMut<Sprites>) {
    ///     gone.read().for_each(|ship| _ = sprites.0.remove(&ship));
    ///     sprites.0.extend(&new);
    /// }
    ///
    /// let mut runtime = Runtime::new();
    /// runtime.init_resource::<Sprites>().on_frame(draw).follow_rollbacks();
    /// let before = runtime.world_mut().checkpoint()?;
    /// runtime.world_mut().spawn(Ship);
    /// runtime.present(Duration::ZERO)?;
    ///
    /// runtime.world_mut().rewind(&before)?;
    /// runtime.present(Duration::ZERO)?;
    /// assert!(runtime.world().resource::<Sprites>().0.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn follow_rollbacks(&mut self) -> &mut Self {
        self.follows_rollbacks = true;
        self.frame.follow_rollbacks();
        self.start_following()
    }

    /// Registers the frame systems at once, so that a checkpoint from before the first frame has their change marks.
    #[inline]
    fn start_following(&mut self) -> &mut Self {
        if self.follows_rollbacks {
            // An order may name a system that is yet to be added. If the error stays, the first frame returns it.
            _ = self.frame.initialize(&mut self.world);
        }
        self
    }

    /// Adds observers to the simulation; see [`Schedule::observe`]. They serve the start-up, enter and exit systems
    /// too. What a frame system triggers waits for the next tick.
    pub fn observe<M>(&mut self, observers: impl IntoSystems<M>) -> &mut Self {
        self.tick.observe(observers);
        self
    }

    /// Adds a state, which systems read as `Res<S>` and change with `set_state`. The value `first` is entered after the
    /// start-up systems.
    ///
    /// A change takes place at the start of a tick. It runs the exit systems of the old value, despawns the holders of
    /// its [`DespawnOnExit`](crate::DespawnOnExit), and runs the enter systems of the new value.
    ///
    /// ```
    /// # use ecs_runtime::prelude::*;
    /// #[derive(Resource, Clone, Debug, PartialEq)]
    /// enum Screen { Menu, Play }
    ///
    /// let mut runtime = Runtime::new();
    /// runtime.add_state(Screen::Menu);
    /// runtime.on_enter(Screen::Menu, |mut commands: Commands| commands.spawn(DespawnOnExit(Screen::Menu)));
    /// runtime.tick()?;
    /// assert_eq!(runtime.world().len(), 1);
    ///
    /// runtime.world_mut().set_state(Screen::Play);
    /// runtime.tick()?;
    /// assert_eq!((runtime.world().resource(), runtime.world().len()), (&Screen::Play, 0));
    /// # Ok::<(), ScheduleError>(())
    /// ```
    pub fn add_state<S: Resource + Clone + PartialEq>(&mut self, first: S) -> &mut Self {
        self.lifecycle.get_or_insert_default().machine().set_first(first, &mut self.world);
        self
    }

    /// Adds systems that run when `state` is entered. `Res<S>` is then the new value.
    pub fn on_enter<S: Resource + Clone + PartialEq, M>(
        &mut self,
        state: S,
        systems: impl IntoSystems<M>,
    ) -> &mut Self {
        self.lifecycle.get_or_insert_default().machine().on_enter.add(state, systems.into_systems());
        self
    }

    /// Adds systems that run when `state` is left. `Res<S>` is then still the old value.
    pub fn on_exit<S: Resource + Clone + PartialEq, M>(&mut self, state: S, systems: impl IntoSystems<M>) -> &mut Self {
        self.lifecycle.get_or_insert_default().machine().on_exit.add(state, systems.into_systems());
        self
    }

    /// See [`Schedule::set_trigger_limit`].
    pub fn set_trigger_limit(&mut self, limit: usize) -> &mut Self {
        self.tick.set_trigger_limit(limit);
        self
    }

    /// Scales the wall time that [`frame`](Self::frame) turns into steps: 2 is twice as fast, and 0 pauses. The length
    /// of a step, [`FrameTime::delta`] and [`set_max_steps`](Self::set_max_steps) stay as they are.
    ///
    /// # Panics
    /// If `factor` is negative, infinite or NaN.
    #[track_caller]
    pub fn set_speed(&mut self, factor: impl Into<f64>) -> &mut Self {
        let factor = factor.into();
        assert!(factor >= 0.0 && factor.is_finite(), "a speed of {factor} is not a finite number from 0");
        self.speed = factor;
        self
    }

    /// The factor of [`set_speed`](Self::set_speed), which is 1 at first.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// Chooses how all systems use threads.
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

    /// Runs the start-up systems and enters the first states, unless that is done. The first tick or frame does this by
    /// itself; call it to have the world set up before either.
    #[inline]
    pub fn start(&mut self) -> Result<(), ScheduleError> {
        self.initialize_schedules()?;
        let mut failures = Failures::default();
        self.run_lifecycle(false, &mut failures)?;
        failures.into_result()
    }

    /// Runs one step. It counts as completed even if a system fails.
    #[inline]
    pub fn tick(&mut self) -> Result<(), ScheduleError> {
        #[cfg(feature = "inspect")]
        if self.is_inspected() {
            return self.wait_then_record(Self::run_tick);
        }
        self.run_tick()
    }

    #[inline]
    pub(crate) fn run_tick(&mut self) -> Result<(), ScheduleError> {
        self.initialize_schedules()?;
        let mut failures = Failures::default();
        self.run_lifecycle(true, &mut failures)?;
        while let Some(error) = raw::take_state_error(&mut self.world) {
            failures.0.push(system_error("set_state", &error.to_string(), &self.world));
        }
        failures.collect(self.tick.run(&mut self.world))?;
        match self.world.get_resource_mut::<Time>() {
            Some(time) => *time = self.clock.at_tick(time.tick().wrapping_add(1)),
            None => self.world.insert_resource(self.clock.at_tick(1)),
        }
        failures.into_result()
    }

    /// Runs the steps that are due after `elapsed`, then the frame systems, and returns the number
    /// of steps. Failing systems stop neither, and are reported together.
    #[inline]
    pub fn frame(&mut self, elapsed: Duration) -> Result<u32, ScheduleError> {
        self.initialize_schedules()?;
        #[cfg(feature = "inspect")]
        if self.is_inspected() {
            return self.inspected_frame(elapsed);
        }
        let steps = self.take_due_steps(elapsed);
        self.run_frame(elapsed, steps, Self::run_tick)
    }

    /// Adds `elapsed` to the accumulator, and takes out the steps that it covers.
    #[inline]
    pub(crate) fn take_due_steps(&mut self, elapsed: Duration) -> u32 {
        let microhertz = (self.clock.rate() * 1e6 * self.speed).round() as u128;
        let accumulator = self.accumulator.saturating_add(elapsed.as_nanos().saturating_mul(microhertz));
        let due = u64::try_from(accumulator / STEP).unwrap_or(u64::MAX);
        let steps = due.min(self.max_steps.into());
        self.accumulator = accumulator % STEP;
        self.dropped_steps = self.dropped_steps.saturating_add(due - steps);
        steps as u32
    }

    #[inline]
    pub(crate) fn run_frame(
        &mut self,
        elapsed: Duration,
        steps: u32,
        tick: fn(&mut Self) -> Result<(), ScheduleError>,
    ) -> Result<u32, ScheduleError> {
        let mut failures = Failures::default();
        (0..steps).try_for_each(|_| failures.collect(tick(self)))?;
        failures.collect(self.present(elapsed))?;
        failures.into_result().map(|()| steps)
    }

    /// Runs the frame systems alone, for a caller that drives the ticks itself.
    #[inline]
    pub fn present(&mut self, elapsed: Duration) -> Result<(), ScheduleError> {
        self.initialize_schedules()?;
        let mut failures = Failures::default();
        self.run_lifecycle(false, &mut failures)?;
        let epoch = raw::epoch(&self.world);
        let restored = std::mem::replace(&mut self.presented_epoch, epoch) != epoch;
        let alpha = ((self.accumulator as f64 / STEP as f64) as f32).min(1.0_f32.next_down());
        self.set(FrameTime { delta: elapsed, alpha, restored });
        failures.collect(self.frame.run(&mut self.world))?;
        #[cfg(feature = "inspect")]
        self.answer_inspector();
        failures.into_result()
    }

    /// Starts the world if it hasn't started. Before a tick, also makes the changes of state that are due.
    #[inline]
    fn run_lifecycle(&mut self, is_tick: bool, failures: &mut Failures) -> Result<(), ScheduleError> {
        let Some(lifecycle) = &mut self.lifecycle else { return Ok(()) };
        let epoch = raw::epoch(&self.world);
        let host = &mut Host { world: &mut self.world, tick: &mut self.tick, failures };
        lifecycle.initialize(host.world)?;
        lifecycle.start(host)?;
        if is_tick {
            lifecycle.change_states(host)?;
        }
        if raw::epoch(&self.world) == epoch {
            return Ok(());
        }
        // A system has restored or replaced the world.
        lifecycle.initialize(&mut self.world)?;
        self.initialize_schedules()
    }

    /// Registers the readers of both schedules, and inserts `Time` and `FrameTime` if a replaced world lacks them.
    #[inline]
    pub(crate) fn initialize_schedules(&mut self) -> Result<(), ScheduleError> {
        self.tick.initialize(&mut self.world)?;
        self.frame.initialize(&mut self.world)?;
        let current = self.world.get_resource();
        let time = self.clock.at_tick(current.map_or(0, Time::tick));
        if current != Some(&time) {
            self.set(time);
        }
        if !self.world.contains_resource::<FrameTime>() {
            self.set(FrameTime::default());
        }
        Ok(())
    }

    /// Overwrites the resource in place if it exists, so that a steady tick allocates nothing.
    fn set<R: Resource>(&mut self, value: R) {
        match self.world.get_resource_mut() {
            Some(old) => *old = value,
            None => self.world.insert_resource(value),
        }
    }
}

impl Default for Runtime {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}
