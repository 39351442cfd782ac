//! The rows of one archetype, as a grid of pages: one per column and chunk.

use super::marks::{Marks, Tracking};
use super::page::Page;
use super::registry::{ComponentId, Registry};
use super::sync_cell::SyncCell;
use super::unique_serial;
use crate::panics::Panics;
use crate::value::{ValueType, Values};
use crate::{Disabled, Entity};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::iter;
use core::ops::Range;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Smaller chunks slow loops down; larger ones make the first write after a snapshot dearer.
pub(crate) const CHUNK_ROWS: usize = 4096;
/// Tables of wide components have fewer rows per chunk, to keep a page under this size.
const PAGE_BYTES: usize = 256 << 10;
const FIRST_ROWS: usize = 4;

/// Some page may be shared with another world.
pub(super) const SHARED: u8 = 1;
/// Some column has a change reader.
pub(super) const WATCHED: u8 = 2;

#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub id: ComponentId,
    pub value_type: ValueType,
}

/// One column of one chunk.
pub(super) struct Strip {
    pub page: Page,
    pub marks: Option<Box<Marks>>,
}

impl Default for Strip {
    fn default() -> Self {
        Self { page: Page::empty(), marks: None }
    }
}

/// Column 0 holds the entity ids. All chunks but the last used one are full, and chunks without
/// rows are never shared.
#[repr(C)]
pub struct Table {
    /// Chunk by chunk, `width` to a chunk.
    pub(super) strips: Vec<SyncCell<Strip>>,
    /// The column of each component id, or 0.
    column_of: Arc<[u16]>,
    pub(super) len: u32,
    /// The pages have room for at least this many rows.
    pub(super) capacity: u32,
    pub(super) width: u32,
    pub(super) chunk_mask: u32,
    pub(super) chunk_shift: u8,
    /// Why writes must take the slow way: `SHARED`, `WATCHED`, or neither.
    pub(super) gates: AtomicU8,
    pub(crate) is_disabled: bool,
    pub(crate) has_index: bool,
    pub(super) needs_drop: bool,
    pub(super) columns: Arc<[Column]>,
    /// Two worlds with the same serial at the same position agree on all tables up to there.
    pub(crate) serial: u64,
    #[cfg(debug_assertions)]
    pub(crate) borrows: Box<[core::sync::atomic::AtomicIsize]>,
}

impl Table {
    /// A table for `components`, which are sorted and distinct.
    pub(super) fn new(components: &[ComponentId], registry: &Registry, tracking: &Tracking) -> Self {
        assert!(components.len() <= usize::from(u16::MAX), "an entity has at most 65,535 components");
        let ids = Column { id: ComponentId::UNKNOWN, value_type: ValueType::copyable::<Entity>() };
        let column = |&id: &ComponentId| Column { id, value_type: registry.get(id).0.value_type };
        let columns: Arc<[Column]> = iter::once(ids).chain(components.iter().map(column)).collect();
        let mut column_of = alloc::vec![0; components.last().map_or(0, |id| id.0 as usize + 1)];
        components.iter().zip(1..=u16::MAX).for_each(|(id, column)| column_of[id.0 as usize] = column);
        let widest = columns.iter().map(|column| column.value_type.size()).fold(1, usize::max);
        let chunk_shift = (PAGE_BYTES / widest).clamp(1, CHUNK_ROWS).ilog2() as u8;
        Self {
            strips: Vec::new(),
            column_of: column_of.into(),
            len: 0,
            capacity: 0,
            width: columns.len() as u32,
            chunk_mask: (1 << chunk_shift) - 1,
            chunk_shift,
            gates: AtomicU8::new(if components.iter().any(|&id| tracking.is_watched(id)) { WATCHED } else { 0 }),
            is_disabled: components.iter().any(|&id| registry.get(id).is::<Disabled>()),
            has_index: components.iter().any(|&id| registry.get(id).is_indexed()),
            needs_drop: columns.iter().any(|column| column.value_type.needs_drop()),
            #[cfg(debug_assertions)]
            borrows: columns.iter().map(|_| 0.into()).collect(),
            columns,
            serial: unique_serial(),
        }
    }

    /// The same table without rows.
    pub(super) fn emptied(&self) -> Self {
        Self {
            strips: Vec::new(),
            column_of: self.column_of.clone(),
            len: 0,
            capacity: 0,
            gates: AtomicU8::new(self.gates() & WATCHED),
            columns: self.columns.clone(),
            #[cfg(debug_assertions)]
            borrows: self.columns.iter().map(|_| 0.into()).collect(),
            ..*self
        }
    }

    /// A table that shares every page in use with this one. Its columns must be cloneable if it has rows.
    pub(super) fn share(&self) -> Self {
        let mut copy = self.emptied();
        if self.len > 0 {
            let share = |strip: &Strip| SyncCell::new(Strip { page: strip.page.share(), marks: strip.marks.clone() });
            let used = &self.strips[..self.chunk_count() * self.width()];
            copy.strips = used.iter().map(SyncCell::get).map(share).collect();
            copy.len = self.len;
            copy.capacity = self.len;
            copy.add_gate(SHARED);
            self.add_gate(SHARED);
        }
        copy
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

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        self.width as usize
    }

    #[inline(always)]
    pub(crate) fn chunk_rows(&self) -> usize {
        self.chunk_mask as usize + 1
    }

    pub(crate) fn chunk_count(&self) -> usize {
        self.len().div_ceil(self.chunk_rows())
    }

    #[inline(always)]
    pub(crate) fn chunk_len(&self, chunk: usize) -> usize {
        self.len().saturating_sub(chunk << self.chunk_shift).min(self.chunk_rows())
    }

    /// The chunk of `row`, and its place there.
    #[inline(always)]
    pub(crate) fn split_row(&self, row: usize) -> (usize, usize) {
        (row >> self.chunk_shift, row & self.chunk_mask as usize)
    }

    #[inline(always)]
    pub(crate) fn column_of(&self, id: ComponentId) -> Option<usize> {
        self.column_of.get(id.0 as usize).map(|&column| usize::from(column)).filter(|&column| column != 0)
    }

    #[inline(always)]
    pub(crate) fn has(&self, id: ComponentId) -> bool {
        self.column_of(id).is_some()
    }

    pub(crate) fn column(&self, column: usize) -> &Column {
        &self.columns[column]
    }

    /// The components, which are in columns 1 and up.
    pub(crate) fn components(&self) -> impl ExactSizeIterator<Item = ComponentId> + Clone + '_ {
        self.columns[1..].iter().map(|column| column.id)
    }

    /// Like `components`, without borrowing the table.
    pub(crate) fn component_list(&self) -> impl Iterator<Item = ComponentId> + use<> {
        let columns = self.columns.clone();
        (1..columns.len()).map(move |column| columns[column].id)
    }

    /// # Safety
    /// The table has that chunk and that column.
    #[inline(always)]
    pub(super) unsafe fn strip(&self, chunk: usize, column: usize) -> &SyncCell<Strip> {
        debug_assert!(column < self.width());
        // SAFETY: the grid has a strip for each.
        unsafe { self.strips.get_unchecked(chunk * self.width() + column) }
    }

    /// The first value of a page, for reading.
    ///
    /// # Safety
    /// The table has that chunk and that column.
    #[inline(always)]
    pub(crate) unsafe fn read(&self, chunk: usize, column: usize) -> *const u8 {
        // SAFETY: the caller's promise.
        unsafe { self.strip(chunk, column) }.get().page.values()
    }

    /// The values in `rows` of one chunk.
    #[inline]
    pub(crate) fn values(&self, chunk: usize, column: usize, rows: Range<usize>) -> Values<'_> {
        let value_type = self.columns[column].value_type;
        assert!(rows.start < rows.end && rows.end <= self.chunk_len(chunk));
        // SAFETY: those rows exist. Whoever writes through a shared table rules out other readers.
        unsafe { Values::new(self.read(chunk, column).add(rows.start * value_type.size()), rows.len(), value_type) }
    }

    pub(crate) fn chunks(&self, column: usize) -> impl Iterator<Item = Values<'_>> {
        (0..self.chunk_count()).map(move |chunk| self.values(chunk, column, 0..self.chunk_len(chunk)))
    }

    pub(crate) fn entity_chunks(&self) -> impl Iterator<Item = &[Entity]> {
        self.chunks(0).map(|ids| ids.as_slice().expect("column 0 holds the ids"))
    }

    pub(crate) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.entity_chunks().flatten().copied()
    }

    /// Makes the last chunk writable, with room for one more row, and for up to `wanted` if that is
    /// free. Returns for how many.
    #[inline(always)]
    pub(super) fn reserve(&mut self, wanted: usize) -> usize {
        if self.len == self.capacity {
            self.grow(wanted);
        }
        self.unshare_chunk_of(self.len());
        let offset = self.split_row(self.len()).1;
        (self.capacity as usize - self.len()).min(self.chunk_rows() - offset)
    }

    /// The first chunk doubles, so that small tables stay small. Later ones are allocated whole and
    /// never move.
    #[cold]
    fn grow(&mut self, wanted: usize) {
        let (chunk, len) = self.split_row(self.len());
        let rows = match chunk {
            0 => (len + wanted.clamp(1, CHUNK_ROWS)).max(FIRST_ROWS).next_power_of_two().min(self.chunk_rows()),
            _ => self.chunk_rows(),
        };
        let capacity = u32::try_from((chunk << self.chunk_shift) + rows).expect("a table has under 2^32 rows");
        let (first, width) = (chunk * self.width(), self.width());
        if self.strips.len() == first {
            if chunk == 0 {
                self.strips.reserve_exact(width);
            }
            self.strips.resize_with(first + width, SyncCell::default);
        }
        for (strip, column) in self.strips[first..].iter_mut().zip(&*self.columns) {
            // SAFETY: that page holds `len` values of its column, and the table is borrowed mutably.
            unsafe { strip.get_mut().page.make_own(&column.value_type, len, rows as u32) }
        }
        self.capacity = capacity;
    }

    /// Frees unused chunks but one, so that a count hovering at a boundary doesn't call the allocator.
    #[inline(always)]
    pub(super) fn trim(&mut self) {
        if self.len & self.chunk_mask == 0 {
            self.free_chunks_from(self.chunk_count() + 1);
        }
    }

    #[cold]
    pub(super) fn free_chunks_from(&mut self, first: usize) {
        debug_assert!(first >= self.chunk_count());
        let start = (first * self.width()).min(self.strips.len());
        for (strip, column) in self.strips.drain(start..).zip(self.columns.iter().cycle()) {
            // SAFETY: the page is of this column, and lies past the last row.
            unsafe { strip.into_inner().page.release(&column.value_type, 0, &mut Panics::default()) }
        }
        self.capacity = (self.capacity as usize).min(first << self.chunk_shift) as u32;
    }

    /// Drops every row and frees every page.
    pub(super) fn clear(&mut self, panics: &mut Panics) {
        let (mut rows_left, chunk_rows, width) = (self.len(), self.chunk_rows(), self.width());
        (self.len, self.capacity) = (0, 0);
        for chunk in core::mem::take(&mut self.strips).chunks_mut(width) {
            let len = rows_left.min(chunk_rows);
            rows_left -= len;
            for (strip, column) in chunk.iter_mut().zip(&*self.columns) {
                // SAFETY: that page holds `len` values of its column, unless it was taken and is empty.
                unsafe { strip.get_mut().page.release(&column.value_type, len, panics) }
            }
        }
    }

    /// The bytes that rows occupy, and the bytes held for them.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let held = |(strip, column): (&SyncCell<Strip>, &Column)| {
            let Strip { page, marks } = strip.get();
            page.capacity() as usize * column.value_type.size() + marks.as_ref().map_or(0, |marks| marks.bytes())
        };
        let row_size: usize = self.columns.iter().map(|column| column.value_type.size()).sum();
        (self.len() * row_size, self.strips.iter().zip(self.columns.iter().cycle()).map(held).sum())
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        Panics::defer(|panics| self.clear(panics));
    }
}
