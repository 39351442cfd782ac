use crate::fixtures::*;
use ecs_core::*;
use std::hash::{Hash, Hasher};

fn team(world: &World, team: u32) -> Vec<Entity> {
    world.find(&Team(team)).collect()
}

#[test]
fn holders_come_in_insertion_order_whatever_their_rows() {
    let mut world = World::new();
    assert_eq!(team(&world, 1), []);
    let late = world.spawn(());
    let [first, second, other] = [1, 1, 2].map(|team| world.spawn(Team(team)));
    world.insert(late, Team(1)).unwrap();
    world.insert(first, A(0)).unwrap();
    world.disable(second).unwrap();
    world.insert_all::<()>(B(0)).unwrap();
    world.shrink_to_fit();
    assert_eq!([1, 2, 3].map(|value| team(&world, value)), [vec![first, second, late], vec![other], vec![]]);
    assert_eq!(world.lookup::<Team>().get(second), Some(&Team(1)));
}

#[test]
fn an_insert_puts_the_holder_last_even_with_the_same_value() {
    let mut world = World::new();
    let [a, b, c, alone] = [1, 1, 1, 2].map(|team| world.spawn(Team(team)));
    world.insert(a, Team(1)).unwrap();
    world.insert(alone, Team(2)).unwrap();
    assert_eq!((team(&world, 1), team(&world, 2)), (vec![b, c, a], vec![alone]));
    world.insert(b, Team(2)).unwrap();
    assert_eq!((team(&world, 1), team(&world, 2)), (vec![c, a], vec![alone, b]));
}

#[test]
fn a_holder_leaves_the_index_by_every_route_and_from_every_place() {
    let removals: [(&str, Despawn); 6] = [
        ("remove", |world, entity| world.remove::<Team>(entity).unwrap()),
        ("take", |world, entity| _ = world.take::<Team>(entity).unwrap()),
        ("exchange", |world, entity| world.exchange::<Team>(entity, A(0)).unwrap()),
        ("replace", |world, entity| world.insert(entity, Team(2)).unwrap()),
        ("remove_all", |world, _| _ = world.remove_all::<With<Marker>, Team>()),
        ("insert_all", |world, _| _ = world.insert_all::<With<Marker>>(Team(2)).unwrap()),
    ];
    for (route, remove) in removals.into_iter().chain(DESPAWN_ROUTES) {
        for (count, place) in [(1, 0), (3, 0), (3, 1), (3, 2)] {
            let mut world = World::new();
            let all = world.spawn_batch(vec![Team(1); count]);
            let (mut rest, snapshot) = (all.clone(), world.snapshot().unwrap());
            let leaver = rest.remove(place);
            world.insert(leaver, Marker).unwrap();
            remove(&mut world, leaver);
            rest.push(world.spawn(Team(1)));
            assert_eq!((team(&world, 1), team(&snapshot, 1)), (rest, all), "{route}");
            assert_consistent(&world);
        }
    }
}

#[test]
fn many_values_come_and_go_under_a_snapshot() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..MANY).map(Team));
    let snapshot = world.snapshot().unwrap();
    entities.iter().step_by(2).for_each(|&entity| world.insert(entity, Team(MANY + entity.index())).unwrap());
    for (value, &entity) in (0..).zip(&entities) {
        let (now, not) = if value % 2 == 0 { (MANY + value, value) } else { (value, MANY + value) };
        assert_eq!(
            [team(&snapshot, value), team(&world, now), team(&world, not)],
            [vec![entity], vec![entity], vec![]]
        );
    }
}

#[test]
fn values_whose_hashes_collide_stay_apart() {
    #[derive(Component, Clone, Debug, PartialEq, Eq)]
    #[component(indexed)]
    struct Clash(String);
    impl Hash for Clash {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }
    let mut world = World::new();
    let entities = world.spawn_batch((0..200).map(|value| Clash((value % 100).to_string())));
    entities[..150].iter().for_each(|&entity| world.despawn(entity).unwrap());
    assert!(world.find(&Clash("70".into())).eq([entities[170]]));
    assert_eq!(world.find(&Clash("20".into())).count(), 0);
    assert_indexed::<Clash>(&world);
}

#[test]
fn find_borrows_only_the_world() {
    fn first_team(world: &World) -> impl Iterator<Item = Entity> {
        let value = Team(1);
        world.find(&value)
    }
    let mut world = World::new();
    let entity = world.spawn(Team(1));
    assert!(first_team(&world).eq([entity]));
}

#[cfg(feature = "uuid")]
#[test]
fn a_uid_finds_its_entity_and_is_not_copied() {
    let (mut world, uid) = (World::new(), Uid::random());
    let entity = world.spawn((uid, A(1)));
    let copy = world.clone_entity(entity).unwrap();
    assert!(world.find(&uid).eq([entity]) && world.has::<A>(copy) && !world.has::<Uid>(copy));
    assert_ne!(uid, Uid::random());
}
