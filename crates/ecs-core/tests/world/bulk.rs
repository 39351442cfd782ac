use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;

/// Chunks of four rows make every way in which two tables can line up cheap to try.
#[test]
fn tables_merge_whatever_their_lengths() {
    for (moving, waiting, shared) in (0..10).flat_map(|a| (0..10).map(move |b| (a, b, (a + b) % 2 == 0))) {
        let mut world = World::new();
        world.spawn_batch((0..moving).map(|value| (Tracked::new(value), WIDE)));
        world.spawn_batch((moving..moving + waiting).map(|value| (Tracked::new(value), WIDE, B(0))));
        let (snapshot, total) = (shared.then(|| (world.snapshot().unwrap(), contents(&world))), moving + waiting);
        let assert_whole = |world: &World| {
            assert!(rows(world).iter().all(|&entity| world.get(entity).map(Tracked::get) == Some(entity.index())));
            assert_consistent(world);
        };

        assert_eq!(world.insert_all::<()>(B(1)), Ok(total as usize));
        world.spawn((Tracked::new(total), WIDE, B(1)));
        assert!(world.query::<&B>().iter().eq(&vec![B(1); total as usize + 1]));
        assert_whole(&world);
        // Without the wide component, chunks have another length.
        assert_eq!(world.remove_all::<With<B>, Wide>(), total as usize + 1);
        assert_whole(&world);
        assert_eq!(world.insert_all::<()>(WIDE), Ok(total as usize + 1));
        assert_whole(&world);
        assert_eq!(world.despawn_all::<With<Wide>>(), total as usize + 1);
        assert!(snapshot.is_none_or(|(snapshot, before)| contents(&snapshot) == before));
        assert_eq!(alive(), 0);
    }
}

#[test]
fn a_table_keeps_growing_and_shrinking_after_it_was_handed_pages() {
    for count in [1, 5, 4_096, 4_097] {
        let mut world = World::new();
        let first = world.spawn_batch((0..count).map(A))[0];
        world.insert_all::<()>(Tracked::new(7)).unwrap();
        world.spawn_batch((count..MANY).map(|value| (A(value), Tracked::new(7))));
        world.spawn(A(MANY));
        world.despawn(first).unwrap();
        assert!(world.query::<(Entity, &A)>().iter().all(|(entity, a)| entity.index() == a.0));
        assert_eq!((world.query::<&Tracked>().iter().map(Tracked::get).sum::<u32>(), alive()), (7 * 8_999, 8_999));
    }
}

#[test]
fn only_entities_that_pass_the_filter_change() {
    let mut world = World::new();
    let [a, ab, b] = [world.spawn(A(0)), world.spawn((A(0), B(0))), world.spawn(B(0))];
    assert_eq!(world.insert_all::<(With<A>, Without<B>)>(C(1)), Ok(1));
    assert_eq!(world.insert_all::<With<Marker>>(C(2)), Ok(0));
    assert_eq!(world.query::<(Entity, &C)>().single(), Ok((a, &C(1))));
    assert_eq!(world.remove_all::<With<B>, (A, C)>(), 2);
    assert_eq!(world.despawn_all::<Or<(With<A>, With<C>)>>(), 1);
    assert_eq!(sorted(rows(&world)), [ab, b]);
}

#[test]
fn disabled_entities_are_skipped_unless_the_call_names_disabled() {
    let mut world = World::new();
    let (hidden, _) = (world.spawn((A(0), Disabled)), world.spawn(A(0)));
    assert_eq!((world.insert_all::<()>(B(0)), world.remove_all::<(), A>(), world.despawn_all::<()>()), (Ok(1), 1, 1));
    assert!(world.has::<A>(hidden) && !world.has::<B>(hidden));
    assert_eq!(world.insert_all::<With<Disabled>>(B(0)), Ok(1));
    assert_eq!(world.remove_all::<With<B>, Disabled>(), 1);
    assert_eq!(world.insert_all::<()>(Disabled), Ok(1));
    assert_eq!((world.despawn_all::<()>(), world.despawn_all::<With<Disabled>>()), (0, 1));
}

#[test]
fn insert_all_is_all_or_nothing() {
    let mut world = World::new();
    world.spawn_batch((0..5).map(A));
    let last = world.spawn((A(5), B(0)));
    let parent = world.spawn(ChildOf(last));
    let before = (contents(&world), world.stats().tables);
    let refused = world.insert_all::<With<A>>((Tracked::new(0), ChildOf(parent)));
    assert_eq!(refused, Err(WorldError::HierarchyCycle { entity: last, parent }));
    assert_eq!(((contents(&world), world.stats().tables), alive()), (before, 0));
    assert_eq!(world.insert_all::<(With<A>, Without<B>)>(ChildOf(parent)), Ok(5));
    assert_eq!(world.descendants(last).count(), 6);
}

#[test]
fn despawn_all_counts_matches_and_not_cascades() {
    let mut world = World::new();
    let root = world.spawn(Marker);
    let child = world.spawn((Marker, ChildOf(root)));
    world.spawn(ChildOf(child));
    assert_eq!((world.despawn_all::<With<Marker>>(), world.len()), (2, 0));
}
