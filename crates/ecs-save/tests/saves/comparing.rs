//! Checksums and diffs.

use crate::game::{self, *};
use crate::values::{Value, holding};
use crate::{Result, saved};
use ecs_core::*;
use ecs_save::{Difference, Format};
use std::collections::{BTreeMap, HashMap, HashSet};

/// Two ships of one faction, and a free slot.
fn pair() -> (World, [Entity; 2]) {
    let mut world = World::new();
    let ships = [1.0, 2.0].map(|x| world.spawn((Position { x, y: 0.0 }, Faction("red".into()))));
    world.insert_resource(Score(1));
    let wreck = world.spawn(());
    world.despawn(wreck).unwrap();
    (world, ships)
}

#[test]
fn each_sort_of_difference_changes_the_checksum_and_is_named() -> Result {
    type Change = fn(&mut World, [Entity; 2]) -> std::result::Result<(), WorldError>;
    let changes: [(Change, &str); 9] = [
        (
            |world, [ship, _]| world.insert(ship, Position { x: 1.0, y: -0.0 }),
            r#"entity 0v1: `position` is {"x":1.0,"y":0.0} in a, {"x":1.0,"y":-0.0} in b"#,
        ),
        (|world, [_, ship]| world.insert(ship, Turret), "entity 1v1: `turret` is absent in a, null in b"),
        (|world, [_, ship]| world.despawn(ship), r#"entity 1v1 with ["faction", "position"] is only in a"#),
        (|world, _| Ok(_ = world.spawn(())), "entity 2v2 with [] is only in b"),
        (|world, _| Ok(_ = world.remove_resource::<Score>()), "resource `score` is 1 in a, absent in b"),
        (|world, _| Ok(_ = std::mem::replace(world.resource_mut(), Score(2))), "resource `score` is 1 in a, 2 in b"),
        (
            |world, [ship, _]| world.disable(ship).and_then(|()| world.enable(ship)),
            "row order: a has entity 0v1 where b has 1v1",
        ),
        (
            |world, [ship, _]| world.insert(ship, Faction("red".into())),
            "index order: the holders of `faction` come in another order",
        ),
        (
            |world, _| world.spawn_batch([()]).into_iter().try_for_each(|wreck| world.despawn(wreck)),
            "later spawns will get other ids",
        ),
    ];
    let (registry, (a, ships)) = (game::registry(), pair());
    for (change, text) in changes {
        let mut b = a.fork()?;
        assert!(registry.diff(&a, &b)?.is_empty());
        change(&mut b, ships)?;
        assert_eq!(registry.diff(&a, &b)?.to_string(), format!("{text}\n"));
        assert_ne!(registry.checksum(&a)?, registry.checksum(&b)?, "{text}");
    }
    Ok(())
}

#[test]
fn a_diff_finds_the_one_row_among_many() -> Result {
    let mut a = World::new();
    let ids = a.spawn_batch((0..10_000).map(|_| Position { x: f32::NAN, y: 0.0 }));
    let mut b = a.fork()?;
    b.get_mut::<Position>(ids[7777]).unwrap().x = f32::INFINITY;
    let diff = game::registry().diff(&a, &b)?;
    assert!(
        matches!(&diff[..], [Difference::Component { entity, name, .. }] if *entity == ids[7777] && name == "position")
    );
    Ok(())
}

#[test]
fn the_order_of_registering_and_of_first_use_does_not_count() -> Result {
    let (mut a, mut b) = (World::new(), World::new());
    a.spawn((Position::default(), Plan::Idle));
    b.spawn((Plan::Idle, Position::default()));
    let mut other = ecs_save::Registry::new();
    other.component::<Plan>("plan").component::<Position>("position");
    assert_eq!(game::registry().checksum(&a)?, other.checksum(&b)?);
    assert_eq!(saved(&game::registry(), &a, Format::Binary)?, saved(&other, &b, Format::Binary)?);
    Ok(())
}

#[test]
fn empty_tables_and_the_order_of_a_map_do_not_count() -> Result {
    let (registry, mut world) = (game::registry(), game::world()?);
    let before = registry.checksum(&world)?;
    world.shrink_to_fit();
    assert_eq!(registry.checksum(&world)?, before);

    let [(registry, a), (_, b)] = [(); 2].map(|()| holding(&[HashMap::<u8, u8>::from_iter((0..99).zip(1..))]));
    assert_eq!(registry.checksum(&a)?, registry.checksum(&b)?);
    Ok(())
}

#[test]
fn values_that_are_nearly_equal_have_different_checksums() -> Result {
    let mut seen = HashSet::new();
    let mut add = |value: (Vec<Vec<u8>>, HashMap<u8, u8>, [f64; 2])| {
        let (registry, world) = holding(std::slice::from_ref(&value));
        assert!(seen.insert(registry.checksum(&world).unwrap()), "{value:?}");
    };
    for lists in [vec![vec![1, 2]], vec![vec![2, 1]], vec![vec![1], vec![2]], vec![vec![1, 2], vec![]], vec![]] {
        for map in [[(1, 2), (3, 4)], [(1, 4), (3, 2)], [(2, 1), (4, 3)]] {
            add((lists.clone(), map.into(), [0.0; 2]));
        }
    }
    for bits in 0..64 * 64 {
        add((vec![], HashMap::new(), [bits / 64, bits % 64].map(|bit| f64::from_bits(1 << bit))));
    }
    Ok(())
}

/// How a diff tells of a component that is `a` in one world and `b` in the other.
fn told<T: Value>(a: T, b: T) -> String {
    let [(registry, a), (_, b)] = [a, b].map(|value| holding(&[value]));
    let diff = registry.diff(&a, &b).unwrap();
    let [Difference::Component { a: Some(a), b: Some(b), .. }] = &diff[..] else { panic!("{diff}") };
    [a, b].into_iter().for_each(|json| _ = serde_json::from_str::<serde_json::Value>(json).unwrap());
    diff[0].to_string().strip_prefix("entity 0v1: `value` ").unwrap().into()
}

#[test]
fn a_diff_shows_values_that_a_json_save_can_not_hold() {
    assert_eq!(told(f32::NAN, 1.0), r#"is "NaN" in a, 1.0 in b"#);
    assert_eq!(told([f64::INFINITY], [f64::NEG_INFINITY]), r#"is ["inf"] in a, ["-inf"] in b"#);
    assert_eq!(told(f32::NAN, -f32::NAN), r#"is "NaN" in a, "NaN(0xffc00000)" in b"#);
    let [a, b] = ['x', 'y'].map(|tile| BTreeMap::from([((1, 2), tile)]));
    assert_eq!(told(a, b), r#"is {"[1,2]":"x"} in a, {"[1,2]":"y"} in b"#);
    let [a, b] = [1, 2].map(|key| BTreeMap::from([(key, BTreeMap::from([('k', ())]))]));
    assert_eq!(told(a, b), r#"is {"1":{"k":null}} in a, {"2":{"k":null}} in b"#);
}

#[test]
fn a_diff_of_large_values_gives_the_paths_to_the_first_cells_that_differ() {
    let grid = vec![vec![Position::default(); 100]; 100];
    let mut other = grid.clone();
    other[17][3].y = f32::NAN;
    assert_eq!(told(grid.clone(), other.clone()), r#"at `[17][3].y` is 0.0 in a, "NaN" in b"#);
    other[50].fill(Position { x: 1.0, y: 0.0 });
    assert!(told(grid, other).ends_with("; at `[50][3].x` is 0.0 in a, 1.0 in b; and 96 more"));

    let [tiles, mut other] = [(); 2].map(|()| HashMap::<_, _>::from_iter((0..5000).map(|x| ((x, -x), 0))));
    other.remove(&(7, -7));
    assert_eq!(told(tiles, other), "at `[[7,-7]]` is 0 in a, absent in b");
    assert_eq!(told(vec![0; 999], vec![0; 1000]), "at `[999]` is absent in a, 0 in b");

    let text = |middle| format!("{0}{middle}{0}", "é".repeat(100_000));
    let texts = [
        told(text("left"), text("right")),
        told(Some(vec![0; 9999]), None),
        told(vec![None; 9999], vec![Some(()); 9999]),
    ];
    for (text, word) in texts.into_iter().zip(["éleft", "null in b", "doesn't show"]) {
        assert!(text.len() < 400 && text.contains(word), "{text}");
    }
}
