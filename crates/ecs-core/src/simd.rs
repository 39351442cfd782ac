//! What row loops ask of the processor, whose instruction set is chosen at run time.
//!
//! Both versions give the same bits, because Rust neither contracts nor reorders float arithmetic.

use core::ops::Range;

/// The instruction set that row loops use in this process: `"avx2"` or `"baseline"`.
///
/// Setting the environment variable `ECS_BASELINE` before the first loop forces the second.
pub fn instruction_set() -> &'static str {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if avx2::is_usable() {
        return "avx2";
    }
    if cfg!(target_feature = "avx2") { "avx2" } else { "baseline" }
}

/// Runs `work` compiled for the best instruction set of this processor. Only what is inlined into
/// `work` gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if avx2::is_usable() {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::run(work) };
    }
    baseline(work)
}

/// Tells the processor that a loop is about to pass over `values`, and returns at once.
///
/// Its own prefetcher stalls at each 4 KiB of memory until the address is translated. One hint for
/// each lets the translations overlap.
#[inline(always)]
pub(crate) fn prefetch<T>(values: *const T, rows: Range<usize>) {
    const STRIDE: usize = 4096;

    #[inline(never)]
    fn hint(first: *const u8, bytes: usize) {
        (STRIDE..bytes).step_by(STRIDE).for_each(|offset| prefetch_line(first.wrapping_add(offset)));
    }
    let count = rows.end - rows.start;
    if size_of::<T>() > 0 && count > (2 * STRIDE / size_of::<T>()).max(1) {
        core::hint::cold_path();
        hint(values.wrapping_add(rows.start).cast(), count * size_of::<T>());
    }
}

/// Starts to bring the cache line at any address closer.
#[inline(always)]
pub(crate) fn prefetch_line<T>(_address: *const T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the build targets SSE, and a prefetch accesses nothing.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T1 }>(_address.cast())
    }
}

/// Folds with `next`, under [`dispatch`].
#[inline(always)]
pub(crate) fn fold<I: Iterator, B>(items: I, init: B, mut fold: impl FnMut(B, I::Item) -> B) -> B {
    dispatch(
        #[inline(always)]
        move || {
            let mut folded = init;
            for item in items {
                folded = fold(folded, item);
            }
            folded
        },
    )
}

/// Out of line, so that callers don't set up the frame of a loop that they seldom run.
#[inline(never)]
fn baseline<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(all(feature = "std", target_arch = "x86_64"))]
mod avx2 {
    use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

    const UNKNOWN: u8 = 0;
    const USABLE: u8 = 1;
    const UNUSABLE: u8 = 2;
    static SUPPORT: AtomicU8 = AtomicU8::new(UNKNOWN);

    #[inline(always)]
    pub fn is_usable() -> bool {
        let support = SUPPORT.load(Relaxed);
        support == USABLE || (support == UNKNOWN && detect())
    }

    #[cold]
    fn detect() -> bool {
        let usable = std::is_x86_feature_detected!("avx2") && std::env::var_os("ECS_BASELINE").is_none();
        SUPPORT.store(if usable { USABLE } else { UNUSABLE }, Relaxed);
        usable
    }

    /// # Safety
    /// The processor has AVX2.
    #[target_feature(enable = "avx2")]
    pub fn run<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
