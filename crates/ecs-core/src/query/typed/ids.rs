//! `IdTree`: the ids of the components that typed query data names.

use crate::component::Component;
use crate::query::columns::ColumnSet;
use crate::storage::{Chunk, ComponentId, Storage};
use core::any::TypeId;
use core::marker::PhantomData;

/// The ids of the components that some query data names, in tuples and wrappers that mirror the data type.
pub trait IdTree: Copy + Send + Sync + 'static {
    /// The components' column indexes in one table.
    type Columns: ColumnSet;

    /// Whether one of the components is sparse.
    const HAS_SPARSE: bool;

    /// `None` if the table of `chunk` lacks a required component. Any table may hold a sparse one.
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns>;

    /// See `Matcher::join_sparse_terms`. `ids` gives `Self`, and is called only for an `AnyOf`.
    #[inline(always)]
    fn join_sparse(_ids: &impl Fn() -> Self, _chunk: &Chunk, _mask: &impl Fn(TypeId) -> u64) -> u64 {
        u64::MAX
    }

    /// `join_sparse`, or 0 if `chunk` lacks the columns.
    #[inline(always)]
    fn join_if_present(&self, chunk: &Chunk, mask: &impl Fn(TypeId) -> u64) -> u64 {
        if self.columns(chunk).is_some() { Self::join_sparse(&|| *self, chunk, mask) } else { 0 }
    }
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

    #[inline(always)]
    fn join_sparse(_ids: &impl Fn() -> Self, _chunk: &Chunk, mask: &impl Fn(TypeId) -> u64) -> u64 {
        if T::SPARSE { mask(TypeId::of::<T>()) } else { u64::MAX }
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

/// The ids of an `AnyOf`: a tuple of `Optional`s, of which at least one must match.
#[derive(Clone, Copy)]
pub struct Alternatives<I>(pub(super) I);

/// A tuple of `Optional`s.
pub trait OptionalIds: IdTree {
    /// Joins with `|` the `IdTree::join_sparse` of each part whose columns `chunk` has.
    fn join_present(&self, chunk: &Chunk, mask: &impl Fn(TypeId) -> u64) -> u64;
}

impl<I: OptionalIds> IdTree for Alternatives<I> {
    type Columns = I::Columns;
    const HAS_SPARSE: bool = I::HAS_SPARSE;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<I::Columns> {
        self.0.columns(chunk).filter(|_| self.0.join_present(chunk, &|_| u64::MAX) != 0)
    }

    #[inline(always)]
    fn join_sparse(ids: &impl Fn() -> Self, chunk: &Chunk, mask: &impl Fn(TypeId) -> u64) -> u64 {
        if I::HAS_SPARSE { ids().0.join_present(chunk, mask) } else { u64::MAX }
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

            #[inline(always)]
            fn join_sparse(_ids: &impl Fn() -> Self, _chunk: &Chunk, _mask: &impl Fn(TypeId) -> u64) -> u64 {
                u64::MAX $(& $part::join_sparse(&|| _ids().$index, _chunk, _mask))*
            }
        }

        impl<$($part: IdTree),*> OptionalIds for ($(Optional<$part>,)*) {
            #[inline(always)]
            fn join_present(&self, _chunk: &Chunk, _mask: &impl Fn(TypeId) -> u64) -> u64 {
                0 $(| self.$index.0.join_if_present(_chunk, _mask))*
            }
        }
    };
}
crate::base::tuples::for_tuples!(tuple_ids);
