//! `ColumnSet`: where a query's columns are in one table.

use crate::storage::{Chunk, ColumnAddress};
use core::panic::{RefUnwindSafe, UnwindSafe};

/// The indexes of the columns that a query borrows, in tuples and `Option`s that mirror the query's data type.
pub trait ColumnSet: Copy + Send + Sync + 'static {
    /// The same columns in one chunk.
    type Addresses: Copy + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static;

    /// Visits each index.
    fn for_each(&self, visit: impl Fn(usize) + Copy);

    /// `chunk` has rows and these columns.
    fn addresses(&self, chunk: &Chunk) -> Self::Addresses;
}

/// For each table that is known to match: the number of the table's first chunk, and the query's column indexes.
pub(super) type MatchList<C> = [(u32, C)];

impl ColumnSet for u16 {
    type Addresses = ColumnAddress;

    fn for_each(&self, visit: impl Fn(usize) + Copy) {
        visit((*self).into());
    }

    #[inline(always)]
    fn addresses(&self, chunk: &Chunk) -> ColumnAddress {
        chunk.column_address((*self).into())
    }
}

impl<C: ColumnSet> ColumnSet for Option<C> {
    type Addresses = Option<C::Addresses>;

    fn for_each(&self, visit: impl Fn(usize) + Copy) {
        self.iter().for_each(|columns| columns.for_each(visit));
    }

    #[inline(always)]
    fn addresses(&self, chunk: &Chunk) -> Self::Addresses {
        self.map(|columns| columns.addresses(chunk))
    }
}

/// Whether a component is present, for `Has`. The column isn't borrowed, so `for_each` has no index to visit.
impl ColumnSet for bool {
    type Addresses = bool;

    fn for_each(&self, _visit: impl Fn(usize) + Copy) {}

    #[inline(always)]
    fn addresses(&self, _chunk: &Chunk) -> bool {
        *self
    }
}

macro_rules! tuple_columns {
    ($($part:ident $index:tt)*) => {
        #[allow(clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($part: ColumnSet),*> ColumnSet for ($($part,)*) {
            type Addresses = ($($part::Addresses,)*);

            fn for_each(&self, _visit: impl Fn(usize) + Copy) {
                $(self.$index.for_each(_visit);)*
            }

            #[inline(always)]
            fn addresses(&self, _chunk: &Chunk) -> Self::Addresses {
                ($(self.$index.addresses(_chunk),)*)
            }
        }
    };
}
crate::base::tuples::for_tuples!(tuple_columns);
