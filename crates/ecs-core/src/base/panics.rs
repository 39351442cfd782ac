//! `DeferredPanic`: catches panics in user code and resumes the first one after the operation has finished.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::any::Any;
#[cfg(feature = "std")]
use std::panic;

/// Stores the first panic of a user's `drop` or hook, so that the remaining values are dropped and the operation
/// completes.
///
/// Soundness never depends on the catch: a value is removed from its container before it is dropped. Without `std` a
/// panic propagates at once, and the remaining values leak.
#[derive(Default)]
pub(crate) struct DeferredPanic {
    #[cfg(feature = "std")]
    first: Option<Box<dyn Any + Send>>,
}

impl DeferredPanic {
    /// Runs `work`, then resumes the first panic that `catch` stored.
    #[inline]
    pub fn defer<R>(work: impl FnOnce(&mut DeferredPanic) -> R) -> R {
        let mut panics = DeferredPanic::default();
        let result = work(&mut panics);
        // A second panic while unwinding would abort the process.
        #[cfg(feature = "std")]
        if let Some(payload) = panics.first.filter(|_| !std::thread::panicking()) {
            panic::resume_unwind(payload);
        }
        result
    }

    #[inline]
    pub fn catch(&mut self, work: impl FnOnce()) {
        #[cfg(feature = "std")]
        if let Err(payload) = panic::catch_unwind(panic::AssertUnwindSafe(work)) {
            self.first.get_or_insert(payload);
        }
        #[cfg(not(feature = "std"))]
        work();
    }
}

/// Values that are dropped later, one at a time, so that the change which discards them runs no user code.
#[derive(Default)]
pub(crate) struct Garbage(Vec<Box<dyn Any>>);

impl Garbage {
    #[inline]
    pub fn push(&mut self, value: impl Any) {
        self.0.push(Box::new(value));
    }
}

impl Drop for Garbage {
    #[inline]
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| self.0.drain(..).for_each(|value| panics.catch(|| drop(value))));
    }
}
