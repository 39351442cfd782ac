//! `Registry::fingerprint`. The model test of `ecs-runtime` checks that kept hashes stay right under every operation.

use crate::game::{self, *};
use crate::{FORMATS, Result, assert_error, reloaded};
use ecs_core::*;
use ecs_save::{Registry, SaveErrorKind};
use serde::{Deserialize, Serialize, Serializer};
use std::cell::Cell;
use std::collections::BTreeSet;

thread_local!(static SERIALIZED: Cell<usize> = const { Cell::new(0) });

/// Counts its calls of `serialize`, and refuses one value.
#[derive(Component, Resource, Clone, Deserialize)]
struct Probe(u32);

impl Serialize for Probe {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        SERIALIZED.set(SERIALIZED.get() + 1);
        if self.0 == u32::MAX { Err(serde::ser::Error::custom("too much")) } else { self.0.serialize(serializer) }
    }
}

#[test]
fn every_part_of_a_world_counts() -> Result {
    let (registry, mut world) = (game::registry(), game::world_since_2()?);
    let [ship, station] = Vec::from_iter(world.find(&Faction("Légion".into())))[..] else { panic!() };
    let scout = world.query::<(Entity, &Burning, &Follows)>().iter().next().unwrap().0;
    let changes: [&dyn Fn(&mut World); 11] = [
        &|_| {},
        &|world| world.get_mut::<Position>(station).unwrap().y = 0.0,
        &|world| world.query_mut::<&mut Position>().into_iter().for_each(|it| (it.x, it.y) = (it.y, it.x)),
        &|world| world.get_mut::<Burning>(scout).unwrap().0 = 9.0,
        &|world| world.remove::<Burning>(scout).unwrap(),
        &|world| world.insert_bytes(ship, &mana(), &[1, 7]).unwrap(),
        &|world| world.resource_mut::<Score>().0 = 0,
        // Only the order of an index, of the rows, of the free ids, and of the empty tables.
        &|world| world.insert(ship, Faction("Légion".into())).unwrap(),
        &|world| world.disable(scout).and_then(|()| world.enable(scout)).unwrap(),
        &|world| world.spawn_batch([(); 1]).into_iter().for_each(|it| world.despawn(it).unwrap()),
        &|world| world.shrink_to_fit(),
    ];
    let (checkpoint, mut seen) = (world.checkpoint()?, BTreeSet::new());
    for (number, change) in changes.iter().enumerate() {
        world.rewind(&checkpoint)?;
        change(&mut world);
        let fingerprint = registry.fingerprint(&mut world)?;
        assert!(seen.insert(fingerprint), "change {number}");
        for format in FORMATS {
            assert_eq!(
                registry.fingerprint(&mut reloaded(&registry, &world, format)?)?,
                fingerprint,
                "change {number}"
            );
        }
    }
    Ok(())
}

#[test]
fn small_changes_and_swaps_do_not_collide() -> Result {
    let (registry, mut world, mut seen) = (game::registry(), World::new(), BTreeSet::new());
    let ships = world.spawn_batch([Position::default(); 3]);
    for number in 0..4_usize.pow(6) {
        let digit = |place: usize| [0.0, -0.0, 1.0, -1.0][number >> (2 * place) & 3];
        (0..3).try_for_each(|at| world.insert(ships[at], Position { x: digit(2 * at), y: digit(2 * at + 1) }))?;
        assert!(seen.insert(registry.fingerprint(&mut world)?));
    }
    Ok(())
}

#[test]
fn only_what_was_written_is_hashed_again() -> Result {
    let (mut registry, mut world) = (Registry::new(), World::new());
    registry.component::<Probe>("probe").resource::<Probe>("probe");
    let ships = world.spawn_batch((0..10_000).map(Probe));
    world.insert_resource(Probe(0));
    let hashed = |world: &mut World| {
        SERIALIZED.set(0);
        let (fingerprint, count) = (registry.fingerprint(world).unwrap(), SERIALIZED.get());
        assert_eq!(fingerprint, registry.fingerprint(&mut world.fork().unwrap()).unwrap());
        count
    };
    assert_eq!([hashed(&mut world), hashed(&mut world)], [10_001, 0]);
    let checkpoint = world.checkpoint()?;
    world.query_mut::<Mut<Probe>>().get_mut(ships[5_000])?.bypass_change_detection().0 = 1;
    world.resource_scope(|_, mut probe: Mut<Probe>| probe.bypass_change_detection().0 = 1);
    assert_eq!(hashed(&mut world), 17);
    world.despawn(ships[0])?;
    assert_eq!(hashed(&mut world), 31);
    world.rewind(&checkpoint)?;
    assert_eq!(hashed(&mut world), 48);

    // So many scattered writes that checkpoints save whole pages.
    let mut kept = vec![checkpoint];
    for round in 0..12 {
        ships.iter().skip(round).step_by(9).for_each(|&ship| world.get_mut::<Probe>(ship).unwrap().0 += 1);
        hashed(&mut world);
        world.get_mut::<Probe>(ships[round]).unwrap().0 += 1;
        kept.push(world.checkpoint()?);
    }
    world.rewind(&kept[3])?;
    hashed(&mut world);
    ships.iter().step_by(9).for_each(|&ship| world.get_mut::<Probe>(ship).unwrap().0 += 1);
    drop(kept);
    hashed(&mut world);
    world.get_mut::<Probe>(ships[0]).unwrap().0 += 1;
    assert_eq!(hashed(&mut world), 16);
    Ok(())
}

#[test]
fn skipped_components_and_the_length_of_chunks_do_not_count() -> Result {
    #[derive(Component)]
    struct Wide(#[expect(dead_code, reason = "only its size matters")] [u8; 40_000]);
    let (mut registry, mut narrow, mut wide) = (game::registry(), World::new(), World::new());
    let position = |x: u8| Position { x: x.into(), y: 0.0 };
    narrow.spawn_batch((0..100).map(position));
    wide.spawn_batch((0..37).map(|x| (position(x), Wide([0; 40_000]))));
    wide.spawn_batch((37..100).map(position));
    assert_error(registry.fingerprint(&mut wide), SaveErrorKind::Unregistered, &["Wide", "0v1"]);
    assert_eq!(registry.skip::<Wide>().fingerprint(&mut wide)?, registry.fingerprint(&mut narrow)?);
    let with_positions = registry.fingerprint(&mut narrow)?;
    assert_ne!(registry.clone().skip::<Position>().fingerprint(&mut narrow)?, with_positions);
    assert_eq!(registry.fingerprint(&mut narrow)?, with_positions);
    Ok(())
}

#[test]
fn a_value_that_fails_is_named_and_spoils_no_later_fingerprint() -> Result {
    let (mut registry, mut world) = (Registry::new(), World::new());
    let ships = world.spawn_batch((0..100).map(Probe));
    let before = registry.component::<Probe>("probe").fingerprint(&mut world)?;
    world.insert(ships[40], Probe(u32::MAX))?;
    assert_error(registry.fingerprint(&mut world), SaveErrorKind::Unsavable, &["40v1", "probe", "too much"]);
    world.insert(ships[40], Probe(40))?;
    assert_eq!(registry.fingerprint(&mut world)?, before);
    Ok(())
}
