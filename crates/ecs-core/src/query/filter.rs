//! Which rows a query yields.

use super::access::Condition;
use crate::Disabled;
use crate::component::{Component, ComponentType, Identity};
use crate::storage::{Chunk, ComponentId, Mark, Marks, Storage};
use core::any::TypeId;
use core::marker::PhantomData;
use core::ops::Range;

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

pub(crate) use sealed::Filter;

mod sealed {
    use super::{Chunk, ComponentType, Condition, Range, Storage};

    pub trait Filter {
        type Ids: Copy + Send + Sync + 'static;
        /// Whether it looks at change marks.
        const PER_ROW: bool;

        fn ids(storage: &Storage) -> Self::Ids;
        fn condition() -> Condition;
        fn names_disabled() -> bool;
        /// Whether no disabled entity passes.
        fn excludes_disabled() -> bool;
        fn matches(ids: &Self::Ids, chunk: &Chunk) -> bool;

        /// Reports the components whose marks it reads.
        fn watched(_visit: &mut impl FnMut(fn() -> ComponentType, core::any::TypeId)) {}

        /// A bit for each block of a chunk with rows, set if some row there may pass. `since` is the
        /// oldest stamp that the reader hasn't seen.
        #[inline(always)]
        fn blocks(ids: &Self::Ids, chunk: &Chunk, _since: u64) -> u64 {
            super::all_or_none(Self::matches(ids, chunk))
        }

        /// A bit for each of up to 64 `rows` that passes. Further bits are arbitrary.
        ///
        /// # Safety
        /// Nothing else writes the watched components of these rows.
        #[inline(always)]
        unsafe fn rows(ids: &Self::Ids, chunk: &Chunk, _rows: Range<usize>, _since: u64) -> u64 {
            super::all_or_none(Self::matches(ids, chunk))
        }
    }
}

#[inline(always)]
fn all_or_none(all: bool) -> u64 {
    if all { u64::MAX } else { 0 }
}

/// What `read` makes of a component's marks. Rows without any have stamp 0, which only a first run sees.
#[inline(always)]
fn marked(id: ComponentId, chunk: &Chunk, since: u64, read: impl FnOnce(&Marks) -> u64) -> u64 {
    chunk.column_of(id).map_or(0, |column| chunk.marks(column).map_or(all_or_none(since == 0), read))
}

macro_rules! component_filter {
    ($(#[$doc:meta])* $name:ident, has: $has:literal $(, mark: $mark:expr)?) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<fn() -> T>);

        impl<T: Component> QueryFilter for $name<T> {
            type And<G: QueryFilter> = (Self, G);
        }

        impl<T: Component> Filter for $name<T> {
            type Ids = ComponentId;
            const PER_ROW: bool = !<[Mark]>::is_empty(&[$($mark)?]);

            #[inline(always)]
            fn ids(storage: &Storage) -> ComponentId {
                storage.registry().id_of::<T>()
            }

            fn condition() -> Condition {
                Condition::presence(Identity::of::<T>(), $has)
            }

            #[inline(always)]
            fn names_disabled() -> bool {
                TypeId::of::<T>() == TypeId::of::<Disabled>()
            }

            #[inline(always)]
            fn excludes_disabled() -> bool {
                !$has && Self::names_disabled()
            }

            #[inline(always)]
            fn matches(id: &ComponentId, chunk: &Chunk) -> bool {
                chunk.has(*id) == $has
            }

            $(
                #[inline]
                fn watched(visit: &mut impl FnMut(fn() -> ComponentType, TypeId)) {
                    visit(ComponentType::of::<T>, TypeId::of::<T>());
                }

                #[inline]
                fn blocks(id: &ComponentId, chunk: &Chunk, since: u64) -> u64 {
                    marked(*id, chunk, since, |marks| marks.blocks_since($mark, since))
                }

                #[inline]
                unsafe fn rows(id: &ComponentId, chunk: &Chunk, rows: Range<usize>, since: u64) -> u64 {
                    // SAFETY: the caller's promise, and stamps are written only along with their rows.
                    marked(*id, chunk, since, |marks| unsafe { marks.rows_since($mark, rows, since) })
                }
            )?
        }
    };
}

component_filter! {
    /// Keeps the entities that have a `T`, without borrowing it.
    With, has: true
}
component_filter! {
    /// Keeps the entities that have no `T`.
    Without, has: false
}
component_filter! {
    /// Keeps the entities that gained a `T` since the reader last ran.
    Added, has: true, mark: Mark::Added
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
    Changed, has: true, mark: Mark::Changed
}

impl<T: Component> ArchetypeFilter for With<T> {}
impl<T: Component> ArchetypeFilter for Without<T> {}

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

/// Joins the filters of a tuple with `and` or `or`.
macro_rules! joined_filter {
    ($this:ty, $join:ident, $none:literal, $logic:tt, $bits:tt, $($part:ident $index:tt)*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($part: QueryFilter),*> Filter for $this {
            type Ids = ($($part::Ids,)*);
            const PER_ROW: bool = false $(|| $part::PER_ROW)*;

            #[inline(always)]
            fn ids(storage: &Storage) -> Self::Ids {
                ($($part::ids(storage),)*)
            }

            fn condition() -> Condition {
                Condition::constant($none)$(.$join($part::condition()))*
            }

            #[inline(always)]
            fn names_disabled() -> bool {
                false $(|| $part::names_disabled())*
            }

            #[inline(always)]
            fn excludes_disabled() -> bool {
                !($none $($logic !$part::excludes_disabled())*)
            }

            #[inline(always)]
            fn matches(ids: &Self::Ids, chunk: &Chunk) -> bool {
                $none $($logic $part::matches(&ids.$index, chunk))*
            }

            #[inline]
            fn watched(visit: &mut impl FnMut(fn() -> ComponentType, TypeId)) {
                $($part::watched(visit);)*
            }

            #[inline(always)]
            fn blocks(ids: &Self::Ids, chunk: &Chunk, since: u64) -> u64 {
                all_or_none($none) $($bits $part::blocks(&ids.$index, chunk, since))*
            }

            #[inline(always)]
            unsafe fn rows(ids: &Self::Ids, chunk: &Chunk, rows: Range<usize>, since: u64) -> u64 {
                // SAFETY: the caller's promise covers every part.
                unsafe { all_or_none($none) $($bits $part::rows(&ids.$index, chunk, rows.clone(), since))* }
            }
        }

        impl<$($part: ArchetypeFilter),*> ArchetypeFilter for $this {}
    };
}

macro_rules! tuple_filter {
    (@and $other:ident) => { $other };
    (@and $other:ident $($part:ident)+) => { (Self, $other) };
    ($($part:ident $index:tt)*) => {
        joined_filter!(($($part,)*), and, true, &&, &, $($part $index)*);
        joined_filter!(Or<($($part,)*)>, or, false, ||, |, $($part $index)*);

        impl<$($part: QueryFilter),*> QueryFilter for ($($part,)*) {
            type And<Other: QueryFilter> = tuple_filter!(@and Other $($part)*);
        }

        impl<$($part: QueryFilter),*> QueryFilter for Or<($($part,)*)> {
            type And<Other: QueryFilter> = (Self, Other);
        }
    };
}
crate::for_tuples!(tuple_filter);
