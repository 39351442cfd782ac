//! `SegmentRunner`: runs the steps of one segment, in order or on several threads.

use super::node_runner::NodeRunner;
use super::step::{SegmentContext, Splitting, StepScratch};
use super::threads;
use super::tuner::ThreadingTuner;
use std::ops::Range;

/// Systems that average fewer nanoseconds than this are timed only in one run of every `SAMPLE_EVERY`, because reading
/// the clock would cost too much.
const WORTH_TIMING: u64 = 5_000;
pub const SAMPLE_EVERY: u32 = 64;

/// A `Segment` of the plan, ready to run.
#[derive(Default)]
pub struct SegmentRunner {
    /// The segment's part of `RunnerList::runners`, which lies in the order of `steps`.
    pub runners: Range<usize>,
    /// For each step, its number of runners and its scratch memory.
    pub steps: Vec<(usize, StepScratch)>,
    /// The number of steps in each *stage*. Stages run one after another. A `main_thread` system is a stage of its own,
    /// since the calling thread is the first to take a step.
    pub stages: Vec<usize>,
    /// For each step, the steps of its stage that wait for it, counted from the stage's first: `Step::waits_for`
    /// reversed.
    pub followers: Vec<Vec<usize>>,
    /// Indexes into `RunnerList::runners`, in plan order.
    pub in_order: Vec<usize>,
    /// The entries of `in_order` that buffer commands or events.
    pub with_buffers: Vec<usize>,
    pub tuner: ThreadingTuner,
    pub is_worth_timing: bool,
}

impl SegmentRunner {
    /// Notes that a run took `nanos`. `timed_each` says whether each system was timed too.
    pub fn record(&mut self, nanos: u64, timed_each: bool) {
        self.is_worth_timing = nanos > WORTH_TIMING * self.runners.len() as u64;
        // A run that is timed only as a sample is slower than the others.
        if !timed_each || self.is_worth_timing {
            self.tuner.record(nanos);
        }
    }

    /// Runs every step once.
    ///
    /// # Safety
    /// - *Planned*: `self` is as `PlanRunner::arrange` made it, and `runners` is its range of `RunnerList::runners`.
    /// - *Registered*: the states of `runners` are registered with the world of `context.cell`, in its current epoch.
    /// - *Sole use*: `context.cell` is new, and nothing else uses it during the call.
    #[inline(never)]
    pub unsafe fn run(&mut self, mut runners: &mut [NodeRunner], context: &SegmentContext<'_>) {
        let is_serial = context.splitting == Splitting::Never || self.steps.len() == 1;
        let mut next_runners = move |len: usize| runners.split_off_mut(..len).expect("steps cover the segment");
        let mut steps = self.steps.iter_mut().map(move |(len, scratch)| (next_runners(*len), scratch));
        // SAFETY: for each `run_step`, *Planned* makes its runners one `Step`, and *Registered* is passed on. *No
        // overlap* holds since the steps run once each, one at a time or as `followers` allows, which links all steps
        // of a stage that conflict. By *Sole use*, nothing else runs.
        unsafe {
            if context.splitting == Splitting::Never && context.clock.is_none() {
                // The usual path for small systems. The constants let the compiler drop the splitting and timing
                // branches.
                let context = SegmentContext { splitting: Splitting::Never, clock: None, ..*context };
                for (runners, scratch) in steps {
                    context.run_step(runners, scratch);
                }
                return;
            }
            let run = |(runners, scratch): (&mut [NodeRunner], &mut StepScratch)| context.run_step(runners, scratch);
            if is_serial {
                return steps.for_each(run);
            }
            let mut followers = &self.followers[..];
            for &len in &self.stages {
                let stage = followers.split_off(..len).expect("the stages cover the steps");
                threads::run_graph(steps.by_ref().take(len).collect(), stage, run);
            }
        }
    }
}
