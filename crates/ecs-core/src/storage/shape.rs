//! What the rows of one table are made of.

use super::registry::{ComponentId, Registry};
use crate::type_map::TypeBits;
use crate::value::ValueType;
use crate::{Disabled, Entity};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU16;

/// Smaller chunks slow loops down; larger ones make the first write after a snapshot dearer.
pub(crate) const CHUNK_ROWS: usize = 4096;
/// Tables of wide components have fewer rows per chunk, to keep a page under this size.
const PAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub id: ComponentId,
    pub value_type: ValueType,
}

/// The column of each component id.
#[derive(Clone)]
pub(super) struct ColumnMap(Arc<[Option<NonZeroU16>]>);

impl ColumnMap {
    #[inline(always)]
    pub fn as_ptr(&self) -> *const Option<NonZeroU16> {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub fn get(&self, id: ComponentId) -> Option<usize> {
        Some((*self.0.get(id.0 as usize)?)?.get().into())
    }
}

pub(crate) struct Shape {
    /// Column 0 holds the entity ids.
    pub columns: Box<[Column]>,
    pub(super) column_of: ColumnMap,
    /// A power of two.
    pub chunk_rows: u32,
    pub types: TypeBits,
    pub is_disabled: bool,
    pub has_index: bool,
    pub(super) needs_drop: bool,
}

impl Shape {
    /// `components` are sorted and distinct.
    pub(super) fn new(components: &[ComponentId], registry: &Registry) -> Self {
        assert!(components.len() <= usize::from(u16::MAX), "an entity has at most 65,535 components");
        let mut columns = Vec::with_capacity(components.len() + 1);
        columns.push(Column { id: ComponentId::UNKNOWN, value_type: ValueType::copyable::<Entity>() });
        let mut column_of = alloc::vec![None; components.last().map_or(0, |id| id.0 as usize + 1)];
        let (mut widest, mut types) = (size_of::<Entity>(), TypeBits::default());
        let (mut is_disabled, mut has_index, mut needs_drop) = (false, false, false);
        for &id in components {
            let (component, value_type) = (registry.get(id), registry.get(id).0.value_type);
            column_of[id.0 as usize] = NonZeroU16::new(columns.len() as u16);
            columns.push(Column { id, value_type });
            (widest, types) = (widest.max(value_type.size()), types | component.type_bits());
            is_disabled |= component.is::<Disabled>();
            has_index |= component.is_indexed();
            needs_drop |= value_type.needs_drop();
        }
        let (column_of, chunk_rows) =
            (ColumnMap(column_of.into()), 1 << (PAGE_BYTES / widest).clamp(1, CHUNK_ROWS).ilog2());
        Self { columns: columns.into(), column_of, chunk_rows, types, is_disabled, has_index, needs_drop }
    }

    /// Whether its rows can go without telling an index, or whatever awaits changes to `observed` types.
    #[inline(always)]
    pub fn is_plain(&self, observed: TypeBits) -> bool {
        !self.has_index && !self.types.may_overlap(observed)
    }

    pub fn column_of(&self, id: ComponentId) -> Option<usize> {
        self.column_of.get(id)
    }

    /// The components, which are in columns 1 and up.
    pub fn components(&self) -> impl ExactSizeIterator<Item = ComponentId> + Clone + '_ {
        self.columns[1..].iter().map(|column| column.id)
    }
}
