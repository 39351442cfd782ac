//! Type-erased values: `ValueType` describes a type, and `Values` and `ValuesMut` are slices of such a type.

mod staged;

pub(crate) use staged::StagedValues;

use crate::base::panics::DeferredPanic;
use core::alloc::Layout;
use core::any::TypeId;
use core::marker::PhantomData;
use core::{mem, ptr, slice};

type DropFn = unsafe fn(values: *mut u8, count: usize, &mut DeferredPanic);
type CloneFn = unsafe fn(from: *const u8, to: *mut u8, count: usize, size: usize);

/// How to store, drop and clone the values of one `Send + Sync` type.
#[derive(Clone, Copy)]
pub(crate) struct ValueType {
    layout: Layout,
    methods: &'static Methods,
}

struct Methods {
    type_id: TypeId,
    drop: Option<DropFn>,
    clone: Option<CloneFn>,
}

/// Supplies the `TypeId` for values that are initialised bytes of any layout. Never instantiated.
enum PlainBytes {}

impl Methods {
    const fn of<T: 'static>(clone: Option<CloneFn>) -> Self {
        Self { type_id: TypeId::of::<T>(), drop: if mem::needs_drop::<T>() { Some(drop_as::<T>) } else { None }, clone }
    }
}

impl ValueType {
    #[inline]
    pub fn of<T: Send + Sync + 'static>() -> Self {
        Self { layout: Layout::new::<T>(), methods: &const { Methods::of::<T>(None) } }
    }

    #[inline]
    pub fn cloneable<T: Clone + Send + Sync + 'static>() -> Self {
        Self { layout: Layout::new::<T>(), methods: &const { Methods::of::<T>(Some(clone_as::<T>)) } }
    }

    /// Like `cloneable`, but clones with one `memcpy`, in debug builds too.
    #[inline]
    pub fn copyable<T: Copy + Send + Sync + 'static>() -> Self {
        Self { layout: Layout::new::<T>(), methods: &const { Methods::of::<T>(Some(copy_bytes)) } }
    }

    /// Plain bytes. The size is rounded up to the alignment.
    pub fn bytes(layout: Layout) -> Self {
        Self { layout: layout.pad_to_align(), methods: &const { Methods::of::<PlainBytes>(Some(copy_bytes)) } }
    }

    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    #[inline]
    pub fn is<T: 'static>(&self) -> bool {
        self.methods.type_id == TypeId::of::<T>()
    }

    #[inline(always)]
    pub fn type_id(&self) -> TypeId {
        self.methods.type_id
    }

    pub fn is_bytes(&self) -> bool {
        self.is::<PlainBytes>()
    }

    #[inline]
    pub fn needs_drop(&self) -> bool {
        self.methods.drop.is_some()
    }

    pub fn is_cloneable(&self) -> bool {
        self.methods.clone.is_some()
    }

    /// # Safety
    /// - `values` is aligned, and points at `count` initialised values of this type.
    /// - The caller owns the values, and never uses or drops them again, even if this call panics.
    #[inline]
    pub unsafe fn drop_values(&self, values: *mut u8, count: usize, panics: &mut DeferredPanic) {
        if let Some(drop) = self.methods.drop {
            // SAFETY: `Methods::of::<T>` set `drop` to `drop_as::<T>` for this type, and `drop_as` has the same two
            // conditions as this function.
            unsafe { drop(values, count, panics) }
        }
    }

    /// Clones `count` values from `from` to `to`. If a `clone` panics, the clones made so far are dropped and `to` is
    /// left uninitialised. Panics if the type is not cloneable.
    ///
    /// # Safety
    /// - `from` is aligned, and points at `count` initialised values of this type that nothing writes during the call.
    /// - `to` is aligned, is valid for writes of `count` values, and doesn't overlap `from`.
    #[inline]
    pub unsafe fn clone_values(&self, from: *const u8, to: *mut u8, count: usize) {
        let clone = self.methods.clone.expect("only cloneable values are shared or copied");
        // SAFETY: `clone` is `clone_as::<T>` for this type, or `copy_bytes` if the type is `Copy` or plain bytes. Both
        // need only this function's conditions on `from` and `to`, and the size of the type.
        unsafe { clone(from, to, count, self.size()) }
    }
}

/// Equal when a value of one can be stored as the other.
impl PartialEq for ValueType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.methods.type_id == other.methods.type_id && self.layout == other.layout
    }
}

/// # Safety
/// - `values` is aligned, and points at `count` initialised `T`s.
/// - The caller owns the values, and never uses or drops them again.
unsafe fn drop_as<T>(values: *mut u8, count: usize, panics: &mut DeferredPanic) {
    for index in 0..count {
        // SAFETY: `index < count`, so the pointer is to an owned `T`, and the loop visits each index once.
        panics.catch(|| unsafe { values.cast::<T>().add(index).drop_in_place() });
    }
}

/// # Safety
/// - `from` is aligned, and points at `count` initialised `T`s that nothing writes during the call.
/// - `to` is aligned, is valid for writes of `count` `T`s, and doesn't overlap `from`.
unsafe fn clone_as<T: Clone>(from: *const u8, to: *mut u8, count: usize, _size: usize) {
    // SAFETY: the condition on `from` is that of a `&[T]`, and the one on `to` that of a `&mut [MaybeUninit<T>]`.
    let (from, to) =
        unsafe { (slice::from_raw_parts(from.cast::<T>(), count), slice::from_raw_parts_mut(to.cast(), count)) };
    match (to, from) {
        // A checkpoint saves single rows, for which a call of `memcpy` would take most of the time.
        ([to], [from]) => _ = mem::MaybeUninit::write(to, from.clone()),
        (to, from) => _ = <[mem::MaybeUninit<T>]>::write_clone_of_slice(to, from),
    }
}

/// # Safety
/// - `from` is valid for reads, and `to` for writes, of `count * size` bytes, and the two ranges don't overlap.
/// - The values are `Copy` or plain bytes.
unsafe fn copy_bytes(from: *const u8, to: *mut u8, count: usize, size: usize) {
    // SAFETY: the first condition is what `copy_nonoverlapping` needs for `count * size` bytes.
    unsafe { ptr::copy_nonoverlapping(from, to, count * size) }
}

/// A shared borrow of consecutive values.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    first: *const u8,
    count: usize,
    value_type: ValueType,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Values<'a> {
    #[inline]
    pub fn one<T: Send + Sync + 'static>(value: &'a T) -> Self {
        Self { first: ptr::from_ref(value).cast(), count: 1, value_type: ValueType::of::<T>(), borrow: PhantomData }
    }

    /// # Safety
    /// - `first` is aligned and not null, and points at `count` initialised values of `value_type`.
    /// - Nothing writes, moves or drops the values during `'a`.
    #[inline]
    pub unsafe fn new(first: *const u8, count: usize, value_type: ValueType) -> Self {
        Self { first, count, value_type, borrow: PhantomData }
    }

    /// The address of the first value, how many there are, and their type.
    #[inline]
    pub fn into_raw_parts(self) -> (*const u8, usize, ValueType) {
        (self.first, self.count, self.value_type)
    }

    #[inline]
    pub fn as_slice<T: 'static>(self) -> Option<&'a [T]> {
        // SAFETY: `is::<T>()` checked the type, and both constructors guarantee `count` values that stay unchanged
        // during `'a`.
        self.value_type.is::<T>().then(|| unsafe { slice::from_raw_parts(self.first.cast(), self.count) })
    }

    /// The first value. Panics if there is none, or if the type is not `T`.
    #[inline]
    pub fn expect<T: 'static>(self) -> &'a T {
        &self.as_slice().expect("a component's methods are called with its own values")[0]
    }

    pub fn as_bytes(self) -> Option<&'a [u8]> {
        let len = self.count * self.value_type.size();
        // SAFETY: `is_bytes()` means that all `len` bytes are initialised, and `new` guarantees that they stay
        // unchanged during `'a`.
        self.value_type.is_bytes().then(|| unsafe { slice::from_raw_parts(self.first, len) })
    }
}

/// An exclusive borrow of consecutive values.
pub(crate) struct ValuesMut<'a>(Values<'a>);

impl<'a> ValuesMut<'a> {
    /// # Safety
    /// - `first` is aligned and not null, and points at `count` initialised, writable values of `value_type`.
    /// - Nothing else reads or writes the values during `'a`.
    #[inline]
    pub unsafe fn new(first: *mut u8, count: usize, value_type: ValueType) -> Self {
        Self(Values { first, count, value_type, borrow: PhantomData })
    }

    #[inline]
    pub fn into_slice<T: 'static>(self) -> Option<&'a mut [T]> {
        let Values { first, count, value_type, .. } = self.0;
        // SAFETY: `is::<T>()` checked the type, `new` guarantees exclusive access during `'a`, and `self` is consumed.
        value_type.is::<T>().then(|| unsafe { slice::from_raw_parts_mut(first.cast_mut().cast(), count) })
    }

    pub fn into_bytes(self) -> Option<&'a mut [u8]> {
        let Values { first, count, value_type, .. } = self.0;
        // SAFETY: `is_bytes()` means that every byte is initialised and any content is valid. `new` guarantees
        // exclusive access during `'a`, and `self` is consumed.
        value_type.is_bytes().then(|| unsafe { slice::from_raw_parts_mut(first.cast_mut(), count * value_type.size()) })
    }
}
