//! `Tree`: visits the matches of a query, parents before children.

use super::data::QueryData;
use super::filter::{ArchetypeFilter, QueryFilter};
use super::query::{ItemAt, Query, ReadItemAt};
use crate::component::builtin::ChildOf;
use crate::entity::Entity;
use crate::index::{Indexes, Lookup, Probe};
use alloc::vec::Vec;
use core::fmt;

/// How many trees are walked side by side. Their cache misses overlap, and their rows still fit in the cache.
const TREES_AT_ONCE: usize = 16;

/// The entities that match `Query<D, F>`, arranged by [`ChildOf`]. It is a system parameter that borrows what the query
/// would, and also comes from [`World::tree`](crate::World::tree).
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Offset(f32);
/// # #[derive(Component)] struct Global(f32);
/// fn place(mut tree: Tree<(&Offset, &mut Global)>) {
///     tree.propagate(|(offset, global), parent| global.0 = offset.0 + parent.map_or(0.0, |(_, above)| above.0));
/// }
///
/// let mut world = World::new();
/// let ship = world.spawn((Offset(10.0), Global(0.0)));
/// let gun = world.spawn((Offset(2.0), Global(0.0), ChildOf(ship)));
/// place(world.tree());
/// assert_eq!(world.get::<Global>(gun).unwrap().0, 12.0);
/// ```
pub struct Tree<'w, D: QueryData, F: QueryFilter = ()> {
    query: Query<'w, D, F>,
    hierarchy: Lookup<'w, ChildOf>,
}

impl<'w, D: QueryData, F: QueryFilter> Tree<'w, D, F> {
    #[inline]
    pub(crate) fn new(query: Query<'w, D, F>, indexes: &'w Indexes) -> Self {
        let hierarchy = Lookup::new(query.storage(), indexes);
        Self { query, hierarchy }
    }

    /// Narrows the tree, as [`Query::filter`] does.
    #[inline]
    pub fn filter<G: ArchetypeFilter>(self) -> Tree<'w, D, F::And<G>> {
        Tree { query: self.query.filter(), hierarchy: self.hierarchy }
    }

    /// Calls `visit` once for each match, after the call for its parent. The second argument is the parent's read-only
    /// item, or `None` if there is no parent or the parent doesn't match. No other order is promised.
    ///
    /// The time follows the number of matches and their children, whatever the shape of the trees and however they have
    /// changed since the last call.
    pub fn propagate(&mut self, visit: impl for<'a> Fn(ItemAt<'a, D>, Option<ReadItemAt<'a, D>>) + Sync) {
        let () = D::CHECK;
        let (mut roots, mut with_parent) = (Vec::new(), 0);
        self.query.for_each_run_of::<ChildOf>(|entities, has_parent| match has_parent {
            true => with_parent += entities.len(),
            false => roots.extend_from_slice(entities),
        });
        if self.visit_trees(&mut roots, &visit) < with_parent {
            // Some matches lie below a parent that doesn't match. That is rare, so only now is each parent tested.
            roots.clear();
            let is_root = |&&child: &&Entity| self.hierarchy.parent(child).is_none_or(|up| !self.query.contains(up));
            self.query.for_each_run_of::<ChildOf>(|entities, has_parent| {
                roots.extend(entities.iter().filter(|_| has_parent).filter(is_root));
            });
            self.visit_trees(&mut roots, &visit);
        }
    }

    /// Visits `roots` and the matches that hang from them, and returns the number of the latter.
    fn visit_trees(
        &mut self,
        roots: &mut Vec<Entity>,
        visit: &impl for<'a> Fn(ItemAt<'a, D>, Option<ReadItemAt<'a, D>>),
    ) -> usize {
        let (mut query, hierarchy) = (self.query.reborrow(), self.hierarchy);
        roots.retain(|&root| {
            query.get_mut(root).into_iter().for_each(|node| visit(node, None));
            hierarchy.children(root).next().is_some()
        });
        let Some(index) = hierarchy.index() else { return 0 };
        // Entities that were spawned together have neighbouring slots, and rows.
        roots.sort_unstable_by_key(|root| root.index());
        let (storage, mut parents, mut visited) = (query.storage(), Vec::new(), 0);
        for roots in roots.chunks(TREES_AT_ONCE) {
            parents.clear();
            parents.extend_from_slice(roots);
            let mut next = 0;
            while let Some(&parent) = parents.get(next) {
                next += 1;
                query.for_each_below(
                    parent,
                    index.holders(storage, Probe::Target(parent)),
                    #[inline(always)]
                    |child, node, above| {
                        visit(node, Some(above));
                        visited += 1;
                        // Whether `child` has children can't be predicted, so this takes no branch.
                        parents.push(child);
                        parents.truncate(parents.len() - usize::from(index.first(Probe::Target(child)).is_none()));
                    },
                );
            }
        }
        visited
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Tree<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
