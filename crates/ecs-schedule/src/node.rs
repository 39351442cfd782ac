//! `Node`: all that the planner knows of one system or run condition.

use ecs_core::raw::Access;
use std::any::TypeId;

#[derive(Clone)]
pub(crate) enum Kind {
    Function,
    /// An `each` system, with the access of its own row and that of its other parameters.
    Each {
        row: Access,
        shared: Access,
    },
    Exclusive,
    Condition,
}

/// What a system is ordered against.
#[derive(Clone)]
pub enum OrderTarget {
    Function(TypeId, &'static str),
    Name(String),
}

/// All that planning knows of a system or a condition. Others are known by their place in the list.
pub(crate) struct Node {
    pub name: String,
    pub function: (TypeId, &'static str),
    pub kind: Kind,
    pub access: Access,
    pub own_conflict: Option<String>,
    pub has_commands: bool,
    pub buffers_events: bool,
    pub sets: Vec<String>,
    pub before: Vec<OrderTarget>,
    pub after: Vec<OrderTarget>,
    pub chained_after: Vec<usize>,
    /// For a system, all its conditions. For a condition, empty.
    pub conditions: Vec<usize>,
    /// For a condition, the others that guard every system that it does.
    pub co_conditions: Vec<usize>,
}

impl Node {
    pub fn is_system(&self) -> bool {
        !matches!(self.kind, Kind::Condition)
    }
}
