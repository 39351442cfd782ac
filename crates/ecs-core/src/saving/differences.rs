//! How a world differs from an earlier look at it, at the cost of what has changed.
//!
//! All here reads the sums that `WorldHashes::update` leaves, so call that first, always with the same key.

use super::values::ValueSlice;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::index::Ranks;
use crate::storage::{RowChange, SeenRows};
use crate::world::World;
use alloc::vec::Vec;

/// Is told what `RowWatch::update` finds. For one entity, `placed` comes before `values`.
pub trait RowVisitor {
    /// The entity is no longer in its row. It may be dead.
    fn left(&mut self, entity: Entity);

    /// The entity is new, or has another table or row.
    fn placed(&mut self, entity: Entity, table: u32, row: u32);

    /// Some of `holders` may be new, or have another value. Each of `memos` is as the last call for that row and
    /// component left it, or 0 if the row has lacked the component since.
    fn values(&mut self, component: &ComponentType, holders: &[Entity], values: ValueSlice<'_>, memos: &mut [u64]);

    /// Some of `entities` may have lost the component without being `placed`.
    fn lacking(&mut self, component: &ComponentType, entities: &[Entity]);
}

/// The rows of a world as they were last seen. At first there are none.
#[derive(Default)]
pub struct RowWatch(SeenRows);

impl RowWatch {
    #[inline]
    pub fn update(&mut self, world: &World, visitor: &mut impl RowVisitor) {
        self.0.update(&world.storage, &mut |change| match change {
            RowChange::Left(entity) => visitor.left(entity),
            RowChange::Placed { entity, table, row } => visitor.placed(entity, table, row),
            RowChange::Values(component, holders, values, memos) => {
                visitor.values(component, holders, ValueSlice(values), memos)
            }
            RowChange::Lacking(component, entities) => visitor.lacking(component, entities),
        });
    }
}

/// For one indexed component, a number by slot. Holders that are linked by ascending rank come in the right orders.
#[derive(Default)]
pub struct IndexRanks(Ranks);

impl IndexRanks {
    /// Returns the slots whose rank has changed.
    #[inline]
    pub fn update(&mut self, world: &mut World, component: &ComponentType) -> Vec<u32> {
        self.0.update(world.indexes.of_mut(world.storage.registry().id(&component.0.identity)))
    }

    #[inline]
    pub fn get(&self, slot: u32) -> u64 {
        self.0.get(slot)
    }
}

/// Sorts the holders of each value of `component` by `rank`, which takes a slot. A `WorldPatch` has just linked
/// `appended` by ascending rank and slot, and all other holders are in that order.
#[inline]
pub fn sort_by_rank(world: &mut World, component: &ComponentType, appended: &[Entity], rank: &dyn Fn(u32) -> u64) {
    let id = world.storage.registry().id(&component.0.identity);
    world.indexes.of_mut(id).iter_mut().for_each(|index| index.sort_in(&world.storage, appended, rank));
}

/// `WorldHashes::ids`.
#[inline]
pub fn id_hash(world: &mut World) -> u64 {
    world.storage.update_id_hash()
}
