//! Decides whether a segment repays waking other threads, by trying both ways now and then.
//! Waking costs ten times more after the workers have slept, so no fixed threshold would do.

/// Less work than this never repays even a worker that is awake.
const TOO_SHORT: u64 = 8_000;
/// More work than this dwarfs any waking, and a serial trial would show in the frame rate.
const LONG: u64 = 1_500_000;
/// A trial is this many runs, of which the median counts.
const TRIAL: usize = 3;
/// Trials of the slower way may cost one part in this many of the time.
const TRIAL_BUDGET: u64 = 50;

/// All times are in nanoseconds.
#[derive(Default)]
pub struct ThreadingTuner {
    prefers_threads: bool,
    recent: [u64; TRIAL],
    count: usize,
    in_trial: bool,
    /// The time of the preferred way when it was last compared.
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
        // Beyond either threshold the wait for the next trial stays, or work near it would be tried all the time.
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
