//! Prints the checksum of a game that ran on this machine: `native-checksum <ticks> [<entities> <seed>]`.
//!
//! Without a size and a seed it plays the opening scene.
#![forbid(unsafe_code)]

use space_game::Game;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (ticks, mut game): (u64, _) = match &arguments[..] {
        [ticks] => (ticks.parse()?, Game::opening()),
        [ticks, entities, seed] => (ticks.parse()?, Game::generate(entities.parse()?, seed.parse()?)?),
        _ => return Err("usage: native-checksum <ticks> [<entities> <seed>]".into()),
    };
    (0..ticks).try_for_each(|_| game.tick())?;
    println!("{:016x}", game.checksum()?);
    Ok(())
}
