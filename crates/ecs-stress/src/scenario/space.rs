//! A whole game: sensors, behaviours, collisions, combat, mining and trade, from the crate `space-game`.

use super::{Kind, Scenario};
use anyhow::Result;
use ecs_runtime::prelude::*;
use space_game::{Game, Ship, Statistics};

/// The entry in the list of scenarios.
pub const KIND: Kind = Kind {
    name: "space",
    about: "A space battle with mining and trade, on a map that grows with the entities",
    default_entities: 50_000,
    bytes_per_entity: 400,
    create: || Box::new(Space),
};

/// It starts with the entities asked for. Shots and wrecks then add to them, and shipyards replace what is lost.
pub struct Space;

impl Scenario for Space {
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime> {
        Ok(Game::generate(entities.try_into()?, seed)?.into_runtime())
    }

    fn registry(&self) -> Registry {
        space_game::registry()
    }

    fn check_loaded(&self, world: &World) -> Result<()> {
        Ok(Game::check_world(world)?)
    }

    fn counters(&self, world: &World) -> Vec<(&'static str, u64)> {
        let totals = world.resource::<Statistics>();
        vec![
            ("ships", world.query::<&Ship>().count() as u64),
            ("shots", totals.shots),
            ("kills", totals.kills),
            ("ore_mined", totals.ore_mined),
            ("trades", totals.trades),
        ]
    }
}
