//! `Trigger`, and `PendingTriggers`: those that a world keeps until a schedule runs their observers.

use crate::base::panics::DeferredPanic;
use crate::entity::Entity;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::{Any, TypeId, type_name};
use core::mem::take;

/// An event on its way to the observers of an entity.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Trigger<'a> {
    /// The entity that the event was triggered on. It may be dead.
    pub entity: Entity,
    /// The event.
    pub event: &'a (dyn Any + Send + Sync),
    /// The event's type.
    pub type_id: TypeId,
    /// The path of the event's type.
    pub name: &'static str,
}

/// A trigger whose command is being applied, and those of the same type whose commands come right after it.
pub trait TriggerRun {
    /// The trigger that is to be delivered.
    fn current(&self) -> Trigger<'_>;

    /// Counts the current trigger as delivered and returns the next, if there is one. Triggers that this doesn't reach
    /// are applied as usual.
    fn advance(&mut self) -> Option<Trigger<'_>>;
}

/// A trigger that owns its event. Most are `(Entity, E)`, which lives in a command and needs no allocation.
pub(crate) trait OwnedTrigger: Send + 'static {
    /// Whether all values of this type have one type of event.
    const IS_TYPED: bool;

    fn borrowed(&self) -> Trigger<'_>;
    fn shared(self) -> SharedTrigger;
}

impl<E: Send + Sync + 'static> OwnedTrigger for (Entity, E) {
    const IS_TYPED: bool = true;

    #[inline(always)]
    fn borrowed(&self) -> Trigger<'_> {
        Trigger { entity: self.0, event: &self.1, type_id: TypeId::of::<E>(), name: type_name::<E>() }
    }

    fn shared(self) -> SharedTrigger {
        SharedTrigger { entity: self.0, event: Arc::new(self.1), name: type_name::<E>() }
    }
}

/// A trigger that snapshots can share, so that events needn't be `Clone`.
#[derive(Clone)]
pub(crate) struct SharedTrigger {
    entity: Entity,
    event: Arc<dyn Any + Send + Sync>,
    name: &'static str,
}

impl OwnedTrigger for SharedTrigger {
    const IS_TYPED: bool = false;

    #[inline]
    fn borrowed(&self) -> Trigger<'_> {
        Trigger { entity: self.entity, event: &*self.event, type_id: (*self.event).type_id(), name: self.name }
    }

    #[inline]
    fn shared(self) -> SharedTrigger {
        self
    }
}

/// The triggers that no schedule has taken yet.
#[derive(Clone, Default)]
pub(crate) struct PendingTriggers {
    /// Those that wait for the start of a run.
    waiting: Vec<SharedTrigger>,
    /// Those whose commands were applied by no schedule, as a hook's are. A run that is under way takes them at once.
    /// Each has the length that `waiting` had when it came.
    due: Vec<(usize, SharedTrigger)>,
}

impl PendingTriggers {
    #[inline]
    pub fn push_waiting(&mut self, trigger: SharedTrigger) {
        self.waiting.push(trigger);
    }

    #[inline]
    pub fn push_due(&mut self, trigger: SharedTrigger) {
        self.due.push((self.waiting.len(), trigger));
    }

    #[inline(always)]
    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.due.is_empty()
    }

    /// All triggers in the order of `drain`, each with whether it is due.
    #[inline]
    pub fn list(&self) -> Vec<(Trigger<'_>, bool)> {
        let (mut list, mut taken) = (Vec::new(), 0);
        for (ahead, due) in self.due.iter().map(|(ahead, it)| (*ahead, Some(it))).chain([(self.waiting.len(), None)]) {
            list.extend(self.waiting[taken..ahead].iter().map(|trigger| (trigger.borrowed(), false)));
            list.extend(due.map(|trigger| (trigger.borrowed(), true)));
            taken = ahead;
        }
        list
    }

    /// Passes the due triggers to `visit` in the order in which they came, along with the waiting ones if `all`.
    pub fn drain(&mut self, all: bool, visit: &mut dyn FnMut(SharedTrigger)) {
        let (mut waiting, mut taken) = (if all { take(&mut self.waiting) } else { Vec::new() }.into_iter(), 0);
        for (ahead, trigger) in take(&mut self.due) {
            waiting.by_ref().take(ahead - taken).for_each(&mut *visit);
            taken = ahead;
            visit(trigger);
        }
        waiting.for_each(visit);
    }
}

impl Drop for PendingTriggers {
    fn drop(&mut self) {
        if !self.is_empty() {
            DeferredPanic::defer(|panics| self.drain(true, &mut |trigger| panics.catch(|| drop(trigger))));
        }
    }
}
