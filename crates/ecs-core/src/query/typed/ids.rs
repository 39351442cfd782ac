//! `IdTree`: the ids of the components that typed query data names.

use crate::component::Component;
use crate::query::columns::ColumnSet;
use crate::storage::{Chunk, ComponentId, Storage};
use core::marker::PhantomData;

/// The ids of the components that some query data names, in tuples and wrappers that mirror the data type.
pub trait IdTree: Copy + Send + Sync + 'static {
    /// The components' column indexes in one table.
    type Columns: ColumnSet;

    /// Whether one of the components is sparse.
    const HAS_SPARSE: bool;

    /// `None` if the table of `chunk` lacks a required component. Any table may hold a sparse one.
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns>;
}

/// The id of a component that is borrowed.
pub struct Borrowed<T>(ComponentId, PhantomData<fn() -> T>);

impl<T: Component> Borrowed<T> {
    #[inline(always)]
    pub(super) fn new(storage: &Storage) -> Self {
        Self(storage.registry().id_of::<T>(), PhantomData)
    }
}

impl<T> Clone for Borrowed<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Borrowed<T> {}

impl<T: Component> IdTree for Borrowed<T> {
    /// For a sparse component it is 0, which nothing but prefetching uses.
    type Columns = u16;
    const HAS_SPARSE: bool = T::SPARSE;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<u16> {
        Some(if T::SPARSE { 0 } else { chunk.column_of(self.0)? as u16 })
    }
}

/// The ids of an `Option<D>`, which matches every table.
#[derive(Clone, Copy)]
pub struct Optional<I>(pub(super) I);

impl<I: IdTree> IdTree for Optional<I> {
    type Columns = Option<I::Columns>;
    const HAS_SPARSE: bool = I::HAS_SPARSE;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns> {
        Some(self.0.columns(chunk))
    }
}

/// The id of a `Has<T>`. The column isn't borrowed, so `columns` gives a `bool` and no column index.
#[derive(Clone, Copy)]
pub struct Present<I>(pub(super) I);

impl<I: IdTree> IdTree for Present<I> {
    type Columns = bool;
    const HAS_SPARSE: bool = I::HAS_SPARSE;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<bool> {
        Some(self.0.columns(chunk).is_some())
    }
}

macro_rules! tuple_ids {
    ($($part:ident $index:tt)*) => {
        impl<$($part: IdTree),*> IdTree for ($($part,)*) {
            type Columns = ($($part::Columns,)*);
            const HAS_SPARSE: bool = false $(|| $part::HAS_SPARSE)*;

            #[inline(always)]
            fn columns(&self, _chunk: &Chunk) -> Option<Self::Columns> {
                Some(($(self.$index.columns(_chunk)?,)*))
            }
        }
    };
}
crate::base::tuples::for_tuples!(tuple_ids);
