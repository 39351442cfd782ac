//! `QueryState` and `DynamicQueryState`: queries that the user keeps.

use super::World;
use crate::error::Result;
use crate::query::{DynamicChunks, DynamicQuery, DynamicState};
use crate::query::{Query, QueryData, QueryFilter, ReadOnlyQueryData, TypedState};
use core::fmt;

/// A query that is kept between uses. The state remembers which tables match, and which changes [`Added`](crate::Added)
/// and [`Changed`](crate::Changed) have seen.
///
/// The state is not part of any world, and a restore doesn't roll it back. After a restore, or on another world, the
/// next use is a first use, which sees everything.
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
pub struct QueryState<D: QueryData, F: QueryFilter = ()>(TypedState<D, F>);

impl<D: QueryData, F: QueryFilter> QueryState<D, F> {
    /// A query that has seen nothing.
    ///
    /// # Panics
    /// If `D` writes a component that it also names elsewhere.
    pub fn new() -> Self {
        let () = D::CHECK;
        Self(TypedState::new())
    }

    /// The query on `world`. The changes so far count as seen by later calls.
    #[inline]
    pub fn query<'w>(&'w mut self, world: &'w mut World) -> Query<'w, D, F> {
        self.0.query_exclusive(&mut world.storage, world.epoch)
    }

    /// Like [`query`](Self::query), on a shared world or a snapshot.
    #[inline]
    pub fn query_ref<'w>(&'w mut self, world: &'w World) -> Query<'w, D, F>
    where
        D: ReadOnlyQueryData,
    {
        self.0.query_shared(&world.storage, world.epoch)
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

/// The counterpart of [`QueryState`] for a [`DynamicQuery`].
///
/// ```
/// # use ecs_core::*;
/// let mana = ComponentKey::<u32>::new("mana");
/// let mut world = World::new();
/// let wizards = world.spawn_batch([(); 3]);
/// wizards.iter().try_for_each(|&wizard| world.insert_by_key(wizard, &mana, 70))?;
///
/// let mut changed = DynamicQueryState::new(DynamicQuery::new().filter(DynamicFilter::changed("mana")));
/// assert!(changed.query_ref(&world)?.flat_map(|chunk| chunk.entities()).eq(&wizards));
/// *world.get_by_key_mut(wizards[1], &mana).unwrap() -= 10;
/// assert!(changed.query_ref(&world)?.flat_map(|chunk| chunk.entities()).eq(&wizards[1..2]));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Debug)]
pub struct DynamicQueryState(DynamicState);

impl DynamicQueryState {
    /// A query that has seen nothing.
    #[inline]
    pub fn new(query: DynamicQuery) -> Self {
        Self(DynamicState::new(query))
    }

    /// Runs the query on `world`. The changes so far count as seen by later calls. Fails in the same cases as
    /// [`World::query_dynamic_mut`].
    #[inline]
    pub fn query<'w>(&'w mut self, world: &'w mut World) -> Result<DynamicChunks<'w>> {
        self.0.query_exclusive(&mut world.storage, world.epoch)
    }

    /// Like [`query`](Self::query), on a shared world or a snapshot. It is an error if the query writes.
    #[inline]
    pub fn query_ref<'w>(&'w mut self, world: &'w World) -> Result<DynamicChunks<'w>> {
        self.0.query_shared(&world.storage, world.epoch)
    }
}
