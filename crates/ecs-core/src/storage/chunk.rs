//! Up to 4,096 rows of one table, as a page for each column.

use super::archetype::{Archetype, CHUNK_ROWS, ColumnInfo, ColumnMap};
use super::marks::{ChangeMarks, Tracking};
use super::page::{CACHE_LINE, Page};
use super::registry::ComponentId;
use crate::base::panics::DeferredPanic;
use crate::base::simd::prefetch_line;
use crate::base::sync_cell::SyncCell;
use crate::entity::Entity;
use crate::value::Values;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::mem;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// No chunk, or no table.
pub(crate) const NONE: u32 = u32::MAX;
const FIRST_ROWS: u32 = 4;

/// Some page may be shared with another world.
pub(super) const SHARED: u8 = 1;
/// Some column has a change reader.
pub(super) const WATCHED: u8 = 2;

/// One column of one chunk.
pub(super) struct ChunkColumn {
    pub page: Page,
    pub marks: Option<Box<ChangeMarks>>,
    is_watched: AtomicBool,
}

impl ChunkColumn {
    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    fn share(&self) -> Self {
        Self { page: self.page.share(), marks: self.marks.clone(), is_watched: self.is_watched().into() }
    }
}

/// One cache line has all that a loop or a lookup needs, so parts of the archetype are repeated in it.
/// A chunk without rows is never shared.
#[repr(align(64))]
pub struct Chunk {
    /// One for each column, or none before the first row.
    pub(super) columns: Box<[SyncCell<ChunkColumn>]>,
    column_of: ColumnMap,
    pub(crate) archetype: Arc<Archetype>,
    pub(super) len: u32,
    /// Each page has room for at least this many rows.
    pub(super) capacity: u32,
    pub(crate) table: u32,
    /// Its neighbours in that table.
    pub(super) previous: u32,
    pub(crate) next: u32,
    /// Why writes may have to take the slow way: `SHARED`, `WATCHED`, or neither.
    pub(super) gates: AtomicU8,
    pub(crate) is_disabled: bool,
}

impl Chunk {
    pub(super) fn new(archetype: Arc<Archetype>, table: u32, previous: u32) -> Self {
        Self {
            columns: Box::default(),
            column_of: archetype.column_of.clone(),
            is_disabled: archetype.is_disabled,
            archetype,
            len: 0,
            capacity: 0,
            table,
            previous,
            next: NONE,
            gates: AtomicU8::new(0),
        }
    }

    /// A chunk in the same place, without rows or pages.
    pub(super) fn emptied(&self) -> Self {
        let mut empty = Self::new(self.archetype.clone(), self.table, self.previous);
        empty.next = self.next;
        empty
    }

    /// A chunk that shares every page with this one. Its columns must be cloneable if it has rows.
    #[inline]
    pub(super) fn share(&self) -> Self {
        let mut copy = self.emptied();
        if self.len > 0 {
            self.add_gate(SHARED);
            copy.columns = self.columns.iter().map(|strip| SyncCell::new(strip.get().share())).collect();
            (copy.len, copy.capacity, copy.gates) = (self.len, self.capacity, self.gates().into());
        }
        copy
    }

    /// Prefetches the counts that sharing or dropping the first few of `upcoming` will update. An
    /// atomic update waits for its cache miss alone, where these overlap.
    #[inline]
    pub(super) fn prefetch_counts(upcoming: &[Chunk]) {
        if let [_, _, near, _, far, ..] = upcoming {
            near.columns.iter().for_each(|strip| prefetch_count(strip.get().page.values()));
            far.columns.iter().step_by(2).for_each(|strip| prefetch_line(strip));
            prefetch_count(Arc::as_ptr(&far.archetype));
            prefetch_count(far.column_of.as_ptr());
        }
    }

    /// Prefetches the way to the pages of all columns.
    #[inline]
    pub(crate) fn prefetch_columns(&self) {
        prefetch_line(self.column_of.as_ptr());
        self.columns.iter().step_by(2).for_each(|strip| prefetch_line(strip));
    }

    /// Prefetches the way to a column's page, if the chunk has pages.
    #[inline(always)]
    pub(crate) fn prefetch_column(&self, column: usize) {
        prefetch_line(self.columns.as_ptr().wrapping_add(column));
    }

    /// Prefetches the first values of a column that the caller has borrowed, if the chunk has pages.
    #[inline(always)]
    pub(crate) fn prefetch_values(&self, column: usize) {
        if let Some(values) = self.columns.get(column).map(|strip| strip.get().page.values()) {
            prefetch_line(values);
            prefetch_line(values.wrapping_add(CACHE_LINE));
        }
    }

    #[inline(always)]
    pub(super) fn gates(&self) -> u8 {
        self.gates.load(Relaxed)
    }

    pub(super) fn add_gate(&self, gate: u8) {
        if self.gates() & gate != gate {
            self.gates.fetch_or(gate, Relaxed);
        }
    }

    /// Starts keeping change stamps for a component, if the chunk has it.
    pub(super) fn watch(&self, id: ComponentId) {
        if let Some(strip) = self.column_of(id).and_then(|column| self.columns.get(column)) {
            strip.get().is_watched.store(true, Relaxed);
            self.add_gate(WATCHED);
        }
    }

    /// Catches up with the change readers that have started since the columns were made.
    pub(super) fn watch_tracked(&self, tracking: &Tracking) {
        self.archetype.components().filter(|&id| tracking.is_watched(id)).for_each(|id| self.watch(id));
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(crate) fn column_of(&self, id: ComponentId) -> Option<usize> {
        self.column_of.get(id, &self.archetype)
    }

    #[inline(always)]
    pub(crate) fn has(&self, id: ComponentId) -> bool {
        self.column_of(id).is_some()
    }

    /// # Safety
    /// The chunk has pages, as it does once it has rows, and that column.
    #[inline(always)]
    pub(super) unsafe fn strip(&self, column: usize) -> &SyncCell<ChunkColumn> {
        // SAFETY: the caller's promise.
        unsafe { self.columns.get_unchecked(column) }
    }

    /// The first value of a page, for reading.
    ///
    /// # Safety
    /// The chunk has rows, and that column.
    #[inline(always)]
    pub(crate) unsafe fn read(&self, column: usize) -> NonNull<u8> {
        // SAFETY: the caller's promise.
        unsafe { self.strip(column) }.get().page.start()
    }

    #[inline]
    pub(crate) fn values(&self, column: usize, rows: Range<usize>) -> Values<'_> {
        let value_type = self.archetype.columns[column].value_type;
        assert!(rows.start < rows.end && rows.end <= self.len());
        // SAFETY: those rows exist. Whoever writes through a shared chunk rules out other readers.
        unsafe { Values::new(self.read(column).as_ptr().add(rows.start * value_type.size()), rows.len(), value_type) }
    }

    /// Panics if the chunk has no rows.
    pub(crate) fn entities(&self) -> &[Entity] {
        self.values(0, 0..self.len()).as_slice().expect("column 0 holds the ids")
    }

    /// Gives each column a strip, without a page.
    pub(super) fn add_columns(&mut self, tracking: &Tracking) {
        let strip = |column: &ColumnInfo| {
            SyncCell::new(ChunkColumn {
                page: Page::empty(),
                marks: None,
                is_watched: tracking.is_watched(column.id).into(),
            })
        };
        self.columns = self.archetype.columns.iter().map(strip).collect();
        if self.columns.iter().any(|strip| strip.get().is_watched()) {
            *self.gates.get_mut() |= WATCHED;
        }
    }

    /// Makes room for one more row, and for up to `wanted`. A table's first chunk doubles, so that
    /// small tables stay small. A later one that a bulk change left short becomes whole.
    pub(super) fn grow(&mut self, wanted: usize, tracking: &Tracking) {
        if self.columns.is_empty() {
            self.add_columns(tracking);
        }
        let wanted = if self.previous == NONE { wanted.clamp(1, CHUNK_ROWS) } else { CHUNK_ROWS };
        let rows = (self.len + wanted as u32).max(FIRST_ROWS).next_power_of_two().min(self.archetype.chunk_rows);
        for (strip, column) in self.columns.iter_mut().zip(&self.archetype.columns) {
            // SAFETY: that page holds `len` values of its column, and the chunk is borrowed mutably.
            unsafe { strip.get_mut().page.make_unique(&column.value_type, self.len as usize, rows) }
        }
        self.capacity = rows;
    }

    /// Drops every row and frees every page.
    pub(super) fn clear(&mut self, panics: &mut DeferredPanic) {
        let len = mem::take(&mut self.len) as usize;
        (self.capacity, *self.gates.get_mut()) = (0, 0);
        for (strip, column) in mem::take(&mut self.columns).iter_mut().zip(&self.archetype.columns) {
            // SAFETY: that page holds `len` values of its column, unless it was taken and is empty.
            unsafe { strip.get_mut().page.release(&column.value_type, len, panics) }
        }
    }

    /// The bytes allocated for rows and their marks.
    pub(super) fn bytes_held(&self) -> usize {
        let held = |(strip, column): (&SyncCell<ChunkColumn>, &ColumnInfo)| {
            let ChunkColumn { page, marks, .. } = strip.get();
            page.capacity() as usize * column.value_type.size() + marks.as_ref().map_or(0, |marks| marks.bytes())
        };
        self.columns.iter().zip(&self.archetype.columns).map(held).sum()
    }

    /// The bytes allocated beside `bytes_held`: the list of columns, and the header of each page.
    pub(super) fn overhead_bytes(&self) -> usize {
        let header = |(strip, column): (&SyncCell<ChunkColumn>, &ColumnInfo)| {
            let ChunkColumn { page, marks, .. } = strip.get();
            page.header_bytes(column.value_type.layout()) + marks.as_ref().map_or(0, |marks| marks.header_bytes())
        };
        size_of_val(&*self.columns) + self.columns.iter().zip(&self.archetype.columns).map(header).sum::<usize>()
    }
}

/// Pages and `Arc`s both keep their counts just before their contents.
#[inline(always)]
fn prefetch_count<T>(contents: *const T) {
    prefetch_line(contents.cast::<usize>().wrapping_sub(1));
}

impl Drop for Chunk {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| self.clear(panics));
    }
}
