//! How ore gets into holds. Ships ask in parallel, and one system settles who gets what.

use super::sensors::scans_now;
use crate::dice::Dice;
use crate::events::{Drilled, Mined, Scooped};
use crate::{Asteroid, Cargo, Contacts, Drill, Map, Ore, blueprints};
use ecs_runtime::prelude::*;

const ORE_PER_BITE: u32 = 1;

pub fn drill(ship: Entity, drill: &Drill, contacts: &Contacts, time: Res<Time>, mut drilled: EventWriter<Drilled>) {
    if scans_now(ship, &time)
        && let Some(asteroid) = contacts.asteroid
        && asteroid.distance <= drill.reach
    {
        drilled.write(Drilled { ship, asteroid: asteroid.entity });
    }
}

pub fn extract(
    mut drilled: EventReader<Drilled>,
    mut holds: Query<&mut Cargo>,
    mut asteroids: Query<&mut Asteroid>,
    map: Res<Map>,
    time: Res<Time>,
    mut mined: EventWriter<Mined>,
    mut commands: Commands,
) {
    for bite in drilled.read() {
        let (Ok(cargo), Ok(asteroid)) = (holds.get_mut(bite.ship), asteroids.get_mut(bite.asteroid)) else { continue };
        let amount = cargo.load(&mut asteroid.ore, ORE_PER_BITE);
        if amount == 0 {
            continue;
        }
        mined.write(Mined(amount));
        if asteroid.ore == 0 {
            commands.despawn(bite.asteroid);
            let mut dice = Dice::of(bite.asteroid, map.seed ^ time.tick());
            commands.spawn(blueprints::asteroid(dice.between(0.0, map.size), dice.between(0.0, map.size), &mut dice));
        }
    }
}

pub fn salvage(
    mut scooped: EventReader<Scooped>,
    mut holds: Query<&mut Cargo>,
    mut pods: Query<&mut Ore>,
    mut commands: Commands,
) {
    for scoop in scooped.read() {
        let (Ok(cargo), Ok(Ore(ore))) = (holds.get_mut(scoop.ship), pods.get_mut(scoop.pod)) else { continue };
        cargo.load(ore, u32::MAX);
        if *ore == 0 {
            commands.despawn(scoop.pod);
        }
    }
}
