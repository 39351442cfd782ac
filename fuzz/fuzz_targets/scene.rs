//! Any bytes are either refused with the world unchanged, or add entities that can be saved.

#![no_main]

#[path = "../../crates/ecs-save/tests/saves/game.rs"]
mod game;

use ecs_core::Snapshot;
use ecs_save::{Format, Registry};
use std::sync::LazyLock;

static REGISTRY: LazyLock<Registry> = LazyLock::new(game::registry);
static START: LazyLock<Snapshot> = LazyLock::new(|| game::world_since_2().unwrap().snapshot().unwrap());
static START_CHECKSUM: LazyLock<u64> = LazyLock::new(|| REGISTRY.checksum(&START).unwrap());

libfuzzer_sys::fuzz_target!(|scene: &[u8]| {
    let mut world = START.to_world();
    let spawned = REGISTRY.spawn_scene(&mut world, scene);
    let checksum = REGISTRY.checksum(&world).unwrap();
    match spawned {
        Ok(ids) => {
            assert_eq!(world.len(), START.len() + ids.len());
            let mut file = Vec::new();
            REGISTRY.save(&world, Format::Binary, &mut file).unwrap();
            assert_eq!(REGISTRY.checksum(&REGISTRY.load(file.as_slice()).unwrap()).unwrap(), checksum);
        }
        Err(error) => {
            assert!(error.line().is_some(), "{error}");
            assert_eq!(checksum, *START_CHECKSUM);
        }
    }
});
