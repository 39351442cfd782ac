//! Copy-on-write arrays of plain values, in which whatever was never written is the default.

use super::page::Page;
use crate::panics::Panics;
use crate::value::ValueType;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::slice;

pub(crate) trait Plain: Copy + Default + Send + Sync + 'static {}
impl<T: Copy + Default + Send + Sync + 'static> Plain for T {}

/// One page, initialised up to its capacity. Cloning shares it.
pub(super) struct SharedArray<T: Plain>(Page, PhantomData<T>);

impl<T: Plain> SharedArray<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.capacity() as usize
    }

    /// Valid for `len` values, and for writing while `is_writable`.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.0.values().cast()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T> {
        // SAFETY: all `len` values are initialised.
        (index < self.len()).then(|| unsafe { self.as_ptr().add(index).read() })
    }

    #[inline(always)]
    pub fn is_writable(&self, len: usize) -> bool {
        len <= self.len() && !self.0.is_shared()
    }

    /// The first `len` values, unshared and grown as needed. `len` is not 0.
    #[inline(always)]
    pub fn writable(&mut self, len: usize) -> &mut [T] {
        assert!(len > 0);
        if !self.is_writable(len) {
            self.make_writable(len);
        }
        // SAFETY: this is the sole holder of at least `len` initialised values.
        unsafe { slice::from_raw_parts_mut(self.as_ptr(), len) }
    }

    #[cold]
    fn make_writable(&mut self, len: usize) {
        let filled = self.len();
        let capacity = u32::try_from(len.next_power_of_two().max(4)).expect("pages are small");
        // SAFETY: the page holds `filled` values of `T`; the rest of the new block is written here.
        unsafe {
            self.0.make_own(&ValueType::copyable::<T>(), filled, capacity);
            (filled..self.len()).for_each(|index| self.as_ptr().add(index).write(T::default()));
        }
    }
}

impl<T: Plain> Default for SharedArray<T> {
    fn default() -> Self {
        Self(Page::empty(), PhantomData)
    }
}

impl<T: Plain> Clone for SharedArray<T> {
    fn clone(&self) -> Self {
        Self(self.0.share(), PhantomData)
    }
}

impl<T: Plain> Drop for SharedArray<T> {
    fn drop(&mut self) {
        // SAFETY: the page is of `T`, which needs no drop.
        unsafe { self.0.release(&ValueType::copyable::<T>(), 0, &mut Panics::default()) }
    }
}

const PAGE_LEN: usize = 4096;

/// An array of any length. Cloning shares every page, and a write copies only its own.
#[derive(Clone, Default)]
pub(crate) struct Paged<T: Plain>(Vec<SharedArray<T>>);

impl<T: Plain> Paged<T> {
    /// `None` where nothing near was ever written.
    #[inline(always)]
    pub fn try_get(&self, index: u32) -> Option<T> {
        self.0.get(index as usize / PAGE_LEN)?.get(index as usize % PAGE_LEN)
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> T {
        self.try_get(index).unwrap_or_default()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> &mut T {
        let (page, offset) = (index as usize / PAGE_LEN, index as usize % PAGE_LEN);
        match self.0.get(page).filter(|page| page.is_writable(offset + 1)) {
            // SAFETY: this is the sole holder of a page that long, and it is borrowed mutably.
            Some(page) => unsafe { &mut *page.as_ptr().add(offset) },
            None => {
                core::hint::cold_path();
                &mut self.run_mut(index, 1)[0]
            }
        }
    }

    /// `most` values from `index` on, or fewer where the page ends.
    #[inline(never)]
    pub fn run_mut(&mut self, index: u32, most: usize) -> &mut [T] {
        let (page, offset) = (index as usize / PAGE_LEN, index as usize % PAGE_LEN);
        if page >= self.0.len() {
            self.add_page(page);
        }
        &mut self.0[page].writable((offset + most).min(PAGE_LEN))[offset..]
    }

    #[cold]
    fn add_page(&mut self, page: usize) {
        self.0.resize_with(page + 1, SharedArray::default);
        // Only the first page grows in steps, to keep small worlds small.
        if page > 0 {
            self.0[page].writable(PAGE_LEN);
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|page| page.len() * size_of::<T>()).sum()
    }
}
