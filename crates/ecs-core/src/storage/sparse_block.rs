//! `SparseBlock`: the values of one sparse component in 64 rows of a chunk.

use super::marks::{BLOCK_ROWS, set_bits};
use super::page::Page;
use crate::base::panics::DeferredPanic;
use crate::value::ValueType;
use core::ptr::NonNull;

/// Values by row, of which any may be missing. The default has no values and no memory.
pub(super) struct SparseBlock {
    /// A bit for each initialised value of `page`.
    held: u64,
    /// Empty, or with room for `BLOCK_ROWS` values of `value_type`. It is never shared.
    page: Page,
    value_type: ValueType,
}

impl SparseBlock {
    /// A block with room for its values.
    pub fn allocate(value_type: ValueType) -> Self {
        Self { held: 0, page: Page::new(&value_type, BLOCK_ROWS as u32), value_type }
    }

    /// Whether the block came from `allocate`.
    pub fn has_room(&self) -> bool {
        self.page.capacity() > 0
    }

    #[inline(always)]
    pub fn held(&self) -> u64 {
        self.held
    }

    /// # Safety
    /// The block has room, and the value of each bit of `held` is initialised before the block is cloned or
    /// dropped.
    #[inline(always)]
    pub unsafe fn set_held(&mut self, held: u64) {
        self.held = held;
    }

    /// The address of the value of the block's first row. It dangles if the block has no memory.
    #[inline(always)]
    pub fn start(&self) -> NonNull<u8> {
        self.page.start()
    }

    fn address(&self, bit: usize) -> *mut u8 {
        self.page.values().wrapping_add(bit * self.value_type.size())
    }

    pub fn bytes(&self) -> usize {
        let layout = self.value_type.layout();
        size_of::<Self>() + self.page.capacity() as usize * layout.size() + self.page.header_bytes(layout)
    }
}

impl Default for SparseBlock {
    fn default() -> Self {
        Self { held: 0, page: Page::empty(), value_type: ValueType::copyable::<()>() }
    }
}

/// Panics if there are values that are not cloneable.
impl Clone for SparseBlock {
    fn clone(&self) -> Self {
        let mut copy = if self.held == 0 { Self::default() } else { Self::allocate(self.value_type) };
        for bit in set_bits(self.held) {
            // SAFETY: `held` shows that the value is initialised, and nothing writes it, since only shared blocks are
            // cloned. `copy` has room for it, and gets its bit only once the clone is there.
            unsafe { self.value_type.clone_values(self.address(bit), copy.address(bit), 1) };
            copy.held |= 1 << bit;
        }
        copy
    }
}

impl Drop for SparseBlock {
    fn drop(&mut self) {
        // SAFETY: each bit of `held` is an owned value of `value_type`, and is visited once. The page is empty or was
        // created with `value_type`, and `self` is not used again.
        DeferredPanic::defer(|panics| unsafe {
            for bit in set_bits(if self.value_type.needs_drop() { self.held } else { 0 }) {
                self.value_type.drop_values(self.address(bit), 1, panics);
            }
            self.page.release(&self.value_type, 0, panics);
        });
    }
}
