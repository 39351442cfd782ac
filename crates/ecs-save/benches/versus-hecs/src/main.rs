//! Binary saves beside hecs's column serializer, both through postcard, to and from memory.

mod with_hecs;

use ecs_core::{Component, World};
use ecs_save::{Format, Registry};
use serde::{Deserialize, Serialize};
use std::hint::black_box;
use std::time::Instant;

#[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
struct Velocity {
    dx: f32,
    dy: f32,
}

const ROUNDS: usize = 21;

fn bodies(count: usize) -> impl ExactSizeIterator<Item = (Position, Velocity)> {
    (0..count).map(|n| n as f32).map(|n| (Position { x: n, y: n * 0.5 }, Velocity { dx: n.sin(), dy: n.cos() }))
}

/// Milliseconds, without the dropping of the result.
fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed().as_secs_f64() * 1e3
}

/// Prints a line of the table, and gives the time of our save and load together.
fn measure(registry: &Registry, count: usize) -> f64 {
    let (mut ours, mut theirs) = (World::new(), hecs::World::new());
    ours.spawn_batch(bodies(count));
    theirs.spawn_batch(bodies(count));
    let save = || {
        let mut file = Vec::new();
        registry.save(&ours, Format::Binary, &mut file).unwrap();
        file
    };
    let (our_file, their_file) = (save(), with_hecs::save(&theirs));
    assert!(registry.diff(&ours, &registry.load(our_file.as_slice()).unwrap()).unwrap().is_empty());
    assert_eq!(with_hecs::load(&their_file).query_mut::<(&Position, &Velocity)>().into_iter().count(), count);

    // In turn, so that a slow moment of the machine falls on both.
    let round = |_| {
        [
            time(save),
            time(|| with_hecs::save(&theirs)),
            time(|| registry.load(our_file.as_slice()).unwrap()),
            time(|| with_hecs::load(&their_file)),
            time(|| registry.checksum(&ours).unwrap()),
        ]
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    let [save, their_save, load, their_load, checksum] = std::array::from_fn(|column| {
        let mut times = Vec::from_iter(rounds.iter().map(|round| round[column]));
        *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
    });
    println!(
        "{count:>9} {save:>8.2} {their_save:>10.2} {load:>8.2} {their_load:>10.2} {checksum:>9.2} {:>9} {:>10}",
        our_file.len(),
        their_file.len()
    );
    save + load
}

fn main() {
    let mut registry = Registry::new();
    registry.component::<Position>("position").component::<Velocity>("velocity");
    println!("Median of {ROUNDS} rounds, in ms");
    println!(" entities     save  hecs save     load  hecs load  checksum     bytes hecs bytes");
    let [small, large] = [100_000, 1_000_000].map(|count| measure(&registry, count));
    println!("Ten times the entities take {:.1} times as long to save and load", large / small);
}
