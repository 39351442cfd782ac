//! A game to try the inspector on: `cargo run -p ecs-inspect --example village [PORT [SHEEP]]`.

mod game;

use std::time::{Duration, Instant};
use std::{env, thread};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = env::args().nth(1).map_or(Ok(0), |text| text.parse())?;
    let sheep = env::args().nth(2).map_or(Ok(250), |text| text.parse())?;
    let mut runtime = game::village(sheep)?;
    println!("{}", runtime.inspect(&game::registry(), port)?.address());

    let mut last_frame = Instant::now();
    loop {
        thread::sleep(Duration::from_millis(16));
        let elapsed = last_frame.elapsed();
        last_frame += elapsed;
        runtime.frame(elapsed)?;
    }
}
