//! Bodies that move in a box, which the synthetic scenarios share.

use super::rng::Rng;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// The box reaches this far from the origin along each axis.
pub const REACH: f32 = 100.0;
const TOP_SPEED: f32 = 40.0;

/// In metres.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub struct Position(pub [f32; 3]);

/// In metres a second.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub struct Velocity(pub [f32; 3]);

/// A body somewhere in the box.
pub fn random_body(rng: &mut Rng) -> (Position, Velocity) {
    let mut within = |limit: f32| [(); 3].map(|()| (rng.fraction() * 2.0 - 1.0) * limit);
    (Position(within(REACH)), Velocity(within(TOP_SPEED)))
}

/// Moves a body by one tick.
pub fn movement(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
    for axis in 0..3 {
        position.0[axis] += velocity.0[axis] * time.delta_secs();
    }
}

/// A registry that knows the two components.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.component::<Position>("position").component::<Velocity>("velocity");
    registry
}
