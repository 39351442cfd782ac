//! The score, which no other system knows of.

use crate::Health;
use crate::events::{Destroyed, Hit, Launched, Mined, Shot, Traded};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// Totals since the game began. They are in the world, so they roll back and are saved with it.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// Projectiles fired.
    pub shots: u64,
    /// Projectiles that did damage.
    pub hits: u64,
    /// Ships destroyed.
    pub kills: u64,
    /// Ore taken from asteroids.
    pub ore_mined: u64,
    /// Cargoes sold at a market.
    pub trades: u64,
    /// Ships built.
    pub launches: u64,
}

pub fn tally(
    mut totals: ResMut<Statistics>,
    mut shots: EventReader<Shot>,
    mut mined: EventReader<Mined>,
    mut traded: EventReader<Traded>,
    mut launched: EventReader<Launched>,
) {
    totals.shots += shots.read().count() as u64;
    totals.ore_mined += mined.read().map(|&Mined(ore)| u64::from(ore)).sum::<u64>();
    totals.trades += traded.read().count() as u64;
    totals.launches += launched.read().count() as u64;
}

pub fn count_hit(_hit: On<Hit, With<Health>>, mut totals: ResMut<Statistics>) {
    totals.hits += 1;
}

pub fn count_kill(_destroyed: On<Destroyed>, mut totals: ResMut<Statistics>) {
    totals.kills += 1;
}
