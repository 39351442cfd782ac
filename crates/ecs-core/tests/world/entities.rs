//! Ids: how they look, how slots are reused, and what old ids can still do.

use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::raw::{self, WorldBuilder};
use ecs_core::*;
use std::alloc::Layout;

#[test]
fn an_id_and_an_optional_id_take_eight_bytes() {
    assert_eq!((size_of::<Entity>(), size_of::<Option<Entity>>()), (8, 8));
}

#[test]
fn bits_round_trip() {
    for entity in [id(0, 1), id(7, 3), id(u32::MAX, u32::MAX)] {
        assert_eq!(Entity::from_bits(entity.to_bits()), Some(entity));
    }
    assert_eq!((id(7, 3).index(), id(7, 3).generation(), id(7, 3).to_string()), (7, 3, "7v3".into()));
    assert_eq!(Entity::from_bits(7), None);
}

#[test]
fn freed_slots_are_reused_first_under_new_generations() {
    let mut world = World::new();
    let first = world.spawn_batch((0..MANY).map(A));
    assert!(first.iter().map(|entity| entity.index()).eq(0..MANY));
    first.iter().step_by(2).for_each(|&entity| world.despawn(entity).unwrap());

    let second = world.spawn_batch((0..MANY / 2 + 10).map(B));
    assert_eq!(sorted(rows(&world).into_iter().map(Entity::index)), Vec::from_iter(0..MANY + 10));
    assert!(first.iter().step_by(2).all(|&entity| !world.contains(entity)));
    assert!((0..).zip(second).all(|(value, entity)| world.get(entity) == Some(&B(value))));
}

#[test]
fn a_batch_gives_the_ids_and_rows_of_single_spawns() {
    let mut world = World::new();
    let old = world.spawn_batch((0..100).map(A));
    old.iter().step_by(3).for_each(|&entity| world.despawn(entity).unwrap());
    let mut twin = world.fork().unwrap();
    assert_eq!(world.spawn_batch((0..MANY).map(A)), Vec::from_iter((0..MANY).map(|value| twin.spawn(A(value)))));
    assert_eq!(rows(&world), rows(&twin));
}

#[test]
fn a_batch_does_not_trust_the_size_hint() {
    struct Lying(std::ops::Range<u32>, usize);
    impl Iterator for Lying {
        type Item = A;
        fn next(&mut self) -> Option<A> {
            self.0.next().map(A)
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.1, Some(self.1))
        }
    }
    for (count, hint) in [(0, 5), (3, usize::MAX), (MANY, 0), (MANY, 1), (10, 5_000)] {
        let mut world = World::new();
        assert_eq!(world.spawn_batch(Lying(0..count, hint)).len(), count as usize);
        assert!(world.query::<&A>().iter().map(|a| a.0).eq(0..count));
    }
}

#[test]
fn clear_despawns_everything_and_keeps_resources() {
    let mut world = World::new();
    let old = [world.spawn(Tracked::new(0)), world.spawn((Team(1), Disabled)), world.spawn(())];
    world.insert_resource(Score(3));
    world.clear();
    assert_eq!((world.len(), alive(), world.resource()), (0, 0, &Score(3)));
    assert_eq!(world.find(&Team(1)).count(), 0);
    let new = world.spawn_batch([(); 3]);
    assert!(new.iter().all(|entity| entity.index() < 3 && !old.contains(entity)));
}

/// Every entry point treats `stale` as absent, and leaves the world as it was.
fn assert_absent(world: &mut World, stale: Entity, living: Entity) {
    let (key, bytes) = (ComponentKey::<u32>::new("key"), BytesKey::new("bytes", Layout::new::<u8>()));
    world.insert_by_key(living, &key, 1).unwrap();
    world.insert_bytes(living, &bytes, &[1]).unwrap();
    let before = contents(world);

    assert!(!world.contains(stale) && !world.has::<A>(stale) && !world.query::<&A>().contains(stale));
    assert!(world.get::<A>(stale).is_none() && world.get_mut::<A>(stale).is_none());
    assert!(world.get_by_key(stale, &key).is_none() && world.get_by_key_mut(stale, &key).is_none());
    assert!(world.get_bytes(stale, &bytes).is_none() && world.get_bytes_mut(stale, &bytes).is_none());
    assert_eq!(world.lookup::<Team>().get(stale), None);
    assert_eq!(world.ancestors(stale).chain(world.descendants(stale)).chain(world.find(&Likes(stale))).count(), 0);

    let results = [
        world.despawn(stale),
        world.insert(stale, Tracked::new(0)),
        world.remove::<A>(stale),
        world.remove::<()>(stale),
        world.take::<A>(stale).map(drop),
        world.exchange::<A>(stale, Tracked::new(0)),
        world.insert_by_key(stale, &key, 2),
        world.insert_bytes(stale, &bytes, &[2]),
        world.remove_by_key(stale, &key),
        world.disable(stale),
        world.enable(stale),
        world.clone_entity(stale).map(drop),
        world.describe(stale).map(drop),
        world.query::<&A>().get(stale).map(drop),
        world.query_mut::<&mut A>().get_mut(stale).map(drop),
        world.query_mut::<&mut A>().get_many_mut([living, stale]).map(drop),
    ];
    assert_eq!(results, [(); 16].map(|()| Err(WorldError::NoSuchEntity(stale))));
    assert_names(WorldError::NoSuchEntity(stale), &[&stale.to_string()]);
    assert!(matches!(world.insert(living, Likes(stale)), Err(WorldError::DeadTarget { .. })));

    let applied = apply(world, |commands| {
        commands.despawn(stale);
        commands.insert(stale, Tracked::new(0));
        commands.remove::<A>(stale);
        commands.exchange::<A>(stale, Tracked::new(0));
        commands.insert_by_key(stale, &key, 2);
        commands.insert_bytes(stale, &bytes, &[2]);
        commands.remove_by_key(stale, &key);
        commands.disable(stale);
        commands.enable(stale);
        commands.clone_entity(stale);
    });
    assert_eq!((applied.skipped, applied.errors, alive()), (10, vec![], 0));
    assert_eq!(contents(world), before);
}

#[test]
fn pitfall_stale_id_is_absent_on_every_entry_point() {
    for (route, despawn) in DESPAWN_ROUTES {
        let mut world = World::new();
        let (stale, parent) = (world.spawn((A(1), Marker)), world.spawn(()));
        despawn(&mut world, stale);
        let newcomers = world.spawn_batch([(A(2), Team(2), ChildOf(parent)); 3]);
        let heir = newcomers.into_iter().find(|entity| entity.index() == stale.index()).expect(route);
        world.spawn((ChildOf(heir), Likes(heir)));
        assert_absent(&mut world, stale, heir);
    }
}

#[test]
fn pitfall_stale_id_that_was_never_given_out() {
    let mut world = World::new();
    let living = world.spawn(A(0));
    let freed = dead_entity(&mut world);
    let next = id(freed.index(), freed.generation() + 1);
    for stale in [freed, next, id(0, 2), id(2, 1), id(5_000, 1), id(u32::MAX, 1), id(u32::MAX, u32::MAX)] {
        assert_absent(&mut world, stale, living);
    }
}

#[test]
fn a_slot_whose_generations_run_out_is_retired() {
    let clear: Despawn = |world, _| world.clear();
    for (route, despawn) in DESPAWN_ROUTES.into_iter().chain([("clear", clear)]) {
        let mut world = WorldBuilder::new(1, &[id(0, u32::MAX - 1)]).unwrap().finish().unwrap();
        assert_eq!(dead_entity(&mut world), id(0, u32::MAX - 1));
        let last = world.spawn(Marker);
        assert_eq!(last, id(0, u32::MAX));
        let before = world.snapshot().unwrap();
        despawn(&mut world, last);

        assert!(world.is_empty() && raw::free_ids(&world).all(|entity| entity.index() != 0), "{route}");
        let newcomers = world.spawn_batch([A(0); 5]);
        assert!(newcomers.iter().all(|entity| entity.index() != 0), "{route}");
        assert_absent(&mut world, last, newcomers[0]);
        assert_absent(&mut world, id(0, 1), newcomers[0]);
        world.restore(&before);
        assert!(world.has::<Marker>(last), "{route}");
    }
}
