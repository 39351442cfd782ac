//! Checksums and diffs.

use crate::game::{self, *};
use crate::values::holding;
use crate::{Result, saved};
use ecs_core::*;
use ecs_save::{Difference, Format};
use std::collections::{HashMap, HashSet};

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
