//! Decides which tables a query matches, and where its columns are in them.

use super::data::{QueryData, names_disabled};
use super::filter::QueryFilter;
use super::walk::Listed;
use super::window::ChangeWindow;
use crate::storage::{Chunk, ComponentId, Storage, Table};
use core::marker::PhantomData;

/// The ids of the components that some query data names, in its own shape.
pub trait IdTree: Copy + Send + Sync + 'static {
    /// Their columns in one table.
    type Columns: ColumnTree;

    /// `None` if the chunk's table lacks one that is required.
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns>;
}

/// The numbers of the columns that some query data borrows, in its shape.
pub trait ColumnTree: Copy + Send + Sync + 'static {
    fn for_each(&self, visit: impl Fn(usize) + Copy);
}

impl ColumnTree for u16 {
    fn for_each(&self, visit: impl Fn(usize) + Copy) {
        visit((*self).into());
    }
}

impl<C: ColumnTree> ColumnTree for Option<C> {
    fn for_each(&self, visit: impl Fn(usize) + Copy) {
        self.iter().for_each(|columns| columns.for_each(visit));
    }
}

/// Where `D` is in one table.
pub type Columns<D> = <<D as QueryData>::Ids as IdTree>::Columns;

impl IdTree for ComponentId {
    type Columns = u16;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<u16> {
        Some(chunk.column_of(*self)? as u16)
    }
}

#[derive(Clone, Copy)]
pub struct Optional<I>(pub(super) I);

impl<I: IdTree> IdTree for Optional<I> {
    type Columns = Option<I::Columns>;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns> {
        Some(self.0.columns(chunk))
    }
}

/// A component that is tested for and not borrowed, so that its column stays out of reach.
#[derive(Clone, Copy)]
pub struct Present(pub(super) ComponentId);

impl IdTree for Present {
    type Columns = bool;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<bool> {
        Some(chunk.has(self.0))
    }
}

impl ColumnTree for bool {
    fn for_each(&self, _visit: impl Fn(usize) + Copy) {}
}

macro_rules! tuple_ids {
    ($($part:ident $index:tt)*) => {
        impl<$($part: IdTree),*> IdTree for ($($part,)*) {
            type Columns = ($($part::Columns,)*);

            #[inline(always)]
            fn columns(&self, _chunk: &Chunk) -> Option<Self::Columns> {
                Some(($(self.$index.columns(_chunk)?,)*))
            }
        }

        impl<$($part: ColumnTree),*> ColumnTree for ($($part,)*) {
            fn for_each(&self, _visit: impl Fn(usize) + Copy) {
                $(self.$index.for_each(_visit);)*
            }
        }
    };
}
crate::for_tuples!(tuple_ids);

/// A query's component ids in one world.
pub(crate) struct Matcher<'w, D: QueryData, F: QueryFilter> {
    data: D::Ids,
    pub filter: F::Ids,
    /// The matching tables in order, if they are known.
    pub(super) listed: Option<&'w Listed<Columns<D>>>,
    types: PhantomData<fn() -> D>,
}

impl<D: QueryData, F: QueryFilter> Clone for Matcher<'_, D, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: QueryData, F: QueryFilter> Copy for Matcher<'_, D, F> {}

impl<'w, D: QueryData, F: QueryFilter> Matcher<'w, D, F> {
    #[inline]
    pub fn new(storage: &Storage) -> Self {
        Self { data: D::ids(storage), filter: F::ids(storage), listed: None, types: PhantomData }
    }

    #[inline(always)]
    pub fn cast<E: QueryData<Ids = D::Ids>>(self) -> Matcher<'w, E, F> {
        Matcher { data: self.data, filter: self.filter, listed: self.listed, types: PhantomData }
    }

    /// `None` unless the chunk's table matches.
    #[inline(always)]
    pub fn columns(&self, chunk: &Chunk) -> Option<Columns<D>> {
        let columns = self.data.columns(chunk)?;
        let is_visible = !chunk.is_disabled || names_disabled::<D>() || F::names_disabled();
        (is_visible && F::matches(&self.filter, chunk)).then_some(columns)
    }

    /// The reader's `window`, as it holds for this query.
    #[inline(always)]
    pub fn window<'a>(&self, window: ChangeWindow<'a>) -> ChangeWindow<'a> {
        let visits_disabled = (names_disabled::<D>() || F::names_disabled()) && !F::excludes_disabled();
        if visits_disabled { window.with_none_skipped() } else { window }
    }

    pub fn matches(&self, table: Table<'_>) -> bool {
        self.columns(table.first_chunk()).is_some()
    }
}
