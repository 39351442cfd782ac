//! `Triggers`: what one run of a schedule does with the triggers that it meets.

use crate::error::{ScheduleError, SystemError};
use crate::system_list::Systems;
use ecs_core::__private::saving::SystemReaders;
use ecs_core::raw;
use ecs_core::{Applied, CommandBuffer, World};

/// How many triggers may follow from one, unless [`Schedule::set_trigger_limit`](crate::Schedule::set_trigger_limit) is
/// called.
pub const DEFAULT_TRIGGER_LIMIT: usize = 1 << 20;

/// The observers of a schedule. This is a trait so that a program without observers doesn't compile their runner.
pub trait Observers: Send {
    fn add(&mut self, observers: Systems);

    /// Checks the observers and registers them with `world`, unless that is already done.
    fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleError>;

    /// Applies `commands`. For each trigger among them, runs its observers and those of the triggers that follow from
    /// it.
    fn apply(
        &mut self,
        commands: &mut CommandBuffer,
        world: &mut World,
        policy: Policy,
        errors: &mut Vec<SystemError>,
    ) -> Applied;

    /// Reports the failures that `apply` has only counted.
    fn end_run(&mut self, world: &World, errors: &mut Vec<SystemError>);

    /// Drops what a panicking run left pending.
    fn discard(&mut self);

    /// See `RunnerList::set_reader`.
    fn set_reader(&mut self, reader: raw::Reader);

    /// See `RunnerList::readers`.
    fn readers(&self) -> Vec<(String, SystemReaders<'_>)>;
}

#[derive(Clone, Copy)]
pub struct Policy {
    /// How many triggers may follow from one.
    pub limit: usize,
    /// Whether a trigger without observers is dropped. Otherwise it is left for the next step of the simulation.
    pub drops_unobserved: bool,
}

pub struct Triggers<'a> {
    pub observers: &'a mut Option<Box<dyn Observers>>,
    pub policy: Policy,
    /// Whether the run starts with the triggers of `World::trigger`.
    pub takes_waiting: bool,
}

impl Triggers<'_> {
    #[inline]
    pub fn start_run(&mut self, world: &mut World, errors: &mut Vec<SystemError>) {
        self.deliver_kept(if self.takes_waiting { raw::take_triggers } else { raw::take_due_triggers }, world, errors);
    }

    /// Delivers the triggers of the hooks that an exclusive system has set off.
    #[inline]
    pub fn deliver_due(&mut self, world: &mut World, errors: &mut Vec<SystemError>) {
        self.deliver_kept(raw::take_due_triggers, world, errors);
    }

    #[inline(always)]
    fn deliver_kept(
        &mut self,
        take: fn(&mut World) -> Option<CommandBuffer>,
        world: &mut World,
        errors: &mut Vec<SystemError>,
    ) {
        if (self.policy.drops_unobserved || self.observers.is_some())
            && let Some(mut triggers) = take(world)
        {
            self.apply(&mut triggers, world, errors);
        }
    }

    pub fn apply(&mut self, commands: &mut CommandBuffer, world: &mut World, errors: &mut Vec<SystemError>) -> Applied {
        match self.observers {
            Some(observers) => observers.apply(commands, world, self.policy, errors),
            None if self.policy.drops_unobserved => raw::apply_delivering(commands, world, &mut |_, _| true),
            None => commands.apply(world),
        }
    }

    #[inline]
    pub fn end_run(&mut self, world: &World, errors: &mut Vec<SystemError>) {
        if let Some(observers) = self.observers {
            observers.end_run(world, errors);
        }
    }
}
