//! `SystemParam` and `State`, the two traits behind every system parameter, with their impls for tuples and `Local`.

mod deferred;
mod guard;
mod on;
mod set;
mod single;
mod world;

pub use deferred::{Commands, EventWriter, RowCommands, Spawner};
pub use on::{Delivery, On};
pub use set::ParamSet;
pub use single::Single;

use ecs_core::__private::for_tuples;
use ecs_core::raw::{Access, ColumnBorrows, Reader, Stamps, WorldCell};
use ecs_core::{CommandBuffer, DynamicQuery, World, WorldError};
use std::any::TypeId;
use std::ops::{Deref, DerefMut};

/// A parameter of a system.
///
/// | | |
/// |---|---|
/// | data | `Query`, `Tree`, `Lookup`, `Links`, [`Local`], [`ParamSet`] |
/// | data, or an `Option` of it | `Res`, `ResMut`, [`Single`] |
/// | changes | [`Commands`], [`Spawner`] |
/// | messages | [`EventWriter`], `EventReader`, `Removed`, and in an observer [`On`] |
/// | groups | a tuple of up to 16 parameters, or a struct that derives `SystemParam` |
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Health(i32);
/// #[derive(SystemParam)]
/// struct Undertaker<'w> {
///     ships: Query<'w, (Entity, &'w Health)>,
///     commands: Commands<'w>,
/// }
///
/// fn bury(mut undertaker: Undertaker) {
///     for (ship, _) in undertaker.ships.iter().filter(|(_, health)| health.0 <= 0) {
///         undertaker.commands.despawn(ship);
///     }
/// }
///
/// let mut world = World::new();
/// world.spawn(Health(0));
/// run_once(&mut world, bury)?;
/// assert!(world.is_empty());
/// # Ok::<(), ScheduleError>(())
/// ```
///
/// # Safety
/// Implement it only through the derive; its hidden members are not part of the API.
/// - `State::access` reports everything in the world that `fetch`, its item and `State::finish` use.
/// - `State::access` gives the same answer on every call.
/// - The item borrows the world for no longer than `'w`.
/// - If the item needs no drop, it holds only borrows, so a bitwise copy of it is a reborrow.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system parameter",
    note = "ask for components with `Query<..>` or wrap the function in `each(..)`; ask for a resource with `Res<..>`",
    note = "`&mut World` must be a system's only parameter"
)]
pub unsafe trait SystemParam {
    #[doc(hidden)]
    type State: State;
    /// The parameter, borrowing the world for `'w`.
    type Item<'w>;
    /// Whether this is an `On`, or a tuple with one. It only selects the quicker `BatchObserver`.
    #[doc(hidden)]
    const HAS_ON: bool = false;

    /// Borrows the parameter from the world, or fails if, say, a resource is missing.
    ///
    /// # Safety
    /// - *Registered*: `state.register` was called with the world of `context.cell`, in its current `raw::epoch`.
    /// - *No self-conflict*: `state.access()` has no `own_conflict`.
    /// - *Access*: while the item lives, no other code uses the world in a way that conflicts with `state.access()`.
    #[doc(hidden)]
    unsafe fn fetch<'w>(state: &'w mut Self::State, context: Context<'w>) -> Result<Self::Item<'w>, WorldError>;
}

/// The world and the change stamps for one run of one system.
#[derive(Clone, Copy, Debug)]
pub struct Context<'w> {
    pub(crate) cell: WorldCell<'w>,
    pub(crate) stamps: Stamps,
    /// Set for an observer.
    pub(crate) delivery: Option<&'w Delivery<'w>>,
}

/// What the scheduler must know of some parameters, besides their `Access`.
#[derive(Clone, Default)]
pub struct Needs {
    /// Whether the executor must call `State::shrink` after each run.
    pub buffers_events: bool,
    /// Whether an `each` function with these parameters must run in one piece. Otherwise its tasks fetch them at the
    /// same time, each from a state of its own, of which only the first is registered. So this is set unless `fetch`
    /// only reads the world, `register` stores nothing in the state, and the result is the same for any split.
    pub one_task: bool,
    /// The event type of each `On`.
    pub observed: Vec<TypeId>,
}

/// What a parameter keeps between runs.
pub trait State: Send + 'static {
    /// `dynamic` is the query that the system was built around, if any.
    fn new(dynamic: Option<&DynamicQuery>) -> Self
    where
        Self: Sized;

    /// What the parameter borrows. The planner keeps systems whose accesses conflict apart.
    fn access(&self) -> Access {
        Access::default()
    }

    /// Called before the first run on a world, and after a restore. A parameter that needs a `Reader` makes a sibling
    /// of `system_reader`.
    fn register(&mut self, _world: &mut World, _system_reader: &Reader) {}

    /// Drops the `Reader` that `register` made, so that no world keeps events for it.
    fn unregister(&mut self) {}

    /// Whether the system is to be skipped, without an error. It is asked before any parameter is fetched, since a
    /// fetch may mark a row changed.
    ///
    /// # Safety
    /// - *Registered*, *No self-conflict* and *Access* of `SystemParam::fetch` hold during the call.
    #[inline(always)]
    unsafe fn skips(&mut self, _context: Context<'_>) -> bool
    where
        Self: Sized,
    {
        false
    }

    /// Adds the columns that the parameter borrows, for the borrow check of debug builds.
    fn list_borrows<'w>(&mut self, _cell: WorldCell<'w>, _borrows: &mut ColumnBorrows<'w>) {}

    /// Publishes what the run has buffered, such as events.
    ///
    /// # Safety
    /// - *Registered*: `register` was called with the world of `cell`, in its current `raw::epoch`.
    /// - *Access*: during the call, no other code uses the world in a way that conflicts with `self.access()`.
    unsafe fn finish(&mut self, _cell: WorldCell<'_>) {}

    /// Visits each command buffer, in the order in which they apply.
    fn commands(&mut self, _visit: &mut dyn FnMut(&mut CommandBuffer)) {}

    /// Adds to `needs`. It gives the same answer on every call.
    fn add_needs(&self, needs: &mut Needs);

    /// Called after each run, skipped or not, to give back the memory of an earlier burst of events.
    fn shrink(&mut self) {}

    /// Drops the events that a panicking run left unsent. Must not panic.
    fn discard(&mut self) {}
}

/// The state of a parameter that changes nothing in the world.
#[diagnostic::on_unimplemented(message = "a run condition may only read", note = "move the write into a system")]
pub trait ReadOnly: State {}

macro_rules! tuple_param {
    ($($part:ident $index:tt)*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($part: State),*> State for ($($part,)*) {
            fn new(dynamic: Option<&DynamicQuery>) -> Self {
                ($($part::new(dynamic),)*)
            }

            fn access(&self) -> Access {
                Access::default()$(.and(self.$index.access()))*
            }

            fn register(&mut self, world: &mut World, system_reader: &Reader) {
                $(self.$index.register(world, system_reader);)*
            }

            fn unregister(&mut self) {
                $(self.$index.unregister();)*
            }

            #[inline(always)]
            unsafe fn skips(&mut self, context: Context<'_>) -> bool {
                // SAFETY: `register` and `access` of the tuple include each part, so the conditions hold for each.
                unsafe { false $(|| self.$index.skips(context))* }
            }

            fn list_borrows<'w>(&mut self, cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
                $(self.$index.list_borrows(cell, borrows);)*
            }

            #[inline]
            unsafe fn finish(&mut self, cell: WorldCell<'_>) {
                // SAFETY: `register` and `access` of the tuple include each part, so *Registered* and *Access* hold for
                // each. The parts finish one at a time.
                unsafe { $(self.$index.finish(cell);)* }
            }

            fn commands(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer)) {
                $(self.$index.commands(visit);)*
            }

            fn add_needs(&self, needs: &mut Needs) {
                $(self.$index.add_needs(needs);)*
            }

            fn shrink(&mut self) {
                $(self.$index.shrink();)*
            }

            fn discard(&mut self) {
                $(self.$index.discard();)*
            }
        }

        impl<$($part: ReadOnly),*> ReadOnly for ($($part,)*) {}

        #[allow(unused_variables, unused_unsafe, reason = "for the empty tuple")]
        // SAFETY: `access` of the tuple joins that of every part with `Access::and`, and `fetch` uses only the parts.
        unsafe impl<$($part: SystemParam),*> SystemParam for ($($part,)*) {
            type State = ($($part::State,)*);
            type Item<'w> = ($($part::Item<'w>,)*);
            const HAS_ON: bool = false $(|| $part::HAS_ON)*;

            #[inline(always)]
            unsafe fn fetch<'w>(
                state: &'w mut Self::State,
                context: Context<'w>,
            ) -> Result<Self::Item<'w>, WorldError> {
                // SAFETY: `register` and `access` of the tuple include each part, so *Registered* and *Access* hold for
                // each. A conflict between parts would be an `own_conflict`, which *No self-conflict* rules out.
                unsafe { Ok(($($part::fetch(&mut state.$index, context)?,)*)) }
            }
        }
    };
}
for_tuples!(tuple_param);

/// A value that one system keeps between runs, starting from its default. It is not rolled back.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Resource)] struct Frames(u32);
/// fn count(mut runs: Local<u32>, mut frames: ResMut<Frames>) {
///     *runs += 1;
///     frames.0 = *runs;
/// }
///
/// let (mut world, mut schedule) = (World::new(), Schedule::new());
/// world.insert_resource(Frames(0));
/// schedule.add_systems(count).run(&mut world)?;
/// schedule.run(&mut world)?;
/// assert_eq!(world.resource::<Frames>().0, 2);
/// # Ok::<(), ScheduleError>(())
/// ```
#[derive(Debug)]
pub struct Local<'w, T>(pub(crate) &'w mut T);

impl<T> Deref for Local<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Local<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

pub struct LocalState<T>(T);

impl<T: Default + Send + 'static> State for LocalState<T> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self(T::default())
    }

    fn add_needs(&self, needs: &mut Needs) {
        needs.one_task = true;
    }
}

impl<T: Default + Send + 'static> ReadOnly for LocalState<T> {}

// SAFETY: `fetch` borrows only the state, and nothing from the world.
unsafe impl<T: Default + Send + 'static> SystemParam for Local<'_, T> {
    type State = LocalState<T>;
    type Item<'w> = Local<'w, T>;

    #[inline]
    unsafe fn fetch<'w>(state: &'w mut Self::State, _context: Context<'w>) -> Result<Local<'w, T>, WorldError> {
        Ok(Local(&mut state.0))
    }
}
