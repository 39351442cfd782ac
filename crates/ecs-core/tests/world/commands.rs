use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;

#[test]
fn commands_apply_in_the_order_given_and_only_once() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let entity = world.spawn(A(0));
    commands.insert(entity, (A(1), B(1)));
    commands.remove::<A>(entity);
    commands.exchange::<B>(entity, C(2));
    commands.insert_resource(Score(1));
    commands.queue(move |world| world.resource_mut::<Score>().0 += world.get::<C>(entity).unwrap().0);
    commands.spawn(A(3));
    commands.spawn_batch([A(4), A(5)]);
    assert_eq!((commands.len(), world.len()), (7, 1));

    for _ in 0..2 {
        assert_eq!(commands.apply(&mut world), Applied::default());
        assert_eq!(world.query::<(Has<A>, Has<B>, &C)>().get(entity), Ok((false, false, &C(2))));
        assert!(world.query::<&A>().iter().eq(&[A(3), A(4), A(5)]));
        assert_eq!((world.resource(), commands.is_empty()), (&Score(3), true));
    }
}

#[test]
fn pitfall_buffer_never_applied_drops_its_values() {
    let filled = || {
        let mut commands = CommandBuffer::new();
        commands.spawn(Tracked::new(0));
        commands.insert(id(0, 1), Tracked::new(1));
        commands.exchange::<A>(id(0, 1), Tracked::new(2));
        commands.insert_resource(Tracked::new(3));
        commands.insert_by_key(id(0, 1), &ComponentKey::new("key"), Tracked::new(4));
        commands.insert_all::<()>(Tracked::new(5));
        commands.spawn_batch([Tracked::new(6)]);
        commands.write_event(Tracked::new(7));
        let captured = Tracked::new(8);
        commands.queue(move |_| drop(captured));
        assert_eq!(alive(), 9);
        commands
    };
    drop(filled());
    assert_eq!(alive(), 0);

    let (mut commands, mut world) = (filled(), World::new());
    commands.clear();
    commands.apply(&mut world);
    assert_eq!((alive(), world.len()), (0, 0));
}

#[test]
fn pitfall_late_command_is_skipped_and_later_ones_run() {
    let mut world = World::new();
    let entity = world.spawn(Tracked::new(0));
    let applied = apply(&mut world, |commands| {
        commands.despawn(entity);
        commands.despawn(entity);
        commands.spawn(A(1));
        commands.insert(entity, Tracked::new(1));
        commands.spawn(A(2));
    });
    assert_eq!((applied.skipped, applied.errors, alive()), (2, vec![], 0));
    assert!(world.query::<&A>().iter().eq(&[A(1), A(2)]));
}

#[test]
fn other_failures_are_reported_in_order() {
    let mut world = World::new();
    let entity = world.spawn(Unique(0));
    let applied = apply(&mut world, |commands| {
        commands.insert(entity, ChildOf(entity));
        commands.insert_by_key(entity, &ComponentKey::new("key"), 1_u8);
        commands.insert_by_key(entity, &ComponentKey::new("key"), Tracked::new(0));
        commands.clone_entity(entity);
        commands.insert(entity, A(1));
    });
    use WorldError::*;
    let errors = &applied.errors[..];
    assert!(matches!(errors, [HierarchyCycle { .. }, TypeMismatch { .. }, NotCloneable { .. }]));
    assert_eq!((applied.skipped, alive(), world.get(entity)), (0, 0, Some(&A(1))));
}

#[test]
fn a_command_may_restore_or_replace_the_world() {
    let mut world = World::new();
    let kept = world.spawn(A(0));
    let snapshot = world.snapshot().unwrap();
    let lost = world.spawn(A(1));
    let applied = apply(&mut world, |commands| {
        commands.queue(move |world| world.restore(&snapshot));
        commands.insert(lost, B(1));
        commands.insert(kept, B(2));
    });
    assert_eq!((applied.skipped, world.query::<&B>().single()), (1, Ok(&B(2))));

    apply(&mut world, |commands| {
        commands.queue(|world| *world = World::new());
        commands.spawn(C(3));
    });
    assert_eq!((world.len(), world.query::<&C>().single()), (1, Ok(&C(3))));
}

#[test]
fn commands_cover_trees_and_bulk_calls() {
    let mut world = World::new();
    let root = world.spawn(A(0));
    world.spawn((A(1), ChildOf(root)));
    world.insert_resource(Score(0));
    apply(&mut world, |commands| {
        commands.disable(root);
        commands.clone_entity(root);
        commands.insert_all::<With<A>>(B(2));
        commands.enable(root);
        commands.remove_all::<With<B>, A>();
        commands.despawn_all::<(With<A>, With<ChildOf>)>();
        commands.remove_resource::<Score>();
    });
    assert_eq!((world.query::<&A>().single(), world.query::<&B>().count(), world.len()), (Ok(&A(0)), 2, 3));
    assert!(!world.contains_resource::<Score>());
}

#[test]
fn the_commands_of_spawn_then_apply_next_and_report_as_others_do() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let dead = dead_entity(&mut world);
    commands.spawn_then(A(0), move |outer, commands| {
        commands.spawn_then(A(1), move |inner, commands| commands.spawn_batch([A(2), A(inner.index() + 2)]));
        commands.spawn(A(4));
        commands.despawn(dead);
        commands.insert(outer, ChildOf(outer));
    });
    commands.spawn(A(5));
    let applied = commands.apply(&mut world);
    assert_eq!((applied.skipped, applied.errors.len()), (1, 1));
    assert!(world.query::<&A>().iter().map(|a| a.0).eq(0..6));
}

#[test]
fn a_long_chain_of_spawn_then_needs_no_stack_and_serves_hooks() {
    fn grow(commands: &mut CommandBuffer, parent: Entity, more: u32) {
        if more > 0 {
            commands.spawn_then(ChildOf(parent), move |id, commands| grow(commands, id, more - 1));
        }
    }
    let mut world = World::new();
    world.on_add::<Marker>(|_, root, commands| grow(commands, root, 20_000));
    let root = world.spawn(Marker);
    assert_eq!(world.descendants(root).count(), 20_000);
}
