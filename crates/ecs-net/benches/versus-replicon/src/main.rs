//! Replication beside bevy_replicon. In each tick 1,000 random entities get a new position, the server encodes for
//! every client, and the clients apply that and acknowledge it.

mod ours;
mod replicon;

use ours::{Load, Ours};
use replicon::Replicon;
use std::time::{Duration, Instant};

const CHANGED: usize = 1_000;
const ROUNDS: usize = 41;
/// The first rounds fill caches and buffers.
const WARM_UP: usize = 5;

/// What one tick took.
#[derive(Clone, Copy)]
struct Tick {
    /// For the writes, and for encoding for all clients.
    server: Duration,
    /// The last two are for one client.
    client: Duration,
    bytes: usize,
}

trait Case {
    /// Gives the entities numbered `changed` the position `[value; 2]`, and checks that a client gets it.
    fn tick(&mut self, changed: &[usize], value: f32) -> Tick;
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    *values.select_nth_unstable(middle).1
}

fn main() {
    // An argument keeps only the cases whose name ends with it.
    let is_wanted = |name: &str| std::env::args().nth(1).is_none_or(|end| name.ends_with(&end));
    let ours = |name, entities, clients, load| {
        is_wanted(name).then(|| (name, entities, Box::new(Ours::new(entities, clients, load)) as Box<dyn Case>))
    };
    let replicon = |name, entities, clients| {
        is_wanted(name).then(|| (name, entities, Box::new(Replicon::new(entities, clients)) as Box<dyn Case>))
    };
    let cases = [
        ours("ours, 1 client", 100_000, 1, Load::Plain),
        replicon("bevy_replicon, 1 client", 100_000, 1),
        ours("ours, 64 clients", 100_000, 64, Load::Plain),
        replicon("bevy_replicon, 64 clients", 100_000, 64),
        ours("ours, 1,000,000 entities", 1_000_000, 1, Load::Plain),
        replicon("bevy_replicon, 1,000,000 entities", 1_000_000, 1),
        ours("set_visible", 100_000, 1, Load::RuleByWorld),
        ours("set_visible, shared by 64", 100_000, 64, Load::RuleByWorld),
        ours("set_visible, 1,000,000 entities", 1_000_000, 1, Load::RuleByWorld),
        ours("set_visible_by_components", 100_000, 1, Load::RuleByComponents),
        ours("set_visible_by_components, shared by 64", 100_000, 64, Load::RuleByComponents),
        ours("set_visible_by_components, 1,000,000 entities", 1_000_000, 1, Load::RuleByComponents),
        ours("a hierarchy with churn", 100_000, 1, Load::Churn),
        ours("a hierarchy with churn, 1,000,000 entities", 1_000_000, 1, Load::Churn),
    ];
    let mut cases: Vec<(&str, usize, _)> = cases.into_iter().flatten().collect();
    // In turn, so that a slow moment of the machine falls on all.
    let mut ticks = vec![Vec::new(); cases.len()];
    for round in 0..WARM_UP + ROUNDS {
        for ((_, entities, case), ticks) in cases.iter_mut().zip(&mut ticks) {
            let mut changed = fastrand::Rng::with_seed(round as u64).choose_multiple(0..*entities, CHANGED);
            fastrand::Rng::with_seed(0).shuffle(&mut changed);
            ticks.push(case.tick(&changed, round as f32 + 1.0));
        }
    }
    println!(
        "{CHANGED} positions of 8 bytes change in each tick. Medians of {ROUNDS} ticks; 100,000 entities by default"
    );
    println!("{:<48} {:>10} {:>10} {:>8}", "", "server µs", "client µs", "bytes");
    for ((name, ..), ticks) in cases.iter().zip(&ticks) {
        let ticks = || ticks.iter().skip(WARM_UP);
        let (server, client) = (median(ticks().map(|it| it.server)), median(ticks().map(|it| it.client)));
        let bytes = median(ticks().map(|it| it.bytes));
        println!("{name:<48} {:>10} {:>10} {bytes:>8}", server.as_micros(), client.as_micros());
    }
}
