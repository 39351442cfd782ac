//! The inspector's routes, as a script uses them. `web/tests` has the page.

mod client;
mod edits;
#[path = "../../examples/village/game.rs"]
mod game;
mod guards;
mod systems;
mod time;
mod world;

use client::{Client, meanwhile};
use ecs_runtime::prelude::*;
use serde_json::Value;
use std::time::Duration;

/// A game that ticks only when a test says so.
struct Session {
    runtime: Runtime,
    client: Client,
}

impl Session {
    fn new(mut runtime: Runtime, registry: &Registry) -> Self {
        let client = Client::new(runtime.inspect(registry, 0).unwrap().address());
        let mut session = Self { runtime, client };
        // A pause keeps the client attached however slow the machine is, and that outlasts the pause.
        session.post("pause", serde_json::json!({ "seconds": 600 }));
        session.post("resume", serde_json::json!({}));
        session
    }

    fn village(sheep: u32) -> Self {
        Self::new(game::village(sheep).unwrap(), &game::registry())
    }

    fn world(&mut self) -> &mut World {
        self.runtime.world_mut()
    }

    fn id(&self, path: &str) -> Entity {
        self.runtime.world().find_path(path).unwrap()
    }

    fn tick(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.runtime.tick().unwrap());
    }

    fn ask<T: Send>(&mut self, requests: impl FnOnce(&Client) -> T + Send) -> T {
        meanwhile(|| requests(&self.client), || _ = self.runtime.frame(Duration::ZERO).unwrap())
    }

    fn get(&mut self, route: &str) -> Value {
        self.ask(|client| client.get(route))
    }

    fn post(&mut self, route: &str, input: Value) -> Value {
        self.ask(|client| client.post(route, input))
    }
}

#[track_caller]
fn assert_refused((status, answer): (u16, Value), expected: u16, words: &str) {
    assert!(status == expected && answer["error"].as_str().unwrap().contains(words), "{status} {answer}");
}

/// The member `key` of each item of `list`.
fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// The item of `list` whose name ends with `name`.
#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item["name"].as_str().unwrap().ends_with(name));
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}
