//! `ObserverRunner`: runs the observers of a trigger, and of the chain of triggers that follows from it.

use super::node_runner::{MAX_COMMAND_ERRORS, report_and_apply};
use super::runner_list::RunnerList;
use super::step::{SegmentContext, Splitting, StepScratch};
use super::triggers::{Observers, Policy};
use crate::error::{ScheduleError, SystemError, system_error};
use crate::param::Delivery;
use crate::plan::{Planner, with_sets};
use crate::system_list::Systems;
use ecs_core::raw::{self, Reader, Trigger, WorldCell};
use ecs_core::{CommandBuffer, Entity, World};
use std::any::TypeId;
use std::mem::{swap, take};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::atomic::AtomicBool;

/// Once a chain has passed the limit, this is the limit for that event in the rest of the run. Otherwise a thousand
/// endless chains would take a thousand times as long to report.
const LIMIT_AFTER_OVERRUN: usize = 256;

pub struct ObserverRunner {
    systems: Systems,
    /// Sorted by event type, the observers of each in order. `None` until those that were added are checked.
    by_event: Option<Vec<(TypeId, Vec<usize>)>>,
    nodes: ObserverNodes,
    /// The triggers that are being delivered. Those that they lead to gather in `ObserverNodes::queued`.
    batch: CommandBuffer,
    /// The events whose chains have passed the limit in this run.
    overrun: Vec<TypeId>,
}

struct ObserverNodes {
    /// By node index.
    list: RunnerList,
    by_node: Vec<PerNode>,
    queued: CommandBuffer,
    /// The nodes with `PerNode::failures`.
    failed: Vec<usize>,
}

#[derive(Default)]
struct PerNode {
    scratch: StepScratch,
    has_buffers: bool,
    /// How many failures the node has had in this run.
    failures: usize,
}

/// What has followed from one trigger.
#[derive(Default)]
struct Chain {
    /// How many triggers were queued or propagated.
    length: usize,
    /// The last observer that added to `length`, with the type and the name of its event.
    source: Option<(usize, TypeId, &'static str)>,
}

impl Chain {
    #[inline]
    fn is_within(&self, limit: usize, overrun: &[TypeId]) -> bool {
        let is_known_to_overrun = || self.source.is_some_and(|(_, event, _)| overrun.contains(&event));
        self.length <= limit && (self.length <= LIMIT_AFTER_OVERRUN || !is_known_to_overrun())
    }
}

impl ObserverRunner {
    #[inline]
    pub fn new(reader: Reader) -> Self {
        let (systems, by_event, batch, overrun, by_node, queued, failed) = Default::default();
        let nodes = ObserverNodes { list: RunnerList::new(reader), by_node, queued, failed };
        Self { systems, by_event, nodes, batch, overrun }
    }

    #[inline]
    fn plan(&mut self) -> Result<Vec<(TypeId, Vec<usize>)>, ScheduleError> {
        let nodes = with_sets(&self.systems.nodes);
        let mut by_event = Vec::<(TypeId, Vec<usize>)>::new();
        for node in Planner::new(&nodes)?.order()? {
            let [event] = nodes[node].needs.observed[..] else {
                return Err(ScheduleError::MissingOn { system: nodes[node].name.clone() });
            };
            match by_event.binary_search_by_key(&event, |(event, _)| *event) {
                Ok(index) => by_event[index].1.push(node),
                Err(index) => by_event.insert(index, (event, vec![node])),
            }
        }
        self.nodes.list.link_conditions(&nodes);
        Ok(by_event)
    }

    /// Delivers the queued triggers, and those that they lead to, in the order queued. Returns `false` at the limit.
    #[inline]
    fn follow(&mut self, world: &mut World, chain: &mut Chain, policy: Policy, errors: &mut Vec<SystemError>) -> bool {
        let Policy { limit, drops_unobserved } = policy;
        let Self { by_event, nodes, batch, overrun, .. } = self;
        while !nodes.queued.is_empty() {
            swap(batch, &mut nodes.queued);
            raw::apply_delivering(batch, world, &mut |world, trigger| {
                let Some(observers) = observers_of(by_event, trigger) else { return drops_unobserved };
                nodes.run_all(world, observers, trigger, chain, |chain| chain.is_within(limit, overrun), errors);
                true
            });
        }
        chain.is_within(limit, overrun)
    }

    #[cold]
    #[inline]
    fn report_overrun(&mut self, chain: &Chain, limit: usize, world: &World, errors: &mut Vec<SystemError>) {
        if let Some((node, event, name)) = chain.source.filter(|(_, event, _)| !self.overrun.contains(event)) {
            self.overrun.push(event);
            let message = format!(
                "a chain of triggers through `{name}` doesn't end: more than {limit} followed from one, and the rest \
                 were dropped; make the observer stop, or raise `set_trigger_limit`"
            );
            errors.push(system_error(&self.nodes.list.runners[node].name, &message, world));
        }
    }
}

#[inline(always)]
fn observers_of<'a>(by_event: &'a Option<Vec<(TypeId, Vec<usize>)>>, trigger: Trigger<'_>) -> Option<&'a [usize]> {
    let by_event = by_event.as_deref()?;
    let index = by_event.binary_search_by_key(&trigger.event.type_id(), |(event, _)| *event).ok()?;
    Some(&by_event[index].1)
}

impl ObserverNodes {
    /// Runs `observers` for the entity of `trigger`, and for each ancestor that they pass it on to, while `goes_on`.
    #[inline(always)]
    fn run_all(
        &mut self,
        world: &mut World,
        observers: &[usize],
        trigger: Trigger<'_>,
        chain: &mut Chain,
        goes_on: impl Fn(&Chain) -> bool,
        errors: &mut Vec<SystemError>,
    ) {
        let mut next = Some(trigger.entity);
        while let Some(entity) = next.take().filter(|_| goes_on(chain)) {
            for &node in observers {
                let before = self.queued.len();
                let parent = self.run_one(world, node, trigger, entity, errors);
                let added = self.queued.len() - before + usize::from(parent.is_some() && next.is_none());
                if added > 0 {
                    chain.length += added;
                    chain.source = Some((node, trigger.event.type_id(), trigger.name));
                }
                next = parent.or(next);
            }
        }
    }

    /// Runs one observer, if its conditions and its filter allow, and applies its commands. Returns the entity that it
    /// passes the event on to.
    #[inline(always)]
    fn run_one(
        &mut self,
        world: &mut World,
        node: usize,
        trigger: Trigger<'_>,
        entity: Entity,
        errors: &mut Vec<SystemError>,
    ) -> Option<Entity> {
        if !self.list.runners[node].conditions.is_empty() {
            self.run_conditions(world, node, errors);
        }
        let delivery = Delivery { trigger, entity, propagates: AtomicBool::new(false) };
        let has_failed = self.run_node(world, node, Some(&delivery));
        let parent = if delivery.propagates.into_inner() { world.parent(entity) } else { None };
        if has_failed || self.by_node[node].has_buffers {
            self.finish_node(world, node, errors);
        }
        parent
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
        // SAFETY: the nodes of `by_event` and their conditions have passed `Planner::new`, so none has an `own_conflict`,
        // and one node is a step (*Planned*). `register` has just seen this world (*Registered*). `cell` borrows the
        // world mutably, and nothing else uses it (*No overlap*).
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
}

impl Observers for ObserverRunner {
    #[inline]
    fn add(&mut self, observers: Systems) {
        self.by_event = None;
        self.systems.append(observers);
        self.nodes.list.add(take(&mut self.systems.bodies), &self.systems.nodes);
        for node in &self.systems.nodes[self.nodes.by_node.len()..] {
            let has_buffers = node.has_commands || node.needs.buffers_events;
            self.nodes.by_node.push(PerNode { has_buffers, ..PerNode::default() });
        }
    }

    #[inline]
    fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleError> {
        if self.by_event.is_none() {
            self.by_event = Some(self.plan()?);
        }
        self.nodes.list.register(world);
        Ok(())
    }

    #[inline]
    fn deliver(
        &mut self,
        world: &mut World,
        trigger: Trigger<'_>,
        policy: Policy,
        errors: &mut Vec<SystemError>,
    ) -> bool {
        let Some(observers) = observers_of(&self.by_event, trigger) else { return policy.drops_unobserved };
        let (mut chain, limit) = (Chain::default(), policy.limit);
        self.nodes.run_all(world, observers, trigger, &mut chain, |it| it.is_within(limit, &self.overrun), errors);
        if chain.length > 0 && !self.follow(world, &mut chain, policy, errors) {
            self.report_overrun(&chain, limit, world, errors);
        }
        true
    }

    #[inline]
    fn end_run(&mut self, world: &World, errors: &mut Vec<SystemError>) {
        self.overrun.clear();
        // Clearing an empty buffer lets it give back the memory of an earlier burst.
        self.batch.clear();
        self.nodes.queued.clear();
        for node in self.nodes.failed.drain(..) {
            let more = take(&mut self.nodes.by_node[node].failures).saturating_sub(MAX_COMMAND_ERRORS);
            let name = &self.nodes.list.runners[node].name;
            errors.extend((more > 0).then(|| system_error(name, &format!("it had {more} more failures"), world)));
        }
    }

    #[inline]
    fn discard(&mut self) {
        self.overrun.clear();
        self.nodes.failed.drain(..).for_each(|node| self.nodes.by_node[node].failures = 0);
        self.nodes.list.discard();
        _ = catch_unwind(AssertUnwindSafe(|| self.nodes.queued.clear()));
    }
}
