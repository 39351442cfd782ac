use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::raw::SpawnBatch;
use ecs_core::*;

#[derive(Component, Clone, Default)]
#[require(A, B = B(2), Tracked = Tracked::new(0), Team = Team(5))]
struct Hull;

#[derive(Component, Clone)]
#[require(Hull, C = C(3))]
struct Ship;

#[test]
fn requirements_are_transitive_by_every_route() {
    let routes: [fn(&mut World, Entity); 8] = [
        |world, _| _ = world.spawn(Ship),
        |world, _| _ = world.spawn_batch([Ship, Ship, Ship]),
        |world, entity| world.insert(entity, Ship).unwrap(),
        |world, entity| world.exchange::<Marker>(entity, Ship).unwrap(),
        |world, _| _ = world.insert_all::<()>(Ship).unwrap(),
        |world, _| _ = apply(world, |commands| commands.spawn(Ship)),
        |world, entity| _ = apply(world, |commands| commands.insert(entity, Ship)),
        |world, _| {
            let mut batch = SpawnBatch::new();
            batch.next_entity().add(Ship);
            batch.spawn(world).unwrap();
        },
    ];
    for route in routes {
        let mut world = World::new();
        let entity = world.spawn_batch([Marker; 2])[0];
        route(&mut world, entity);
        let ships = world.query::<&Ship>().count();
        let parts = world.query::<(&A, &B, &C)>().filter::<With<Hull>>();
        assert!(ships > 0 && parts.iter().eq(vec![(&A(0), &B(2), &C(3)); ships]));
        assert_eq!((alive(), world.find(&Team(5)).count()), (ships, ships));
    }
}

#[test]
fn what_is_given_or_present_wins_and_it_is_one_move() {
    let mut world = World::new();
    let entity = world.spawn(A(7));
    let tables = world.stats().tables;
    world.insert(entity, (Ship, B(8))).unwrap();
    assert_eq!(world.query::<(&A, &B, &C)>().single(), Ok((&A(7), &B(8), &C(3))));
    assert_eq!(world.stats().tables, tables + 1);
}

#[test]
fn a_required_component_can_be_removed_and_returns_with_the_next_insert() {
    let mut world = World::new();
    let entity = world.spawn((Ship, B(8)));
    world.remove::<B>(entity).unwrap();
    world.insert(entity, Marker).unwrap();
    let copy = world.clone_entity(entity).unwrap();
    assert!(!world.has::<B>(entity) && !world.has::<B>(copy));
    world.insert(entity, Hull).unwrap();
    assert_eq!(world.get(entity), Some(&B(2)));
    world.remove::<(Ship, Hull)>(entity).unwrap();
    assert!(world.has::<C>(entity));
}

#[test]
fn an_exchange_that_removes_a_requirement_gets_a_new_one() {
    let mut world = World::new();
    let entity = world.spawn((B(8), Tracked::new(8)));
    world.exchange::<(B, Tracked)>(entity, Hull).unwrap();
    assert_eq!((world.get(entity), world.get(entity).map(Tracked::get), alive()), (Some(&B(2)), Some(0), 1));
}

#[test]
fn a_direct_requirement_beats_an_inherited_one() {
    #[derive(Component)]
    #[require(Hull, B = B(9))]
    struct Armoured;
    let mut world = World::new();
    let entity = world.spawn(Armoured);
    assert_eq!(world.get(entity), Some(&B(9)));
}

#[test]
fn components_may_require_each_other() {
    #[derive(Component, Default)]
    #[require(Egg)]
    struct Hen;
    #[derive(Component, Default)]
    #[require(Hen)]
    struct Egg;

    let mut world = World::new();
    world.spawn(Hen);
    world.spawn(Egg);
    assert_eq!(world.query::<(&Hen, &Egg)>().count(), 2);
}
