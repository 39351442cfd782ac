//! `WorldHashes`: the parts of a fingerprint.

use super::values::ValueSlice;
use crate::base::hash::{ListHash, hash_pair};
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::raw::TableView;
use crate::storage::{ArraySums, ChunkSum, ComponentId};
use crate::world::World;
use alloc::vec::Vec;
use core::any::TypeId;

/// Hashes each holder with its value. For each `HASHED_ROWS` of them, or the rest, it adds the hashes to an element of
/// its last argument. It returns `None` to give up.
pub type RowHasher<'a> = dyn FnMut(&ComponentType, &[Entity], ValueSlice<'_>, &mut [u64]) -> Option<()> + 'a;

/// Each is equal for equal worlds, whatever their past and the lengths of their chunks.
pub struct WorldHashes {
    /// Of the number of slots and of the free ids.
    pub ids: u64,
    /// Of the order of the holders of each indexed component that has any. `Link` is here once for each of its indexes.
    pub indexes: Vec<(ComponentType, u64)>,
    chunks: Vec<ChunkSum>,
}

impl WorldHashes {
    /// Hashes only what was written since the last call, if that had the same `key`. So `key` stands for what `hash`
    /// does.
    #[inline]
    pub fn update(world: &mut World, key: u64, hash: &mut RowHasher<'_>) -> Option<Self> {
        let chunks =
            world.storage.update_sums(key, &mut |it, ids, values, sums| hash(it, ids, ValueSlice(values), sums))?;
        let (ids, indexes) = (world.storage.update_id_hash(), world.indexes.update_hashes());
        Some(Self::new(world, ids, indexes, chunks))
    }

    /// Hashes everything.
    #[inline]
    pub fn afresh(world: &World, hash: &mut RowHasher<'_>) -> Option<Self> {
        let chunks = world.storage.sums_afresh(&mut |it, ids, values, sums| hash(it, ids, ValueSlice(values), sums))?;
        let indexes = world.indexes.all().iter().map(|index| (index.component, index.hash(&mut ArraySums::default())));
        Some(Self::new(world, world.storage.ids().hash(&mut ArraySums::default()), indexes.collect(), chunks))
    }

    #[inline]
    fn new(world: &World, ids: u64, sums: Vec<(ComponentId, u64)>, chunks: Vec<ChunkSum>) -> Self {
        let mut indexes = Vec::new();
        for parts in sums.chunk_by(|a, b| a.0 == b.0).filter(|parts| parts[0].1 != 0) {
            let component = world.storage.registry().get(parts[0].0);
            indexes.extend(parts.iter().zip(0..).map(|(&(_, sum), part)| (component.clone(), hash_pair(part, sum))));
        }
        Self { ids, indexes, chunks }
    }

    /// The sum of what the `RowHasher` gives for all rows and components.
    #[inline]
    pub fn values(&self) -> u64 {
        self.chunks.iter().fold(0, |sum, chunk| sum.wrapping_add(chunk.values))
    }

    /// A hash of the entities of `tables`, as one list in row order. The tables are of the world as it was hashed.
    #[inline]
    pub fn row_order(&self, tables: &[TableView<'_>]) -> u64 {
        let chunks = tables.iter().flat_map(|view| view.table.chunks());
        chunks.fold(ListHash::EMPTY, |list, (number, _)| list.then(self.chunks[number as usize].order)).sum
    }
}

/// What `set_resource_hash` last gave a resource under `key`, unless the resource was written since.
#[inline]
pub fn resource_hash(world: &World, resource: TypeId, key: u64) -> Option<u64> {
    world.resources.meta(resource).filter(|meta| meta.hash_key == key).map(|meta| meta.hash)
}

/// `key` is not 0.
#[inline]
pub fn set_resource_hash(world: &mut World, resource: TypeId, key: u64, hash: u64) {
    world.resources.meta_mut(resource).into_iter().for_each(|meta| (meta.hash_key, meta.hash) = (key, hash));
}
