//! `TreeOrder`: puts children after their parents, and otherwise mostly in row order.

use crate::base::bit_set::BitSet;
use crate::component::builtin::ChildOf;
use crate::entity::Entity;
use crate::index::Lookup;
use crate::query::run::bits;
use crate::storage::{BLOCK_ROWS, set_bits};
use alloc::vec::Vec;

/// A pass of `visit_levels` is *slow* if it leaves this many children for each that it visits.
const MOST_LEFT_PER_VISITED: usize = 16;
/// `visit_levels` stops after this many slow passes, so that all passes together take linear time. With only one, it
/// would stop at the top of a broad tree.
const MOST_SLOW_PASSES: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub child: Entity,
    pub parent: Entity,
}

/// The children that are yet to be visited. `C` is the cursor of a run of rows.
pub(super) struct TreeOrder<'w, C> {
    blocks: Vec<Block<'w, C>>,
    /// The slots of the children, and their number.
    waiting: BitSet,
    len: usize,
}

/// Up to `BLOCK_ROWS` children, in the rows from `first_row` on.
struct Block<'w, C> {
    cursor: C,
    first_row: usize,
    children: &'w [Entity],
    parents: &'w [ChildOf],
    /// A bit for each of `children`.
    unvisited: u64,
}

impl<C> Block<'_, C> {
    #[inline(always)]
    fn edge(&self, bit: usize) -> Edge {
        Edge { child: self.children[bit], parent: self.parents[bit].0 }
    }

    /// The unvisited children whose parent isn't `waiting`. A mask leaves no branch to mispredict.
    #[inline(always)]
    fn ready(&self, waiting: &BitSet) -> u64 {
        let is_ready = |bit: usize| !waiting.contains(slot(self.parents[bit].0));
        set_bits(self.unvisited).fold(0, |ready, bit| ready | u64::from(is_ready(bit)) << bit)
    }
}

#[inline(always)]
fn slot(entity: Entity) -> usize {
    entity.index() as usize
}

impl<'w, C: Copy> TreeOrder<'w, C> {
    pub fn new() -> Self {
        Self { blocks: Vec::new(), waiting: BitSet::default(), len: 0 }
    }

    /// Adds `children`, which lie in the rows from `first_row` on, and have one each of `parents`.
    pub fn add_run(&mut self, cursor: C, first_row: usize, children: &'w [Entity], parents: &'w [ChildOf]) {
        children.iter().for_each(|&child| _ = self.waiting.insert(slot(child)));
        self.len += children.len();
        let parts = children.chunks(BLOCK_ROWS).zip(parents.chunks(BLOCK_ROWS));
        self.blocks.extend(parts.enumerate().map(|(index, (children, parents))| {
            let first_row = first_row + index * BLOCK_ROWS;
            Block { cursor, first_row, children, parents, unvisited: bits(0..children.len()) }
        }));
    }

    /// Calls `visit` with the cursor and the row of each child, in passes that each take at least one level. Long
    /// chains would need too many, and are left for `into_chains`.
    #[inline(always)]
    pub fn visit_levels(&mut self, mut visit: impl FnMut(&C, usize, Edge)) {
        let mut slow_passes = 0;
        while self.len > 0 && slow_passes < MOST_SLOW_PASSES {
            let mut visited = 0;
            for block in &mut self.blocks {
                let (ready, cursor) = (block.ready(&self.waiting), block.cursor);
                block.unvisited &= !ready;
                for bit in set_bits(ready) {
                    let edge = block.edge(bit);
                    self.waiting.remove(slot(edge.child));
                    visited += 1;
                    visit(&cursor, block.first_row + bit, edge);
                }
            }
            self.blocks.retain(|block| block.unvisited != 0);
            self.len -= visited;
            slow_passes += usize::from(visited <= self.len / MOST_LEFT_PER_VISITED);
        }
    }

    /// The remaining edges, each after the one that leads to its parent: climbs each chain, and adds it from the top.
    pub fn into_chains(mut self, hierarchy: Lookup<'_, ChildOf>) -> Vec<Edge> {
        let mut edges = Vec::with_capacity(self.len);
        for block in &self.blocks {
            for mut edge in set_bits(block.unvisited).map(|bit| block.edge(bit)) {
                let start = edges.len();
                while self.waiting.contains(slot(edge.child)) {
                    self.waiting.remove(slot(edge.child));
                    edges.push(edge);
                    if self.waiting.contains(slot(edge.parent))
                        && let Some(parent) = hierarchy.parent(edge.parent)
                    {
                        edge = Edge { child: edge.parent, parent };
                    }
                }
                edges[start..].reverse();
            }
        }
        edges
    }
}
