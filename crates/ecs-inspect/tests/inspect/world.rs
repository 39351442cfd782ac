//! Entities, resources and memory.

use crate::game::{Pace, Position, Season, Soaked};
use crate::{Session, assert_refused, column, named};
use ecs_runtime::Name;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn the_tree_lists_roots_and_children_by_name() {
    let mut game = Session::village(2);
    let roots = game.get("entities");
    assert_eq!(column(&roots["entities"], "name"), json!(["Millbrook", null, null, null]));
    assert_eq!(roots["entities"][0]["children"], 2);

    let (home, brom) = (game.id("Millbrook"), game.id("Millbrook/Brom"));
    game.world().disable(brom).unwrap();
    let people = &game.get(&format!("entities?parent={home}"))["entities"];
    assert_eq!(column(people, "name"), json!(["Ada", "Brom"]));
    assert_eq!((column(people, "disabled"), column(people, "children")), (json!([false, true]), json!([0, 1])));
}

#[test]
fn a_search_matches_names_components_and_ids() {
    let mut game = Session::village(2);
    let (ada, brom) = (game.id("Millbrook/Ada"), game.id("Millbrook/Brom"));
    game.world().insert(brom, Soaked).unwrap();
    game.world().spawn(Name::new("Éowyn"));
    let searches = [
        ("BRO", json!(["Brom", "Millbrook"])),
        ("health", json!(["Ada", "Brom"])),
        ("health+bro", json!(["Brom"])),
        ("soaked", json!(["Brom"])),
        ("diary", json!(["Ada"])),
        ("%C3%A9ow", json!(["Éowyn"])),
        (&ada.to_string(), json!(["Ada"])),
        ("nobody", json!([])),
    ];
    for (search, names) in searches {
        assert_eq!(column(&game.get(&format!("entities?search={search}"))["entities"], "name"), names, "{search}");
    }
}

#[test]
fn pages_cover_each_entity_once() {
    let (mut game, mut seen) = (Session::village(9_500), BTreeSet::new());
    for offset in (0..10_000).step_by(1000) {
        let page = game.get(&format!("entities?offset={offset}&limit=1000"));
        assert_eq!(page["total"], 9_502);
        assert!(page["entities"].as_array().unwrap().iter().all(|row| seen.insert(row["id"].to_string())));
    }
    assert_eq!(seen.len(), 9_502);
    assert_eq!(game.get(&format!("entities?offset={}", usize::MAX))["entities"], json!([]));
}

#[test]
fn an_entity_has_fields_debug_text_relations_and_links() {
    let mut game = Session::village(0);
    let (ada, brom) = (game.id("Millbrook/Ada"), game.id("Millbrook/Brom"));
    let shown = game.get(&format!("entity?id={ada}"));
    let health = named(&shown["components"], "health");
    assert_eq!((&health["value"], &health["editable"]), (&json!({ "now": 90, "max": 100 }), &json!(true)));
    assert_eq!(health["fields"], json!([{ "pointer": "/now", "json": "90" }, { "pointer": "/max", "json": "100" }]));
    let (diary, sprite) = (named(&shown["components"], "Diary"), named(&shown["components"], "Sprite"));
    assert_eq!((&diary["debug"], &diary["editable"]), (&json!(r#"Diary("Shod two horses")"#), &json!(false)));
    assert_eq!((&sprite["debug"], &sprite["transient"]), (&json!("Sprite(7)"), &json!(true)));

    assert_eq!(column(&shown["ancestors"], "name"), json!(["Millbrook"]));
    let references = shown["references"].as_array().unwrap().iter().map(|it| {
        assert_eq!((&it["from"]["name"], &it["to"]["name"]), (&json!("Brom"), &json!("Ada")));
        (it["components"][0].as_str().unwrap(), it["link"].is_string())
    });
    assert_eq!(BTreeSet::from_iter(references), [("admires", false), ("debt", true)].into());
    assert_eq!(game.get(&format!("entity?id={brom}"))["mentions"][ada.to_string()], "Ada");

    game.world().despawn(ada).unwrap();
    assert_refused(game.ask(|client| client.try_get(&format!("entity?id={ada}"))), 404, "not alive");
}

#[test]
fn odd_and_huge_values_are_shown_within_bounds() {
    #[derive(Component, Clone, Debug, Serialize, Deserialize)]
    struct Tiles(Vec<u32>);

    let mut runtime = Runtime::new();
    let odd = runtime.world_mut().spawn((Position { x: f32::NAN, y: f32::NEG_INFINITY }, Tiles(vec![7; 300])));
    let huge = runtime.world_mut().spawn(Tiles(vec![7; 1_000_000]));
    let mut game = Session::new(runtime, crate::game::registry().component::<Tiles>("tiles"));

    let components = &game.get(&format!("entity?id={odd}"))["components"];
    assert_eq!(named(components, "position")["value"], json!({ "x": "NaN", "y": "-inf" }));
    let tiles = named(components, "tiles");
    assert_eq!((tiles["fields"].as_array().unwrap().len(), &tiles["more_fields"]), (200, &json!(true)));

    let tiles = &game.get(&format!("entity?id={huge}"))["components"][0];
    assert!(tiles["problem"].as_str().unwrap().contains("longer than"), "{tiles}");
    assert!(tiles["debug"].as_str().unwrap().starts_with("Tiles([7, 7") && tiles.to_string().len() < 5000);
}

#[test]
fn resources_and_states_are_listed() {
    let mut game = Session::village(0);
    game.tick(3);
    game.world().set_state(Season::Winter);
    let listing = game.get("resources");
    assert_eq!(
        named(&listing["resources"], "granary")["value"],
        json!({ "sacks": 3, "is_open": false, "keeper": null })
    );
    let state = &listing["states"][0];
    assert_eq!((&state["current"]["value"], &state["next"]["value"]), (&json!("Summer"), &json!("Winter")));
    assert_eq!(named(&game.get("resources?tick=1")["resources"], "granary")["value"]["sacks"], 1);
}

#[test]
fn memory_adds_up_and_points_out_empty_tables() {
    let mut game = Session::village(5000);
    let (memory, stats) = (game.get("memory"), game.world().stats());
    let sum = |key| column(&memory["tables"], key).as_array().unwrap().iter().map(|it| it.as_u64().unwrap()).sum();
    let sums: [u64; 3] = ["rows", "bytes_used", "bytes_held"].map(sum);
    assert_eq!(sums, [stats.entities, stats.bytes_used, stats.bytes_held].map(|it| it as u64));
    assert_eq!(memory["tables"][0]["components"], json!(["pace", "position"]));

    let empty = game.get("memory?empty=true");
    assert_eq!(empty["total"], memory["empty_tables"]);
    assert!(column(&empty["tables"], "components").as_array().unwrap().contains(&json!(["pace"])), "{empty}");
}

#[test]
fn a_world_that_cannot_be_cloned_is_shown_and_edited_without_history() {
    #[derive(Component)]
    struct Socket;

    let mut game = Session::village(0);
    let entity = game.world().spawn((Socket, Pace(1.0)));
    game.tick(2);
    let status = game.get("status");
    assert!(status["history"].is_null() && status["history_error"].as_str().unwrap().contains("Socket"), "{status}");
    assert_refused(game.ask(|client| client.try_get("changes")), 404, "Socket");

    game.post("edit", json!({ "entity": entity, "name": "pace", "value": 2.5 }));
    assert_eq!(named(&game.get(&format!("entity?id={entity}"))["components"], "pace")["value"], 2.5);

    game.world().despawn(entity).unwrap();
    game.tick(2);
    assert_eq!(game.get("status")["history"], json!({ "first": 3, "last": 4, "at_memory_limit": false }));
}
