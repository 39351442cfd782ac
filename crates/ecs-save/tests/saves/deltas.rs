//! `Registry::delta` and `apply_delta`. The model test of `ecs-runtime` sends deltas between all sorts of worlds.

use crate::game::{self, *};
use crate::{FORMATS, Result, assert_error, reloaded};
use ecs_core::*;
use ecs_save::SaveErrorKind;

fn position(x: u32) -> Position {
    Position { x: x as f32, y: 0.0 }
}

#[test]
fn any_world_becomes_any_other() -> Result {
    let registry = game::registry();
    let retired = r#"{"format": "ecs-save", "version": 1, "component_versions": {}, "resource_versions": {},
        "slots": 900, "free": [], "retired": ALL, "resources": {}, "tables": [], "indexes": {}}"#;
    let retired = registry.load(retired.replace("ALL", &format!("{:?}", Vec::from_iter(0..900))).as_bytes())?;
    let mut worlds = [World::new(), game::world()?, game::world_since_2()?, retired];
    for (from, to) in (0..worlds.len()).flat_map(|from| (0..4).map(move |to| (from, to))) {
        let mut base = worlds[from].fork()?;
        registry.apply_delta(&mut base, &registry.delta(&worlds[from], &worlds[to])?)?;
        assert_eq!(registry.fingerprint(&mut base)?, registry.fingerprint(&mut worlds[to])?, "{from} to {to}");
        assert_eq!(registry.checksum(&base)?, registry.checksum(&worlds[to])?);
    }
    Ok(())
}

#[test]
fn the_bytes_follow_what_differs_and_not_the_size_of_the_world() -> Result {
    for count in [2_000, 20_000] {
        let (registry, mut world) = (game::registry(), World::new());
        let ships = world.spawn_batch((0..count).map(|x| (position(x), Faction((x % 3).to_string()))));
        ships[..1_000].iter().try_for_each(|&ship| world.despawn(ship))?;
        // A base that shares no page with the world.
        let base = reloaded(&registry, &world, FORMATS[1])?;
        world.query_mut::<&mut Position>().into_iter().for_each(|it| it.y *= 1.0);
        assert!(registry.delta(&base, &world)?.len() < 32);
        ships[1_000..].iter().step_by(10).take(100).for_each(|&ship| world.get_mut::<Position>(ship).unwrap().y = 1.0);
        assert!(registry.delta(&base, &world)?.len() < 100 * 10 + 70);
        world.despawn(ships[1_501])?;
        world.spawn_batch([(position(0), Faction("0".into())), (position(0), Faction("new".into()))]);
        assert!(registry.delta(&base, &world)?.len() < 100 * 10 + 250);
    }
    Ok(())
}

#[test]
fn readers_see_only_what_differed_and_no_hook_runs() -> Result {
    let (registry, mut world) = (game::registry(), World::new());
    let ships = world.spawn_batch((0..100).map(position));
    let mut base = world.fork()?;
    base.on_insert::<Position>(|_, _, _| panic!("a hook ran"));
    let mut reader = QueryState::<(Entity, Ref<Position>), Changed<Position>>::new();
    assert_eq!(reader.query(&mut base).count(), 100);

    world.despawn(ships[0])?;
    world.insert(ships[1], (Turret, Burning(1.0)))?;
    world.insert(ships[2], position(2))?;
    world.insert(ships[3], position(0))?;
    let shot = world.spawn(position(0));
    let delta = registry.delta(&base, &world)?;
    registry.apply_delta(&mut base, &delta)?;
    let seen = Vec::from_iter(reader.query(&mut base).iter().map(|(entity, it)| (entity, it.is_added())));
    assert_eq!(seen, [(ships[3], false), (shot, true)]);
    Ok(())
}

#[test]
fn an_id_that_comes_back_is_added_once() -> Result {
    let (registry, mut base, mut reader) =
        (game::registry(), World::new(), QueryState::<Entity, Added<Position>>::new());
    let [empty, mut enabled, mut disabled] = [(); 3].map(|()| World::new());
    enabled.spawn(position(0));
    disabled.spawn((position(0), Disabled));
    for (world, added) in [(&disabled, 0), (&empty, 0), (&enabled, 1), (&disabled, 0), (&enabled, 0)] {
        let delta = registry.delta(&base, world)?;
        registry.apply_delta(&mut base, &delta)?;
        assert_eq!(reader.query(&mut base).count(), added);
    }
    Ok(())
}

#[test]
fn the_base_keeps_its_skipped_components_where_the_order_of_rows_allows() -> Result {
    #[derive(Component, Clone)]
    struct Sprite;
    let (mut registry, mut world) = (game::registry(), World::new());
    registry.skip::<Sprite>();
    let plain = world.spawn(position(0));
    let drawn = world.spawn((position(1), Sprite));
    let mut base = world.fork()?;
    let mut send = |world: &mut World| -> Result<bool> {
        let delta = registry.delta(&base, world)?;
        registry.apply_delta(&mut base, &delta)?;
        assert_eq!(registry.fingerprint(&mut base)?, registry.fingerprint(world)?);
        Ok(base.has::<Sprite>(drawn) && !base.has::<Sprite>(plain))
    };
    world.spawn(position(2));
    assert!(send(&mut world)?);
    world.spawn((position(3), Sprite));
    assert!(!send(&mut world)?);
    Ok(())
}

#[test]
fn a_skipped_relation_is_removed_when_its_target_dies() -> Result {
    let (mut registry, mut world) = (game::registry(), World::new());
    registry.skip::<Targets>().skip::<Follows>();
    let [doomed, station] = [world.spawn(()), world.spawn(())];
    let ships = [doomed, station].map(|target| world.spawn((position(0), Targets(target), Follows(target))));
    let mut base = world.fork()?;
    world.despawn(doomed)?;
    let delta = registry.delta(&base, &world)?;
    registry.apply_delta(&mut base, &delta)?;
    assert_eq!(ships.map(|ship| [base.has::<Targets>(ship), base.has::<Follows>(ship)]), [[false; 2], [true; 2]]);
    assert_eq!(registry.fingerprint(&mut base)?, registry.fingerprint(&mut world)?);
    Ok(())
}

#[test]
fn a_wrong_base_or_a_damaged_byte_changes_nothing() -> Result {
    let (registry, mut base, mut world) = (game::registry(), game::world()?, game::world_since_2()?);
    let (delta, before) = (registry.delta(&base, &world)?, registry.checksum(&base)?);
    assert_error(registry.apply_delta(&mut world, &delta), SaveErrorKind::WrongBase, &["another base"]);
    for at in 0..delta.len() {
        let mut altered = delta.clone();
        altered[at] ^= 1 << (at % 8);
        for damaged in [&altered[..], &delta[..at]] {
            assert_error(registry.apply_delta(&mut base, damaged), SaveErrorKind::Malformed, &["delta is damaged"]);
        }
    }
    assert_eq!(registry.checksum(&base)?, before);
    Ok(())
}

#[test]
fn an_altered_delta_with_a_true_checksum_gives_a_valid_world_or_changes_nothing() -> Result {
    let (registry, mut rng, mut outcomes) = (game::registry(), fastrand::Rng::with_seed(1), [0, 0]);
    let worlds = [World::new(), game::world()?, game::world_since_2()?];
    for (from, to) in [(0, 1), (1, 2), (2, 1)] {
        let (delta, before) = (registry.delta(&worlds[from], &worlds[to])?, registry.checksum(&worlds[from])?);
        for _ in 0..1_500 {
            let (mut altered, mut base) = (delta[..delta.len() - 8].to_vec(), worlds[from].fork()?);
            let at = rng.usize(13..altered.len());
            altered[at] = if rng.bool() { rng.u8(..) } else { altered[at].wrapping_add_signed(rng.i8(-2..=2)) };
            altered.extend(xxhash_rust::xxh3::xxh3_64(&altered).to_le_bytes());
            let is_applied = registry.apply_delta(&mut base, &altered).is_ok();
            let expected =
                if is_applied { registry.checksum(&reloaded(&registry, &base, FORMATS[1])?)? } else { before };
            assert_eq!(registry.checksum(&base)?, expected);
            outcomes[usize::from(is_applied)] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
    Ok(())
}
