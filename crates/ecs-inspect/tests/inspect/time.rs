//! Pausing, the history, and who wrote what.

use crate::client::{Client, meanwhile};
use crate::game::{Diary, Granary, Health, Pace, registry, village};
use crate::{Session, assert_refused, column, named};
use ecs_runtime::prelude::*;
use serde_json::{Value, json};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const FRAME: Duration = Duration::from_millis(17);

/// The writers of a change, without the paths of the systems.
fn writers(change: &Value) -> Vec<String> {
    let describe = |writer: &Value| {
        let system = writer["system"].as_str().map_or("", |path| path.rsplit("::").next().unwrap());
        format!("{} {system}", writer["by"].as_str().unwrap()).trim().to_string()
    };
    change["writers"].as_array().unwrap().iter().map(describe).collect()
}

fn checksum(runtime: &Runtime) -> u64 {
    registry().skip::<Diary>().checksum(runtime.world()).unwrap()
}

#[test]
fn a_paused_frame_runs_only_the_steps_that_were_asked_for() {
    let mut game = Session::village(0);
    assert_eq!(game.post("pause", json!({}))["paused"], true);
    assert_eq!(game.runtime.frame(Duration::from_secs(1)).unwrap(), 0);
    assert_eq!(game.post("step", json!({ "ticks": 20 }))["tick"], 20);
    assert_eq!(game.post("step", json!({}))["tick"], 21);
    game.post("resume", json!({}));
    assert_eq!(game.runtime.frame(FRAME).unwrap(), 1, "the time of the pause is not made up for");
}

#[test]
fn a_paused_tick_waits() {
    let Session { mut runtime, client } = Session::village(0);
    let requests = || {
        let paused = client.post("pause", json!({}))["tick"].as_u64().unwrap();
        let ticks = [client.get("status?delay=50"), client.post("step", json!({ "ticks": 3 }))];
        client.post("resume", json!({}));
        ticks.map(|status| status["tick"].as_u64().unwrap() - paused)
    };
    assert_eq!(meanwhile(requests, || runtime.tick().unwrap()), [0, 3]);
}

#[test]
fn a_game_goes_on_when_the_client_that_paused_it_has_vanished() {
    let mut runtime = village(0).unwrap();
    let client = Client::new(runtime.inspect(&registry(), 0).unwrap().address());
    meanwhile(|| client.post("pause", json!({})), || runtime.present(FRAME).unwrap());
    (0..3).for_each(|_| runtime.tick().unwrap());
    let status = meanwhile(|| client.get("status"), || runtime.present(FRAME).unwrap());
    assert_eq!((&status["paused"], &status["history"]["first"]), (&json!(false), &json!(3)));
}

#[test]
fn the_history_has_the_last_ten_seconds() {
    let mut game = Session::village(0);
    game.tick(700);
    assert_eq!(game.get("status")["history"], json!({ "first": 100, "last": 700, "at_memory_limit": false }));
    assert_refused(game.ask(|client| client.try_get("entities?tick=99")), 404, "from 100 to 700");

    let points = &game.get("course?name=granary&pointer=/sacks")["points"];
    assert_eq!(column(points, "text"), Value::from_iter((100..=700).map(|sacks| sacks.to_string())));
}

#[test]
fn untraced_ticks_keep_their_own_values() {
    let (mut game, mut twin) = (Session::village(9000), village(9000).unwrap());
    game.post("trace", json!({ "on": false }));
    let sheep = twin.world().query::<Entity>().filter::<With<Pace>>().iter().last().unwrap();
    let mut expected = Vec::new();
    for _ in 0..40 {
        expected.push(json!(
            twin.world().get::<crate::game::Position>(sheep).unwrap().x.to_string().parse::<f64>().unwrap()
        ));
        twin.tick().unwrap();
        game.tick(1);
        // The keeper copies pages only while it has nothing else to do.
        game.get("status?delay=2");
    }
    for (tick, x) in expected.iter().enumerate() {
        let shown = game.get(&format!("entity?id={sheep}&tick={tick}"));
        assert_eq!(named(&shown["components"], "position")["value"]["x"], *x);
    }
    assert_eq!(checksum(&game.runtime), checksum(&twin));
}

#[test]
fn a_tick_lists_its_changes_with_their_writers() {
    let mut game = Session::village(0);
    let ada = game.id("Millbrook/Ada");
    game.tick(2);
    let listing = game.get(&format!("changes?tick=1&entity={ada}"));
    let changes = listing["changes"].as_array().unwrap();
    assert_eq!(column(&listing["changes"], "names"), json!([["health"], ["position"], ["soaked"]]));
    assert_eq!(changes[0]["fields"], json!([{ "pointer": "/now", "before": "90", "after": "91" }]));
    assert_eq!(column(&listing["changes"], "kind"), json!(["changed", "changed", "added"]));
    let expected = [vec!["system rest"], vec!["system walk", "system follow_the_hills"], vec!["commands rain"]];
    assert_eq!(Vec::from_iter(changes.iter().map(writers)), expected);

    // Of the two systems that can write it, the trace names the one that did.
    let change = &game.get(&format!("changes?entity={ada}&group=component:health"))["changes"][0];
    assert_eq!((writers(change), &change["traced"]), (vec!["system shiver".into()], &json!(true)));
}

#[test]
fn an_untraced_tick_names_the_systems_that_could_have_written() {
    let mut game = Session::village(0);
    game.post("trace", json!({ "on": false }));
    game.tick(2);
    let change = &game.get("changes?group=component:health")["changes"][0];
    assert_eq!((writers(change).join(", "), &change["traced"]), ("system shiver, system rest".into(), &json!(false)));
}

#[test]
fn writes_between_ticks_are_told_from_edits() {
    let mut game = Session::village(0);
    let (brom, scythe) = (game.id("Millbrook/Brom"), game.id("Millbrook/Brom/Scythe"));
    game.tick(1);
    game.post("edit", json!({ "entity": brom, "name": "position", "pointer": "/x", "value": 8 }));
    game.world().despawn(scythe).unwrap();
    game.tick(1);

    let points = &game.get(&format!("course?entity={brom}&name=position&pointer=/x"))["points"];
    assert_eq!(column(points, "text"), json!(["0.0", "0.0", "8.0"]));
    assert!(points[1]["change"].is_null());
    assert_eq!(writers(&points[2]["change"]), ["inspector"]);
    let despawned = &game.get("changes?group=despawned")["changes"][0];
    assert_eq!((&despawned["entity"]["name"], writers(despawned)), (&json!("Scythe"), vec!["outside".into()]));
}

#[test]
fn a_restored_game_plays_as_it_did() {
    let mut game = Session::village(10);
    game.tick(50);
    let first = checksum(&game.runtime);
    let status = game.post("restore", json!({ "tick": 20 }));
    assert_eq!((&status["tick"], &status["history"]["last"]), (&json!(20), &json!(20)));
    assert_eq!(game.world().resource::<Granary>().sacks, 20);
    game.tick(30);
    assert_eq!(checksum(&game.runtime), first);
    assert_refused(game.ask(|client| client.try_post("restore", &json!({ "tick": 51 }))), 404, "not kept");
}

#[test]
fn the_history_follows_the_games_own_rollbacks() {
    let mut game = Session::village(0);
    let ada = game.id("Millbrook/Ada");
    game.tick(5);
    let checkpoint = game.world().checkpoint().unwrap();
    game.tick(5);
    game.world().rewind(&checkpoint).unwrap();
    game.world().insert(ada, Health { now: 50, max: 100 }).unwrap();
    game.tick(2);
    let points = &game.get(&format!("course?entity={ada}&name=health&pointer=/now"))["points"];
    assert_eq!(column(points, "text"), json!(["90", "91", "90", "89", "88", "87", "49", "48"]));
}

#[test]
fn an_edit_that_was_rolled_back_is_not_blamed() {
    let mut game = Session::village(0);
    game.tick(2);
    let checkpoint = game.world().checkpoint().unwrap();
    game.tick(2);
    game.post("edit", json!({ "name": "granary", "pointer": "/sacks", "value": 99 }));
    game.world().rewind(&checkpoint).unwrap();
    game.tick(1);
    assert_eq!(writers(&game.get("changes?group=resources")["changes"][0]), ["system harvest"]);
}

#[test]
fn a_tick_that_panics_leaves_the_history_as_it_was() {
    let mut game = Session::village(0);
    game.tick(2);
    game.runtime.on_tick(|granary: ResMut<Granary>| assert_ne!(granary.sacks, 3));
    assert!(catch_unwind(AssertUnwindSafe(|| game.tick(1))).is_err());
    game.tick(1);
    let points = &game.get("course?name=granary&pointer=/sacks")["points"];
    assert_eq!((column(points, "text"), &points[3]["change"]["traced"]), (json!(["0", "1", "2", "4"]), &json!(false)));
}

#[test]
fn every_stepped_tick_is_traced() {
    let mut game = Session::village(2000);
    game.post("step", json!({ "ticks": 60 }));
    let points = &game.get("course?name=granary&pointer=/sacks")["points"];
    assert_eq!(points.as_array().unwrap().iter().filter(|point| point["change"]["traced"] == true).count(), 60);
}

#[test]
fn a_deeply_nested_value_does_not_overflow_the_inspectors_stacks() {
    #[derive(Resource, Clone, Debug)]
    struct Log(Option<Arc<Log>>);

    let play = || {
        let mut runtime = Runtime::new();
        runtime.insert_resource((0..7000).fold(Log(None), |log, _| Log(Some(Arc::new(log)))));
        runtime.on_tick(|mut log: ResMut<Log>| log.0 = Some(Arc::new(log.clone())));
        let mut game = Session::new(runtime, &Registry::new());
        game.tick(2);
        game.get("changes")["tick"].clone()
    };
    assert_eq!(thread::Builder::new().stack_size(32 << 20).spawn(play).unwrap().join().unwrap(), 2);
}

#[test]
fn a_checked_tick_is_recorded_once() {
    let mut game = Session::village(0);
    assert!(game.runtime.tick_checked(registry().skip::<Diary>()).unwrap().is_none());
    game.tick(1);
    assert_eq!(column(&game.get("course?name=granary&pointer=/sacks")["points"], "text"), json!(["0", "1", "2"]));
}

#[test]
fn looking_never_changes_the_result() {
    for (executor, is_traced) in [(Executor::Serial, true), (Executor::Parallel, true), (Executor::Parallel, false)] {
        let (mut game, mut twin) = (Session::village(5000), village(5000).unwrap());
        game.runtime.set_executor(executor);
        game.post("trace", json!({ "on": is_traced }));
        let ada = game.id("Millbrook/Ada");
        let look = || {
            let (entity, course) = (format!("entity?id={ada}"), format!("course?entity={ada}&name=health"));
            for route in ["status", "entities", &entity, "resources", &course, "systems", "plan", "memory"].repeat(3) {
                game.client.get(route);
            }
        };
        meanwhile(look, || [&mut game.runtime, &mut twin].into_iter().for_each(|it| it.tick().unwrap()));
        assert_eq!(checksum(&game.runtime), checksum(&twin));
    }
}

#[test]
fn at_the_memory_limit_the_history_stops_growing() {
    let mut runtime = village(0).unwrap();
    let client = Client::new(runtime.inspect(&registry(), 0).unwrap().set_memory_limit(1).address());
    let mut game = Session { runtime, client };
    game.post("pause", json!({ "seconds": 600 }));
    while game.get("status?delay=20")["history"]["at_memory_limit"] == false {}
    let history = &game.post("step", json!({ "ticks": 100 }))["history"];
    assert_eq!((&history["first"], &history["last"]), (&json!(92), &json!(100)));
}
