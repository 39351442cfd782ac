//! `Added`, `Changed`, `Removed` and `is_changed`, as systems see them.

use crate::support::*;
use ecs_runtime::prelude::*;
use ecs_runtime::raw::WorldCell;

/// Runs the schedule and gives what it logged.
fn run<T>(schedule: &mut Schedule, world: &mut World, log: &Log<T>) -> Vec<T> {
    schedule.run(world).unwrap();
    log.take()
}

#[test]
fn a_first_run_sees_everything_and_the_next_nothing() {
    let (mut world, entities) = numbered(MANY);
    for (log, watch) in [watcher::<Added<A>>(), watcher::<Changed<A>>(), watcher::<Changed<A>>()] {
        let mut schedule = serial(watch);
        assert_eq!(run(&mut schedule, &mut world, &log), entities);
        assert_eq!(run(&mut schedule, &mut world, &log), []);
    }
}

#[test]
fn changes_are_exact_to_the_entity() {
    let ((added, adds), (changed, changes)) = (watcher::<Added<A>>(), watcher::<Changed<A>>());
    let ((mut world, entities), mut schedule) = (numbered(MANY), serial((adds, changes)));
    schedule.run(&mut world).unwrap();
    drop((added.take(), changed.take()));

    world.get_mut::<A>(entities[63]).unwrap();
    world.insert(entities[4096], A(0)).unwrap();
    world.insert(entities[5], B(0)).unwrap();
    world.despawn(entities[6]).unwrap();
    let new = world.spawn(A(0));
    assert_eq!(run(&mut schedule, &mut world, &changed), [entities[63], entities[4096], new]);
    assert_eq!(added.take(), [new]);
}

#[test]
fn a_change_follows_its_entity_to_another_table() {
    let (log, watch) = watcher::<Changed<A>>();
    let ((mut world, entities), mut schedule) = (numbered(3), serial(watch));
    run(&mut schedule, &mut world, &log);
    world.get_mut::<A>(entities[0]).unwrap();
    world.insert_all::<With<A>>(B(0)).unwrap();
    world.insert(entities[0], C(0)).unwrap();
    assert_eq!(run(&mut schedule, &mut world, &log), [entities[0]]);
}

#[test]
fn a_plain_reference_marks_what_it_visits_and_mut_what_it_writes() {
    fn selective(mut a: Mut<A>) {
        match a.0 {
            0 => a.0 = 0,
            1 => assert!(!a.set_if_neq(A(1))),
            2 | 20 => assert!(a.set_if_neq(A(22 - a.0))),
            3 => a.bypass_change_detection().0 = 3,
            _ => {}
        }
    }
    on_every_executor(|executor| {
        let (mut world, entities) = numbered(5);
        let visited = world.spawn((A(9), B(0)));
        let (log, watch) = watcher::<Changed<A>>();
        let mut schedule = schedule(executor, (each(selective), each(|_: &mut A, _: &B| {}), watch));
        run(&mut schedule, &mut world, &log);
        assert_eq!(run(&mut schedule, &mut world, &log), [entities[0], entities[2], visited]);
    });
}

#[test]
fn readers_before_and_after_a_writer_each_see_its_change_once() {
    on_every_executor(|executor| {
        let (mut world, entities) = numbered(100);
        let target = entities[70];
        let write = move |mut rows: Query<&mut A>, mut runs: Local<u32>| {
            *runs += 1;
            if *runs == 2 {
                rows.get_mut(target).unwrap();
            }
        };
        let ((early, before), (late, after)) = (watcher::<Changed<A>>(), watcher::<Changed<A>>());
        let mut schedule = schedule(executor, (before, write, after));
        let seen = [(); 4].map(|()| (run(&mut schedule, &mut world, &early).len(), late.take().len()));
        assert_eq!(seen, [(100, 100), (0, 1), (1, 0), (0, 0)]);
    });
}

#[test]
fn a_system_sees_its_own_commands_but_not_its_own_direct_writes() {
    on_every_executor(|executor| {
        let log = Log::new();
        let (direct, deferred) = (log.clone(), log.clone());
        let direct = each(move |_: &mut A| direct.push("direct")).filter::<Changed<A>>();
        let deferred = each(move |entity: Entity, mut commands: Commands| {
            deferred.push("deferred");
            commands.insert(entity, B(0));
        });
        let mut world = World::new();
        world.spawn((A(0), B(0)));
        let mut schedule = schedule(executor, (direct, deferred.filter::<Changed<B>>()).chain());
        assert_eq!(run(&mut schedule, &mut world, &log), ["direct", "deferred"]);
        assert_eq!(run(&mut schedule, &mut world, &log), ["deferred"]);
    });
}

#[test]
fn change_filters_combine() {
    let (log, watch) = watcher::<(Or<(Changed<A>, Added<B>)>, Without<C>)>();
    let ((mut world, entities), mut schedule) = (numbered(4), serial(watch));
    run(&mut schedule, &mut world, &log);
    world.insert(entities[0], A(1)).unwrap();
    world.insert(entities[1], B(1)).unwrap();
    world.insert(entities[2], (A(1), C(1))).unwrap();
    assert_eq!(run(&mut schedule, &mut world, &log), entities[..2]);
}

#[test]
fn a_reader_skipped_for_over_four_billion_system_runs_sees_the_one_real_change() {
    let ((log, watch), (added, adds)) = (watcher::<Changed<A>>(), watcher::<Added<A>>());
    let (scores, score) = logging(|log| move |score: Res<Score>| log.push(score.is_changed()));
    let ((mut world, entities), mut schedule) = (numbered(MANY), serial((watch, adds, score).run_if(unpaused)));
    world.insert_resource(Score(0));
    run(&mut schedule, &mut world, &log);
    added.take();

    world.insert_resource(Paused);
    for age in 0..4 {
        if age == 1 {
            world.get_mut::<A>(entities[4100]).unwrap();
        }
        WorldCell::new(&mut world, u32::MAX);
        schedule.run(&mut world).unwrap();
    }
    world.remove_resource::<Paused>();
    assert_eq!(run(&mut schedule, &mut world, &log), [entities[4100]]);
    assert_eq!((added.take(), scores.take()), (vec![], vec![true, false]));
    assert_eq!(run(&mut schedule, &mut world, &log), []);
}

#[test]
fn a_reader_added_later_starts_afresh_and_disturbs_no_other() {
    let ((old, first), (new, second)) = (watcher::<Changed<A>>(), watcher::<Changed<A>>());
    let ((mut world, entities), mut schedule) = (numbered(3), serial(first.named("first")));
    run(&mut schedule, &mut world, &old);
    world.get_mut::<A>(entities[1]).unwrap();
    schedule.add_systems(second.before("first"));
    assert_eq!(run(&mut schedule, &mut world, &old), [entities[1]]);
    assert_eq!(new.take(), entities);
}

#[test]
fn a_resource_is_changed_when_it_is_inserted_or_written() {
    let write = |mut score: ResMut<Score>| {
        if score.0 == 1 {
            score.0 = 2;
        }
    };
    let (log, watch) = logging(|log| move |score: Res<Score>| log.push(score.is_changed()));
    let (mut world, mut schedule) = (World::new(), serial((watch, write)));
    let mut twice = |world: &mut World| [(); 2].map(|()| run(&mut schedule, world, &log)[0]);
    world.insert_resource(Score(0));
    assert_eq!(twice(&mut world), [true, false]);
    world.resource_mut::<Score>();
    assert_eq!(twice(&mut world), [true, false]);
    world.insert_resource(Score(1));
    assert_eq!(twice(&mut world), [true, true]);
    assert_eq!(twice(&mut world), [false, false]);
}

#[test]
fn a_system_does_not_see_its_own_write_to_a_resource() {
    let (log, write) = logging(|log| {
        move |mut score: ResMut<Score>| {
            log.push(score.is_changed());
            score.0 += 1;
        }
    });
    let (mut world, mut schedule) = (World::new(), serial(write));
    world.insert_resource(Score(0));
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), [true, false]);
}

#[test]
fn removals_are_reported_once_by_every_route() {
    let routes: [fn(&mut World, Entity); 9] = [
        |world, entity| world.remove::<A>(entity).unwrap(),
        |world, entity| _ = world.take::<A>(entity).unwrap(),
        |world, entity| world.exchange::<A>(entity, C(0)).unwrap(),
        |world, entity| world.despawn(entity).unwrap(),
        |world, entity| world.despawn(world.get::<ChildOf>(entity).unwrap().0).unwrap(),
        |world, entity| run_once(world, move |mut commands: Commands| commands.remove::<A>(entity)).unwrap(),
        |world, _| _ = world.remove_all::<(), A>(),
        |world, _| _ = world.despawn_all::<With<A>>(),
        |world, _| world.clear(),
    ];
    let (log, mourn) = mourner();
    let (mut world, mut schedule) = (World::new(), serial(mourn));
    for (number, route) in routes.into_iter().enumerate() {
        let parent = world.spawn(B(0));
        let entity = world.spawn((A(0), ChildOf(parent)));
        assert_eq!(run(&mut schedule, &mut world, &log), []);
        route(&mut world, entity);
        assert_eq!(run(&mut schedule, &mut world, &log), [entity], "route {number}");
    }
}

#[test]
fn replacing_moving_or_removing_what_is_absent_is_no_removal() {
    let (log, mourn) = mourner();
    let ((mut world, entities), mut schedule) = (numbered(1), serial(mourn));
    let bare = world.spawn(B(0));
    run(&mut schedule, &mut world, &log);
    world.insert(entities[0], (A(1), B(1))).unwrap();
    world.remove::<B>(entities[0]).unwrap();
    world.disable(entities[0]).unwrap();
    world.remove::<A>(bare).unwrap();
    world.despawn(bare).unwrap();
    assert_eq!(run(&mut schedule, &mut world, &log), []);
}

#[test]
fn a_skipped_reader_gets_its_removals_later_up_to_the_limit() {
    let (log, mourn) =
        logging(|log| move |mut removed: Removed<A>| log.push((removed.missed(), removed.read().collect::<Vec<_>>())));
    let ((mut world, entities), mut schedule) = (numbered(10), serial(mourn.run_if(unpaused)));
    world.set_removed_limit::<A>(4);
    world.insert_resource(Paused);
    for &entity in &entities {
        schedule.run(&mut world).unwrap();
        world.despawn(entity).unwrap();
    }
    world.remove_resource::<Paused>();
    assert_eq!(run(&mut schedule, &mut world, &log), [(6, entities[6..].to_vec())]);
    assert_eq!(run(&mut schedule, &mut world, &log), [(0, vec![])]);
}

#[test]
fn every_kind_of_reader_gets_what_was_added_while_disabled_once_it_is_enabled() {
    on_every_executor(|executor| {
        let ((in_ticks, tick), (in_frames, frame)) = (watcher::<Added<A>>(), watcher::<Added<A>>());
        let (by_row, rows) = logging(|log| each(move |entity: Entity| log.push(entity)).filter::<Added<A>>());
        let look_up = |entity: Entity, b: &mut B, added: Query<(), Added<A>>| b.0 += u32::from(added.contains(entity));
        let mut runtime = Runtime::new();
        runtime.set_executor(executor).on_tick((tick, rows, each(look_up))).on_frame(frame);
        let entities = runtime.world_mut().spawn_batch((0..300).map(|value| (A(value), B(0), Disabled)));
        let play = |runtime: &mut Runtime| {
            runtime.frame(std::time::Duration::from_millis(40)).unwrap();
            [&in_ticks, &by_row, &in_frames].map(|log| log.take().len())
        };
        assert_eq!(play(&mut runtime), [0; 3]);
        let snapshot = runtime.world().snapshot().unwrap();
        for _ in 0..2 {
            entities.iter().for_each(|&entity| runtime.world_mut().enable(entity).unwrap());
            assert_eq!([play(&mut runtime), play(&mut runtime)], [[300; 3], [0; 3]]);
            assert!(runtime.world().query::<&B>().iter().all(|b| b.0 == 1));
            runtime.world_mut().restore(&snapshot);
            assert_eq!(play(&mut runtime), [0; 3]);
        }
    });
}
