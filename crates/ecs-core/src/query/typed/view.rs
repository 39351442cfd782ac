//! Lookups by id that skip the chunk and the column.

use super::data::{ColumnsOf, ReadOnlyQueryData};
use crate::entity::Entity;
use crate::query::runs::Run;
use crate::storage::{Chunk, Ids};
use alloc::boxed::Box;
use core::fmt;
use core::marker::PhantomData;

/// The rows of a query, for many lookups by id. It comes from [`Query::view`](crate::Query::view).
///
/// Making it takes an allocation and a step for each chunk of the world. Each lookup then skips
/// the search for its column, and is faster than the query's own.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Target(Entity);
/// let mut world = World::new();
/// let station = world.spawn(Position(40.0));
/// world.spawn_batch((0..1000).map(|_| Target(station)));
///
/// let positions = world.query::<&Position>().view();
/// for target in world.query::<&Target>() {
///     assert_eq!(positions.get(target.0).unwrap().0, 40.0);
/// }
/// ```
pub struct QueryView<'w, D: ReadOnlyQueryData> {
    ids: &'w Ids,
    /// By chunk number, open on all its rows if it matches.
    cursors: Box<[Option<D::Cursor>]>,
    data: PhantomData<fn() -> D>,
}

// SAFETY: the cursors stand for shared borrows of components, which are `Sync`.
unsafe impl<D: ReadOnlyQueryData> Send for QueryView<'_, D> {}
// SAFETY: as above.
unsafe impl<D: ReadOnlyQueryData> Sync for QueryView<'_, D> {}

impl<'w, D: ReadOnlyQueryData> QueryView<'w, D> {
    /// # Safety
    /// `runs` are whole chunks among `chunks`, which `ids` belongs with, each with `D`'s columns.
    /// Nothing writes those while the view or its items live.
    #[inline]
    pub(super) unsafe fn new(
        ids: &'w Ids,
        chunks: &'w [Chunk],
        runs: impl Iterator<Item = (Run<'w>, ColumnsOf<D>)>,
    ) -> Self {
        let mut cursors = alloc::vec![None; chunks.len()].into_boxed_slice();
        for (run, columns) in runs {
            let number = chunks.element_offset(run.chunk).expect("the run is in one of the chunks");
            // SAFETY: the caller's promise. Reading opens the whole page, and no rows spares it a prefetch.
            cursors[number] = Some(unsafe { D::open(&columns, &Run::new(run.chunk, 0..0, run.now)) });
        }
        Self { ids, cursors, data: PhantomData }
    }

    /// The row of `entity`, if it is alive and matches.
    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<D::Item> {
        let (at, cursor) = self.ids.locate(entity, &self.cursors)?;
        // SAFETY: a live entity's row is in its chunk, which is open.
        Some(unsafe { D::item(cursor.as_ref()?, at.row()) })
    }
}

impl<D: ReadOnlyQueryData> fmt::Debug for QueryView<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
