//! `Single`: the one match of a query, as a parameter.

use super::guard::{Guard, GuardingQuery};
use super::{Context, ReadOnly, State, SystemParam};
use ecs_core::raw::QueryCache;
use ecs_core::{Query, QueryData, QueryFilter, ReadOnlyQueryData, WorldError};
use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

type Item<'w, D> = <<D as QueryData>::At<'w> as QueryData>::Item;

/// Derefs to the one match of `Query<D, F>`. With none or several, the system is skipped without an error, and a
/// condition is false. An `Option<Single<D, F>>` is `None` then, and skips nothing.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Health(i32);
/// # #[derive(Component)] struct Player;
/// fn heal(mut health: Single<&mut Health, With<Player>>) {
///     health.0 += 1;
/// }
///
/// let mut world = World::new();
/// run_once(&mut world, heal)?;
/// let player = world.spawn((Health(5), Player));
/// run_once(&mut world, heal)?;
/// assert_eq!(world.get::<Health>(player).unwrap().0, 6);
/// # Ok::<(), ScheduleError>(())
/// ```
pub struct Single<'w, D: QueryData, F: QueryFilter = ()> {
    item: Item<'w, D>,
    filter: PhantomData<fn() -> F>,
}

impl<'w, D: QueryData, F: QueryFilter> Single<'w, D, F> {
    /// The item, as to take a tuple apart.
    #[inline]
    pub fn into_inner(self) -> Item<'w, D> {
        self.item
    }

    #[inline]
    fn of(query: Query<'w, D, F>) -> Result<Self, WorldError> {
        let count = query.count();
        let item = (count == 1).then(|| query.into_iter().next()).flatten();
        let not_single = || WorldError::NotSingle { query: type_name::<Self>(), count };
        item.map(|item| Self { item, filter: PhantomData }).ok_or_else(not_single)
    }
}

impl<'w, D: QueryData, F: QueryFilter> Deref for Single<'w, D, F> {
    type Target = Item<'w, D>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.item
    }
}

impl<D: QueryData, F: QueryFilter> DerefMut for Single<'_, D, F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.item
    }
}

impl<'w, D: QueryData<At<'w>: QueryData<Item: fmt::Debug>>, F: QueryFilter> fmt::Debug for Single<'w, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.item.fmt(f)
    }
}

pub enum OneMatch {}

impl Guard for OneMatch {
    #[inline(always)]
    fn skips<D: QueryData, F: QueryFilter>(query: Query<'_, D, F>, _context: Context<'_>) -> bool {
        query.count() != 1
    }
}

impl<D: ReadOnlyQueryData<At<'static> = D> + 'static, F: QueryFilter> ReadOnly for GuardingQuery<D, F, OneMatch> {}

// SAFETY: `fetch` borrows only what the `Query` does, whose state is the one in `GuardingQuery`. An item of query data
// owns nothing.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Single<'_, D, F>
where
    GuardingQuery<D::At<'static>, F, OneMatch>: State,
{
    type State = GuardingQuery<D::At<'static>, F, OneMatch>;
    type Item<'w> = Single<'w, D, F>;

    #[inline]
    unsafe fn fetch<'w>(state: &'w mut Self::State, context: Context<'w>) -> Result<Self::Item<'w>, WorldError> {
        // SAFETY: `state` has the access and the registration of `state.0`, so the conditions carry over.
        Single::of(unsafe { Query::fetch(&mut state.0, context) }?)
    }
}

// SAFETY: `fetch` borrows only what the `Query` does, and has the same `State`. An item of query data owns nothing.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Option<Single<'_, D, F>> {
    type State = QueryCache<D::At<'static>, F>;
    type Item<'w> = Option<Single<'w, D, F>>;

    #[inline]
    unsafe fn fetch<'w>(state: &'w mut Self::State, context: Context<'w>) -> Result<Self::Item<'w>, WorldError> {
        // SAFETY: `state` and `context` are passed on unchanged, so the conditions still hold.
        Ok(Single::of(unsafe { Query::fetch(state, context) }?).ok())
    }
}
