//! Adding, replacing and removing components.

use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;

fn abc(world: &World, entity: Entity) -> [Option<u32>; 3] {
    [world.get(entity).map(|&A(a)| a), world.get(entity).map(|&B(b)| b), world.get(entity).map(|&C(c)| c)]
}

#[test]
fn insert_adds_or_replaces() {
    let mut world = World::new();
    let entity = world.spawn((A(1), Tracked::new(1)));
    world.insert(entity, (B(2), Tracked::new(2))).unwrap();
    world.insert(entity, A(3)).unwrap();
    world.insert(entity, ()).unwrap();
    assert_eq!(abc(&world, entity), [Some(3), Some(2), None]);
    assert_eq!((world.get::<Tracked>(entity).unwrap().get(), alive()), (2, 1));
}

#[test]
fn remove_drops_whichever_are_there() {
    let mut world = World::new();
    let entity = world.spawn((A(1), B(2), Tracked::new(0)));
    world.remove::<(B, C, Tracked)>(entity).unwrap();
    assert_eq!((abc(&world, entity), alive()), ([Some(1), None, None], 0));
    world.remove::<C>(entity).unwrap();
    world.remove::<A>(entity).unwrap();
    assert_eq!((abc(&world, entity), world.contains(entity)), ([None; 3], true));
}

#[test]
fn take_gives_all_or_nothing() {
    let mut world = World::new();
    let entity = world.spawn((A(1), B(2), Tracked::new(3)));
    assert_names(world.take::<(A, C)>(entity).unwrap_err(), &["::C", &entity.to_string()]);
    assert_eq!(abc(&world, entity), [Some(1), Some(2), None]);

    let (tracked, (b,)) = world.take::<(Tracked, (B,))>(entity).unwrap();
    assert_eq!((tracked.get(), b, alive()), (3, B(2), 1));
    assert_eq!(abc(&world, entity), [Some(1), None, None]);
    drop(world);
    assert_eq!(alive(), 1);
}

#[test]
fn exchange_is_one_move() {
    let mut world = World::new();
    let entity = world.spawn((A(1), B(2)));
    let tables = world.stats().tables;
    world.exchange::<A>(entity, C(3)).unwrap();
    assert_eq!(abc(&world, entity), [None, Some(2), Some(3)]);
    assert_eq!(world.stats().tables, tables + 1);
}

#[test]
fn exchange_may_put_back_what_it_removes() {
    let mut world = World::new();
    let entity = world.spawn((A(1), Tracked::new(1)));
    world.exchange::<(A, Tracked)>(entity, Tracked::new(2)).unwrap();
    assert_eq!((world.get::<Tracked>(entity).unwrap().get(), alive(), world.has::<A>(entity)), (2, 1, false));
}

#[test]
fn the_order_in_a_bundle_does_not_matter() {
    let mut world = World::new();
    let first = world.spawn((A(1), B(2), C(3)));
    let tables = world.stats().tables;
    let second = world.spawn((C(3), ((), (B(2), A(1)))));
    assert_eq!((abc(&world, first), world.stats().tables), (abc(&world, second), tables));
}

#[test]
fn pitfall_nested_duplicate_panics_by_every_route_and_changes_nothing() {
    type Twice = (A, (Tracked, A));
    fn twice() -> Twice {
        (A(1), (Tracked::new(0), A(2)))
    }
    let routes: [fn(&mut World, Entity); 8] = [
        |world, _| _ = world.spawn(twice()),
        |world, _| _ = world.spawn_batch([twice(), twice()]),
        |world, entity| _ = world.insert(entity, twice()),
        |world, entity| _ = world.exchange::<B>(entity, twice()),
        |world, entity| _ = world.take::<(A, (B, A))>(entity),
        |world, _| _ = world.insert_all::<()>(twice()),
        |world, _| _ = apply(world, |commands| commands.spawn(twice())),
        |world, entity| _ = apply(world, |commands| commands.insert(entity, twice())),
    ];
    for route in routes {
        let mut world = World::new();
        let entity = world.spawn((A(0), B(0)));
        let before = (contents(&world), world.stats().tables);
        // The second attempt would find whatever the first had cached.
        for _ in 0..2 {
            assert_names(panic_message(|| route(&mut world, entity)), &["::A"]);
            assert_eq!(((contents(&world), world.stats().tables), alive()), (before.clone(), 0));
        }
    }
}

#[test]
fn rows_keep_their_values_as_others_come_and_go_across_chunks() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..MANY).map(|value| (A(value), Tracked::new(value))));
    for (value, &entity) in (0..).zip(&entities) {
        match value % 4 {
            0 => world.despawn(entity).unwrap(),
            1 => world.insert(entity, B(value)).unwrap(),
            2 => world.remove::<A>(entity).unwrap(),
            _ => {}
        }
    }
    for (value, &entity) in (0..).zip(&entities) {
        assert_eq!(world.get(entity).map(Tracked::get), (value % 4 != 0).then_some(value));
        assert_eq!(abc(&world, entity), [(value % 2 == 1).then_some(value), (value % 4 == 1).then_some(value), None]);
    }
    assert_eq!(alive(), world.len());
    assert_consistent(&world);
}

#[test]
fn describe_lists_components_with_debug_text_where_there_is_any() {
    let mut world = World::new();
    let entity = world.spawn((A(7), WIDE));
    world.insert_by_key(entity, &ComponentKey::new("mana"), 3).unwrap();
    let description = world.describe(entity).unwrap();
    let text_of = |suffix| description.components().find(|(name, _)| name.ends_with(suffix)).unwrap().1;
    assert_eq!((text_of("::A"), text_of("::Wide"), description.components().len()), (Some("A(7)"), None, 3));
    assert_names(description, &[&entity.to_string(), "A(7)", "Wide", "mana"]);
}

#[test]
fn worlds_and_their_companions_cross_threads() {
    fn is_send_and_sync<T: Send + Sync>(_: &T) {}
    fn is_error(error: WorldError) -> Box<dyn std::error::Error + Send + Sync> {
        error.into()
    }
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    commands.spawn(A(1));
    is_send_and_sync(&world);
    is_send_and_sync(&world.snapshot().unwrap());
    assert_names(is_error(world.despawn(id(3, 1)).unwrap_err()), &["3v1"]);
    let world = std::thread::spawn(move || (commands.apply(&mut world), world).1).join().unwrap();
    assert_eq!(world.query::<&A>().single(), Ok(&A(1)));
}
