//! Children in one spawn, and `Tree`.

use crate::fixtures::*;
use ecs_core::*;
use std::sync::{Arc, Mutex};

fn numbers(world: &World, entities: impl Iterator<Item = Entity>) -> Vec<u32> {
    entities.map(|entity| world.get::<A>(entity).unwrap().0).collect()
}

fn ship() -> impl Bundle {
    (child(A(1)), A(0), child((A(2), children((3..5).map(|number| (A(number), child(A(number * 10))))))), child(A(5)))
}

/// Sets each `B` to the sum of the `A`s from its root down.
fn sum_down<F: QueryFilter>(mut tree: Tree<(&A, &mut B), F>) {
    tree.propagate(|(a, b), parent| b.0 = a.0 + parent.map_or(0, |(_, above)| above.0));
}

#[test]
fn children_are_spawned_in_the_order_written_by_every_route() {
    let routes: [fn(&mut World); 5] = [
        |world| _ = world.spawn(ship()),
        |world| _ = world.spawn_batch([ship()]),
        |world| _ = apply(world, |commands| commands.spawn(ship())),
        |world| {
            let root = world.spawn(Marker);
            world.exchange::<Marker>(root, ship()).unwrap();
        },
        |world| {
            world.on_add::<Marker>(|_, root, commands| commands.insert(root, ship()));
            world.spawn(Marker);
        },
    ];
    for route in routes {
        let mut world = World::new();
        route(&mut world);
        let root = world.query::<Entity>().filter::<Without<ChildOf>>().single().unwrap();
        assert_eq!(numbers(&world, world.children(root)), [1, 2, 5]);
        assert_eq!(numbers(&world, world.descendants(root)), [1, 2, 3, 30, 4, 40, 5]);
        assert!(world.children(root).all(|child| world.parent(child) == Some(root)) && world.parent(root).is_none());
        assert_consistent(&world);
    }
}

#[test]
fn a_derived_bundle_can_hold_children() {
    #[derive(Bundle, Clone)]
    struct Cart {
        wheels: ChildrenBundle<A>,
        number: A,
        driver: ChildBundle<(A, Marker)>,
    }
    let cart = Cart { wheels: children([A(1), A(2)]), number: A(0), driver: child((A(3), Marker)) };
    let mut world = World::new();
    for root in world.spawn_batch([cart.clone(), cart]) {
        assert_eq!(numbers(&world, world.children(root)), [1, 2, 3]);
    }
}

#[test]
fn hooks_see_the_whole_tree() {
    let (mut world, seen) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let log = seen.clone();
    world.on_add::<A>(move |world, entity, _| {
        let root = world.ancestors(entity).last().unwrap_or(entity);
        log.lock().unwrap().push(world.descendants(root).count());
    });
    world.spawn(ship());
    assert_eq!(*seen.lock().unwrap(), [7; 8]);
}

#[test]
fn children_are_disabled_below_a_disabled_entity() {
    let mut world = World::new();
    let prefab = world.spawn((Disabled, ship()));
    world.insert(prefab, child((A(6), Disabled, child(A(7))))).unwrap();
    world.spawn((A(8), child((Disabled, child(A(9)))), child(A(10))));
    assert_eq!(sorted(world.query::<&A>().iter().map(|a| a.0)), [8, 10]);
    world.enable(prefab).unwrap();
    assert_eq!(world.query::<&A>().count(), 12);
}

#[test]
fn a_tree_that_is_refused_leaves_nothing() {
    let mut world = World::new();
    let (root, dead) = (world.spawn(A(0)), dead_entity(&mut world));
    let before = (contents(&world), raw::tables(&world).len());
    assert_eq!(world.insert(dead, ship()), Err(WorldError::NoSuchEntity(dead)));
    assert!(matches!(world.insert(root, (Likes(dead), ship())), Err(WorldError::DeadTarget { .. })));
    assert!(matches!(world.insert(root, child(child(Likes(dead)))), Err(WorldError::DeadTarget { .. })));
    assert!(matches!(world.spawn_clone(root, child(OwnedBy(dead))), Err(WorldError::DeadTarget { .. })));
    assert!(matches!(world.insert(root, (ChildOf(root), ship())), Err(WorldError::HierarchyCycle { .. })));
    assert_eq!((contents(&world), raw::tables(&world).len()), before);

    assert_names(panic_message(|| world.spawn((A(1), child(ChildOf(root))))), &["ChildOf", "twice"]);
    assert_eq!(contents(&world), before.0);
    world.spawn((ChildOf(dead), ship()));
    assert_eq!(world.len(), 1, "the tree dies with its dead parent");
}

#[test]
fn a_parent_that_is_yet_to_be_spawned_closes_no_cycle() {
    let mut world = World::new();
    let first_child = raw::upcoming_ids(&world).nth(1).unwrap();
    world.spawn((ChildOf(first_child), ship()));
    assert!(world.is_empty());
}

#[test]
fn a_match_whose_parent_does_not_match_is_a_root() {
    let mut world = World::new();
    let node = |number| (A(number), B(0));
    let below_gaps = (
        child((A(10), child((node(100), child(node(200)))))),
        child((node(20), Marker, child(node(300)))),
        child((node(30), child(node(400)))),
    );
    let root = world.spawn((node(1), below_gaps));
    let hidden = world.children(root).last().unwrap();
    world.insert(hidden, Disabled).unwrap();
    sum_down(world.tree().filter::<Without<Marker>>());
    let sums = Vec::from_iter(world.descendants(root).map(|entity| world.get::<B>(entity).map_or(0, |b| b.0)));
    assert_eq!(sums, [0, 100, 300, 0, 300, 0, 400]);
}

#[test]
fn each_match_is_visited_once_after_its_parent_as_trees_change() {
    let (mut rng, mut world) = (fastrand::Rng::with_seed(1), World::new());
    let entities = world.spawn_batch((0..MANY).map(|number| (A(number % 7), B(0))));
    for round in 0..6 {
        for _ in 0..3_000 {
            let [entity, other] = [(); 2].map(|()| entities[rng.usize(..entities.len())]);
            _ = match rng.u8(..20) {
                0 => world.remove::<ChildOf>(entity),
                1 if round > 2 => world.remove::<A>(entity),
                2 => world.insert(entity, C(0)),
                _ => world.insert(entity, ChildOf(other)),
            };
        }
        let (snapshot, before) = (world.snapshot().unwrap(), contents(&world));
        let visits = Mutex::new(Vec::new());
        world.tree::<Entity>().filter::<With<A>>().propagate(|entity, _| visits.lock().unwrap().push(entity));
        assert_eq!(sorted(visits.into_inner().unwrap()), sorted(world.query::<Entity>().filter::<With<A>>()));

        sum_down(world.tree());
        for (entity, a, b) in world.query::<(Entity, &A, &B)>() {
            let above: u32 = world.ancestors(entity).map_while(|up| world.get::<A>(up)).map(|a| a.0).sum();
            assert_eq!(b.0, a.0 + above);
        }
        assert_eq!(contents(&snapshot), before, "the snapshot changed");
    }
}

#[test]
fn in_a_world_without_children_every_match_is_a_root() {
    let mut world = World::new();
    let roots = world.spawn_batch((0..3).map(|_| B(0)));
    world.tree::<&mut B>().propagate(|b, parent| b.0 += 1 + u32::from(parent.is_some()));
    assert!(roots.iter().all(|&root| world.get::<B>(root).unwrap().0 == 1));
}

#[test]
fn long_chains_in_any_row_order_are_visited_once_from_the_top() {
    let (mut rng, mut world) = (fastrand::Rng::with_seed(2), World::new());
    let mut entities = world.spawn_batch((0..3_000).map(|_| (A(1), B(0))));
    let mut edges = Vec::new();
    rng.shuffle(&mut entities);
    entities.chunks(1_000).for_each(|chain| edges.extend(chain.windows(2).map(|pair| (pair[1], ChildOf(pair[0])))));
    rng.shuffle(&mut edges);
    edges.into_iter().for_each(|(child, parent)| world.insert(child, parent).unwrap());
    // A gap in the last chain makes the entity below it a root.
    world.remove::<A>(entities[2_499]).unwrap();

    world.tree::<(&A, &mut B)>().propagate(|(a, b), parent| b.0 += a.0 + parent.map_or(0, |(_, above)| above.0));
    let expected = (1..=1_000).chain(1..=1_000).chain(1..500).chain([0]).chain(1..=500);
    assert!(entities.iter().map(|&entity| world.get::<B>(entity).unwrap().0).eq(expected));
}

#[test]
fn a_chain_of_a_million_overflows_no_stack() {
    const DEPTH: u32 = if cfg!(debug_assertions) { 100_000 } else { 1_000_000 };
    let mut world = World::new();
    let root = world.spawn((A(1), B(0)));
    let leaf = (1..DEPTH).fold(root, |parent, _| world.spawn((A(1), B(0), ChildOf(parent))));
    sum_down(world.tree());
    assert_eq!(world.get(leaf), Some(&B(DEPTH)));
    let copy = world.spawn_clone(root, Marker).unwrap();
    assert_eq!(world.descendants(copy).count() as u32, DEPTH - 1);
    world.despawn(root).unwrap();
    assert_eq!(world.len() as u32, DEPTH);
}
