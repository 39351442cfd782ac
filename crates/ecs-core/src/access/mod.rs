//! What code borrows from a world: declared, for planning, and counted, as a check.

mod borrows;
mod sets;
mod table_set;

pub use borrows::{ColumnBorrows, HeldColumns};
pub use sets::Access;
