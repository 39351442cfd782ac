//! `"extends"` in scenes, and links in scenes and saves.

use crate::game::{self, *};
use crate::{Result, assert_error};
use ecs_core::*;
use ecs_save::SaveErrorKind::{Malformed, Mismatch, TooLarge};
use ecs_save::{Format, Registry};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Gunner {
    #[entities]
    gun: Entity,
    model: Entity,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wire(u8);

const TANK: &str = r#"
    {"id": "boss", "extends": "heavy", "components": {"position": {"x": 9, "y": 9}}},
    {"id": "tank", "components": {
        "disabled": true, "faction": "red", "uid": "00000000-0000-0000-0000-000000000007", "targets": "base",
        "position": {"x": 1, "y": 1}, "gunner": {"gun": "gun", "model": "gun"}
    }},
    {"id": "gun", "components": {"child_of": "turret", "name": "gun", "targets": "tank"}},
    {"id": "turret", "components": {"child_of": "tank", "name": "turret"}},
    {"components": {"ecs.link": {"from": "tank", "to": "gun"}, "wire": 1}},
    {"components": {"ecs.link": {"from": "tank", "to": "base"}, "wire": 2}},
    {"id": "heavy", "extends": "tank", "components": {"faction": "blue", "disabled": true}},
    {"components": {"child_of": "heavy", "name": "armour"}},
    {"id": "base"}"#;

fn registry() -> Registry {
    let mut registry = game::registry();
    registry.component::<Gunner>("gunner").component::<Wire>("wire");
    registry
}

fn scene(entries: &str) -> Vec<u8> {
    format!(r#"{{"entities": [{entries}]}}"#).into_bytes()
}

fn spawned(entries: &str) -> Result<(World, BTreeMap<String, Entity>)> {
    let mut world = game::world()?;
    let (_, named) = registry().spawn_scene_named(&mut world, scene(entries).as_slice())?;
    Ok((world, named))
}

#[test]
fn an_entry_starts_as_an_enabled_copy_of_the_tree_that_it_extends() -> Result {
    let (world, named) = spawned(TANK)?;
    let (boss, parts) = (named["boss"], Vec::from_iter(world.descendants(named["boss"])));
    let names = Vec::from_iter(parts.iter().map(|&part| world.get_by_key(part, &NAME).unwrap().as_str()));
    assert_eq!(names, ["turret", "gun", "armour"]);
    assert!(parts.iter().chain([&boss]).all(|&entity| !world.has::<Disabled>(entity) && !world.has::<Uid>(entity)));
    assert!(world.descendants(named["heavy"]).all(|part| world.has::<Disabled>(part)));

    assert_eq!((world.get(boss), world.get(boss)), (Some(&Position { x: 9.0, y: 9.0 }), Some(&Faction("blue".into()))));
    assert_eq!(world.get(boss), Some(&Gunner { gun: parts[1], model: named["gun"] }));
    assert_eq!((world.get(boss), world.get(parts[1])), (Some(&Targets(named["base"])), Some(&Targets(boss))));
    let wires = world.links::<Wire>().targets(boss).map(|(to, link)| (to, world.get::<Wire>(link).unwrap().0));
    assert_eq!(Vec::from_iter(wires), [(parts[1], 1)]);
    Ok(())
}

#[test]
fn the_ids_are_those_of_the_entries_and_hooks_see_every_copy() -> Result {
    let mut world = World::new();
    world.on_add::<Gunner>(|world, _, _| assert_eq!(world.len(), 9 + 3 + 4));
    let (ids, named) = registry().spawn_scene_named(&mut world, scene(TANK).as_slice())?;
    assert_eq!((ids.len(), named.len(), named["boss"], named["base"]), (9, 6, ids[0], ids[8]));
    assert_eq!(registry().spawn_scene(&mut World::new(), scene(TANK).as_slice())?, ids);
    Ok(())
}

#[test]
fn a_copy_has_the_parent_of_its_original_unless_it_names_one() -> Result {
    let (world, named) = spawned(
        r#"{"id": "shelf", "components": {"disabled": true}}, {"id": "box", "components": {"child_of": "shelf"}},
        {"id": "second", "extends": "box"}, {"id": "stored", "extends": "box", "components": {"child_of": "box2"}},
        {"id": "box2", "components": {"disabled": true}}, {"id": "twin", "extends": "shelf"}"#,
    )?;
    assert!(world.children(named["shelf"]).eq([named["box"], named["second"]]));
    assert!(!world.has::<Disabled>(named["second"]) && world.has::<Disabled>(named["stored"]));
    assert_eq!(world.children(named["twin"]).count(), 2);
    Ok(())
}

#[test]
fn a_slip_in_extends_is_an_error_that_changes_nothing() -> Result {
    let doubling = (1..60).map(|level| {
        let half = format!(r#"{{"extends": "{}", "components": {{"child_of": "{level}"}}}}"#, level - 1);
        format!(r#", {{"id": "{level}"}}, {half}, {half}"#)
    });
    let doubling = format!(r#"{{"id": "0"}}{}"#, String::from_iter(doubling));
    let link = r#"{"components": {"ecs.link": {"from": "a", "to": "a"}, "wire": 1}}"#;
    let slips: [(&str, _, &[&str]); 10] = [
        ("{\"id\": \"tank\"},\n{\"extends\": \"tnak\"}", Malformed, &["line 2", "`tnak`", "did you mean `tank`"]),
        (r#"{"extends": 5}"#, Malformed, &["`extends`", "string"]),
        (r#"{"id": "a", "extends": "a"}"#, Malformed, &["entity `a`", "cycle"]),
        (r#"{"id": "a", "extends": "b"}, {"id": "b", "extends": "a"}"#, Malformed, &["entity `b`", "cycle"]),
        (r#"{"id": "a"}, {"extends": "a", "components": {"child_of": "a"}}"#, Malformed, &["number 2", "cycle"]),
        (r#"{"id": "a", "components": {"child_of": "b"}}, {"id": "b", "extends": "a"}"#, Malformed, &["cycle"]),
        (r#"{"id": "a", "components": {"child_of": "a"}}, {"extends": "a"}"#, Malformed, &["cycle"]),
        (r#"{"id": "a"}, {"extends": "a", "components": {"wire": null}}"#, Mismatch, &["not removed"]),
        (&doubling, TooLarge, &["with its copies", "set_max_bytes"]),
        (&format!("{{\"id\": \"a\"}}, {link},\n{link}"), Malformed, &["line 2", "same link", "number 2"]),
    ];
    let (registry, mut world) = (registry(), game::world()?);
    let before = (registry.checksum(&world)?, raw::tables(&world).len());
    for (entries, kind, words) in slips {
        assert_error(registry.spawn_scene(&mut world, scene(entries).as_slice()), kind, words);
        assert_eq!((registry.checksum(&world)?, raw::tables(&world).len()), before);
    }
    Ok(())
}

#[test]
fn a_long_line_of_heirs_overflows_no_stack() -> Result {
    const LENGTH: usize = if cfg!(debug_assertions) { 20_000 } else { 1_000_000 };
    let heirs = (0..LENGTH).map(|number| format!(r#"{{"id": "{number}", "extends": "{}"}},"#, number + 1));
    let last = format!(r#"{{"id": "{LENGTH}", "components": {{"targets": "{LENGTH}"}}}}"#);
    let (world, named) = spawned(&(String::from_iter(heirs) + &last))?;
    assert_eq!(world.get(named["0"]), Some(&Targets(named["0"])));
    Ok(())
}

#[test]
fn links_keep_their_order_at_both_ends_through_a_save() -> Result {
    let (registry, mut world, mut rng) = (registry(), World::new(), fastrand::Rng::with_seed(1));
    let ends = world.spawn_batch([(); 8]);
    for _ in 0..200 {
        let [from, to] = [(); 2].map(|()| ends[rng.usize(..8)]);
        _ = world.unlink::<Wire>(from, to) || world.link(from, to, Wire(rng.u8(..))).is_ok();
    }
    let orders = |world: &World| {
        let links = world.links::<Wire>();
        Vec::from_iter(ends.iter().flat_map(|&end| links.targets(end).chain(links.sources(end))))
    };
    for format in [Format::Json, Format::Binary] {
        let mut file = Vec::new();
        registry.save(&world, format, &mut file)?;
        let loaded = registry.load(file.as_slice())?;
        assert!(orders(&loaded) == orders(&world) && orders(&world).len() > 20);
        assert_eq!(registry.checksum(&loaded)?, registry.checksum(&world)?);
    }
    Ok(())
}
