use super::World;
use crate::query::{KeptQuery, Query};
use crate::{QueryData, QueryFilter, ReadOnlyQueryData};
use core::fmt;

/// A query that is kept between uses. It remembers which tables match, and what it has seen for
/// [`Added`](crate::Added) and [`Changed`](crate::Changed).
///
/// It only presents the world: after a restore, or on another world, its next use is a first use,
/// which sees everything.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Ship;
/// let mut world = World::new();
/// let mut arrivals = QueryState::<Entity, Added<Ship>>::new();
/// let ship = world.spawn(Ship);
/// assert_eq!(arrivals.query_ref(&world).single(), Ok(ship));
/// assert!(arrivals.query_ref(&world).is_empty());
/// ```
pub struct QueryState<D: QueryData, F: QueryFilter = ()>(KeptQuery<D, F>);

impl<D: QueryData, F: QueryFilter> QueryState<D, F> {
    /// A query that has seen nothing.
    ///
    /// # Panics
    /// If `D` writes a component that it also names elsewhere.
    pub fn new() -> Self {
        let () = D::CHECK;
        Self(KeptQuery::new())
    }

    /// The query on `world`. Its changes count as seen from here on.
    #[inline]
    pub fn query<'w>(&'w mut self, world: &'w mut World) -> Query<'w, D, F> {
        self.0.writing(&mut world.storage, world.epoch)
    }

    /// Like [`query`](Self::query), on a shared world or a snapshot.
    #[inline]
    pub fn query_ref<'w>(&'w mut self, world: &'w World) -> Query<'w, D, F>
    where
        D: ReadOnlyQueryData,
    {
        self.0.reading(&world.storage, world.epoch)
    }
}

impl<D: QueryData, F: QueryFilter> Default for QueryState<D, F> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for QueryState<D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
