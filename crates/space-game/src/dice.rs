//! Chance without state. Each roll is seeded by who asks and when, so there is no generator to roll
//! back, and systems that roll dice can still run on many threads.

use ecs_runtime::prelude::*;
use std::f32::consts::PI;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// The dice of `entity` at `moment`, such as a tick.
    pub fn of(entity: Entity, moment: u64) -> Self {
        Self::new(Self::new(entity.to_bits()).0.u64(..) ^ moment)
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * f32::from(self.0.u16(..)) / 65_536.0
    }

    pub fn angle(&mut self) -> f32 {
        self.between(-PI, PI)
    }
}
