use core::cell::UnsafeCell;

/// A value that a scheduler may write through a shared world, having proved that nothing else uses it.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct SyncCell<T>(UnsafeCell<T>);

// SAFETY: shared use gives `&T`, and `&mut T` only to a caller who promises to be alone.
unsafe impl<T: Send + Sync> Sync for SyncCell<T> {}

impl<T> SyncCell<T> {
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        // SAFETY: a `&mut T` exists only while the caller of `get_unchecked` rules this call out.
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
    /// Nothing else uses the value while the result lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "that is the purpose of the type")]
    pub unsafe fn get_unchecked(&self) -> &mut T {
        // SAFETY: the caller is alone.
        unsafe { &mut *self.0.get() }
    }
}
