//! Read-only traversal, in a fixed order, of all the state that determines how a world behaves from here on.

use crate::component::ComponentType;
use crate::entity::Entity;
use crate::index::insertion_order;
use crate::storage::{ComponentId, Storage, Table};
use crate::value::Values;
use crate::world::World;
use alloc::vec::Vec;
use core::any::TypeId;
use core::fmt;

/// The world's tables in row order. Empty tables are included, since their position decides the order of later rows.
pub fn tables(world: &World) -> impl ExactSizeIterator<Item = TableView<'_>> {
    world.storage.tables().iter().map(|table| TableView { storage: &world.storage, table })
}

/// How many entity slots were ever used. Each is alive, [free](free_ids), or retired for good.
pub fn slot_count(world: &World) -> u32 {
    world.storage.ids().slot_count()
}

/// The ids that will reuse a slot, in the order that spawns will get them.
#[inline]
pub fn free_ids(world: &World) -> impl Iterator<Item = Entity> {
    world.storage.ids().free_list()
}

/// The ids that the next spawns will get, without end.
pub fn upcoming_ids(world: &World) -> impl Iterator<Item = Entity> {
    world.storage.ids().upcoming()
}

/// Every entity that has the indexed `component`. Entities with equal values are adjacent and in insertion order, and
/// the groups are ordered by the slot of their first entity. Holders of [`Link`](crate::Link) come in an order that
/// keeps the order of the links at each end.
#[inline]
pub fn index_order(world: &World, component: &ComponentType) -> Vec<Entity> {
    insertion_order(world.indexes.of(world.storage.registry().id(&component.0.identity)), &world.storage)
}

/// The type and the path of each resource that isn't transient, sorted by path.
#[inline]
pub fn resources(world: &World) -> Vec<(TypeId, &'static str)> {
    let mut resources: Vec<_> = world.resources.persistent().collect();
    resources.sort_unstable_by_key(|&(type_id, name)| (name, type_id));
    resources
}

/// A table: the entities that have one set of components. Every column is divided into chunks at the same rows. Sparse
/// components are no part of that set, and a serializer reads them by [`sparse_column`](Self::sparse_column).
#[derive(Clone, Copy)]
pub struct TableView<'w> {
    storage: &'w Storage,
    pub(crate) table: Table<'w>,
}

impl<'w> TableView<'w> {
    /// The number of rows.
    pub fn len(self) -> usize {
        self.table.len()
    }

    /// Whether the table has no rows.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The table's components, none of which is sparse. Their order can differ between worlds that are otherwise equal.
    pub fn components(self) -> impl ExactSizeIterator<Item = &'w ComponentType> {
        self.table.archetype().components().map(|id| self.storage.registry().get(id))
    }

    /// The table's part of [`WorldStats::bytes_used`](crate::WorldStats::bytes_used).
    #[inline]
    pub fn bytes_used(self) -> usize {
        self.table.bytes_used()
    }

    /// The table's part of [`WorldStats::bytes_held`](crate::WorldStats::bytes_held).
    #[inline]
    pub fn bytes_held(self) -> usize {
        self.table.bytes_held()
    }

    /// The ids, chunk by chunk.
    pub fn entities(self) -> impl Iterator<Item = &'w [Entity]> {
        self.table.chunks().map(|(_, chunk)| chunk.entities())
    }

    /// The values of `component` chunk by chunk, if the table has the component and its values are of type `T`.
    pub fn column<T: 'static>(self, component: &ComponentType) -> Option<impl Iterator<Item = &'w [T]> + use<'w, T>> {
        let column = self.column_of(component).filter(|_| component.0.value_type.is::<T>())?;
        Some(self.values(column).filter_map(|values| values.as_slice()))
    }

    /// Like [`column`](Self::column), for a [`BytesKey`](crate::BytesKey).
    pub fn bytes(self, component: &ComponentType) -> Option<impl Iterator<Item = &'w [u8]> + use<'w>> {
        let column = self.column_of(component).filter(|_| component.0.value_type.is_bytes())?;
        Some(self.values(column).filter_map(|values| values.as_bytes()))
    }

    /// The sparse components that some of the rows hold, transient ones too, in no fixed order.
    #[inline]
    pub fn sparse_components(self) -> Vec<&'w ComponentType> {
        self.table.sparse_components().into_iter().map(|id| self.storage.registry().get(id)).collect()
    }

    /// The rows that hold `component`, sparse or not, in order.
    #[inline]
    pub fn holders(self, component: &ComponentType) -> Vec<Entity> {
        let registry = self.storage.registry();
        self.table.holders(registry.checked_id(component).unwrap_or(ComponentId::UNKNOWN), registry)
    }

    /// The rows that hold the sparse component `T`, in order: the ids of some neighbouring rows, and their values.
    pub fn sparse_column<T: 'static>(self) -> impl Iterator<Item = (&'w [Entity], &'w [T])> + use<'w, T> {
        let runs = self.table.sparse_runs(TypeId::of::<T>());
        runs.filter_map(|(entities, values)| Some((entities, values.as_slice()?)))
    }

    fn values(self, column: usize) -> impl Iterator<Item = Values<'w>> {
        self.table.chunks().map(move |(_, chunk)| chunk.values(column, 0..chunk.len()))
    }

    fn column_of(self, component: &ComponentType) -> Option<usize> {
        self.table.archetype().column_of(self.storage.registry().checked_id(component).ok()?)
    }
}

impl fmt::Debug for TableView<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableView")
            .field("len", &self.len())
            .field("components", &Vec::from_iter(self.components()))
            .finish()
    }
}
