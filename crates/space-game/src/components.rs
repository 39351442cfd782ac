//! What things are made of. Lengths are in map units, angles in radians, and rates per second.

use crate::Autonomous;
use bytemuck::{Pod, Zeroable};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// Where a thing is. It is plain floats, so a renderer can read a column of them as it lies in memory.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Position {
    /// From the left edge of the map.
    pub x: f32,
    /// From the top edge of the map.
    pub y: f32,
    /// 0 points along x, and a quarter turn along y.
    pub rotation: f32,
}

/// How [`Position`] changes in a second.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Velocity {
    /// The change of `x`.
    pub dx: f32,
    /// The change of `y`.
    pub dy: f32,
    /// The change of `rotation`.
    pub d_rotation: f32,
}

/// The circle that a thing takes up.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Collider {
    /// Around its [`Position`].
    pub radius: f32,
}

/// Makes a thing a target. Whatever has none is indestructible.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// It is destroyed at 0.
    pub current: f32,
    /// What repairs restore.
    pub max: f32,
}

impl Health {
    /// Undamaged.
    pub const fn full(max: f32) -> Self {
        Self { current: max, max }
    }
}

/// A side. Any two that differ are hostile.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faction(pub u8);

/// Fills in [`Contacts`], six times a second.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[require(Contacts)]
pub struct Detector {
    /// How far away it sees a signature of 1.
    pub range: f32,
}

/// Lets a [`Detector`] see a thing.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detectable {
    /// The share of a detector's range within which it is seen, from 0 to 1.
    pub signature: f32,
}

/// Something that a scan found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    /// It may have been destroyed since.
    pub entity: Entity,
    /// To its surface.
    pub distance: f32,
}

/// The result of the last scan.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contacts {
    /// The nearest target of another faction.
    pub hostile: Option<Contact>,
    /// The nearest ship of the same faction that has [`Cargo`].
    pub freighter: Option<Contact>,
    /// The nearest asteroid.
    pub asteroid: Option<Contact>,
    /// The ship's [`Home`], at any distance.
    pub home: Option<Contact>,
    /// Where its home trades, at any distance.
    pub market: Option<Contact>,
}

/// What the pilot asks of the ship, be it a player or the autopilot.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// From 0 to 1.
    pub thrust: f32,
    /// From -1 to 1.
    pub turn: f32,
    /// The turret's angle from the nose.
    pub aim: f32,
    /// Whether the trigger is held.
    pub fire: bool,
}

/// Turns [`Controls`] into [`Velocity`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[require(Controls, Velocity)]
pub struct Engine {
    /// At full thrust.
    pub speed: f32,
    /// At full turn.
    pub turn_rate: f32,
}

/// A turret.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[require(Controls)]
pub struct Weapon {
    /// The health that one hit takes.
    pub damage: f32,
    /// Of its projectiles.
    pub speed: f32,
    /// How far they fly.
    pub range: f32,
    /// The ticks between shots.
    pub reload: u32,
    /// The ticks until it can fire again.
    pub cooldown: u32,
}

/// A hold. Its ship scoops up loose [`Ore`], loads at home and sells at the market.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cargo {
    /// What it holds.
    pub ore: u32,
    /// The most that it holds.
    pub capacity: u32,
}

impl Cargo {
    /// With no ore.
    pub const fn empty(capacity: u32) -> Self {
        Self { ore: 0, capacity }
    }

    /// Moves as much of `source` as fits into the hold, but no more than `limit`, and returns the amount.
    pub(crate) fn load(&mut self, source: &mut u32, limit: u32) -> u32 {
        let amount = self.capacity.saturating_sub(self.ore).min(*source).min(limit);
        *source -= amount;
        self.ore += amount;
        amount
    }
}

/// Fills a ship's [`Cargo`] from the nearest asteroid. Such a ship unloads at home, where others load.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drill {
    /// How near the asteroid's surface must be.
    pub reach: f32,
}

/// The [`Station`] that repairs a ship, trades with it, and replaces it when it is lost.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Home(pub Entity);

/// The keys that a player holds down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Full speed ahead.
    pub thrust: bool,
    /// Lowers the rotation.
    pub left: bool,
    /// Raises the rotation.
    pub right: bool,
    /// Shoots straight ahead.
    pub fire: bool,
}

/// Takes the place of [`Autonomous`] on a ship that a player flies.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlayerControlled {
    /// Whose ship it is.
    pub player: u8,
    /// What they are pressing.
    pub input: Input,
    /// The autopilot that gets the ship back.
    pub relieved: Option<Autonomous>,
}

/// A ship, by the blueprint that a [`Shipyard`] replaces it with. What it does is up to its other components.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Detector = Detector { range: 450.0 }, Detectable = Detectable { signature: 1.0 })]
pub enum Ship {
    /// Fast and armed.
    Fighter,
    /// Tough and armed.
    Escort,
    /// Has a large hold.
    Merchant,
    /// Has a drill and a small hold.
    Miner,
}

/// A faction's base.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Shipyard, Collider = Collider { radius: 48.0 }, Detector = Detector { range: 450.0 })]
#[require(Engine = Engine { speed: 0.0, turn_rate: 1.0 })]
pub struct Station {
    /// The ore that miners have brought and merchants have not yet taken.
    pub stock: u32,
    /// What merchants have earned and the shipyard has not yet spent.
    pub credits: u32,
    /// Where its merchants sell.
    pub market: Entity,
}

/// Builds ships, all at once.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shipyard {
    /// The ships being built.
    pub orders: Vec<Order>,
}

/// A ship being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// Its blueprint.
    pub ship: Ship,
    /// Until it launches.
    pub ticks: u32,
}

/// A neutral station that buys ore from anyone.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Collider = Collider { radius: 56.0 })]
pub struct Market;

/// A rock. When it is mined out, a new one appears elsewhere.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Velocity, Detectable = Detectable { signature: 1.0 })]
pub struct Asteroid {
    /// What is left to mine.
    pub ore: u32,
}

/// A pod with this much ore, spilled by a wreck.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Collider = Collider { radius: 5.0 })]
pub struct Ore(pub u32);

/// A shot in flight. It passes through its own faction, and anything else solid stops it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[require(Collider = Collider { radius: 2.0 })]
pub struct Projectile {
    /// The health that it takes.
    pub damage: f32,
}

/// A harmless piece of a wreck.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Debris;

/// Despawns a thing after a while.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifetime {
    /// How many are left.
    pub ticks: u32,
}
