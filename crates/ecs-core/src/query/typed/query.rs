//! `Query`: the safe API of a typed query.

use super::data::{AddressesOf, ColumnsOf, QueryData, ReadOnlyQueryData, assert_no_alias};
use super::filter::{ArchetypeFilter, QueryFilter};
use super::iter::{QueryChunks, QueryIter};
use super::matcher::TypedMatcher;
use super::view::QueryView;
use crate::component::Component;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::query::chunk_map::MappedChunks;
use crate::query::columns::{ColumnSet, MatchList};
use crate::query::matcher::Matcher;
use crate::query::run::{QueryContext, Row, Run};
use crate::query::runs::Runs;
use crate::query::span::{CutAt, Extent, Span, cut};
use crate::storage::Storage;
use alloc::vec::Vec;
use core::any::type_name;
use core::borrow::Borrow;
use core::fmt;

/// The entities that have the data `D` and pass the filter `F`.
///
/// A query comes from [`World::query`](crate::World::query), from a [`QueryState`](crate::QueryState), or as a
/// parameter of a system. References to components that `D` only reads borrow the world, so they can outlive the query.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Velocity(f32);
/// # #[derive(Component)] struct Player;
/// let mut world = World::new();
/// world.spawn((Position(0.0), Velocity(2.0), Player));
/// world.spawn((Position(5.0), Velocity(1.0)));
///
/// let mut moving = world.query_mut::<(&mut Position, &Velocity)>();
/// moving.iter_mut().for_each(|(position, velocity)| position.0 += velocity.0);
///
/// let player = world.query::<&Position>().filter::<With<Player>>().single()?;
/// assert_eq!(player.0, 2.0);
/// # Ok::<(), WorldError>(())
/// ```
pub struct Query<'w, D: QueryData, F: QueryFilter = ()> {
    // Invariant, set up by every constructor: `matcher`, `list` and `chunks` are valid for `context.storage`, `D` has
    // no second borrow of a component that it writes, and the matching rows are borrowable as `D` and `F` for `'w`.
    context: QueryContext<'w>,
    matcher: TypedMatcher<D, F>,
    /// The matching tables in order, if a cache knows them.
    list: Option<&'w MatchList<ColumnsOf<D>>>,
    chunks: MappedChunks<'w, AddressesOf<D>>,
}

pub(super) type ItemAt<'a, D> = <<D as QueryData>::At<'a> as QueryData>::Item;
pub(super) type CursorAt<'a, D> = <<D as QueryData>::At<'a> as QueryData>::Cursor;
pub(super) type ReadItemAt<'a, D> = <<D as QueryData>::Read<'a, 'a> as QueryData>::Item;

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// # Safety
    /// - `matcher` and `list` are valid for the current tables version of `context.storage`, and `chunks` for its
    ///   chunks version.
    /// - `D` has no second borrow of a component that it writes.
    /// - For `'w`, the matching rows are borrowable as `D` and `F`. So are disabled rows that otherwise match, since
    ///   `filter` can add them. If only `prepare_split_chunks` and `rows_in` are called, their conditions replace this
    ///   one.
    #[inline(always)]
    pub(super) unsafe fn new(
        context: QueryContext<'w>,
        matcher: TypedMatcher<D, F>,
        list: &'w MatchList<ColumnsOf<D>>,
        chunks: MappedChunks<'w, AddressesOf<D>>,
    ) -> Self {
        Self { context, matcher, list: Some(list), chunks }
    }

    /// The caller sees to the invariant's conditions on `D` and on the rows.
    #[inline(always)]
    fn uncached(context: QueryContext<'w>) -> Self {
        Self { context, matcher: TypedMatcher::new(context.storage), list: None, chunks: MappedChunks::NONE }
    }

    #[inline(always)]
    pub(super) fn storage(&self) -> &'w Storage {
        self.context.storage
    }

    #[inline]
    pub(crate) fn new_shared(storage: &'w Storage) -> Self
    where
        D: ReadOnlyQueryData,
    {
        // No column has a writer: writing through a `&Storage` takes a `WorldCell`, which never calls this function.
        Self::uncached(QueryContext::uncached(storage))
    }

    #[inline]
    pub(crate) fn new_exclusive(storage: &'w mut Storage) -> Self {
        assert_no_alias::<D>();
        Self::uncached(QueryContext::uncached(storage))
    }

    /// Narrows the query. If `G` is the first to name [`Disabled`](crate::Disabled), disabled
    /// entities are no longer skipped.
    #[inline]
    pub fn filter<G: ArchetypeFilter>(self) -> Query<'w, D, F::And<G>> {
        Query::uncached(self.context)
    }

    /// The same query for a shorter time, to pass by value.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Query<'_, D, F> {
        Query { context: self.context, matcher: self.matcher, list: self.list, chunks: self.chunks }
    }

    /// The runs of matching rows, for `E`, which is `D` with other lifetimes or without its writes.
    #[inline(always)]
    fn runs<E: QueryData<Ids = D::Ids>>(&self) -> Runs<'w, TypedMatcher<E, F>> {
        // SAFETY: by the invariant, `matcher` and `list` are valid and only this query's items can write a column whose
        // marks `F` reads. If `D` writes, each caller keeps `self` borrowed, or consumes it, while the runs are in use.
        unsafe { Runs::new(self.context, self.matcher.cast(), self.list, Span::ALL) }
    }

    /// Reads each row.
    #[inline(always)]
    pub fn iter<'s>(&'s self) -> QueryIter<'w, D::Read<'w, 's>, F> {
        // SAFETY: `D::Read` only reads. By the invariant, only this query can write the rows, and `D::Read` keeps
        // `self` borrowed for `'s` if `D` writes.
        unsafe { QueryIter::new(self.runs()) }
    }

    /// Visits each row.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> QueryIter<'_, D::At<'_>, F> {
        self.reborrow().into_iter()
    }

    /// Reads the rows as slices.
    #[inline]
    pub fn chunks<'s>(&'s self) -> QueryChunks<'w, D::Read<'w, 's>, F> {
        // SAFETY: `D::Read` only reads. By the invariant, only this query can write the rows, and `D::Read` keeps
        // `self` borrowed for `'s` if `D` writes.
        unsafe { QueryChunks::new(self.runs()) }
    }

    /// Visits the rows as slices, such as `(&[Entity], &mut [Position], Option<&[Mass]>)`.
    #[inline]
    pub fn chunks_mut(&mut self) -> QueryChunks<'_, D::At<'_>, F> {
        // SAFETY: by the invariant the rows are borrowable as `D`, and the slices keep `self` borrowed mutably.
        unsafe { QueryChunks::new(self.runs()) }
    }

    /// Divides the rows, in order, among about `pieces` iterators that threads can run at once.
    /// Large queries give one for each chunk.
    ///
    /// Where a piece ends can decide the sign of a zero or the bits of a NaN, so a simulation that must repeat
    /// exactly passes a constant, not the number of threads.
    pub fn split_mut(&mut self, pieces: usize) -> Vec<QueryIter<'_, D::At<'_>, F>> {
        let () = D::CHECK;
        // SAFETY: by the invariant the rows are borrowable as `D`, and the items keep `self` borrowed mutably.
        unsafe { self.split_as(pieces) }
    }

    /// Like [`split_mut`](Self::split_mut), for reading.
    pub fn split<'s>(&'s self, pieces: usize) -> Vec<QueryIter<'w, D::Read<'w, 's>, F>> {
        // SAFETY: `D::Read` only reads. By the invariant, only this query can write the rows, and `D::Read` keeps
        // `self` borrowed for `'s` if `D` writes.
        unsafe { self.split_as(pieces) }
    }

    /// # Safety
    /// - `E` is `D` with other lifetimes or without its writes.
    /// - The matching rows are borrowable as `E` and `F` while the iterators or any of their items live.
    unsafe fn split_as<E: QueryData<Ids = D::Ids>>(&self, pieces: usize) -> Vec<QueryIter<'w, E, F>> {
        let (tables, mut spans) = (self.context.storage.tables(), Vec::new());
        match self.list {
            Some(listed) => {
                let numbers = listed.iter().map(|&(first, _)| tables.chunks()[first as usize].table);
                cut(numbers.map(|number| (number, tables.get(number))), pieces, CutAt::Rows, &mut spans);
            }
            None => cut(
                (0..).zip(tables.iter()).filter(|&(_, table)| self.matcher.matches(table)),
                pieces,
                CutAt::Rows,
                &mut spans,
            ),
        }
        let query =
            Query::<E, F> { context: self.context, matcher: self.matcher.cast(), list: self.list, chunks: self.chunks };
        // SAFETY: this function requires that the matching rows are borrowable as `E`, and no iterator exists yet when
        // the chunks are prepared. The spans of one `cut` don't overlap, and each goes to one iterator.
        unsafe {
            query.prepare_split_chunks(&spans);
            spans.into_iter().map(|span| query.rows_in(span)).collect()
        }
    }

    /// Prepares the columns that `D` writes in each chunk that `spans` divide.
    ///
    /// # Safety
    /// - During the call, nothing else uses a column that `D` writes, or writes a column that `D` reads, in a matching
    ///   table.
    pub(crate) unsafe fn prepare_split_chunks(&self, spans: &[Span]) {
        for span in spans {
            if let Extent::Rows { chunk, start: 0, end } = span.0
                && let Some(chunk) = self.context.storage.tables().chunks().get(chunk as usize)
                && (end as usize) < chunk.len()
                && let Some(columns) = self.matcher.columns(chunk)
            {
                // SAFETY: `columns` are those of the chunk's table, `end < chunk.len()` shows that the chunk has rows,
                // and this function requires that nothing else uses the written columns.
                unsafe { D::open(&columns, &Run::new(chunk, 0..0, self.context)) };
            }
        }
    }

    /// # Safety
    /// - `E` is `D` with other lifetimes or without its writes.
    /// - The matching rows in `span` are borrowable as `E` and `F` while the iterator or any of its items lives.
    /// - If a conflicting query uses another span of the same cut, on another thread or through items that are still
    ///   live, `prepare_split_chunks` has run for both queries with the whole cut.
    #[inline(always)]
    pub(crate) unsafe fn rows_in<E: QueryData<Ids = D::Ids>>(&self, span: Span) -> QueryIter<'w, E, F> {
        // SAFETY: `matcher` and `list` are valid by the invariant. This function requires what else `Runs::new` and
        // `QueryIter::new` need: the rows in `span` are borrowable, and chunks shared with other spans are prepared.
        unsafe { QueryIter::new(Runs::new(self.context, self.matcher.cast(), self.list, span)) }
    }

    /// How many rows match.
    pub fn count(&self) -> usize {
        self.runs::<D>().count_rows()
    }

    /// Whether no row matches.
    pub fn is_empty(&self) -> bool {
        self.runs::<D>().next().is_none()
    }

    /// Each run of matching rows with its cursor, which `QueryData::open` keeps valid as later runs are opened. The
    /// caller must keep `self` borrowed mutably while it has an item from one.
    #[inline(always)]
    pub(super) fn open_runs<'a>(&mut self) -> impl Iterator<Item = (Run<'w>, CursorAt<'a, D>)> {
        self.runs::<D>().map(|(run, columns)| {
            // SAFETY: `Runs::next` yields each run with the `columns` of its table, and runs don't overlap. By the
            // invariant the rows are borrowable as `D`. `self` is borrowed mutably, so other rows of a chunk are in use
            // only through earlier runs.
            let cursor = unsafe { D::At::open(&columns, &run) };
            (run, cursor)
        })
    }

    /// Whether `entity` is alive and matches.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.locate(entity).is_some()
    }

    #[inline(always)]
    fn locate(&self, entity: Entity) -> Option<(Row<'w>, AddressesOf<D>)> {
        let (ids, chunks) = (self.context.storage.ids(), self.context.storage.tables().chunks());
        let (at, addresses) = match ids.locate(entity, self.chunks.entries) {
            Some((at, &Some(addresses))) => (at, addresses),
            _ => {
                core::hint::cold_path();
                let (at, chunk) = ids.locate(entity, chunks)?;
                let columns = self.matcher.columns(chunk)?;
                self.chunks.report_missing_chunk();
                (at, columns.addresses(chunk))
            }
        };
        // SAFETY: `at` is the location of a live entity, so its chunk exists.
        let (chunk, row) = (unsafe { chunks.get_unchecked(at.chunk()) }, at.row());
        let context = self.matcher.effective_context(self.context);
        // SAFETY: the row's table matches, so by the invariant only this query's items can write its stamps. Such an
        // item keeps `self` borrowed mutably, so none is live, and `get_many_mut` locates every row before it fetches
        // one.
        let passes = !self.matcher.tests_rows()
            || unsafe { self.matcher.row_mask(chunk, row..row + 1, context.window) } & 1 == 1;
        passes.then_some((Row { chunk, row, context }, addresses))
    }

    /// Why `locate` gave `None`.
    #[inline(always)]
    fn not_found(&self, entity: Entity) -> WorldError {
        core::hint::cold_path();
        match self.context.storage.find(entity) {
            Some(_) => WorldError::QueryMismatch { entity, query: type_name::<Self>() },
            None => WorldError::NoSuchEntity(entity),
        }
    }

    /// # Safety
    /// - `E` is `D` with other lifetimes or without its writes.
    /// - `row` and `addresses` came from `locate` or `locate_single` of this query.
    /// - The row is borrowable as `E` while the item lives.
    /// - Other rows of a column that `E` writes are in use only through earlier calls of `fetch` on this thread.
    #[inline(always)]
    unsafe fn fetch<E: QueryData<Ids = D::Ids>>(&self, (row, addresses): &(Row<'_>, AddressesOf<D>)) -> E::Item {
        // SAFETY: `row` exists, and `addresses` was computed for its chunk in the present chunks version: just now, or
        // by the invariant. This function requires that the row is borrowable, and an earlier `fetch` in the same chunk
        // has opened the same columns.
        unsafe { E::item(&E::open_row(addresses, row), row.row) }
    }

    /// Reads the row of `entity`.
    #[inline(always)]
    pub fn get<'s>(&'s self, entity: Entity) -> Result<<D::Read<'w, 's> as QueryData>::Item> {
        let Some(row) = self.locate(entity) else { return Err(self.not_found(entity)) };
        // SAFETY: the row was just located, and `D::Read` only reads. By the invariant, only this query can write the
        // row, and `D::Read` keeps `self` borrowed for `'s` if `D` writes.
        Ok(unsafe { self.fetch::<D::Read<'w, 's>>(&row) })
    }

    /// Reads the rows of `entities`, in that order. Entities that are dead or don't match are left out.
    #[inline]
    pub fn iter_many<'s, I: IntoIterator<Item: Borrow<Entity>>>(
        &'s self,
        entities: I,
    ) -> impl Iterator<Item = <D::Read<'w, 's> as QueryData>::Item> + use<'w, 's, D, F, I> {
        entities.into_iter().filter_map(|entity| self.get(*entity.borrow()).ok())
    }

    /// Prepares for many lookups by id. That speeds up a query from [`World::query`](crate::World::query); the query
    /// of a system or a [`QueryState`](crate::QueryState) prepares [`get`](Self::get) by itself.
    #[inline]
    pub fn view<'s>(&'s self) -> QueryView<'w, D::Read<'w, 's>>
    where
        F: ArchetypeFilter,
    {
        let (storage, mut runs) = (self.context.storage, self.runs::<D::Read<'w, 's>>());
        let names_sparse = TypedMatcher::<D, F>::NAMES_SPARSE;
        let runs = core::iter::from_fn(|| if names_sparse { runs.next_picked() } else { runs.next() });
        // SAFETY: all arguments come from `storage`. With an `ArchetypeFilter` and no sparse component, each run is a
        // whole chunk. By the invariant, only this query can write the rows, and `D::Read` keeps `self` borrowed for
        // `'s` if `D` writes.
        unsafe { QueryView::new(storage.ids(), storage.tables().chunks(), runs, names_sparse) }
    }

    /// Visits the row of `entity`.
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Result<<D::At<'_> as QueryData>::Item> {
        let () = D::CHECK;
        let Some(row) = self.locate(entity) else { return Err(self.not_found(entity)) };
        // SAFETY: the row was just located. By the invariant it is borrowable as `D`, and the item keeps `self`
        // borrowed mutably.
        Ok(unsafe { self.fetch::<D::At<'_>>(&row) })
    }

    /// The row of `entity`, and the row of `other` for reading if that matches and is another entity.
    #[inline(always)]
    pub(super) fn get_mut_and_other(
        &mut self,
        entity: Entity,
        other: Entity,
    ) -> Option<(ItemAt<'_, D>, Option<ReadItemAt<'_, D>>)> {
        let (written, read) = (self.locate(entity)?, self.locate(other).filter(|_| other != entity));
        // SAFETY: both rows were located, and are distinct because the entities are. By the invariant they are
        // borrowable as `D`, and the items keep `self` borrowed mutably. The write is fetched first, since it may move
        // a page that both rows lie in.
        unsafe { Some((self.fetch::<D::At<'_>>(&written), read.map(|read| self.fetch::<D::Read<'_, '_>>(&read)))) }
    }

    /// Visits the rows of several entities at once. It is an error if `entities` has a duplicate.
    pub fn get_many_mut<const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Result<[<D::At<'_> as QueryData>::Item; N]> {
        let () = D::CHECK;
        let mut rows = [const { None }; N];
        for (index, &entity) in entities.iter().enumerate() {
            rows[index] = Some(self.locate(entity).ok_or_else(|| self.not_found(entity))?);
            if entities[..index].contains(&entity) {
                return Err(WorldError::RepeatedEntity(entity));
            }
        }
        // SAFETY: the rows were just located, and are distinct because the entities are. By the invariant they are
        // borrowable as `D`, and the items keep `self` borrowed mutably.
        Ok(rows.map(|row| unsafe { self.fetch::<D::At<'_>>(&row.expect("filled above")) }))
    }

    /// Calls `visit` once for each pair of distinct rows. The first of the two is earlier in row order, and the pairs
    /// are sorted by it, and then by the second.
    pub fn for_each_pair_mut(&mut self, mut visit: impl for<'a> FnMut(ItemAt<'a, D>, ItemAt<'a, D>)) {
        let () = D::CHECK;
        if self.count() < 2 {
            return;
        }
        let runs = Vec::from_iter(self.open_runs().map(|(run, cursor)| (cursor, run.rows)));
        for (index, (cursor, rows)) in runs.iter().enumerate() {
            for row in rows.clone() {
                let later_runs = runs[index + 1..].iter().map(|(cursor, rows)| (cursor, rows.clone()));
                for (other_cursor, other_rows) in core::iter::once((cursor, row + 1..rows.end)).chain(later_runs) {
                    for other_row in other_rows {
                        // SAFETY: each row is in the run of its cursor, and the second comes after the first. `visit`
                        // can't keep the items, and `self` stays borrowed mutably.
                        unsafe { visit(D::At::item(cursor, row), D::At::item(other_cursor, other_row)) }
                    }
                }
            }
        }
    }

    fn locate_single(&self) -> Result<(Row<'w>, AddressesOf<D>)> {
        let mut runs = self.runs::<D>();
        match (runs.next(), runs.next()) {
            (Some((Run { chunk, rows, context, .. }, columns)), None) if rows.len() == 1 => {
                Ok((Row { chunk, row: rows.start, context }, columns.addresses(chunk)))
            }
            _ => Err(WorldError::NotSingle { query: type_name::<Self>(), count: self.count() }),
        }
    }

    /// Reads the only row. It is an error if there is none, or more than one.
    pub fn single<'s>(&'s self) -> Result<<D::Read<'w, 's> as QueryData>::Item> {
        // SAFETY: the row was just located, and `D::Read` only reads. By the invariant, only this query can write the
        // row, and `D::Read` keeps `self` borrowed for `'s` if `D` writes.
        Ok(unsafe { self.fetch::<D::Read<'w, 's>>(&self.locate_single()?) })
    }

    /// Visits the only row. It is an error if there is none, or more than one.
    pub fn single_mut(&mut self) -> Result<<D::At<'_> as QueryData>::Item> {
        let () = D::CHECK;
        // SAFETY: the row was just located. By the invariant it is borrowable as `D`, and the item keeps `self`
        // borrowed mutably.
        Ok(unsafe { self.fetch::<D::At<'_>>(&self.locate_single()?) })
    }
}

impl<'w, T: Component + bytemuck::NoUninit, F: QueryFilter> Query<'w, &T, F> {
    /// The values as native-endian bytes, one run at a time, ready to upload to a GPU.
    pub fn byte_chunks(&self) -> impl Iterator<Item = &'w [u8]> + use<'w, T, F> {
        self.chunks().map(bytemuck::cast_slice)
    }
}

impl<'w, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, D, F> {
    type Item = <D::At<'w> as QueryData>::Item;
    type IntoIter = QueryIter<'w, D::At<'w>, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        // SAFETY: by the invariant the rows are borrowable as `D` for `'w`, and `self` is consumed, so only the
        // iterator can use them.
        unsafe { QueryIter::new(self.runs()) }
    }
}

impl<'w, 's, D: QueryData, F: QueryFilter> IntoIterator for &'s Query<'w, D, F> {
    type Item = <D::Read<'w, 's> as QueryData>::Item;
    type IntoIter = QueryIter<'w, D::Read<'w, 's>, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'s, D: QueryData, F: QueryFilter> IntoIterator for &'s mut Query<'_, D, F> {
    type Item = <D::At<'s> as QueryData>::Item;
    type IntoIter = QueryIter<'s, D::At<'s>, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<D: ReadOnlyQueryData, F: QueryFilter> Clone for Query<'_, D, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: ReadOnlyQueryData, F: QueryFilter> Copy for Query<'_, D, F> {}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Query<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(type_name::<Self>())
    }
}
