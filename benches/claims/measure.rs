//! Clocks and counters. All times are in seconds.

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, Stats, StatsAlloc};
use std::alloc::System;
use std::hint::black_box;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Enough for a median and quartiles.
pub const ROUNDS: usize = 11;
/// Quick work is repeated for at least this long.
const BATCH: f64 = 0.002;

/// One value for each round.
pub struct Samples(pub Vec<f64>);

impl Samples {
    /// The lower quartile, the median and the upper quartile.
    pub fn quartiles(&self) -> [f64; 3] {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        [last / 4, last / 2, last - last / 4].map(|rank| sorted[rank])
    }

    /// The middle value.
    pub fn median(&self) -> f64 {
        self.quartiles()[1]
    }

    /// The median, as a time with its unit.
    pub fn as_time(&self) -> String {
        match self.median() {
            time @ ..1e-6 => format!("{:.2} ns", time * 1e9),
            time @ ..1e-3 => format!("{:.2} us", time * 1e6),
            time => format!("{:.2} ms", time * 1e3),
        }
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

/// Takes a sample of each of `N` cases in every round, after one round to warm up. The case that goes
/// first rotates.
pub fn interleave<const N: usize>(rounds: usize, mut sample: impl FnMut(usize) -> f64) -> [Samples; N] {
    let mut samples = [(); N].map(|()| Samples(Vec::new()));
    for round in 0..=rounds {
        for case in (0..N).map(|turn| (round + turn) % N) {
            let value = sample(case);
            samples[case].0.extend((round > 0).then_some(value));
        }
    }
    samples
}

/// The time of one call. Dropping its result doesn't count.
pub fn once<R>(work: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed().as_secs_f64()
}

/// The mean time of a call in a batch that is long enough to time. The shorter batches before it warm the cache.
pub fn repeated<R>(mut work: impl FnMut() -> R) -> f64 {
    let mut calls = 1_u32;
    loop {
        let time = once(|| (0..calls).for_each(|_| drop(black_box(work()))));
        if time >= BATCH {
            return time / f64::from(calls);
        }
        calls *= 2;
    }
}

/// What the allocator was asked for during `work`, on any thread, and the result of the work.
pub fn allocations<R>(work: impl FnOnce() -> R) -> (Stats, R) {
    let region = Region::new(ALLOCATOR);
    let result = work();
    (region.change(), result)
}

/// The bytes that `work` allocated and did not free, and its result.
pub fn bytes_kept<R>(work: impl FnOnce() -> R) -> (f64, R) {
    let (stats, result) = allocations(work);
    (stats.bytes_allocated as f64 - stats.bytes_deallocated as f64, result)
}
