//! Runs the steps of one segment, in order or on several threads.

use super::node_runner::NodeRunner;
use super::step::{SegmentContext, Splitting, StepScratch};
use super::threads;
use super::tuner::ThreadingTuner;
use std::ops::Range;

/// Reading the clock would cost more than systems that take less than this many nanoseconds, so
/// those are timed in one run of every `SAMPLE_EVERY`.
const WORTH_TIMING: u64 = 5_000;
pub const SAMPLE_EVERY: u32 = 64;

/// A segment of the plan, whose runners lie together in the order of its steps.
#[derive(Default)]
pub struct SegmentRunner {
    pub runners: Range<usize>,
    /// Each step's number of runners and its memory, and the steps that wait for it.
    pub steps: Vec<(usize, StepScratch)>,
    pub followers: Vec<Vec<usize>>,
    /// The runners in plan order, and those of them that buffer commands or events.
    pub in_order: Vec<usize>,
    pub with_buffers: Vec<usize>,
    pub tuner: ThreadingTuner,
    pub is_worth_timing: bool,
}

impl SegmentRunner {
    pub fn record(&mut self, nanos: u64, timed_each: bool) {
        self.is_worth_timing = nanos > WORTH_TIMING * self.runners.len() as u64;
        // A run that is timed only as a sample is slower than the others.
        if !timed_each || self.is_worth_timing {
            self.tuner.record(nanos);
        }
    }

    #[inline(never)]
    pub fn run(&mut self, mut runners: &mut [NodeRunner], context: &SegmentContext<'_>) {
        let is_serial = context.splitting == Splitting::Never || self.steps.len() == 1;
        let mut next_runners = move |len: usize| runners.split_off_mut(..len).expect("steps cover the segment");
        let steps = self.steps.iter_mut().map(move |(len, scratch)| (next_runners(*len), scratch));
        // SAFETY: these are the steps of the plan, `PlanRunner::run` has registered them, and they run in
        // order or as `followers` allows.
        unsafe {
            if context.splitting == Splitting::Never && context.clock.is_none() {
                // Small systems run like this, so it is compiled without the tests for the rest.
                let context = SegmentContext { splitting: Splitting::Never, clock: None, ..*context };
                for (runners, scratch) in steps {
                    context.run_step(runners, scratch);
                }
                return;
            }
            let run = |(runners, scratch): (&mut [NodeRunner], &mut StepScratch)| context.run_step(runners, scratch);
            if is_serial { steps.for_each(run) } else { threads::run_graph(steps.collect(), &self.followers, run) }
        }
    }
}
