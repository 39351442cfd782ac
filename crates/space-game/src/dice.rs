//! Chance without state. Each roll is seeded by who asks and when, so there is no generator to roll
//! back, and systems that roll dice can still run on many threads.

use ecs_runtime::prelude::*;
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;
use std::f32::consts::PI;

/// PCG32, whose output is fixed by its reference vectors, so that peers and saves agree between builds.
pub struct Dice(Pcg32);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::new(seed, 0))
    }

    /// The dice of `entity` at `moment`, such as a tick.
    pub fn of(entity: Entity, moment: u64) -> Self {
        Self::new(Self::new(entity.to_bits()).0.next_u64() ^ moment)
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.0.next_u32() >> 16) as f32 / 65_536.0
    }

    pub fn angle(&mut self) -> f32 {
        self.between(-PI, PI)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rolls_never_change() {
        let rolls = |mut dice: Dice| [(); 3].map(|()| dice.between(0.0, 65_536.0) as u32);
        assert_eq!(rolls(Dice::new(7)), [62009, 32699, 41811]);
        assert_eq!(rolls(Dice::of(Entity::from_bits(3 << 32 | 5).unwrap(), 60)), [33886, 41885, 38074]);
    }
}
