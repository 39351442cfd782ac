//! `Time`: the simulation's clock, as a resource.

use core::time::Duration;
use ecs_macros::Resource;

const NANOS_PER_MICROHERTZ_STEP: u128 = 1_000_000_000 * 1_000_000;

/// The simulation's clock. It depends only on the rate and the steps completed, so it rolls back
/// with the world and is the same on every machine.
///
/// ```
/// # use ecs_core::Time;
/// let time = Time::new(50.0).at_tick(100);
/// assert_eq!((time.delta_secs(), time.elapsed().as_secs()), (0.02, 2));
/// ```
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub struct Time {
    microhertz: u64,
    tick: u64,
    delta_secs: f32,
}

impl Time {
    /// The clock at tick 0. The rate is rounded to a millionth of a hertz.
    ///
    /// # Panics
    /// If [`try_new`](Self::try_new) would return `None`.
    pub fn new(hertz: f64) -> Self {
        Self::try_new(hertz).unwrap_or_else(|| panic!("a tick rate of {hertz} Hz is not between 0.001 and 1,000,000"))
    }

    /// Like [`new`](Self::new), or `None` unless the rate is from 0.001 to 1,000,000 Hz.
    pub fn try_new(hertz: f64) -> Option<Self> {
        let microhertz = (hertz * 1e6 + 0.5) as u64;
        (0.001..=1e6).contains(&hertz).then(|| Self {
            microhertz,
            tick: 0,
            delta_secs: (1e6 / microhertz as f64) as f32,
        })
    }

    /// The same clock after `tick` steps.
    #[must_use]
    pub fn at_tick(self, tick: u64) -> Self {
        Self { tick, ..self }
    }

    /// Steps per second.
    pub fn rate(&self) -> f64 {
        self.microhertz as f64 / 1e6
    }

    /// The length of one step, in seconds.
    #[inline(always)]
    pub fn delta_secs(&self) -> f32 {
        self.delta_secs
    }

    /// The length of one step, rounded up to a nanosecond.
    pub fn delta(&self) -> Duration {
        self.at_tick(1).elapsed()
    }

    /// The number of completed steps, which is 0 during the first step.
    #[inline(always)]
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The simulated time that the completed steps took, rounded up to a nanosecond.
    pub fn elapsed(&self) -> Duration {
        let nanos = (u128::from(self.tick) * NANOS_PER_MICROHERTZ_STEP).div_ceil(self.microhertz.into());
        Duration::from_nanos_u128(nanos.min(Duration::MAX.as_nanos()))
    }

    /// [`elapsed`](Self::elapsed) in seconds.
    pub fn elapsed_secs(&self) -> f32 {
        self.elapsed().as_secs_f32()
    }
}

/// 60 steps a second.
impl Default for Time {
    fn default() -> Self {
        Self::new(60.0)
    }
}
