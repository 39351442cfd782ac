//! `Archetype`: the columns of one table, and the facts that follow from its set of components.

use super::ARC_BYTES;
use super::footprint::Footprint;
use super::registry::{ComponentId, ComponentRegistry};
use crate::base::type_map::TypeBits;
use crate::component::builtin::Disabled;
use crate::entity::Entity;
use crate::value::ValueType;
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU16;
use core::slice;

/// The most rows in a chunk. Smaller chunks slow loops down; larger ones make the first write after a snapshot copy
/// more.
pub(crate) const CHUNK_ROWS: usize = 4096;
/// Tables of wide components have fewer rows per chunk, to keep a page under this size.
const PAGE_BYTES: usize = 256 << 10;

/// The rows in a full chunk whose widest component has the size `widest`.
pub(super) fn chunk_rows(widest: usize) -> u32 {
    1 << (PAGE_BYTES / widest.max(size_of::<Entity>())).clamp(1, CHUNK_ROWS).ilog2()
}

#[derive(Clone, Copy)]
pub(crate) struct ColumnInfo {
    pub id: ComponentId,
    pub value_type: ValueType,
}

/// An archetype maps component ids below this limit directly to columns, and finds the others by binary search. A map
/// of all ids would grow as archetypes times components.
const MAPPED_IDS: u32 = 512;

/// A borrow of `Archetype::column_of`, in ten bytes, so that a `Chunk` has room for it in its one cache line.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(super) struct ColumnMap {
    first: *const Option<NonZeroU16>,
    len: u16,
}

// SAFETY: a `ColumnMap` acts as a shared slice of integers.
unsafe impl Send for ColumnMap {}
// SAFETY: as for `Send`.
unsafe impl Sync for ColumnMap {}

impl ColumnMap {
    #[inline(always)]
    pub fn of(archetype: &Arc<Archetype>) -> Self {
        Self { first: archetype.column_of.as_ptr(), len: archetype.column_of.len() as u16 }
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *const Option<NonZeroU16> {
        self.first
    }

    /// The column of `id` in `archetype`.
    ///
    /// # Safety
    /// `self` came from `ColumnMap::of` with `archetype` or a clone of it.
    #[inline(always)]
    pub unsafe fn get(self, id: ComponentId, archetype: &Arc<Archetype>) -> Option<usize> {
        // SAFETY: `archetype` keeps the slice alive, and nothing changes an archetype that is in an `Arc`.
        match unsafe { slice::from_raw_parts(self.first, self.len.into()) }.get(id.0 as usize) {
            Some(column) => Some((*column)?.get().into()),
            None if id.0 < MAPPED_IDS || id == ComponentId::UNKNOWN => None,
            None => archetype.search(id),
        }
    }
}

pub(crate) struct Archetype {
    /// Column 0 holds the entity ids. The others are sorted by component id.
    pub columns: Box<[ColumnInfo]>,
    /// The column of each component id below [`MAPPED_IDS`].
    column_of: Box<[Option<NonZeroU16>]>,
    /// The number of rows in a full chunk: a power of two, at most `CHUNK_ROWS`.
    pub chunk_rows: u32,
    /// The footprint of despawning an entity of this archetype.
    pub despawn_footprint: Footprint,
    pub is_disabled: bool,
    pub has_index: bool,
    pub(super) needs_drop: bool,
    pub(super) is_cloneable: bool,
}

impl Archetype {
    /// `components` are sorted and distinct.
    pub(super) fn new(components: &[ComponentId], registry: &ComponentRegistry) -> Self {
        assert!(components.len() <= usize::from(u16::MAX), "an entity has at most 65,535 components");
        let mut columns = Vec::with_capacity(components.len() + 1);
        columns.push(ColumnInfo { id: ComponentId::UNKNOWN, value_type: ValueType::copyable::<Entity>() });
        let mut column_of =
            alloc::vec![None; components.iter().rfind(|id| id.0 < MAPPED_IDS).map_or(0, |id| id.0 as usize + 1)];
        let (mut widest, mut types) = (0, TypeBits::default());
        let (mut is_disabled, mut has_index, mut needs_drop) = (false, false, false);
        for &id in components {
            let (component, value_type) = (registry.get(id), registry.get(id).0.value_type);
            if let Some(column) = column_of.get_mut(id.0 as usize) {
                *column = NonZeroU16::new(columns.len() as u16);
            }
            columns.push(ColumnInfo { id, value_type });
            (widest, types) = (widest.max(value_type.size()), types | component.type_bits());
            is_disabled |= component.is::<Disabled>();
            has_index |= component.is_indexed();
            needs_drop |= value_type.needs_drop();
        }
        let (column_of, chunk_rows) = (column_of.into(), chunk_rows(widest));
        let despawn_footprint = Footprint { touched: types, lost: types, needs_pipeline: has_index };
        let is_cloneable = columns.iter().all(|column| column.value_type.is_cloneable());
        Self {
            columns: columns.into(),
            column_of,
            chunk_rows,
            despawn_footprint,
            is_disabled,
            has_index,
            needs_drop,
            is_cloneable,
        }
    }

    pub fn column_of(self: &Arc<Self>, id: ComponentId) -> Option<usize> {
        // SAFETY: the map is that of `self`.
        unsafe { ColumnMap::of(self).get(id, self) }
    }

    #[cold]
    #[inline]
    fn search(&self, id: ComponentId) -> Option<usize> {
        Some(self.columns.get(1..)?.binary_search_by_key(&id, |column| column.id).ok()? + 1)
    }

    /// The bytes allocated for this archetype, including its `Arc`.
    pub(super) fn bytes(&self) -> usize {
        ARC_BYTES + size_of::<Self>() + size_of_val(&*self.columns) + size_of_val(&*self.column_of)
    }

    /// The components, which are in columns 1 and up.
    pub fn components(&self) -> impl ExactSizeIterator<Item = ComponentId> + Clone + '_ {
        self.columns[1..].iter().map(|column| column.id)
    }
}
