use crate::fixtures::*;
use crate::ledger::{Tracked, alive, clones_during};
use ecs_core::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

fn busy_world() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let mut entities = world.spawn_batch((0..20).map(|value| (A(value), Tracked::new(value), Team(value % 3))));
    entities.extend(world.spawn_batch((0..10).map(|value| (A(value), WIDE))));
    world.insert(entities[1], ChildOf(entities[0])).unwrap();
    world.despawn(entities[7]).unwrap();
    world.insert_resource(Score(1));
    (world, entities)
}

fn upheaval(world: &mut World, entities: &[Entity]) {
    world.query_mut::<&mut A>().iter_mut().for_each(|a| a.0 += 100);
    world.spawn((C(0), Team(1)));
    world.despawn(entities[0]).unwrap();
    world.insert(entities[2], (Team(0), B(0))).unwrap();
    world.take::<Tracked>(entities[3]).unwrap();
    world.insert_all::<With<Wide>>(Marker).unwrap();
    world.resource_mut::<Score>().0 += 1;
    world.shrink_to_fit();
}

fn state(world: &World) -> impl PartialEq + std::fmt::Debug + use<> {
    let teams = [0, 1, 2].map(|team| Vec::from_iter(world.find(&Team(team))));
    (contents(world), teams, world.get_resource::<Score>().cloned())
}

#[test]
fn a_snapshot_does_not_change_and_outlives_its_world() {
    let (mut world, entities) = busy_world();
    let (before, snapshot) = (state(&world), world.snapshot().unwrap());
    upheaval(&mut world, &entities);
    assert_ne!(state(&world), before);
    world.clear();
    drop(world);
    assert_eq!((state(&snapshot.clone()), alive()), (before, 19));
    drop(snapshot);
    assert_eq!(alive(), 0);
}

#[test]
fn restores_go_in_any_order_any_number_of_times() {
    let (mut world, entities) = busy_world();
    let mut history = vec![(world.snapshot().unwrap(), state(&world))];
    upheaval(&mut world, &entities);
    history.push((world.snapshot().unwrap(), state(&world)));
    world.clear();
    world.remove_resource::<Score>();
    history.push((world.snapshot().unwrap(), state(&world)));
    for step in [0, 2, 1, 1, 0, 2, 0] {
        world.restore(&history[step].0);
        assert_eq!(state(&world), history[step].1);
        world.spawn((B(0), Team(2)));
        assert_consistent(&world);
    }
}

#[test]
fn a_restored_world_has_no_memory_of_the_abandoned_branch() {
    let ((mut world, entities), (mut twin, _)) = (busy_world(), busy_world());
    let snapshot = world.snapshot().unwrap();
    // The same tables in another order, other free ids, and a key of another type.
    world.insert_all::<With<Wide>>(Marker).unwrap();
    world.insert(entities[2], B(0)).unwrap();
    world.insert_by_key(entities[2], &ComponentKey::new("key"), 1_u8).unwrap();
    world.despawn_all::<With<Team>>();
    world.restore(&snapshot);

    for world in [&mut world, &mut twin] {
        upheaval(world, &entities);
        world.insert_by_key(entities[2], &ComponentKey::new("key"), "text").unwrap();
    }
    assert_eq!(state(&world), state(&twin));
}

#[test]
fn a_snapshot_restores_into_a_world_that_met_its_types_in_another_order() {
    let ((origin, entities), mut world) = (busy_world(), World::new());
    let stranger = world.spawn((C(0), Team(1), B(0)));
    world.insert(stranger, A(0)).unwrap();
    world.restore(&origin.snapshot().unwrap());
    let mut twin = origin;
    for world in [&mut world, &mut twin] {
        world.spawn((C(0), Team(1), B(0)));
        upheaval(world, &entities);
    }
    assert_eq!(state(&world), state(&twin));
}

#[test]
fn forks_are_independent() {
    let (mut world, entities) = busy_world();
    let (before, mut fork) = (state(&world), world.fork().unwrap());
    let untouched = world.snapshot().unwrap().to_world();
    upheaval(&mut fork, &entities);
    assert_eq!(state(&world), before);
    upheaval(&mut world, &entities);
    assert_eq!((state(&world), state(&untouched)), (state(&fork), before));
}

#[test]
fn with_makes_a_new_value_or_passes_on_the_error() {
    let mut world = World::new();
    let entity = world.spawn(A(1));
    let old = world.snapshot().unwrap();
    let new = old.with(|world| world.insert(entity, A(2))).unwrap();
    let failed = old.with(|world| world.despawn(entity).and_then(|()| world.despawn(entity)));
    assert_eq!(failed.unwrap_err(), WorldError::NoSuchEntity(entity));
    assert_eq!((old.get(entity), new.get(entity)), (Some(&A(1)), Some(&A(2))));
}

#[test]
fn a_chunk_is_copied_when_it_is_first_written() {
    let (mut world, mut snapshot) = (World::new(), None);
    let entities = world.spawn_batch((0..MANY).map(|value| (Tracked::new(value), A(value))));
    assert_eq!(clones_during(|| snapshot = world.snapshot().ok()), 0);
    assert_eq!(clones_during(|| world.query_mut::<(&Tracked, &mut A)>().iter_mut().for_each(|(_, a)| a.0 = 0)), 0);

    let chunk = world.query::<&Tracked>().chunks().next().unwrap().len();
    assert_eq!(clones_during(|| world.get_mut::<Tracked>(entities[0]).unwrap().set(1)), chunk);
    assert_eq!(clones_during(|| world.get_mut::<Tracked>(entities[1]).unwrap().set(1)), 0);
    assert_eq!(clones_during(|| world.restore(snapshot.as_ref().unwrap())), 0);
    drop(snapshot);
    assert_eq!(clones_during(|| world.get_mut::<Tracked>(entities[0]).unwrap().set(1)), 0);
    assert_eq!(alive(), MANY as usize);
}

#[test]
fn what_cannot_be_cloned_is_an_error_that_names_it_and_the_remedy() {
    #[derive(Resource)]
    struct Socket;
    #[derive(Component, Clone)]
    struct Generic<T: Send + Sync + 'static>(T);

    let mut world = World::new();
    world.spawn(Tracked::new(0));
    let entity = world.spawn(Unique(1));
    assert_names(world.snapshot().unwrap_err(), &["Unique", "Clone"]);
    assert_names(world.fork().unwrap_err(), &["Unique", "Clone"]);
    world.exchange::<Unique>(entity, Generic(1_u8)).unwrap();
    assert_names(world.snapshot().unwrap_err(), &["Generic", "#[component(clone)]"]);
    world.despawn(entity).unwrap();
    world.insert_resource(Socket);
    assert_names(world.snapshot().unwrap_err(), &["Socket", "transient"]);
    world.remove_resource::<Socket>();

    // Only stored values count, and the table that once held one can be filled again.
    let snapshot = world.snapshot().unwrap();
    let entity = world.spawn(Unique(2));
    assert_eq!((world.get(entity), snapshot.len()), (Some(&Unique(2)), 1));
    drop((world, snapshot));
    assert_eq!(alive(), 0);
}

#[test]
fn a_hand_written_component_opts_in_to_snapshots() {
    #[derive(Clone)]
    struct Manual(u32);
    impl Component for Manual {
        fn options() -> ComponentOptions<Self> {
            ComponentOptions::new().cloneable()
        }
    }
    let mut world = World::new();
    let entity = world.spawn(Manual(1));
    let snapshot = world.snapshot().unwrap();
    world.get_mut::<Manual>(entity).unwrap().0 = 2;
    assert_eq!(snapshot.get::<Manual>(entity).unwrap().0, 1);
}

#[test]
fn unread_events_need_no_clone() {
    let mut world = World::new();
    world.write_event((Unique(0), Tracked::new(0)));
    let snapshot = world.snapshot().unwrap();
    world.write_event((Unique(1), Tracked::new(1)));
    drop(world);
    assert_eq!(alive(), 1);
    drop(snapshot);
    assert_eq!(alive(), 0);
}

#[test]
fn transient_resources_stay_out_of_snapshots_and_survive_restores() {
    #[derive(Resource, Debug, PartialEq)]
    #[resource(transient)]
    struct Window(u32);

    let mut world = World::new();
    world.insert_resource(Window(1));
    let snapshot = world.snapshot().unwrap();
    assert!(!snapshot.contains_resource::<Window>() && !world.fork().unwrap().contains_resource::<Window>());
    world.resource_mut::<Window>().0 = 2;
    world.insert_resource(Score(0));
    world.restore(&snapshot);
    assert_eq!((world.resource(), world.get_resource::<Score>()), (&Window(2), None));
}

#[test]
fn a_change_through_a_shared_reference_reaches_snapshots() {
    #[derive(Component)]
    struct Counter(AtomicU32);
    impl Clone for Counter {
        fn clone(&self) -> Self {
            Self(self.0.load(Relaxed).into())
        }
    }
    let mut world = World::new();
    let entity = world.spawn(Counter(0.into()));
    let snapshot = world.snapshot().unwrap();
    world.get::<Counter>(entity).unwrap().0.store(1, Relaxed);
    assert_eq!(snapshot.get::<Counter>(entity).unwrap().0.load(Relaxed), 1);
}

#[test]
fn other_threads_read_fork_and_drop_snapshots_while_the_world_goes_on() {
    #[derive(Component, Clone)]
    struct Boxed(Box<u32>);

    let mut world = World::new();
    world.spawn_batch((0..MANY).map(|_| Boxed(Box::new(0))));
    std::thread::scope(|scope| {
        for step in 0..12 {
            let snapshot = world.snapshot().unwrap();
            scope.spawn(move || {
                snapshot.to_world().query_mut::<&mut Boxed>().iter_mut().for_each(|boxed| *boxed.0 = 99);
                assert!(snapshot.query::<&Boxed>().iter().all(|boxed| *boxed.0 == step));
            });
            world.query_mut::<&mut Boxed>().iter_mut().for_each(|boxed| *boxed.0 += 1);
        }
    });
    assert!(world.query::<&Boxed>().iter().all(|boxed| *boxed.0 == 12));
}
