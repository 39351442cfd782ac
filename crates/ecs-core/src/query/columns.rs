//! `ColumnSet`: where a query's columns are in one table.

/// The indexes of the columns that a query borrows, in tuples and `Option`s that mirror the query's data type.
pub trait ColumnSet: Copy + Send + Sync + 'static {
    /// Visits each index.
    fn for_each(&self, visit: impl Fn(usize) + Copy);
}

/// For each table that is known to match: the number of the table's first chunk, and the query's column indexes.
pub(super) type MatchList<C> = [(u32, C)];

impl ColumnSet for u16 {
    fn for_each(&self, visit: impl Fn(usize) + Copy) {
        visit((*self).into());
    }
}

impl<C: ColumnSet> ColumnSet for Option<C> {
    fn for_each(&self, visit: impl Fn(usize) + Copy) {
        self.iter().for_each(|columns| columns.for_each(visit));
    }
}

/// Whether a component is present, for `Has`. The column isn't borrowed, so `for_each` has no index to visit.
impl ColumnSet for bool {
    fn for_each(&self, _visit: impl Fn(usize) + Copy) {}
}

macro_rules! tuple_columns {
    ($($part:ident $index:tt)*) => {
        impl<$($part: ColumnSet),*> ColumnSet for ($($part,)*) {
            fn for_each(&self, _visit: impl Fn(usize) + Copy) {
                $(self.$index.for_each(_visit);)*
            }
        }
    };
}
crate::base::tuples::for_tuples!(tuple_columns);
