use crate::base::panics::DeferredPanic;
use crate::value::ValueType;
use alloc::alloc::{alloc, dealloc, handle_alloc_error};
use core::alloc::Layout;
use core::mem;
use core::num::NonZeroUsize;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub(super) const CACHE_LINE: usize = 64;
/// Pages of this many bytes start on a cache line, so that vector loads don't straddle two.
const LARGE: usize = 1024;
/// The same for smaller pages, whose loops use narrower vectors. The count of holders fits in it.
const SMALL_ALIGN: usize = 16;

/// The address of a page with no block, aligned for an empty slice of any plain value.
const EMPTY: NonZeroUsize = NonZeroUsize::new(CACHE_LINE).unwrap();

/// A block of values that several worlds may share, with a count of its holders just before it.
///
/// A page knows neither its type nor its length: its owner passes them in, and must `release` it.
/// Nobody writes to a shared page, so all its holders agree on the length.
pub(super) struct Page {
    values: NonNull<u8>,
    capacity: u32,
    /// False only if this is the sole holder. It spares the write gate a load from the block.
    shared: AtomicBool,
    /// Values with no size and no `drop` need neither memory nor a count of holders.
    has_block: bool,
}

// SAFETY: every `ValueType` is `Send + Sync`, and the holder count is atomic.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

/// The allocation for `capacity` values, and the offset of the first one in it.
fn block(value: Layout, capacity: u32) -> (Layout, usize) {
    let layout = value.size().checked_mul(capacity as usize).and_then(|size| {
        let align = value.align().max(if size >= LARGE { CACHE_LINE } else { SMALL_ALIGN });
        Layout::from_size_align(size.checked_add(align)?, align).ok()
    });
    let layout = layout.expect("a page of this component doesn't fit in the address space");
    (layout, layout.align())
}

impl Page {
    /// A page with no block.
    pub const fn empty() -> Self {
        Self {
            values: NonNull::without_provenance(EMPTY),
            capacity: 0,
            shared: AtomicBool::new(false),
            has_block: false,
        }
    }

    pub fn new(value_type: &ValueType, capacity: u32) -> Self {
        assert!(capacity > 0);
        if value_type.size() == 0 && !value_type.needs_drop() {
            return Self { values: value_type.layout().dangling_ptr(), capacity, ..Self::empty() };
        }
        let (layout, offset) = block(value_type.layout(), capacity);
        // SAFETY: the block is never of size 0, since it has room for the count before `offset`.
        unsafe {
            let values = NonNull::new(alloc(layout)).unwrap_or_else(|| handle_alloc_error(layout)).add(offset);
            values.cast::<AtomicUsize>().sub(1).write(AtomicUsize::new(1));
            Self { values, capacity, shared: AtomicBool::new(false), has_block: true }
        }
    }

    #[inline(always)]
    pub fn start(&self) -> NonNull<u8> {
        self.values
    }

    #[inline(always)]
    pub fn values(&self) -> *mut u8 {
        self.values.as_ptr()
    }

    #[inline(always)]
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.shared.load(Ordering::Relaxed)
    }

    /// The bytes allocated before the first value, which has the layout `value`.
    pub fn header_bytes(&self, value: Layout) -> usize {
        if self.has_block { block(value, self.capacity).1 } else { 0 }
    }

    fn holders(&self) -> Option<&AtomicUsize> {
        // SAFETY: `new` put the count there.
        self.has_block.then(|| unsafe { self.values.cast::<AtomicUsize>().sub(1).as_ref() })
    }

    pub fn share(&self) -> Self {
        let before = self.holders().map_or(0, |holders| holders.fetch_add(1, Ordering::Relaxed));
        assert!(before < isize::MAX as usize, "too many snapshots were leaked");
        self.shared.store(true, Ordering::Relaxed);
        Self { shared: AtomicBool::new(true), ..*self }
    }

    /// Makes this the sole holder of a block with room for `capacity` values. If a `clone` panics,
    /// the page is as it was.
    ///
    /// # Safety
    /// The page holds `len` values of `value_type`, and nothing borrows them through this holder.
    pub unsafe fn make_unique(&mut self, value_type: &ValueType, len: usize, capacity: u32) {
        let alone = !self.is_shared() || self.holders().is_some_and(|holders| holders.load(Ordering::Acquire) == 1);
        if alone && capacity <= self.capacity {
            *self.shared.get_mut() = false;
            return;
        }
        let mut spare = Spare { page: Page::new(value_type, capacity.max(self.capacity)), value_type, len: 0 };
        if !alone {
            // SAFETY: the new block has room for the `len` values of this one.
            unsafe { value_type.clone_values(self.values(), spare.page.values(), len) };
            spare.len = len;
        } else {
            // SAFETY: as above; the old block is then released as holding nothing.
            unsafe { ptr::copy_nonoverlapping(self.values(), spare.page.values(), len * value_type.size()) };
        }
        mem::swap(self, &mut spare.page);
    }

    /// Gives up this hold. The last holder drops the values and frees the block.
    ///
    /// # Safety
    /// The page holds `len` values of `value_type`, and nothing borrows them through this holder.
    pub unsafe fn release(&mut self, value_type: &ValueType, len: usize, panics: &mut DeferredPanic) {
        let page = mem::replace(self, Self::empty());
        let Some(holders) = page.holders() else { return };
        if page.is_shared() {
            if holders.fetch_sub(1, Ordering::Release) != 1 {
                return;
            }
            // What other holders read must come before the drops.
            holders.load(Ordering::Acquire);
        }
        let (layout, offset) = block(value_type.layout(), page.capacity);
        // SAFETY: this was the last holder, and `block` gives what `new` allocated.
        unsafe {
            value_type.drop_values(page.values(), len, panics);
            dealloc(page.values().sub(offset), layout);
        }
    }
}

/// Releases the new page if cloning fails, and the old one otherwise.
struct Spare<'a> {
    page: Page,
    value_type: &'a ValueType,
    len: usize,
}

impl Drop for Spare<'_> {
    fn drop(&mut self) {
        // SAFETY: `make_unique` keeps `len` true for whichever page is here.
        DeferredPanic::defer(|panics| unsafe { self.page.release(self.value_type, self.len, panics) });
    }
}
