//! `ObserverRunner`: runs the observers of a trigger, and of the chain of triggers that follows from it.

use super::observer_nodes::{Chain, ObserverNodes};
use super::triggers::{Observers, Policy};
use crate::error::{ScheduleError, SystemError, system_error};
use crate::plan::{Planner, with_sets};
use crate::system_list::Systems;
use ecs_core::__private::saving::SystemReaders;
use ecs_core::raw::{self, Reader, TriggerRun};
use ecs_core::{Applied, CommandBuffer, World};
use std::any::TypeId;
use std::mem::{swap, take};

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

impl ObserverRunner {
    #[inline]
    pub fn new(reader: Reader) -> Self {
        let (systems, by_event, batch, overrun) = Default::default();
        let nodes = ObserverNodes::new(reader);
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
        self.nodes.prepare(&nodes);
        Ok(by_event)
    }

    /// Delivers the queued triggers, and those that they lead to, in the order queued and up to the limit.
    #[inline]
    fn follow(&mut self, world: &mut World, mut chain: Chain, policy: Policy, errors: &mut Vec<SystemError>) {
        let (Self { by_event, nodes, batch, overrun, .. }, limit) = (self, policy.limit);
        let goes_on = |chain: &Chain| chain.is_within(limit, overrun);
        while !nodes.queued.is_empty() {
            swap(batch, &mut nodes.queued);
            raw::apply_delivering(batch, world, &mut |world, triggers| {
                let Some(observers) = observers_of(by_event, triggers) else { return policy.drops_unobserved };
                if goes_on(&chain) {
                    nodes.run_all(world, observers, triggers, &mut chain, goes_on, errors);
                }
                true
            });
        }
        if let Some((node, event, name)) = chain.source.filter(|_| !goes_on(&chain))
            && !overrun.contains(&event)
        {
            overrun.push(event);
            let message = format!(
                "a chain of triggers through `{name}` doesn't end: more than {limit} followed from one, and the rest \
                 were dropped; make the observer stop, or raise `set_trigger_limit`"
            );
            errors.push(system_error(&nodes.list.runners[node].name, &message, world));
        }
    }
}

#[inline(always)]
fn observers_of<'a>(by_event: &'a Option<Vec<(TypeId, Vec<usize>)>>, triggers: &dyn TriggerRun) -> Option<&'a [usize]> {
    let by_event = by_event.as_deref()?;
    let index = by_event.binary_search_by_key(&triggers.current().type_id, |(event, _)| *event).ok()?;
    Some(&by_event[index].1)
}

impl Observers for ObserverRunner {
    #[inline]
    fn add(&mut self, observers: Systems) {
        self.by_event = None;
        self.systems.append(observers);
        self.nodes.list.add(take(&mut self.systems.bodies), &self.systems.nodes);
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
    fn apply(
        &mut self,
        commands: &mut CommandBuffer,
        world: &mut World,
        policy: Policy,
        errors: &mut Vec<SystemError>,
    ) -> Applied {
        let mut chain = Chain::default();
        raw::apply_delivering(commands, world, &mut |world, triggers| {
            let Some(observers) = observers_of(&self.by_event, triggers) else { return policy.drops_unobserved };
            let goes_on = |chain: &Chain| chain.is_within(policy.limit, &self.overrun);
            self.nodes.run_all(world, observers, triggers, &mut chain, goes_on, errors);
            if chain.length > 0 {
                self.follow(world, take(&mut chain), policy, errors);
            }
            true
        })
    }

    #[inline]
    fn end_run(&mut self, world: &World, errors: &mut Vec<SystemError>) {
        self.overrun.clear();
        // Clearing an empty buffer lets it give back the memory of an earlier burst.
        self.batch.clear();
        self.nodes.end_run(world, errors);
    }

    #[inline]
    fn set_reader(&mut self, reader: Reader) {
        self.nodes.list.set_reader(reader);
    }

    #[inline]
    fn readers(&self) -> Vec<(String, SystemReaders<'_>)> {
        self.nodes.list.readers(&self.systems.nodes)
    }

    #[inline]
    fn discard(&mut self) {
        self.overrun.clear();
        self.nodes.discard();
    }
}
