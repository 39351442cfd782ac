#[cfg(feature = "std")]
use std::{any::Any, boxed::Box, panic};

/// Holds back the first panic of a user's `drop`, so that the remaining values are dropped and the
/// operation ends whole.
///
/// Soundness never rests on this. Values are cut loose before they are dropped, so without `std`,
/// where a panic passes straight through, the rest merely leak.
#[derive(Default)]
pub(crate) struct DeferredPanic {
    #[cfg(feature = "std")]
    first: Option<Box<dyn Any + Send>>,
}

impl DeferredPanic {
    /// Runs `work`, then resumes the first panic that it held back.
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
