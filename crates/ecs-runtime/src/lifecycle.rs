//! `Lifecycle`: what runs between ticks, which is start-up and changes of state.

use crate::states::{AnyStateMachine, Host, StateMachine};
use ecs_core::raw::{self, Started};
use ecs_core::{Resource, Time, World};
use ecs_schedule::__private::SideSchedule;
use ecs_schedule::{ScheduleError, Systems};
use std::any::Any;

#[derive(Debug, Default)]
pub struct Lifecycle {
    on_start: Option<SideSchedule>,
    /// In the order in which their states were first named, which is the order of their changes.
    machines: Vec<Box<dyn AnyStateMachine>>,
}

impl Lifecycle {
    #[inline]
    pub fn add_start_systems(&mut self, systems: Systems) {
        self.on_start.get_or_insert_default().0.add_systems(systems);
    }

    pub fn machine<S: Resource + Clone + PartialEq>(&mut self) -> &mut StateMachine<S> {
        let is_for_s = |machine: &dyn Any| machine.is::<StateMachine<S>>();
        let index = self.machines.iter().position(|machine| is_for_s(&**machine)).unwrap_or_else(|| {
            self.machines.push(Box::new(StateMachine::<S>::new()));
            self.machines.len() - 1
        });
        <dyn Any>::downcast_mut(&mut *self.machines[index]).expect("it was just found")
    }

    #[inline]
    pub fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleError> {
        self.machines.iter_mut().try_for_each(|machine| machine.initialize(world))
    }

    /// See `AnyStateMachine::schedules`. The start-up systems have no progress to keep, as they run once.
    #[cfg(feature = "save")]
    pub fn schedules(&self) -> impl Iterator<Item = (&'static str, &ecs_schedule::Schedule)> {
        self.machines.iter().flat_map(|machine| machine.schedules())
    }

    /// Runs the start-up systems and enters the first states, unless the world shows that this is done.
    #[inline]
    pub fn start(&mut self, host: &mut Host<'_>) -> Result<(), ScheduleError> {
        // A world that has ticked has started, even if its game had no start-up systems when it was saved.
        if let Some(on_start) = &mut self.on_start
            && host.world.get_resource().is_none_or(|time: &Time| time.tick() == 0)
            && !host.world.contains_resource::<Started>()
        {
            on_start.0.initialize(host.world)?;
            // Before, for a snapshot that the systems take and for a panic; after, in case they replace the world.
            host.world.insert_resource(Started);
            host.run(on_start)?;
            host.world.insert_resource(Started);
            on_start.unregister();
        }
        self.machines.iter_mut().try_for_each(|machine| machine.enter_first(host))
    }

    #[inline]
    pub fn change_states(&mut self, host: &mut Host<'_>) -> Result<(), ScheduleError> {
        let epoch = raw::epoch(host.world);
        self.machines.iter_mut().for_each(|machine| machine.note_change(host.world));
        for machine in &mut self.machines {
            // After a system has restored or replaced the world, what was noted no longer applies.
            if raw::epoch(host.world) == epoch {
                machine.change(host)?;
            }
        }
        Ok(())
    }
}
