//! `each`, and the traits that turn a function of one entity into a loop over rows. `each_system` runs that loop.

use crate::param::{Commands, Context, EventWriter, Local, RowCommands, Single, Spawner, SystemParam};
use crate::system::Output;
use ecs_core::__private::for_tuples;
use ecs_core::raw::{QueryCache, Span};
use ecs_core::{
    Component, Indexed, Links, Lookup, Query, QueryData, QueryFilter, ReadOnlyQueryData, Res, ResMut, Resource,
};
use std::marker::PhantomData;
use std::mem::needs_drop;

/// Makes a system of a function of one entity. The schedule vectorises it, spreads it over threads
/// and fuses it with its neighbours.
///
/// The function may take query data, `Res`, [`Single`], one [`Commands`], [`EventWriter`], `Links`, a struct that
/// derives `SystemParam`, and a read-only `Query`, a [`Via`](crate::Via) or a `Lookup` of components that it doesn't
/// write. With `ResMut`, [`Local`], [`Spawner`] or anything else that all rows write to, it runs on one thread and
/// isn't fused.
///
/// It may return a `Result`. The other rows still run, and the system fails with the first error, its entity and a
/// count.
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
    note = "it takes query data, `Res`, `ResMut`, `Single`, `Local`, `Commands`, `Spawner`, `EventWriter`, `Lookup`, `Links`, `Via`, a read-only `Query`, and structs that derive `SystemParam`"
)]
pub trait RowParam<Kind> {
    /// What the parameter adds to the row query, or `()`.
    type Data: QueryData;
    /// What is fetched once for a span, or `()`.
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
pub enum Copied {}

/// Most query data is its own item. `Has` and `AnyOf` wrap theirs.
impl<D: QueryData> RowParam<FromRow> for D
where
    for<'r> D::At<'r>: From<Item<'r, D>>,
{
    type Data = D;
    type Shared = ();
    type Item<'r> = D::At<'r>;

    #[inline(always)]
    fn item<'r, 'w: 'r>(row: Item<'r, D>, _shared: &'r mut ()) -> Option<D::At<'r>> {
        Some(row.into())
    }
}

/// A parameter whose parts aren't known here, so that each row gets a bitwise copy of it: a `Single`, or a struct that
/// derives `SystemParam`.
pub trait CopiedParam: SystemParam {}

impl<'a, D: QueryData, F: QueryFilter> CopiedParam for Single<'a, D, F> where Self: SystemParam {}
impl<D: QueryData, F: QueryFilter> CopiedParam for Option<Single<'_, D, F>> {}

#[diagnostic::do_not_recommend]
impl<P: CopiedParam> RowParam<Copied> for P {
    type Data = ();
    type Shared = P;
    type Item<'r> = P::Item<'r>;

    #[inline(always)]
    fn item<'r, 'w: 'r>((): (), shared: &'r mut P::Item<'w>) -> Option<P::Item<'r>> {
        // How often the original is dropped depends on how the rows are split, so no `drop` may show it.
        const { assert!(!needs_drop::<P::Item<'r>>(), "a parameter of an `each` function can't implement `Drop`") };
        // SAFETY: the two types differ only in a lifetime, which gets no longer. The item needs no drop, so by the
        // contract of `SystemParam` the copy is a reborrow, and `shared` stays borrowed for `'r`.
        Some(unsafe { std::mem::transmute_copy(shared) })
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
    [R: Resource] ResMut<'_, R>, |resource| resource.reborrow();
    [R: Resource] Option<ResMut<'_, R>>, |resource| resource.as_mut().map(ResMut::reborrow);
    [T: Default + Send + 'static] Local<'_, T>, |local| Local(local.0);
    [] Spawner<'_>, |spawner| spawner.reborrow();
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

/// The rows for which a function returned `Err`.
#[derive(Default)]
pub struct RowErrors {
    /// The first one's entity and message.
    pub first: Option<String>,
    pub count: usize,
}

impl RowErrors {
    #[cold]
    fn record<Out: Output>(&mut self, output: Out, row: Item<'_, Out::Row>) {
        self.count += 1;
        if self.first.is_none() {
            self.first = Out::entity_of(row)
                .zip(output.outcome().err())
                .map(|(entity, error)| format!("entity {entity}: {error}"));
        }
    }
}

/// A function of one entity.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of one entity",
    note = "it must be `Fn + Send + Sync`, return `()` or `Result<(), E>`, and take up to 16 of: query data, `Res`, `ResMut`, `Single`, `Local`, `Commands`, `Spawner`, `EventWriter`, `Lookup`, `Links`, `Via`, a read-only `Query`, a derived `SystemParam`",
    note = "each type of yours needs its derive: `Component`, `Resource` or `SystemParam`",
    note = "in `Via<R, D>`, `R` must be a relation and `D` read-only; `On` belongs to an observer, which takes a `Query`"
)]
pub trait RowFunction<Signature>: Send + Sync + 'static {
    type Data: QueryData + 'static;
    type Shared: SystemParam;
    const CAN_FAIL: bool;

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
        errors: &mut RowErrors,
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
        impl<F, Out: Output, $($kind, $param: RowParam<$kind, Data: 'static>),*>
            RowFunction<(fn($($param),*) -> Out, $($kind,)*)> for F
        where
            F: Send + Sync + 'static,
            // The first bound infers the parameters, and the second lets them borrow for any time.
            for<'f> &'f F: Fn($($param),*) -> Out + Fn($($param::Item<'_>),*) -> Out,
        {
            type Data = (($($param::Data,)*), Out::Row);
            type Shared = ($($param::Shared,)*);
            const CAN_FAIL: bool = Out::CAN_FAIL;

            #[inline(always)]
            unsafe fn call_for_rows<'w, Filter: QueryFilter>(
                &self,
                rows: &'w QueryCache<Self::Data, Filter>,
                span: Span,
                context: Context<'w>,
                shared: <Self::Shared as SystemParam>::Item<'w>,
                errors: &mut RowErrors,
            ) {
                #[inline(always)]
                fn call<Out, $($param),*>(
                    f: impl Fn($($param),*) -> Out,
                    _params: ($(Option<$param>,)*),
                ) -> Option<Out> {
                    Some(f($(_params.$index?),*))
                }
                // The shared parameters go through the fold by value, which keeps them in registers.
                // SAFETY: *Fresh*, *No self-conflict*, *Row access* and *Prepared* are what `fold_rows` requires, and
                // no item outlives its `call`. `shorten` goes from `'w` to the borrow of `_shared`, which ends within
                // that `call`.
                unsafe {
                    context.cell.fold_rows(rows, span, context.stamps, shared, #[inline(always)] move |mut _shared, (_row, id)| {
                        let params = ($($param::item(shorten::<$param::Data>(_row.$index), &mut _shared.$index),)*);
                        if let Some(output) = call(self, params).filter(Output::is_err) {
                            errors.record(output, id);
                        }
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
