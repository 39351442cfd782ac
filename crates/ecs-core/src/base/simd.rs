//! Run-time choice of the instruction set for row loops (AVX2 or the build's baseline), and prefetch hints.
//!
//! Rust neither contracts nor reorders float arithmetic, so both instruction sets give the same numbers. They can
//! differ in which zero `max` and `min` return, and in the bits of a NaN.

use core::ops::Range;

/// The instruction set that row loops use in this process: `"avx2"` or `"baseline"`.
///
/// [`pin_baseline`](crate::pin_baseline), or the environment variable `ECS_BASELINE`, forces `"baseline"`.
pub fn instruction_set() -> &'static str {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if avx2::is_usable() {
        return "avx2";
    }
    if cfg!(target_feature = "avx2") { "avx2" } else { "baseline" }
}

/// Makes all later loops in this process use the instruction set that the program was built for, and not AVX2.
///
/// The two can differ in which zero `max` and `min` return, and in the bits of a NaN. Peers that run one build on
/// different processors call this before their first tick, unless their float code avoids both.
///
/// ```
/// ecs_core::pin_baseline();
/// assert_eq!(ecs_core::raw::instruction_set() == "avx2", cfg!(target_feature = "avx2"));
/// ```
pub fn pin_baseline() {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    avx2::disable();
}

/// Runs `work` compiled for the best instruction set of this processor. Only what is inlined into
/// `work` gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if avx2::is_usable() {
        // SAFETY: `is_usable` returns true only after `is_x86_feature_detected!("avx2")` did.
        return unsafe { avx2::run(work) };
    }
    baseline(work)
}

/// Prefetches for a loop that is about to read `rows` of the array at `values`.
///
/// The hardware prefetcher stalls at each 4 KiB boundary until the address is translated. One hint per 4 KiB lets the
/// translations overlap.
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

/// Prefetches the cache line at `_address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch_line<T>(_address: *const T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the `cfg` above guarantees SSE, and a prefetch never faults, whatever the address.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T1 }>(_address.cast())
    }
}

/// `Iterator::fold` as a plain `for` loop, run through [`dispatch`].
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
        // `UNUSABLE` is the highest, so a `disable` on another thread isn't undone.
        SUPPORT.fetch_max(if usable { USABLE } else { UNUSABLE }, Relaxed);
        SUPPORT.load(Relaxed) == USABLE
    }

    pub fn disable() {
        SUPPORT.store(UNUSABLE, Relaxed);
    }

    /// Never inlined, so that a system's serial and parallel paths share one copy of its loop.
    ///
    /// # Safety
    /// The processor supports AVX2.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    pub fn run<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
