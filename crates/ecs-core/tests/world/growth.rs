//! Memory and work follow what a world holds and what is done to it, not its past.

use crate::allocator::{allocations, live_bytes};
use crate::fixtures::*;
use ecs_core::*;

fn keys(count: usize) -> Vec<ComponentKey<u8>> {
    (0..count).map(|number| ComponentKey::named(format!("key {number}"))).collect()
}

/// A world with a table for each mix of `bits` keys.
fn with_tables(bits: usize) -> World {
    let (mut world, keys) = (World::new(), keys(bits));
    for mix in 0..1 << bits {
        let entity = world.spawn(A(0));
        (0..bits).filter(|bit| mix >> bit & 1 == 1).for_each(|bit| world.insert_by_key(entity, &keys[bit], 0).unwrap());
    }
    world
}

/// Toggles markers at random, and so breeds tables.
fn toggle_markers(markers: usize, toggles: usize) -> World {
    let (mut world, keys, mut state) = (World::new(), keys(markers), 1_u64);
    let entities = world.spawn_batch((0..100).map(A));
    for entity in entities.into_iter().cycle().take(toggles) {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let key = &keys[(state >> 33) as usize % markers];
        match world.get_by_key(entity, key) {
            Some(_) => world.remove_by_key(entity, key).unwrap(),
            None => world.insert_by_key(entity, key, 0).unwrap(),
        }
    }
    world
}

fn one_entity_for_each_key(count: usize) -> World {
    let mut world = World::new();
    for key in keys(count) {
        let entity = world.spawn(A(0));
        world.insert_by_key(entity, &key, 1).unwrap();
        assert_eq!((world.get_by_key(entity, &key), world.has::<B>(entity)), (Some(&1), false));
    }
    world
}

fn bytes_of(make: impl FnOnce() -> World) -> (usize, World) {
    let (before, world) = (live_bytes(), make());
    ((live_bytes() - before) as usize, world)
}

#[test]
fn stats_are_within_a_tenth_of_the_allocators_count() {
    let worlds: [fn() -> World; 5] = [
        || toggle_markers(24, 3_000),
        || one_entity_for_each_key(2_000),
        || with_tables(9),
        || {
            let mut world = World::new();
            let entities = world.spawn_batch((0..200_000).map(|_| ()));
            world.insert(entities[199_999], Team(0)).unwrap();
            world
        },
        || {
            let mut world = World::new();
            (0..100_000_u64).for_each(|event| world.write_event(event));
            world
        },
    ];
    for make in worlds {
        let (allocated, world) = bytes_of(make);
        let stats = world.stats();
        let reported = stats.bytes_held + stats.lookup_bytes + stats.event_bytes;
        assert!(reported.abs_diff(allocated) < allocated / 10, "{allocated} bytes: {stats:?}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "a million moves are slow in a debug build")]
fn the_cache_of_moves_between_tables_is_bounded() {
    // All 229,376 moves among these tables would take some 90 MB.
    let (allocated, world) = bytes_of(|| toggle_markers(14, 1_000_000));
    assert_eq!(world.stats().tables, 1 << 14);
    assert!(allocated < 50 << 20, "{allocated} bytes");
}

#[test]
fn memory_grows_with_tables_plus_types_and_not_with_their_product() {
    let [few, many] = [1_000, 10_000].map(|count| bytes_of(|| one_entity_for_each_key(count)).0);
    assert!(many < 12 * few, "{few} and {many} bytes");
}

#[test]
fn types_that_come_after_hundreds_of_others_are_found_as_the_first_are() {
    let mut world = one_entity_for_each_key(600);
    let entity = world.spawn((A(1), B(2), C(3)));
    world.remove::<B>(entity).unwrap();
    world.get_mut::<C>(entity).unwrap().0 += 1;
    assert_eq!(world.query::<(&A, Option<&B>, &C)>().single(), Ok((&A(1), None, &C(4))));
}

#[test]
fn undoing_a_new_table_costs_that_table_alone() {
    let undo: [fn(&mut World); 2] = [
        |world| _ = world.insert(id(0, 1), Likes(id(9, 9))).unwrap_err(),
        |world| {
            let snapshot = world.snapshot().unwrap();
            world.spawn(B(0));
            world.restore(&snapshot);
        },
    ];
    for undo in undo {
        let (mut world, mut query) = (with_tables(9), QueryState::<&A>::new());
        let tables = Vec::from_iter(world.query::<Entity>());
        let use_every_table = |world: &mut World| tables.iter().for_each(|&it| world.remove::<C>(it).unwrap());
        use_every_table(&mut world);
        assert_eq!(query.query(&mut world).count(), 512);
        undo(&mut world);

        let before = allocations();
        use_every_table(&mut world);
        world.spawn((A(0), Marker));
        assert_eq!(query.query(&mut world).count(), 513);
        assert!(allocations() - before < 50, "{} allocations", allocations() - before);
    }
}

#[test]
fn an_index_shrinks_with_its_holders() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..50_000).map(Team));
    let at_peak = world.stats().lookup_bytes;
    entities[100..].iter().for_each(|&entity| world.despawn(entity).unwrap());
    let buckets_gone = world.stats().lookup_bytes;
    assert!(buckets_gone < at_peak - 50_000 * 16, "{at_peak} and then {buckets_gone} bytes");
    world.shrink_to_fit();
    assert!(world.stats().lookup_bytes < buckets_gone - 45_000 * 12);
    assert_consistent(&world);
}

#[test]
fn a_long_free_list_comes_in_the_order_of_later_spawns() {
    let mut world = World::new();
    for (spawned, freed) in [(9_001, 1), (0, 255), (0, 1), (0, 4_096), (700, 3_000), (256, 0), (6_000, 5_000)] {
        world.spawn_batch((0..spawned).map(A));
        let mut alive = rows(&world);
        alive.sort_by_key(|entity| entity.index().wrapping_mul(2_654_435_761));
        alive[..freed].iter().for_each(|&entity| world.despawn(entity).unwrap());
        let free = Vec::from_iter(raw::free_ids(&world.snapshot().unwrap()));
        assert_eq!(free.len(), raw::slot_count(&world) as usize - world.len());
        assert_eq!(free, world.fork().unwrap().spawn_batch(vec![(); free.len()]));
    }
}
