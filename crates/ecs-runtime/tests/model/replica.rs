//! A world that is kept equal to another by deltas alone.

use crate::compare::{assert_consistent, assert_matches, assert_same_order};
use crate::components::{REGISTRY, panics_after};
use crate::mirror::Mirror;
use crate::model::Model;
use ecs_runtime::prelude::*;
use fastrand::Rng;

pub struct Replica {
    world: World,
    mirror: Mirror,
}

impl Replica {
    pub fn new() -> Self {
        Self { world: World::new(), mirror: Mirror::new(Schedule::new()) }
    }

    pub fn catch_up(&mut self, original: &mut World, model: &Model, rng: &mut Rng) {
        let (delta, world) = (REGISTRY.delta(&self.world, original).unwrap(), &mut self.world);
        let _shares_pages = rng.bool().then(|| world.snapshot().unwrap());
        if rng.bool() {
            let (before, checkpoint) = (REGISTRY.fingerprint(world).unwrap(), world.checkpoint().unwrap());
            panics_after(rng.isize(0..600), || REGISTRY.apply_delta(world, &delta).unwrap());
            assert_consistent(world);
            world.rewind(&checkpoint).unwrap();
            assert_eq!(REGISTRY.fingerprint(world).unwrap(), before, "the fingerprint after a rewind");
        }
        REGISTRY.apply_delta(world, &delta).unwrap();
        assert_eq!(REGISTRY.fingerprint(world).unwrap(), REGISTRY.fingerprint(original).unwrap(), "after a delta");
        assert_same_order(world, original);
        assert_matches(world, model);
        self.mirror.update_and_check(world, model);
    }
}
