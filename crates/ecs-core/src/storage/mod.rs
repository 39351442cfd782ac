//! Where entities live. All raw memory is handled here, behind calls that are safe given `&mut`.

mod bulk;
mod edit;
mod gate;
mod ids;
mod marks;
mod page;
mod registry;
mod row;
mod shared_array;
mod sync_cell;
mod table;
mod transition;

pub(crate) use gate::Writer;
pub(crate) use ids::{Ids, Location};
pub(crate) use marks::{Mark, Tracking};
pub use registry::ComponentId;
pub(crate) use registry::Registry;
pub(crate) use shared_array::Paged;
pub(crate) use sync_cell::SyncCell;
pub(crate) use table::CHUNK_ROWS;
pub use table::Table;
pub(crate) use transition::Transition;

use crate::component::{Component, ComponentType};
use crate::error::Result;
use crate::value::{Values, ValuesMut};
use crate::{Entity, WorldError};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use transition::Transitions;

/// A number that this process has not seen before. Never 0.
pub(crate) fn unique_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// The tables, and the way from an id to its row.
pub struct Storage {
    tables: Vec<Table>,
    ids: Ids,
    registry: Arc<Registry>,
    tracking: Tracking,
    transitions: Transitions,
}

impl Storage {
    pub(crate) fn new() -> Self {
        Self {
            tables: Vec::new(),
            ids: Ids::new(),
            registry: Arc::default(),
            tracking: Tracking::new(),
            transitions: Transitions::default(),
        }
    }

    /// A copy that shares every page. Fails if some stored value can't be cloned.
    pub(crate) fn share(&self) -> Result<Self> {
        let stored = self.tables.iter().filter(|table| table.len() > 0).flat_map(|table| &*table.columns);
        let stuck = stored.filter(|column| !column.value_type.is_cloneable());
        if let Some(name) = stuck.map(|column| self.registry.get(column.id).name()).min() {
            return Err(WorldError::NotCloneable { name: name.into() });
        }
        // Before the tables: `watch` may run meanwhile, and it flags them first.
        let tracking = self.tracking.share();
        Ok(Self {
            tracking,
            tables: self.tables.iter().map(Table::share).collect(),
            ids: self.ids.share(),
            registry: self.registry.clone(),
            transitions: Transitions::default(),
        })
    }

    /// Takes over from `old` what a restore keeps: its caches, if they still hold, and its clock.
    pub(crate) fn succeed(&mut self, old: &mut Storage) {
        if self.layout() == old.layout() {
            self.transitions = core::mem::take(&mut old.transitions);
        }
        // Transient resources keep their stamps, which must not lie in the future.
        self.tracking.advance(old.tracking.now().saturating_sub(self.tracking.now()));
    }

    /// Equal in two worlds only if they have the same tables in the same order, with the same ids
    /// for their components.
    #[inline(always)]
    pub(crate) fn layout(&self) -> u64 {
        self.tables.last().map_or(0, |table| table.serial)
    }

    #[inline(always)]
    pub(crate) fn tables(&self) -> &[Table] {
        &self.tables
    }

    #[inline(always)]
    pub(crate) fn ids(&self) -> &Ids {
        &self.ids
    }

    #[inline(always)]
    pub(crate) fn registry(&self) -> &Registry {
        &self.registry
    }

    #[inline(always)]
    pub(crate) fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    #[inline]
    pub(crate) fn advance_stamps(&mut self, count: u64) -> u64 {
        self.tracking.advance(count)
    }

    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Result<Location> {
        match self.ids.locate(entity) {
            Some(location) => Ok(location),
            None => Err(WorldError::NoSuchEntity(entity)),
        }
    }

    /// The table and row of a live entity.
    #[inline(always)]
    pub(crate) fn find(&self, entity: Entity) -> Option<(&Table, usize)> {
        let Location { table, row } = self.ids.locate(entity)?;
        // SAFETY: a live entity is in a table.
        Some((unsafe { self.tables.get_unchecked(table as usize) }, row as usize))
    }

    #[inline(always)]
    pub(crate) fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        let id = self.registry.id_of::<T>();
        let (table, row) = self.find(entity)?;
        let (chunk, offset) = table.split_row(row);
        // SAFETY: the row exists, and the column of `T`'s id holds `T`s.
        Some(unsafe { &*table.read(chunk, table.column_of(id)?).cast::<T>().add(offset) })
    }

    #[inline]
    pub(crate) fn value(&self, entity: Entity, id: ComponentId) -> Option<Values<'_>> {
        let (table, row) = self.find(entity)?;
        let (chunk, offset) = table.split_row(row);
        Some(table.values(chunk, table.column_of(id)?, offset..offset + 1))
    }

    /// Marks the value changed.
    #[inline]
    pub(crate) fn value_mut(&mut self, entity: Entity, id: ComponentId) -> Option<ValuesMut<'_>> {
        let (table, row) = self.find(entity)?;
        let ((chunk, offset), column) = (table.split_row(row), table.column_of(id)?);
        let value_type = table.column(column).value_type;
        let writer = Writer { tracking: &self.tracking, now: self.tracking.now() };
        // SAFETY: the row exists, and the whole storage is borrowed mutably.
        unsafe {
            let page = table.write(chunk, column, offset..offset + 1, writer);
            Some(ValuesMut::new(page.add(offset * value_type.size()), 1, value_type))
        }
    }

    pub(crate) fn register(&mut self, component: &ComponentType) -> Result<ComponentId> {
        let id = self.registry.checked_id(component)?;
        if id != ComponentId::UNKNOWN {
            return Ok(id);
        }
        self.tracking.add_component(component.rust_type());
        Ok(Arc::make_mut(&mut self.registry).add(component))
    }

    /// Starts keeping change stamps for a component that the world knows.
    pub(crate) fn watch(&self, id: ComponentId) {
        if !self.tracking.is_watched(id) {
            self.tables.iter().filter(|table| table.has(id)).for_each(|table| table.add_gate(table::WATCHED));
            self.tracking.set_watched(id);
        }
    }

    /// Undoes the creation of tables by a change that then failed, since their order decides row order.
    pub(crate) fn forget_tables_from(&mut self, first: usize) {
        if first < self.tables.len() {
            assert!(self.tables[first..].iter().all(|table| table.len() == 0));
            self.tables.truncate(first);
            self.transitions = Transitions::default();
        }
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        let first_empty = self.tables.iter().position(|table| table.len() == 0).unwrap_or(self.tables.len());
        self.transitions = Transitions::default();
        self.tables.retain(|table| table.len() > 0);
        self.tables.shrink_to_fit();
        for (index, table) in self.tables.iter_mut().enumerate() {
            table.free_chunks_from(table.chunk_count());
            table.strips.shrink_to_fit();
            // Also where nothing moved: transitions made for the old layout must not fit the new one.
            table.serial = unique_serial();
            if index >= first_empty {
                table.relocate_rows(index as u32, 0, &mut self.ids);
            }
        }
    }
}
