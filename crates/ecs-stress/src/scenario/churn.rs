//! Structural changes through commands. In each tick about 1% of the entities are replaced, and 2%
//! gain or lose a component.

use super::motion::{self, Velocity, movement, random_body};
use super::rng::Rng;
use super::{Kind, Scenario};
use anyhow::Result;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// The entry in the list of scenarios.
pub const KIND: Kind = Kind {
    name: "churn",
    about: "Spawns, despawns and component changes through commands",
    default_entities: 100_000,
    bytes_per_entity: 112,
    create: || Box::new(Churn),
};

const LONGEST_LIFE: u32 = 200;
const BOOST_TICKS: u32 = 30;

/// Each entity carries the seed of its successor, so no system shares a generator.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Life {
    ticks_left: u32,
    boost_at: u32,
    successor: u64,
}

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Boost {
    ticks_left: u32,
}

fn random_entity(rng: &mut Rng) -> impl Bundle + use<> {
    let ticks_left = rng.within(2..LONGEST_LIFE + 1);
    (random_body(rng), Life { ticks_left, boost_at: rng.within(1..ticks_left), successor: rng.u64() })
}

fn age(entity: Entity, life: &mut Life, mut commands: Commands) {
    life.ticks_left = life.ticks_left.saturating_sub(1);
    if life.ticks_left == 0 {
        commands.despawn(entity);
        commands.spawn(random_entity(&mut Rng::new(life.successor)));
    } else if life.ticks_left == life.boost_at {
        commands.insert(entity, Boost { ticks_left: BOOST_TICKS });
    }
}

fn boost(entity: Entity, boost: &mut Boost, velocity: &mut Velocity, mut commands: Commands) {
    velocity.0 = velocity.0.map(|speed| speed * 1.02);
    boost.ticks_left = boost.ticks_left.saturating_sub(1);
    if boost.ticks_left == 0 {
        commands.remove::<Boost>(entity);
    }
}

/// The number of entities stays the same, since each that dies spawns another.
pub struct Churn;

impl Scenario for Churn {
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime> {
        let (mut runtime, mut rng) = (Runtime::new(), Rng::new(seed));
        runtime.on_tick((each(movement), each(boost), each(age)));
        runtime.world_mut().spawn_batch((0..entities).map(|_| random_entity(&mut rng)));
        Ok(runtime)
    }

    fn registry(&self) -> Registry {
        let mut registry = motion::registry();
        registry.component::<Life>("life").component::<Boost>("boost");
        registry
    }

    fn counters(&self, world: &World) -> Vec<(&'static str, u64)> {
        vec![("boosted", world.query::<&Boost>().count() as u64)]
    }
}
