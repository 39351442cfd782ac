//! `SavedRows`: the values that some rows of one component had at a checkpoint.

use super::marks::{ChangeMarks, ComponentStamps};
use super::page::Page;
use super::registry::ComponentId;
use crate::base::panics::DeferredPanic;
use crate::value::{ValueType, Values};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;
use core::ptr;

/// A `Vec` of values whose type is known only at run time.
pub(super) struct ValueVec {
    /// Never shared. Its first `len` values are initialised.
    page: Page,
    len: usize,
    value_type: ValueType,
}

impl ValueVec {
    pub fn new(value_type: ValueType) -> Self {
        Self { page: Page::empty(), len: 0, value_type }
    }

    #[inline]
    pub fn address(&self, index: usize) -> *mut u8 {
        self.page.values().wrapping_add(index * self.value_type.size())
    }

    /// The address after the last value, with room for `count` more. `count` is not 0.
    #[inline(always)]
    fn room(&mut self, count: usize) -> *mut u8 {
        if self.len + count > self.page.capacity() as usize {
            core::hint::cold_path();
            let capacity = u32::try_from((self.len + count).max(self.len * 2).max(4)).expect("a world has 2^31 rows");
            // SAFETY: the page is empty or has `len` values of `value_type`, and `&mut self` rules out borrows of them.
            unsafe { self.page.make_unique(&self.value_type, self.len, capacity) };
        }
        self.address(self.len)
    }

    /// # Safety
    /// - `count > 0`, and `from` points at `count` initialised values of this type outside `self`.
    /// - The caller owns the values, and never uses or drops them again.
    #[inline]
    pub unsafe fn push_moved(&mut self, from: *const u8, count: usize) {
        // SAFETY: `room` returns room for `count` values, which by the first condition doesn't overlap `from`.
        unsafe { ptr::copy_nonoverlapping(from, self.room(count), count * self.value_type.size()) };
        self.len += count;
    }

    /// Adds nothing if a `clone` panics. Panics if `values` is empty or of another type.
    #[inline(always)]
    fn push_cloned(&mut self, values: Values<'_>) {
        let (first, count, value_type) = values.into_raw_parts();
        assert!(count > 0 && value_type == self.value_type);
        // SAFETY: a `Values` is initialised and has no writer. `room` returns room for them, borrowed mutably.
        unsafe { value_type.clone_values(first, self.room(count), count) };
        self.len += count;
    }

    /// Leaves `self` empty. The former values stay at their addresses until the next push, and are the caller's.
    #[inline]
    pub fn release(&mut self) {
        self.len = 0;
    }
}

impl Clone for ValueVec {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.value_type);
        if self.len > 0 {
            // SAFETY: the page has `len` values of `value_type`, and writing them needs `&mut self`.
            copy.push_cloned(unsafe { Values::new(self.address(0), self.len, self.value_type) });
        }
        copy
    }
}

impl Drop for ValueVec {
    fn drop(&mut self) {
        // SAFETY: the page is empty or has `len` values of `value_type`, and `self` is not used again.
        DeferredPanic::defer(|panics| unsafe { self.page.release(&self.value_type, self.len, panics) });
    }
}

/// Consecutive rows of one chunk, at least one.
#[derive(Clone, Copy)]
pub(super) struct SavedRun {
    pub chunk: u32,
    start: u16,
    len: u16,
}

impl SavedRun {
    #[inline]
    pub fn new(chunk: u32, rows: Range<usize>) -> Self {
        Self { chunk, start: rows.start as u16, len: rows.len() as u16 }
    }

    #[inline]
    pub fn rows(self) -> Range<usize> {
        self.start.into()..usize::from(self.start + self.len)
    }
}

#[derive(Clone)]
pub(super) struct SavedRows {
    /// `UNKNOWN` for the column of entity ids.
    pub component: ComponentId,
    /// The rows of `values`, in order. Their lengths add up to that of `values`.
    runs: Vec<SavedRun>,
    values: ValueVec,
    /// The rows that lacked the component, which is sparse.
    pub vacant: Vec<SavedRun>,
    /// The stamps of the first values. The others have the default.
    stamps: Vec<ComponentStamps>,
    /// Takes the place of `stamps` if there is one run, of all the rows of a chunk.
    marks: Option<Box<ChangeMarks>>,
}

/// Saved rows with less memory than this are copied into a common list, which spares them their own allocations.
const POOLED_BYTES: usize = 2048;

impl SavedRows {
    pub fn new(component: ComponentId, value_type: ValueType) -> Self {
        let (runs, vacant, stamps, marks) = Default::default();
        Self { component, runs, values: ValueVec::new(value_type), vacant, stamps, marks }
    }

    /// An empty list for the same component.
    pub fn new_empty(&self) -> Self {
        Self::new(self.component, self.values.value_type)
    }

    /// Leaves `self` empty, and without memory.
    pub fn take(&mut self) -> Self {
        mem::replace(self, self.new_empty())
    }

    #[inline]
    pub fn value_type(&self) -> ValueType {
        self.values.value_type
    }

    /// The rows that have values, and then the vacant ones.
    #[inline]
    pub fn all_runs(&self) -> impl Iterator<Item = SavedRun> {
        self.runs.iter().chain(&self.vacant).copied()
    }

    /// Saves clones of `values`, which are those of `run`, and the stamps that `marks` has for `run`. With
    /// `shares_marks`, which needs `self` to be empty and `run` to be all the rows, no stamp is copied.
    #[inline]
    pub fn save(&mut self, run: SavedRun, values: Values<'_>, marks: Option<&ChangeMarks>, shares_marks: bool) {
        assert!(values.into_raw_parts().1 == run.rows().len());
        let before = self.values.len;
        self.values.push_cloned(values);
        self.runs.push(run);
        match marks {
            Some(marks) if shares_marks => self.marks = Some(Box::new(marks.clone())),
            Some(marks) => self.push_stamps(before, run.rows().map(|row| marks.get(row))),
            None => {}
        }
    }

    /// `save` for one row, in as few instructions as can be, so that the cache misses of scattered writes overlap.
    ///
    /// # Safety
    /// `page` is the start of a column of this component, in which the row of `run` is initialised and has no writer.
    #[inline(always)]
    pub unsafe fn save_row(&mut self, run: SavedRun, page: *const u8, marks: Option<&ChangeMarks>) {
        let (row, value_type, index) = (usize::from(run.start), self.value_type(), self.values.len);
        // SAFETY: the caller guarantees the value, and `room` returns room for one, borrowed mutably.
        unsafe { value_type.clone_values(page.add(row * value_type.size()), self.values.room(1), 1) };
        self.values.len = index + 1;
        self.runs.push(SavedRun { len: 1, ..run });
        if let Some(marks) = marks {
            self.push_stamps(index, core::iter::once(marks.get(row)));
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.vacant.is_empty()
    }

    #[inline]
    fn push_stamps(&mut self, first: usize, stamps: impl Iterator<Item = ComponentStamps>) {
        self.stamps.resize(first, ComponentStamps::default());
        self.stamps.extend(stamps);
    }

    /// The stamps of the value numbered `index`.
    #[inline]
    pub fn stamps(&self, index: usize) -> ComponentStamps {
        let own = || self.stamps.get(index).copied().unwrap_or_default();
        self.marks.as_ref().map_or_else(own, |marks| marks.get(index))
    }

    /// The marks of the whole chunk, if `save` shared them.
    pub fn take_marks(&mut self) -> Option<Box<ChangeMarks>> {
        self.marks.take()
    }

    pub fn is_worth_pooling(&self) -> bool {
        self.marks.is_none() && self.values.len * self.value_type().size() < POOLED_BYTES
    }

    /// Whether `move_from` may add to this list.
    pub fn is_pool_for(&self, other: &Self) -> bool {
        self.marks.is_none() && self.component == other.component && self.value_type() == other.value_type()
    }

    /// Gives up the values, and returns their runs. Each comes with the number of its first value, for `address` and
    /// `stamps`. The caller owns the values, which stay in place until `self` is next changed.
    #[inline]
    pub fn release(&mut self) -> impl Iterator<Item = (SavedRun, usize)> + use<> {
        self.values.release();
        let with_index = |next: &mut usize, run: SavedRun| Some((run, mem::replace(next, *next + run.rows().len())));
        mem::take(&mut self.runs).into_iter().scan(0, with_index)
    }

    #[inline]
    pub fn address(&self, index: usize) -> *mut u8 {
        self.values.address(index)
    }

    /// Moves everything out of `other`, which keeps its memory. Panics unless `self.is_pool_for(other)`.
    #[inline]
    pub fn append(&mut self, other: &mut Self) {
        assert!(self.is_pool_for(other) && other.marks.is_none());
        if !other.stamps.is_empty() {
            self.push_stamps(self.values.len, other.stamps.drain(..));
        }
        self.vacant.append(&mut other.vacant);
        self.runs.append(&mut other.runs);
        let count = mem::take(&mut other.values.len);
        if count > 0 {
            // SAFETY: `other` had `count` values of this type, and no longer owns them.
            unsafe { self.values.push_moved(other.address(0), count) };
        }
    }

    /// Moves the rows of `other` that `next_wanted` picks to `self`, and returns the other values. Given a run, or the
    /// rest of one, `next_wanted` returns the first range of it to move. Panics unless `self.is_pool_for(&other)`.
    pub fn take_from(
        &mut self,
        mut other: Self,
        next_wanted: &mut dyn FnMut(SavedRun) -> Option<Range<usize>>,
    ) -> ValueVec {
        assert!(self.is_pool_for(&other));
        let (mut unwanted, has_stamps) =
            (ValueVec::new(self.value_type()), other.marks.is_some() || !other.stamps.is_empty());
        for (run, first) in other.release() {
            let (mut rest, index) = (run.rows(), |row: usize| first + row - run.rows().start);
            while !rest.is_empty() {
                let wanted = next_wanted(SavedRun::new(run.chunk, rest.clone())).unwrap_or(rest.end..rest.end);
                assert!(rest.start <= wanted.start && wanted.end <= rest.end);
                if rest.start < wanted.start && self.value_type().needs_drop() {
                    // SAFETY: by the assertion these are values of `run`, which `release` gave up. `rest` moves past
                    // them.
                    unsafe { unwanted.push_moved(other.address(index(rest.start)), wanted.start - rest.start) };
                }
                if !wanted.is_empty() {
                    if has_stamps {
                        self.push_stamps(self.values.len, wanted.clone().map(|row| other.stamps(index(row))));
                    }
                    // SAFETY: as above.
                    unsafe { self.values.push_moved(other.address(index(wanted.start)), wanted.len()) };
                    self.runs.push(SavedRun::new(run.chunk, wanted.clone()));
                }
                rest.start = wanted.end.max(wanted.start);
            }
        }
        // A vacant run is one row.
        self.vacant.extend(other.vacant.iter().filter(|&&run| next_wanted(run).is_some()));
        unwanted
    }
}
