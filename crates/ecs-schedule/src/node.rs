//! `Node`: all that the planner knows of one system or run condition.

use crate::param::Needs;
use ecs_core::raw::Access;
use std::any::TypeId;

/// What sort of node this is.
#[derive(Clone)]
pub(crate) enum Kind {
    /// A function of system parameters, or an `each` system that runs in one piece.
    Function,
    /// An `each` system that can be split, with the access of `RowSystem::row_state` and of `RowSystem::shared_states`.
    Each { row: Access, shared: Access },
    /// A function of `&mut World`.
    Exclusive,
    /// A function passed to `run_if`.
    Condition,
    /// A `system_set`, whose name is the first of its `sets`. It never runs. It brings `sets::expand` along, which a
    /// program without sets so needn't compile.
    Set(fn(&[Node]) -> Vec<Node>),
}

/// The argument of `before` or `after`, not yet resolved to nodes.
#[derive(Clone)]
pub enum OrderTarget {
    Function(TypeId, &'static str),
    Name(String),
}

/// The description of a system or a run condition. Nodes refer to one another by index in `Systems::nodes`.
#[derive(Clone)]
pub(crate) struct Node {
    pub name: String,
    /// The type and the full path of the function.
    pub function: (TypeId, &'static str),
    pub kind: Kind,
    /// The access of all parameters together.
    pub access: Access,
    /// What the parameters would borrow twice at once. `Planner::new` refuses a node that has this.
    pub own_conflict: Option<String>,
    pub has_commands: bool,
    pub needs: Needs,
    /// Whether the system must run on the thread that runs the schedule.
    pub is_main_thread: bool,
    pub sets: Vec<String>,
    pub before: Vec<OrderTarget>,
    pub after: Vec<OrderTarget>,
    /// The systems that `chain` puts directly before this one.
    pub chained_after: Vec<usize>,
    /// For a system, all its run conditions. Empty for a condition.
    pub conditions: Vec<usize>,
}

impl Node {
    pub fn is_system(&self) -> bool {
        !matches!(self.kind, Kind::Condition | Kind::Set(_))
    }

    pub fn is_condition(&self) -> bool {
        matches!(self.kind, Kind::Condition)
    }
}
