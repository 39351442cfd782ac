//! `run_tasks` and `run_graph`: spread work over the current rayon pool.
//!
//! The calling thread works too, and no job waits for another. If the pool is busy, the caller does all the work.

use super::helpers::{Helpers, lock, with_helpers};
use std::any::Any;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Each thread gets several tasks, so that a thread which starts late or is interrupted delays little work.
pub const TASKS_PER_THREAD: usize = 16;

/// Calls `work` once for each task. Returns, or resumes a panic, only when no call is still running.
///
/// The calling thread takes tasks from the front and helpers from the back, so that from run to run the same rows tend
/// to stay in the same core's cache.
pub fn run_tasks<T: Send>(
    tasks: impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Send,
    work: impl Fn(T) + Sync,
) {
    let helpers = rayon::current_num_threads().min(tasks.len()).saturating_sub(1);
    let tasks = Mutex::new(tasks);
    let drain = |from_back: bool| {
        let next = || if from_back { lock(&tasks).next_back() } else { lock(&tasks).next() };
        std::iter::from_fn(next).for_each(&work);
    };
    if helpers == 0 {
        return drain(false);
    }
    let has_begun = AtomicBool::new(false);
    with_helpers(&|others| {
        let is_helper = has_begun.swap(true, Relaxed);
        others.invite(if is_helper { 0 } else { helpers });
        drain(is_helper);
    });
}

/// The mutable state of one `run_graph`.
struct Progress<T> {
    /// `None` once a thread has taken the step.
    steps: Vec<Option<T>>,
    /// For each step, how many steps it still waits for.
    waiting: Vec<usize>,
    ready: BinaryHeap<Reverse<usize>>,
    /// How many threads are in `Graph::work`.
    workers: usize,
    /// The index and the payload of the earliest step that panicked.
    panic: Option<(usize, Box<dyn Any + Send>)>,
}

struct Graph<'a, T, W> {
    progress: Mutex<Progress<T>>,
    followers: &'a [Vec<usize>],
    threads: usize,
    work: W,
}

/// Calls `work` for each step, once every step that lists it in `followers` is done. After a panic no step starts, and
/// the panic resumes once the running steps have ended.
pub fn run_graph<T: Send>(steps: Vec<T>, followers: &[Vec<usize>], work: impl Fn(T) + Sync) {
    let mut waiting = vec![0; steps.len()];
    followers.iter().flatten().for_each(|&follower| waiting[follower] += 1);
    let ready = (0..steps.len()).filter(|&step| waiting[step] == 0).map(Reverse).collect();
    let progress = Progress { steps: steps.into_iter().map(Some).collect(), waiting, ready, workers: 0, panic: None };
    let graph = Graph { progress: Mutex::new(progress), followers, threads: rayon::current_num_threads(), work };
    with_helpers(&|helpers| graph.work(helpers));
    if let Some((_, payload)) = lock(&graph.progress).panic.take() {
        resume_unwind(payload);
    }
}

impl<T: Send, W: Fn(T) + Sync> Graph<'_, T, W> {
    /// Runs ready steps until there are none, and invites helpers when several are ready.
    fn work(&self, helpers: &Helpers) {
        let mut progress = lock(&self.progress);
        progress.workers += 1;
        while let Some(Reverse(index)) = progress.ready.pop().filter(|_| progress.panic.is_none()) {
            let step = progress.steps[index].take().expect("a step is ready once");
            let wanted = progress.ready.len().min(self.threads.saturating_sub(progress.workers));
            drop(progress);

            helpers.invite(wanted);
            let result = catch_unwind(AssertUnwindSafe(|| (self.work)(step)));

            progress = lock(&self.progress);
            for &follower in &self.followers[index] {
                progress.waiting[follower] -= 1;
                if progress.waiting[follower] == 0 {
                    progress.ready.push(Reverse(follower));
                }
            }
            if let Err(payload) = result
                && progress.panic.as_ref().is_none_or(|&(earliest, _)| index < earliest)
            {
                progress.panic = Some((index, payload));
            }
        }
        progress.workers -= 1;
    }
}
