//! `Systems`: a list of nodes and their bodies, before planning.

use crate::node::{Kind, Node};
use crate::param::Needs;
use crate::system::Body;
use ecs_core::raw::Access;
use std::any::{TypeId, type_name};
use std::fmt;
use std::mem::take;

/// One or more systems with their order, sets and conditions; see [`IntoSystems`](crate::IntoSystems).
#[derive(Default)]
#[must_use = "add them to a schedule"]
pub struct Systems {
    pub(crate) nodes: Vec<Node>,
    /// `bodies[i]` runs `nodes[i]`. `Schedule::add_systems` moves the bodies to its `PlanRunner`.
    pub(crate) bodies: Vec<Body>,
    /// The index in `nodes` at which each element of the tuple starts, for `chained`.
    groups: Vec<usize>,
}

/// `game::physics::movement<f32>` is `movement`, and a closure in `main` is `main::{{closure}}`.
fn short_name(path: &str) -> String {
    let plain = &path[..path.bytes().position(|byte| byte == b'<').filter(|&end| end > 0).unwrap_or(path.len())];
    let named = &plain.as_bytes()
        [..plain.bytes().position(|byte| byte == b'{').map_or(plain.len(), |end| end.saturating_sub(2))];
    let last_named = named.iter().rposition(|&byte| byte == b':').map_or(0, |separator| separator + 1);
    plain[last_named..].to_string()
}

impl Systems {
    /// A list of one node, for the function `F`.
    pub(crate) fn one<F: 'static>(body: Body, kind: Kind) -> Self {
        Self::of((TypeId::of::<F>(), type_name::<F>()), body, kind)
    }

    /// The non-generic part of `one`. If `body` is an `each` system that can be split, `Kind::Each` replaces `kind`.
    fn of(function: (TypeId, &'static str), mut body: Body, mut kind: Kind) -> Self {
        let (mut access, mut buffers, mut needs) = (Access::default(), 0, Needs::default());
        body.states(&mut |state| {
            access = take(&mut access).and(state.access());
            state.commands(&mut |_| buffers += 1);
            state.add_needs(&mut needs);
        });
        let mut own_conflict = access.own_conflict();
        if let Some(system) = body.as_rows() {
            let mut shared = Access::default();
            system.shared_states(&mut |state| shared = take(&mut shared).and(state.access()));
            kind = Kind::Each { row: system.row_state().access(), shared };
            // With two `Commands` parameters, the order of commands would depend on how the rows are split.
            own_conflict = own_conflict.or((buffers > 1).then(|| "`Commands`".into()));
        }
        let node = Node {
            name: short_name(function.1),
            function,
            kind,
            access,
            own_conflict,
            has_commands: buffers > 0,
            needs,
            is_main_thread: false,
            sets: Vec::new(),
            before: Vec::new(),
            after: Vec::new(),
            chained_after: Vec::new(),
            conditions: Vec::new(),
        };
        Self { nodes: vec![node], bodies: vec![body], groups: vec![0] }
    }

    /// Adds `other` as one more group, and shifts the node indexes in `other` to match.
    pub(crate) fn append(&mut self, mut other: Systems) {
        let offset = self.nodes.len();
        for node in &mut other.nodes {
            let references = node.chained_after.iter_mut().chain(&mut node.conditions);
            references.for_each(|index| *index += offset);
        }
        self.groups.push(offset);
        self.nodes.append(&mut other.nodes);
        self.bodies.append(&mut other.bodies);
    }

    /// Applies `change` to each system and `system_set`, but to no condition.
    pub(crate) fn for_each(mut self, change: impl FnMut(&mut Node)) -> Self {
        self.nodes.iter_mut().filter(|node| !node.is_condition()).for_each(change);
        self
    }

    /// Orders the systems of each group after those of the previous non-empty group.
    #[inline]
    pub(crate) fn chained(mut self) -> Self {
        let ends = self.groups.iter().skip(1).copied().chain([self.nodes.len()]);
        let mut previous = Vec::new();
        for (&start, end) in self.groups.iter().zip(ends) {
            let group: Vec<usize> = (start..end).filter(|&index| !self.nodes[index].is_condition()).collect();
            group.iter().for_each(|&index| self.nodes[index].chained_after.extend(&previous));
            if !group.is_empty() {
                previous = group;
            }
        }
        self
    }

    /// Adds the single node of `condition` as a run condition of every system in the list.
    #[inline]
    pub(crate) fn with_condition(self, mut condition: Systems) -> Self {
        let index = self.nodes.len();
        let mut systems = self.for_each(|node| node.conditions.push(index));
        systems.nodes.append(&mut condition.nodes);
        systems.bodies.append(&mut condition.bodies);
        systems
    }
}

impl fmt::Debug for Systems {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.nodes.iter().map(|node| &node.name)).finish()
    }
}
