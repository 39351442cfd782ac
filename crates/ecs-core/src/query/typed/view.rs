//! `QueryView`: lookups by entity through a table of each chunk's page pointers.

use super::data::{ColumnsOf, ReadOnlyQueryData};
use crate::entity::Entity;
use crate::query::run::Run;
use crate::storage::{BLOCK_ROWS, Chunk, Ids};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

/// The rows of a query, for many lookups by id. A view comes from [`Query::view`](crate::Query::view).
///
/// Making a view takes an allocation and a step for each chunk of the world. Each lookup then skips the search for the
/// columns. The query of a system or a `QueryState` does that by itself, and gains little from a view.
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
    /// Indexed by chunk number: a cursor that is valid for every row, or `None` if the chunk is empty or doesn't match.
    cursors: Box<[Option<D::Cursor>]>,
    /// Takes the place of `cursors` if the query names a sparse component. Indexed by chunk number and then by block.
    blocks: Vec<Vec<BlockCursor<D::Cursor>>>,
    data: PhantomData<fn() -> D>,
}

/// A cursor, and a bit for each row of a block that matches.
type BlockCursor<C> = Option<(C, u64)>;

// SAFETY: `D` only reads, so the cursors act as shared borrows of components, which are `Sync`.
unsafe impl<D: ReadOnlyQueryData> Send for QueryView<'_, D> {}
// SAFETY: `get` only reads components, which are `Sync`, and never changes the cursors.
unsafe impl<D: ReadOnlyQueryData> Sync for QueryView<'_, D> {}

impl<'w, D: ReadOnlyQueryData> QueryView<'w, D> {
    /// # Safety
    /// - `ids`, `chunks` and `runs` come from the same `Storage`.
    /// - Each run is paired with the columns of `D` in its chunk. If `names_sparse`, it is from `Runs::next_picked` of
    ///   a query of `D`. Otherwise it is a whole chunk, and `D` has no sparse component.
    /// - The rows of `runs` are borrowable as `D` while the view or any of its items lives.
    #[inline]
    pub(super) unsafe fn new(
        ids: &'w Ids,
        chunks: &'w [Chunk],
        runs: impl Iterator<Item = (Run<'w>, ColumnsOf<D>)>,
        names_sparse: bool,
    ) -> Self {
        let mut cursors = alloc::vec![None; chunks.len()].into_boxed_slice();
        let mut blocks = alloc::vec![Vec::new(); if names_sparse { chunks.len() } else { 0 }];
        for (run, columns) in runs {
            let number = chunks.element_offset(run.chunk).expect("the run is in one of the chunks");
            if names_sparse {
                // SAFETY: `next_picked` yields what `open` needs, and this function requires that the rows have no
                // writer.
                let cursor = unsafe { D::open(&columns, &run) };
                blocks[number].resize(run.rows.start / BLOCK_ROWS, None);
                blocks[number].resize(run.rows.end.div_ceil(BLOCK_ROWS), Some((cursor, run.picked)));
                continue;
            }
            // SAFETY: `run` isn't empty, so the chunk has rows. This function requires that `columns` are the chunk's
            // and have no writer. A read-only cursor is valid for every row, and the empty range avoids a prefetch.
            cursors[number] = Some(unsafe { D::open(&columns, &Run::new(run.chunk, 0..0, run.context)) });
        }
        Self { ids, cursors, blocks, data: PhantomData }
    }

    /// The row of `entity`, if it is alive and matches.
    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<D::Item> {
        let (at, cursor) = self.ids.locate(entity, &self.cursors)?;
        let cursor = cursor.as_ref().or_else(|| self.block_cursor(at.chunk(), at.row()))?;
        // SAFETY: `at.row()` is a live entity's row in the chunk of `cursor`. One from `cursors` is valid for every
        // row, and one from `blocks` was opened for this row. `new` requires that the row has no writer while the item
        // lives.
        Some(unsafe { D::item(cursor, at.row()) })
    }

    #[cold]
    fn block_cursor(&self, chunk: usize, row: usize) -> Option<&D::Cursor> {
        let (cursor, rows) = self.blocks.get(chunk)?.get(row / BLOCK_ROWS)?.as_ref()?;
        (rows >> (row % BLOCK_ROWS) & 1 == 1).then_some(cursor)
    }
}

impl<D: ReadOnlyQueryData> fmt::Debug for QueryView<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
