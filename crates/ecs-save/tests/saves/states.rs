//! States, names and timers in files.

use crate::{FORMATS, Result, assert_error, saved};
use ecs_core::raw::{EnteredState, NextState, Started};
use ecs_core::{Component, DespawnOnExit, Name, Resource, Timer, World};
use ecs_save::{Format, Registry, SaveErrorKind};
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Level(u8);
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stage(String);
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Reload(Timer);

fn registry() -> Registry {
    let mut registry = Registry::new();
    // A game may have taken the name `name`.
    registry.component::<Reload>("name").state::<Level>("level");
    registry
}

fn world() -> World {
    let (mut world, mut timer) = (World::new(), Timer::repeating(Duration::from_secs(2)));
    timer.tick(Duration::from_millis(500));
    world.spawn((Name::new("Türm"), Reload(timer), DespawnOnExit(Level(1))));
    world.insert_resource(Started);
    world.insert_resource(Level(1));
    world.insert_resource(EnteredState(Level(1)));
    world.set_state(Level(2));
    world
}

#[test]
fn a_state_is_saved_whole() -> Result {
    let fixture = include_bytes!("../fixtures/version-2-states.json").to_vec();
    for file in FORMATS.into_iter().map(|format| saved(&registry(), &world(), format)).chain([Ok(fixture)]) {
        let loaded = registry().load(file?.as_slice())?;
        assert_eq!(registry().checksum(&loaded)?, registry().checksum(&world())?);
        assert_eq!(loaded.resource::<NextState<Level>>().0, Level(2));
        assert_eq!(loaded.get::<Reload>(loaded.find_path("Türm").unwrap()).unwrap().0.fraction(), 0.25);
    }
    Ok(())
}

#[test]
fn a_migration_a_new_name_and_a_discard_cover_all_of_a_state() -> Result {
    let (mut newer, mut without) = (Registry::new(), Registry::new());
    let stage = |number| Stage(format!("stage {number}"));
    newer.component::<Reload>("name").state::<Stage>("stage").renamed_from("level");
    newer.version(2).migrate(1, move |old: Level| stage(old.0));
    without.component::<Reload>("name").discard("level");
    for format in FORMATS {
        let file = saved(&registry(), &world(), format)?;
        let loaded = newer.load(file.as_slice())?;
        let held = loaded.query::<&DespawnOnExit<Stage>>().single()?;
        assert_eq!([loaded.resource(), &loaded.resource::<EnteredState<Stage>>().0, &held.0], [&stage(1); 3]);
        assert_eq!(loaded.resource::<NextState<Stage>>().0, stage(2));
        assert_eq!(without.load(file.as_slice())?.len(), 1);
    }
    Ok(())
}

#[test]
fn a_state_that_is_registered_as_a_plain_resource_is_refused_with_the_remedy() {
    let (mut registry, mut world) = (Registry::new(), world());
    registry.component::<Reload>("name").resource::<Level>("level");
    assert_error(
        saved(&registry, &world, Format::Json),
        SaveErrorKind::Unregistered,
        &["DespawnOnExit", "\"Türm\"", "`state`"],
    );
    world.clear();
    assert_error(
        saved(&registry, &world, Format::Json),
        SaveErrorKind::Unregistered,
        &["`saves::states::Level`", "`state`"],
    );

    let file = include_bytes!("../fixtures/version-2-states.json");
    assert_error(registry.load(&file[..]), SaveErrorKind::Unregistered, &["state `level`", "`state`"]);
}

#[test]
fn skip_covers_all_of_a_state() -> Result {
    let mut registry = Registry::new();
    registry.component::<Reload>("name").skip::<Level>();
    let loaded = crate::reloaded(&registry, &world(), Format::Binary)?;
    assert!(loaded.len() == 1 && !loaded.contains_resource::<EnteredState<Level>>());
    Ok(())
}

#[test]
fn a_scene_can_hold_names_timers_and_despawn_on_exit() -> Result {
    let scene = r#"{ "entities": [{ "components": {
        "ecs.name": "Tower", "ecs.despawn_on_exit.level": 3,
        "name": { "duration": { "secs": 2, "nanos": 0 }, "repeats": false }
    } }] }"#;
    let mut world = World::new();
    registry().spawn_scene(&mut world, scene.as_bytes())?;
    let tower = world.entity(world.find_path("Tower").unwrap());
    assert_eq!(tower.get(), Some(&Reload(Timer::once(Duration::from_secs(2)))));
    assert_eq!(tower.get(), Some(&DespawnOnExit(Level(3))));
    Ok(())
}
