//! `/api/edit`.

use crate::game::{Debt, Granary, Health, Pace, Position, Season, Trade, registry};
use crate::{Session, assert_refused, named};
use ecs_runtime::Name;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[test]
fn an_edit_is_an_insert_so_hooks_and_indexes_follow() {
    let mut game = Session::village(0);
    let ada = game.id("Millbrook/Ada");
    game.world().on_insert::<Health>(|_, entity, commands| commands.insert(entity, Debt(1)));

    game.post("edit", json!({ "entity": ada, "name": "health", "pointer": "/now", "value": 5 }));
    assert_eq!(game.world().get(ada), Some(&Health { now: 5, max: 100 }));
    assert!(game.world().has::<Debt>(ada));

    game.post("edit", json!({ "entity": ada, "name": "trade", "value": "Farmer" }));
    game.post("edit", json!({ "entity": ada, "name": "ecs.name", "value": "Adah" }));
    assert_eq!(game.world().find(&Trade::Farmer).count(), 2);
    assert!(game.world().find(&Name::new("Adah")).eq([ada]));
}

#[test]
fn a_resource_takes_any_64_bit_number() {
    let mut game = Session::village(0);
    game.post("edit", json!({ "name": "granary", "pointer": "/sacks", "value": u64::MAX - 1 }));
    game.post("edit", json!({ "name": "granary", "pointer": "/is_open", "value": true }));
    let granary = game.world().resource::<Granary>();
    assert_eq!((granary.sacks, granary.is_open), (u64::MAX - 1, true));
}

#[test]
fn an_edited_state_is_entered_in_the_next_tick() {
    let mut game = Session::village(0);
    game.runtime.on_enter(Season::Winter, |mut granary: ResMut<Granary>| granary.is_open = true);
    game.tick(1);
    game.post("edit", json!({ "name": "season", "value": "Winter" }));
    game.tick(1);
    let granary = game.world().resource::<Granary>();
    assert_eq!((granary.sacks, granary.is_open), (1, true));
}

#[test]
fn a_nan_can_be_mended() {
    let mut game = Session::village(0);
    let lost = game.world().spawn(Position { x: f32::NAN, y: 1.0 });
    game.post("edit", json!({ "entity": lost, "name": "position", "pointer": "/x", "value": 3 }));
    assert_eq!(game.world().get::<Position>(lost).unwrap().x, 3.0);
}

#[test]
fn a_bad_edit_names_its_cause_and_changes_nothing() {
    let mut game = Session::village(0);
    let (ada, home) = (game.id("Millbrook/Ada"), game.id("Millbrook"));
    let (brom, scythe) = (game.id("Millbrook/Brom"), game.id("Millbrook/Brom/Scythe"));
    let diary = named(&game.get(&format!("entity?id={ada}"))["components"], "Diary")["name"].clone();
    let time = named(&game.get("resources")["resources"], "time")["name"].clone();
    let link = game.world().links::<Debt>().between(brom, ada);
    let lost = game.world().spawn(Position { x: f32::NAN, y: f32::INFINITY });
    let mut registry = registry();
    registry.skip::<crate::game::Diary>();
    let before = registry.checksum(game.world()).unwrap();
    let edits = [
        (json!({ "entity": ada, "name": "health", "pointer": "/now", "value": 256 }), 422, "256"),
        (json!({ "entity": ada, "name": "health", "pointer": "/now", "value": "full" }), 422, "expected u8"),
        (json!({ "entity": ada, "name": "health", "pointer": "/nwo", "value": 1 }), 422, "no field at `/nwo`"),
        (json!({ "entity": ada, "name": "health", "value": { "now": 1 } }), 422, "max"),
        (json!({ "entity": ada, "name": "health", "value": { "now": 1, "max": 1, "min": 0 } }), 422, "min"),
        (json!({ "entity": ada, "name": "trade", "value": "Baker" }), 422, "Smith"),
        (json!({ "entity": ada, "name": diary, "value": "" }), 422, "not registered"),
        (json!({ "entity": brom, "name": "child_of", "value": scythe }), 422, "Brom"),
        (json!({ "entity": brom, "name": "admires", "value": "99v1" }), 422, "99v1"),
        (json!({ "entity": link, "name": "ecs.link", "pointer": "/to", "value": home }), 422, "can't be edited"),
        (json!({ "entity": lost, "name": "position", "pointer": "/x", "value": 1 }), 422, "as a whole"),
        (json!({ "entity": home, "name": "health", "value": 1 }), 404, "no component `health`"),
        (json!({ "entity": "99v1", "name": "health", "value": 1 }), 404, "not alive"),
        (json!({ "name": time, "value": 1 }), 422, "can't be edited"),
        (json!({ "name": "barn", "value": 1 }), 404, "no resource `barn`"),
        (json!({ "name": "granary", "field": "sacks", "value": 1 }), 400, "field"),
    ];
    for (edit, status, words) in edits {
        assert_refused(game.ask(|client| client.try_post("edit", &edit)), status, words);
    }
    assert_eq!(registry.checksum(game.world()).unwrap(), before);
}

#[test]
fn a_hook_that_panics_fails_the_request_and_not_the_game() {
    let mut game = Session::village(0);
    let ada = game.id("Millbrook/Ada");
    game.world().on_insert::<Pace>(|_, _, _| panic!("too fast"));
    let edit = json!({ "entity": ada, "name": "pace", "value": 9 });
    assert_refused(game.ask(|client| client.try_post("edit", &edit)), 500, "too fast");
    game.tick(1);
    assert_eq!(game.get("changes?group=component:pace")["changes"][0]["writers"], json!([{ "by": "inspector" }]));
}

#[test]
fn an_edit_of_one_field_never_changes_another() {
    #[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Order {
        count: u8,
        target: Option<Option<u8>>,
    }

    let mut game = Session::new(Runtime::new(), Registry::new().resource::<Order>("order"));
    game.world().insert_resource(Order { count: 1, target: Some(None) });
    let edit = json!({ "name": "order", "pointer": "/count", "value": 7 });
    assert_refused(game.ask(|client| client.try_post("edit", &edit)), 422, "as a whole");
    assert_eq!(game.world().resource::<Order>(), &Order { count: 1, target: Some(None) });
}

#[test]
fn an_edit_that_the_game_does_not_take_in_time_never_applies() {
    let mut game = Session::village(0);
    let edit = json!({ "name": "granary", "pointer": "/is_open", "value": true });
    assert_refused(game.client.try_post("edit", &edit), 503, "has not called `tick`");
    game.tick(1);
    assert!(!game.world().resource::<Granary>().is_open);
}
