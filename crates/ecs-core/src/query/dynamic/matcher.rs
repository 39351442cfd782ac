//! `DynamicMatcher`: the `Matcher` of a `DynamicQuery`.

use super::query::DynamicQuery;
use crate::component::builtin::Disabled;
use crate::query::description::{FilterTree, QueryDescription, ResolvedTest, Term};
use crate::query::matcher::Matcher;
use crate::storage::{Chunk, ComponentId, Storage};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;
use core::slice;

/// The component ids of a dynamic query in one world.
#[derive(Clone, Debug)]
pub(super) struct DynamicMatcher(Arc<Resolved>);

#[derive(Debug)]
struct Resolved {
    description: Arc<QueryDescription>,
    /// The id of each term's component, or `ComponentId::UNKNOWN` if the world has another type under that name.
    ids: Vec<ComponentId>,
    /// The tests of the filters, from left to right.
    tests: Vec<ResolvedTest>,
    reads_changes: bool,
    names_sparse: bool,
}

impl DynamicMatcher {
    #[inline]
    pub fn new(query: &DynamicQuery, storage: &Storage) -> Self {
        let (description, registry) = (query.description.clone(), storage.registry());
        let ids = description.terms.iter().zip(&query.types).map(|(term, expected)| match expected {
            Some(expected) => registry.checked_id(expected).unwrap_or(ComponentId::UNKNOWN),
            None => registry.id(&term.component),
        });
        let (ids, mut tests, mut reads_changes) = (ids.collect(), Vec::new(), false);
        let mut names_sparse = description.terms.iter().any(|term| term.is_sparse);
        description.for_each_test(&mut |leaf| {
            tests.push(ResolvedTest::new(leaf, registry.id(&leaf.component)));
            reads_changes |= leaf.test.mark().is_some();
            names_sparse |= leaf.is_sparse;
        });
        Self(Arc::new(Resolved { description, ids, tests, reads_changes, names_sparse }))
    }

    /// The query's columns, in order.
    #[inline]
    pub fn terms(&self) -> impl Iterator<Item = (&Term, ComponentId)> {
        self.0.description.terms.iter().zip(self.0.ids.iter().copied())
    }
}

/// The mask of `filter`. Takes one item from `tests` for each test in `filter`, from left to right.
fn join(filter: &FilterTree, tests: &mut slice::Iter<'_, ResolvedTest>, mask: &impl Fn(ResolvedTest) -> u64) -> u64 {
    match filter {
        FilterTree::Test(..) => mask(*tests.next().expect("each test was resolved")),
        FilterTree::All(parts) => parts.iter().fold(u64::MAX, |all, part| all & join(part, tests, mask)),
        FilterTree::Any(parts) => parts.iter().fold(0, |any, part| any | join(part, tests, mask)),
    }
}

impl Matcher for DynamicMatcher {
    /// A `DynamicChunk` looks each column up when it is asked for.
    type Columns = ();

    #[inline]
    fn data_columns(&self, chunk: &Chunk) -> Option<()> {
        self.terms().all(|(term, id)| term.is_optional || term.is_sparse || chunk.has(id)).then_some(())
    }

    #[inline]
    fn data_names_disabled(&self) -> bool {
        self.terms().any(|(term, _)| term.component.is::<Disabled>())
    }

    #[inline]
    fn reads_changes(&self) -> bool {
        self.0.reads_changes
    }

    #[inline]
    fn names_sparse(&self) -> bool {
        self.0.names_sparse
    }

    #[inline]
    fn for_each_sparse_term(&self, mut visit: impl FnMut(TypeId, bool)) {
        for term in &self.0.description.terms {
            term.sparse_type().into_iter().for_each(|type_id| visit(type_id, term.is_optional));
        }
    }

    #[inline]
    fn join_sparse_terms(&self, _chunk: &Chunk, mask: impl Fn(TypeId) -> u64) -> u64 {
        let required = self.0.description.terms.iter().filter(|term| !term.is_optional);
        required.filter_map(Term::sparse_type).fold(u64::MAX, |all, type_id| all & mask(type_id))
    }

    #[inline]
    fn join_tests(&self, mask: impl Fn(ResolvedTest) -> u64) -> u64 {
        let mut tests = self.0.tests.iter();
        self.0.description.filters.iter().fold(u64::MAX, |all, filter| all & join(filter, &mut tests, &mask))
    }
}
