use crate::{MAX_ENTITIES, Role};
use ecs_runtime::prelude::*;
use std::fmt;

/// Why a call on a [`Game`](crate::Game) failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum GameError {
    /// A map can't be generated with this many entities.
    EntityCount(u32),
    /// A map's size is not a positive number.
    MapSize(f32),
    /// The file is a saved world, but not one of this game.
    NotAGame,
    /// No handler is registered for this ship's role.
    UnknownRole(Entity, Role),
    /// The ship has no autopilot to be handed back to.
    NoAutopilot(Entity),
    /// An entity is gone, or lacks a component.
    World(WorldError),
    /// A system failed.
    Schedule(ScheduleError),
    /// A save or a scene could not be read or written.
    Save(SaveError),
}

impl fmt::Display for GameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EntityCount(count) => {
                write!(f, "the space game takes at most {MAX_ENTITIES} entities, not {count}")
            }
            Self::MapSize(size) => write!(f, "the map's size must be a positive number, not {size}"),
            Self::NotAGame => f.write_str("this save has no `map` or no `statistics`; load one made by `Game::save`"),
            Self::UnknownRole(ship, role) => {
                write!(
                    f,
                    "entity {ship} has the role `{role:.100}`, which has no handler; add one with `register_role`"
                )
            }
            Self::NoAutopilot(ship) => {
                write!(f, "entity {ship} has no autopilot to go back to; hand back only what `take_over` took")
            }
            Self::World(error) => error.fmt(f),
            Self::Schedule(error) => error.fmt(f),
            Self::Save(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for GameError {}

impl From<WorldError> for GameError {
    fn from(error: WorldError) -> Self {
        Self::World(error)
    }
}

impl From<ScheduleError> for GameError {
    fn from(error: ScheduleError) -> Self {
        Self::Schedule(error)
    }
}

impl From<SaveError> for GameError {
    fn from(error: SaveError) -> Self {
        Self::Save(error)
    }
}
