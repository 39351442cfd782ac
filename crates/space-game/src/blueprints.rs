//! What each kind of thing is made of. The rest of its components come from their `#[require]` lists.

use crate::dice::Dice;
use crate::{
    Asteroid, Autonomous, Cargo, Collider, Drill, Engine, Faction, Health, Home, Position, Role, Ship, Station,
    Velocity, Weapon,
};
use ecs_runtime::prelude::*;

impl Weapon {
    /// What fighters and escorts carry.
    pub const CANNON: Self = Self { damage: 5.0, speed: 480.0, range: 300.0, reload: 15, cooldown: 0 };
    /// What stations carry.
    pub const BATTERY: Self = Self { damage: 10.0, speed: 480.0, range: 300.0, reload: 8, cooldown: 0 };
}

impl Ship {
    /// Queues the spawn of a ship of this blueprint.
    pub fn launch(self, commands: &mut CommandBuffer, position: Position, faction: Faction, home: Entity) {
        let hull = |role, radius, health, speed| {
            let body = (Collider { radius }, Health::full(health), Engine { speed, turn_rate: 3.0 });
            (self, position, faction, Home(home), Autonomous::new(role), body)
        };
        match self {
            Self::Fighter => commands.spawn((hull(Role::COMBAT_PATROL, 9.0, 100.0, 160.0), Weapon::CANNON)),
            Self::Escort => commands.spawn((hull(Role::PROTECT, 11.0, 160.0, 140.0), Weapon::CANNON)),
            Self::Merchant => commands.spawn((hull(Role::TRADER, 14.0, 240.0, 110.0), Cargo::empty(40))),
            Self::Miner => {
                commands.spawn((hull(Role::MINER, 11.0, 120.0, 100.0), Cargo::empty(20), Drill { reach: 40.0 }));
            }
        }
    }
}

pub fn station(position: Position, faction: Faction, market: Entity) -> impl Bundle {
    let station = Station { stock: 200, credits: 0, market };
    (station, position, faction, Weapon::BATTERY, Autonomous::new(Role::STATION_DEFENCE))
}

pub fn asteroid(x: f32, y: f32, dice: &mut Dice) -> impl Bundle + use<> {
    let radius = dice.between(8.0, 26.0);
    (
        Asteroid { ore: (radius * 4.0) as u32 },
        Position { x, y, rotation: dice.angle() },
        Velocity { d_rotation: dice.between(-0.5, 0.5), ..Velocity::along(dice.angle(), dice.between(2.0, 10.0)) },
        Collider { radius },
    )
}
