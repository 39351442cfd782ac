//! Any bytes either change nothing, or give a world that works, is saved as it is, and can be rewound.

#![no_main]

#[path = "../../crates/ecs-save/tests/saves/game.rs"]
mod game;

use ecs_core::{Snapshot, World};
use ecs_save::{Format, Registry};
use std::sync::LazyLock;

static REGISTRY: LazyLock<Registry> = LazyLock::new(game::registry);

/// Bases, each with a true delta to another world.
static CASES: LazyLock<[(Snapshot, Vec<u8>); 3]> = LazyLock::new(|| {
    let worlds = [World::new(), game::world().unwrap(), game::world_since_2().unwrap()];
    [(0, 2), (1, 2), (2, 1)]
        .map(|(from, to)| (worlds[from].snapshot().unwrap(), REGISTRY.delta(&worlds[from], &worlds[to]).unwrap()))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The input picks a case, and is laid over its delta. A false base or checksum would get no further than that.
    let [case, keeps_length, changes @ ..] = input else { return };
    let (base, delta) = &CASES[usize::from(*case) % CASES.len()];
    let mut delta = delta[..delta.len() - 8].to_vec();
    delta.resize((13 + changes.len()).max(if keeps_length % 2 == 0 { delta.len() } else { 0 }), 0);
    delta[13..].iter_mut().zip(changes).for_each(|(byte, change)| *byte ^= change);
    delta.extend(xxhash_rust::xxh3::xxh3_64(&delta).to_le_bytes());

    let mut world = base.to_world();
    let checkpoint = world.checkpoint().unwrap();
    if REGISTRY.apply_delta(&mut world, &delta).is_ok() {
        let mut file = Vec::new();
        REGISTRY.save(&world, Format::Binary, &mut file).unwrap();
        let mut loaded = REGISTRY.load(file.as_slice()).unwrap();
        assert_eq!(REGISTRY.fingerprint(&mut world).unwrap(), REGISTRY.fingerprint(&mut loaded).unwrap());
        world.clear();
        world.rewind(&checkpoint).unwrap();
    }
    assert_eq!(REGISTRY.checksum(&world).unwrap(), REGISTRY.checksum(base).unwrap());
});
