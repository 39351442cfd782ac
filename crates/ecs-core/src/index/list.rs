//! `Indexes`: all the indexes of one world.

use super::rings::Index;
use crate::component::RelationMethods;
use crate::storage::{ComponentId, Storage};
use alloc::vec::Vec;
use core::ops::Range;

/// A world's indexes, sorted by component name so that cascades visit them in a deterministic order. The indexes of
/// one component are adjacent, in the order of its `ComponentInfo::indexes`.
#[derive(Clone, Default)]
pub(crate) struct Indexes(pub(super) Vec<Index>);

impl Indexes {
    #[inline]
    pub fn all(&self) -> &[Index] {
        &self.0
    }

    #[inline]
    fn range_of(&self, component: ComponentId) -> Range<usize> {
        let start = self.0.iter().take_while(|index| index.component != component).count();
        start..start + self.0[start..].iter().take_while(|index| index.component == component).count()
    }

    /// The indexes of `component`. Empty if it isn't indexed, and may be if it has no holder.
    #[inline]
    pub fn of(&self, component: ComponentId) -> &[Index] {
        &self.0[self.range_of(component)]
    }

    #[inline]
    pub fn of_mut(&mut self, component: ComponentId) -> &mut [Index] {
        let range = self.range_of(component);
        &mut self.0[range]
    }

    /// The indexes of `component`, created if missing. Empty if it isn't indexed.
    #[inline]
    pub fn open(&mut self, storage: &Storage, component: ComponentId) -> &mut [Index] {
        if self.of(component).is_empty() {
            self.create(storage, component);
        }
        self.of_mut(component)
    }

    #[cold]
    fn create(&mut self, storage: &Storage, component: ComponentId) {
        let registry = storage.registry();
        let rank = |id: ComponentId| (registry.get(id).name(), registry.get(id).rust_type());
        let place = self.0.partition_point(|index| rank(index.component) < rank(component));
        let indexes = registry.get(component).0.indexes.iter().map(|&indexing| Index::new(component, indexing));
        self.0.splice(place..place, indexes);
    }

    /// The relations that have holders.
    #[inline]
    pub fn relations(&self) -> impl Iterator<Item = (&Index, RelationMethods)> {
        self.0.iter().filter(|index| !index.is_empty()).filter_map(|index| Some((index, index.relation()?)))
    }

    /// `Index::hash` of each index, from the sums that the last call left.
    #[inline]
    pub fn update_hashes(&mut self) -> Vec<(ComponentId, u64)> {
        let update = |index: &mut Index| {
            let mut sums = index.nodes.take_sums();
            let hash = index.hash(&mut sums);
            index.nodes.put_sums(sums);
            (index.component, hash)
        };
        self.0.iter_mut().map(update).collect()
    }

    /// A rewind needs the indexes that have become empty, so `keeps_empty` while there are checkpoints.
    #[inline]
    pub fn shrink_to_fit(&mut self, keeps_empty: bool) {
        self.0.retain(|index| keeps_empty || !index.is_empty());
        self.0.iter_mut().for_each(Index::shrink_to_fit);
    }
}
