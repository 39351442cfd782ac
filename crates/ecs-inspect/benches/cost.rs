//! What the inspector adds to a tick of the space game, and how long it takes to answer in a large world.
//!
//! `cargo bench -p ecs-inspect`

#[path = "../tests/inspect/client.rs"]
mod client;

use client::{Client, meanwhile};
use ecs_runtime::Name;
use ecs_runtime::prelude::*;
use serde_json::json;
use space_game::{Game, Ship};
use std::thread;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_micros(16_667);
/// The history is full after 600.
const WARM_UP_TICKS: usize = 700;
const TIMED_TICKS: usize = 600;
/// The page polls four times a second.
const TICKS_PER_POLL: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Case {
    NoInspector,
    NoClient,
    Attached,
    Traced,
}

struct Contestant {
    case: Case,
    game: Game,
    client: Option<Client>,
    times_ms: Vec<f64>,
}

impl Contestant {
    fn new(case: Case, entities: u32) -> Self {
        let (mut game, mut client) = (Game::generate(entities, 1).unwrap(), None);
        if case != Case::NoInspector {
            let runtime = game.runtime_mut();
            let own = Client::new(runtime.inspect(&space_game::registry(), 0).unwrap().address());
            if case != Case::NoClient {
                let trace = || own.post("trace", json!({ "on": case == Case::Traced }));
                meanwhile(trace, || runtime.present(Duration::ZERO).unwrap());
                client = Some(own);
            }
        }
        Self { case, game, client, times_ms: Vec::new() }
    }

    /// Plays from one poll to the next at 60 Hz, while a thread asks for what the page does with a ship and a plot
    /// open.
    fn play(&mut self) {
        let ship = self.game.world().query::<Entity>().filter::<With<Ship>>().iter().next().unwrap();
        let (entity, course) = (format!("entity?id={ship}"), format!("course?entity={ship}&name=position&pointer=/x"));
        let poll = || {
            for client in self.client.iter() {
                ["status", "entities", &entity, &course].into_iter().for_each(|route| _ = client.try_get(route));
            }
        };
        thread::scope(|scope| {
            let polling = scope.spawn(poll);
            for _ in 0..TICKS_PER_POLL {
                let start = Instant::now();
                self.game.tick().unwrap();
                self.times_ms.push(start.elapsed().as_secs_f64() * 1e3);
                thread::sleep(PERIOD.saturating_sub(start.elapsed()));
            }
            meanwhile(|| polling.join().unwrap(), || self.game.runtime_mut().present(Duration::ZERO).unwrap());
        });
    }
}

fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(share * (sorted.len() - 1) as f64).round() as usize]
}

/// The cases take turns, and play the same ticks.
fn ticks(entities: u32, cases: &[Case]) {
    let mut all = Vec::from_iter(cases.iter().map(|&case| Contestant::new(case, entities)));
    for _ in 0..(WARM_UP_TICKS + TIMED_TICKS).div_ceil(TICKS_PER_POLL) {
        all.iter_mut().for_each(Contestant::play);
    }
    let plain = &all[0].times_ms;
    for Contestant { case, game, times_ms, .. } in &all {
        assert_eq!(game.checksum().unwrap(), all[0].game.checksum().unwrap());
        let ratios = Vec::from_iter(times_ms.iter().zip(plain).map(|(own, plain)| own / plain));
        let (filling, full) = ratios.split_at(WARM_UP_TICKS);
        let [p50, p99] = [0.5, 0.99].map(|share| percentile(&times_ms[WARM_UP_TICKS..], share));
        let [filling, full] = [filling, full].map(|ratios| percentile(ratios, 0.5));
        println!(
            "{entities} {case:?}: p50 {p50:.2} ms, p99 {p99:.2} ms, ratio {full:.3}; {filling:.3} as the history fills"
        );
    }
}

fn answers(entities: u32) {
    let mut runtime = Runtime::new();
    runtime.world_mut().spawn_batch((0..entities).map(|number| Name::from(format!("Ship {number}"))));
    let client = Client::new(runtime.inspect(&Registry::new(), 0).unwrap().address());
    for route in ["entities", &format!("entities?offset={}", entities / 2), "entities?search=777", "entity?id=777v1"] {
        let time_ms = |_| {
            let start = Instant::now();
            client.get(route);
            start.elapsed().as_secs_f64() * 1e3
        };
        let times = meanwhile(|| Vec::from_iter((0..21).map(time_ms)), || runtime.present(Duration::ZERO).unwrap());
        println!("{entities} {route}: {:.1} ms", percentile(&times, 0.5));
    }
}

fn main() {
    [100_000, 1_000_000].into_iter().for_each(answers);
    ticks(50_000, &[Case::NoInspector, Case::NoClient, Case::Attached]);
    ticks(5_000, &[Case::NoInspector, Case::Attached, Case::Traced]);
}
