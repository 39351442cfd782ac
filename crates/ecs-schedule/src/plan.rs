//! `Planner`: orders nodes, and groups them into segments and steps. The plan depends on no world and no timing.
//!
//! 1. `with_sets` expands each `system_set`.
//! 2. `explicit_order` resolves `before`, `after` and `chain` to edges, and `order` sorts the systems by them.
//! 3. `segments` cuts that order wherever commands must apply.
//! 4. `fuse` groups neighbouring `each` systems of a segment into steps.
//! 5. `link` finds the steps that each step waits for.
//!
//! The executor's `unsafe` code relies on two results: steps that conflict are linked, directly or through other steps,
//! and every two members of a step pass `can_fuse`.

use crate::bits::BitSet;
use crate::error::ScheduleError;
use crate::node::{Kind, Node, OrderTarget};
use ecs_core::raw::Access;
use std::any::TypeId;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::iter;

/// The most systems in one step. More would dilute the cache, and each member costs a call for every span, matched or
/// not.
pub const MAX_FUSED: usize = 16;

/// A stretch of the plan within which no commands apply. Its commands apply at its end. An exclusive system is a
/// segment of its own.
pub struct Segment {
    /// In plan order.
    pub nodes: Vec<usize>,
    /// Running the steps in order has the same effect as running `nodes` in order.
    pub steps: Vec<Step>,
}

/// One node, or several `each` systems that are fused.
pub struct Step {
    pub members: Vec<usize>,
    /// The earlier steps of the segment that must end first. Steps implied by those are left out.
    pub waits_for: Vec<usize>,
}

/// `nodes` as `Planner` takes them: with what is said of each `system_set` passed on to its members.
pub fn with_sets(nodes: &[Node]) -> Cow<'_, [Node]> {
    let expand = nodes.iter().find_map(|node| if let Kind::Set(expand) = node.kind { Some(expand) } else { None });
    expand.map_or(Cow::Borrowed(nodes), |expand| Cow::Owned(expand(nodes)))
}

pub struct Planner<'a> {
    nodes: &'a [Node],
    /// For each node, the sorted nodes that `before`, `after` or `chain` put ahead of it.
    explicit: Vec<Vec<usize>>,
    /// For each node, its access together with that of its conditions.
    access: Vec<Access>,
}

impl<'a> Planner<'a> {
    pub fn new(nodes: &'a [Node]) -> Result<Self, ScheduleError> {
        if let Some((node, contested)) = nodes.iter().find_map(|node| Some((node, node.own_conflict.clone()?))) {
            return Err(ScheduleError::SelfConflict { system: node.name.clone(), subject: contested });
        }
        let with_conditions = |node: &Node| {
            node.conditions.iter().fold(node.access.clone(), |all, &condition| all.or(nodes[condition].access.clone()))
        };
        Ok(Self { nodes, explicit: explicit_order(nodes)?, access: nodes.iter().map(with_conditions).collect() })
    }

    /// Makes the plan. A condition goes just before the first of its systems.
    ///
    /// With `(spawn, count.after(spawn))`, where `spawn` takes `Commands`, `count` starts a new segment. A segment ends
    /// before a system that is explicitly ordered after one with commands in that segment, and on both sides of an
    /// exclusive system.
    pub fn segments(&mut self) -> Result<Vec<Segment>, ScheduleError> {
        let mut segments: Vec<Vec<usize>> = vec![Vec::new()];
        let mut segment_of = vec![None; self.nodes.len()];
        for system in self.order()? {
            let (node, current) = (&self.nodes[system], Some(segments.len() - 1));
            let is_exclusive = matches!(node.kind, Kind::Exclusive);
            let awaits_commands = |&earlier: &usize| self.nodes[earlier].has_commands && segment_of[earlier] == current;
            if is_exclusive || self.explicit[system].iter().any(awaits_commands) {
                segments.push(Vec::new());
            }
            for &condition in &node.conditions {
                if segment_of[condition].replace(segments.len() - 1).is_none() {
                    self.explicit[condition] = self.explicit[system].clone();
                    segments.last_mut().expect("there is one").push(condition);
                }
            }
            if is_exclusive {
                segments.extend([vec![system], Vec::new()]);
            } else {
                segment_of[system] = Some(segments.len() - 1);
                segments.last_mut().expect("there is one").push(system);
            }
        }
        segments.retain(|nodes| !nodes.is_empty());
        Ok(segments.into_iter().map(|nodes| Segment { steps: self.link(self.fuse(&nodes)), nodes }).collect())
    }

    /// Repeatedly takes the earliest-added system whose explicit predecessors are placed.
    pub fn order(&self) -> Result<Vec<usize>, ScheduleError> {
        let systems = || (0..self.nodes.len()).filter(|&index| self.nodes[index].is_system());
        let mut waiting: Vec<usize> = self.explicit.iter().map(Vec::len).collect();
        let mut followers = vec![Vec::new(); self.nodes.len()];
        systems().for_each(|system| self.explicit[system].iter().for_each(|&earlier| followers[earlier].push(system)));
        let mut ready: BinaryHeap<_> = systems().filter(|&system| waiting[system] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        while let Some(Reverse(system)) = ready.pop() {
            order.push(system);
            for &follower in &followers[system] {
                waiting[follower] -= 1;
                if waiting[follower] == 0 {
                    ready.push(Reverse(follower));
                }
            }
        }
        systems().find(|&system| waiting[system] > 0).map_or(Ok(order), |stuck| Err(self.cycle(stuck, &waiting)))
    }

    /// Finds a cycle by following explicit edges back from `system`, which `order` could not place, until a system
    /// repeats.
    fn cycle(&self, mut system: usize, waiting: &[usize]) -> ScheduleError {
        let mut walk = Vec::new();
        while !walk.contains(&system) {
            walk.push(system);
            system =
                *self.explicit[system].iter().find(|&&earlier| waiting[earlier] > 0).expect("something holds it up");
        }
        let cycle = &walk[walk.iter().position(|&visited| visited == system).unwrap_or(0)..];
        // Forwards, from the system that was added first.
        let first = (0..cycle.len()).min_by_key(|&place| cycle[place]).unwrap_or(0) + cycle.len();
        let name = |step: usize| self.nodes[cycle[(first - step) % cycle.len()]].name.clone();
        ScheduleError::Cycle { systems: (0..cycle.len()).map(name).collect() }
    }

    /// Whether `before`, `after` or `chain` puts `earlier` directly ahead of `later`.
    pub fn is_ordered(&self, earlier: usize, later: usize) -> bool {
        self.explicit[later].binary_search(&earlier).is_ok()
    }

    fn must_follow(&self, earlier: usize, later: usize) -> bool {
        self.is_ordered(earlier, later)
            || self.nodes[later].conditions.contains(&earlier)
            || self.access[earlier].conflicts_with(&self.access[later])
    }

    /// The label of the edge from `earlier` to `later` in `Schedule::graph`.
    #[inline]
    pub fn reason(&self, earlier: usize, later: usize) -> String {
        if self.nodes[later].conditions.contains(&earlier) {
            return "run_if".into();
        }
        let ordered = self.is_ordered(earlier, later).then(|| "ordered".to_string());
        let conflict =
            self.access[earlier].conflict(&self.access[later]).map(|contested| format!("conflict over {contested}"));
        ordered.into_iter().chain(conflict).collect::<Vec<_>>().join(", ")
    }

    /// Whether running the two systems span by span has the effect of running one after the other.
    ///
    /// `each(|p: &mut Position| ..)` can fuse with `each(|p: &Position| ..)`, but not with `each(|all:
    /// Query<&Position>| ..)`, which would see rows that are not yet written. Neither system's `row` access may
    /// conflict with the other's `shared` access, and both need the same conditions.
    fn can_fuse(&self, first: usize, second: usize) -> bool {
        let (first, second) = (&self.nodes[first], &self.nodes[second]);
        let (Kind::Each { row, shared }, Kind::Each { row: other_row, shared: other_shared }) =
            (&first.kind, &second.kind)
        else {
            return false;
        };
        first.conditions == second.conditions && !row.conflicts_with(other_shared) && !shared.conflicts_with(other_row)
    }

    /// Adds to `groups` each group in `by_key` that `node` may have to wait for. `must_follow` has the last word.
    fn find_candidates(&self, node: usize, by_key: &DependencyIndex<'_>, groups: &mut BitSet) {
        self.access[node].hashes().for_each(|hash| by_key.find(DependencyKey::Writes(hash), groups));
        self.access[node].written_hashes().for_each(|hash| by_key.find(DependencyKey::Uses(hash), groups));
        for &earlier in self.explicit[node].iter().chain(&self.nodes[node].conditions) {
            by_key.find(DependencyKey::Node(earlier), groups);
        }
    }

    /// Lists `group` under every key by which `find_candidates` may look for its member `node`.
    fn add_keys(&self, node: usize, group: usize, by_key: &mut DependencyIndex<'_>) {
        self.access[node].hashes().for_each(|hash| by_key.add(DependencyKey::Uses(hash), group));
        self.access[node].written_hashes().for_each(|hash| by_key.add(DependencyKey::Writes(hash), group));
        by_key.add(DependencyKey::Node(node), group);
    }

    /// Groups `nodes` into the members of steps.
    ///
    /// Of `each(accelerate), each(heal), each(movement)`, `movement` joins `accelerate`, whose `Velocity` it reads, and
    /// `heal` stays apart so that it can overlap with them. Within a run of neighbouring `each` systems, a system joins
    /// the last group that it must follow, if `can_fuse` allows. Otherwise it starts a group.
    fn fuse(&self, nodes: &[usize]) -> Vec<Vec<usize>> {
        let (mut groups, mut neighbours) = (Vec::<Vec<usize>>::new(), DependencyIndex::default());
        for &node in nodes {
            if !matches!(self.nodes[node].kind, Kind::Each { .. }) {
                groups.push(vec![node]);
                neighbours = DependencyIndex::default();
                continue;
            }
            let mut candidates = BitSet::default();
            self.find_candidates(node, &neighbours, &mut candidates);
            let follows = |&group: &usize| groups[group].iter().any(|&member| self.must_follow(member, node));
            let fits = |&group: &usize| {
                groups[group].len() < MAX_FUSED && groups[group].iter().all(|&member| self.can_fuse(member, node))
            };
            let group = iter::from_fn(|| candidates.pop()).find(follows).filter(fits).unwrap_or(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(node);
            self.add_keys(node, group, &mut neighbours);
        }
        groups
    }

    /// Makes a step of each group, with its `waits_for`. Candidates are tried latest first, so that implied edges are
    /// left out.
    pub fn link(&self, groups: Vec<Vec<usize>>) -> Vec<Step> {
        let (mut steps, mut ancestors, mut by_key) =
            (Vec::<Step>::new(), Vec::<BitSet>::new(), DependencyIndex::default());
        for members in groups {
            let (mut candidates, mut waits_for, mut reached) = (BitSet::default(), Vec::new(), BitSet::default());
            members.iter().for_each(|&member| self.find_candidates(member, &by_key, &mut candidates));
            while let Some(index) = candidates.pop() {
                let follows =
                    |&later: &usize| steps[index].members.iter().any(|&member| self.must_follow(member, later));
                if members.iter().any(follows) {
                    waits_for.push(index);
                    reached.add(&ancestors[index]);
                    reached.insert(index);
                    candidates.remove(&reached);
                }
            }
            members.iter().for_each(|&member| self.add_keys(member, steps.len(), &mut by_key));
            ancestors.push(reached);
            steps.push(Step { members, waits_for });
        }
        steps
    }
}

/// A key under which a node is found by the nodes that may depend on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum DependencyKey<'a> {
    /// Reads or writes the thing with this hash, from `Access::hashes`.
    Uses(u64),
    /// Writes the thing with this hash, from `Access::written_hashes`.
    Writes(u64),
    /// Is, or contains, this node.
    Node(usize),
    /// Has this name, path or set.
    Name(&'a str),
    /// Runs this function.
    Function(TypeId),
}

/// The nodes, or the groups, that have each key. With it the planner needn't compare every pair.
#[derive(Default)]
struct DependencyIndex<'a>(HashMap<DependencyKey<'a>, BitSet>);

impl<'a> DependencyIndex<'a> {
    fn add(&mut self, key: DependencyKey<'a>, holder: usize) {
        self.0.entry(key).or_default().insert(holder);
    }

    fn find(&self, key: DependencyKey<'a>, holders: &mut BitSet) {
        if let Some(found) = self.0.get(&key) {
            holders.add(found);
        }
    }
}

/// Resolves `before`, `after` and `chain` to the sorted predecessors of each node.
fn explicit_order<'a>(nodes: &'a [Node]) -> Result<Vec<Vec<usize>>, ScheduleError> {
    let (mut by_key, mut explicit) = (DependencyIndex::default(), vec![BitSet::default(); nodes.len()]);
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| !node.is_condition()) {
        node.sets.iter().for_each(|set| by_key.add(DependencyKey::Name(set), index));
        for key in [
            DependencyKey::Name(&node.name),
            DependencyKey::Name(node.function.1),
            DependencyKey::Function(node.function.0),
        ] {
            by_key.add(key, index);
        }
    }
    for (index, node) in nodes.iter().enumerate() {
        let resolve = |target: &'a OrderTarget| {
            let (key, name) = match target {
                OrderTarget::Function(function, name) => (DependencyKey::Function(*function), *name),
                OrderTarget::Name(name) => (DependencyKey::Name(name), name.as_str()),
            };
            let unknown = || ScheduleError::UnknownName { system: node.name.clone(), name: name.into() };
            by_key.0.get(&key).ok_or_else(unknown)
        };
        node.chained_after.iter().for_each(|&earlier| explicit[index].insert(earlier));
        for target in &node.after {
            explicit[index].add(resolve(target)?);
        }
        for target in &node.before {
            resolve(target)?.to_vec().iter().for_each(|&later| explicit[later].insert(index));
        }
    }
    // A `Kind::Set` never runs, so whatever follows it follows its predecessors instead.
    for set in (0..nodes.len()).filter(|&index| matches!(nodes[index].kind, Kind::Set(_))) {
        let ahead = std::mem::take(&mut explicit[set]);
        explicit.iter_mut().for_each(|earlier| earlier.replace(set, &ahead));
    }
    Ok(explicit.iter().map(BitSet::to_vec).collect())
}
