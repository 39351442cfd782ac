//! Any bytes either fail to load, or give a world that works and is saved again as it is.

#![no_main]

#[expect(dead_code, reason = "the fixtures' world comes from the seeds")]
#[path = "../../crates/ecs-save/tests/saves/game.rs"]
mod game;

use ecs_save::{Format, Registry, SaveErrorKind};
use std::sync::LazyLock;

static REGISTRY: LazyLock<Registry> = LazyLock::new(game::registry);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut file = input.to_vec();
    // With a false checksum, a binary save would get no further than that.
    if let Some((hashed @ [0x89, ..], hash)) = file.split_last_chunk_mut() {
        *hash = xxhash_rust::xxh3::xxh3_64(hashed).to_le_bytes();
    }
    let Ok(mut world) = REGISTRY.load(file.as_slice()) else { return };
    let checksum = REGISTRY.checksum(&world).unwrap();
    for format in [Format::Json, Format::Binary] {
        file.clear();
        match REGISTRY.save(&world, format, &mut file) {
            Ok(()) => assert_eq!(REGISTRY.checksum(&REGISTRY.load(file.as_slice()).unwrap()).unwrap(), checksum),
            Err(error) => assert_eq!((format, error.kind()), (Format::Json, SaveErrorKind::Unsavable), "{error}"),
        }
    }
    world.spawn(game::Turret);
    world.clear();
    assert!(world.is_empty());
});
