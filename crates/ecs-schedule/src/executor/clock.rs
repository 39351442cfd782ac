//! `Clock`: the source of time for timings and for `Executor::Adaptive`.

use std::time::Duration;

/// A function that returns the time since some fixed start.
#[derive(Clone, Copy)]
pub(crate) struct Clock(pub fn() -> Duration);

impl Clock {
    #[inline]
    pub fn nanos(self) -> u64 {
        self.0().as_nanos() as u64
    }
}

impl Default for Clock {
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    fn default() -> Self {
        static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
        Self(|| START.elapsed())
    }

    /// `Instant::now` traps on this target, so time stands still until `Schedule::set_clock`.
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    fn default() -> Self {
        Self(|| Duration::ZERO)
    }
}
