//! Saves from one release of a game, loaded by another.

use crate::game::{self, Position, Score};
use crate::values::{Value, holding, values_in};
use crate::{FORMATS, Result, assert_error, reloaded, saved};
use ecs_core::*;
use ecs_save::{Format, Registry, SaveError, SaveErrorKind};
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    x: f32,
    y: f32,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place3([f64; 3]);

/// A save with a `position`, a `score`, and an empty table that has a `turret`.
fn old_save(format: Format) -> Result<Vec<u8>> {
    let mut world = World::new();
    let ship = world.spawn((Position { x: 1.0, y: 2.0 }, game::Turret));
    world.remove::<game::Turret>(ship)?;
    world.insert_resource(Score(5));
    Ok(saved(&game::registry(), &world, format)?)
}

#[test]
fn a_type_is_known_by_its_name_or_a_former_one() -> Result {
    for format in FORMATS {
        let mut registry = Registry::new();
        registry.component::<Place>("place").renamed_from("position");
        registry.resource::<Score>("points").renamed_from("score");
        let world = registry.load(old_save(format)?.as_slice())?;
        assert_eq!(world.query::<&Place>().single()?, &Place { x: 1.0, y: 2.0 });
        assert_eq!(world.resource::<Score>(), &Score(5));
        assert!(!String::from_utf8(saved(&registry, &world, Format::Json)?)?.contains("position"));
    }
    Ok(())
}

#[test]
fn a_changed_type_is_migrated() -> Result {
    for format in FORMATS {
        let mut registry = Registry::new();
        registry.component::<Place3>("position").version(3).discard("score");
        assert_error(registry.load(old_save(format)?.as_slice()), SaveErrorKind::Mismatch, &["position", "migrate(1"]);

        registry.migrate(1, |Place { x, y }| Place3([x.into(), y.into(), 9.0]));
        registry.resource::<Score>("score").version(2).migrate(1, |old: u64| Score(old * 10));
        let world = reloaded(&registry, &registry.load(old_save(format)?.as_slice())?, format)?;
        assert_eq!(world.query::<&Place3>().single()?, &Place3([1.0, 2.0, 9.0]));
        assert_eq!(world.resource::<Score>(), &Score(50));

        let newer = saved(&registry, &world, format)?;
        assert_error(game::registry().load(newer.as_slice()), SaveErrorKind::NewerVersion, &["`score`", "version 2"]);
    }
    Ok(())
}

#[test]
fn a_type_that_is_gone_must_be_discarded() -> Result {
    for format in FORMATS {
        let mut registry = Registry::new();
        registry.component::<Place>("positions").discard("score");
        let words = ["`position`", "did you mean `positions`", "discard"];
        assert_error(registry.load(old_save(format)?.as_slice()), SaveErrorKind::Unregistered, &words);

        let world = registry.discard("position").load(old_save(format)?.as_slice())?;
        assert_eq!((world.len(), world.query::<&Place>().count(), world.contains_resource::<Score>()), (1, 0, false));
    }
    Ok(())
}

fn read_as<New: Value>(old: impl Value) -> std::result::Result<Vec<New>, SaveError> {
    let (registry, world) = holding(&[old]);
    let file = saved(&registry, &world, Format::Binary)?;
    holding::<New>(&[]).0.load(file.as_slice()).map(|world| values_in(&world))
}

#[test]
fn a_binary_save_is_never_misread() -> Result {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Swapped {
        y: f32,
        x: f32,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Mood {
        Calm,
        Angry,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Reordered {
        Angry,
        Calm,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Extended {
        Calm,
        Angry,
        Bored,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum LostAField {
        Follow { leader: Entity },
    }

    let place = Place { x: 1.0, y: 2.0 };
    let order = game::Order::Follow { leader: World::new().spawn(()), call_sign: "two".into() };
    let misreads = [
        read_as::<Swapped>(place.clone()).map(drop),
        read_as::<f64>(place.clone()).map(drop),
        read_as::<f32>(place.clone()).map(drop),
        read_as::<Place3>(place).map(drop),
        read_as::<i32>(2_u32).map(drop),
        read_as::<Vec<u8>>(String::from("ab")).map(drop),
        read_as::<Vec<Option<i8>>>(vec![None, Some(200_u8)]).map(drop),
        read_as::<Reordered>(Mood::Calm).map(drop),
        read_as::<Vec<Reordered>>(vec![Mood::Calm, Mood::Angry]).map(drop),
        read_as::<LostAField>(order).map(drop),
    ];
    misreads.into_iter().for_each(|read| assert_error(read, SaveErrorKind::Mismatch, &["`value`", "version"]));
    assert_eq!(read_as::<Extended>(Mood::Angry)?, [Extended::Angry]);
    Ok(())
}

#[test]
fn bytes_of_another_length_are_refused() -> Result {
    let mut registry = Registry::new();
    registry.bytes_key(&BytesKey::new("value", std::alloc::Layout::new::<u16>()));
    // Together they have the right length.
    let (old, world) = holding(&[vec![1_u8], vec![2, 3, 4]]);
    for format in FORMATS {
        let loaded = registry.load(saved(&old, &world, format)?.as_slice());
        assert_error(loaded, SaveErrorKind::Mismatch, &["`value`", "takes 2"]);
    }
    Ok(())
}

#[test]
fn a_registry_that_contradicts_itself_says_how() {
    let mistakes: [(fn(&mut Registry) -> &mut Registry, &str); 7] = [
        (|it| it.component::<Place>("a").component::<Place3>("a"), "name `a`"),
        (|it| it.component::<Place>("a").component::<Place>("b"), "both `a`"),
        (|it| it.component::<Place>("a").renamed_from("uid"), "name `uid`"),
        (|it| it.key(&ComponentKey::<u8>::new("a")).key(&ComponentKey::<i8>::new("a")), "`i8`"),
        (|it| it.component::<Place>("a").migrate(1, |old: Place| old), "raise its `version`"),
        (|it| it.component::<Place>("a").version(2).migrate(1, |old: u8| old), "gives `u8`"),
        (|it| it.version(2), "follows no type"),
    ];
    for (make, word) in mistakes {
        let mut registry = Registry::new();
        assert_error(make(&mut registry).checksum(&World::new()), SaveErrorKind::Registration, &[word]);
        assert_error(registry.load(&b"{}"[..]), SaveErrorKind::Registration, &[word]);
    }
    assert!(Registry::new().component::<Place>("a").component::<Place>("a").checksum(&World::new()).is_ok());
}
