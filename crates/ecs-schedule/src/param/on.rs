//! `On`: the parameter that makes a system an observer.

use super::guard::{Guard, GuardingQuery};
use super::{Context, Needs, SystemParam};
use ecs_core::raw::Trigger;
use ecs_core::{Entity, Query, QueryData, QueryFilter, WorldError};
use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The first parameter of an [observer](crate::Schedule::observe). It derefs to the event.
///
/// The observer runs only for an entity that a `Query<(), F>` would match. So it doesn't for a disabled one, unless `F`
/// has `Allow<Disabled>`. `Added` and `Changed` count from the observer's last call, whichever entity that was for.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Health(i32);
/// struct Damage { amount: i32 }
///
/// fn hurt(hit: On<Damage>, mut health: Query<&mut Health>) -> Result<(), WorldError> {
///     health.get_mut(hit.entity())?.0 -= hit.amount;
///     Ok(())
/// }
///
/// let mut world = World::new();
/// let ship = world.spawn(Health(10));
/// world.trigger(ship, Damage { amount: 3 });
/// Schedule::new().observe(hurt).run(&mut world)?;
/// assert_eq!(world.get::<Health>(ship).unwrap().0, 7);
/// # Ok::<(), ScheduleError>(())
/// ```
pub struct On<'w, E, F = ()> {
    event: &'w E,
    delivery: &'w Delivery<'w>,
    filter: PhantomData<fn() -> F>,
}

/// One call of one observer.
#[derive(Debug)]
pub struct Delivery<'w> {
    event: &'w (dyn Any + Send + Sync),
    /// The type of `event`, which saves a virtual call.
    type_id: TypeId,
    original_entity: Entity,
    /// `original_entity`, or the ancestor that the event has reached.
    entity: Entity,
    propagates: AtomicBool,
}

impl<'w> Delivery<'w> {
    /// `trigger` is as a `TriggerRun` of `ecs-core` gave it, so its `type_id` is that of its event.
    #[inline(always)]
    pub(crate) fn new(trigger: &Trigger<'w>, entity: Entity) -> Self {
        let &Trigger { event, type_id, entity: original_entity, .. } = trigger;
        Self { event, type_id, original_entity, entity, propagates: AtomicBool::new(false) }
    }

    /// Whether the observer called `On::propagate`.
    #[inline(always)]
    pub fn propagates(&self) -> bool {
        self.propagates.load(Relaxed)
    }
}

impl<'w, E, F> On<'w, E, F> {
    /// The event.
    #[inline]
    pub fn event(&self) -> &'w E {
        self.event
    }

    /// The entity that the observer runs for.
    #[inline]
    pub fn entity(&self) -> Entity {
        self.delivery.entity
    }

    /// The entity that the event was triggered on. After [`propagate`](Self::propagate), it is a descendant of
    /// [`entity`](Self::entity).
    #[inline]
    pub fn original_entity(&self) -> Entity {
        self.delivery.original_entity
    }

    /// Passes the event on to the entity's present parent, once the entity's other observers have run.
    #[inline]
    pub fn propagate(&self) {
        self.delivery.propagates.store(true, Relaxed);
    }
}

impl<E, F> Deref for On<'_, E, F> {
    type Target = E;

    #[inline(always)]
    fn deref(&self) -> &E {
        self.event
    }
}

impl<E: fmt::Debug, F> fmt::Debug for On<'_, E, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("On").field("entity", &self.entity()).field("event", self.event).finish()
    }
}

pub struct TargetMatches<E>(PhantomData<fn() -> E>);

impl<E: 'static> Guard for TargetMatches<E> {
    #[inline(always)]
    fn skips<D: QueryData, F: QueryFilter>(query: Query<'_, D, F>, context: Context<'_>) -> bool {
        context.delivery.is_none_or(|delivery| !query.contains(delivery.entity))
    }

    fn add_needs(needs: &mut Needs) {
        needs.observed.push(TypeId::of::<E>());
    }
}

// SAFETY: `fetch` borrows only the `Delivery`, and nothing from the world.
unsafe impl<E: Send + Sync + 'static, F: QueryFilter> SystemParam for On<'_, E, F> {
    type State = GuardingQuery<(), F, TargetMatches<E>>;
    type Item<'w> = On<'w, E, F>;
    const HAS_ON: bool = true;

    #[inline(always)]
    unsafe fn fetch<'w>(_state: &'w mut Self::State, context: Context<'w>) -> Result<On<'w, E, F>, WorldError> {
        let delivery = context.delivery.expect("`TargetMatches` skips a system that has no trigger");
        assert!(delivery.type_id == TypeId::of::<E>(), "an observer runs only for its own type of event");
        // SAFETY: `type_id` is the type of `event`, which so is an `E`.
        let event = unsafe { &*std::ptr::from_ref(delivery.event).cast::<E>() };
        Ok(On { event, delivery, filter: PhantomData })
    }
}
