//! `RunnerList`: the `NodeRunner`s of a schedule's systems or of its observers, and their registration with a world.

use super::node_runner::{ConditionResult, NodeRunner};
use crate::node::{Kind, Node};
use crate::system::Body;
use ecs_core::__private::saving::SystemReaders;
use ecs_core::World;
use ecs_core::raw::{self, Reader};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub struct RunnerList {
    /// In the order added, until the owner sorts them.
    pub runners: Vec<NodeRunner>,
    /// By node, the latest result of each condition.
    pub conditions: Vec<ConditionResult>,
    /// The key for the runners' bookmarks in a world.
    pub reader: Reader,
    /// The `raw::epoch` of the world that the runners are registered with.
    epoch: Option<u64>,
}

impl RunnerList {
    pub fn new(reader: Reader) -> Self {
        Self { runners: Vec::new(), conditions: Vec::new(), reader, epoch: None }
    }

    /// Adds a runner for each of `bodies`. `nodes` lists all nodes so far, and ends with those of `bodies`.
    pub fn add(&mut self, bodies: Vec<Body>, nodes: &[Node]) {
        self.epoch = None;
        for body in bodies {
            let (node, description) = (self.runners.len(), &nodes[self.runners.len()]);
            self.runners.push(NodeRunner {
                body,
                node,
                plan_index: 0,
                is_each: matches!(description.kind, Kind::Each { .. }),
                is_condition: description.is_condition(),
                reads_changes: description.access.reads_changes(),
                change_reader: self.reader.sibling(),
                co_conditions: Vec::new(),
                conditions: Box::default(),
                nanos: 0.into(),
                failure: None,
                name: description.name.clone(),
            });
            self.conditions.push(ConditionResult::default());
        }
    }

    /// Gives each runner its `conditions` and `co_conditions`. `nodes` comes from `with_sets`.
    pub fn link_conditions(&mut self, nodes: &[Node]) {
        let mut shared: Vec<Option<Vec<usize>>> = vec![None; nodes.len()];
        for system in nodes.iter().filter(|node| node.is_system()) {
            for &condition in &system.conditions {
                let others = shared[condition].get_or_insert_with(|| system.conditions.clone());
                others.retain(|other| system.conditions.contains(other));
            }
        }
        for runner in &mut self.runners {
            runner.conditions = nodes[runner.node].conditions[..].into();
            runner.co_conditions = shared[runner.node].take().unwrap_or_default();
        }
    }

    /// Registers every state with `world`, unless that is already done.
    #[inline(always)]
    pub fn register(&mut self, world: &mut World) {
        if self.epoch != Some(raw::epoch(world)) {
            self.register_afresh(world);
        }
    }

    #[cold]
    fn register_afresh(&mut self, world: &mut World) {
        raw::register_bookmarks(world, &self.reader, self.runners.len());
        for runner in &mut self.runners {
            runner.body.states(&mut |state| state.register(world, &runner.change_reader));
            if runner.reads_changes {
                raw::register_change_reader(world, &runner.change_reader);
            }
        }
        self.epoch = Some(raw::epoch(world));
    }

    /// Drops every `Reader`, so that worlds keep nothing for these runners, and their next run is a first run.
    #[inline]
    pub fn unregister(&mut self) {
        self.set_reader(self.reader.sibling());
    }

    /// Like `unregister`, and makes the new readers of the kind of `reader`.
    #[inline]
    pub fn set_reader(&mut self, reader: Reader) {
        (self.reader, self.epoch) = (reader, None);
        for runner in &mut self.runners {
            runner.change_reader = self.reader.sibling();
            runner.body.states(&mut |state| state.unregister());
        }
    }

    /// Each system and condition in the order added, with the name under which a save keeps its progress. `nodes` is
    /// the list last passed to `add`.
    #[inline]
    pub fn readers<'a>(&'a self, nodes: &'a [Node]) -> Vec<(String, SystemReaders<'a>)> {
        let mut names = Vec::from_iter(nodes.iter().map(|node| node.name.clone()));
        for node in nodes.iter().rev() {
            let owner = if node.is_system() { &node.name } else { node.sets.first().unwrap_or(&node.name) };
            node.conditions.iter().for_each(|&it| names[it] = format!("{owner} if {}", nodes[it].name));
        }
        let mut readers = vec![None; nodes.len()];
        for NodeRunner { node, change_reader: own, .. } in
            self.runners.iter().filter(|it| !matches!(it.body, Body::None))
        {
            readers[*node] =
                Some(SystemReaders { schedule: &self.reader, index: *node, own, access: &nodes[*node].access });
        }
        names.into_iter().zip(readers).filter_map(|(name, readers)| Some((name, readers?))).collect()
    }

    /// Drops the commands, events and failures that a panicking run left pending.
    pub fn discard(&mut self) {
        for runner in &mut self.runners {
            runner.failure = None;
            runner.body.states(&mut |state| {
                state.commands(&mut |commands| _ = catch_unwind(AssertUnwindSafe(|| commands.clear())));
                state.discard();
            });
        }
    }
}
