//! `Page`: a reference-counted, copy-on-write allocation for the values of one column of one chunk.

use crate::base::panics::DeferredPanic;
use crate::value::ValueType;
use alloc::alloc::{alloc, dealloc, handle_alloc_error};
use core::alloc::Layout;
use core::mem;
use core::num::NonZeroUsize;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub(super) const CACHE_LINE: usize = 64;
/// Pages of at least this many bytes start on a cache line, so that vector loads don't straddle two lines.
const LARGE_PAGE_BYTES: usize = 1024;

/// Lies just before a page's first value. Its alignment is that of smaller pages, whose loops use narrower vectors.
#[repr(align(16))]
struct Header {
    ref_count: AtomicUsize,
    /// From the start of the allocation to the first value.
    offset: usize,
}

const HEADER_BYTES: usize = size_of::<Header>();
const _: () = assert!(HEADER_BYTES == align_of::<Header>());

/// The address of `Page::empty`, aligned for an empty slice of any `SharedArray` element.
const EMPTY: NonZeroUsize = NonZeroUsize::new(CACHE_LINE).unwrap();

/// A handle to an array of values that several worlds may share.
///
/// A `Page` stores neither its value type nor its length: the owner passes both in, and must call `release`. A shared
/// page is never written, so all handles to it agree on the length.
#[repr(C)]
pub(super) struct Page {
    extent: Extent,
    /// False only if no other handle exists. Lets the write gate skip loading the reference count.
    shared: AtomicBool,
    /// False for `Page::empty`, and for zero-sized values without `drop`, which need neither memory nor a reference
    /// count.
    is_allocated: bool,
}

/// Packed, so that a `Page` has no padding, and a `ChunkColumn` can use the two bytes after it.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
struct Extent {
    values: NonNull<u8>,
    capacity: u32,
}

// SAFETY: every `ValueType` is `Send + Sync`, so any thread may read, clone or drop the values, and the reference count
// is atomic.
unsafe impl Send for Page {}
// SAFETY: the `&self` methods change only `shared` and the reference count, which are atomic. The values are `Send +
// Sync`, and reaching them through the raw pointer takes `unsafe`.
unsafe impl Sync for Page {}

/// The layout of the allocation for `capacity` values, and their alignment, which is also how many further bytes it
/// has.
/// Panics if it is too large.
///
/// `Page::new` aligns the values itself. glibc can't serve an over-aligned request from a freed block of the same size,
/// so a long series of snapshots would fragment the heap.
pub(super) fn allocation_layout(value: Layout, capacity: u32) -> (Layout, usize) {
    let layout = value.size().checked_mul(capacity as usize).and_then(|size| {
        let align = value.align().max(if size >= LARGE_PAGE_BYTES { CACHE_LINE } else { HEADER_BYTES });
        Some((Layout::from_size_align(size.checked_add(align)?, HEADER_BYTES).ok()?, align))
    });
    layout.expect("a page of this component doesn't fit in the address space")
}

impl Page {
    /// A page with no capacity and no allocation.
    pub const fn empty() -> Self {
        Self {
            extent: Extent { values: NonNull::without_provenance(EMPTY), capacity: 0 },
            shared: AtomicBool::new(false),
            is_allocated: false,
        }
    }

    pub fn new(value_type: &ValueType, capacity: u32) -> Self {
        assert!(capacity > 0);
        if value_type.size() == 0 && !value_type.needs_drop() {
            return Self { extent: Extent { values: value_type.layout().dangling_ptr(), capacity }, ..Self::empty() };
        }
        let (layout, align) = allocation_layout(value_type.layout(), capacity);
        // SAFETY: `layout.size() >= align`, so it is not 0. `start` and `align` are multiples of `HEADER_BYTES`, so
        // `offset` is one too, from `HEADER_BYTES` to `align`. The header is thus aligned, and it and the values are in
        // bounds.
        unsafe {
            let start = NonNull::new(alloc(layout)).unwrap_or_else(|| handle_alloc_error(layout));
            let offset = align - (start.addr().get() & (align - 1));
            let values = start.add(offset);
            values.cast::<Header>().sub(1).write(Header { ref_count: AtomicUsize::new(1), offset });
            Self { extent: Extent { values, capacity }, shared: AtomicBool::new(false), is_allocated: true }
        }
    }

    #[inline(always)]
    pub fn start(&self) -> NonNull<u8> {
        self.extent.values
    }

    #[inline(always)]
    pub fn values(&self) -> *mut u8 {
        self.extent.values.as_ptr()
    }

    #[inline(always)]
    pub fn capacity(&self) -> u32 {
        self.extent.capacity
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.shared.load(Ordering::Relaxed)
    }

    /// Makes the next write take the slow path, as if the page were shared.
    #[inline]
    pub fn flag_as_shared(&mut self) {
        *self.shared.get_mut() = true;
    }

    /// `is_shared` without an atomic load, so that the compiler can merge repeated tests.
    #[inline(always)]
    pub fn is_shared_mut(&mut self) -> bool {
        *self.shared.get_mut()
    }

    /// The bytes allocated beside the values, which have the layout `value`.
    pub fn header_bytes(&self, value: Layout) -> usize {
        if self.is_allocated { allocation_layout(value, self.extent.capacity).1 } else { 0 }
    }

    fn header(&self) -> Option<&Header> {
        // SAFETY: if `is_allocated`, `new` wrote a header before `values`, and this handle keeps the allocation alive.
        self.is_allocated.then(|| unsafe { self.extent.values.cast::<Header>().sub(1).as_ref() })
    }

    fn ref_count(&self) -> Option<&AtomicUsize> {
        self.header().map(|header| &header.ref_count)
    }

    pub fn share(&self) -> Self {
        let before = self.ref_count().map_or(0, |ref_count| ref_count.fetch_add(1, Ordering::Relaxed));
        assert!(before < isize::MAX as usize, "too many snapshots were leaked");
        self.shared.store(true, Ordering::Relaxed);
        Self { shared: AtomicBool::new(true), ..*self }
    }

    /// Makes `self` the only handle to an allocation with room for at least `capacity` values. The values move only if
    /// the page is shared or too small. If a `clone` panics, the page is unchanged.
    ///
    /// # Safety
    /// - The page is `Page::empty`, or was created with `value_type`.
    /// - Exactly the first `len` values are initialised.
    /// - If the page is shared or `capacity > self.capacity()`, no reference or pointer obtained through `self` is used
    ///   afterwards.
    pub unsafe fn make_unique(&mut self, value_type: &ValueType, len: usize, capacity: u32) {
        let is_unique =
            !self.is_shared() || self.ref_count().is_some_and(|ref_count| ref_count.load(Ordering::Acquire) == 1);
        if is_unique && capacity <= self.extent.capacity {
            *self.shared.get_mut() = false;
            return;
        }
        let mut guard =
            ReleaseOnDrop { page: Page::new(value_type, capacity.max(self.extent.capacity)), value_type, len: 0 };
        if !is_unique {
            // SAFETY: `self` has `len` initialised values, which nothing writes while they are shared. `guard.page` is
            // a new allocation with room for `self.capacity >= len` values.
            unsafe { value_type.clone_values(self.values(), guard.page.values(), len) };
            guard.len = len;
        } else {
            // SAFETY: `self` has `len` initialised values, and `guard.page` is a new allocation with room for
            // `self.capacity >= len`. No other handle exists and `guard.len` stays 0, so the moved values are not
            // dropped with the old allocation.
            unsafe { ptr::copy_nonoverlapping(self.values(), guard.page.values(), len * value_type.size()) };
        }
        mem::swap(self, &mut guard.page);
    }

    /// Decrements the reference count, and leaves `self` empty. The last handle drops the values and frees the
    /// allocation.
    ///
    /// # Safety
    /// - The page has no allocation, or was created with `value_type`.
    /// - If the page has an allocation, its first `len` values are initialised.
    /// - No reference or pointer obtained through `self` is used afterwards.
    pub unsafe fn release(&mut self, value_type: &ValueType, len: usize, panics: &mut DeferredPanic) {
        let page = mem::replace(self, Self::empty());
        let Some(&Header { ref ref_count, offset }) = page.header() else { return };
        if page.is_shared() {
            if ref_count.fetch_sub(1, Ordering::Release) != 1 {
                return;
            }
            // Pairs with the `Release` decrements: reads through other handles happen before the drops.
            ref_count.load(Ordering::Acquire);
        }
        let (layout, _) = allocation_layout(value_type.layout(), page.extent.capacity);
        // SAFETY: the page was not shared or the count reached 0, so this handle owns the `len` values. `new` computed
        // the same `layout` from `value_type` and `capacity`, and stored `offset`.
        unsafe {
            value_type.drop_values(page.values(), len, panics);
            dealloc(page.values().sub(offset), layout);
        }
    }
}

/// The guard of `make_unique`. Releases the new page if a `clone` panics, and the old page otherwise.
struct ReleaseOnDrop<'a> {
    page: Page,
    value_type: &'a ValueType,
    len: usize,
}

impl Drop for ReleaseOnDrop<'_> {
    fn drop(&mut self) {
        // SAFETY: both pages have `value_type`. `make_unique` sets `len` above 0 only after cloning, and then swaps in
        // the old page, which has `len` values. Its contract rules out later use of pointers into that page.
        DeferredPanic::defer(|panics| unsafe { self.page.release(self.value_type, self.len, panics) });
    }
}
