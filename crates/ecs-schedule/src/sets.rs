//! `system_set`, and `expand`, which passes what is said of a set on to its members.

use crate::config::sealed::IntoSystems;
use crate::label::sealed::Label;
use crate::node::{Kind, Node, OrderTarget};
use crate::system::Body;
use crate::system_list::Systems;
use std::collections::BTreeMap;

/// Stands, wherever systems do, for all members of the set `name`: those added earlier or later, or none.
///
/// So one module can order sets and give them conditions, and others fill them with `in_set`. An order holds across an
/// empty set, and a set can be in another.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Resource)] struct Level;
/// # fn read_keys() {} fn steer() {}
/// let mut schedule = Schedule::new();
/// schedule.add_systems((system_set("input"), system_set("play").run_if(resource_exists::<Level>)).chain());
/// schedule.add_systems(steer.in_set("play")).add_systems(read_keys.in_set("input"));
/// schedule.run(&mut World::new())?;
/// assert!(schedule.timings().iter().map(|(name, _)| *name).eq(["read_keys", "steer"]));
/// # Ok::<(), ScheduleError>(())
/// ```
pub fn system_set(name: impl Into<String>) -> SystemSet {
    SystemSet(name.into())
}

/// The result of [`system_set`].
#[derive(Clone, Debug)]
#[must_use = "add it to a schedule"]
pub struct SystemSet(String);

impl IntoSystems<()> for SystemSet {
    #[inline]
    fn build(self) -> Systems {
        Systems::one::<Self>(Body::None, Kind::Set(expand))
            .for_each(|node| (node.name, node.sets) = (self.0.clone(), vec![self.0.clone()]))
    }
}

impl Label<()> for SystemSet {
    #[inline]
    fn target(self) -> OrderTarget {
        OrderTarget::Name(self.0)
    }
}

/// A copy of `nodes` in which each member of a set has the sets, the order and the conditions of every `Kind::Set` of
/// that name. A `Kind::Set` counts as a member of its own set, so that an order holds across a set without systems.
#[inline]
fn expand(nodes: &[Node]) -> Vec<Node> {
    let mut by_name = BTreeMap::<&str, SetNodes>::new();
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| matches!(node.kind, Kind::Set(_))) {
        by_name.entry(&node.sets[0]).or_default().declarations.push(index);
    }
    let mut expanded = nodes.to_vec();
    for (index, member) in expanded.iter_mut().enumerate() {
        // `member.sets` grows while it is walked, by the sets that its sets are in.
        let mut next = 0;
        while let Some(name) = member.sets.get(next) {
            next += 1;
            let Some(set) = by_name.get_mut(name.as_str()) else { continue };
            set.members.push(index);
            for declared in set.declarations.iter().filter(|&&other| other != index).map(|&other| &nodes[other]) {
                let outer = Vec::from_iter(declared.sets.iter().filter(|outer| !member.sets.contains(outer)).cloned());
                member.sets.extend(outer);
                member.before.extend_from_slice(&declared.before);
                member.after.extend_from_slice(&declared.after);
                member.chained_after.extend_from_slice(&declared.chained_after);
                member.conditions.extend_from_slice(&declared.conditions);
            }
        }
        member.conditions.sort_unstable();
        member.conditions.dedup();
    }
    for node in &mut expanded {
        for earlier in node.chained_after.clone() {
            if let Kind::Set(_) = nodes[earlier].kind {
                node.chained_after.extend_from_slice(&by_name[nodes[earlier].sets[0].as_str()].members);
            }
        }
    }
    expanded
}

/// The nodes of one set.
#[derive(Default)]
struct SetNodes {
    /// Each `Kind::Set` of this name.
    declarations: Vec<usize>,
    members: Vec<usize>,
}
