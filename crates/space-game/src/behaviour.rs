//! The vocabulary of decisions. A role is a name and a pure function from [`Context`] to [`Decision`].

use crate::{Contact, Controls, Position};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;

/// Makes a ship fly itself.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[require(Controls)]
pub struct Autonomous {
    /// Names the [`Handler`] that decides the next three fields in each tick.
    pub role: Role,
    /// What it is doing.
    #[serde(default)]
    pub state: State,
    /// What it is doing that to.
    #[serde(default)]
    pub target: Option<Entity>,
    /// Whether it shoots at the nearest hostile.
    #[serde(default)]
    pub should_fire: bool,
    /// How bold it is.
    #[serde(default)]
    pub config: AutonomousConfig,
}

impl Autonomous {
    /// Idle until its first decision, with the default ranges.
    pub fn new(role: Role) -> Self {
        Self { role, state: State::Idle, target: None, should_fire: false, config: AutonomousConfig::default() }
    }
}

/// The ranges that an autopilot works with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AutonomousConfig {
    /// It ignores hostiles beyond this, even if its detector sees them.
    pub detection_range: f32,
    /// It holds its fire beyond this.
    pub weapon_range: f32,
}

impl Default for AutonomousConfig {
    fn default() -> Self {
        Self { detection_range: 400.0, weapon_range: 240.0 }
    }
}

/// The name of a [`Handler`]. Saves hold the name, so they stay valid as roles are added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role(Cow<'static, str>);

impl Role {
    /// A role for [`Game::register_role`](crate::Game::register_role).
    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// How a ship flies with respect to its target. With no target, it stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum State {
    /// Stops.
    #[default]
    Idle,
    /// Roams the space around it.
    Patrol,
    /// Closes to within weapon range.
    Attack,
    /// Flies straight away from it.
    Flee,
    /// Stays near it.
    Follow,
    /// Comes near enough to drill.
    Mine,
    /// Comes near enough to trade and be repaired.
    Dock,
}

/// All that a [`Handler`] knows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Context {
    /// Where the ship is.
    pub position: Position,
    /// From 0 to 1. It is 1 for what can't be damaged.
    pub health_fraction: f32,
    /// How full the hold is, from 0 to 1. It is 0 with no hold.
    pub cargo_fraction: f32,
    /// The state of its last decision.
    pub state: State,
    /// Its ranges.
    pub config: AutonomousConfig,
    /// The nearest target of another faction, within `config.detection_range`.
    pub nearest_hostile: Option<Contact>,
    /// The nearest ship of its own faction that has a hold.
    pub nearest_freighter: Option<Contact>,
    /// The nearest asteroid.
    pub nearest_asteroid: Option<Contact>,
    /// Its station.
    pub home: Option<Contact>,
    /// Where its station trades.
    pub market: Option<Contact>,
}

impl Context {
    /// Whether the nearest hostile is within weapon range.
    pub fn hostile_in_range(&self) -> bool {
        self.nearest_hostile.is_some_and(|hostile| hostile.distance <= self.config.weapon_range)
    }
}

/// What a [`Handler`] answers. The default is to stop and hold fire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// How to fly.
    pub state: State,
    /// With respect to what.
    pub target: Option<Entity>,
    /// Whether to shoot at the nearest hostile, if the ship has a weapon.
    pub fire: bool,
}

impl Decision {
    /// Flies with respect to `target`, and holds fire.
    pub fn new(state: State, target: Option<Contact>) -> Self {
        Self { state, target: target.map(|contact| contact.entity), fire: false }
    }

    /// The same course, shooting or not.
    #[must_use]
    pub fn firing(self, fire: bool) -> Self {
        Self { fire, ..self }
    }
}

/// The mind of a role. It is a plain function, so it has no state that a rollback could miss.
pub type Handler = fn(&Context) -> Decision;

/// The handler of each role. They are code and not state, so snapshots and saves leave them out.
#[derive(Resource)]
#[resource(transient)]
pub struct Handlers(Vec<(Role, Handler)>);

impl Handlers {
    pub fn new(handlers: impl Into<Vec<(Role, Handler)>>) -> Self {
        Self(handlers.into())
    }

    pub fn insert(&mut self, role: Role, handler: Handler) {
        self.0.retain(|(known, _)| *known != role);
        self.0.push((role, handler));
    }

    pub fn get(&self, role: &Role) -> Option<Handler> {
        self.0.iter().find(|(known, _)| known == role).map(|&(_, handler)| handler)
    }
}
