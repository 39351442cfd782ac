//! `each`, and the traits that turn a function of one entity into a loop over rows. `each_system` runs that loop.

use crate::param::{Commands, Context, EventWriter, RowCommands, SystemParam};
use ecs_core::__private::for_tuples;
use ecs_core::raw::{QueryCache, Span};
use ecs_core::{Component, Indexed, Links, Lookup, Query, QueryData, QueryFilter, ReadOnlyQueryData, Res, Resource};
use std::marker::PhantomData;

/// Makes a system of a function of one entity. The schedule vectorises it, spreads it over threads
/// and fuses it with its neighbours.
///
/// The function may take query data (but not `Has`), `Res`, one [`Commands`], [`EventWriter`], `Links`, and a
/// read-only `Query`, a [`Via`](crate::Via) or a `Lookup` of components that it doesn't write.
///
/// The effect is that of a serial loop in row order, the order of commands and events included. `Commands` holds only
/// the commands of the current entity.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Velocity(f32);
/// # #[derive(Component)] struct Frozen;
/// fn movement(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
///     position.0 += velocity.0 * time.delta_secs();
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Time::new(10.0));
/// let ship = world.spawn((Position(0.0), Velocity(20.0)));
/// run_once(&mut world, each(movement).filter::<Without<Frozen>>())?;
/// assert_eq!(world.get::<Position>(ship).unwrap().0, 2.0);
/// # Ok::<(), ScheduleError>(())
/// ```
pub fn each<Signature, F: RowFunction<Signature>>(function: F) -> Each<Signature, F> {
    let () = F::Data::CHECK;
    Each { function, types: PhantomData }
}

/// The result of [`each`].
#[must_use = "add it to a schedule"]
pub struct Each<Signature, F, Filter = ()> {
    pub(crate) function: F,
    types: PhantomData<fn() -> (Signature, Filter)>,
}

impl<Signature, F, Filter: QueryFilter> Each<Signature, F, Filter> {
    /// Narrows the entities that the function is called for.
    pub fn filter<G: QueryFilter>(self) -> Each<Signature, F, Filter::And<G>> {
        Each { function: self.function, types: PhantomData }
    }
}

impl<Signature, F, Filter> std::fmt::Debug for Each<Signature, F, Filter> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "each({})", std::any::type_name::<F>())
    }
}

pub type Item<'w, D> = <<D as QueryData>::At<'w> as QueryData>::Item;

/// A parameter of a function of one entity: something from its row, or something shared by all
/// rows. `Kind` tells the two apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be a parameter of an `each` function",
    note = "it takes `&T`, `&mut T`, `Entity` and other query data, `Res`, `Commands`, `EventWriter`, `Lookup`, `Links`, `Via` and a read-only `Query`"
)]
pub trait RowParam<Kind> {
    /// What the parameter adds to the row query, or `()`.
    type Data: QueryData;
    /// What is fetched once for a span, or `()`. Tasks fetch it at the same time, each from a state of its own, and
    /// those that `RowSystem::prepare` adds are not registered at once. So:
    /// - `fetch` must only read the world.
    /// - `State::register` must store nothing in the state, which rules out `EventReader` and `Removed`.
    type Shared: SystemParam;
    type Item<'r>;

    /// The argument for one call of the function, or `None` to skip the row.
    fn item<'r, 'w: 'r>(
        row: Item<'r, Self::Data>,
        shared: &'r mut <Self::Shared as SystemParam>::Item<'w>,
    ) -> Option<Self::Item<'r>>;
}

pub enum FromRow {}
pub enum Shared {}

impl<D: QueryData> RowParam<FromRow> for D {
    type Data = D;
    type Shared = ();
    type Item<'r> = Item<'r, D>;

    #[inline(always)]
    fn item<'r, 'w: 'r>(row: Item<'r, D>, _shared: &'r mut ()) -> Option<Item<'r, D>> {
        Some(row)
    }
}

macro_rules! shared_param {
    ($([$($generics:tt)*] $param:ty, |$shared:ident| $reborrow:expr;)*) => {$(
        impl<$($generics)*> RowParam<Shared> for $param {
            type Data = ();
            type Shared = Self;
            type Item<'r> = <Self as SystemParam>::Item<'r>;

            #[inline(always)]
            fn item<'r, 'w: 'r>((): (), $shared: &'r mut <Self as SystemParam>::Item<'w>) -> Option<Self::Item<'r>> {
                Some($reborrow)
            }
        }
    )*};
}

shared_param! {
    [R: Resource] Res<'_, R>, |resource| *resource;
    [R: Resource] Option<Res<'_, R>>, |resource| *resource;
    [T: Indexed] Lookup<'_, T>, |lookup| *lookup;
    [T: Component] Links<'_, T>, |links| *links;
    [D: ReadOnlyQueryData, F: QueryFilter] Query<'_, D, F>, |query| *query;
    [E: Send + Sync + 'static] EventWriter<'_, E>, |events| EventWriter(events.0);
}

impl RowParam<Shared> for Commands<'_> {
    type Data = ();
    type Shared = &'static mut RowCommands;
    type Item<'r> = Commands<'r>;

    #[inline(always)]
    fn item<'r, 'w: 'r>((): (), buffers: &'r mut &'w mut RowCommands) -> Option<Commands<'r>> {
        Some(buffers.next_row())
    }
}

/// A function of one entity.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of one entity",
    note = "it must be `Fn + Send + Sync`, return `()`, and take up to 16 of: query data but `Has`, `Res`, `Commands`, `EventWriter`, `Lookup`, `Links`, `Via`, a read-only `Query`",
    note = "in `Via<R, D>`, `R` must be a relation and `D` read-only"
)]
pub trait RowFunction<Signature>: Send + Sync + 'static {
    type Data: QueryData + 'static;
    type Shared: SystemParam;

    /// Calls the function for each row of `span`.
    ///
    /// # Safety
    /// - *Fresh*: `rows` was refreshed through `context.cell`.
    /// - *No self-conflict*: `Access::query::<Self::Data, Filter>()` has no `own_conflict`, and none with `shared`.
    /// - *Row access*: during the call, whatever conflicts with that access is confined to other spans of the
    ///   `WorldCell::cut` that gave `span`.
    /// - *Prepared*: if those spans run on other threads, `WorldCell::prepare_spans` was called for each query.
    unsafe fn call_for_rows<'w, Filter: QueryFilter>(
        &self,
        rows: &'w QueryCache<Self::Data, Filter>,
        span: Span,
        context: Context<'w>,
        shared: <Self::Shared as SystemParam>::Item<'w>,
    );
}

macro_rules! row_function {
    ($($param:ident $index:tt)*) => {
        row_function!(@kinds [] [$($param $index)*] K0 K1 K2 K3 K4 K5 K6 K7 K8 K9 K10 K11 K12 K13 K14 K15);
    };
    (@kinds [$($done:tt)*] [$param:ident $index:tt $($rest:tt)*] $kind:ident $($kinds:ident)*) => {
        row_function!(@kinds [$($done)* $param $index $kind] [$($rest)*] $($kinds)*);
    };
    (@kinds [$($param:ident $index:tt $kind:ident)*] [] $($unused:ident)*) => {
        impl<F, $($kind, $param: RowParam<$kind, Data: 'static>),*> RowFunction<(fn($($param),*), $($kind,)*)> for F
        where
            F: Send + Sync + 'static,
            // The first bound infers the parameters, and the second lets them borrow for any time.
            for<'f> &'f F: Fn($($param),*) + Fn($($param::Item<'_>),*),
        {
            type Data = ($($param::Data,)*);
            type Shared = ($($param::Shared,)*);

            #[inline(always)]
            unsafe fn call_for_rows<'w, Filter: QueryFilter>(
                &self,
                rows: &'w QueryCache<Self::Data, Filter>,
                span: Span,
                context: Context<'w>,
                shared: <Self::Shared as SystemParam>::Item<'w>,
            ) {
                #[inline(always)]
                fn call<$($param),*>(f: impl Fn($($param),*), _params: ($(Option<$param>,)*)) -> Option<()> {
                    f($(_params.$index?),*);
                    Some(())
                }
                // The shared parameters go through the fold by value, which keeps them in registers.
                // SAFETY: *Fresh*, *No self-conflict*, *Row access* and *Prepared* are what `fold_rows` requires, and
                // no item outlives its `call`. `shorten` goes from `'w` to the borrow of `_shared`, which ends within
                // that `call`.
                unsafe {
                    context.cell.fold_rows(rows, span, context.stamps, shared, #[inline(always)] move |mut _shared, _row| {
                        call(self, ($($param::item(shorten::<$param::Data>(_row.$index), &mut _shared.$index),)*));
                        _shared
                    });
                }
            }
        }
    };
}
for_tuples!(row_function);

/// Shortens the lifetime of a query item, which the compiler can't do through an associated type.
///
/// # Safety
/// - `'short` ends no later than `'long`.
#[inline(always)]
unsafe fn shorten<'long, 'short, D: QueryData>(item: Item<'long, D>) -> Item<'short, D> {
    // SAFETY: the two types differ only in a lifetime, so they have one layout. `'short` ends no later than `'long`, so
    // the borrow stays valid. `ManuallyDrop` leaves the copy as the only owner.
    unsafe { std::mem::transmute_copy(&std::mem::ManuallyDrop::new(item)) }
}
