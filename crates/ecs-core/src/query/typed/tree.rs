//! `Tree`: visits the matches of a query, parents before children.

use super::data::QueryData;
use super::filter::{ArchetypeFilter, QueryFilter};
use super::query::{ItemAt, Query, ReadItemAt};
use crate::base::bit_set::BitSet;
use crate::component::builtin::ChildOf;
use crate::entity::Entity;
use crate::index::{Indexes, Lookup};
use alloc::vec::Vec;
use core::fmt;

/// `sort_parents_first` makes no further pass after one that leaves this many edges for each that it sorts. So all
/// passes together take linear time.
const MOST_LEFT_PER_SORTED: usize = 16;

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
    /// The time follows the number of matches, whatever the shape of the trees and however they have changed since the
    /// last call. Each call also clears a bit for every entity slot up to the highest child's.
    pub fn propagate(&mut self, visit: impl for<'a> Fn(ItemAt<'a, D>, Option<ReadItemAt<'a, D>>) + Sync) {
        let () = D::CHECK;
        let (mut query, mut edges) = (self.query.reborrow(), Vec::new());
        query.for_each_run_with(|children, parents: &[ChildOf]| {
            edges.extend(children.iter().zip(parents).map(|(&child, &ChildOf(parent))| Edge { child, parent }));
        });
        sort_parents_first(&mut edges, self.hierarchy);
        query.for_each_without::<ChildOf>(|root| visit(root, None));
        // No lookup waits for an earlier one, so their cache misses overlap.
        for Edge { child, parent } in edges {
            if let Some((node, above)) = query.get_mut_and_other(child, parent) {
                visit(node, above);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Edge {
    child: Entity,
    parent: Entity,
}

/// Puts each edge after the one that leads to its parent. Edges of one depth mostly keep their order, which is that of
/// the children's rows.
fn sort_parents_first(edges: &mut Vec<Edge>, hierarchy: Lookup<'_, ChildOf>) {
    let slot = |entity: Entity| entity.index() as usize;
    // The slots of the children in `edges[sorted..]`.
    let (mut waiting, mut sorted) = (BitSet::default(), 0);
    edges.iter().for_each(|edge| _ = waiting.insert(slot(edge.child)));

    // A pass sorts at least one level. It reads only `edges` and `waiting`, and has no branch to mispredict.
    loop {
        let start = sorted;
        for next in start..edges.len() {
            let is_ready = !waiting.contains(slot(edges[next].parent));
            waiting.remove_if(slot(edges[next].child), is_ready);
            edges.swap(sorted, next);
            sorted += usize::from(is_ready);
        }
        if sorted - start <= (edges.len() - sorted) / MOST_LEFT_PER_SORTED {
            break;
        }
    }

    // Long chains would take a pass for each level, so climb them instead, and add them from the top.
    for mut edge in edges.split_off(sorted) {
        let start = edges.len();
        while waiting.contains(slot(edge.child)) {
            waiting.remove(slot(edge.child));
            edges.push(edge);
            let Some(parent) = hierarchy.parent(edge.parent) else { break };
            edge = Edge { child: edge.parent, parent };
        }
        edges[start..].reverse();
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Tree<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
