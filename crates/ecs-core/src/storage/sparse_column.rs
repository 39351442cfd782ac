//! `SparseColumn`: one sparse component in one chunk.
//!
//! A sparse component is no part of an archetype. Its values lie by row beside the chunk's other columns, with a bit
//! for each row that holds one. So queries keep their row order, and threads, change marks and snapshots work by chunk,
//! as they do for any column. In return, a row that moves takes its sparse values along.

use super::archetype::CHUNK_ROWS;
use super::column::ChunkColumn;
use super::column_log::ColumnLog;
use super::copy::copy_along;
use super::footprint::Footprint;
use super::marks::{BLOCK_ROWS, ChangeMarks, ComponentStamps, RowStamps, set_bits, take_lowest_run};
use super::page::Page;
use super::registry::ComponentId;
use super::saved_rows::{SavedRows, SavedRun};
use super::shared_array::SharedArray;
use super::sparse_block::SparseBlock;
use crate::base::bit_set::words;
use crate::base::panics::DeferredPanic;
use crate::base::sync_cell::SyncCell;
use crate::base::type_map::TypeBits;
use crate::component::ComponentType;
use crate::value::{StagedValues, ValueType, Values};
use core::mem;
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::slice;

/// An emptied block of values up to this size keeps its memory, so that toggling them doesn't call the allocator.
const MAX_KEPT_SIZE: usize = 16;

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
    /// For each block, a bit for each row that has a value in `cell`. The blocks know that too, but `With` and
    /// `Has` read these bits while another thread may be unsharing `cell`.
    held: SharedArray<u64>,
    /// Its page is full of `SparseBlock`s. Those with a bit in `occupied` have room for values of `info.value_type`.
    cell: SyncCell<ChunkColumn>,
    #[cfg(debug_assertions)]
    pub borrows: core::sync::atomic::AtomicIsize,
}

fn page_type() -> ValueType {
    ValueType::cloneable::<SparseBlock>()
}

impl SparseColumn {
    pub(super) fn new(info: SparseInfo, is_watched: bool) -> Self {
        Self::with_cell(info, 0, SharedArray::default(), ChunkColumn::new(Page::empty(), is_watched))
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

    /// A column of the same component, without holders.
    pub(super) fn new_empty(&self) -> Self {
        Self::new(self.info, self.cell().is_watched())
    }

    #[inline(always)]
    pub(super) fn cell(&self) -> &ChunkColumn {
        self.cell.get()
    }

    /// For the marks and the log. The caller leaves the page alone.
    pub(super) fn cell_mut(&mut self) -> &mut ChunkColumn {
        self.cell.get_mut()
    }

    #[inline]
    pub(super) fn log(&self) -> Option<&ColumnLog> {
        self.cell().log.as_deref()
    }

    pub(super) fn mark_stale(&self, rows: Range<usize>) {
        self.log().into_iter().for_each(|log| log.mark_stale(rows.clone()));
    }

    /// `Chunk::log_write` for one row, which need not be a holder.
    #[inline(always)]
    pub(super) fn log_write(&mut self, row: usize) {
        if self.cell().is_logged() {
            // SAFETY: `&mut self` excludes other threads.
            unsafe { self.log_block(row / BLOCK_ROWS, 1 << (row % BLOCK_ROWS)) };
        }
    }

    /// # Safety
    /// No other thread uses the column, unless `log_holders` has covered all rows and `rows` has only holders.
    #[cold]
    #[inline(never)]
    unsafe fn log_block(&self, block: usize, rows: u64) {
        let Some(log) = self.cell().active_log() else { return };
        for row in set_bits(rows).map(|bit| block * BLOCK_ROWS + bit) {
            // A component that can't be cloned had no holder at any checkpoint.
            let save = |saved: &mut SavedRows, run: SavedRun, _| match self.holds(row)
                && self.info.value_type.is_cloneable()
            {
                true => saved.save(run, self.values(run.rows()), self.marks(), false),
                false => saved.vacant.push(run),
            };
            // SAFETY: by the condition, if threads share the column then an earlier call has covered `row`.
            unsafe { log.record(row..row + 1, save) };
        }
    }

    /// `log_write` for the holders among `rows`, which is not empty.
    ///
    /// # Safety
    /// The conditions of `Chunk::write` hold for this column and `rows`.
    #[cold]
    #[inline(never)]
    unsafe fn log_holders(&self, rows: Range<usize>) {
        for (block, bits) in words(rows) {
            // SAFETY: threads share a column only once it is prepared, which covers all rows.
            unsafe { self.log_block(block, bits & self.held_in_block(block * BLOCK_ROWS)) };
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
    fn block_count(&self) -> usize {
        self.cell.get().page.capacity() as usize
    }

    #[inline(always)]
    fn blocks(&self) -> &[SparseBlock] {
        // SAFETY: the page is aligned and full of blocks, which only `blocks_mut` changes, through `&mut self`. The
        // gate may replace the page, but its contract rules out other readers of the column then.
        unsafe { slice::from_raw_parts(self.cell.get().page.values().cast(), self.block_count()) }
    }

    /// Runs the user's `clone` unless the column is unshared.
    #[inline(always)]
    fn blocks_mut(&mut self) -> &mut [SparseBlock] {
        self.unshare();
        // SAFETY: the page is aligned, full of blocks and now unshared, and the result borrows `self` mutably.
        unsafe { slice::from_raw_parts_mut(self.cell.get_mut().page.values().cast(), self.block_count()) }
    }

    #[inline(always)]
    pub(super) fn is_shared(&mut self) -> bool {
        self.cell.get_mut().page.is_shared_mut()
    }

    /// Runs the user's `clone`, and changes nothing if that panics.
    #[inline(always)]
    pub(super) fn unshare(&mut self) {
        if self.is_shared() {
            self.make_unique(0);
        }
    }

    /// Unshares the page, or grows an unshared one to at least `capacity` blocks, which moves no value.
    #[cold]
    #[inline(never)]
    fn make_unique(&mut self, capacity: usize) {
        let (len, page) = (self.block_count(), &mut self.cell.get_mut().page);
        assert!(capacity <= len || !page.is_shared());
        // SAFETY: the page is empty or has `len` blocks, and `&mut self` rules out borrows of them. By the assertion, a
        // page that grows runs no user code, so nothing can panic before the rest of it is filled.
        unsafe {
            page.make_unique(&page_type(), len, capacity as u32);
            (len..page.capacity() as usize).for_each(|it| page.start().cast().add(it).write(SparseBlock::default()));
        }
    }

    /// The address of the first row of the block of `row`, for reading. It dangles if that block has no holder.
    #[inline(always)]
    pub fn read_block(&self, row: usize) -> NonNull<u8> {
        self.blocks().get(row / BLOCK_ROWS).map_or(NonNull::dangling(), SparseBlock::start)
    }

    /// The address of the value of `row`, if that is a holder.
    #[inline(always)]
    fn address(&self, row: usize) -> *mut u8 {
        self.read_block(row).as_ptr().wrapping_add(row % BLOCK_ROWS * self.info.value_type.size())
    }

    /// The values of `rows`. Panics unless those are all holders, in one block.
    #[inline]
    pub fn values(&self, rows: Range<usize>) -> Values<'_> {
        let in_a_row = (self.held_in_block(rows.start) >> (rows.start % BLOCK_ROWS)).trailing_ones() as usize;
        assert!((1..=in_a_row).contains(&rows.len()));
        // SAFETY: the assertion shows that `rows` are initialised values in one block. Writing them needs `&mut self`,
        // or a `write_unmarked` whose contract excludes this reader.
        unsafe { Values::new(self.address(rows.start), rows.len(), self.info.value_type) }
    }

    /// `Chunk::write_unmarked` for this column, except that the values' address is that of `read_block(rows.start)`.
    ///
    /// # Safety
    /// - `chunk_len` is the length of the column's chunk.
    /// - The conditions of `Chunk::write` hold for this column and `rows`.
    #[inline(always)]
    pub unsafe fn write_unmarked(&self, rows: Range<usize>, chunk_len: usize, now: u64) -> (NonNull<u8>, *mut u64) {
        let marked = if rows.is_empty() { 0..chunk_len } else { rows.clone() };
        if self.cell().is_logged() {
            // SAFETY: `log_holders` needs the second condition, and preparing needs all rows.
            unsafe { self.log_holders(marked.clone()) };
        }
        // SAFETY: the page is full of blocks, and the second condition gives what else `unshare` needs. That
        // makes `chunk_len` stamps writable, and `marked` is a non-empty range within them.
        let stamps = unsafe {
            let marks = self.cell.unshare(|| (page_type(), self.block_count()), chunk_len);
            marks.map_or(ptr::null_mut(), |marks| marks.begin_row_writes(marked, now))
        };
        (self.read_block(rows.start), stamps)
    }

    /// Unshares the column, marks the holder `row` changed at `now`, and returns the address of the first row of its
    /// block.
    #[inline(always)]
    fn write_row(&mut self, row: usize, now: u64) -> NonNull<u8> {
        self.log_write(row);
        let block = self.blocks_mut()[row / BLOCK_ROWS].start();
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

    /// Makes `row` a holder, stamped at `now`. Returns the address of the first row of its block, and whether `row` has
    /// a value there already.
    ///
    /// # Safety
    /// - `row < CHUNK_ROWS`.
    /// - If `row` has no value, the caller writes one before any value of the column is used, and before any user code
    ///   runs.
    #[inline(always)]
    unsafe fn hold(&mut self, row: usize, now: u64) -> (NonNull<u8>, bool) {
        let (index, bit) = (row / BLOCK_ROWS, 1 << (row % BLOCK_ROWS));
        let block = match self.blocks_mut().get_mut(index) {
            Some(block) if block.held() != 0 => block,
            _ => self.occupy(index),
        };
        let (start, held) = (block.start(), block.held());
        // SAFETY: the block has room, and the caller initialises the one value that may be new.
        unsafe { block.set_held(held | bit) };
        self.held.writable(index + 1)[index] = held | bit;
        self.stamp(row, (held & bit == 0).then_some(now), now);
        (start, held & bit != 0)
    }

    #[cold]
    #[inline(never)]
    fn occupy(&mut self, index: usize) -> &mut SparseBlock {
        self.unshare();
        if index >= self.block_count() {
            self.make_unique((index + 1).next_power_of_two());
        }
        self.occupied |= 1 << index;
        let value_type = self.info.value_type;
        let block = &mut self.blocks_mut()[index];
        if !block.has_room() {
            *block = SparseBlock::allocate(value_type);
        }
        block
    }

    /// Gives `row` the `value`, stamped at `now`, and returns the value that it replaces.
    ///
    /// # Safety
    /// The column holds `T`s, and `row < CHUNK_ROWS`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn replace<T>(&mut self, row: usize, value: T, now: u64) -> Option<T> {
        // SAFETY: `hold` returns an unshared block of `T`s, and says whether `place` is initialised. It is written at
        // once either way.
        unsafe {
            let (block, was_held) = self.hold(row, now);
            let place = block.cast::<T>().add(row % BLOCK_ROWS);
            let old = was_held.then(|| place.read());
            place.write(value);
            old
        }
    }

    /// `hold`, with the address of the value of `row` itself.
    ///
    /// # Safety
    /// The conditions of `hold` are met.
    #[inline]
    pub(super) unsafe fn hold_erased(&mut self, row: usize, now: u64) -> (*mut u8, bool) {
        // SAFETY: the caller guarantees the conditions.
        let (_, was_held) = unsafe { self.hold(row, now) };
        (self.address(row), was_held)
    }

    /// Moves `value` to `row`, and gives it `stamps`. Panics if `row` is a holder.
    ///
    /// # Safety
    /// `value` points at an initialised value of the column's type, which the caller owns and gives up.
    pub(super) unsafe fn put(&mut self, row: usize, value: *const u8, stamps: ComponentStamps) {
        assert!(row < CHUNK_ROWS && !self.holds(row));
        // SAFETY: the assertion bounds `row`, and the copy initialises its place at once.
        unsafe { ptr::copy_nonoverlapping(value, self.hold_erased(row, stamps.added).0, self.info.value_type.size()) };
        self.stamp(row, None, stamps.changed);
    }

    /// If `row` is a holder, calls `read` with the address of the first row of its block, and then forgets the value.
    #[inline(always)]
    fn forget<R>(&mut self, row: usize, read: impl FnOnce(NonNull<u8>) -> R) -> Option<R> {
        let (index, bit) = (row / BLOCK_ROWS, 1 << (row % BLOCK_ROWS));
        let block = self.blocks_mut().get_mut(index).filter(|block| block.held() & bit != 0)?;
        let (value, held) = (read(block.start()), block.held() & !bit);
        // SAFETY: the block had a value and so has room, and `held` has no new bit.
        unsafe { block.set_held(held) };
        self.held.writable(index + 1)[index] = held;
        if held == 0 {
            self.vacate(index);
        }
        Some(value)
    }

    #[cold]
    #[inline(never)]
    fn vacate(&mut self, index: usize) {
        self.occupied &= !(1 << index);
        if self.info.value_type.size() > MAX_KEPT_SIZE {
            self.blocks_mut()[index] = SparseBlock::default();
        }
    }

    /// Removes the value of `row`, and returns it.
    ///
    /// # Safety
    /// The column holds `T`s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn take<T>(&mut self, row: usize) -> Option<T> {
        // SAFETY: `forget` passes an unshared block of `T`s in which `row` has a value, and gives that value up.
        self.forget(row, |block| unsafe { block.cast::<T>().add(row % BLOCK_ROWS).read() })
    }

    /// Removes the value of `row`, if any. One that needs dropping moves to `removed`.
    #[inline]
    pub(super) fn remove(&mut self, row: usize, removed: &mut StagedValues) {
        if self.holds(row) {
            let value_type = self.info.value_type;
            // SAFETY: `forget` passes an unshared block of `value_type` in which `row` has a value, and gives that up.
            self.forget(row, |block| unsafe {
                removed.push_if_dropped(block.as_ptr().add(row % BLOCK_ROWS * value_type.size()), value_type)
            });
        }
    }

    /// Moves the value and the stamps of the holder `from` to the vacant row `to` of `destination`, or of `self`.
    #[inline(never)]
    pub(super) fn move_value(&mut self, from: usize, destination: Option<&mut Self>, to: usize) {
        self.unshare();
        let (value, value_type, is_held) = (self.address(from), self.info.value_type, self.holds(from));
        let stamps = self.marks().map_or_else(RowStamps::default, |marks| marks.get_row(from));
        let destination = destination.unwrap_or(self);
        assert!(is_held && to < CHUNK_ROWS && !destination.holds(to) && destination.info.value_type == value_type);
        // SAFETY: by the assertion, `value` is initialised, and `to` is another place, for the same type. `hold` moves
        // no value of `self`, which is unshared. The copy initialises `to`, and `forget` leaves it the only owner.
        unsafe {
            destination.hold(to, stamps[0].added);
            copy_along([destination.address(to), value], value_type.size());
        }
        if let Some(marks) = &mut destination.cell.get_mut().marks {
            marks.set_row(to, stamps, to + 1);
        }
        self.forget(from, drop);
    }

    /// Frees the emptied blocks, unless a snapshot shares them.
    #[inline]
    pub(super) fn shrink_to_fit(&mut self) {
        if !self.is_shared() {
            self.blocks_mut().iter_mut().filter(|block| block.held() == 0).for_each(|block| drop(mem::take(block)));
        }
    }

    #[inline]
    pub(super) fn bytes_used(&self) -> usize {
        self.runs().map(|rows| rows.len()).sum::<usize>() * self.info.value_type.size()
    }

    #[inline]
    pub(super) fn bytes_held(&self) -> usize {
        let marks = self.marks().map_or(0, |marks| marks.bytes() + marks.header_bytes());
        self.blocks().iter().map(SparseBlock::bytes).sum::<usize>() + self.held.len() * size_of::<u64>() + marks
    }
}

impl Drop for SparseColumn {
    fn drop(&mut self) {
        let len = self.block_count();
        // SAFETY: the page is empty or has `len` blocks, and `self` is not used again.
        DeferredPanic::defer(|panics| unsafe { self.cell.get_mut().page.release(&page_type(), len, panics) });
    }
}
