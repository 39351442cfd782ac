//! Files that players have. Never write them again: a change that fails here breaks saves, or
//! splits a network game between releases.

use crate::game::{self, *};
use crate::{Result, assert_error, saved};
use ecs_core::{Entity, Time, Uid};
use ecs_save::{Format, SaveErrorKind};
use serde_json::Value;
use std::cmp::Ordering;

const CHECKSUM: u64 = 0x16b5_3047_0009_b470;
const CHECKSUM_2: u64 = 0x9616_05b7_9da7_b339;
const JSON_2: &str = include_str!("../fixtures/version-2.json");

#[test]
fn version_1_loads_with_its_checksum() -> Result {
    let registry = game::registry();
    for file in [&include_bytes!("../fixtures/version-1.json")[..], include_bytes!("../fixtures/version-1.bin")] {
        let mut world = registry.load(file)?;
        assert_eq!(registry.checksum(&world)?, CHECKSUM);

        let [ship, station] = Vec::from_iter(world.find(&Faction("Légion".into())))[..] else { panic!() };
        assert_eq!(world.get(ship), Some(&Position { x: 3.0, y: 1e-40 }));
        assert_eq!(world.get(ship), Some(&Targets(station)));
        assert_eq!(world.get_by_key(ship, &NAME).unwrap(), "the \"Kestrel\" // no comment");
        assert_eq!(world.get_bytes(ship, &mana()), Some(&[7, 1][..]));
        assert!(world.find(&Uid::from_u128(7)).eq([station]));
        assert_eq!(world.descendants(ship).count(), 2);
        assert_eq!(world.query::<&Cargo>().single()?.owed_to[&station], i128::MIN);
        assert_eq!(world.resource::<Time>(), &Time::new(59.94).at_tick(1234));
        assert_eq!(world.resource::<Score>(), &Score(u64::MAX));
        assert_eq!(Some(world.spawn(())), Entity::from_bits(2 << 32 | 7));
    }
    Ok(())
}

#[test]
fn version_2_loads_with_its_checksum() -> Result {
    let registry = game::registry();
    for file in [JSON_2.as_bytes(), include_bytes!("../fixtures/version-2.bin")] {
        let world = registry.load(file)?;
        assert_eq!(registry.checksum(&world)?, CHECKSUM_2);

        let (leader, _) = world.query::<(Entity, &Follows)>().iter().find(|(entity, it)| it.0 == *entity).unwrap();
        let heat = |entity| world.get::<Burning>(entity).unwrap().0;
        assert!(world.find(&Follows(leader)).map(heat).eq([2.5, 0.0]));
        assert!(world.links::<Burning>().sources(leader).map(|(_, link)| heat(link)).eq([1.0]));
    }
    Ok(())
}

#[test]
fn a_tool_that_reorders_keys_changes_nothing() -> Result {
    fn with_keys(value: &Value, order: fn(&str, &str) -> Ordering) -> String {
        match value {
            Value::Object(object) => {
                let mut entries = Vec::from_iter(object);
                entries.sort_by(|(a, _), (b, _)| order(a, b));
                let entry =
                    |(key, value): (&String, _)| format!("{}: {}", Value::from(&**key), with_keys(value, order));
                format!("{{\n{}\n}}", Vec::from_iter(entries.into_iter().map(entry)).join(",\n"))
            }
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| with_keys(it, order))).join(","))
            }
            other => other.to_string(),
        }
    }
    // `Value` has no room for this number.
    let file = JSON_2.replace(&i128::MIN.to_string(), "1");
    let (registry, value) = (game::registry(), serde_json::from_str(&file)?);
    let expected = registry.checksum(&registry.load(file.as_bytes())?)?;
    for order in [str::cmp, |a: &str, b: &str| b.cmp(a)] {
        assert_eq!(registry.checksum(&registry.load(with_keys(&value, order).as_bytes())?)?, expected);
    }
    Ok(())
}

#[test]
fn rows_that_the_order_leaves_out_follow_by_slot() -> Result {
    let rows_with = |order: &str| {
        let file = format!(
            r#"{{"format": "ecs-save", "version": 2, "component_versions": {{}}, "resource_versions": {{}}, "slots": 3,
            "free": [], "retired": [], "resources": {{}}, "sparse": [], "indexes": {{}}, "sections": {{}},
            "tables": [{{"components": [], "order": [{order}],
            "entities": {{"2v1": {{}}, "1v1": {{}}, "0v1": {{}}}}}}]}}"#
        );
        let world = game::registry().load(file.as_bytes());
        world.map(|world| Vec::from_iter(world.query::<Entity>().iter().map(Entity::index)))
    };
    assert_eq!(rows_with(r#""1v1", "7v1""#)?, [1, 0, 2]);
    assert_error(rows_with(r#""1v1", "1v1""#), SaveErrorKind::Malformed, &["`order`", "1v1 twice", "line 3"]);
    Ok(())
}

#[test]
fn sections_are_passed_over() -> Result {
    let json = JSON_2.replace(r#""sections": {}"#, r#""sections": {"ecs.later": {"version": 3, "value": [1]}}"#);
    assert_ne!(json, JSON_2);
    // The last record is an empty list, and the hash follows it.
    let binary = include_bytes!("../fixtures/version-2.bin");
    let mut binary = [&binary[..binary.len() - 9], b"\x01\x09ecs.later\x03\x02\xff\xff"].concat();
    binary.extend(xxhash_rust::xxh3::xxh3_64(&binary).to_le_bytes());
    for file in [json.as_bytes(), &binary] {
        assert_eq!(game::registry().checksum(&game::registry().load(file)?)?, CHECKSUM_2);
    }
    Ok(())
}

#[test]
fn the_same_calls_still_give_that_checksum() -> Result {
    assert_eq!(game::registry().checksum(&game::world()?)?, CHECKSUM);
    assert_eq!(game::registry().checksum(&game::world_since_2()?)?, CHECKSUM_2);
    Ok(())
}

#[test]
fn a_change_to_one_entity_changes_one_line_of_json() -> Result {
    let (registry, mut world) = (game::registry(), game::world()?);
    let before = String::from_utf8(saved(&registry, &world, Format::Json)?)?;
    world.query_mut::<(&mut Position, &Targets)>().iter_mut().for_each(|(position, _)| position.x = 4.0);
    let after = String::from_utf8(saved(&registry, &world, Format::Json)?)?;
    assert_eq!(before.lines().zip(after.lines()).filter(|(before, after)| before != after).count(), 1);
    Ok(())
}
