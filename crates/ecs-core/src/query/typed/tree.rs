//! `Tree`: visits the matches of a query, parents before children.

use super::data::QueryData;
use super::filter::{ArchetypeFilter, QueryFilter};
use super::query::{ItemAt, Query, ReadItemAt};
use super::tree_order::{Edge, TreeOrder};
use crate::component::Component;
use crate::component::builtin::ChildOf;
use crate::index::{Indexes, Lookup};
use crate::query::run::Run;
use core::fmt;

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
        let (mut query, mut order) = (self.query.reborrow(), TreeOrder::new());
        let child_of = query.storage().registry().id_of::<ChildOf>();
        for (Run { chunk, rows, .. }, cursor) in query.open_runs() {
            match chunk.column_of(child_of) {
                // SAFETY: `row` is in the run of `cursor`. `visit` can't keep an item, and `self` stays borrowed
                // mutably.
                None => rows.for_each(|row| visit(unsafe { D::At::item(&cursor, row) }, None)),
                Some(column) => {
                    // No query can write an indexed component, so reading `ChildOf` needs no access to it.
                    const { assert!(ChildOf::INDEXED) };
                    let parents = chunk.values(column, rows.clone()).as_slice().expect("the column of `ChildOf`");
                    order.add_run(cursor, rows.start, &chunk.entities()[rows], parents);
                }
            }
        }
        order.visit_levels(
            #[inline(always)]
            |cursor, row, Edge { child, parent }| {
                let above = if parent == child { None } else { query.get(parent).ok() };
                // SAFETY: `visit_levels` gives the row of `child` with the cursor of its run, and `query` has only read
                // since `open_runs`. `above` is another row, `visit` can't keep an item, and `self` stays borrowed
                // mutably.
                visit(unsafe { D::At::item(cursor, row) }, above);
            },
        );
        for Edge { child, parent } in order.into_chains(self.hierarchy) {
            if let Some((node, above)) = query.get_mut_and_other(child, parent) {
                visit(node, above);
            }
        }
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Tree<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
