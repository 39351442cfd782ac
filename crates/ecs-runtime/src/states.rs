//! `StateMachine`: the enter and exit systems of one state. The state itself is in the world, so it rolls back.

use crate::failures::Failures;
use ecs_core::raw::{self, EnteredState, NextState};
use ecs_core::{Allow, DespawnOnExit, Disabled, Entity, Query, Res, Resource, World};
use ecs_schedule::__private::SideSchedule;
use ecs_schedule::{Commands, Schedule, ScheduleError, Systems};
use std::any::{Any, type_name};
use std::fmt;

/// What a `StateMachine` runs its systems with.
pub struct Host<'a> {
    pub world: &'a mut World,
    /// The tick schedule, which has the observers.
    pub tick: &'a mut Schedule,
    pub failures: &'a mut Failures,
}

impl Host<'_> {
    #[inline]
    pub fn run(&mut self, schedule: &mut SideSchedule) -> Result<(), ScheduleError> {
        self.failures.collect(schedule.run(self.tick, self.world))
    }
}

/// A `StateMachine` of any state.
pub trait AnyStateMachine: Any + Send + fmt::Debug {
    /// Checks the plans and registers their readers. A world that lacks the state gets the first value.
    fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleError>;

    /// The enter and exit schedules, each with what goes before the names of its systems in a save.
    #[cfg(feature = "save")]
    fn schedules(&self) -> Vec<(&'static str, &Schedule)>;

    /// Enters the state, unless the world has entered one.
    fn enter_first(&mut self, host: &mut Host<'_>) -> Result<(), ScheduleError>;

    /// Notes the change that is due. Every machine does so before any `change`, so that what an enter system sets waits
    /// for the next tick, whichever state it is. `NextState` stays until then, for a snapshot or a panic on the way.
    fn note_change(&mut self, world: &mut World);

    /// Makes the change that `note_change` found.
    fn change(&mut self, host: &mut Host<'_>) -> Result<(), ScheduleError>;
}

pub struct StateMachine<S> {
    /// `None` until `add_state`.
    first: Option<S>,
    pub on_enter: ByState<S>,
    pub on_exit: ByState<S>,
    despawn: SideSchedule,
    /// The old state and the new one, between `note_change` and `change`.
    change: Option<(S, S)>,
}

/// A schedule for each value of a state that has systems.
pub struct ByState<S>(Vec<(S, SideSchedule)>);

impl<S: PartialEq> ByState<S> {
    pub fn add(&mut self, state: S, systems: Systems) {
        let index = self.0.iter().position(|(known, _)| *known == state).unwrap_or_else(|| {
            self.0.push((state, SideSchedule::default()));
            self.0.len() - 1
        });
        self.0[index].1.0.add_systems(systems);
    }

    fn run(&mut self, state: &S, host: &mut Host<'_>) -> Result<(), ScheduleError> {
        self.0.iter_mut().find(|(known, _)| known == state).map_or(Ok(()), |(_, schedule)| host.run(schedule))
    }
}

fn despawn_on_exit<S: Resource + Clone + PartialEq>(
    holders: Query<(Entity, &DespawnOnExit<S>), Allow<Disabled>>,
    left: Res<EnteredState<S>>,
    mut commands: Commands,
) {
    holders.iter().filter(|(_, state)| state.0 == left.0).for_each(|(holder, _)| commands.despawn(holder));
}

impl<S: Resource + Clone + PartialEq> StateMachine<S> {
    pub fn new() -> Self {
        let (on_enter, on_exit, mut despawn) = (ByState(Vec::new()), ByState(Vec::new()), SideSchedule::default());
        despawn.0.add_systems(despawn_on_exit::<S>);
        Self { first: None, on_enter, on_exit, despawn, change: None }
    }

    pub fn set_first(&mut self, first: S, world: &mut World) {
        raw::register_state::<S>(world);
        if !world.contains_resource::<EnteredState<S>>() {
            world.insert_resource(first.clone());
        }
        self.first = Some(first);
    }

    fn enter(&mut self, state: S, host: &mut Host<'_>) -> Result<(), ScheduleError> {
        let (current, entered) = (state.clone(), EnteredState(state.clone()));
        host.world.insert_resource(current);
        host.world.insert_resource(entered);
        self.on_enter.run(&state, host)
    }
}

impl<S: Resource + Clone + PartialEq> AnyStateMachine for StateMachine<S> {
    fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleError> {
        let first = self.first.as_ref().ok_or(ScheduleError::UnknownState { state: type_name::<S>() })?;
        if !world.contains_resource::<S>() {
            world.insert_resource(first.clone());
        }
        raw::register_state::<S>(world);
        self.on_enter.0.iter_mut().chain(&mut self.on_exit.0).try_for_each(|(_, schedule)| schedule.0.initialize(world))
    }

    #[cfg(feature = "save")]
    fn schedules(&self) -> Vec<(&'static str, &Schedule)> {
        let groups = [("enter ", &self.on_enter), ("exit ", &self.on_exit)].into_iter();
        groups.flat_map(|(group, by_state)| by_state.0.iter().map(move |(_, it)| (group, &it.0))).collect()
    }

    fn enter_first(&mut self, host: &mut Host<'_>) -> Result<(), ScheduleError> {
        if host.world.contains_resource::<EnteredState<S>>() {
            return Ok(());
        }
        // A start-up system may have replaced the world.
        self.initialize(host.world)?;
        self.enter(host.world.resource::<S>().clone(), host)
    }

    fn note_change(&mut self, world: &mut World) {
        self.change = None;
        let (Some(EnteredState(entered)), Some(current)) = (world.get_resource(), world.get_resource::<S>()) else {
            return;
        };
        let set = world.get_resource::<NextState<S>>();
        if set.is_none() && current == entered {
            return;
        }
        // A write to the resource itself counts as a `set_state`.
        let (old, new) = (S::clone(entered), set.map_or(current, |next| &next.0).clone());
        if current != entered {
            world.insert_resource(old.clone());
            world.set_state(new.clone());
        }
        if old == new {
            world.remove_resource::<NextState<S>>();
        } else {
            self.change = Some((old, new));
        }
    }

    fn change(&mut self, host: &mut Host<'_>) -> Result<(), ScheduleError> {
        let Some((old, new)) = self.change.take() else { return Ok(()) };
        self.on_exit.run(&old, host)?;
        if host.world.contains_resource::<EnteredState<S>>() {
            host.run(&mut self.despawn)?;
        }
        if host.world.get_resource::<NextState<S>>().is_some_and(|next| next.0 == new) {
            host.world.remove_resource::<NextState<S>>();
        }
        self.enter(new, host)
    }
}

impl<S> fmt::Debug for StateMachine<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(type_name::<Self>())
    }
}
