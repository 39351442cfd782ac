//! Times and plans.

use crate::client::{Client, meanwhile};
use crate::game::{Granary, registry};
use crate::{Session, column, named};
use ecs_inspect::{Inspected, Inspector};
use ecs_runtime::prelude::*;
use serde_json::json;
use std::thread;
use std::time::Duration;

#[test]
fn each_tick_and_system_has_its_time() {
    let mut game = Session::village(0);
    let nap = || thread::sleep(Duration::from_millis(2));
    game.runtime.on_tick(nap.named("nap")).on_frame((|| ()).named("draw"));
    game.tick(3);
    let times = game.get("systems");
    assert_eq!(column(&times["ticks"], "tick"), json!([1, 2, 3]));
    assert!(times["ticks"][2]["tick_ms"].as_f64().unwrap() >= 2.0, "{times}");
    assert!(named(&times["tick_systems"], "nap")["mean_ms"].as_f64().unwrap() >= 2.0, "{times}");
    assert_eq!(times["tick_systems"].as_array().unwrap().len(), 7);
    assert_eq!(column(&times["frame_systems"], "name"), json!(["draw"]));
}

#[test]
fn times_keep_their_systems_when_the_order_changes() {
    let mut game = Session::new(Runtime::new(), &registry());
    let nap = || thread::sleep(Duration::from_millis(2));
    game.runtime.on_tick((nap.named("nap").in_set("night"), (|| ()).named("work").in_set("day")));
    game.tick(1);
    game.runtime.on_tick(system_set("night").after("day"));
    game.tick(1);
    let systems = &game.get("systems")["tick_systems"];
    assert!(systems[1]["name"] == "nap" && systems[1]["ms"].as_f64().unwrap() >= 2.0, "{systems}");
}

#[test]
fn the_plan_has_fusions_and_reasons() {
    let plan = &Session::village(0).get("plan")["tick"];
    let nodes = plan["nodes"].as_array().unwrap();
    let index = |name| nodes.iter().position(|node| node == named(&plan["nodes"], name)).unwrap();
    let (walk, hills) = (index("walk"), index("follow_the_hills"));
    assert_eq!((&nodes[walk]["fused"], &nodes[hills]["fused"]), (&json!(walk), &json!(walk)));
    assert!(nodes[index("harvest")]["fused"].is_null());
    let edge = plan["edges"].as_array().unwrap().iter().find(|edge| edge["from"] == walk && edge["to"] == hills);
    assert!(edge.unwrap()["reason"].as_str().unwrap().contains("Position"), "{plan}");
}

#[test]
fn an_engine_with_its_own_loop_and_no_time_drives_an_inspector() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.init_resource::<Granary>();
    schedule.add_systems((|mut granary: ResMut<Granary>| granary.sacks += 2).named("fill"));
    let mut inspector = Inspector::serve(&registry(), 0).unwrap();
    let client = Client::new(inspector.address());
    let requests = || {
        let tick = client.post("step", json!({ "ticks": 3 }))["tick"].as_u64().unwrap();
        assert_eq!(client.post("restore", json!({ "tick": tick - 2 }))["tick"], tick - 2);
        assert_eq!(client.post("step", json!({}))["tick"], tick - 1);
        let changes = client.get("changes");
        client.post("resume", json!({}));
        changes
    };
    let changes = meanwhile(requests, || {
        inspector.wait(&mut Inspected::new(&mut world, &mut schedule));
        inspector.begin_tick(&mut Inspected::new(&mut world, &mut schedule));
        schedule.run(&mut world).unwrap();
        inspector.end_tick(&mut Inspected::new(&mut world, &mut schedule));
    });
    assert_eq!(column(&changes["changes"], "writers"), json!([[{ "by": "system", "system": "fill" }]]));
}
