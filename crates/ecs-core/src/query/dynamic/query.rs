//! `DynamicQuery`: the builder of a query whose components are named at run time.

use super::filter::{DynamicFilter, MAX_DEPTH};
use super::term::DynamicTerm;
use crate::component::ComponentType;
use crate::error::{Result, WorldError};
use crate::query::description::{Mode, QueryDescription, Term};
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

/// `DynamicChunk::taken` has one bit for each column.
const MAX_COLUMNS: usize = u128::BITS as usize;

/// A query built at run time. Columns are numbered from 0 in the order in which they are added. A query can have up to
/// 128 columns.
///
/// ```
/// # use ecs_core::*;
/// let (position, speed) = (ComponentKey::<f32>::new("position"), ComponentKey::<f32>::new("speed"));
/// let mut world = World::new();
/// let ball = world.spawn(());
/// world.insert_by_key(ball, &position, 1.0)?;
/// world.insert_by_key(ball, &speed, 2.0)?;
///
/// let query = DynamicQuery::new().write(&position).read("speed").without("frozen");
/// for mut chunk in world.query_dynamic_mut(&query)? {
///     let (positions, speeds) = (chunk.write::<f32>(0)?, chunk.read::<f32>(1)?);
///     positions.iter_mut().zip(speeds).for_each(|(position, speed)| *position += speed);
/// }
/// assert_eq!(world.get_by_key(ball, &position), Some(&3.0));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DynamicQuery {
    /// Each term is one column of the query.
    pub(crate) description: Arc<QueryDescription>,
    /// For each column, the required component type, or `None` if the column was given by name alone.
    pub(super) types: Vec<Option<ComponentType>>,
    filter_depth: usize,
}

impl DynamicQuery {
    /// A query of every entity that isn't disabled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column to read.
    pub fn read(self, component: impl Into<DynamicTerm>) -> Self {
        self.column(component.into(), Mode::Read, false)
    }

    /// Adds a column to write.
    pub fn write(self, component: impl Into<DynamicTerm>) -> Self {
        self.column(component.into(), Mode::Write, false)
    }

    /// Adds a column to read in the chunks that [have it](crate::DynamicChunk::has). Entities without it match too.
    pub fn read_optional(self, component: impl Into<DynamicTerm>) -> Self {
        self.column(component.into(), Mode::Read, true)
    }

    /// Like [`read_optional`](Self::read_optional), for a column to write.
    pub fn write_optional(self, component: impl Into<DynamicTerm>) -> Self {
        self.column(component.into(), Mode::Write, true)
    }

    /// Keeps the entities that have a component of this name or Rust type.
    pub fn with(self, component: impl Into<DynamicTerm>) -> Self {
        self.filter(DynamicFilter::with(component))
    }

    /// Keeps the entities that have no component of this name or Rust type.
    pub fn without(self, component: impl Into<DynamicTerm>) -> Self {
        self.filter(DynamicFilter::without(component))
    }

    /// Keeps the entities that pass `filter`. An `added` or `changed` filter needs a reader that remembers its last
    /// run: a system, or a [`DynamicQueryState`](crate::DynamicQueryState).
    #[inline]
    pub fn filter(mut self, filter: DynamicFilter) -> Self {
        Arc::make_mut(&mut self.description).filters.push(filter.tree);
        self.filter_depth = self.filter_depth.max(filter.depth);
        self
    }

    #[inline]
    fn column(mut self, term: DynamicTerm, mode: Mode, is_optional: bool) -> Self {
        let is_sparse = term.is_sparse();
        Arc::make_mut(&mut self.description).terms.push(Term {
            reads_marks: false,
            component: term.identity,
            mode,
            is_optional,
            is_sparse,
        });
        self.types.push(term.component);
        self
    }

    #[inline]
    pub(super) fn reads_changes(&self) -> bool {
        !self.description.watched().is_empty()
    }

    /// Fails if the query is over a limit, writes without `may_write`, writes an indexed component, or has a second
    /// term for a written component. So in a query that passes, no written column aliases another.
    #[inline]
    pub(super) fn check(&self, may_write: bool) -> Result<()> {
        let (terms, invalid) = (&self.description.terms, |message: String| Err(WorldError::Invalid(message)));
        if terms.len() > MAX_COLUMNS {
            return invalid(format!("a dynamic query has at most {MAX_COLUMNS} columns; split it"));
        } else if self.filter_depth > MAX_DEPTH {
            return invalid(format!(
                "a dynamic filter nests at most {MAX_DEPTH} deep; give `all` or `any` longer lists"
            ));
        }
        for (term, component) in terms.iter().zip(&self.types).filter(|(term, _)| term.mode == Mode::Write) {
            let fault = if !may_write {
                "needs `&mut World`; use `query_dynamic_mut`, or `query` of a `DynamicQueryState`"
            } else if component.as_ref().is_some_and(ComponentType::is_indexed) {
                "it is indexed; read it, and replace values with `insert`"
            } else if terms.iter().filter(|other| other.component == term.component).count() > 1 {
                "borrows it again; name it once"
            } else {
                continue;
            };
            return invalid(format!("a dynamic query writes `{}`, but {fault}", term.component.name()));
        }
        Ok(())
    }
}
