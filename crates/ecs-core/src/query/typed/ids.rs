//! `IdTree`: the ids of the components that typed query data names.

use crate::query::columns::ColumnSet;
use crate::storage::{Chunk, ComponentId};

/// The ids of the components that some query data names, in tuples and wrappers that mirror the data type.
pub trait IdTree: Copy + Send + Sync + 'static {
    /// The components' column indexes in one table.
    type Columns: ColumnSet;

    /// `None` if the table of `chunk` lacks a required component.
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns>;
}

impl IdTree for ComponentId {
    type Columns = u16;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<u16> {
        Some(chunk.column_of(*self)? as u16)
    }
}

/// The ids of an `Option<D>`, which matches every table.
#[derive(Clone, Copy)]
pub struct Optional<I>(pub(super) I);

impl<I: IdTree> IdTree for Optional<I> {
    type Columns = Option<I::Columns>;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<Self::Columns> {
        Some(self.0.columns(chunk))
    }
}

/// The id of a `Has<T>`. The column isn't borrowed, so `columns` gives a `bool` and no column index.
#[derive(Clone, Copy)]
pub struct Present(pub(super) ComponentId);

impl IdTree for Present {
    type Columns = bool;

    #[inline(always)]
    fn columns(&self, chunk: &Chunk) -> Option<bool> {
        Some(chunk.has(self.0))
    }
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
    };
}
crate::base::tuples::for_tuples!(tuple_ids);
