//! `ParallelQuery` and `ParallelForEach`: loops over one query on several threads.

use crate::executor::threads::run_tasks;
use ecs_core::{Query, QueryData, QueryFilter, QueryIter, ReadOnlyQueryData};
use rayon::iter::{IntoParallelIterator, ParallelIterator};

mod sealed {
    pub trait Sealed {}
}

impl<D: QueryData, F: QueryFilter> sealed::Sealed for Query<'_, D, F> {}
impl<D: QueryData, F: QueryFilter> sealed::Sealed for &Query<'_, D, F> {}
impl<D: QueryData, F: QueryFilter> sealed::Sealed for &mut Query<'_, D, F> {}

/// About how many pieces a query is split into. The number is fixed, not taken from the number of threads, because
/// where a piece ends can decide the bits of a float.
const PIECES: usize = 128;

/// A piece of a query whose remaining rows are visited on drop. When rayon stops early, as in `find_first`, the rows
/// that `&mut T` marks as changed then don't depend on timing.
struct DrainOnDrop<'w, D: QueryData, F: QueryFilter>(Option<QueryIter<'w, D, F>>);

impl<D: QueryData, F: QueryFilter> Iterator for DrainOnDrop<'_, D, F> {
    type Item = D::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<D::Item> {
        self.0.as_mut()?.next()
    }

    #[inline(always)]
    fn fold<B, Fold: FnMut(B, D::Item) -> B>(mut self, init: B, fold: Fold) -> B {
        self.0.take().expect("only `fold` and `drop` take the rows").fold(init, fold)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.as_ref().map_or((0, Some(0)), Iterator::size_hint)
    }
}

impl<D: QueryData, F: QueryFilter> Drop for DrainOnDrop<'_, D, F> {
    fn drop(&mut self) {
        if let Some(rows) = self.0.take().filter(|_| !std::thread::panicking()) {
            rows.for_each(drop);
        }
    }
}

/// A query's rows as a rayon iterator. `collect` keeps row order. Rayon groups reductions as it
/// likes, so a float `sum` may differ from run to run.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # use rayon::prelude::*;
/// # #[derive(Component)] struct Mass(u32);
/// let mut world = World::new();
/// world.spawn_batch((1..=100).map(Mass));
/// assert_eq!(world.query::<&Mass>().par_iter().map(|mass| mass.0).sum::<u32>(), 5050);
/// ```
pub trait ParallelQuery<'w, D: QueryData>: sealed::Sealed {
    /// Reads each row.
    fn par_iter<'s>(&'s self) -> impl ParallelIterator<Item = <D::Read<'w, 's> as QueryData>::Item>
    where
        <D::Read<'w, 's> as QueryData>::Item: Send;

    /// Visits each row. `&mut T` marks every matching row changed, even if the iterator stops early.
    fn par_iter_mut<'s>(&'s mut self) -> impl ParallelIterator<Item = <D::At<'s> as QueryData>::Item>
    where
        <D::At<'s> as QueryData>::Item: Send;
}

impl<'w, D: QueryData, F: QueryFilter> ParallelQuery<'w, D> for Query<'w, D, F> {
    fn par_iter<'s>(&'s self) -> impl ParallelIterator<Item = <D::Read<'w, 's> as QueryData>::Item>
    where
        <D::Read<'w, 's> as QueryData>::Item: Send,
    {
        self.split(PIECES).into_par_iter().flatten_iter()
    }

    fn par_iter_mut<'s>(&'s mut self) -> impl ParallelIterator<Item = <D::At<'s> as QueryData>::Item>
    where
        <D::At<'s> as QueryData>::Item: Send,
    {
        Vec::from_iter(self.split_mut(PIECES).into_iter().map(Some).map(DrainOnDrop)).into_par_iter().flatten_iter()
    }
}

/// A loop over a query's rows on the current rayon pool.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Heat(f32);
/// let mut world = World::new();
/// world.spawn_batch((0..1000).map(|_| Heat(9.0)));
/// world.query_mut::<&mut Heat>().par_for_each(|heat| heat.0 = heat.0.sqrt());
/// assert!(world.query::<&Heat>().iter().all(|heat| heat.0 == 3.0));
/// ```
pub trait ParallelForEach: sealed::Sealed {
    /// What one row yields.
    type Item;

    /// Calls `f` for each row, in no fixed order. The calling thread takes part.
    fn par_for_each(self, f: impl Fn(Self::Item) + Sync);
}

fn for_each_row<D: QueryData, F: QueryFilter>(parts: Vec<QueryIter<'_, D, F>>, f: impl Fn(D::Item) + Sync) {
    run_tasks(parts.into_iter(), |rows| rows.for_each(&f));
}

impl<'w, 's, D: ReadOnlyQueryData, F: QueryFilter> ParallelForEach for &'s Query<'w, D, F> {
    type Item = <D::Read<'w, 's> as QueryData>::Item;

    fn par_for_each(self, f: impl Fn(Self::Item) + Sync) {
        for_each_row(self.split(PIECES), f);
    }
}

impl<'s, D: QueryData, F: QueryFilter> ParallelForEach for &'s mut Query<'_, D, F> {
    type Item = <D::At<'s> as QueryData>::Item;

    fn par_for_each(self, f: impl Fn(Self::Item) + Sync) {
        for_each_row(self.split_mut(PIECES), f);
    }
}
