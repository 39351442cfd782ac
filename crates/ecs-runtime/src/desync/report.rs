//! `Desync` and `CheckError`.

use ecs_core::{Entity, World, WorldError};
use ecs_save::{Diff, Difference, SaveError};
use ecs_schedule::{Probed, ScheduleError};
use std::error::Error;
use std::fmt;

/// How many differences a `Desync` prints.
const SHOWN: usize = 5;

/// A point in a tick at which the world is looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    Before,
    /// A schedule is about to run its first system.
    Start,
    System(String),
    Commands(String),
    After,
}

impl From<Probed<'_>> for Moment {
    fn from(probed: Probed<'_>) -> Self {
        match probed {
            Probed::Start => Self::Start,
            Probed::System(name) => Self::System(name.into()),
            Probed::Commands(name) => Self::Commands(name.into()),
        }
    }
}

/// What a system has put out that is not in the world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Output {
    /// With their name in the registry.
    Events(String),
    /// The ids that a `Spawner` has given out.
    Spawns,
}

/// Where two plays of one tick first differed. It prints the system, and for the first few differences the entity, the
/// component, the field and both values.
///
/// The world `a` is that of the first play, or of the runtime on which `tick_beside` was called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Desync {
    /// Where an output differed, if that came before `moment`.
    origin: Option<(Moment, Output)>,
    /// Where the worlds first differed. `None` if they ended equal.
    moment: Option<Moment>,
    diff: Diff,
    /// The first differences as text, with their entities' names.
    shown: Vec<String>,
}

impl Desync {
    pub(super) fn of_worlds(origin: Option<(Moment, Output)>, moment: Moment, diff: Diff, world: &World) -> Self {
        let shown = diff.iter().take(SHOWN).map(|difference| world.with_names(&format!("{difference:#}"))).collect();
        Self { origin, moment: Some(moment), diff, shown }
    }

    pub(super) fn of_output(origin: (Moment, Output)) -> Self {
        Self { origin: Some(origin), moment: None, diff: Diff::default(), shown: Vec::new() }
    }

    /// The name of the first system whose writes, commands or registered events differed. It is empty if no system is
    /// the cause, as when the worlds differed before the tick.
    pub fn system(&self) -> &str {
        match self.origin.as_ref().map(|(moment, _)| moment).or(self.moment.as_ref()) {
            Some(Moment::System(name) | Moment::Commands(name)) => name,
            _ => "",
        }
    }

    /// The first entity that differed. `None` if only events, resources, ids yet to come or the order of an index did.
    pub fn entity(&self) -> Option<Entity> {
        self.diff.iter().find_map(|difference| match *difference {
            Difference::OnlyInA { entity, .. }
            | Difference::OnlyInB { entity, .. }
            | Difference::Component { entity, .. }
            | Difference::RowOrder { a: entity, .. } => Some(entity),
            _ => None,
        })
    }

    /// All that differed between the worlds when they first did.
    pub fn diff(&self) -> &Diff {
        &self.diff
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Before => write!(f, "before the tick"),
            Self::Start => write!(f, "after a change of state, or the observers of waiting triggers"),
            Self::System(name) => write!(f, "after the system `{name}`"),
            Self::Commands(name) => write!(f, "after the commands of `{name}`, with their hooks and observers"),
            Self::After => write!(f, "at the end of the tick"),
        }
    }
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some((moment, Output::Events(name))) => write!(f, "the events `{name}` differ {moment}")?,
            Some((moment, Output::Spawns)) => write!(f, "the numbers of spawns differ {moment}")?,
            None => {}
        }
        let Some(moment) = &self.moment else { return Ok(()) };
        write!(f, "{}the worlds differ {moment}", if self.origin.is_some() { ", and then " } else { "" })?;
        self.shown.iter().try_for_each(|difference| write!(f, "\n  {difference}"))?;
        match self.diff.len() {
            0 => write!(f, "\n  they have other empty tables, which decide the order of later rows"),
            len if len > SHOWN => write!(f, "\n  and {} more", len - SHOWN),
            _ => Ok(()),
        }
    }
}

impl Error for Desync {}

/// Why [`Runtime::tick_checked`](crate::Runtime::tick_checked) or `tick_beside` failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum CheckError {
    /// The tick failed as [`Runtime::tick`](crate::Runtime::tick) does, and no desync was found.
    Tick(ScheduleError),
    /// The world has something that the registry can't hash.
    Save(SaveError),
    /// The world has something that can't be cloned.
    World(WorldError),
}

impl fmt::Display for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tick(error) => error.fmt(f),
            Self::Save(error) => error.fmt(f),
            Self::World(error) => error.fmt(f),
        }
    }
}

impl Error for CheckError {}

impl From<ScheduleError> for CheckError {
    fn from(error: ScheduleError) -> Self {
        Self::Tick(error)
    }
}

impl From<SaveError> for CheckError {
    fn from(error: SaveError) -> Self {
        Self::Save(error)
    }
}

impl From<WorldError> for CheckError {
    fn from(error: WorldError) -> Self {
        Self::World(error)
    }
}
