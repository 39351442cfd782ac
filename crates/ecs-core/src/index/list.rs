//! `Indexes`: all the indexes of one world.

use super::rings::Index;
use crate::component::RelationMethods;
use crate::storage::{ComponentId, Storage};
use alloc::vec::Vec;

/// A world's indexes, sorted by component name so that cascades visit them in a deterministic order.
#[derive(Clone, Default)]
pub(crate) struct Indexes(Vec<Index>);

impl Indexes {
    pub fn all(&self) -> &[Index] {
        &self.0
    }

    pub fn get(&self, component: ComponentId) -> Option<&Index> {
        self.0.iter().find(|index| index.component == component)
    }

    pub fn get_mut(&mut self, component: ComponentId) -> Option<&mut Index> {
        self.0.iter_mut().find(|index| index.component == component)
    }

    /// The index of `component`, created if missing, or `None` if `component` isn't indexed.
    pub fn open(&mut self, storage: &Storage, component: ComponentId) -> Option<&mut Index> {
        let registry = storage.registry();
        let indexing = registry.get(component).0.indexing?;
        if self.get(component).is_none() {
            let rank = |id: ComponentId| (registry.get(id).name(), registry.get(id).rust_type());
            let place = self.0.partition_point(|index| rank(index.component) < rank(component));
            self.0.insert(place, Index::new(component, indexing));
        }
        self.get_mut(component)
    }

    /// The relations that have holders.
    #[inline]
    pub fn relations(&self) -> impl Iterator<Item = (&Index, RelationMethods)> {
        self.0.iter().filter(|index| !index.is_empty()).filter_map(|index| Some((index, index.relation()?)))
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.retain(|index| !index.is_empty());
        self.0.iter_mut().for_each(Index::shrink_to_fit);
    }
}
