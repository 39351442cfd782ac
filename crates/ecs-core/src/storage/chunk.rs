//! `Chunk`: up to 4,096 rows of one table, stored as one page per column.

use super::archetype::{Archetype, CHUNK_ROWS, ColumnInfo, ColumnMap};
use super::column::ChunkColumn;
use super::marks::Tracking;
use super::page::{CACHE_LINE, Page};
use super::registry::ComponentId;
use super::sparse_column::{SparseColumn, SparseInfo};
use super::sparse_columns::SparseColumns;
use crate::base::panics::DeferredPanic;
use crate::base::simd::prefetch_line;
use crate::base::sync_cell::SyncCell;
use crate::entity::Entity;
use crate::value::Values;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::any::TypeId;
use core::mem;
use core::num::NonZeroUsize;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The chunk or table number that means "none".
pub(crate) const NONE: u32 = u32::MAX;
/// The initial capacity of a table's first chunk.
const FIRST_ROWS: u32 = 4;

/// A bit of `Chunk::flags`: some page may be shared with another world.
pub(super) const SHARED: u8 = 1;
/// A bit of `Chunk::flags`: some column has a change reader.
pub(super) const WATCHED: u8 = 2;
/// A bit of `Chunk::flags`: `Chunk::sparse` isn't `None`.
pub(super) const SPARSE: u8 = 4;
/// A bit of `Chunk::flags`: the columns may have a `ColumnLog`.
pub(super) const LOGGED: u8 = 8;
/// A bit of `Chunk::flags`: the chunk had its number at the latest checkpoint, and its logs save rows for that.
pub(super) const SAVING: u8 = 16;
/// A bit of `Chunk::flags`: since the last fingerprint, at most the length and the sparse columns have changed.
pub(super) const HASHED: u8 = 32;

/// The address of a `ChunkColumn`. It stays the same when the column's page is copied or grows.
#[derive(Clone, Copy)]
pub struct ColumnAddress(NonZeroUsize);

/// All that a loop or a lookup needs fits in one cache line, so some fields repeat parts of the archetype. A chunk
/// without rows is never shared.
#[repr(align(64))]
pub struct Chunk {
    /// One per column of the archetype, or empty before the first row.
    pub(super) columns: Box<[SyncCell<ChunkColumn>]>,
    /// The map of `archetype`, which is never replaced.
    column_of: ColumnMap,
    pub(crate) archetype: Arc<Archetype>,
    /// The sparse components that some row holds or has held.
    pub(super) sparse: Option<Box<SparseColumns>>,
    pub(super) len: u32,
    /// Each page has room for at least this many rows.
    pub(super) capacity: u32,
    pub(crate) table: u32,
    /// The numbers of the neighbouring chunks in `table`, or `NONE`.
    pub(super) previous: u32,
    pub(crate) next: u32,
    /// A write skips the write gate unless `SHARED`, `WATCHED` or `LOGGED` is set. A row moves quickest if no flag is.
    pub(super) flags: AtomicU8,
    pub(crate) is_disabled: bool,
}

const _: () = assert!(size_of::<Chunk>() == CACHE_LINE);

impl Chunk {
    pub(super) fn new(archetype: Arc<Archetype>, table: u32, previous: u32) -> Self {
        Self {
            columns: Box::default(),
            column_of: ColumnMap::of(&archetype),
            sparse: None,
            is_disabled: archetype.is_disabled,
            archetype,
            len: 0,
            capacity: 0,
            table,
            previous,
            next: NONE,
            flags: AtomicU8::new(0),
        }
    }

    /// A chunk with the same archetype, table and neighbours, without rows or pages.
    pub(super) fn empty_copy(&self) -> Self {
        let mut empty = Self::new(self.archetype.clone(), self.table, self.previous);
        empty.next = self.next;
        empty
    }

    /// A chunk that shares every page with `self`, and has no transient values. It also lacks those that can't
    /// be cloned, and if one is in a column of the table, all rows.
    #[inline]
    pub(super) fn share(&self) -> Self {
        let mut copy = self.empty_copy();
        if self.len > 0 && self.archetype.is_cloneable {
            self.add_flag(SHARED);
            copy.columns = self.columns.iter().map(|cell| SyncCell::new(cell.get().share())).collect();
            (copy.len, copy.capacity, copy.flags) =
                (self.len, self.capacity, (self.flags() & (SHARED | WATCHED)).into());
            let is_shared = |column: &&SparseColumn| !column.is_empty() && column.info.value_type.is_cloneable();
            for column in self.persistent_sparse_columns().filter(is_shared) {
                copy.add_sparse_column(column.share());
            }
        }
        copy
    }

    /// Prefetches the reference counts that sharing or dropping the first few chunks of `upcoming` will update. The
    /// cache misses of atomic updates don't overlap, but those of prefetches do.
    #[inline]
    pub(super) fn prefetch_ref_counts(upcoming: &[Chunk]) {
        if let [_, _, near, _, far, ..] = upcoming {
            near.columns.iter().for_each(|cell| prefetch_ref_count(cell.get().page.values()));
            far.columns.iter().step_by(2).for_each(|cell| prefetch_line(cell));
            prefetch_ref_count(Arc::as_ptr(&far.archetype));
        }
    }

    /// Prefetches `column_of` and `columns`, which lead to the pages.
    #[inline]
    pub(crate) fn prefetch_columns(&self) {
        prefetch_line(self.column_of.as_ptr());
        self.columns.iter().step_by(2).for_each(|cell| prefetch_line(cell));
    }

    /// Prefetches `columns[column]`, which need not exist.
    #[inline(always)]
    pub(crate) fn prefetch_column(&self, column: usize) {
        prefetch_line(self.columns.as_ptr().wrapping_add(column));
    }

    /// Prefetches the first values of a column that the caller has borrowed, if the chunk has pages.
    #[inline(always)]
    pub(crate) fn prefetch_values(&self, column: usize) {
        if let Some(values) = self.columns.get(column).map(|cell| cell.get().page.values()) {
            prefetch_line(values);
            prefetch_line(values.wrapping_add(CACHE_LINE));
        }
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> u8 {
        self.flags.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        self.flags() & SHARED != 0
    }

    pub(super) fn add_flag(&self, flag: u8) {
        if self.flags() & flag != flag {
            self.flags.fetch_or(flag, Relaxed);
        }
    }

    /// Starts keeping change stamps for a component, if the chunk has it.
    pub(super) fn watch(&self, id: ComponentId) {
        if let Some(cell) = self.column_of(id).and_then(|column| self.columns.get(column)) {
            cell.get().watch();
            self.add_flag(WATCHED);
        }
        self.sparse_columns().filter(|column| column.info.id == id).for_each(SparseColumn::watch);
    }

    /// Watches every column whose component `tracking` watches. Readers may have started since `add_columns` ran.
    pub(super) fn watch_tracked(&self, tracking: &Tracking) {
        self.archetype.components().filter(|&id| tracking.is_watched(id)).for_each(|id| self.watch(id));
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(crate) fn column_of(&self, id: ComponentId) -> Option<usize> {
        // SAFETY: `new` took `column_of` from `archetype`, and neither field is assigned afterwards.
        unsafe { self.column_of.get(id, &self.archetype) }
    }

    #[inline(always)]
    pub(crate) fn has(&self, id: ComponentId) -> bool {
        self.column_of(id).is_some()
    }

    /// # Safety
    /// `column < self.columns.len()`. That holds for every column of the archetype if `self.len() > 0`.
    #[inline(always)]
    pub(super) unsafe fn column_unchecked(&self, column: usize) -> &SyncCell<ChunkColumn> {
        // SAFETY: the caller guarantees `column < self.columns.len()`.
        unsafe { self.columns.get_unchecked(column) }
    }

    /// The address of `columns[column]`. It means nothing unless the chunk has pages and `column`.
    #[inline(always)]
    pub(crate) fn column_address(&self, column: usize) -> ColumnAddress {
        let first = NonNull::from(&*self.columns).cast::<u8>().addr();
        ColumnAddress(first.saturating_add(column * size_of::<SyncCell<ChunkColumn>>()))
    }

    /// The column at `address`. The compiled code loads nothing from `self`.
    ///
    /// # Safety
    /// `address` is *current*: `self.column_address` returned it for one of the chunk's columns while the chunk had
    /// rows, and `Tables::chunks_version` hasn't changed since.
    #[inline(always)]
    pub(super) unsafe fn column_at(&self, address: ColumnAddress) -> &SyncCell<ChunkColumn> {
        // The pointer that `address` came from may have been invalidated by a mutable borrow of `columns` since.
        self.columns.as_ptr().expose_provenance();
        // SAFETY: `chunks_version` changes whenever a chunk's `columns` are freed or moved to another chunk. So
        // `address` is still that of an element of `self.columns`, whose provenance was just exposed.
        unsafe { NonNull::with_exposed_provenance(address.0).as_ref() }
    }

    /// The inverse of `column_address`.
    #[inline(always)]
    pub(crate) fn column_index(&self, address: ColumnAddress) -> usize {
        (address.0.get() - self.columns.as_ptr().addr()) / size_of::<SyncCell<ChunkColumn>>()
    }

    /// [`Self::read`] for the column at `address`.
    ///
    /// # Safety
    /// `address` is current, as [`Self::column_at`] defines it.
    #[inline(always)]
    pub(crate) unsafe fn read_at(&self, address: ColumnAddress) -> NonNull<u8> {
        // SAFETY: the one condition is that of `column_at`.
        unsafe { self.column_at(address) }.get().page.start()
    }

    /// The address of row 0 of `column`, for reading.
    ///
    /// # Safety
    /// - `self.len() > 0`.
    /// - `column < self.archetype.columns.len()`.
    #[inline(always)]
    pub(crate) unsafe fn read(&self, column: usize) -> NonNull<u8> {
        // SAFETY: a chunk with rows has an entry in `columns` for each column of its archetype, so `column` is in
        // bounds.
        unsafe { self.column_unchecked(column) }.get().page.start()
    }

    #[inline]
    pub(crate) fn values(&self, column: usize, rows: Range<usize>) -> Values<'_> {
        let value_type = self.archetype.columns[column].value_type;
        assert!(rows.start < rows.end && rows.end <= self.len());
        // SAFETY: the indexing above checked `column`, and the assertion that `rows` is a non-empty range of
        // initialised rows. Writing them needs `&mut self`, or a `Chunk::write` whose contract excludes this reader.
        unsafe { Values::new(self.read(column).as_ptr().add(rows.start * value_type.size()), rows.len(), value_type) }
    }

    /// Panics if the chunk has no rows.
    pub(crate) fn entities(&self) -> &[Entity] {
        self.values(0, 0..self.len()).as_slice().expect("column 0 holds the ids")
    }

    /// Creates a `ChunkColumn` with an empty page for each column of the archetype.
    pub(super) fn add_columns(&mut self, tracking: &Tracking) {
        let new_cell = |it: &ColumnInfo| SyncCell::new(ChunkColumn::new(Page::empty(), tracking.is_watched(it.id)));
        self.columns = self.archetype.columns.iter().map(new_cell).collect();
        if self.columns.iter().any(|cell| cell.get().is_watched()) {
            *self.flags.get_mut() |= WATCHED;
        }
    }

    /// Makes room for at least one more row, and for `wanted` more if they fit in a chunk. A table's first chunk grows
    /// by powers of two, so that small tables stay small. A later chunk that a bulk change left short grows to full
    /// size.
    pub(super) fn grow(&mut self, wanted: usize, tracking: &Tracking) {
        if self.columns.is_empty() {
            self.add_columns(tracking);
        }
        let wanted = if self.previous == NONE { wanted.clamp(1, CHUNK_ROWS) } else { CHUNK_ROWS };
        let rows = (self.len + wanted as u32).max(FIRST_ROWS).next_power_of_two().min(self.archetype.chunk_rows);
        for (cell, column) in self.columns.iter_mut().zip(&self.archetype.columns) {
            // SAFETY: `columns` and `archetype.columns` are parallel, so the page is empty or has `column.value_type`,
            // with `self.len` values. `&mut self` rules out borrows of the values.
            unsafe { cell.get_mut().page.make_unique(&column.value_type, self.len as usize, rows) }
        }
        self.capacity = rows;
    }

    /// Drops every row and frees every page.
    pub(super) fn clear(&mut self, panics: &mut DeferredPanic) {
        let (len, sparse) = (mem::take(&mut self.len) as usize, self.sparse.take());
        (self.capacity, *self.flags.get_mut()) = (0, 0);
        for (cell, column) in mem::take(&mut self.columns).iter_mut().zip(&self.archetype.columns) {
            // SAFETY: the page has `len` values of `column.value_type`, or is `Page::empty`, as in the partial chunks
            // of `PagePool` and `move_chunks`. `&mut self` rules out borrows, and `self` no longer has the column, so a
            // panic can't lead to a second drop.
            unsafe { cell.get_mut().page.release(&column.value_type, len, panics) }
        }
        if let Some(sparse) = sparse {
            panics.catch(|| drop(sparse));
        }
    }

    /// The bytes allocated for rows and their marks.
    #[inline]
    pub(super) fn bytes_held(&self) -> usize {
        let held = |(cell, column): (&SyncCell<ChunkColumn>, &ColumnInfo)| {
            let ChunkColumn { page, marks, .. } = cell.get();
            page.capacity() as usize * column.value_type.size() + marks.as_ref().map_or(0, |marks| marks.bytes())
        };
        let sparse = self.sparse_columns().map(SparseColumn::bytes_held);
        self.columns.iter().zip(&self.archetype.columns).map(held).chain(sparse).sum()
    }

    /// The bytes that `bytes_held` leaves out: the lists of columns, and the header of each page.
    #[inline]
    pub(super) fn overhead_bytes(&self) -> usize {
        let header = |(cell, column): (&SyncCell<ChunkColumn>, &ColumnInfo)| {
            let ChunkColumn { page, marks, .. } = cell.get();
            page.header_bytes(column.value_type.layout()) + marks.as_ref().map_or(0, |marks| marks.header_bytes())
        };
        let sparse = self.sparse.as_deref().map_or(0, SparseColumns::bytes);
        size_of_val(&*self.columns)
            + sparse
            + self.columns.iter().zip(&self.archetype.columns).map(header).sum::<usize>()
    }
}

/// The sparse columns. Each is found by the `TypeId` of its values.
impl Chunk {
    #[inline(always)]
    pub(crate) fn sparse_column(&self, type_id: TypeId) -> Option<&SparseColumn> {
        self.sparse.as_ref()?.get(type_id)
    }

    #[inline(always)]
    pub(super) fn sparse_column_mut(&mut self, type_id: TypeId) -> Option<&mut SparseColumn> {
        self.sparse.as_mut()?.get_mut(type_id)
    }

    /// In no fixed order.
    #[inline]
    pub(crate) fn sparse_columns(&self) -> impl Iterator<Item = &SparseColumn> {
        SparseColumns::iter(self.sparse.as_deref())
    }

    /// The sparse columns that aren't transient.
    #[inline]
    pub(super) fn persistent_sparse_columns(&self) -> impl Iterator<Item = &SparseColumn> {
        self.sparse_columns().filter(|column| !column.info.is_transient)
    }

    #[inline(always)]
    pub(super) fn for_each_sparse_mut(&mut self, visit: impl FnMut(&mut SparseColumn)) {
        if let Some(sparse) = &mut self.sparse {
            sparse.for_each_mut(visit);
        }
    }

    /// The sparse components that `row` holds, in no fixed order.
    #[inline]
    pub(super) fn sparse_of_row(&self, row: usize) -> impl Iterator<Item = SparseInfo> {
        self.sparse_columns().filter(move |column| column.holds(row)).map(|column| column.info)
    }

    /// A bit for each block in which some row holds the component.
    #[inline(always)]
    pub(crate) fn occupied_blocks(&self, type_id: TypeId) -> u64 {
        self.sparse_column(type_id).map_or(0, SparseColumn::occupied_blocks)
    }

    /// A bit for each row that holds the component, in the block of `row`.
    #[inline(always)]
    pub(crate) fn held_in_block(&self, type_id: TypeId, row: usize) -> u64 {
        self.sparse_column(type_id).map_or(0, |column| column.held_in_block(row))
    }

    #[inline(always)]
    pub(crate) fn holds_sparse(&self, type_id: TypeId, row: usize) -> bool {
        self.sparse_column(type_id).is_some_and(|column| column.holds(row))
    }

    #[cold]
    pub(super) fn add_sparse_column(&mut self, column: SparseColumn) {
        self.sparse.get_or_insert_default().push(column);
        *self.flags.get_mut() |= SPARSE;
    }

    /// Takes all the sparse columns out.
    #[inline]
    pub(super) fn take_sparse_columns(&mut self) -> impl Iterator<Item = SparseColumn> + use<> {
        *self.flags.get_mut() &= !SPARSE;
        let mut old = self.sparse.take();
        core::iter::from_fn(move || old.as_mut()?.pop())
    }

    /// Frees the sparse columns and blocks that have no holder.
    #[inline]
    pub(super) fn shrink_sparse(&mut self) {
        self.take_sparse_columns()
            .filter(|column| !column.is_empty())
            .for_each(|column| self.add_sparse_column(column));
        self.for_each_sparse_mut(SparseColumn::shrink_to_fit);
    }
}

/// A page and an `Arc` both store their reference count just before their contents.
#[inline(always)]
fn prefetch_ref_count<T>(contents: *const T) {
    prefetch_line(contents.cast::<usize>().wrapping_sub(1));
}

impl Drop for Chunk {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| self.clear(panics));
    }
}
