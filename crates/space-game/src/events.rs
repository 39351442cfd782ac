//! How systems tell each other what happened. Each event is read in the tick that wrote it.

use crate::{Faction, Position, Weapon};
use ecs_runtime::prelude::*;

/// A weapon fired.
pub struct Shot {
    pub muzzle: Position,
    pub faction: Faction,
    pub weapon: Weapon,
}

/// A projectile struck something solid.
pub struct Impact {
    pub projectile: Entity,
    pub target: Entity,
    pub damage: f32,
}

/// Something lost health.
pub struct Damaged;

/// Something lost the last of its health. It keeps its components until the end of the tick.
pub struct Destroyed(pub Entity);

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
