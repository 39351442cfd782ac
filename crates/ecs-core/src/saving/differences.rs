//! How a world differs from an earlier look at it, at the cost of what has changed.
//!
//! All here reads the sums that `WorldHashes::update` leaves, so call that first, always with the same key.

use super::values::ValueSlice;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::index::{Ranks, with_followers};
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

/// The orders of the holders of one indexed component, as they were last seen.
#[derive(Default)]
pub struct OrderWatch(Ranks);

impl OrderWatch {
    /// Returns the slots of some holders. Any two others that still share a ring have kept their order in it.
    #[inline]
    pub fn update(&mut self, world: &mut World, component: &ComponentType) -> Vec<u32> {
        self.0.update(world.indexes.of_mut(world.storage.registry().id(&component.0.identity)))
    }
}

/// The slots for `WorldPatch::index_orders` that put the holders in `slots` in their places: those, and all after them.
/// It passes over the holders that `is_shown` refuses, and tells nothing of them.
#[inline]
pub fn relinking(
    world: &World,
    component: &ComponentType,
    slots: Vec<u32>,
    is_shown: &dyn Fn(u32) -> bool,
) -> Vec<u32> {
    with_followers(world.indexes.of(world.storage.registry().id(&component.0.identity)), slots, is_shown)
}

/// `WorldHashes::ids`.
#[inline]
pub fn id_hash(world: &mut World) -> u64 {
    world.storage.update_id_hash()
}
