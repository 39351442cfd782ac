//! What is kept of the last ticks.

use crate::trace::LazyTrace;
use ecs_core::Snapshot;
use ecs_schedule::{PlanGraph, PlanNode, PlanNodeKind, Schedule};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

const SECONDS: f64 = 10.0;
/// Ten seconds at 240 Hz.
const MAX_TICKS: u64 = 2400;

/// The world after one tick.
pub struct Record {
    pub world: Snapshot,
    /// `None` if the tick was not traced.
    pub trace: Option<LazyTrace>,
    /// The plan of the tick. It is empty in the record that is made when a client attaches.
    pub plan: Arc<PlanGraph>,
}

/// How long one tick took.
pub struct Timing {
    pub tick: Duration,
    pub tick_systems: SystemTimes,
    /// From the last frame before the tick.
    pub frame_systems: SystemTimes,
}

/// The last run of a schedule.
#[derive(Clone, Default)]
pub struct SystemTimes {
    pub plan: Arc<PlanGraph>,
    /// One for each system of `plan`.
    pub times: Vec<Duration>,
}

impl SystemTimes {
    pub fn update(&mut self, schedule: &Schedule) {
        let (names, times): (Vec<&str>, Vec<Duration>) = schedule.timings().into_iter().unzip();
        // Planning takes far longer than a small tick.
        if !self.iter().map(|(node, _)| &node.name).eq(names) {
            self.plan = Arc::new(schedule.plan().unwrap_or_default());
        }
        self.times = times;
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PlanNode, Duration)> {
        let is_system = |node: &&PlanNode| matches!(node.kind, PlanNodeKind::System | PlanNodeKind::Exclusive);
        self.plan.nodes.iter().filter(is_system).zip(self.times.iter().copied())
    }
}

/// How many ticks before the newest are kept at `rate` ticks a second.
pub fn span_at(rate: f64) -> u64 {
    ((rate * SECONDS).ceil() as u64).min(MAX_TICKS)
}

/// Values for some recent ticks, oldest first.
pub struct Window<T>(VecDeque<(u64, Arc<T>)>);

impl<T> Window<T> {
    /// Adds `value`, and returns what leaves for it: ticks more than `span` before it, and those from `tick` on, which
    /// a rollback has undone.
    pub fn push(&mut self, tick: u64, value: Arc<T>, span: u64) -> Vec<Arc<T>> {
        let mut left = self.take_from(tick);
        let too_old = self.0.partition_point(|&(kept, _)| tick - kept > span);
        left.extend(self.0.drain(..too_old).map(|(_, value)| value));
        self.0.push_back((tick, value));
        left
    }

    pub fn take_from(&mut self, tick: u64) -> Vec<Arc<T>> {
        self.0.drain(self.0.partition_point(|&(kept, _)| kept < tick)..).map(|(_, value)| value).collect()
    }

    /// Puts `new` in the place of `old`, if that is still here.
    pub fn replace(&mut self, old: &Arc<T>, new: &Arc<T>) {
        if let Some((_, value)) = self.0.iter_mut().rfind(|(_, value)| Arc::ptr_eq(value, old)) {
            *value = new.clone();
        }
    }

    pub fn get(&self, tick: u64) -> Option<Arc<T>> {
        self.0.binary_search_by_key(&tick, |&(kept, _)| kept).ok().map(|place| self.0[place].1.clone())
    }

    /// The oldest tick and the newest.
    pub fn range(&self) -> Option<(u64, u64)> {
        Some((self.0.front()?.0, self.0.back()?.0))
    }

    pub fn to_vec(&self) -> Vec<(u64, Arc<T>)> {
        self.0.iter().cloned().collect()
    }
}

impl<T> Default for Window<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}
