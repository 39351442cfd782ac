//! `QueryFilter`: which rows a typed query yields.

use crate::component::{Component, Identity};
use crate::query::description::{FilterTest, FilterTree, ResolvedTest, Test, all_or_none};
use crate::storage::{ComponentId, Storage};
use core::marker::PhantomData;

/// Narrows a query: [`With`], [`Without`], [`Or`], [`Added`], [`Changed`], or a tuple of up to 16
/// filters, all of which must hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query filter",
    note = "wrap a component in `With`, `Without`, `Added` or `Changed`"
)]
pub trait QueryFilter: sealed::Filter + 'static {
    /// This filter and `G` together.
    type And<G: QueryFilter>: QueryFilter;
}

/// A filter that depends only on which components an entity has.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of `With`, `Without` and `Or` alone",
    note = "`Added` and `Changed` need a reader that remembers: use a `QueryState` or a system's `Query<D, F>`"
)]
pub trait ArchetypeFilter: QueryFilter {}

use sealed::Filter;

mod sealed {
    use super::{FilterTree, ResolvedTest, Storage};

    /// The members of `QueryFilter` that are not part of the API.
    ///
    /// # Safety
    /// Conflicts are found from `describe`, and rows from `join_tests`, so:
    /// - `describe` and `join_tests` join the same tests in the same way.
    /// - `READS_CHANGES` is true if any of those tests reads a change mark, and `NAMES_SPARSE` if any is of a sparse
    ///   component.
    pub unsafe trait Filter {
        /// The id of each component that the filter names.
        type Ids: Copy + Send + Sync + 'static;
        /// Whether some test reads change marks.
        const READS_CHANGES: bool;
        const NAMES_SPARSE: bool;

        fn ids(storage: &Storage) -> Self::Ids;

        /// The filter as plain data.
        fn describe() -> FilterTree;

        /// See `Matcher::join_tests`.
        fn join_tests(ids: &Self::Ids, mask: &impl Fn(ResolvedTest) -> u64) -> u64;
    }
}

#[inline(always)]
fn test_of<T: Component>(test: Test) -> FilterTest {
    FilterTest { test, component: Identity::of::<T>(), is_sparse: T::SPARSE }
}

/// Declares the filter for the `Test` of the same name. Write `Name: ArchetypeFilter` for a test that reads no marks.
macro_rules! component_filter {
    ($(#[$doc:meta])* $name:ident: ArchetypeFilter) => {
        component_filter!($(#[$doc])* $name);
        const _: () = assert!(Test::$name.mark().is_none(), "an `ArchetypeFilter` can't read change marks");
        impl<T: Component> ArchetypeFilter for $name<T> {}
    };
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<fn() -> T>);

        impl<T: Component> QueryFilter for $name<T> {
            type And<G: QueryFilter> = (Self, G);
        }

        // SAFETY: every member uses the one test `Test::$name` of `T`.
        unsafe impl<T: Component> Filter for $name<T> {
            type Ids = ComponentId;
            const READS_CHANGES: bool = Test::$name.mark().is_some();
            const NAMES_SPARSE: bool = T::SPARSE;

            #[inline(always)]
            fn ids(storage: &Storage) -> ComponentId {
                storage.registry().id_of::<T>()
            }

            fn describe() -> FilterTree {
                FilterTree::Test(test_of::<T>(Test::$name))
            }

            #[inline(always)]
            fn join_tests(id: &ComponentId, mask: &impl Fn(ResolvedTest) -> u64) -> u64 {
                mask(ResolvedTest::new(&test_of::<T>(Test::$name), *id))
            }
        }
    };
}

component_filter! {
    /// Keeps the entities that have a `T`, without borrowing it.
    With: ArchetypeFilter
}
component_filter! {
    /// Keeps the entities that have no `T`.
    Without: ArchetypeFilter
}
component_filter! {
    /// Keeps the entities that gained a `T` since the reader last ran.
    Added
}
component_filter! {
    /// Keeps the entities whose `T` was inserted or written since the reader last ran.
    ///
    /// ```
    /// # use ecs_core::*;
    /// # #[derive(Component)] struct Health(i32);
    /// let mut world = World::new();
    /// let ships = world.spawn_batch((0..100).map(Health));
    /// let mut changed = QueryState::<Entity, Changed<Health>>::new();
    /// assert_eq!(changed.query(&mut world).count(), 100);
    ///
    /// world.get_mut::<Health>(ships[7]).unwrap().0 -= 1;
    /// assert!(changed.query(&mut world).iter().eq([ships[7]]));
    /// ```
    Changed
}

/// Keeps the entities that pass any filter in the tuple `T`.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Ship;
/// # #[derive(Component)] struct Station;
/// # #[derive(Component)] struct Wrecked;
/// let mut world = World::new();
/// let (ship, station) = (world.spawn(Ship), world.spawn(Station));
/// world.spawn((Ship, Wrecked));
/// let targets = world.query::<Entity>().filter::<(Or<(With<Ship>, With<Station>)>, Without<Wrecked>)>();
/// assert!(targets.iter().eq([ship, station]));
/// ```
#[derive(Debug)]
pub struct Or<T>(PhantomData<fn() -> T>);

/// Keeps every entity, and names `T`. So `Allow<Disabled>` adds the [`Disabled`](crate::Disabled) entities to a query.
///
/// ```
/// # use ecs_core::*;
/// let mut world = World::new();
/// world.spawn(());
/// world.spawn(Disabled);
/// assert_eq!(world.query::<Entity>().filter::<Allow<Disabled>>().count(), 2);
/// ```
pub type Allow<T> = Or<(With<T>, Without<T>)>;

/// Implements `Filter` for a tuple of filters, combined as in the `FilterTree` variant `$join`. `$if_empty` is the
/// result for the empty tuple.
macro_rules! joined_filter {
    ($this:ty, $join:ident, $if_empty:literal, $operator:tt, $($part:ident $index:tt)*) => {
        // SAFETY: every member covers all the parts, each of which meets the conditions. `tuple_filter` passes `&` with
        // `All` and `|` with `Any`, so `describe` and `join_tests` join the parts in the same way.
        #[allow(unused_variables, clippy::unused_unit, reason = "for the empty tuple")]
        unsafe impl<$($part: QueryFilter),*> Filter for $this {
            type Ids = ($($part::Ids,)*);
            const READS_CHANGES: bool = false $(|| $part::READS_CHANGES)*;
            const NAMES_SPARSE: bool = false $(|| $part::NAMES_SPARSE)*;

            #[inline(always)]
            fn ids(storage: &Storage) -> Self::Ids {
                ($($part::ids(storage),)*)
            }

            fn describe() -> FilterTree {
                FilterTree::$join(alloc::vec![$($part::describe()),*])
            }

            #[inline(always)]
            fn join_tests(ids: &Self::Ids, mask: &impl Fn(ResolvedTest) -> u64) -> u64 {
                all_or_none($if_empty) $($operator $part::join_tests(&ids.$index, mask))*
            }
        }

        impl<$($part: ArchetypeFilter),*> ArchetypeFilter for $this {}
    };
}

macro_rules! tuple_filter {
    (@and $other:ident) => { $other };
    (@and $other:ident $($part:ident)+) => { (Self, $other) };
    ($($part:ident $index:tt)*) => {
        joined_filter!(($($part,)*), All, true, &, $($part $index)*);
        joined_filter!(Or<($($part,)*)>, Any, false, |, $($part $index)*);

        impl<$($part: QueryFilter),*> QueryFilter for ($($part,)*) {
            type And<Other: QueryFilter> = tuple_filter!(@and Other $($part)*);
        }

        impl<$($part: QueryFilter),*> QueryFilter for Or<($($part,)*)> {
            type And<Other: QueryFilter> = (Self, Other);
        }
    };
}
crate::base::tuples::for_tuples!(tuple_filter);
