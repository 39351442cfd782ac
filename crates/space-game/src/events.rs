//! How systems tell each other what happened. Each event is read or observed in the tick that it happens in.

use crate::{Faction, Position, Weapon};
use ecs_runtime::prelude::*;

/// A weapon fired.
pub struct Shot {
    pub muzzle: Position,
    pub faction: Faction,
    pub weapon: Weapon,
}

/// Triggered on something solid that a projectile struck.
pub struct Hit {
    pub damage: f32,
}

/// Triggered on something that lost the last of its health.
pub struct Destroyed;

/// A ship touched a pod of ore.
pub struct Scooped {
    pub ship: Entity,
    pub pod: Entity,
}

/// A drill bit into an asteroid.
pub struct Drilled {
    pub ship: Entity,
    pub asteroid: Entity,
}

/// This much ore went from an asteroid into a hold.
pub struct Mined(pub u32);

/// A ship is alongside its home, or the market that its home trades with.
pub struct Docked {
    pub ship: Entity,
    pub home: Entity,
    pub port: Port,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Port {
    Home,
    Market,
}

/// A ship sold its cargo.
pub struct Traded;

/// A shipyard finished a ship.
pub struct Launched;
