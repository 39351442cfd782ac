//! `ObserverNodes`: calls the observers of one trigger, and applies their commands.

use super::node_runner::{MAX_COMMAND_ERRORS, report_and_apply};
use super::runner_list::RunnerList;
use super::step::{SegmentContext, Splitting, StepScratch};
use crate::error::{SystemError, system_error};
use crate::node::Node;
use crate::param::{Context, Delivery};
use ecs_core::raw::{self, Access, Reader, Stamps, Trigger, TriggerRun, WorldCell};
use ecs_core::{CommandBuffer, Entity, World};
use std::any::TypeId;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The most calls in one `BatchObserver::run_batch`.
const BATCH_CALLS: u32 = 1024;

/// Once a chain has passed the limit, this is the limit for that event in the rest of the run. Otherwise a thousand
/// endless chains would take a thousand times as long to report.
const LIMIT_AFTER_OVERRUN: usize = 256;

pub struct ObserverNodes {
    /// By node index.
    pub list: RunnerList,
    by_node: Vec<PerNode>,
    /// The triggers of observers' commands.
    pub queued: CommandBuffer,
    /// The nodes with `PerNode::failures`.
    failed: Vec<usize>,
}

#[derive(Default)]
struct PerNode {
    scratch: StepScratch,
    has_buffers: bool,
    /// Whether `BatchObserver::run_batch` gives the result of one call at a time, provided that the event has no other
    /// observer.
    can_batch: bool,
    /// How many failures the node has had in this run.
    failures: usize,
}

/// What has followed from one trigger.
#[derive(Default)]
pub struct Chain {
    /// How many triggers were queued or propagated.
    pub length: usize,
    /// The last observer that added to `length`, with the type and the name of its event.
    pub source: Option<(usize, TypeId, &'static str)>,
    /// Where the event that is being delivered goes next, if an observer has called `propagate`.
    parent: Option<Entity>,
}

impl Chain {
    #[inline]
    pub fn is_within(&self, limit: usize, overrun: &[TypeId]) -> bool {
        let is_known_to_overrun = || self.source.is_some_and(|(_, event, _)| overrun.contains(&event));
        self.length <= limit && (self.length <= LIMIT_AFTER_OVERRUN || !is_known_to_overrun())
    }
}

/// What one call of an observer has left to be done, besides its commands.
struct Call {
    node: usize,
    entity: Entity,
    has_failed: bool,
    propagates: bool,
}

impl ObserverNodes {
    #[inline]
    pub fn new(reader: Reader) -> Self {
        Self { list: RunnerList::new(reader), by_node: Vec::new(), queued: CommandBuffer::new(), failed: Vec::new() }
    }

    /// Makes the runners ready. `nodes` comes from `with_sets`.
    #[inline]
    pub fn prepare(&mut self, nodes: &[Node]) {
        self.list.link_conditions(nodes);
        self.by_node.clear();
        for (node, runner) in nodes.iter().zip(&mut self.list.runners) {
            // Conditions, the rows that a change reader has skipped, and reserved ids all need work between calls.
            let needs_breaks = !node.conditions.is_empty()
                || node.access.reads_changes()
                || node.access.conflicts_with(&Access::ids());
            self.by_node.push(PerNode {
                has_buffers: node.has_commands || node.needs.buffers_events,
                can_batch: !needs_breaks && runner.body.as_batch_observer().is_some(),
                ..PerNode::default()
            });
        }
    }

    /// Runs `observers` for the entity of the current trigger, and for each ancestor that they pass it on to while
    /// `goes_on`. A lone observer may first be done with some of `triggers`.
    #[inline(always)]
    pub fn run_all(
        &mut self,
        world: &mut World,
        observers: &[usize],
        triggers: &mut dyn TriggerRun,
        chain: &mut Chain,
        goes_on: impl Fn(&Chain) -> bool,
        errors: &mut Vec<SystemError>,
    ) {
        match *observers {
            [node] if self.by_node[node].can_batch => {
                let call = self.run_batch(world, node, triggers);
                self.finish_call(world, call, triggers, chain, errors);
            }
            _ => self.run_for(world, observers, triggers.current().entity, triggers, chain, errors),
        }
        while let Some(parent) = chain.parent.take().filter(|_| goes_on(chain)) {
            self.run_for(world, observers, parent, triggers, chain, errors);
        }
    }

    /// Runs `observers` for `entity`, with the current trigger's event.
    #[inline]
    fn run_for(
        &mut self,
        world: &mut World,
        observers: &[usize],
        entity: Entity,
        triggers: &dyn TriggerRun,
        chain: &mut Chain,
        errors: &mut Vec<SystemError>,
    ) {
        let trigger = triggers.current();
        for &node in observers {
            if !self.list.runners[node].conditions.is_empty() {
                self.run_conditions(world, node, errors);
            }
            let delivery = Delivery::new(&trigger, entity);
            let has_failed = self.run_node(world, node, Some(&delivery));
            let call = Call { node, entity, has_failed, propagates: delivery.propagates() };
            self.finish_call(world, call, triggers, chain, errors);
        }
    }

    /// Runs an observer that `can_batch`, and returns its last call.
    #[inline(always)]
    fn run_batch(&mut self, world: &mut World, node: usize, triggers: &mut dyn TriggerRun) -> Call {
        self.list.register(world);
        let (cell, runner) = (WorldCell::new(world, BATCH_CALLS), &mut self.list.runners[node]);
        let bookmark = &cell.bookmarks(&self.list.reader)[node];
        let context =
            Context { cell, stamps: Stamps { since: bookmark.load(Relaxed), now: cell.stamp(0) }, delivery: None };
        #[cfg(feature = "tracing")]
        let _span = super::node_runner::trace(&runner.name);
        let observer = runner.body.as_batch_observer().expect("it `can_batch`");
        // SAFETY: `register` has just seen this world (*Registered*). The observer has passed `Planner::new` (*No
        // self-conflict*). `cell` borrows the world mutably, and nothing else uses it (*Access*).
        let batch = unsafe { observer.run_batch(context, cell.stamp(BATCH_CALLS - 1), triggers) };
        bookmark.store(batch.since, Relaxed);
        runner.failure = batch.failure.map(|failure| failure.into_message());
        let has_failed = runner.failure.is_some();
        Call { node, entity: triggers.current().entity, has_failed, propagates: batch.propagates }
    }

    /// Calls `finish_node` after `call`, and adds to `chain` what the call leads to.
    #[inline(always)]
    fn finish_call(
        &mut self,
        world: &mut World,
        Call { node, entity, has_failed, propagates }: Call,
        triggers: &dyn TriggerRun,
        chain: &mut Chain,
        errors: &mut Vec<SystemError>,
    ) {
        let length = chain.length;
        // Before the commands, which may despawn the entity.
        if propagates && chain.parent.is_none() {
            chain.parent = world.parent(entity);
            chain.length += usize::from(chain.parent.is_some());
        }
        if has_failed || self.by_node[node].has_buffers {
            let queued = self.queued.len();
            self.finish_node(world, node, errors);
            chain.length += self.queued.len() - queued;
        }
        if chain.length > length {
            let Trigger { type_id, name, .. } = triggers.current();
            chain.source = Some((node, type_id, name));
        }
    }

    #[inline]
    fn run_conditions(&mut self, world: &mut World, node: usize, errors: &mut Vec<SystemError>) {
        let (count, mut has_failed) = (self.list.runners[node].conditions.len(), false);
        for index in 0..count {
            has_failed |= self.run_node(world, self.list.runners[node].conditions[index], None);
        }
        if has_failed {
            (0..count).for_each(|index| self.finish_node(world, self.list.runners[node].conditions[index], errors));
        }
    }

    /// Runs an observer or a condition, and returns whether it failed.
    #[inline(always)]
    fn run_node(&mut self, world: &mut World, node: usize, delivery: Option<&Delivery<'_>>) -> bool {
        // The commands of the last observer may have restored or replaced the world.
        self.list.register(world);
        let RunnerList { runners, conditions, reader, .. } = &mut self.list;
        let (cell, has_failures) = (WorldCell::new(world, 1), AtomicBool::new(false));
        let (bookmarks, splitting) = (cell.bookmarks(reader), Splitting::Never);
        let context = SegmentContext {
            cell,
            bookmarks,
            conditions,
            has_failures: &has_failures,
            clock: None,
            splitting,
            delivery,
        };
        // SAFETY: the nodes of `by_event` and their conditions have passed `Planner::new`, so none has an
        // `own_conflict`, and one node is a step (*Planned*). `register` has just seen this world (*Registered*).
        // `cell` borrows the world mutably, and nothing else uses it (*No overlap*).
        unsafe { context.run_step(slice::from_mut(&mut runners[node]), &mut self.by_node[node].scratch) };
        has_failures.into_inner()
    }

    /// Applies the commands of `node`, and reports its failures, or counts them if it has had many.
    #[inline]
    fn finish_node(&mut self, world: &mut World, node: usize, errors: &mut Vec<SystemError>) {
        let (Self { list, by_node, queued, failed }, earlier) = (self, errors.len());
        raw::spawn_reserved_first(world);
        let apply = &mut |commands: &mut _, world: &mut _, _: &mut _| raw::apply_queueing(commands, world, queued);
        report_and_apply(&mut list.runners[node], world, &list.conditions, apply, errors);
        if errors.len() > earlier {
            let failures = &mut by_node[node].failures;
            failed.extend((*failures == 0).then_some(node));
            let room = MAX_COMMAND_ERRORS.saturating_sub(*failures);
            *failures += errors.len() - earlier;
            errors.truncate(earlier + room);
        }
    }

    /// Reports the failures that `finish_node` has only counted.
    #[inline]
    pub fn end_run(&mut self, world: &World, errors: &mut Vec<SystemError>) {
        self.queued.clear();
        for node in self.failed.drain(..) {
            let more = take(&mut self.by_node[node].failures).saturating_sub(MAX_COMMAND_ERRORS);
            let name = &self.list.runners[node].name;
            errors.extend((more > 0).then(|| system_error(name, &format!("it had {more} more failures"), world)));
        }
    }

    /// Drops what a panicking run left pending.
    #[inline]
    pub fn discard(&mut self) {
        self.failed.drain(..).for_each(|node| self.by_node[node].failures = 0);
        self.list.discard();
        _ = catch_unwind(AssertUnwindSafe(|| self.queued.clear()));
    }
}
