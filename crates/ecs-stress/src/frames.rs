//! Statistics of frame times. All times are in milliseconds.

use serde::Serialize;

/// One frame at 60 FPS.
pub const BUDGET_MS: f64 = 1000.0 / 60.0;
const BUCKETS: usize = 10;

/// The times of a run's frames, summed up.
#[derive(Serialize)]
pub struct Frames {
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    pub mean_ms: f64,
    pub budget_ms: f64,
    pub frames_over_budget: usize,
    pub histogram: Vec<Bucket>,
    #[serde(skip)]
    pub in_order: Vec<f64>,
}

/// The frames that took more than the bucket before allows, and at most `up_to_ms`.
#[derive(Serialize)]
pub struct Bucket {
    pub up_to_ms: f64,
    pub frames: usize,
}

impl Frames {
    /// Sums up at least one frame.
    pub fn new(in_order: Vec<f64>) -> Self {
        let mut sorted = in_order.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let percentile = |percent| sorted[rank(sorted.len(), percent) - 1];
        Self {
            p50_ms: percentile(50),
            p99_ms: percentile(99),
            max_ms: percentile(100),
            mean_ms: sorted.iter().sum::<f64>() / sorted.len() as f64,
            budget_ms: BUDGET_MS,
            frames_over_budget: sorted.iter().filter(|&&time| time > BUDGET_MS).count(),
            histogram: histogram(&sorted, percentile(99)),
            in_order,
        }
    }

    /// Whether the run holds 60 FPS at p99.
    pub fn holds_budget(&self) -> bool {
        self.p99_ms <= BUDGET_MS
    }
}

/// How many of `frames` may be over budget while p99 is not.
pub fn allowed_over_budget(frames: usize) -> usize {
    frames - rank(frames, 99)
}

/// The nearest rank, from 1, so that a percentile is always the time of a real frame.
fn rank(frames: usize, percent: u64) -> usize {
    (frames as u64 * percent).div_ceil(100) as usize
}

/// Even buckets up to p99 and one for the rest, so that a single stall doesn't flatten the shape.
fn histogram(sorted: &[f64], p99: f64) -> Vec<Bucket> {
    let even = (1..BUCKETS).map(|bucket| sorted[0] + (p99 - sorted[0]) * bucket as f64 / BUCKETS as f64);
    let mut edges: Vec<_> = even.chain([p99, sorted[sorted.len() - 1]]).collect();
    edges.dedup();
    let mut counted = 0;
    let bucket = |up_to_ms| {
        let frames = sorted[counted..].partition_point(|&time| time <= up_to_ms);
        counted += frames;
        Bucket { up_to_ms, frames }
    };
    edges.into_iter().map(bucket).collect()
}

/// The time with about three significant digits.
pub fn in_ms(time: f64) -> String {
    let decimals = (2.0 - time.log10().floor()).clamp(0.0, 5.0) as usize;
    format!("{time:.decimals$} ms")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_nearest_ranks() {
        let frames = Frames::new((1..=200).rev().map(f64::from).collect());
        assert_eq!([frames.p50_ms, frames.p99_ms, frames.max_ms, frames.mean_ms], [100.0, 198.0, 200.0, 100.5]);
        assert_eq!(frames.frames_over_budget, 184);
        assert_eq!(frames.histogram.iter().map(|bucket| bucket.frames).sum::<usize>(), 200);
        assert_eq!(frames.histogram[BUCKETS].frames, 2);
    }

    #[test]
    fn one_more_than_the_allowed_slow_frames_misses_the_budget() {
        for count in [1, 99, 100, 101, 600] {
            let with_slow =
                |slow| Frames::new((0..count).map(|frame| if frame < slow { 17.0 } else { 16.0 }).collect());
            assert!(with_slow(allowed_over_budget(count)).holds_budget());
            assert!(!with_slow(allowed_over_budget(count) + 1).holds_budget());
        }
    }
}
