//! What the inspector shows of the ticks, and what its edits do.

#[path = "../../../ecs-inspect/tests/inspect/client.rs"]
#[expect(dead_code, reason = "the inspector's own tests use the rest")]
mod client;

use crate::components::{Burn, Kind, Number, Part, REGISTRY, Team};
use crate::model::Model;
use client::Client;
use ecs_runtime::inspect::{Inspected, Inspector};
use ecs_runtime::prelude::*;
use serde_json::json;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const NAMES: [(Kind, &str); 5] = [
    (Kind::Number, "number"),
    (Kind::Team, "team"),
    (Kind::Burn, "burn"),
    (Kind::Wide, "wide"),
    (Kind::Likes, "likes"),
];

/// A client whose lease doesn't end, however slow a tick is.
pub struct Watcher {
    client: Client,
    stop: Sender<()>,
    polling: JoinHandle<()>,
}

impl Watcher {
    pub fn attach(address: &str) -> Self {
        // This route needs no answer of the game, which only a tick or a frame would give.
        let (client, (stop, stopped)) = (Client::new(address), mpsc::channel());
        client.get("systems");
        let own = client.clone();
        let polling = thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(500)) == Err(RecvTimeoutError::Timeout) {
                own.get("systems");
            }
        });
        Self { client, stop, polling }
    }

    pub fn detach(self) {
        drop(self.stop);
        self.polling.join().unwrap();
    }

    /// The tick that led from `before` to `after` has just ended.
    pub fn check_changes(&self, before: &Model, after: &Model) {
        let listing = self.client.get(&format!("changes?tick={}", after.tick));
        let count = |key: &str| {
            let group = listing["groups"].as_array().unwrap().iter().find(|group| group["key"] == key);
            group.map_or(0, |group| group["count"].as_u64().unwrap() as usize)
        };
        let only_in = |own: &Model, other: &Model| own.entities.keys().filter(|&&it| !other.contains(it)).count();
        assert_eq!((count("spawned"), count("despawned")), (only_in(after, before), only_in(before, after)));
        for (kind, name) in NAMES {
            let is_changed = |&&it: &&Entity| after.contains(it) && before.get(it, kind) != after.get(it, kind);
            assert_eq!(
                count(&format!("component:{name}")),
                before.entities.keys().filter(is_changed).count(),
                "{name}"
            );
        }
        let has_writer = |change: &serde_json::Value| change["traced"] == true && change["writers"] != json!([]);
        assert!(listing["changes"].as_array().unwrap().iter().all(has_writer), "{listing}");
    }
}

/// Edits `world` through an inspector, and `twin` by `insert`.
pub fn edit(
    world: &mut World,
    twin: Option<&mut World>,
    model: &mut Model,
    (entity, kind, value): (Entity, Kind, u64),
) {
    let (mut inspector, mut schedule) = (Inspector::serve(&REGISTRY, 0).unwrap(), Schedule::new());
    let (client, name) = (Client::new(inspector.address()), NAMES.iter().find(|it| it.0 == kind).unwrap().1);
    let input = json!({ "entity": entity, "name": name, "value": value });
    let (status, _) = client::meanwhile(
        || client.try_post("edit", &input),
        || _ = inspector.answer(&mut Inspected::new(world, &mut schedule)),
    );
    assert_eq!(status, if model.get(entity, kind).is_some() { 200 } else { 404 });
    if status == 200 {
        model.clock += 1;
        model.exchange(entity, &[], vec![(kind, value)]);
        model.settle();
        twin.map(|twin| match kind {
            Kind::Number => twin.insert(entity, Number::new(value)),
            Kind::Team => twin.insert(entity, Team::new(value)),
            _ => twin.insert(entity, Burn::new(value)),
        })
        .transpose()
        .unwrap();
    }
}
