//! The particles, spread evenly over 1,000 archetypes, so that the cost of each table shows.

use super::rng::Rng;
use super::{Kind, Scenario, particles};
use anyhow::Result;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// The entry in the list of scenarios.
pub const KIND: Kind = Kind {
    name: "fragmented",
    about: "The particles, spread over 1,000 archetypes",
    default_entities: 100_000,
    bytes_per_entity: 112,
    create: || Box::new(Fragmented),
};

const ARCHETYPES: usize = 1000;

/// An entity has the tag of each bit that is set in the number of its archetype.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[component(clone)]
struct Tag<const BIT: usize>;

/// A function with a `BIT` parameter, for each of the ten bits.
macro_rules! for_each_bit {
    ($function:ident) => {
        for_each_bit!($function: 0 1 2 3 4 5 6 7 8 9)
    };
    ($function:ident: $($bit:literal)*) => {
        [$($function::<$bit>),*]
    };
}

fn tag<const BIT: usize>(world: &mut World, entity: Entity, archetype: usize) -> Result<(), WorldError> {
    if archetype >> BIT & 1 == 1 { world.insert(entity, Tag::<BIT>) } else { Ok(()) }
}

fn register<const BIT: usize>(registry: &mut Registry) {
    registry.component::<Tag<BIT>>(format!("tag_{BIT}"));
}

struct Fragmented;

impl Scenario for Fragmented {
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime> {
        let (mut runtime, mut rng) = (particles::runtime(), Rng::new(seed));
        let world = runtime.world_mut();
        for archetype in (0..ARCHETYPES).cycle().take(entities) {
            let entity = world.spawn(particles::random_particle(&mut rng));
            for_each_bit!(tag).iter().try_for_each(|tag| tag(world, entity, archetype))?;
        }
        Ok(runtime)
    }

    fn registry(&self) -> Registry {
        let mut registry = particles::Particles.registry();
        for_each_bit!(register).iter().for_each(|register| register(&mut registry));
        registry
    }
}
