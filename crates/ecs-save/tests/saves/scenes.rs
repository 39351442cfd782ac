//! Scenes as people type them.

use crate::game::{self, *};
use crate::{Result, assert_error};
use ecs_core::*;
use ecs_save::SaveErrorKind::{Malformed, Mismatch, Unregistered};

const SCENE: &str = include_str!("../fixtures/scene.json");

fn spawned(scene: impl AsRef<[u8]>) -> Result<(World, Vec<Entity>)> {
    let mut world = game::world()?;
    let ids = game::registry().spawn_scene(&mut world, scene.as_ref())?;
    Ok((world, ids))
}

#[test]
fn entries_get_fresh_ids_and_may_name_one_another_anywhere() -> Result {
    let (world, ids) = spawned(SCENE)?;
    assert!(raw::upcoming_ids(&game::world()?).take(4).eq(ids.clone()));
    let [star, gun, ship, hidden] = ids[..] else { panic!("{ids:?}") };
    assert_eq!(world.get_by_key(star, &NAME).unwrap(), "Café // 1");
    assert_eq!(world.get(gun), Some(&ChildOf(ship)));
    assert_eq!(world.get(gun), Some(&Plan::Visit(vec![star, ship])));
    assert_eq!(world.get(ship), Some(&Plan::Guard { post: gun, then: Box::new(Plan::Idle) }));
    assert_eq!(world.get::<Cargo>(ship).unwrap().owed_to[&star], 12);
    assert_eq!(world.get_bytes(ship, &mana()), Some(&[7, 1][..]));
    assert!(world.find(&Targets(star)).eq([ship]) && world.has::<Disabled>(hidden));
    Ok(())
}

#[test]
fn ids_are_found_in_types_that_serde_buffers() -> Result {
    let (world, ids) = spawned(
        r#"{"entities": [
            {"id": "Follow", "components": {"order": {"call_sign": "Follow", "leader": "Follow", "type": "Follow"}}}
        ]}"#,
    )?;
    assert_eq!(world.get(ids[0]), Some(&Order::Follow { leader: ids[0], call_sign: "Follow".into() }));
    Ok(())
}

#[test]
fn requirements_and_hooks_apply() -> Result {
    let mut world = World::new();
    world.on_add::<Turret>(|_, turret, commands| commands.insert(turret, Faction("hooked".into())));
    let gun = game::registry().spawn_scene(&mut world, SCENE.as_bytes())?[1];
    assert_eq!((world.get(gun), world.get(gun)), (Some(&Position::default()), Some(&Faction("hooked".into()))));
    Ok(())
}

#[test]
fn the_ways_of_typing_a_scene_give_one_world() -> Result {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    let marked = format!("\u{feff}{}", SCENE.replace('\n', "\r\n"));
    let edits = [
        ("3.0", "3"),
        (r#""x": 3.0, "y": -4.0"#, r#""y": -4e0, "x": 3.0,"#),
        (r#""turret": null, "child_of": "ship""#, r#""child_of": "ship", "turret": {}"#),
        (r#""disabled": null"#, r#""disabled": true"#),
        (r#""id": "Étoile""#, r#""\u0069d": "\u00c9toile""#),
        (r#""id": "Étoile""#, "\"id\": \"E\u{301}toile\""),
        ("[7, 1]", "[ /* a, b */ # c, d\n 7, 1]"),
        (r#""disabled": null"#, r#""disabled": { /* , */ }"#),
        ("\n  ]\n", ", // it's \"the end\"\n /* of é,\n all */ ],"),
    ];
    let edited = edits.map(|(from, to)| SCENE.replace(from, to).into_bytes());
    assert!(edited.iter().all(|scene| scene != SCENE.as_bytes()));
    let encoded = [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| utf16(&marked, bytes));

    let (registry, (clean, _)) = (game::registry(), spawned(SCENE)?);
    for scene in edited.into_iter().chain(encoded).chain([marked.into_bytes()]) {
        assert_eq!(registry.diff(&clean, &spawned(scene)?.0)?.to_string(), "");
    }
    Ok(())
}

#[test]
fn a_slip_is_an_error_with_the_line_the_entity_and_the_cause() -> Result {
    let slips: [(&str, &str, _, &[&str]); 17] = [
        ("\"targets\"", "\"tragets\"", Unregistered, &["line 9: entity `ship`", "did you mean `targets`"]),
        ("\"order\"", "\"Order\"", Unregistered, &["line 16: entity number 4", "did you mean `order`"]),
        ("\"x\": 3.0", "/*\n*/ \"x\":\n\"3\"", Mismatch, &["line 10: entity `ship`: `position`", "expected f32"]),
        ("\"x\": 3.0", "\"x\": 1e39", Mismatch, &["line 8", "out of range"]),
        ("\"x\": 3.0, ", "", Mismatch, &["line 8", "missing field `x`"]),
        ("\"goods\"", "\"godos\"", Mismatch, &["line 10", "did you mean `goods`"]),
        ("[7, 1]", "[7]", Mismatch, &["line 13", "`mana`", "1 bytes"]),
        ("\"turret\": null", "\"turret\": false", Mismatch, &["line 4", "`turret`"]),
        ("\"post\": \"gun\"", "\"post\": \"gnu\"", Mismatch, &["line 11", "`gnu`", "did you mean `gun`"]),
        ("\"post\": \"gun\"", "\"post\": \"3v1\"", Mismatch, &["line 11", "no entity has the id `3v1`"]),
        ("\"post\": \"gun\"", "\"post\": 4294967299", Mismatch, &["line 11", "integer"]),
        ("\"id\": \"ship\"", "\"id\": \"gun\"", Malformed, &["line 6", "`gun` is already used on line 4"]),
        ("\"id\": \"ship\"", "\"id\": 5", Malformed, &["line 6: entity number 3: `id`", "string"]),
        ("\"mana\"", "\"uid\"", Malformed, &["line 13: entity `ship`", "`uid` is given twice"]),
        ("\"targets\": \"Étoile\"", "\"child_of\": \"gun\"", Malformed, &["line 4: entity `gun`", "cycle"]),
        ("\"components\": {\n", "\"component\": {\n", Malformed, &["line 7: entity `ship`", "mean `components`"]),
        ("\"Étoile\",\n", "\"Étoile\" / 2,\n", Malformed, &["line 9", "`/`"]),
    ];
    let (registry, mut world) = (game::registry(), game::world()?);
    let before = (registry.checksum(&world)?, raw::tables(&world).len());
    for (from, to, kind, words) in slips {
        assert_error(registry.spawn_scene(&mut world, SCENE.replace(from, to).as_bytes()), kind, words);
        assert_eq!((registry.checksum(&world)?, raw::tables(&world).len()), before);
    }
    Ok(())
}

#[test]
fn what_is_no_scene_is_refused() {
    let files: [(&[u8], &str); 6] = [
        (b"", "line 1"),
        (b"[]", "an object"),
        (b"{}", "`entities` is missing"),
        (b"{\"entities\": [\n{} {}]}", "line 2: not valid JSON"),
        (b"{\"entities\": [\n{\"id\": \"caf\xe9\"}]}", "line 2: the file is not text in UTF-8"),
        (&[b'['; 1_000_000], "not valid JSON"),
    ];
    for (file, word) in files {
        assert_error(game::registry().spawn_scene(&mut World::new(), file), Malformed, &[word]);
    }
}

#[test]
fn former_and_discarded_names_work_as_in_saves() -> Result {
    let (mut registry, mut world) = (game::registry(), World::new());
    registry.component::<Turret>("turret").renamed_from("gun").discard("sparkle");
    let ids = registry.spawn_scene(&mut world, &br#"{"entities": [{"components": {"gun": {}, "sparkle": 3}}]}"#[..])?;
    assert!(world.has::<Turret>(ids[0]));
    let both = br#"{"entities": [{"components": {"gun": {}, "turret": {}}}]}"#;
    assert_error(registry.spawn_scene(&mut world, &both[..]), Malformed, &["former name"]);
    Ok(())
}

#[test]
fn what_only_looks_like_json_is_refused_with_its_line() {
    let slips: [(&str, &str, _, &[&str]); 9] = [
        (
            r#""ore": 300"#,
            "\"ore\": 300,\n\"\\u006fre\": 1",
            Mismatch,
            &["line 11: entity `ship`", "`ore` is given twice"],
        ),
        (r#""Étoile": 12"#, "\"Étoile\": 12, \"E\u{301}toile\": 1", Mismatch, &["line 10", "`Étoile` is given twice"]),
        (
            r#""type": "Hold""#,
            r#""type": "Hold", "x": [{"a": 1, "a": 2}]"#,
            Mismatch,
            &["line 16", "`a` is given twice"],
        ),
        ("]\n}", "]\n} /* closed */\n// a /* b\n/* open\n\n*", Malformed, &["line 20", "never closed"]),
        ("\"targets\"", "/* \"targets\"", Malformed, &["line 9", "never closed"]),
        ("]\n}\n", "]\n}/", Malformed, &["line 18", "`/`"]),
        (r#"["Étoile", "ship"]"#, "[,]", Malformed, &["line 4", "`,` follows no value"]),
        (r#"{"ore": 300}"#, "{ // none, yet\n /* , */\n , }", Malformed, &["line 12", "`,` follows no value"]),
        (
            r#""child_of": "ship""#,
            r#""child_of": null"#,
            Mismatch,
            &["line 4", "`child_of`", "the `id`", "leave it out"],
        ),
    ];
    for (from, to, kind, words) in slips {
        let scene = SCENE.replace("\r\n", "\n").replace(from, to);
        assert_error(game::registry().spawn_scene(&mut World::new(), scene.as_bytes()), kind, words);
    }
}

#[test]
fn a_disabled_entry_disables_its_tree_before_any_hook_runs() -> Result {
    let mut entries = [
        r#"{"id": "root", "components": {"child_of": "live", "disabled": {}, "name": "off"}}"#,
        r#"{"id": "a", "components": {"child_of": "root", "name": "off"}}"#,
        r#"{"id": "b", "components": {"child_of": "a", "disabled": true, "name": "off"}}"#,
        r#"{"id": "c", "components": {"child_of": "b", "name": "off"}}"#,
        r#"{"components": {"child_of": "c", "name": "off"}}"#,
        r#"{"components": {"child_of": "live", "targets": "root", "name": "on"}}"#,
        r#"{"id": "live", "components": {"name": "on"}}"#,
    ];
    let is_right = |world: &World, id| world.has::<Disabled>(id) == (world.get_by_key(id, &NAME).unwrap() == "off");
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        rng.shuffle(&mut entries);
        let (mut world, scene) = (World::new(), format!(r#"{{"entities": [{}]}}"#, entries.join(",")));
        world.on_add::<ChildOf>(move |world, child, _| assert!(is_right(world, child)));
        let ids = game::registry().spawn_scene(&mut world, scene.as_bytes())?;
        assert!(ids.iter().all(|&id| is_right(&world, id)) && world.query::<Entity>().count() == 2, "{scene}");
    }
    Ok(())
}
