//! Five `each` systems over one table: the path that is vectorised, fused and spread over threads.

use super::motion::{self, Position, REACH, Velocity, movement, random_body};
use super::rng::Rng;
use super::{Kind, Scenario};
use anyhow::Result;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// The entry in the list of scenarios.
pub const KIND: Kind = Kind {
    name: "particles",
    about: "Five per-entity systems over position, velocity and health",
    default_entities: 1_000_000,
    bytes_per_entity: 80,
    create: || Box::new(Particles),
};

const GRAVITY: f32 = 9.81;
const FULL_HEALTH: f32 = 100.0;
const WEAR_PER_SECOND: f32 = 20.0;

/// It wears down, and a particle that has none left starts again.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Health(f32);

/// A particle somewhere in the box, at some point of its life.
pub fn random_particle(rng: &mut Rng) -> impl Bundle + use<> {
    (random_body(rng), Health(rng.fraction() * FULL_HEALTH))
}

/// A runtime with the five systems and no particles.
pub fn runtime() -> Runtime {
    let mut runtime = Runtime::new();
    runtime.on_tick((each(gravity), each(movement), each(bounce), each(wear), each(revive)));
    runtime
}

fn gravity(velocity: &mut Velocity, time: Res<Time>) {
    velocity.0[1] -= GRAVITY * time.delta_secs();
}

fn bounce(position: &Position, velocity: &mut Velocity) {
    for axis in 0..3 {
        let (place, speed) = (position.0[axis], velocity.0[axis]);
        velocity.0[axis] = if place.abs() > REACH { -speed.copysign(place) } else { speed };
    }
}

fn wear(health: &mut Health, time: Res<Time>) {
    health.0 -= WEAR_PER_SECOND * time.delta_secs();
}

fn revive(health: &mut Health, position: &mut Position) {
    if health.0 <= 0.0 {
        health.0 += FULL_HEALTH;
        position.0[1] = 0.0;
    }
}

/// All the particles are in one table.
pub struct Particles;

impl Scenario for Particles {
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime> {
        let (mut runtime, mut rng) = (runtime(), Rng::new(seed));
        runtime.world_mut().spawn_batch((0..entities).map(|_| random_particle(&mut rng)));
        Ok(runtime)
    }

    fn registry(&self) -> Registry {
        let mut registry = motion::registry();
        registry.component::<Health>("health");
        registry
    }
}
