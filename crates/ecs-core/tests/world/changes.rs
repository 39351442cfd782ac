//! `Added`, `Changed` and `Mut`, as a `QueryState` sees them.

use crate::fixtures::*;
use ecs_core::*;

/// Readers of both kinds of change to `A`.
#[derive(Default)]
struct Watcher(QueryState<Entity, Added<A>>, QueryState<Entity, Changed<A>>);

impl Watcher {
    /// A world of `MANY` rows, all of which the watcher has seen.
    fn caught_up() -> (World, Vec<Entity>, Self) {
        let (mut world, mut watcher) = (World::new(), Self::default());
        let entities = world.spawn_batch((0..MANY).map(|value| (A(value), B(value))));
        watcher.expect(&world, &entities, &entities);
        (world, entities, watcher)
    }

    #[track_caller]
    fn expect(&mut self, world: &World, added: &[Entity], changed: &[Entity]) {
        assert_eq!(sorted(self.0.query_ref(world)), sorted(added.iter().copied()), "added");
        assert_eq!(sorted(self.1.query_ref(world)), sorted(changed.iter().copied()), "changed");
        assert_eq!((self.0.query_ref(world).count(), self.1.query_ref(world).count()), (0, 0), "seen twice");
    }
}

#[test]
fn each_way_to_write_marks_exactly_its_row() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    let writes: [fn(&mut World, Entity); 8] = [
        |world, entity| _ = world.get_mut::<A>(entity),
        |world, entity| world.insert(entity, A(0)).unwrap(),
        |world, entity| world.insert(entity, (A(0), C(0))).unwrap(),
        |world, entity| world.exchange::<B>(entity, A(0)).unwrap(),
        |world, entity| _ = world.query_mut::<&mut A>().get_mut(entity),
        |world, entity| _ = world.query_mut::<Option<&mut A>>().get_many_mut([entity]),
        |world, entity| world.query_mut::<Mut<A>>().get_mut(entity).unwrap().0 = 0,
        |world, entity| _ = apply(world, |commands| commands.insert(entity, A(0))),
    ];
    for write in writes {
        let written = [0, 63, 64, 4_095, 4_096, 8_999].map(|row| entities[row]);
        written.iter().for_each(|&entity| write(&mut world, entity));
        watcher.expect(&world, &[], &written);
    }
}

#[test]
fn each_way_to_add_marks_exactly_its_rows() {
    let (mut world, _, mut watcher) = Watcher::caught_up();
    let mut added = world.spawn_batch((0..5_000).map(|value| (A(value), B(value))));
    added.push(world.spawn((A(0), B(0))));
    added.push(world.clone_entity(added[0]).unwrap());
    added.push(world.spawn(B(0)));
    world.insert(added[5_002], A(0)).unwrap();
    added.extend(world.spawn_batch([Marker; 3]));
    world.insert_all::<With<Marker>>(A(0)).unwrap();
    watcher.expect(&world, &added, &added);

    world.remove::<A>(added[0]).unwrap();
    world.insert(added[0], A(0)).unwrap();
    world.insert_all::<With<Marker>>(A(1)).unwrap();
    watcher.expect(&world, &added[..1], &[&added[..1], &added[5_003..]].concat());
}

#[test]
fn reading_and_moving_mark_nothing() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    assert_eq!(world.query_mut::<&mut A>().iter().count(), world.query_mut::<&mut A>().count());
    world.query_mut::<(&A, &mut B)>().iter_mut().for_each(|(a, b)| b.0 = a.0);
    world.insert(entities[0], C(0)).unwrap();
    world.remove::<B>(entities[1]).unwrap();
    world.despawn(entities[2]).unwrap();
    world.insert_all::<()>(Marker).unwrap();
    world.remove_all::<(), B>();
    world.shrink_to_fit();
    let _snapshot = world.snapshot().unwrap();
    world.insert(entities[3], WIDE).unwrap();
    watcher.expect(&world, &[], &[]);
}

#[test]
fn marks_follow_their_rows_through_moves() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    let (moved, swapped_in) = (entities[5], entities[8_999]);
    world.get_mut::<A>(moved).unwrap().0 = 0;
    world.get_mut::<A>(swapped_in).unwrap().0 = 0;
    world.insert(moved, C(0)).unwrap();
    let added = world.spawn((A(0), B(0)));
    world.despawn(entities[9]).unwrap();
    world.insert_all::<()>(C(1)).unwrap();
    watcher.expect(&world, &[added], &[moved, swapped_in, added]);
}

#[test]
fn a_loop_marks_the_rows_that_were_there_and_not_those_that_come_later() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    world.insert(entities[0], Marker).unwrap();
    world.insert(entities[1], Marker).unwrap();
    world.query_mut::<&mut A>().filter::<Without<Marker>>().iter_mut().for_each(|a| a.0 = 0);
    world.remove::<Marker>(entities[0]).unwrap();
    world.insert(entities[2], Marker).unwrap();
    watcher.expect(&world, &[], &entities[2..]);
}

#[test]
fn chunk_and_dynamic_writes_mark_their_rows() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    world.query_mut::<&mut A>().chunks_mut().for_each(drop);
    watcher.expect(&world, &[], &entities);
    let query = DynamicQuery::new().write(DynamicTerm::of::<A>());
    world.query_dynamic_mut(&query).unwrap().for_each(|mut chunk| _ = chunk.write::<A>(0).unwrap());
    watcher.expect(&world, &[], &entities);
}

#[test]
fn mut_marks_only_real_writes() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    for mut a in world.query_mut::<Mut<A>>() {
        match a.0 {
            1 => a.0 = 0,
            2 => assert!(a.set_if_neq(A(0))),
            3 => assert!(!a.set_if_neq(A(3))),
            4 => a.bypass_change_detection().0 = 0,
            5_000 => a.set_changed(),
            _ => {}
        }
    }
    watcher.expect(&world, &[], &[entities[1], entities[2], entities[5_000]]);
    assert_eq!(world.get(entities[4]), Some(&A(0)));
}

#[test]
fn each_reader_sees_each_change_once_however_rarely_it_looks() {
    let (mut world, entities, mut eager) = Watcher::caught_up();
    let mut rare = Watcher::default();
    rare.expect(&world, &entities, &entities);
    for &entity in &entities[..200] {
        world.get_mut::<A>(entity).unwrap().0 = 0;
        eager.expect(&world, &[], &[entity]);
    }
    rare.expect(&world, &[], &entities[..200]);
}

#[test]
fn a_reader_does_not_see_its_own_writes_but_others_do() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    let mut writer = QueryState::<&mut A, Changed<A>>::new();
    assert_eq!(writer.query(&mut world).count(), MANY as usize);
    world.get_mut::<A>(entities[70]).unwrap().0 = 0;
    watcher.expect(&world, &[], &[entities[70]]);

    writer.query(&mut world).iter_mut().for_each(|a| a.0 += 1);
    assert_eq!(writer.query(&mut world).count(), 0);
    watcher.expect(&world, &[], &[entities[70]]);
}

#[test]
fn every_method_of_a_query_honours_a_change_filter() {
    let (mut world, entities, _) = Watcher::caught_up();
    let mut either = QueryState::<Entity, (Or<(Changed<A>, Changed<B>)>, Without<C>)>::new();
    either.query(&mut world);
    let changed = [3, 4, 5, 127, 128, 8_999].map(|row| entities[row]);
    changed[..4].iter().for_each(|&entity| _ = world.get_mut::<A>(entity));
    changed[3..].iter().for_each(|&entity| _ = world.get_mut::<B>(entity));

    let query = either.query(&mut world);
    assert!(query.iter().eq(changed) && query.chunks().flatten().eq(&changed));
    assert!(query.split(5).into_iter().flatten().eq(changed));
    assert_eq!((query.count(), query.get(changed[0]), query.contains(entities[6])), (6, Ok(changed[0]), false));
    assert!(matches!(query.single(), Err(WorldError::NotSingle { count: 6, .. })));
}

#[test]
fn after_a_restore_or_on_another_world_a_kept_query_starts_afresh() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    let snapshot = world.snapshot().unwrap();
    watcher.expect(&world, &[], &[]);
    world.restore(&snapshot);
    watcher.expect(&world, &entities, &entities);
    world.get_mut::<A>(entities[0]).unwrap().0 = 9;
    watcher.expect(&world, &[], &entities[..1]);
    watcher.expect(&snapshot, &entities, &entities);
}

#[test]
fn a_single_write_after_a_whole_loop_marks_only_its_row() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    world.query_mut::<&mut A>().iter_mut().for_each(|a| a.0 += 1);
    watcher.expect(&world, &[], &entities);
    world.get_mut::<A>(entities[70]).unwrap().0 = 0;
    watcher.expect(&world, &[], &[entities[70]]);
}

#[test]
fn a_write_leaves_the_marks_of_a_fork_alone() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    world.get_mut::<A>(entities[1]).unwrap().0 = 0;
    let (mut fork, mut fork_watcher) = (world.fork().unwrap(), Watcher::default());
    fork_watcher.expect(&fork, &entities, &entities);

    watcher.expect(&world, &[], &[entities[1]]);
    world.get_mut::<A>(entities[2]).unwrap().0 = 0;
    fork.get_mut::<A>(entities[3]).unwrap().0 = 0;
    watcher.expect(&world, &[], &[entities[2]]);
    fork_watcher.expect(&fork, &[], &[entities[3]]);
}

#[test]
fn a_reader_on_a_shared_world_awaits_a_type_that_it_has_never_held() {
    let (mut world, mut watcher) = (World::new(), Watcher::default());
    watcher.expect(&world, &[], &[]);
    let first = world.spawn(A(0));
    watcher.expect(&world, &[first], &[first]);
}

#[test]
fn changed_rows_come_in_the_longest_runs_that_a_chunk_allows() {
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    let written = [0..1, 60..200, 255..256, 320..384, 385..448, 4_000..4_200, 8_990..9_000];
    written.into_iter().flatten().for_each(|row| world.get_mut::<A>(entities[row]).unwrap().0 += 1);

    let runs = [0..1, 60..200, 255..256, 320..384, 385..448, 4_000..4_096, 4_096..4_200, 8_990..9_000];
    assert_eq!(Vec::from_iter(watcher.1.query_ref(&world).chunks()), runs.map(|rows| &entities[rows]));
}

#[test]
fn a_reader_that_a_hook_starts_during_a_bulk_change_sees_later_writes() {
    let changes: [fn(&mut World); 2] =
        [|world| _ = world.remove_all::<(), B>(), |world| _ = world.insert_all::<()>((B(1), C(1))).unwrap()];
    for change in changes {
        let mut world = World::new();
        let entities = world.spawn_batch((0..10).map(|value| (A(value), B(0))));
        world.on_replace::<B>(|world, _, _| _ = QueryState::<(), (Changed<A>, Changed<C>)>::new().query_ref(world));
        change(&mut world);

        let mut reader = QueryState::<Entity, Or<(Changed<A>, Changed<C>)>>::new();
        assert_eq!(reader.query(&mut world).count(), 10);
        world.get_mut::<A>(entities[3]).unwrap().0 = 0;
        let second = world.get_mut::<C>(entities[5]).map(|_| entities[5]);
        assert!(reader.query(&mut world).iter().eq([entities[3]].into_iter().chain(second)));
    }
}

const ENABLE_ROUTES: [fn(&mut World, Entity); 5] = [
    |world, entity| world.enable(entity).unwrap(),
    |world, entity| world.remove::<Disabled>(entity).unwrap(),
    |world, entity| _ = world.take::<Disabled>(entity).unwrap(),
    |world, entity| world.exchange::<Disabled>(entity, C(0)).unwrap(),
    |world, _| _ = world.remove_all::<(), Disabled>(),
];

#[test]
fn what_a_reader_skipped_while_it_was_disabled_comes_once_after_it_is_enabled() {
    for enable in ENABLE_ROUTES {
        let (mut world, entities, mut watcher) = Watcher::caught_up();
        let (untouched, written_before, written_after) = (entities[0], entities[1], entities[2]);
        let (born_disabled, prefab) = (world.spawn((A(0), Disabled)), world.spawn(A(0)));
        world.get_mut::<A>(written_before);
        let hidden = [untouched, written_before, written_after, born_disabled, prefab];
        hidden.iter().for_each(|&entity| world.disable(entity).unwrap());
        watcher.expect(&world, &[], &[]);
        world.get_mut::<A>(written_after);
        watcher.expect(&world, &[], &[]);

        // A spell of being enabled that the reader doesn't see changes nothing.
        world.enable(prefab).unwrap();
        world.disable(prefab).unwrap();
        watcher.expect(&world, &[], &[]);

        for entity in hidden {
            if world.has::<Disabled>(entity) {
                enable(&mut world, entity);
            }
        }
        watcher.expect(&world, &hidden[3..], &hidden[1..]);
        world.disable(prefab).unwrap();
        watcher.expect(&world, &[], &[]);
        enable(&mut world, prefab);
        watcher.expect(&world, &[], &[]);
    }
}

#[test]
fn so_does_all_that_was_disabled_before_a_readers_first_run_or_in_bulk() {
    let (mut world, mut watcher) = (World::new(), Watcher::default());
    let early = world.spawn_batch((0..MANY).map(|value| (A(value), Disabled)));
    watcher.expect(&world, &[], &[]);
    let late = world.spawn_batch((0..MANY).map(A));
    world.insert_all::<()>(Disabled).unwrap();
    watcher.expect(&world, &[], &[]);
    world.remove_all::<(), Disabled>();
    let all = [early, late].concat();
    watcher.expect(&world, &all, &all);
}

#[test]
fn a_reader_that_visits_disabled_rows_does_not_see_their_changes_again() {
    let mut world = World::new();
    let mut everyone = QueryState::<Has<Disabled>, Added<A>>::new();
    let mut enabled = QueryState::<Entity, (Added<A>, Without<Disabled>)>::new();
    let entity = world.spawn((A(0), Disabled));
    assert_eq!((everyone.query(&mut world).count(), enabled.query(&mut world).count()), (1, 0));
    world.enable(entity).unwrap();
    assert_eq!((everyone.query(&mut world).count(), enabled.query(&mut world).get(entity)), (0, Ok(entity)));
}

#[test]
fn a_loop_over_changed_rows_may_go_on_with_fold_after_any_row() {
    let changed_rows = [0..1, 2..5, 60..200, 300..301, 4_090..4_100, 8_998..9_000].into_iter().flatten();
    let changed_rows = Vec::from_iter(changed_rows);
    let (mut world, entities, mut watcher) = Watcher::caught_up();
    let changed = Vec::from_iter(changed_rows.iter().map(|&row| entities[row]));
    let mut copy = QueryState::<(Entity, &mut A), Changed<B>>::new();
    copy.query(&mut world);
    for by_next in 0..=changed.len() {
        changed.iter().for_each(|&entity| world.get_mut::<B>(entity).unwrap().0 += 1);
        let mut rows = copy.query(&mut world).into_iter();
        let mut visited = Vec::from_iter((0..by_next).map(|_| rows.next().unwrap().0));
        assert!(rows.size_hint().0 <= changed.len() - by_next);
        rows.for_each(|(entity, _)| visited.push(entity));
        assert_eq!(visited, changed);
        watcher.expect(&world, &[], &changed);
    }
}
