//! What code borrows from a world: `Access` declares borrows for planning, and `ColumnBorrows` counts them as a check.

mod borrows;
mod sets;
mod table_set;

pub use borrows::{ColumnBorrows, HeldColumns};
pub use sets::Access;
