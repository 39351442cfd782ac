//! `IndexesUndo`: what takes a world's indexes back from one checkpoint to an earlier one.

use super::by_target::Entry;
use super::by_value::Bucket;
use super::list::Indexes;
use super::rings::{Firsts, Index, RingNode};
use crate::entity::Entity;
use crate::storage::{ArrayUndo, ComponentId, Recording};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

/// What each index has besides its arrays, in the order of `Indexes`. An index that is left out didn't exist.
pub(crate) struct IndexCounts(Vec<Counts>);

struct Counts {
    component: ComponentId,
    holders: u32,
    /// The `mask` and `len` of a `ValueTable`.
    buckets: (u32, u32),
    /// `TargetTable::dead`, which is almost always empty.
    dead_targets: BTreeMap<Entity, u32>,
}

/// For each index, by its component and its place among that component's indexes.
#[derive(Clone, Default)]
pub(crate) struct IndexesUndo(Vec<((ComponentId, usize), IndexUndo)>);

#[derive(Clone, Default)]
struct IndexUndo {
    nodes: ArrayUndo<RingNode>,
    buckets: ArrayUndo<Bucket>,
    targets: ArrayUndo<Entry>,
}

impl IndexesUndo {
    /// Also undoes `later`, which starts where this ends.
    pub fn merge(&mut self, later: Self) {
        for (key, later) in later.0 {
            if let Some((_, own)) = self.0.iter_mut().find(|(own, _)| *own == key) {
                own.nodes.merge(later.nodes);
                own.buckets.merge(later.buckets);
                own.targets.merge(later.targets);
            }
        }
    }
}

impl Indexes {
    #[inline]
    fn keys(&self) -> Vec<(ComponentId, usize)> {
        let by_component = self.0.chunk_by(|a, b| a.component == b.component);
        by_component.flat_map(|indexes| indexes.iter().map(|index| index.component).zip(0..)).collect()
    }

    #[inline]
    pub fn counts(&self) -> IndexCounts {
        let counts = |index: &Index| {
            let (buckets, dead_targets) = match &index.firsts {
                Firsts::ByValue(table, ..) => ((table.mask, table.len), BTreeMap::new()),
                Firsts::ByTarget(table, _) => ((0, 0), table.dead.clone()),
            };
            Counts { component: index.component, holders: index.holder_count, buckets, dead_targets }
        };
        IndexCounts(self.0.iter().map(counts).collect())
    }

    /// See `PagedArray::peek`.
    #[inline]
    pub fn peek(&self, recording: &Recording) -> IndexesUndo {
        let peek = |index: &Index| {
            let mut undo = IndexUndo { nodes: index.nodes.peek(recording), ..IndexUndo::default() };
            match &index.firsts {
                Firsts::ByValue(table, ..) => undo.buckets = table.buckets.peek(recording),
                Firsts::ByTarget(table, _) => undo.targets = table.by_slot.peek(recording),
            }
            undo
        };
        IndexesUndo(self.keys().into_iter().zip(self.0.iter().map(peek)).collect())
    }

    /// See `PagedArray::seal`.
    #[inline]
    pub fn seal(&mut self, recording: &Recording) -> IndexesUndo {
        let seal = |index: &mut Index| {
            let mut undo = IndexUndo { nodes: index.nodes.seal(recording), ..IndexUndo::default() };
            match &mut index.firsts {
                Firsts::ByValue(table, ..) => undo.buckets = table.buckets.seal(recording),
                Firsts::ByTarget(table, _) => undo.targets = table.by_slot.seal(recording),
            }
            undo
        };
        IndexesUndo(self.keys().into_iter().zip(self.0.iter_mut().map(seal)).collect())
    }

    /// Goes back to the start of `undo`, when the indexes had `counts`. None of those has been removed since.
    #[inline]
    pub fn rewind(&mut self, counts: &IndexCounts, mut undo: IndexesUndo) {
        self.0.retain(|index| counts.0.iter().any(|counts| counts.component == index.component));
        for ((key, index), counts) in self.keys().into_iter().zip(&mut self.0).zip(&counts.0) {
            let (_, undo) = undo.0.iter_mut().find(|(own, _)| *own == key).expect("each `seal` lists every index");
            let IndexUndo { nodes, buckets, targets } = core::mem::take(undo);
            index.holder_count = counts.holders;
            index.nodes.rewind(nodes);
            match &mut index.firsts {
                Firsts::ByValue(table, ..) => {
                    (table.mask, table.len) = counts.buckets;
                    table.buckets.rewind(buckets);
                }
                Firsts::ByTarget(table, _) => {
                    table.dead = counts.dead_targets.clone();
                    table.by_slot.rewind(targets);
                }
            }
        }
    }
}
