//! `PlanGraph`: the plan as nodes and edges, for people and tools.

use crate::error::ScheduleError;
use crate::node::{Kind, Node};
use crate::plan::{Planner, with_sets};
use ecs_core::raw::Access;

/// What [`Schedule::plan`](crate::Schedule::plan) returns.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PlanGraph {
    /// In plan order, so the systems among them are in the order of [`Schedule::timings`](crate::Schedule::timings).
    pub nodes: Vec<PlanNode>,
    /// Ordered by [`to`](PlanEdge::to). An edge that others imply is left out.
    pub edges: Vec<PlanEdge>,
}

/// One part of a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanNode {
    /// The name of the system or the condition, or "apply commands".
    pub name: String,
    /// What sort of node it is.
    pub kind: PlanNodeKind,
    /// For a fused system, the index of the first node of its group.
    pub fused: Option<usize>,
    /// What its parameters borrow.
    pub access: Access,
    has_commands: bool,
    /// Its index in `Systems::nodes`, or for `ApplyCommands` that of the segment before it.
    pub(crate) number: usize,
}

/// The sorts of [`PlanNode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanNodeKind {
    /// A system that may overlap with others.
    System,
    /// A system that takes `&mut World`.
    Exclusive,
    /// A run condition.
    Condition,
    /// A point within the run at which commands apply.
    ApplyCommands,
}

/// Says that one node waits for another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlanEdge {
    /// The index of the earlier node.
    pub from: usize,
    /// The index of the node that waits.
    pub to: usize,
    /// Why, in words.
    pub reason: String,
}

impl PlanGraph {
    #[inline]
    pub(crate) fn of(nodes: &[Node]) -> Result<Self, ScheduleError> {
        let (nodes, mut graph) = (&*with_sets(nodes), Self::default());
        let mut planner = Planner::new(nodes)?;
        let segments = planner.segments()?;
        let mut group_of = vec![None; nodes.len()];
        for (number, segment) in segments.iter().enumerate() {
            let first = graph.nodes.len();
            for step in segment.steps.iter().filter(|step| step.members.len() > 1) {
                let group = segment.nodes.iter().position(|&node| node == step.members[0]).map(|place| first + place);
                step.members.iter().for_each(|&member| group_of[member] = group);
            }
            graph.nodes.extend(segment.nodes.iter().map(|&node| PlanNode::of(&nodes[node], node, group_of[node])));

            let steps = planner.link(segment.nodes.iter().map(|&node| vec![node]).collect());
            let mut is_last = vec![true; steps.len()];
            for ((step, &later), to) in steps.iter().zip(&segment.nodes).zip(first..) {
                for &place in step.waits_for.iter().rev() {
                    is_last[place] = false;
                    let reason = planner.reason(segment.nodes[place], later);
                    graph.edges.push(PlanEdge { from: first + place, to, reason });
                }
                if number > 0 && step.waits_for.is_empty() {
                    let previous = &segments[number - 1].nodes;
                    let reason = if matches!(nodes[later].kind, Kind::Exclusive) {
                        "exclusive".to_string()
                    } else if let Some(&earlier) = previous.iter().find(|&&earlier| planner.is_ordered(earlier, later))
                    {
                        format!("ordered after {}", nodes[earlier].name)
                    } else {
                        "later in the plan".to_string()
                    };
                    graph.edges.push(PlanEdge { from: first - 1, to, reason });
                }
            }
            if number + 1 < segments.len() {
                let to = graph.nodes.len();
                for from in (first..to).filter(|from| is_last[from - first]) {
                    let reason = if graph.nodes[from].has_commands { "commands" } else { "earlier in the plan" };
                    graph.edges.push(PlanEdge { from, to, reason: reason.into() });
                }
                graph.nodes.push(PlanNode::apply_commands(number));
            }
        }
        Ok(graph)
    }
}

impl PlanNode {
    #[inline]
    fn of(node: &Node, number: usize, fused: Option<usize>) -> Self {
        let kind = match node.kind {
            Kind::Condition => PlanNodeKind::Condition,
            Kind::Exclusive => PlanNodeKind::Exclusive,
            _ => PlanNodeKind::System,
        };
        let (name, access) = (node.name.clone(), node.access.clone());
        Self { name, kind, fused, access, has_commands: node.has_commands, number }
    }

    #[inline]
    fn apply_commands(number: usize) -> Self {
        let (name, kind) = ("apply commands".into(), PlanNodeKind::ApplyCommands);
        Self { name, kind, fused: None, access: Access::default(), has_commands: false, number }
    }
}
