//! `Lock`: a mutex that works without `std`.

use super::sync_cell::SyncCell;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

/// A spin lock, for data that another thread seldom wants at the same time. A panic doesn't poison it.
#[derive(Default)]
pub(crate) struct Lock<T> {
    is_held: AtomicBool,
    value: SyncCell<T>,
}

pub(crate) struct Guard<'a, T>(&'a Lock<T>);

impl<T> Lock<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        Self { is_held: false.into(), value: SyncCell::new(value) }
    }

    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        (!self.is_held.swap(true, Acquire)).then(|| Guard(self))
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        loop {
            if let Some(guard) = self.try_lock() {
                return guard;
            }
            #[cfg(feature = "std")]
            std::thread::yield_now();
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.value.get()
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: only a `Guard` reaches the value, `is_held` allows one at a time, and the result borrows it mutably.
        unsafe { self.0.value.get_unchecked() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_held.store(false, Release);
    }
}
