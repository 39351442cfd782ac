//! `SparseValues`: the values of one sparse component in one chunk.

use super::marks::{BLOCK_ROWS, set_bits};
use super::page::Page;
use crate::base::panics::DeferredPanic;
use crate::value::ValueType;
use alloc::vec::Vec;
use core::ptr::NonNull;

/// Values by row, where most rows have none. Only a block that has a value has memory.
pub(super) struct SparseValues {
    value_type: ValueType,
    blocks: Vec<Block>,
}

struct Block {
    /// A bit for each initialised value of `page`.
    held: u64,
    /// Has room for `BLOCK_ROWS` values unless `held` is 0. It is never shared.
    page: Page,
}

impl SparseValues {
    pub fn new(value_type: ValueType) -> Self {
        Self { value_type, blocks: Vec::new() }
    }

    /// The address of the first row of the block of `row`. It dangles if that block has no value.
    #[inline(always)]
    pub fn block_start(&self, row: usize) -> NonNull<u8> {
        self.blocks.get(row / BLOCK_ROWS).map_or(NonNull::dangling(), |block| block.page.start())
    }

    /// The address of the value of `row`, if it has one. It is valid until that value is forgotten.
    #[inline(always)]
    pub fn address(&self, row: usize) -> *mut u8 {
        self.block_start(row).as_ptr().wrapping_add(row % BLOCK_ROWS * self.value_type.size())
    }

    /// Counts `row` as having a value, and returns the address of the first row of its block.
    ///
    /// # Safety
    /// The caller initialises the value before `self` is cloned or dropped, and before any user code runs.
    #[inline(always)]
    pub unsafe fn insert(&mut self, row: usize) -> NonNull<u8> {
        let block = match self.blocks.get_mut(row / BLOCK_ROWS) {
            Some(block) if block.held != 0 => block,
            _ => self.allocate(row / BLOCK_ROWS),
        };
        block.held |= 1 << (row % BLOCK_ROWS);
        block.page.start()
    }

    #[cold]
    #[inline(never)]
    fn allocate(&mut self, block: usize) -> &mut Block {
        self.blocks.resize_with(self.blocks.len().max(block + 1), || Block { held: 0, page: Page::empty() });
        self.blocks[block].page = Page::new(&self.value_type, BLOCK_ROWS as u32);
        &mut self.blocks[block]
    }

    /// Counts `row` as having no value, without dropping one.
    #[inline(always)]
    pub fn forget(&mut self, row: usize) {
        let block = &mut self.blocks[row / BLOCK_ROWS];
        block.held &= !(1 << (row % BLOCK_ROWS));
        if block.held == 0 {
            self.free(row / BLOCK_ROWS);
        }
    }

    #[cold]
    #[inline(never)]
    fn free(&mut self, block: usize) {
        let Block { held: 0, page } = &mut self.blocks[block] else { return };
        // SAFETY: the page is empty or was created with `value_type`. It has no values left to point at.
        unsafe { page.release(&self.value_type, 0, &mut DeferredPanic::default()) }
    }

    pub fn bytes(&self) -> usize {
        let layout = self.value_type.layout();
        let page_bytes = |page: &Page| page.capacity() as usize * layout.size() + page.header_bytes(layout);
        self.blocks.capacity() * size_of::<Block>() + self.blocks.iter().map(|it| page_bytes(&it.page)).sum::<usize>()
    }
}

/// Panics unless the value type is cloneable.
impl Clone for SparseValues {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.value_type);
        for (index, block) in self.blocks.iter().enumerate().filter(|(_, block)| block.held != 0) {
            copy.allocate(index);
            for bit in set_bits(block.held) {
                let row = index * BLOCK_ROWS + bit;
                // SAFETY: `held` shows that `row` has a value, which nothing writes, since only shared `SparseValues`
                // are cloned. `allocate` made room for it in `copy`, where its bit is set only once the clone is there.
                unsafe { self.value_type.clone_values(self.address(row), copy.address(row), 1) };
                copy.blocks[index].held |= 1 << bit;
            }
        }
        copy
    }
}

impl Drop for SparseValues {
    fn drop(&mut self) {
        let value_type = &self.value_type;
        DeferredPanic::defer(|panics| {
            for Block { held, page } in &mut self.blocks {
                // SAFETY: each bit of `held` is an owned value of `value_type` in `page`, and is visited once. The page
                // is empty or was created with `value_type`, and `self` is not used again.
                unsafe {
                    for bit in set_bits(if value_type.needs_drop() { *held } else { 0 }) {
                        value_type.drop_values(page.values().add(bit * value_type.size()), 1, panics);
                    }
                    page.release(value_type, 0, panics);
                }
            }
        });
    }
}
