use super::{ValueType, Values};
use crate::base::panics::DeferredPanic;
use alloc::vec::Vec;
use bumpalo::Bump;
use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};

/// Owned values of mixed types on their way into a table. Those that never arrive are dropped.
#[derive(Default)]
pub(crate) struct StagedValues {
    arena: Bump,
    entries: Vec<Entry>,
}

/// One or more consecutive values. `count` is 0 once they have been moved out.
struct Entry {
    first: NonNull<u8>,
    count: usize,
    value_type: ValueType,
}

// SAFETY: the values are `Send`, as every `ValueType` is, and the arena moves with them.
unsafe impl Send for StagedValues {}
// SAFETY: `&StagedValues` reaches only the values, which are `Sync`, and never the arena.
unsafe impl Sync for StagedValues {}

impl StagedValues {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push<T: Send + Sync + 'static>(&mut self, value: T) {
        let value = ManuallyDrop::new(value);
        // SAFETY: `value` is a `T`, and is never used again.
        unsafe { self.push_moved(ptr::from_ref(&value).cast(), 1, ValueType::of::<T>()) }
    }

    /// Adds all of `values` as one entry, and leaves the vector empty.
    pub fn push_all<T: Send + Sync + 'static>(&mut self, values: &mut Vec<T>) {
        // SAFETY: the vector holds that many `T`s, and forgets them at once.
        unsafe {
            self.push_moved(values.as_ptr().cast(), values.len(), ValueType::of::<T>());
            values.set_len(0);
        }
    }

    /// Adds `count` values of plain bytes as one entry. Returns false if the length doesn't fit.
    #[must_use]
    pub fn push_bytes(&mut self, bytes: &[u8], count: usize, value_type: ValueType) -> bool {
        let fits = value_type.is_bytes() && value_type.size().checked_mul(count) == Some(bytes.len());
        if fits {
            // SAFETY: any initialised bytes of the right length are such values, and they are `Copy`.
            unsafe { self.push_moved(bytes.as_ptr(), count, value_type) }
        }
        fits
    }

    pub fn push_clone(&mut self, values: Values<'_>) {
        let Values { first, count, value_type, .. } = values;
        let to = self.allocate(count, value_type);
        // SAFETY: `values` is a live borrow, and `to` is fresh room for as many.
        unsafe { value_type.clone_values(first, to.as_ptr(), count) };
        self.entries.push(Entry { first: to, count, value_type });
    }

    /// Moves entry `index` of `other` here.
    pub fn push_from(&mut self, other: &mut StagedValues, index: usize) {
        let Entry { count, value_type, .. } = other.entries[index];
        // SAFETY: `release` hands over those values.
        unsafe { self.push_moved(other.release(index), count, value_type) }
    }

    /// Inlined, so that the address of a value doesn't escape and it can stay in registers.
    ///
    /// # Safety
    /// `from` points at `count` values of `value_type`, which the caller gives up.
    #[inline(always)]
    pub unsafe fn push_moved(&mut self, from: *const u8, count: usize, value_type: ValueType) {
        // SAFETY: the entry is fresh room of this size, and is filled at once.
        unsafe { ptr::copy_nonoverlapping(from, self.push_unfilled(count, value_type), count * value_type.size()) }
    }

    /// # Safety
    /// The caller writes the values before anything else runs.
    #[inline(never)]
    unsafe fn push_unfilled(&mut self, count: usize, value_type: ValueType) -> *mut u8 {
        let first = self.allocate(count, value_type);
        self.entries.push(Entry { first, count, value_type });
        first.as_ptr()
    }

    fn allocate(&mut self, count: usize, value_type: ValueType) -> NonNull<u8> {
        let layout = Layout::from_size_align(count * value_type.size(), value_type.layout().align());
        self.arena.alloc_layout(layout.expect("the values already lie in memory"))
    }

    pub fn get(&self, index: usize) -> Values<'_> {
        let entry = &self.entries[index];
        // SAFETY: the entry owns these values, and writing needs `&mut self`.
        unsafe { Values::new(entry.first.as_ptr(), entry.count, entry.value_type) }
    }

    pub fn iter(&self) -> impl Iterator<Item = Values<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Whether the entries are exactly `count` values of each of `types`, in order.
    #[inline]
    pub fn holds(&self, count: usize, types: impl ExactSizeIterator<Item = ValueType>) -> bool {
        types.len() == self.len()
            && self.entries.iter().zip(types).all(|(entry, wanted)| entry.count == count && entry.value_type == wanted)
    }

    /// Where entry `index` lies. It stays owned, so whatever is swapped in is dropped in its place.
    pub fn address(&mut self, index: usize) -> *mut u8 {
        self.entries[index].first.as_ptr()
    }

    /// Hands entry `index` to the caller, who moves its values out before the next `clear`.
    pub fn release(&mut self, index: usize) -> *mut u8 {
        self.entries[index].count = 0;
        self.address(index)
    }

    pub fn clear(&mut self, panics: &mut DeferredPanic) {
        for entry in self.entries.drain(..) {
            // SAFETY: the entry owned these values, and is no longer in the list.
            unsafe { entry.value_type.drop_values(entry.first.as_ptr(), entry.count, panics) }
        }
        self.arena.reset();
    }
}

impl Drop for StagedValues {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| self.clear(panics));
    }
}
