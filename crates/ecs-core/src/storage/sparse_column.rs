//! `SparseColumn`: one sparse component in one chunk.
//!
//! A sparse component is no part of an archetype. Its values lie by row beside the chunk's other columns, with a bit
//! for each row that holds one. So queries keep their row order, and threads, change marks and snapshots work by chunk,
//! as they do for any column. In return, a row that moves takes its sparse values along.

use super::column::ChunkColumn;
use super::copy::copy_along;
use super::footprint::Footprint;
use super::marks::{BLOCK_ROWS, ChangeMarks, ComponentStamps, set_bits, take_lowest_run};
use super::page::Page;
use super::registry::ComponentId;
use super::shared_array::SharedArray;
use super::sparse_values::SparseValues;
use crate::base::panics::DeferredPanic;
use crate::base::sync_cell::SyncCell;
use crate::base::type_map::TypeBits;
use crate::component::ComponentType;
use crate::value::{StagedValues, ValueType, Values};
use core::ops::Range;
use core::ptr::{self, NonNull};

/// What the storage needs to know of a sparse component. Such a component is always a Rust type.
#[derive(Clone, Copy)]
pub(crate) struct SparseInfo {
    pub id: ComponentId,
    pub value_type: ValueType,
    pub is_indexed: bool,
    pub is_transient: bool,
    pub has_requirements: bool,
}

impl SparseInfo {
    pub(super) fn new(id: ComponentId, component: &ComponentType) -> Self {
        Self {
            id,
            value_type: component.0.value_type,
            is_indexed: component.is_indexed(),
            is_transient: component.is_transient(),
            has_requirements: !component.0.requirements.is_empty(),
        }
    }

    /// The footprint of removing the component.
    pub fn footprint(&self) -> Footprint {
        let types = TypeBits::of(self.value_type.type_id());
        Footprint { touched: types, lost: types, needs_pipeline: self.is_indexed }
    }
}

pub(crate) struct SparseColumn {
    pub info: SparseInfo,
    /// A bit for each block whose entry in `held` isn't 0.
    occupied: u64,
    /// For each block, a bit for each row that has a value in `cell`. `SparseValues` knows that too, but `With` and
    /// `Has` read these bits while another thread may be unsharing `cell`.
    held: SharedArray<u64>,
    /// Its page has one value, a `SparseValues` of `info.value_type`.
    cell: SyncCell<ChunkColumn>,
    #[cfg(debug_assertions)]
    pub borrows: core::sync::atomic::AtomicIsize,
}

fn page_type() -> ValueType {
    ValueType::cloneable::<SparseValues>()
}

impl SparseColumn {
    pub(super) fn new(info: SparseInfo, is_watched: bool) -> Self {
        let page = Page::new(&page_type(), 1);
        // SAFETY: the page was just allocated, with room for one `SparseValues`.
        unsafe { page.start().cast().write(SparseValues::new(info.value_type)) };
        Self::with_cell(info, 0, SharedArray::default(), ChunkColumn::new(page, is_watched))
    }

    fn with_cell(info: SparseInfo, occupied: u64, held: SharedArray<u64>, column: ChunkColumn) -> Self {
        Self {
            info,
            occupied,
            held,
            cell: SyncCell::new(column),
            #[cfg(debug_assertions)]
            borrows: 0.into(),
        }
    }

    /// A column that shares the values, which must be cloneable.
    pub(super) fn share(&self) -> Self {
        Self::with_cell(self.info, self.occupied, self.held.clone(), self.cell.get().share())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.occupied == 0
    }

    /// A bit for each block that has a holder.
    #[inline(always)]
    pub fn occupied_blocks(&self) -> u64 {
        self.occupied
    }

    /// A bit for each holder in the block of `row`.
    #[inline(always)]
    pub fn held_in_block(&self, row: usize) -> u64 {
        self.held.get(row / BLOCK_ROWS).unwrap_or(0)
    }

    #[inline(always)]
    pub fn holds(&self, row: usize) -> bool {
        self.held_in_block(row) >> (row % BLOCK_ROWS) & 1 == 1
    }

    /// The holders in order, as ranges of rows that each lie in one block.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        set_bits(self.occupied).map(|block| block * BLOCK_ROWS).flat_map(|start| {
            let mut held = self.held_in_block(start);
            core::iter::from_fn(move || (held != 0).then(|| take_lowest_run(&mut held, 0, start)))
        })
    }

    #[inline(always)]
    pub fn marks(&self) -> Option<&ChangeMarks> {
        self.cell.get().marks.as_deref()
    }

    pub(super) fn watch(&self) {
        self.cell.get().watch();
    }

    #[inline(always)]
    fn contents(&self) -> &SparseValues {
        // SAFETY: the page has one `SparseValues`, which only `contents_mut` changes, through `&mut self`. The gate may
        // replace the page, but its contract rules out other readers of the column then.
        unsafe { self.cell.get().page.start().cast().as_ref() }
    }

    /// Runs the user's `clone` unless the column is unshared.
    #[inline(always)]
    fn contents_mut(&mut self) -> &mut SparseValues {
        self.unshare();
        // SAFETY: the page has one `SparseValues` and is now unshared, and the result borrows `self` mutably.
        unsafe { self.cell.get_mut().page.start().cast().as_mut() }
    }

    #[inline(always)]
    pub(super) fn is_shared(&mut self) -> bool {
        self.cell.get_mut().page.is_shared_mut()
    }

    /// Runs the user's `clone`, and changes nothing if that panics.
    #[inline(always)]
    pub(super) fn unshare(&mut self) {
        if self.is_shared() {
            self.unshare_page();
        }
    }

    #[cold]
    #[inline(never)]
    fn unshare_page(&mut self) {
        // SAFETY: the page has one value of `page_type`, and `&mut self` rules out borrows of it.
        unsafe { self.cell.get_mut().page.make_unique(&page_type(), 1, 0) }
    }

    /// The address of the first row of the block of `row`, for reading. It dangles if that block has no holder.
    #[inline(always)]
    pub fn read_block(&self, row: usize) -> NonNull<u8> {
        self.contents().block_start(row)
    }

    /// The values of `rows`. Panics unless those are all holders, in one block.
    #[inline]
    pub fn values(&self, rows: Range<usize>) -> Values<'_> {
        let in_a_row = (self.held_in_block(rows.start) >> (rows.start % BLOCK_ROWS)).trailing_ones() as usize;
        assert!((1..=in_a_row).contains(&rows.len()));
        // SAFETY: the assertion shows that `rows` are initialised values in one block. Writing them needs `&mut self`,
        // or a `write_unmarked` whose contract excludes this reader.
        unsafe { Values::new(self.contents().address(rows.start), rows.len(), self.info.value_type) }
    }

    /// `Chunk::write_unmarked` for this column, except that the values' address is that of `read_block(rows.start)`.
    ///
    /// # Safety
    /// - `chunk_len` is the length of the column's chunk.
    /// - The conditions of `Chunk::write` hold for this column and `rows`.
    #[inline(always)]
    pub unsafe fn write_unmarked(&self, rows: Range<usize>, chunk_len: usize, now: u64) -> (NonNull<u8>, *mut u64) {
        let marked = if rows.is_empty() { 0..chunk_len } else { rows.clone() };
        // SAFETY: the page has one value of `page_type`, and the second condition gives what else `unshare` needs. That
        // makes `chunk_len` stamps writable, and `marked` is a non-empty range within them.
        let stamps = unsafe {
            let marks = self.cell.unshare(|| (page_type(), 1), chunk_len);
            marks.map_or(ptr::null_mut(), |marks| marks.begin_row_writes(marked, now))
        };
        (self.read_block(rows.start), stamps)
    }

    /// Unshares the column, marks the holder `row` changed at `now`, and returns the address of the first row of its
    /// block.
    #[inline(always)]
    fn write_row(&mut self, row: usize, now: u64) -> NonNull<u8> {
        let block = self.contents_mut().block_start(row);
        self.stamp(row, None, now);
        block
    }

    /// The value of `row`, marked changed at `now`. Panics unless the column holds `T`s.
    #[inline(always)]
    pub(super) fn get_mut<T: 'static>(&mut self, row: usize, now: u64) -> Option<&mut T> {
        assert!(self.info.value_type.is::<T>());
        // SAFETY: the values are `T`s, and `row` has one. `write_row` unshares it, and the result borrows `self`.
        self.holds(row).then(|| unsafe { self.write_row(row, now).cast::<T>().add(row % BLOCK_ROWS).as_mut() })
    }

    /// Sets the stamps of `row` if the column is watched. `None` leaves the added stamp as it is.
    #[inline(always)]
    fn stamp(&mut self, row: usize, added: Option<u64>, changed: u64) {
        #[inline(never)]
        fn set(column: &mut ChunkColumn, row: usize, added: Option<u64>, changed: u64) {
            let marks = column.marks.get_or_insert_default();
            // No stamp of a sparse column stands for all rows, so `set` needs no rows beyond `row`.
            marks.set(row, ComponentStamps { added: added.unwrap_or_else(|| marks.get(row).added), changed }, row + 1);
        }
        if self.cell.get_mut().is_watched() {
            set(self.cell.get_mut(), row, added, changed);
        }
    }

    /// Gives `row` the `value`, stamped at `now`, and returns the value that it replaces.
    ///
    /// # Safety
    /// The column holds `T`s.
    #[inline(always)]
    pub(super) unsafe fn replace<T>(&mut self, row: usize, value: T, now: u64) -> Option<T> {
        // SAFETY: both calls unshare the column, and return a block of `T`s. A holder's value is initialised, and the
        // other is written at once.
        unsafe {
            if self.holds(row) {
                return Some(self.write_row(row, now).cast::<T>().add(row % BLOCK_ROWS).replace(value));
            }
            self.add(row, ComponentStamps { added: now, changed: now }).cast::<T>().add(row % BLOCK_ROWS).write(value);
            None
        }
    }

    /// Makes `row` a holder, stamped at `now`, and returns the address for its value. An earlier value that needs
    /// dropping moves to `replaced`.
    ///
    /// # Safety
    /// The caller writes a value there before the column is used again, and before any user code runs.
    #[inline]
    pub(super) unsafe fn insert(&mut self, row: usize, now: u64, replaced: &mut StagedValues) -> *mut u8 {
        let value_type = self.info.value_type;
        let offset = row % BLOCK_ROWS * value_type.size();
        // SAFETY: `offset` is within the block. A holder's value is initialised, and the caller writes one either way.
        unsafe {
            if self.holds(row) {
                let value = self.write_row(row, now).as_ptr().add(offset);
                replaced.push_if_dropped(value, value_type);
                return value;
            }
            self.add(row, ComponentStamps { added: now, changed: now }).as_ptr().add(offset)
        }
    }

    /// Makes the vacant `row` a holder, and returns the address of the first row of its block.
    ///
    /// # Safety
    /// The caller writes the value before the column is used again, other than to `forget` another row, and before any
    /// user code runs.
    #[inline(always)]
    unsafe fn add(&mut self, row: usize, stamps: ComponentStamps) -> NonNull<u8> {
        // SAFETY: the caller initialises the value, and nothing below runs user code.
        let values = unsafe { self.contents_mut().insert(row) };
        let block = row / BLOCK_ROWS;
        self.held.writable(block + 1)[block] |= 1 << (row % BLOCK_ROWS);
        self.occupied |= 1 << block;
        self.stamp(row, Some(stamps.added), stamps.changed);
        values
    }

    /// Removes the value of `row`, and returns it.
    ///
    /// # Safety
    /// The column holds `T`s.
    #[inline(always)]
    pub(super) unsafe fn take<T>(&mut self, row: usize) -> Option<T> {
        self.holds(row).then(|| {
            // SAFETY: `row` has a `T`, which is unshared, and which `forget` then leaves to the caller.
            let value = unsafe { self.contents_mut().block_start(row).cast::<T>().add(row % BLOCK_ROWS).read() };
            self.forget(row);
            value
        })
    }

    /// Removes the value of `row`, if any. One that needs dropping moves to `removed`.
    #[inline]
    pub(super) fn remove(&mut self, row: usize, removed: &mut StagedValues) {
        if self.holds(row) {
            // SAFETY: `row` has a value of `value_type`, which is unshared, and which `forget` then leaves to `removed`.
            unsafe { removed.push_if_dropped(self.contents_mut().address(row), self.info.value_type) };
            self.forget(row);
        }
    }

    #[inline(always)]
    fn forget(&mut self, row: usize) {
        self.contents_mut().forget(row);
        let block = row / BLOCK_ROWS;
        let held = &mut self.held.writable(block + 1)[block];
        *held &= !(1 << (row % BLOCK_ROWS));
        if *held == 0 {
            self.occupied &= !(1 << block);
        }
    }

    /// Moves the value and the stamps of the holder `from` to the vacant row `to` of `destination`, or of `self`.
    #[inline(never)]
    pub(super) fn move_value(&mut self, from: usize, destination: Option<&mut Self>, to: usize) {
        assert!(self.holds(from));
        let (value, value_type) = (self.contents_mut().address(from), self.info.value_type);
        let stamps = self.marks().map_or_else(ComponentStamps::default, |marks| marks.get(from));
        let (destination, size) = (destination.unwrap_or(self), value_type.size());
        assert!(!destination.holds(to) && destination.info.value_type == value_type);
        // SAFETY: by the assertions, `value` is initialised, and `to` is another place, for the same type. `add` moves
        // no value. The copy initialises `to`, and `forget` leaves it the only owner.
        unsafe { copy_along([destination.add(to, stamps).as_ptr().add(to % BLOCK_ROWS * size), value], size) };
        self.forget(from);
    }

    pub(super) fn bytes_used(&self) -> usize {
        self.runs().map(|rows| rows.len()).sum::<usize>() * self.info.value_type.size()
    }

    pub(super) fn bytes_held(&self) -> usize {
        let marks = self.marks().map_or(0, |marks| marks.bytes() + marks.header_bytes());
        size_of::<SparseValues>() + self.contents().bytes() + self.held.len() * size_of::<u64>() + marks
    }
}

impl Drop for SparseColumn {
    fn drop(&mut self) {
        // SAFETY: the page has one value of `page_type`, and `self` is not used again.
        DeferredPanic::defer(|panics| unsafe { self.cell.get_mut().page.release(&page_type(), 1, panics) });
    }
}
