//! A render thread reads snapshots while the simulation goes on. Neither locks the world.

use ecs_runtime::prelude::*;
use std::error::Error;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

const SHIPS: usize = 10_000;
const TICKS: u64 = 5;

#[derive(Component, Clone)]
struct Distance(u64);

fn fly(distance: &mut Distance) {
    distance.0 += 1;
}

/// Returns the number of frames drawn.
fn render(frames: Receiver<Snapshot>) -> u64 {
    let mut drawn = 0;
    for frame in frames {
        let tick = frame.resource::<Time>().tick();
        // However far the simulation has got by now, no frame mixes two ticks.
        let in_step = frame.query::<&Distance>().iter().filter(|distance| distance.0 == tick).count();
        println!("frame of tick {tick}: {in_step} ships at distance {tick}");
        assert_eq!(in_step, SHIPS);
        drawn += 1;
    }
    drawn
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut runtime = Runtime::new();
    runtime.on_tick(each(fly));
    runtime.world_mut().spawn_batch((0..SHIPS).map(|_| Distance(0)));

    // Bounded, since each waiting snapshot keeps its own version of the chunks that changed.
    let (frames, received) = sync_channel(2);
    let renderer = thread::spawn(move || render(received));
    for _ in 0..TICKS {
        runtime.tick()?;
        frames.send(runtime.world().snapshot()?)?;
    }
    drop(frames);

    assert_eq!(renderer.join().expect("the renderer doesn't panic"), TICKS);
    Ok(())
}
