//! `ThreadingTuner`: decides whether a segment runs faster with threads, by trying the other mode now and then.
//!
//! Waking a worker costs ten times more after it has slept, so no fixed threshold would do.

/// Less work than this never repays even a worker that is awake.
const TOO_SHORT: u64 = 8_000;
/// More work than this dwarfs any waking, and a serial trial would show in the frame rate.
const LONG: u64 = 1_500_000;
/// A trial is this many runs, of which the median counts.
const TRIAL: usize = 3;
/// Trials of the slower mode may cost `1 / TRIAL_BUDGET` of the time.
const TRIAL_BUDGET: u64 = 50;

/// The choice between serial and threaded runs for one segment. All times are in nanoseconds.
#[derive(Default)]
pub struct ThreadingTuner {
    prefers_threads: bool,
    /// The times of the latest runs, newest first.
    recent: [u64; TRIAL],
    /// How many runs were recorded since the last `decide`.
    count: usize,
    /// Whether the mode that is not preferred is being tried.
    in_trial: bool,
    /// The time of the preferred mode when it was last compared.
    usual: u64,
    runs_to_trial: u64,
}

impl ThreadingTuner {
    #[inline]
    pub fn uses_threads(&self) -> bool {
        self.prefers_threads != self.in_trial
    }

    #[inline]
    pub fn record(&mut self, nanos: u64) {
        // The first two branches leave `runs_to_trial` alone, or work near a threshold would be in trial all the time.
        if nanos < TOO_SHORT && !self.uses_threads() {
            (self.prefers_threads, self.in_trial, self.count, self.recent[0]) = (false, false, 0, nanos);
        } else if nanos > LONG && !self.in_trial && self.recent[0] > LONG {
            (self.prefers_threads, self.count) = (true, 0);
        } else {
            self.recent = [nanos, self.recent[0], self.recent[1]];
            self.count += 1;
            if self.count == TRIAL {
                self.decide();
            }
        }
    }

    /// After `TRIAL` runs: ends a trial and keeps the faster mode, or counts down to the next trial.
    fn decide(&mut self) {
        let [first, second, third] = self.recent;
        let median = third.clamp(first.min(second), first.max(second)).max(1);
        self.count = 0;
        if self.in_trial {
            let (faster, slower) = (median.min(self.usual), median.max(self.usual));
            self.prefers_threads ^= median < self.usual;
            let repaid_after = (slower - faster) * TRIAL as u64 * TRIAL_BUDGET / faster;
            (self.in_trial, self.usual, self.runs_to_trial) = (false, faster, repaid_after.clamp(30, 3000));
        } else {
            // A change in the work brings the next trial forward.
            let has_drifted = median > self.usual * 2 || median < self.usual / 2;
            self.runs_to_trial = (self.runs_to_trial >> u32::from(has_drifted)).saturating_sub(TRIAL as u64);
            if self.runs_to_trial == 0 {
                (self.in_trial, self.usual) = (true, median);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_hovers_at_a_threshold_seldom_takes_the_slower_way() {
        for (usual, threads_pay) in [(LONG, true), (TOO_SHORT, false)] {
            let (mut tuner, mut slower_runs) = (ThreadingTuner::default(), 0);
            for run in 0..3_000 {
                let nanos = if run % 10 < 5 { usual * 9 / 10 } else { usual * 11 / 10 };
                let is_slower = tuner.uses_threads() != threads_pay;
                slower_runs += u32::from(is_slower);
                tuner.record(if is_slower { nanos * 2 } else { nanos });
            }
            assert!(slower_runs < 100, "{slower_runs} slow runs of about {usual} ns");
        }
    }
}
