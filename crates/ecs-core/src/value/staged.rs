//! `StagedValues`: an arena of type-erased values that are waiting to be moved into a table.

use super::{ValueType, Values, ValuesMut};
use crate::base::panics::DeferredPanic;
use alloc::vec::Vec;
use bumpalo::Bump;
use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};

/// A list of entries, each owning values of one type. Values that were not moved out are dropped by `clear`.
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

// SAFETY: every constructor of `ValueType` requires a `Send` type. The pointers in `entries` point only into `arena`,
// which is `Send` and moves with them.
unsafe impl Send for StagedValues {}
// SAFETY: every constructor of `ValueType` requires a `Sync` type, and no `&self` method touches `arena`, which is not
// `Sync`.
unsafe impl Sync for StagedValues {}

impl StagedValues {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push<T: Send + Sync + 'static>(&mut self, value: T) {
        let value = ManuallyDrop::new(value);
        // SAFETY: the pointer is to one `T` on the stack, and `ManuallyDrop` keeps that `T` from being dropped here.
        unsafe { self.push_moved(ptr::from_ref(&value).cast(), 1, ValueType::of::<T>()) }
    }

    /// Adds all of `values` as one entry, and leaves the vector empty.
    pub fn push_all<T: Send + Sync + 'static>(&mut self, values: &mut Vec<T>) {
        // SAFETY: `values` holds `values.len()` `T`s outside the arena. `set_len(0)` gives up ownership of them, and
        // nothing can panic between the copy and that call.
        unsafe {
            self.push_moved(values.as_ptr().cast(), values.len(), ValueType::of::<T>());
            values.set_len(0);
        }
    }

    /// Adds `count` values of plain bytes as one entry. Returns false, adding nothing, unless `value_type` is plain
    /// bytes and `bytes` has the length of `count` values.
    #[must_use]
    pub fn push_bytes(&mut self, bytes: &[u8], count: usize, value_type: ValueType) -> bool {
        let fits = value_type.is_bytes() && value_type.size().checked_mul(count) == Some(bytes.len());
        if fits {
            // SAFETY: `fits` shows that `bytes` holds exactly `count` values. Plain bytes have no `drop`, so the source
            // may stay in use.
            unsafe { self.push_moved(bytes.as_ptr(), count, value_type) }
        }
        fits
    }

    pub fn push_clone(&mut self, values: Values<'_>) {
        let Values { first, count, value_type, .. } = values;
        let to = self.allocate(count, value_type);
        // SAFETY: `values` borrows `count` values of `value_type`, and `to` is a new, aligned allocation for as many.
        // The entry is pushed only after every `clone` has succeeded.
        unsafe { value_type.clone_values(first, to.as_ptr(), count) };
        self.entries.push(Entry { first: to, count, value_type });
    }

    /// Moves the values of entry `index` of `other` into a new entry of `self`.
    pub fn push_from(&mut self, other: &mut StagedValues, index: usize) {
        let Entry { count, value_type, .. } = other.entries[index];
        // SAFETY: the entry held `count` values of `value_type`, and after `release` `other` won't drop them. They lie
        // in the arena of `other`, which stays borrowed during the copy.
        unsafe { self.push_moved(other.release(index), count, value_type) }
    }

    /// Moves the values of entry `index` into a new list, with an entry for each.
    #[inline]
    pub fn split(&mut self, index: usize) -> Self {
        let (Entry { count, value_type, .. }, mut singles) = (&self.entries[index], Self::default());
        let (count, value_type, first) = (*count, *value_type, self.release(index));
        // SAFETY: the entry held `count` values of `value_type`, and after `release` `self` won't drop them. Each is
        // moved once, while `self` stays borrowed.
        (0..count).for_each(|n| unsafe { singles.push_moved(first.add(n * value_type.size()), 1, value_type) });
        singles
    }

    /// Moves values into a new entry. Inlined, so that `from` doesn't escape and the value can stay in registers.
    ///
    /// # Safety
    /// - `from` points at `count` initialised values of `value_type`. It need not be aligned.
    /// - Unless the values are plain bytes, the caller owns them and never uses or drops them again.
    #[inline(always)]
    pub unsafe fn push_moved(&mut self, from: *const u8, count: usize, value_type: ValueType) {
        // SAFETY: `from` is readable for `count` values, and `push_uninit` returns a new allocation of that size, so
        // the ranges don't overlap. The copy initialises the entry before anything else runs.
        unsafe { ptr::copy_nonoverlapping(from, self.push_uninit(count, value_type), count * value_type.size()) }
    }

    /// Takes over one value, for `clear` to drop. Adds nothing if the value needs no dropping.
    ///
    /// # Safety
    /// The conditions of `push_moved` hold for one value at `from`.
    #[inline(always)]
    pub unsafe fn push_if_dropped(&mut self, from: *const u8, value_type: ValueType) {
        if value_type.needs_drop() {
            // SAFETY: the caller guarantees the conditions for one value.
            unsafe { self.push_moved(from, 1, value_type) }
        }
    }

    /// Adds an entry, and returns the address of its uninitialised values.
    ///
    /// # Safety
    /// The caller writes `count` values of `value_type` there before it uses `self` or runs anything that may panic.
    #[inline(never)]
    unsafe fn push_uninit(&mut self, count: usize, value_type: ValueType) -> *mut u8 {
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
        // SAFETY: `entry` owns `entry.count` aligned values, and changing them needs `&mut self`, which the result's
        // borrow rules out.
        unsafe { Values::new(entry.first.as_ptr(), entry.count, entry.value_type) }
    }

    pub fn get_mut(&mut self, index: usize) -> ValuesMut<'_> {
        let entry = &self.entries[index];
        // SAFETY: `entry` owns `entry.count` aligned values, and the result keeps `self` borrowed mutably.
        unsafe { ValuesMut::new(entry.first.as_ptr(), entry.count, entry.value_type) }
    }

    pub fn iter(&self) -> impl Iterator<Item = Values<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Whether the entries are exactly `count` values of each of `types`, in order.
    #[inline]
    pub fn holds(&self, count: usize, types: impl ExactSizeIterator<Item = ValueType>) -> bool {
        types.len() == self.len() && self.holds_from(0, count, types)
    }

    /// Whether the entries from `first` on start with `count` values of each of `types`, in order.
    #[inline]
    pub fn holds_from(&self, first: usize, count: usize, types: impl ExactSizeIterator<Item = ValueType>) -> bool {
        let is_wanted = |(entry, wanted): (&Entry, ValueType)| entry.count == count && entry.value_type == wanted;
        self.entries.get(first..first + types.len()).is_some_and(|entries| entries.iter().zip(types).all(is_wanted))
    }

    /// The address of entry `index`. The entry keeps ownership, so `clear` drops whatever the caller swaps in.
    pub fn address(&mut self, index: usize) -> *mut u8 {
        self.entries[index].first.as_ptr()
    }

    /// Gives the caller ownership of the values of entry `index`, and returns their address, which is valid until the
    /// next `clear`.
    pub fn release(&mut self, index: usize) -> *mut u8 {
        self.entries[index].count = 0;
        self.address(index)
    }

    pub fn clear(&mut self, panics: &mut DeferredPanic) {
        for entry in self.entries.drain(..) {
            // SAFETY: `entry` owns `entry.count` aligned values, and the arena is reset only after the loop. `drain`
            // has removed `entry`, so a panic can't lead to a second drop.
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
