//! The map, and how to fill one of any size.

use crate::dice::Dice;
use crate::{Faction, GameError, Market, Position, Ship, blueprints};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::f32::consts::PI;

/// The most entities that [`Game::generate`](crate::Game::generate) takes.
pub const MAX_ENTITIES: u32 = 4_000_000;

/// The side of the square that each entity has to itself. It is fixed, so each has the same work at any scale.
const SPACING: f32 = 120.0;
const SMALLEST_SIZE: f32 = 800.0;
const ENTITIES_PER_SECTOR: f32 = 500.0;
const SHIPS_PER_HUNDRED: u32 = 35;
/// Each station's ships, repeated for as many as it has.
const FLEET: [Ship; 8] =
    [Ship::Fighter, Ship::Miner, Ship::Merchant, Ship::Escort, Ship::Fighter, Ship::Miner, Ship::Fighter, Ship::Miner];

/// The square that the game is played in.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// Both axes run from 0 to this.
    pub size: f32,
    /// Decides where asteroids appear.
    pub seed: u64,
}

impl Map {
    pub(crate) fn for_entities(entities: u32, seed: u64) -> Result<Self, GameError> {
        if entities > MAX_ENTITIES {
            return Err(GameError::EntityCount(entities));
        }
        Ok(Self { size: (SPACING * (entities as f32).sqrt()).max(SMALLEST_SIZE), seed })
    }

    pub(crate) fn validate(self) -> Result<Self, GameError> {
        if self.size.is_finite() && self.size > 0.0 { Ok(self) } else { Err(GameError::MapSize(self.size)) }
    }

    /// Spawns `entities` things. Each sector gets a market between two rival stations, with their
    /// fleets around them, and asteroids make up the rest.
    pub(crate) fn populate(&self, world: &mut World, entities: u32) {
        let mut dice = Dice::new(self.seed);
        let across = (entities as f32 / ENTITIES_PER_SECTOR).sqrt().round().max(1.0) as u32;
        let side = self.size / across as f32;

        // Fewer than five entities can't make a sector with a ship in it, so they are all asteroids.
        let sectors = (across * across).min(entities / 5);
        let mut stations = Vec::new();
        for sector in 0..sectors {
            let middle = |place: u32| (place as f32 + 0.5) * side;
            let centre = Position::at(middle(sector % across), middle(sector / across));
            let market = world.spawn((Market, centre));
            let axis = dice.between(-0.6, 0.6);
            for (faction, heading) in [(Faction(0), axis - PI), (Faction(1), axis)] {
                let position = centre.towards(heading, side * 0.3);
                stations.push((world.spawn(blueprints::station(position, faction, market)), position, faction));
            }
        }

        // Neighbours on the map are spawned together, so systems that walk the rows find the grid in cache.
        let mut commands = CommandBuffer::new();
        let mut ships_left = (entities * SHIPS_PER_HUNDRED / 100) as usize;
        for (done, &(home, position, faction)) in stations.iter().enumerate() {
            let share = ships_left / (stations.len() - done);
            ships_left -= share;
            for ship in FLEET.iter().cycle().take(share) {
                let position = position.towards(dice.angle(), dice.between(0.1, 0.2) * side);
                ship.launch(&mut commands, position, faction, home);
            }
        }
        commands.apply(world);

        let asteroids = entities - world.len() as u32;
        world.spawn_batch((0..asteroids).map(|number| {
            let y = self.size * (number as f32 + 0.5) / asteroids as f32;
            blueprints::asteroid(dice.between(0.0, self.size), y, &mut dice)
        }));
    }
}
