//! `EntityRef`: query data that reads any component of its entity.

use super::data::{QueryData, ReadOnlyQueryData};
use crate::component::{Component, Identity};
use crate::entity::Entity;
use crate::query::description::{Mode, Term};
use crate::query::run::{Row, Run};
use crate::storage::Storage;
use core::fmt;
use core::ops::Range;

/// Reads any component of one entity. It comes from [`World::entity`](crate::World::entity), or as query data.
///
/// A query for it conflicts with each query that writes a component, unless their filters keep them apart.
/// [`Query::chunks`](crate::Query::chunks) yields only the ids.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Health(i32);
/// # #[derive(Component)] struct Shield;
/// let mut world = World::new();
/// world.spawn(Health(10));
/// let ship = world.query::<EntityRef>().single()?;
/// assert!(ship.get::<Health>().is_some() && !ship.contains::<Shield>());
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Copy)]
pub struct EntityRef<'w> {
    // Invariant: for `'w`, nothing writes a component of `entity`.
    storage: &'w Storage,
    entity: Entity,
}

impl<'w> EntityRef<'w> {
    /// For a `storage` that has no writer, as that of a `&World`.
    #[inline]
    pub(crate) fn new_shared(storage: &'w Storage, entity: Entity) -> Self {
        Self { storage, entity }
    }

    /// The entity.
    #[inline]
    pub fn id(&self) -> Entity {
        self.entity
    }

    /// The entity's `T`, if it has one.
    #[inline]
    pub fn get<T: Component>(&self) -> Option<&'w T> {
        self.storage.get(self.entity)
    }

    /// Whether the entity has a `T`.
    #[inline]
    pub fn contains<T: Component>(&self) -> bool {
        self.get::<T>().is_some()
    }
}

impl fmt::Debug for EntityRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EntityRef").field(&self.entity).finish()
    }
}

// SAFETY: `Mode::ReadAll` reports a read of every component, and an item reads only those of its own row. `At` and
// `Read` are `EntityRef`, which is covariant.
unsafe impl<'a> QueryData for EntityRef<'a> {
    type Item = EntityRef<'a>;
    type Slice<'w> = &'w [Entity];
    type At<'w> = EntityRef<'w>;
    type Read<'w, 's> = EntityRef<'w>;
    type Ids = ();
    type Cursor = (*const Storage, *const Entity);

    #[inline(always)]
    fn terms(_is_optional: bool, visit: &mut impl FnMut(Term)) {
        let component = Identity::of::<EntityRef<'static>>();
        visit(Term { component, mode: Mode::ReadAll, is_optional: true, is_sparse: false, reads_marks: false });
    }

    #[inline(always)]
    fn ids(_storage: &Storage) {}

    #[inline(always)]
    unsafe fn open(columns: &(), run: &Run<'_>) -> Self::Cursor {
        // SAFETY: `Entity` has the same columns and no terms, so its conditions are among those of this function.
        (run.context.storage, unsafe { Entity::open(columns, run) })
    }

    #[inline(always)]
    unsafe fn open_row(addresses: &(), row: &Row<'_>) -> Self::Cursor {
        // SAFETY: as in `open`.
        (row.context.storage, unsafe { Entity::open_row(addresses, row) })
    }

    #[inline(always)]
    unsafe fn item((storage, entities): &Self::Cursor, row: usize) -> EntityRef<'a> {
        // SAFETY: `entities` is the cursor of `Entity`. `item` requires that the chunk, and so its storage, stays
        // borrowed while the result lives, and that nothing writes a component of `row`, which is the invariant.
        unsafe { EntityRef { storage: &**storage, entity: Entity::item(entities, row) } }
    }

    #[inline(always)]
    unsafe fn slice<'w>((_, entities): &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: `entities` is the cursor of `Entity`, whose `slice` has the same conditions.
        unsafe { Entity::slice(entities, rows) }
    }
}

// SAFETY: the only term is a read, and the cursor points at the start of the page.
unsafe impl ReadOnlyQueryData for EntityRef<'_> {}
