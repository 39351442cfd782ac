//! `SharedArray` and `PagedArray`: copy-on-write arrays of `Copy` values, in which unwritten elements are the default.

use super::array_log::{ArrayLog, ArraySums, ArrayUndo, Recording};
use super::page::Page;
use crate::base::panics::DeferredPanic;
use crate::value::ValueType;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;
use hashbrown::HashSet;

pub(crate) trait ArrayElement: Copy + Default + Send + Sync + 'static {}
impl<T: Copy + Default + Send + Sync + 'static> ArrayElement for T {}

/// An array in one page, initialised up to the page's capacity. Cloning shares the page.
#[repr(align(8))]
pub(super) struct SharedArray<T: ArrayElement>(Page, PhantomData<T>);

impl<T: ArrayElement> SharedArray<T> {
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
        // SAFETY: `index < self.len()`, and `make_writable` initialises the page up to its capacity.
        (index < self.len()).then(|| unsafe { self.as_ptr().add(index).read() })
    }

    pub fn header_bytes(&self) -> usize {
        self.0.header_bytes(Layout::new::<T>())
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
        // SAFETY: `is_writable(len)` now holds, so the page is unshared and has at least `len` initialised values. The
        // result borrows `self` mutably.
        unsafe { slice::from_raw_parts_mut(self.as_ptr(), len) }
    }

    /// Like `writable`, but the next write takes the slow path again.
    #[inline]
    fn writable_once(&mut self, len: usize) -> &mut [T] {
        let values = self.writable(len).as_mut_ptr();
        self.0.flag_as_shared();
        // SAFETY: `writable` returned these `len` values, and setting the flag shares nothing. The result borrows
        // `self` mutably.
        unsafe { slice::from_raw_parts_mut(values, len) }
    }

    #[cold]
    fn make_writable(&mut self, len: usize) {
        let filled = self.len();
        let capacity = u32::try_from(len.next_power_of_two().max(4)).expect("pages are small");
        // SAFETY: the page is empty or has `filled` initialised `T`s, and `&mut self` rules out borrows of them. After
        // `make_unique` the page is unshared and `self.len() >= filled`, so `rest` is in bounds and writable. No
        // element type in this crate has a `default` that can panic.
        unsafe {
            self.0.make_unique(&ValueType::copyable::<T>(), filled, capacity);
            let rest = slice::from_raw_parts_mut(self.as_ptr().add(filled).cast(), self.len() - filled);
            rest.fill(MaybeUninit::new(T::default()));
        }
    }
}

impl<T: ArrayElement> Default for SharedArray<T> {
    fn default() -> Self {
        Self(Page::empty(), PhantomData)
    }
}

impl<T: ArrayElement> Clone for SharedArray<T> {
    fn clone(&self) -> Self {
        Self(self.0.share(), PhantomData)
    }
}

impl<T: ArrayElement> Drop for SharedArray<T> {
    fn drop(&mut self) {
        // SAFETY: the page is empty or was created for `T`, and `self` is not used again. `T` is `Copy`, so a length of
        // 0 skips no `drop`.
        unsafe { self.0.release(&ValueType::copyable::<T>(), 0, &mut DeferredPanic::default()) }
    }
}

const PAGE_LEN: usize = 4096;

/// An array of any length. Cloning shares every page, and a write copies only the page that it touches.
#[derive(Default)]
pub(crate) struct PagedArray<T: ArrayElement> {
    /// Each has `PAGE_LEN` values, unless there is only one page, which grows by powers of two to keep small worlds
    /// small.
    pages: Vec<SharedArray<T>>,
    /// The sum of the lengths of `pages`.
    len: usize,
    /// While there is one, every page is flagged as shared, so that each write goes through `run_mut`.
    log: Option<Box<ArrayLog<T>>>,
}

impl<T: ArrayElement> Clone for PagedArray<T> {
    fn clone(&self) -> Self {
        Self { pages: self.pages.clone(), len: self.len, log: None }
    }
}

/// Checkpoints and fingerprints.
impl<T: ArrayElement> PagedArray<T> {
    fn log_mut(&mut self) -> &mut ArrayLog<T> {
        if self.log.is_none() {
            self.flag_pages();
        }
        self.log.get_or_insert_default()
    }

    fn flag_pages(&mut self) {
        self.pages.iter_mut().for_each(|page| page.0.flag_as_shared());
    }

    /// What undoes the writes since the last `seal` for `recording`.
    pub fn peek(&self, recording: &Recording) -> ArrayUndo<T> {
        self.log.as_ref().map(|log| log.peek(recording)).unwrap_or_default()
    }

    /// Like `peek`, and saves old values from here on, as long as `recording` lives.
    pub fn seal(&mut self, recording: &Recording) -> ArrayUndo<T> {
        self.log_mut().seal(recording)
    }

    pub fn rewind(&mut self, undo: ArrayUndo<T>) {
        undo.entries.into_iter().for_each(|(index, value)| *self.get_mut(index) = value);
    }

    /// Takes out the sums that `put_sums` last left, which know the elements that were written since.
    pub fn take_sums(&mut self) -> ArraySums {
        self.log_mut().sums.take().unwrap_or_default()
    }

    pub fn put_sums(&mut self, sums: ArraySums) {
        self.log_mut().sums = Some(sums);
    }

    /// Makes every element the default.
    pub fn clear(&mut self) {
        match self.log {
            Some(_) => (0..self.len()).step_by(PAGE_LEN).for_each(|first| {
                self.run_mut(first, self.len.min(PAGE_LEN)).fill(T::default());
            }),
            None => *self = Self::default(),
        }
    }
}

impl<T: ArrayElement> PagedArray<T> {
    /// `None` if `index >= self.len()`.
    #[inline(always)]
    pub fn try_get(&self, index: u32) -> Option<T> {
        let (index, pages) = (index as usize, &self.pages[..]);
        // SAFETY: `index < self.len`, the sum of the pages' lengths, and only a sole page is shorter than `PAGE_LEN`.
        // So the page and the offset are in bounds, and every value of a page is initialised.
        (index < self.len).then(|| unsafe { *pages.get_unchecked(index / PAGE_LEN).as_ptr().add(index % PAGE_LEN) })
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> T {
        self.try_get(index).unwrap_or_default()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> &mut T {
        let (page, offset) = (index as usize / PAGE_LEN, index as usize % PAGE_LEN);
        // SAFETY: `index < self.len` is tested first, and only a sole page is shorter than `PAGE_LEN`, so `page` and
        // `offset` are in bounds. The reference is made only if the page is unshared, and borrows `self` mutably.
        unsafe {
            if (index as usize) < self.len && !self.pages.get_unchecked(page).0.is_shared() {
                return &mut *self.pages.get_unchecked(page).as_ptr().add(offset);
            }
        }
        core::hint::cold_path();
        self.unshared_value(index)
    }

    #[inline(never)]
    fn unshared_value(&mut self, index: u32) -> &mut T {
        &mut self.run_mut(index, 1)[0]
    }

    /// `most` values from `index` on, or fewer where the page ends.
    pub fn run_mut(&mut self, index: u32, most: usize) -> &mut [T] {
        let (page, offset) = (index as usize / PAGE_LEN, index as usize % PAGE_LEN);
        let end = (offset + most).min(PAGE_LEN);
        if page * PAGE_LEN + end > self.len {
            self.extend(page, end);
        }
        if let Some(log) = &mut self.log {
            if log.record(index, &self.pages[page].writable(end)[offset..]) {
                return &mut self.pages[page].writable_once(end)[offset..];
            }
            self.log = None;
        }
        &mut self.pages[page].writable(end)[offset..]
    }

    #[cold]
    fn extend(&mut self, page: usize, end: usize) {
        if self.len < PAGE_LEN {
            self.pages.resize_with(1, SharedArray::default);
            self.pages[0].writable(if page == 0 { end } else { PAGE_LEN });
        }
        if page > 0 {
            // All new pages share one allocation of defaults until they are written.
            let mut defaults = SharedArray::default();
            defaults.writable(PAGE_LEN);
            self.pages.resize(page + 1, defaults);
        }
        self.len = (page * PAGE_LEN).saturating_add(self.pages[page].len());
        if self.log.is_some() {
            self.pages[0].0.flag_as_shared();
        }
    }

    /// No value from here on was ever written.
    pub fn len(&self) -> u32 {
        self.len.try_into().unwrap_or(u32::MAX)
    }

    /// Frees the pages that hold only defaults.
    pub fn shrink_to_fit(&mut self)
    where
        T: PartialEq,
    {
        let mut old = core::mem::take(self);
        let written = (0..old.len()).filter(|&index| old.get(index) != T::default());
        written.for_each(|index| *self.get_mut(index) = old.get(index));
        self.log = old.log.take();
        self.flag_pages();
    }

    /// Pages that were never written may share one allocation, which counts once.
    pub fn bytes(&self) -> usize {
        let mut seen = HashSet::new();
        let distinct = self.pages.iter().filter(|page| seen.insert(page.as_ptr()));
        distinct.map(|page| page.len() * size_of::<T>() + page.header_bytes()).sum()
    }
}
