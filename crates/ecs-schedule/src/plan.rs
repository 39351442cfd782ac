//! From systems to the order in which they run. It depends on nothing else: no world, no timing.

use crate::ScheduleError;
use crate::bits::Bits;
use crate::config::{Kind, Node, Target};
use ecs_core::raw::Access;
use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::{iter, mem};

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
        let mut round: Vec<usize> = walk.into_iter().skip_while(|&visited| visited != system).collect();
        round.reverse();
        let first = (0..round.len()).min_by_key(|&place| round[place]).unwrap_or(0);
        round.rotate_left(first);
        ScheduleError::Cycle { systems: round.into_iter().map(|system| self.nodes[system].name.clone()).collect() }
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

    /// All that `node` may have to wait for, and all by which later ones may have to wait for it.
    fn ties(&self, node: usize) -> (Vec<Tie>, Vec<Tie>) {
        let used = || self.access[node].hashes().map(Tie::Uses);
        let earlier = self.explicit[node].iter().chain(&self.nodes[node].conditions).copied().map(Tie::Is);
        (used().chain(earlier).collect(), used().chain([Tie::Is(node)]).collect())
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
            let (awaited, own) = self.ties(node);
            let mut candidates = neighbours.find(&awaited);
            let follows = |&group: &usize| groups[group].iter().any(|&member| self.must_follow(member, node));
            let fits = |&group: &usize| {
                groups[group].len() < MAX_FUSED && groups[group].iter().all(|&member| self.can_fuse(member, node))
            };
            let group = iter::from_fn(|| candidates.pop()).find(follows).filter(fits).unwrap_or(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(node);
            neighbours.add(group, own);
        }
        groups
    }

    /// Finds what each group must wait for. Latest first, so that edges which others imply are left out.
    pub fn link(&self, groups: Vec<Vec<usize>>) -> Vec<Step> {
        let (mut steps, mut ancestors, mut tied) = (Vec::<Step>::new(), Vec::<Bits>::new(), Tied::default());
        for members in groups {
            let (awaited, own): (Vec<_>, Vec<_>) = members.iter().map(|&member| self.ties(member)).unzip();
            let (mut candidates, mut waits_for, mut reached) =
                (tied.find(&awaited.concat()), Vec::new(), Bits::default());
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
            tied.add(steps.len(), own.concat());
            ancestors.push(reached);
            steps.push(Step { members, waits_for });
        }
        steps
    }
}

/// Something that one node must have in common with another to follow it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie {
    Uses(u64),
    Is(usize),
}

/// The groups that have each tie. It spares planning a look at every pair.
#[derive(Default)]
struct Tied(HashMap<Tie, Bits>);

impl Tied {
    fn add(&mut self, group: usize, ties: Vec<Tie>) {
        ties.into_iter().for_each(|tie| self.0.entry(tie).or_default().insert(group));
    }

    fn find(&self, ties: &[Tie]) -> Bits {
        let mut groups = Bits::default();
        ties.iter().filter_map(|tie| self.0.get(tie)).for_each(|tied| groups.add(tied));
        groups
    }
}

fn explicit_order(nodes: &[Node]) -> Result<Vec<Vec<usize>>, ScheduleError> {
    let (mut by_name, mut by_function) = (HashMap::<&str, Vec<usize>>::new(), HashMap::<TypeId, Vec<usize>>::new());
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_system()) {
        by_function.entry(node.function.0).or_default().push(index);
        let names = node.sets.iter().map(String::as_str).chain([node.name.as_str(), node.function.1]);
        names.for_each(|name| by_name.entry(name).or_default().push(index));
    }
    let mut explicit: Vec<Vec<usize>> = nodes.iter().map(|node| node.chained_after.clone()).collect();
    for (index, node) in nodes.iter().enumerate() {
        let resolve = |target: &Target| {
            let (found, name) = match target {
                Target::Function(function, name) => (by_function.get(function), *name),
                Target::Name(name) => (by_name.get(name.as_str()), name.as_str()),
            };
            found.ok_or_else(|| ScheduleError::UnknownName { system: node.name.clone(), name: name.into() })
        };
        for target in &node.after {
            explicit[index].extend(resolve(target)?);
        }
        for target in &node.before {
            resolve(target)?.iter().for_each(|&later| explicit[later].push(index));
        }
    }
    for earlier in &mut explicit {
        *earlier = BinaryHeap::from(mem::take(earlier)).into_sorted_vec();
        earlier.dedup();
    }
    Ok(explicit)
}
