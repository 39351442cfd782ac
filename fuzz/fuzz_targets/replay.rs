//! No file makes opening, seeking or verifying a replay panic.

#![no_main]

#[path = "../../crates/ecs-runtime/tests/net/game.rs"]
#[allow(dead_code)]
mod game;

use ecs_runtime::net::Replay;
use std::io::Cursor;

const FIXTURE: &[u8] = include_bytes!("../../crates/ecs-runtime/tests/net/fixtures/version-1.replay");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The input is laid over a true replay, since it would hardly find a record's checksum.
    let mut file = FIXTURE.to_vec();
    file.resize(file.len().max(input.len()), 0);
    file.iter_mut().zip(input).for_each(|(byte, change)| *byte ^= change);
    if let Ok(mut replay) = Replay::open(Cursor::new(file), &game::registry(), game::steer) {
        let mut game = game::runtime();
        if replay.seek(&mut game, replay.ticks()).is_ok() {
            assert_eq!(replay.position(), Some(replay.ticks()));
        }
        _ = replay.verify(&mut game);
    }
});
