//! Typed and dynamic queries over a `Storage`. This module doesn't depend on `World`.
//!
//! Both kinds of query describe themselves with a `QueryDescription`, and find their rows through a `Matcher`:
//!
//! ```text
//! Query<D, F> --+-> QueryDescription -> Access, change tracking, borrow checks
//! DynamicQuery -+-> Matcher          -> TableCache (tables) -> Walk (chunks) -> Runs (rows)
//! ```
//!
//! A query that names a sparse component matches every table that could hold its rows, and tests those by block.
//!
//! The safety conditions in this module use two terms:
//!
//! - Some rows are *borrowable as `D`* if no other reference exists to those rows of a column that `D` writes, and no
//!   mutable reference exists to those rows of a column that `D` reads. A filter that reads a column's change marks
//!   counts as reading the column. Sparse components keep no two queries apart, so where a query's matching rows are
//!   borrowable, so are the other rows of their tables.
//! - A column of a chunk is *prepared* once it has passed the write gate with an empty range of rows. That copies a
//!   page that a snapshot shares and allocates the per-row stamps. Later writes then leave the column's pointers as
//!   they are, so several threads can write disjoint rows.

mod chunk_map;
mod columns;
mod description;
mod dynamic;
mod matcher;
mod progress;
mod run;
mod runs;
mod span;
mod table_cache;
mod typed;
mod walk;
mod window;

pub use description::Term;
pub(crate) use description::{FilterTree, QueryDescription};
pub use dynamic::cache::DynamicCache;
pub use dynamic::chunk::{DynamicChunk, DynamicChunks};
pub use dynamic::filter::DynamicFilter;
pub use dynamic::query::DynamicQuery;
pub(crate) use dynamic::state::DynamicState;
pub use dynamic::term::DynamicTerm;
pub(crate) use matcher::Matcher;
pub(crate) use run::QueryContext;
pub use run::{Row, Run};
pub use span::Span;
pub(crate) use span::{CutAt, cut};
pub use typed::cache::QueryCache;
pub use typed::data::{AddressesOf, ColumnsOf, QueryData, ReadOnlyQueryData};
pub use typed::entity_ref::EntityRef;
pub use typed::filter::{Added, Allow, ArchetypeFilter, Changed, Or, QueryFilter, With, Without};
pub use typed::iter::{QueryChunks, QueryIter};
pub(crate) use typed::matcher::{TypedMatcher, describe};
pub use typed::optional::{AnyOf, Has};
pub use typed::query::Query;
pub(crate) use typed::state::TypedState;
pub use typed::tracked::{Mut, Ref};
pub use typed::tree::Tree;
pub use typed::view::QueryView;
pub(crate) use window::{ChangeWindow, SkippedRows};
