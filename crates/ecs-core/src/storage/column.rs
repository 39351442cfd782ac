//! `ChunkColumn`: one column of one chunk, with its change marks.

use super::marks::ChangeMarks;
use super::page::Page;
use crate::base::sync_cell::SyncCell;
use crate::value::ValueType;
use alloc::boxed::Box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) struct ChunkColumn {
    pub page: Page,
    pub marks: Option<Box<ChangeMarks>>,
    is_watched: AtomicBool,
}

impl ChunkColumn {
    pub fn new(page: Page, is_watched: bool) -> Self {
        Self { page, marks: None, is_watched: is_watched.into() }
    }

    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    pub fn watch(&self) {
        self.is_watched.store(true, Relaxed);
    }

    #[inline]
    pub fn share(&self) -> Self {
        Self { page: self.page.share(), marks: self.marks.clone(), is_watched: self.is_watched().into() }
    }

    /// The slow path of `unshare`.
    ///
    /// # Safety
    /// - The page has exactly `len` initialised values of `value_type`.
    /// - If the page is shared, no reference or pointer into it from this chunk is used afterwards.
    #[cold]
    unsafe fn make_unique(&mut self, value_type: &ValueType, len: usize, writable_stamps: usize) {
        // SAFETY: the first condition gives the type and length. With a capacity of 0 only a shared page moves, and the
        // second condition covers that case.
        unsafe { self.page.make_unique(value_type, len, 0) };
        if self.is_watched() {
            let marks = self.marks.get_or_insert_default();
            if writable_stamps > 0 {
                marks.make_rows_writable(writable_stamps);
            }
        }
    }
}

impl SyncCell<ChunkColumn> {
    /// Unshares the page. If the column is watched, returns its marks, with the stamps of the first `writable_stamps`
    /// rows writable. Takes `&mut` of the `ChunkColumn` only if one of these steps is still to do.
    ///
    /// # Safety
    /// - `contents` returns the type of the page's values, and how many are initialised.
    /// - `writable_stamps` is 0 or the length of the chunk.
    /// - The conditions of `Chunk::write` that don't mention `rows` hold for this column.
    #[inline(always)]
    pub(super) unsafe fn unshare(
        &self,
        contents: impl FnOnce() -> (ValueType, usize),
        writable_stamps: usize,
    ) -> Option<&ChangeMarks> {
        let has_marks = match &self.get().marks {
            Some(marks) => writable_stamps == 0 || marks.are_rows_writable(writable_stamps),
            None => !self.get().is_watched(),
        };
        if !has_marks || self.get().page.is_shared() {
            let (value_type, len) = contents();
            // SAFETY: a prepared column never gets here, so no other thread uses `self`, and this thread keeps no
            // reference to it. The page has `len` values of `value_type`, and none is borrowed if it is still shared.
            unsafe { self.get_unchecked().make_unique(&value_type, len, writable_stamps) };
        }
        self.get().marks.as_deref()
    }
}
