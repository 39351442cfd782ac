//! Any bytes either leave a running game as it was, or give one that ticks and is saved again.

#![no_main]

#[path = "../../crates/ecs-runtime/tests/resuming/game.rs"]
mod game;

use ecs_runtime::{Executor, Format, Registry};
use std::sync::LazyLock;

static REGISTRY: LazyLock<Registry> = LazyLock::new(game::registry);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut file = input.to_vec();
    // With a false checksum, a binary save would get no further than that.
    if let Some((hashed @ [0x89, ..], hash)) = file.split_last_chunk_mut() {
        *hash = xxhash_rust::xxh3::xxh3_64(hashed).to_le_bytes();
    }
    let mut runtime = game::runtime();
    runtime.set_executor(Executor::Serial);
    if runtime.load(&REGISTRY, file.as_slice()).is_err() {
        return assert!(runtime.world().is_empty());
    }
    // A system may lack its resource.
    (0..3).for_each(|_| _ = runtime.tick());
    file.clear();
    runtime.save(&REGISTRY, Format::Binary, &mut file).unwrap();
    runtime.load(&REGISTRY, file.as_slice()).unwrap();
});
