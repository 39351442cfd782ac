//! `SyncCell`: an `UnsafeCell` that is `Sync`.

use core::cell::UnsafeCell;

/// A value that a scheduler may write through `&World`, once its access checks show that nothing else uses the value.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct SyncCell<T>(UnsafeCell<T>);

// SAFETY: `get` gives `&T` to any thread, which `T: Sync` allows. `get_unchecked` gives `&mut T` to one thread at a
// time, which `T: Send` allows.
unsafe impl<T: Send + Sync> Sync for SyncCell<T> {}

impl<T> SyncCell<T> {
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        // SAFETY: only `get_unchecked` makes a `&mut T` from `&self`, and its contract forbids this call while that
        // reference lives.
        unsafe { &*self.0.get() }
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// # Safety
    /// - No other reference to the value is in use.
    /// - Neither `get` nor `get_unchecked` is called on this cell while the result lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "that is the purpose of the type")]
    pub unsafe fn get_unchecked(&self) -> &mut T {
        // SAFETY: the two conditions make the result the only reference to the value for as long as it lives.
        unsafe { &mut *self.0.get() }
    }
}
