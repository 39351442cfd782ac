//! The methods of `World` for events, triggers and removals.

use super::World;
use crate::base::panics::DeferredPanic;
use crate::component::Component;
use crate::entity::Entity;
use crate::state::events::Backlog;
use crate::state::time::Time;
use crate::state::triggers::OwnedTrigger;

impl World {
    /// Sends `event` to every reader of `E`.
    pub fn write_event<E: Send + Sync + 'static>(&mut self, event: E) {
        let tick = self.tick();
        self.events.get_or_create::<E, E>().write(core::iter::once(event), tick);
    }

    /// Runs the observers of `E` for `entity`, at the start of a schedule's next run. Until then the trigger is part of
    /// the world, and of its snapshots.
    pub fn trigger<E: Send + Sync + 'static>(&mut self, entity: Entity, event: E) {
        self.triggers.push_waiting((entity, event).shared());
    }

    /// Sets how many unread events of type `E` are kept. A reader further behind loses the oldest.
    /// The default is [`DEFAULT_EVENT_LIMIT`](crate::DEFAULT_EVENT_LIMIT).
    pub fn set_event_limit<E: Send + Sync + 'static>(&mut self, limit: usize) {
        self.events.get_or_create::<E, E>().set_limit(limit);
    }

    /// Like [`set_event_limit`](Self::set_event_limit), for [`Removed<T>`](crate::Removed).
    pub fn set_removed_limit<T: Component>(&mut self, limit: usize) {
        self.removals.get_or_create::<T, Entity>().set_limit(limit);
    }

    pub(crate) fn tick(&self) -> u64 {
        self.get_resource().map_or(0, Time::tick)
    }

    /// After a run of a schedule, frees the events that have been read and command memory that is no longer used.
    #[inline]
    pub(crate) fn free_after_run(&mut self, backlog: Backlog) {
        self.hook_commands.end_round();
        if !self.events.is_empty() || !self.removals.is_empty() || !self.followers.removals.is_empty() {
            self.trim_channels(backlog);
        }
    }

    fn trim_channels(&mut self, backlog: Backlog) {
        let backlog = if self.bookmarks.has_simulation() { backlog } else { Backlog::Release };
        DeferredPanic::defer(|panics| {
            self.events.trim(backlog, panics);
            self.removals.trim(Backlog::Release, panics);
            self.followers.removals.trim(Backlog::Release, panics);
        });
    }
}
