//! `Timer`: counts time in whole nanoseconds.

use core::time::Duration;

/// A countdown, to keep in a component or a resource. It is plain data, so it rolls back and is saved with its holder.
///
/// It counts whole nanoseconds, and carries over what is left of a step, so it never drifts from the sum of its steps.
///
/// ```
/// # use {ecs_core::*, core::time::Duration};
/// let mut reload = Timer::repeating(Duration::from_millis(100));
/// assert_eq!(reload.tick(Duration::from_millis(250)), 2);
/// assert_eq!(reload.fraction(), 0.5);
/// ```
///
/// The default is `Timer::once(Duration::ZERO)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Timer {
    duration: Duration,
    repeats: bool,
    /// May be left out of a scene, as may `is_finished`.
    #[cfg_attr(feature = "serde", serde(default))]
    elapsed: Duration,
    #[cfg_attr(feature = "serde", serde(default))]
    is_finished: bool,
}

impl Timer {
    /// A timer that fires once, when `duration` has passed.
    #[inline]
    pub const fn once(duration: Duration) -> Self {
        Self { duration, repeats: false, elapsed: Duration::ZERO, is_finished: false }
    }

    /// A timer that fires each time that `duration` has passed. With no duration, it fires once in each `tick`.
    #[inline]
    pub const fn repeating(duration: Duration) -> Self {
        Self { repeats: true, ..Self::once(duration) }
    }

    /// Lets `delta` pass, and returns how often the timer fired in that time.
    #[inline]
    pub fn tick(&mut self, delta: Duration) -> u32 {
        if delta < self.remaining() {
            self.elapsed += delta;
            return 0;
        }
        if !self.repeats {
            self.elapsed = self.duration;
            return (!core::mem::replace(&mut self.is_finished, true)).into();
        }
        let (total, duration) = (self.elapsed.as_nanos() + delta.as_nanos(), self.duration.as_nanos());
        self.elapsed = Duration::from_nanos_u128(total.checked_rem(duration).unwrap_or(0));
        total.checked_div(duration).map_or(1, |count| count.try_into().unwrap_or(u32::MAX))
    }

    /// How much of the duration has passed, from 0 to 1. With no duration, it is 1.
    #[inline]
    pub fn fraction(&self) -> f32 {
        if self.elapsed < self.duration { self.elapsed.div_duration_f64(self.duration) as f32 } else { 1.0 }
    }

    /// The time until the timer next fires, or zero if it is finished.
    #[inline]
    pub fn remaining(&self) -> Duration {
        self.duration.saturating_sub(self.elapsed)
    }

    /// The duration that the timer was made with.
    #[inline]
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Whether the timer has fired and won't again. A repeating timer is never finished.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Starts the timer afresh.
    #[inline]
    pub fn reset(&mut self) {
        (self.elapsed, self.is_finished) = (Duration::ZERO, false);
    }
}
