//! `ScheduleError` and `SystemError`: why a plan is invalid, or which systems failed.

use ecs_core::{World, WorldError};
use std::{fmt, mem};

/// How many failures the text of `ScheduleError::Failed` lists. The rest are counted.
const MAX_SHOWN: usize = 20;

/// Why a schedule didn't run, or what went wrong while it did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ScheduleError {
    /// Each of these systems must run before the next, and the last before the first. Nothing ran.
    Cycle { systems: Vec<String> },
    /// `system` is ordered against something that isn't in the schedule. Nothing ran.
    UnknownName { system: String, name: String },
    /// The parameters of `system` would borrow `subject` twice at once. Nothing ran.
    SelfConflict { system: String, subject: String },
    /// `system` was added as an observer, but doesn't take exactly one `On`. Nothing ran.
    MissingOn { system: String },
    /// `system` takes an `On`, but wasn't added as an observer. Nothing ran.
    StrayOn { system: String },
    /// A runtime has enter or exit systems for a `state` that was never added. Nothing ran.
    UnknownState { state: &'static str },
    /// These systems failed, in plan order. All the others ran. Of one system's failed commands, ten are listed and
    /// the rest counted.
    Failed(Vec<SystemError>),
}

/// One failure of one system: an error it returned, a resource it lacked, or a command that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SystemError {
    /// The system's name.
    pub system: String,
    /// The text of the error, with the `Name` of each entity that it mentions.
    pub message: String,
}

/// The failure of `system`, with the names that entities have in `world`.
#[cold]
pub fn system_error(system: &str, message: &str, world: &World) -> SystemError {
    SystemError { system: system.into(), message: world.with_names(message) }
}

impl fmt::Display for SystemError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "system `{}` failed: {}", self.system, self.message)
    }
}

impl fmt::Display for ScheduleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cycle { systems } => {
                f.write_str("systems are ordered in a cycle: ")?;
                systems.iter().try_for_each(|system| write!(f, "`{system}` -> "))?;
                write!(f, "`{}`; remove one `before`, `after` or `chain`", systems.first().map_or("", String::as_str))
            }
            Self::UnknownName { system, name } => write!(
                f,
                "system `{system}` is ordered against `{name}`, which is no system or set of this schedule; \
                 add it, or correct the name"
            ),
            Self::SelfConflict { system, subject } => write!(
                f,
                "system `{system}` conflicts with itself over {subject}; take it once, keep the queries apart with \
                 `With` and `Without` of a component that is neither sparse nor transient, or put the parameters in \
                 a `ParamSet`. A `Via` can't read what its function writes: use a `Tree`, or write to a second \
                 component. An `EntityRef` reads every component, and `Added` and `Changed` read theirs"
            ),
            Self::MissingOn { system } => write!(
                f,
                "observer `{system}` must take exactly one `On<E>`; make that its first parameter, or add it as an \
                 ordinary system"
            ),
            Self::StrayOn { system } => {
                write!(f, "system `{system}` takes `On<E>`, which only an observer gets; add it with `observe`")
            }
            Self::UnknownState { state } => WorldError::UnknownState { state }.fmt(f),
            Self::Failed(errors) => {
                let mut separator = "";
                let (shown, rest) = errors.split_at(errors.len().min(MAX_SHOWN));
                shown.iter().try_for_each(|error| write!(f, "{}{error}", mem::replace(&mut separator, "\n")))?;
                if rest.is_empty() { Ok(()) } else { write!(f, "\nand {} more failures", rest.len()) }
            }
        }
    }
}

impl std::error::Error for SystemError {}
impl std::error::Error for ScheduleError {}
