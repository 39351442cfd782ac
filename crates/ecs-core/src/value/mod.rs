//! Values whose type is known only at run time.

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

/// Stands for initialised bytes of any layout. No value of it is ever made.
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

    /// Like `cloneable`, but copies in one piece, in debug builds too.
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
    /// `values` points at `count` values of this type, which the caller owns and gives up.
    #[inline]
    pub unsafe fn drop_values(&self, values: *mut u8, count: usize, panics: &mut DeferredPanic) {
        if let Some(drop) = self.methods.drop {
            // SAFETY: `drop` was made for this type; the rest is the caller's promise.
            unsafe { drop(values, count, panics) }
        }
    }

    /// If a `clone` panics, `to` is left holding no values.
    ///
    /// # Safety
    /// `from` points at `count` values of this type, and `to` at aligned room for as many elsewhere.
    pub unsafe fn clone_values(&self, from: *const u8, to: *mut u8, count: usize) {
        let clone = self.methods.clone.expect("only cloneable values are shared or copied");
        // SAFETY: `clone` was made for this type; the rest is the caller's promise.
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
/// As for [`ValueType::drop_values`], of `T`.
unsafe fn drop_as<T>(values: *mut u8, count: usize, panics: &mut DeferredPanic) {
    for index in 0..count {
        // SAFETY: the caller gives up `count` values, and each is dropped once.
        panics.catch(|| unsafe { values.cast::<T>().add(index).drop_in_place() });
    }
}

/// # Safety
/// As for [`ValueType::clone_values`], of `T`.
unsafe fn clone_as<T: Clone>(from: *const u8, to: *mut u8, count: usize, _size: usize) {
    // SAFETY: the caller gives `count` values, and separate room for as many.
    let (from, to) =
        unsafe { (slice::from_raw_parts(from.cast::<T>(), count), slice::from_raw_parts_mut(to.cast(), count)) };
    <[mem::MaybeUninit<T>]>::write_clone_of_slice(to, from);
}

/// # Safety
/// As for [`ValueType::clone_values`], of a `Copy` type of `size` bytes.
unsafe fn copy_bytes(from: *const u8, to: *mut u8, count: usize, size: usize) {
    // SAFETY: the caller gives two separate ranges of this length.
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
    /// `first` points at `count` values of `value_type` that nothing writes during `'a`.
    #[inline]
    pub unsafe fn new(first: *const u8, count: usize, value_type: ValueType) -> Self {
        Self { first, count, value_type, borrow: PhantomData }
    }

    #[inline]
    pub fn as_slice<T: 'static>(self) -> Option<&'a [T]> {
        // SAFETY: the values are `T`s, borrowed for `'a`.
        self.value_type.is::<T>().then(|| unsafe { slice::from_raw_parts(self.first.cast(), self.count) })
    }

    /// The first value, for callers that know its type.
    #[inline]
    pub fn expect<T: 'static>(self) -> &'a T {
        &self.as_slice().expect("a component's methods are called with its own values")[0]
    }

    pub fn as_bytes(self) -> Option<&'a [u8]> {
        let len = self.count * self.value_type.size();
        // SAFETY: plain bytes are all initialised, and borrowed for `'a`.
        self.value_type.is_bytes().then(|| unsafe { slice::from_raw_parts(self.first, len) })
    }
}

/// An exclusive borrow of consecutive values.
pub(crate) struct ValuesMut<'a>(Values<'a>);

impl<'a> ValuesMut<'a> {
    /// # Safety
    /// `first` points at `count` values of `value_type` that nothing else uses during `'a`.
    #[inline]
    pub unsafe fn new(first: *mut u8, count: usize, value_type: ValueType) -> Self {
        Self(Values { first, count, value_type, borrow: PhantomData })
    }

    #[inline]
    pub fn into_slice<T: 'static>(self) -> Option<&'a mut [T]> {
        let Values { first, count, value_type, .. } = self.0;
        // SAFETY: the values are `T`s, borrowed exclusively for `'a`.
        value_type.is::<T>().then(|| unsafe { slice::from_raw_parts_mut(first.cast_mut().cast(), count) })
    }

    pub fn into_bytes(self) -> Option<&'a mut [u8]> {
        let Values { first, count, value_type, .. } = self.0;
        // SAFETY: plain bytes are initialised and take any content; they are borrowed exclusively.
        value_type.is_bytes().then(|| unsafe { slice::from_raw_parts_mut(first.cast_mut(), count * value_type.size()) })
    }
}
