//! The five roles that come with the game. They use nothing that another crate couldn't.

use crate::{Context, Decision, Handler, Role, State};

impl Role {
    /// Roams around the market, attacks what it sees, and goes home when badly hurt.
    pub const COMBAT_PATROL: Self = Self::new("combat_patrol");
    /// Stays with the nearest freighter, and attacks only what comes within weapon range.
    pub const PROTECT: Self = Self::new("protect");
    /// Carries ore from home to the market.
    pub const TRADER: Self = Self::new("trader");
    /// Carries ore from asteroids to home.
    pub const MINER: Self = Self::new("miner");
    /// Holds still, and shoots what comes within weapon range.
    pub const STATION_DEFENCE: Self = Self::new("station_defence");
}

pub const BUILT_IN: [(Role, Handler); 5] = [
    (Role::COMBAT_PATROL, combat_patrol),
    (Role::PROTECT, protect),
    (Role::TRADER, trader),
    (Role::MINER, miner),
    (Role::STATION_DEFENCE, station_defence),
];

fn combat_patrol(ship: &Context) -> Decision {
    let course = if ship.health_fraction < 0.25 && ship.home.is_some() {
        Decision::new(State::Dock, ship.home)
    } else if ship.nearest_hostile.is_some() {
        Decision::new(State::Attack, ship.nearest_hostile)
    } else {
        Decision::new(State::Patrol, ship.market)
    };
    course.firing(ship.hostile_in_range())
}

fn protect(ship: &Context) -> Decision {
    if ship.hostile_in_range() {
        Decision::new(State::Attack, ship.nearest_hostile).firing(true)
    } else if ship.nearest_freighter.is_some() {
        Decision::new(State::Follow, ship.nearest_freighter)
    } else {
        Decision::new(State::Patrol, ship.home)
    }
}

fn trader(ship: &Context) -> Decision {
    let port = if ship.cargo_fraction > 0.0 { ship.market } else { ship.home };
    unless_in_danger(ship, Decision::new(State::Dock, port))
}

fn miner(ship: &Context) -> Decision {
    let work = if ship.cargo_fraction >= 1.0 {
        Decision::new(State::Dock, ship.home)
    } else if ship.nearest_asteroid.is_some() {
        Decision::new(State::Mine, ship.nearest_asteroid)
    } else {
        Decision::new(State::Patrol, ship.home)
    };
    unless_in_danger(ship, work)
}

fn station_defence(station: &Context) -> Decision {
    Decision::new(State::Idle, station.nearest_hostile).firing(station.hostile_in_range())
}

/// Civilians work until they are hurt and under fire. Any that has a weapon shoots back.
fn unless_in_danger(ship: &Context, work: Decision) -> Decision {
    let in_danger = ship.hostile_in_range() && ship.health_fraction < 0.5;
    let course = if in_danger { Decision::new(State::Flee, ship.nearest_hostile) } else { work };
    course.firing(ship.hostile_in_range())
}
