//! `ParamSet`: conflicting parameters, borrowed one at a time.

use super::{Context, Needs, ReadOnly, State, SystemParam};
use ecs_core::raw::{Access, ColumnBorrows, Reader, WorldCell};
use ecs_core::{CommandBuffer, DynamicQuery, World, WorldError};

/// Up to eight parameters that would conflict, used one at a time through `p0()`, `p1()` and so on.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Health(i32);
/// fn equalise(mut ships: ParamSet<(Query<&Health>, Query<&mut Health>)>) {
///     let best = ships.p0().iter().map(|health| health.0).max().unwrap_or(0);
///     ships.p1().iter_mut().for_each(|health| health.0 = best);
/// }
/// # run_once(&mut World::new(), equalise).unwrap();
/// ```
pub struct ParamSet<'w, T: SystemParam> {
    members: &'w mut T::State,
    context: Context<'w>,
}

impl<T: SystemParam> std::fmt::Debug for ParamSet<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(std::any::type_name::<Self>())
    }
}

/// The states of the members of a `ParamSet`.
pub struct ParamSetState<S>(S);

/// A tuple of up to eight states.
pub trait Members: State {
    /// The access of all members, joined with `Access::or`, so that members don't conflict with one another.
    fn access_in_turn(&self) -> Access;
}

impl<S: Members> State for ParamSetState<S> {
    fn new(dynamic: Option<&DynamicQuery>) -> Self {
        Self(S::new(dynamic))
    }

    fn access(&self) -> Access {
        self.0.access_in_turn()
    }

    fn register(&mut self, world: &mut World, system_reader: &Reader) {
        self.0.register(world, system_reader);
    }

    fn unregister(&mut self) {
        self.0.unregister();
    }

    unsafe fn skips(&mut self, context: Context<'_>) -> bool {
        // SAFETY: `register` and `access` include every member, and `Access::or` keeps a member's `own_conflict`. The
        // members are asked one at a time.
        unsafe { self.0.skips(context) }
    }

    fn list_borrows<'w>(&mut self, cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
        borrows.in_turn(|borrows| self.0.list_borrows(cell, borrows));
    }

    unsafe fn finish(&mut self, cell: WorldCell<'_>) {
        // SAFETY: `register` and `access` include every member, so *Registered* and *Access* hold for each. The members
        // finish one at a time, so their conflicts with one another don't matter.
        unsafe { self.0.finish(cell) }
    }

    fn commands(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer)) {
        self.0.commands(visit);
    }

    fn add_needs(&self, needs: &mut Needs) {
        // `fetch` drops each member once, which may run the user's `drop`.
        needs.one_task = true;
        self.0.add_needs(needs);
    }

    fn shrink(&mut self) {
        self.0.shrink();
    }

    fn discard(&mut self) {
        self.0.discard();
    }
}

impl<S: Members + ReadOnly> ReadOnly for ParamSetState<S> {}

macro_rules! param_sets {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $part:ident $index:tt $method:ident $($rest:tt)*) => {
        param_sets!(@one $($done)* $part $index $method);
        param_sets!([$($done)* $part $index $method] $($rest)*);
    };
    (@one $($part:ident $index:tt $method:ident)*) => {
        impl<$($part: State),*> Members for ($($part,)*) {
            fn access_in_turn(&self) -> Access {
                Access::default()$(.or(self.$index.access()))*
            }
        }

        impl<$($part: SystemParam),*> ParamSet<'_, ($($part,)*)> {$(
            #[doc = concat!("The parameter at position ", stringify!($index), ".")]
            pub fn $method(&mut self) -> $part::Item<'_> {
                // SAFETY: the set is the item of a `fetch` whose *Registered*, *No self-conflict* and *Access* include
                // this member and last while the set lives. The result borrows `self` mutably, so no other member is in
                // use.
                unsafe { $part::fetch(&mut self.members.$index, self.context) }
                    // The set has fetched every member once, so only a `Single` can fail.
                    .unwrap_or_else(|error| panic!("a member of a `ParamSet` changed what another matches: {error}"))
            }
        )*}

        // SAFETY: `access_in_turn` reports every member, and the set lends one member at a time.
        unsafe impl<$($part: SystemParam),*> SystemParam for ParamSet<'_, ($($part,)*)> {
            type State = ParamSetState<($($part::State,)*)>;
            type Item<'w> = ParamSet<'w, ($($part,)*)>;

            unsafe fn fetch<'w>(
                state: &'w mut Self::State,
                context: Context<'w>,
            ) -> Result<Self::Item<'w>, WorldError> {
                let members = &mut state.0;
                // SAFETY: *Registered* and *Access* include each member, and `Access::or` keeps a member's
                // `own_conflict` for *No self-conflict*. Each item is dropped before the next is fetched.
                unsafe { $($part::fetch(&mut members.$index, context)?;)* }
                Ok(ParamSet { members, context })
            }
        }
    };
}
param_sets!([] P0 0 p0 P1 1 p1 P2 2 p2 P3 3 p3 P4 4 p4 P5 5 p5 P6 6 p6 P7 7 p7);
