//! From systems to the order in which they run. It depends on nothing else: no world, no timing.

use crate::bits::Bits;
use crate::error::ScheduleError;
use crate::node::{Kind, Node, Target};
use ecs_core::raw::Access;
use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::iter;

/// More would only dilute the cache, and cost a call for each span that a member doesn't match.
pub const MAX_FUSED: usize = 16;

/// Nodes between which no commands apply. Commands apply at the end of each.
pub struct Segment {
    /// In plan order.
    pub nodes: Vec<usize>,
    /// Running these in order has the same effect as running `nodes` in order.
    pub steps: Vec<Step>,
}

/// One node, or several `each` systems that are fused.
pub struct Step {
    pub members: Vec<usize>,
    /// The earlier steps that it waits for, without those that they wait for.
    pub waits_for: Vec<usize>,
}

pub struct Planner<'a> {
    nodes: &'a [Node],
    /// For each node, sorted: those that `before`, `after` or `chain` put ahead of it.
    explicit: Vec<Vec<usize>>,
    /// For each node, with that of its conditions.
    access: Vec<Access>,
}

impl<'a> Planner<'a> {
    pub fn new(nodes: &'a [Node]) -> Result<Self, ScheduleError> {
        if let Some((node, subject)) = nodes.iter().find_map(|node| Some((node, node.own_conflict.clone()?))) {
            return Err(ScheduleError::SelfConflict { system: node.name.clone(), subject });
        }
        let with_conditions = |node: &Node| {
            node.conditions.iter().fold(node.access.clone(), |all, &condition| all.or(nodes[condition].access.clone()))
        };
        Ok(Self { nodes, explicit: explicit_order(nodes)?, access: nodes.iter().map(with_conditions).collect() })
    }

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
    fn order(&self) -> Result<Vec<usize>, ScheduleError> {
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

    /// Walks back from a system that could not be placed until the walk meets itself.
    fn cycle(&self, mut system: usize, waiting: &[usize]) -> ScheduleError {
        let mut walk = Vec::new();
        while !walk.contains(&system) {
            walk.push(system);
            system =
                *self.explicit[system].iter().find(|&&earlier| waiting[earlier] > 0).expect("something holds it up");
        }
        let round = &walk[walk.iter().position(|&visited| visited == system).unwrap_or(0)..];
        // Forwards, from the system that was added first.
        let first = (0..round.len()).min_by_key(|&place| round[place]).unwrap_or(0) + round.len();
        let name = |step: usize| self.nodes[round[(first - step) % round.len()]].name.clone();
        ScheduleError::Cycle { systems: (0..round.len()).map(name).collect() }
    }

    pub fn is_ordered(&self, earlier: usize, later: usize) -> bool {
        self.explicit[later].binary_search(&earlier).is_ok()
    }

    fn must_follow(&self, earlier: usize, later: usize) -> bool {
        self.is_ordered(earlier, later)
            || self.nodes[later].conditions.contains(&earlier)
            || self.access[earlier].conflicts_with(&self.access[later])
    }

    /// Words for why `later` must follow `earlier`.
    #[inline]
    pub fn reason(&self, earlier: usize, later: usize) -> String {
        if self.nodes[later].conditions.contains(&earlier) {
            return "run_if".into();
        }
        let ordered = self.is_ordered(earlier, later).then(|| "ordered".to_string());
        let conflict =
            self.access[earlier].conflict(&self.access[later]).map(|subject| format!("conflict over {subject}"));
        ordered.into_iter().chain(conflict).collect::<Vec<_>>().join(", ")
    }

    /// Whether running the two span by span gives what running one after the other does: neither
    /// may look up what the other writes.
    fn can_fuse(&self, first: usize, second: usize) -> bool {
        let (first, second) = (&self.nodes[first], &self.nodes[second]);
        let (Kind::Rows { own, shared }, Kind::Rows { own: other_own, shared: other_shared }) =
            (&first.kind, &second.kind)
        else {
            return false;
        };
        first.conditions == second.conditions && !own.conflicts_with(other_shared) && !shared.conflicts_with(other_own)
    }

    /// Adds to `groups` those in `tied` that `node` may have to wait for.
    fn find_awaited(&self, node: usize, tied: &Tied<'_>, groups: &mut Bits) {
        self.access[node].hashes().for_each(|hash| tied.find(Tie::Writes(hash), groups));
        self.access[node].written_hashes().for_each(|hash| tied.find(Tie::Uses(hash), groups));
        for &earlier in self.explicit[node].iter().chain(&self.nodes[node].conditions) {
            tied.find(Tie::Is(earlier), groups);
        }
    }

    /// Gives `group` all by which later nodes may have to wait for its member `node`.
    fn tie(&self, node: usize, group: usize, tied: &mut Tied<'_>) {
        self.access[node].hashes().for_each(|hash| tied.add(Tie::Uses(hash), group));
        self.access[node].written_hashes().for_each(|hash| tied.add(Tie::Writes(hash), group));
        tied.add(Tie::Is(node), group);
    }

    /// Among neighbouring `each` systems, one joins the last group that it must follow. Those that
    /// needn't follow any stay apart, since they can overlap.
    fn fuse(&self, nodes: &[usize]) -> Vec<Vec<usize>> {
        let (mut groups, mut neighbours) = (Vec::<Vec<usize>>::new(), Tied::default());
        for &node in nodes {
            if !matches!(self.nodes[node].kind, Kind::Rows { .. }) {
                groups.push(vec![node]);
                neighbours = Tied::default();
                continue;
            }
            let mut candidates = Bits::default();
            self.find_awaited(node, &neighbours, &mut candidates);
            let follows = |&group: &usize| groups[group].iter().any(|&member| self.must_follow(member, node));
            let fits = |&group: &usize| {
                groups[group].len() < MAX_FUSED && groups[group].iter().all(|&member| self.can_fuse(member, node))
            };
            let group = iter::from_fn(|| candidates.pop()).find(follows).filter(fits).unwrap_or(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(node);
            self.tie(node, group, &mut neighbours);
        }
        groups
    }

    /// Finds what each group must wait for. Latest first, so that edges which others imply are left out.
    pub fn link(&self, groups: Vec<Vec<usize>>) -> Vec<Step> {
        let (mut steps, mut ancestors, mut tied) = (Vec::<Step>::new(), Vec::<Bits>::new(), Tied::default());
        for members in groups {
            let (mut candidates, mut waits_for, mut reached) = (Bits::default(), Vec::new(), Bits::default());
            members.iter().for_each(|&member| self.find_awaited(member, &tied, &mut candidates));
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
            members.iter().for_each(|&member| self.tie(member, steps.len(), &mut tied));
            ancestors.push(reached);
            steps.push(Step { members, waits_for });
        }
        steps
    }
}

/// Something by which one node finds those that it may have to follow.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie<'a> {
    Uses(u64),
    Writes(u64),
    Is(usize),
    Named(&'a str),
    Runs(TypeId),
}

/// The nodes, or the groups, that have each tie. It spares planning a look at every pair.
#[derive(Default)]
struct Tied<'a>(HashMap<Tie<'a>, Bits>);

impl<'a> Tied<'a> {
    fn add(&mut self, tie: Tie<'a>, holder: usize) {
        self.0.entry(tie).or_default().insert(holder);
    }

    fn find(&self, tie: Tie<'a>, holders: &mut Bits) {
        if let Some(tied) = self.0.get(&tie) {
            holders.add(tied);
        }
    }
}

fn explicit_order<'a>(nodes: &'a [Node]) -> Result<Vec<Vec<usize>>, ScheduleError> {
    let (mut tied, mut explicit) = (Tied::default(), vec![Bits::default(); nodes.len()]);
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_system()) {
        node.sets.iter().for_each(|set| tied.add(Tie::Named(set), index));
        for tie in [Tie::Named(&node.name), Tie::Named(node.function.1), Tie::Runs(node.function.0)] {
            tied.add(tie, index);
        }
    }
    for (index, node) in nodes.iter().enumerate() {
        let resolve = |target: &'a Target| {
            let (tie, name) = match target {
                Target::Function(function, name) => (Tie::Runs(*function), *name),
                Target::Name(name) => (Tie::Named(name), name.as_str()),
            };
            let unknown = || ScheduleError::UnknownName { system: node.name.clone(), name: name.into() };
            tied.0.get(&tie).ok_or_else(unknown)
        };
        node.chained_after.iter().for_each(|&earlier| explicit[index].insert(earlier));
        for target in &node.after {
            explicit[index].add(resolve(target)?);
        }
        for target in &node.before {
            resolve(target)?.to_vec().iter().for_each(|&later| explicit[later].insert(index));
        }
    }
    Ok(explicit.iter().map(Bits::to_vec).collect())
}
