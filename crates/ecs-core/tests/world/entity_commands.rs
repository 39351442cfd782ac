//! `CommandBuffer::entity`: several changes to one entity as one command.

use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;
use std::sync::{Arc, Mutex};

#[derive(Component, Debug)]
#[require(B = B(9))]
struct NeedsB;

#[test]
fn the_row_moves_once_and_no_table_lies_between() {
    let mut world = World::new();
    let entity = world.spawn(B(0));
    let applied = apply(&mut world, |commands| _ = commands.entity(entity).insert(A(1)).remove::<B>().insert(C(2)));
    assert_eq!((applied, world.stats().tables), (Applied::default(), 2));
    assert_eq!((world.get(entity), world.get::<B>(entity), world.get(entity)), (Some(&A(1)), None, Some(&C(2))));
}

#[test]
fn hooks_and_readers_see_the_net_change_but_separate_commands_are_not_merged() {
    let (mut world, log) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let entity = world.spawn(A(0));
    let note = |moment: &'static str| {
        let log = log.clone();
        move |_: &World, _, _: &mut CommandBuffer| log.lock().unwrap().push(moment)
    };
    world.on_add::<A>(note("add A"));
    world.on_insert::<A>(note("insert A"));
    world.on_remove::<A>(note("remove A"));
    world.on_insert::<Tracked>(note("insert Tracked"));
    let mut added = QueryState::<Entity, Added<A>>::new();
    added.query(&mut world);

    apply(&mut world, |commands| {
        commands.entity(entity).insert((A(1), Tracked::new(0))).remove::<(A, Tracked)>().insert(A(2)).insert(A(3));
    });
    assert_eq!((std::mem::take(&mut *log.lock().unwrap()), world.get(entity)), (vec!["insert A"], Some(&A(3))));
    assert_eq!((added.query(&mut world).count(), alive()), (0, 0));

    apply(&mut world, |commands| {
        commands.entity(entity).remove::<A>();
        commands.entity(entity).insert(A(4));
    });
    assert_eq!(*log.lock().unwrap(), ["remove A", "add A", "insert A"]);
}

#[test]
fn required_components_end_up_as_after_separate_commands() {
    let b_after = |had: Option<u32>, steps: fn(&mut EntityCommands)| {
        let mut world = World::new();
        let entity = world.spawn(());
        had.into_iter().for_each(|b| world.insert(entity, B(b)).unwrap());
        apply(&mut world, |commands| steps(&mut commands.entity(entity)));
        world.get::<B>(entity).map(|b| b.0)
    };
    assert_eq!(b_after(None, |steps| _ = steps.insert(NeedsB)), Some(9));
    assert_eq!(b_after(Some(1), |steps| _ = steps.insert(NeedsB)), Some(1));
    assert_eq!(b_after(None, |steps| _ = steps.insert(NeedsB).insert(B(2))), Some(2));
    assert_eq!(b_after(Some(1), |steps| _ = steps.remove::<B>().insert(NeedsB)), Some(9));
    assert_eq!(b_after(Some(1), |steps| _ = steps.insert(NeedsB).remove::<B>()), None);
    assert_eq!(b_after(None, |steps| _ = steps.insert(NeedsB).remove::<NeedsB>()), Some(9));
}

#[test]
fn it_counts_as_one_command_through_append_and_clear() {
    let mut world = World::new();
    let entity = world.spawn(());
    let (mut commands, mut more) = (CommandBuffer::new(), CommandBuffer::new());
    let mut steps = more.entity(entity);
    steps.insert(A(1));
    steps.insert(Tracked::new(0));
    more.insert(entity, A(2));
    commands.entity(entity).insert(B(3));
    commands.append(&mut more);
    assert_eq!((commands.len(), more.len()), (3, 0));
    commands.apply(&mut world);
    assert_eq!((world.get(entity), world.get(entity), commands.len()), (Some(&A(2)), Some(&B(3)), 0));

    commands.entity(entity).insert(Tracked::new(1)).remove::<A>();
    commands.clear();
    assert_eq!((commands.len(), alive()), (0, 1));
}

#[test]
fn a_failure_applies_none_of_it_and_leaves_nothing_to_the_next() {
    let mut world = World::new();
    let (entity, dead) = (world.spawn(A(0)), dead_entity(&mut world));
    let tables = world.stats().tables;
    let applied = apply(&mut world, |commands| {
        commands.entity(dead).insert(Tracked::new(0)).insert(child(Tracked::new(0)));
        commands.entity(entity).remove::<A>().insert(Tracked::new(0)).insert(ChildOf(entity));
        commands.entity(entity).insert(A(1));
    });
    assert_eq!(applied, Applied { skipped: 1, errors: vec![WorldError::HierarchyCycle { entity, parent: entity }] });
    assert_eq!((world.get(entity), world.len(), world.stats().tables, alive()), (Some(&A(1)), 1, tables, 0));
}

#[test]
fn children_are_spawned_in_order_in_the_same_change() {
    let mut world = World::new();
    let ship = world.spawn(A(0));
    world.on_add::<Marker>(|world, ship, _| assert_eq!(world.children(ship).count(), 2));
    apply(&mut world, |commands| {
        _ = commands.entity(ship).insert((Marker, child(B(1)))).remove::<A>().insert(child(B(2)))
    });
    assert!(world.children(ship).map(|child| world.get::<B>(child).unwrap().0).eq([1, 2]));
    assert!(world.has::<Marker>(ship) && !world.has::<A>(ship));
}
