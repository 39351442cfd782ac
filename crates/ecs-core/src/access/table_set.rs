//! `TableSet`: the tables that a query can match, in any world.

use crate::component::Identity;
use crate::query::{FilterTree, QueryDescription};
use alloc::vec;
use alloc::vec::Vec;

/// An intersection with more alternatives than this is replaced by a superset, which can only add conflicts.
const MAX_ALTERNATIVES: usize = 256;

/// Components, each with `true` if a table must have the component and `false` if a table must lack it.
type Alternative = Vec<(Identity, bool)>;

/// The tables that satisfy at least one `Alternative`. Sparse components play no part: holders and other entities share
/// chunks, where two writers of one column would race to unshare it.
#[derive(Debug)]
pub(super) struct TableSet(Vec<Alternative>);

impl TableSet {
    pub fn all() -> Self {
        Self(vec![Vec::new()])
    }

    pub fn of_query(query: &QueryDescription) -> Self {
        let required = query.terms.iter().filter(|term| !term.is_optional && !term.is_sparse);
        let required = required.map(|term| (term.component.clone(), true));
        query.filters.iter().map(Self::of_filter).fold(Self(vec![required.collect()]), Self::intersection)
    }

    fn of_filter(filter: &FilterTree) -> Self {
        match filter {
            FilterTree::Test(leaf) if leaf.is_sparse => Self::all(),
            FilterTree::Test(leaf) => Self(vec![vec![(leaf.component.clone(), leaf.test.needs_component())]]),
            FilterTree::All(parts) => parts.iter().map(Self::of_filter).fold(Self::all(), Self::intersection),
            FilterTree::Any(parts) => Self(parts.iter().flat_map(|part| Self::of_filter(part).0).collect()),
        }
    }

    fn intersection(self, other: Self) -> Self {
        if self.0.len() * other.0.len() > MAX_ALTERNATIVES.max(self.0.len()) {
            return self;
        }
        let mut both = Vec::new();
        for ours in &self.0 {
            other.0.iter().for_each(|theirs| both.push([&ours[..], theirs].concat()));
        }
        Self(both)
    }

    /// Whether the set has the table of the components for which `has` holds.
    #[inline]
    pub fn contains(&self, has: &dyn Fn(&Identity) -> bool) -> bool {
        self.0.iter().any(|alternative| alternative.iter().all(|(component, is_needed)| has(component) == *is_needed))
    }

    /// `false` only if no table can be in both sets.
    pub fn overlaps(&self, other: &Self) -> bool {
        let contradict = |ours: &Alternative, theirs: &Alternative| {
            ours.iter().any(|ours| theirs.iter().any(|theirs| ours.1 != theirs.1 && ours.0 == theirs.0))
        };
        self.0.iter().any(|ours| other.0.iter().any(|theirs| !contradict(ours, theirs)))
    }
}
