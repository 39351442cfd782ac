//! `Storage`: the tables of one world, and the map from entity ids to rows.
//!
//! - An *archetype* is a set of components. A *table* holds the entities of one archetype, one *row* each.
//! - A table is a linked list of *chunks* of up to 4,096 rows.
//! - A chunk has one *page* per *column*. Column 0 holds the entity ids, and each other column one component.
//! - A chunk also has a `SparseColumn` for each sparse component that some of its rows hold.
//! - Pages are reference counted, shared with snapshots, and copied on write.
//!
//! The `unsafe` code here relies on these invariants, which hold for the chunks of every table whenever user code runs:
//!
//! - The slot of a live entity names an existing chunk, and a row below `chunk.len`.
//! - `chunk.len <= chunk.capacity`, and each page of a chunk has room for `chunk.capacity` values of its column's type,
//!   of which the first `chunk.len` are initialised.
//! - If `chunk.capacity > 0`, then `chunk.columns.len() == chunk.archetype.columns.len()`.
//! - Only rows below `chunk.len` hold sparse components.
//! - If a page is shared, its chunk has the `SHARED` flag, and neither the values nor `chunk.len` change.
//! - Code that writes through `&Chunk` has ruled out other access to those rows; see `Chunk::write`.

mod archetype;
mod array_log;
mod chunk;
mod column;
mod column_log;
mod copy;
mod disabled_log;
mod edit;
mod footprint;
mod gate;
mod ids;
mod lineage;
mod logging;
mod marks;
mod outline;
mod page;
mod page_pool;
mod rearrange;
mod recorder;
mod registry;
mod rewind;
mod row;
mod saved_rows;
mod seen_rows;
mod shared_array;
mod sparse_block;
mod sparse_column;
mod sparse_columns;
mod sparse_edit;
mod sparse_transition;
mod spawn_many;
mod stamps;
mod sums;
mod table;
mod table_edit;
mod transition;
mod transition_cache;
mod undo;
mod unshare;

pub(crate) use archetype::CHUNK_ROWS;
pub(crate) use array_log::{ArraySums, ArrayUndo, Recording};
pub(crate) use chunk::NONE;
pub use chunk::{Chunk, ColumnAddress};
pub use column_log::HASHED_ROWS;
pub(crate) use footprint::Listeners;
pub(crate) use ids::{IdCounts, Ids, MAX_SLOTS, NextId};
pub(crate) use marks::{AFTER_ROLLBACK, BLOCK_ROWS, ChangeMarks, Mark, Tracking, set_bits, take_lowest_run};
pub(crate) use outline::{Loss, Outline};
pub(crate) use recorder::Recorder;
pub use registry::ComponentId;
pub(crate) use registry::ComponentRegistry;
pub(crate) use seen_rows::{RowChange, SeenRows};
pub(crate) use shared_array::PagedArray;
pub(crate) use sparse_column::SparseColumn;
pub(crate) use sparse_edit::SparseEntry;
pub(crate) use sums::ChunkSum;
pub(crate) use table::{TOO_MANY_CHUNKS, Table, TableMeta, Tables};
pub(crate) use table_edit::TableEdit;
pub(crate) use transition::Transition;
pub(crate) use undo::StorageUndo;

use crate::component::{Component, ComponentType, Identity};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::value::{StagedValues, Values, ValuesMut};
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::any::TypeId;
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
pub(crate) use disabled_log::DisabledLog;
use ids::Location;
use sums::Sums;
use transition_cache::TransitionCache;

/// The size of the two reference counts that an `Arc` stores before its value.
const ARC_BYTES: usize = 2 * size_of::<usize>();

/// All entities and components of one world.
pub struct Storage {
    tables: Tables,
    ids: Ids,
    registry: Arc<ComponentRegistry>,
    tracking: Tracking,
    transitions: TransitionCache,
    disabled_log: DisabledLog,
    was_shared: AtomicBool,
    /// The sparse values that the current change has removed, and will drop at its end.
    removed: StagedValues,
    sums: Option<Box<Sums>>,
}

impl Storage {
    pub(crate) fn new() -> Self {
        Self {
            tables: Tables::default(),
            ids: Ids::new(),
            registry: Arc::default(),
            tracking: Tracking::new(),
            transitions: TransitionCache::default(),
            disabled_log: DisabledLog::default(),
            was_shared: false.into(),
            removed: StagedValues::default(),
            sums: None,
        }
    }

    /// Fails if a value that isn't transient can't be cloned.
    #[inline]
    pub(crate) fn check_cloneable(&self) -> Result<()> {
        let tables = self.tables.iter().filter(|table| table.len() > 0 && !table.archetype().is_cloneable);
        let stored = tables.flat_map(|table| &table.archetype().columns).map(|column| (column.id, column.value_type));
        let sparse = self.tables.chunks.iter().flat_map(Chunk::persistent_sparse_columns);
        let sparse = sparse.filter(|column| !column.is_empty()).map(|column| (column.info.id, column.info.value_type));
        let not_cloneable = stored.chain(sparse).filter(|(_, value_type)| !value_type.is_cloneable());
        let name = not_cloneable.map(|(id, _)| self.registry.get(id).name()).min();
        name.map_or(Ok(()), |name| Err(WorldError::NotCloneable { name: name.into() }))
    }

    /// A copy that shares every page, and has no transient values. Unless `check_cloneable` passes, it is fit only to
    /// be rewound, as it lacks the rows that can't be cloned.
    #[inline]
    pub(crate) fn share(&self) -> Self {
        self.was_shared.store(true, Relaxed);
        // Copy `tracking` before the tables. `watch_shared` may run on another thread, and flags the chunks first, so a
        // component that is watched in the copy is also watched in all of the copy's chunks.
        let tracking = self.tracking.share();
        Self {
            tracking,
            tables: self.tables.share(),
            ids: self.ids.share(),
            registry: self.registry.clone(),
            transitions: TransitionCache::default(),
            disabled_log: self.disabled_log.clone(),
            was_shared: true.into(),
            removed: StagedValues::default(),
            sums: None,
        }
    }

    /// Keeps three things from `old`, the storage that a restore replaces: the cached transitions that are still valid,
    /// the current stamp if that is later, and if it `keeps_transient`, the transient values.
    #[inline]
    pub(crate) fn carry_over_after_restore(&mut self, old: &mut Storage, keeps_transient: bool) {
        if !self.tracking.has_lineage_of(&old.tracking) {
            self.branch();
        }
        if keeps_transient {
            self.take_transient_from(old);
        }
        self.transitions = mem::take(&mut old.transitions);
        self.transitions.keep_first(self.tables.common_len(&old.tables), self.registry.common_len(&old.registry));
        // Transient resources and components keep their stamps, which must not lie in the future.
        self.tracking.advance(old.tracking.now().saturating_sub(self.tracking.now()));
    }

    /// Call on a copy that will be written beside its origin.
    #[inline]
    pub(crate) fn branch(&mut self) {
        self.tracking.lineage.branch(self.tracking.now());
    }

    #[inline]
    pub(crate) fn tracking_mut(&mut self) -> &mut Tracking {
        &mut self.tracking
    }

    #[inline(always)]
    pub(crate) fn tables(&self) -> &Tables {
        &self.tables
    }

    #[inline(always)]
    pub(crate) fn ids(&self) -> &Ids {
        &self.ids
    }

    #[inline(always)]
    pub(crate) fn registry(&self) -> &ComponentRegistry {
        &self.registry
    }

    #[inline(always)]
    pub(crate) fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    #[inline(always)]
    pub(crate) fn disabled_log(&self) -> &DisabledLog {
        &self.disabled_log
    }

    pub(crate) fn disabled_log_mut(&mut self) -> &mut DisabledLog {
        &mut self.disabled_log
    }

    /// The bytes allocated for everything but rows and their marks.
    #[inline]
    pub(crate) fn overhead_bytes(&self) -> usize {
        let lookups = self.ids.bytes() + self.registry.bytes() + self.disabled_log.bytes();
        lookups + self.tables.overhead_bytes() + self.transitions.bytes()
    }

    #[inline]
    pub(crate) fn advance_stamps(&mut self, count: u64) -> u64 {
        self.tracking.advance(count)
    }

    #[inline(always)]
    fn locate(&self, entity: Entity) -> Option<(Location, &Chunk)> {
        self.ids.locate(entity, &self.tables.chunks)
    }

    /// The chunk of a live entity, and its row there.
    #[inline(always)]
    pub(crate) fn find(&self, entity: Entity) -> Option<(&Chunk, usize)> {
        self.locate(entity).map(|(at, chunk)| (chunk, at.row()))
    }

    /// The number of a live entity's table.
    #[inline]
    pub(crate) fn table_of(&self, entity: Entity) -> Result<u32> {
        self.find(entity).map(|(chunk, _)| chunk.table).ok_or(WorldError::NoSuchEntity(entity))
    }

    /// Whether `entity` is alive and has a `T`, whose id is `id`. Reads no value, so a system may be writing it.
    #[inline(always)]
    pub(crate) fn has<T: Component>(&self, entity: Entity, id: ComponentId) -> bool {
        let Some((chunk, row)) = self.find(entity) else { return false };
        if T::SPARSE { chunk.holds_sparse(TypeId::of::<T>(), row) } else { chunk.has(id) }
    }

    #[inline(always)]
    pub(crate) fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        if T::SPARSE {
            let (chunk, row) = self.find(entity)?;
            let column = chunk.sparse_column(TypeId::of::<T>()).filter(|column| column.holds(row))?;
            // SAFETY: the column holds `T`s, and `row` has one. Writing it needs `&mut self`, or a `write_unmarked`
            // whose contract excludes this reader.
            return Some(unsafe { column.read_block(row).cast::<T>().add(row % BLOCK_ROWS).as_ref() });
        }
        let id = self.registry.id_of::<T>();
        let (chunk, row) = self.find(entity)?;
        // SAFETY: `find` returns `row < chunk.len`, and `column_of` a column of this chunk, which holds `T`s because
        // `id` is `T`'s. Writing the value needs `&mut self`, or a `Chunk::write` whose contract excludes this reader.
        Some(unsafe { chunk.read(chunk.column_of(id)?).cast::<T>().add(row).as_ref() })
    }

    /// Marks the value changed.
    #[inline(always)]
    pub(crate) fn get_mut<T: Component>(&mut self, entity: Entity) -> Option<&mut T> {
        if T::SPARSE {
            let (at, _) = self.locate(entity)?;
            let column = self.tables.chunks[at.chunk()].sparse_column_mut(TypeId::of::<T>())?;
            return column.get_mut(at.row(), self.tracking.now());
        }
        let id = self.registry.id_of::<T>();
        let (chunk, row) = self.find(entity)?;
        let column = chunk.column_address(chunk.column_of(id)?);
        // SAFETY: `find` returns `row < chunk.len`, and `column_of` a column of this chunk, which holds `T`s because
        // `id` is `T`'s. `&mut self` excludes all other access, and `write_row` unshares the page.
        Some(unsafe { chunk.write_row(column, row, self.tracking.now()).cast::<T>().add(row).as_mut() })
    }

    #[inline]
    pub(crate) fn value(&self, entity: Entity, id: ComponentId) -> Option<Values<'_>> {
        let (chunk, row) = self.find(entity)?;
        match chunk.column_of(id) {
            Some(column) => Some(chunk.values(column, row..row + 1)),
            None => {
                let column = chunk.sparse_column(self.registry.sparse_type(id)?)?;
                column.holds(row).then(|| column.values(row..row + 1))
            }
        }
    }

    /// Marks the value changed. `id` is not sparse.
    #[inline]
    pub(crate) fn value_mut(&mut self, entity: Entity, id: ComponentId) -> Option<ValuesMut<'_>> {
        let (chunk, row) = self.find(entity)?;
        let column = chunk.column_of(id)?;
        let value_type = chunk.archetype.columns[column].value_type;
        // SAFETY: `find` returns `row < chunk.len`, and `column` is a column of this chunk with values of `value_type`.
        // `&mut self` excludes all other access, and `write_row` unshares the page.
        unsafe {
            let page = chunk.write_row(chunk.column_address(column), row, self.tracking.now());
            Some(ValuesMut::new(page.as_ptr().add(row * value_type.size()), 1, value_type))
        }
    }

    pub(crate) fn register(&mut self, component: &ComponentType) -> Result<ComponentId> {
        let id = self.registry.checked_id(component)?;
        if id != ComponentId::UNKNOWN {
            return Ok(id);
        }
        if component.is_sparse() {
            // A block is allocated in the middle of a change, where nothing may panic.
            page::allocation_layout(component.0.value_type.layout(), BLOCK_ROWS as u32);
        }
        let identity = &component.0.identity;
        self.tracking.add_component(identity, self.registry.awaited.contains(identity));
        Ok(Arc::make_mut(&mut self.registry).add(component))
    }

    /// Starts keeping change stamps for `component`, now or once it is registered.
    pub(crate) fn watch(&mut self, component: &Identity) {
        match self.registry.id(component) {
            ComponentId::UNKNOWN if self.registry.awaited.contains(component) => {}
            ComponentId::UNKNOWN => Arc::make_mut(&mut self.registry).awaited.push(component.clone()),
            _ => self.watch_shared(component),
        }
    }

    /// Like `watch`, through `&self`. An unregistered component is remembered only by its hash.
    pub(crate) fn watch_shared(&self, component: &Identity) {
        let id = self.registry.id(component);
        if id == ComponentId::UNKNOWN {
            self.tracking.watch_once_registered(component);
        } else if !self.tracking.is_watched(id) {
            self.tables.chunks.iter().for_each(|chunk| chunk.watch(id));
            self.tracking.set_watched(id);
        }
    }

    /// Removes the empty tables from number `first` on. A failed change calls this, because the order of tables decides
    /// the order in which queries yield rows.
    pub(crate) fn remove_tables_from(&mut self, first: usize) {
        if first < self.tables.len() {
            self.tables.truncate(first);
            self.transitions.keep_first(first, self.registry.len());
        }
    }

    #[inline]
    pub(crate) fn shrink_to_fit(&mut self) {
        let filled = (0..self.tables.len() as u32).filter(|&table| self.tables.get(table).len() > 0);
        self.reorder_tables(&alloc::vec::Vec::from_iter(filled));
        self.tables.chunks.iter_mut().for_each(Chunk::shrink_sparse);
        self.removed = StagedValues::default();
    }
}
