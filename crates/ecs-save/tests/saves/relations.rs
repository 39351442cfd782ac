//! Relations whose targets are dead, in a world that is saved and in a save that is loaded.

use crate::game::{self, Position, Targets};
use crate::{FORMATS, Result, assert_error, reloaded, saved};
use ecs_core::*;
use ecs_save::SaveErrorKind::{Malformed, Unsavable};
use ecs_save::{Format, Registry};
use serde::{Deserialize, Serialize};
use std::sync::mpsc;

#[test]
fn save_refuses_the_relations_that_load_would() -> Result {
    type Spawn = fn(&mut World, Entity, Entity) -> Entity;
    let spawns: [(Spawn, &[&str]); 3] = [
        (|world, dead, _| world.spawn((Position::default(), ChildOf(dead))), &["`child_of`", "not alive", "hook"]),
        (|world, dead, _| world.spawn((Position::default(), Targets(dead))), &["`targets`", "not alive"]),
        (|world, _, itself| world.spawn((Position::default(), ChildOf(itself))), &["`child_of`", "own ancestor"]),
    ];
    for (spawn, words) in spawns {
        let (mut world, (sender, attempts)) = (game::world()?, mpsc::channel());
        world.on_add::<Position>(move |world, _, _| {
            let without_relations = game::registry().skip::<ChildOf>().skip::<Targets>().clone();
            for format in FORMATS {
                reloaded(&without_relations, world, format).unwrap();
                sender.send(saved(&game::registry(), world, format)).unwrap();
            }
        });
        let dead = world.spawn(());
        world.despawn(dead)?;
        let itself = raw::upcoming_ids(&world).next().unwrap();
        spawn(&mut world, dead, itself);
        assert_eq!(attempts.try_iter().map(|attempt| assert_error(attempt, Unsavable, words)).count(), 2);
        reloaded(&game::registry(), &world, Format::Binary)?;
    }
    Ok(())
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Plain(Entity);

#[derive(Component, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(indexed)]
struct Looked(Entity);

#[derive(Component, Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(relation, cascade)]
struct Serves(Entity);

/// A save in which `boss` is a `T`. The ids are of a live boss, its follower, the follower of a
/// dead boss, that one's child, and an entity whose boss is that child.
fn old_save<T>(boss: fn(Entity) -> T, format: Format) -> Result<(Vec<u8>, [Entity; 5])>
where
    T: Component + Serialize + serde::de::DeserializeOwned,
{
    let mut world = World::new();
    let [dead, live] = [(); 2].map(|()| world.spawn(()));
    let [stale, loyal] = [dead, live].map(|who| world.spawn(boss(who)));
    let child = world.spawn(ChildOf(stale));
    let last = world.spawn(boss(child));
    world.despawn(dead)?;
    Ok((saved(Registry::new().component::<T>("boss"), &world, format)?, [live, loyal, stale, child, last]))
}

/// Checks the loading of an old `boss`, whose `target` may be dead, as a plain and as a cascading relation.
fn assert_loads_as_if_the_target_died<T>(boss: fn(Entity) -> T, target: Option<fn(T) -> Entity>) -> Result
where
    T: Component + Serialize + serde::de::DeserializeOwned,
{
    let (mut plain, mut cascading) = (Registry::new(), Registry::new());
    plain.component::<Targets>("boss");
    cascading.component::<Serves>("boss");
    if let Some(target) = target {
        plain.version(2).migrate(1, move |old| Targets(target(old)));
        cascading.version(2).migrate(1, move |old| Serves(target(old)));
    }
    let mut checksums = Vec::new();
    for format in FORMATS {
        let (file, [live, loyal, stale, child, last]) = old_save(boss, format)?;
        let kept = plain.load(file.as_slice())?;
        assert_eq!((kept.len(), kept.get::<Targets>(stale)), (5, None));
        assert!(kept.find(&Targets(live)).eq([loyal]) && kept.find(&Targets(child)).eq([last]));

        let cut = cascading.load(file.as_slice())?;
        assert!(cut.len() == 2 && cut.find(&Serves(live)).eq([loyal]));
        for (registry, world) in [(&plain, kept), (&cascading, cut)] {
            checksums.push(registry.checksum(&reloaded(registry, &world, format)?)?);
        }
    }
    assert_eq!(checksums[..2], checksums[2..]);
    Ok(())
}

#[test]
fn a_stale_id_that_becomes_a_relation_loads_as_if_its_target_died_just_after() -> Result {
    assert_loads_as_if_the_target_died(Plain, Some(|Plain(who)| who))?;
    assert_loads_as_if_the_target_died(Looked, Some(|Looked(who)| who))?;
    assert_loads_as_if_the_target_died(Plain, None)?;
    for format in FORMATS {
        let (file, [live, loyal, ..]) = old_save(Plain, format)?;
        let file = file.as_slice();
        let mut registry = Registry::new();
        registry.component::<Serves>("serves").renamed_from("boss");
        assert!(registry.load(file)?.find(&Serves(live)).eq([loyal]));
    }
    Ok(())
}

#[test]
fn a_dead_target_of_what_was_saved_as_a_relation_is_damage() {
    let file = include_str!("../fixtures/version-1.json");
    let unlisted = |file: &str, name: &str| file.replace(&format!("\"{name}\": ["), "\"other\": [");
    let orphan = file.replace("\"child_of\": \"2v2\"", "\"child_of\": \"2v1\"");
    let aimless = file.replace("\"targets\": \"3v1\"", "\"targets\": \"3v2\"");
    let left_out = aimless.replace("\"targets\": [\"2v2\"]", "\"targets\": []");
    assert_ne!(left_out, aimless);
    for file in [unlisted(&orphan, "child_of"), orphan, aimless, left_out] {
        assert_error(game::registry().load(file.as_bytes()), Malformed, &["damaged", "not alive"]);
    }
}
