//! `ChildOf`, and the calls that cover a tree.

use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;

/// A debug build takes most of a minute over a million, and its frames overflow a stack far sooner.
const DEPTH: usize = if cfg!(debug_assertions) { 100_000 } else { 1_000_000 };

/// `[root, left, left's child, right]`, which is their pre-order but not the order of their ids.
fn tree(world: &mut World) -> [Entity; 4] {
    let root = world.spawn(A(0));
    let [left, right] = [1, 3].map(|value| world.spawn((A(value), ChildOf(root))));
    [root, left, world.spawn((A(2), ChildOf(left))), right]
}

#[test]
fn walks_go_up_to_the_root_and_down_in_pre_order() {
    let mut world = World::new();
    let [root, left, leaf, right] = tree(&mut world);
    assert!(world.descendants(root).eq([left, leaf, right]));
    assert!(world.descendants(left).eq([leaf]) && world.descendants(leaf).eq([]));
    assert!(world.ancestors(leaf).eq([left, root]) && world.ancestors(root).eq([]));

    world.insert(left, ChildOf(right)).unwrap();
    assert!(world.lookup::<ChildOf>().descendants(root).eq([right, left, leaf]));
    assert!(world.lookup::<ChildOf>().ancestors(leaf).eq([left, right, root]));
    world.despawn(left).unwrap();
    assert_eq!(sorted(rows(&world)), [root, right]);
}

#[test]
fn pitfall_hierarchy_refuses_cycles_by_every_route() {
    let mut world = World::new();
    let [root, left, leaf, _] = tree(&mut world);
    let before = contents(&world);
    for (entity, parent) in [(root, root), (leaf, leaf), (root, left), (root, leaf), (left, leaf)] {
        let cycle = WorldError::HierarchyCycle { entity, parent };
        assert_eq!(world.insert(entity, (B(0), ChildOf(parent))), Err(cycle.clone()));
        assert_eq!(world.exchange::<A>(entity, ChildOf(parent)), Err(cycle.clone()));
        assert_eq!(apply(&mut world, |commands| commands.insert(entity, ChildOf(parent))).errors, [cycle]);
        assert!(matches!(world.insert_all::<()>(ChildOf(parent)), Err(WorldError::HierarchyCycle { .. })));
    }
    assert_eq!(contents(&world), before);
}

#[test]
fn pitfall_hierarchy_deep_chain_built_from_the_root_cloned_and_despawned() {
    let mut world = World::new();
    let root = world.spawn(());
    let leaf = (1..DEPTH).fold(root, |parent, _| world.spawn(ChildOf(parent)));
    assert!(matches!(world.insert(root, ChildOf(leaf)), Err(WorldError::HierarchyCycle { .. })));
    let copy = world.clone_entity(root).unwrap();
    assert_eq!(world.descendants(copy).count(), DEPTH - 1);
    world.despawn(root).unwrap();
    assert_eq!(world.len(), DEPTH);
}

#[test]
fn pitfall_hierarchy_deep_chain_built_from_the_leaf() {
    let mut world = World::new();
    let chain = world.spawn_batch(vec![(); DEPTH]);
    chain.windows(2).for_each(|link| world.insert(link[0], ChildOf(link[1])).unwrap());
    assert!(world.ancestors(chain[0]).eq(chain[1..].iter().copied()));
}

/// Each insert checks for a cycle. If that took time in proportion to the depth, this wouldn't end.
#[test]
fn pitfall_hierarchy_deep_chain_linked_from_the_root_by_inserts_then_disabled() {
    let mut world = World::new();
    let chain = world.spawn_batch(vec![(); DEPTH]);
    chain.windows(2).for_each(|link| world.insert(link[1], ChildOf(link[0])).unwrap());
    world.disable(chain[1]).unwrap();
    assert_eq!(world.query::<Entity>().single(), Ok(chain[0]));
    assert_eq!((world.despawn_all::<()>(), world.len()), (1, 0));
}

#[test]
fn disable_and_enable_cover_descendants() {
    let mut world = World::new();
    let [root, left, leaf, right] = tree(&mut world);
    world.disable(left).unwrap();
    assert_eq!(sorted(world.query::<Entity>()), [root, right]);
    world.disable(root).unwrap();
    assert!(world.query::<Entity>().is_empty() && world.descendants(root).eq([left, leaf, right]));
    world.enable(left).unwrap();
    assert_eq!(sorted(world.query::<Entity>()), [left, leaf]);
    world.enable(root).unwrap();
    assert_eq!(world.query::<Entity>().count(), 4);
}

#[test]
fn a_disabled_tree_serves_as_a_prefab() {
    let mut world = World::new();
    let (outsider, key) = (world.spawn(()), ComponentKey::new("key"));
    let [root, left, leaf, right] = tree(&mut world);
    world.insert(root, (Likes(leaf), ChildOf(outsider), Team(1))).unwrap();
    world.insert(left, (Likes(outsider), OwnedBy(right))).unwrap();
    world.insert_by_key(leaf, &key, Tracked::new(5)).unwrap();
    world.disable(root).unwrap();

    let copy = world.clone_entity(root).unwrap();
    let [new_left, new_leaf, new_right] = Vec::from_iter(world.descendants(copy))[..] else { panic!("not a copy") };
    let values = [copy, new_left, new_leaf, new_right].map(|entity| world.query::<&A>().get(entity).unwrap().0);
    assert_eq!((values, world.query::<&A>().count()), ([0, 1, 2, 3], 4));
    assert_eq!((world.get(copy), world.get(copy)), (Some(&Likes(new_leaf)), Some(&ChildOf(outsider))));
    assert_eq!((world.get(new_left), world.get(new_left)), (Some(&Likes(outsider)), Some(&OwnedBy(new_right))));
    assert_eq!((world.get_by_key(new_leaf, &key).map(Tracked::get), alive()), (Some(5), 2));
    assert!(world.find(&Team(1)).eq([root, copy]) && world.descendants(root).eq([left, leaf, right]));
    assert_consistent(&world);
}

#[test]
fn a_tree_that_cannot_be_cloned_is_an_error_that_changes_nothing() {
    let mut world = World::new();
    let [root, _, _, right] = tree(&mut world);
    world.insert(root, Tracked::new(0)).unwrap();
    world.insert(right, Unique(0)).unwrap();
    let before = contents(&world);
    assert_names(world.clone_entity(root).unwrap_err(), &["Unique", "Clone"]);
    assert_eq!((contents(&world), alive()), (before, 1));
}

#[test]
fn hooks_see_the_whole_copy_in_the_orders_of_the_original() {
    let mut world = World::new();
    let (outsider, [root, left, leaf, right]) = (world.spawn(()), tree(&mut world));
    let order = [right, leaf, root, left];
    for entity in order {
        world.insert(entity, (Likes(outsider), OwnedBy(leaf), Team(1))).unwrap();
        world.spawn((Likes(outsider), Team(1)));
    }
    world.on_add::<A>(move |world, entity, commands| {
        let copy = world.ancestors(entity).last().unwrap_or(entity);
        let copies = Vec::from_iter([copy].into_iter().chain(world.descendants(copy)));
        let expected = [3, 2, 0, 1].map(|value| copies[value]);
        assert!(world.find(&OwnedBy(copies[2])).eq(expected));
        assert!(world.find(&Likes(outsider)).skip(8).eq(expected) && world.find(&Team(1)).skip(8).eq(expected));
        commands.insert(entity, Marker);
    });
    world.clone_entity(root).unwrap();
    assert_eq!(world.query::<&Marker>().count(), 4);
    assert_consistent(&world);
}
