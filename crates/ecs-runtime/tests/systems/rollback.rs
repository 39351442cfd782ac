//! Schedules on worlds that are restored, replaced or taken in turn.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::time::Duration;

/// What one run of a reader of everything saw.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    added: Vec<Entity>,
    changed: Vec<Entity>,
    removed: Vec<Entity>,
    pings: Vec<u32>,
    score_changed: bool,
}

fn observer() -> (Log<Seen>, Systems) {
    logging(|log| {
        move |added: Query<Entity, Added<A>>,
              changed: Query<Entity, Changed<A>>,
              mut removed: Removed<A>,
              mut pings: EventReader<Ping>,
              score: Option<Res<Score>>| {
            log.push(Seen {
                added: added.iter().collect(),
                changed: changed.iter().collect(),
                removed: removed.read().collect(),
                pings: pings.read().map(|ping| ping.0).collect(),
                score_changed: score.is_some_and(|score| score.is_changed()),
            });
        }
    })
}

/// Makes one change of each kind, and says what an observer must see.
fn disturb(world: &mut World, changed: Entity, removed: Entity, ping: u32) -> Seen {
    world.get_mut::<A>(changed).unwrap();
    world.despawn(removed).unwrap();
    let added = world.spawn(A(ping));
    world.write_event(Ping(ping));
    world.insert_resource(Score(ping));
    Seen {
        added: vec![added],
        changed: vec![changed, added],
        removed: vec![removed],
        pings: vec![ping],
        score_changed: true,
    }
}

#[test]
fn what_was_unseen_at_the_snapshot_is_seen_again_after_each_restore() {
    let (log, observe) = observer();
    let ((mut world, entities), mut schedule) = (numbered(10), serial(observe));
    schedule.run(&mut world).unwrap();
    let expected = [disturb(&mut world, entities[0], entities[1], 1), Seen::default()];
    let snapshot = world.snapshot().unwrap();
    for _ in 0..3 {
        log.take();
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(log.take(), expected);
        disturb(&mut world, entities[2], entities[3], 2);
        schedule.run(&mut world).unwrap();
        disturb(&mut world, entities[4], entities[5], 3);
        world.restore(&snapshot);
    }
}

#[test]
fn a_snapshot_from_before_the_first_run_makes_the_next_a_first_run() {
    let (log, observe) = observer();
    let ((mut world, entities), mut schedule) = (numbered(3), serial(observe));
    world.write_event(Ping(1));
    let snapshot = world.snapshot().unwrap();
    for _ in 0..2 {
        schedule.run(&mut world).unwrap();
        let later = disturb(&mut world, entities[0], entities[1], 2);
        schedule.run(&mut world).unwrap();
        let first = Seen { added: entities.clone(), changed: entities.clone(), pings: vec![1], ..Seen::default() };
        assert_eq!(log.take(), [first, later]);
        world.restore(&snapshot);
    }
}

#[test]
fn locals_and_captures_are_not_rolled_back() {
    let mut captured = 0;
    let (log, count) = logging(|log| {
        move |mut local: Local<u32>, mut score: ResMut<Score>| {
            (captured, *local, score.0) = (captured + 1, *local + 1, score.0 + 1);
            log.push((captured, *local, score.0));
        }
    });
    let (mut world, mut schedule) = (World::new(), serial(count));
    world.insert_resource(Score(0));
    let snapshot = world.snapshot().unwrap();
    schedule.run(&mut world).unwrap();
    world.restore(&snapshot);
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), [(1, 1, 1), (2, 2, 1)]);
}

#[test]
fn a_presentation_starts_afresh_after_a_restore() {
    let (log, observe) = observer();
    let ((mut world, entities), mut schedule) = (numbered(3), Schedule::presentation());
    world.insert_resource(Score(0));
    schedule.add_systems(observe).run(&mut world).unwrap();
    let snapshot = world.snapshot().unwrap();
    world.spawn(A(9));
    schedule.run(&mut world).unwrap();
    disturb(&mut world, entities[0], entities[1], 1);

    world.restore(&snapshot);
    log.take();
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    let first = Seen { added: entities.clone(), changed: entities.clone(), score_changed: true, ..Seen::default() };
    assert_eq!(log.take(), [first, Seen::default()]);

    let expected = disturb(&mut world, entities[0], entities[1], 2);
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), [expected]);
}

#[test]
fn replayed_events_and_removals_reach_frame_systems_again() {
    let ((heard, listen), (mourned, mourn)) = (listener(), mourner());
    let step = |time: Res<Time>, rows: Query<(Entity, &A)>, mut pings: EventWriter<Ping>, mut commands: Commands| {
        pings.write(Ping(time.tick() as u32));
        rows.iter().filter(|(_, a)| u64::from(a.0) == time.tick()).for_each(|(entity, _)| commands.despawn(entity));
    };
    let mut runtime = Runtime::new();
    runtime.on_tick((step, listener().1, mourner().1)).on_frame((listen, mourn));
    let entities = runtime.world_mut().spawn_batch((0..4).map(A));
    let snapshot = runtime.world().snapshot().unwrap();
    for _ in 0..2 {
        (0..3).for_each(|_| runtime.tick().unwrap());
        runtime.present(Duration::ZERO).unwrap();
        assert_eq!((heard.take(), mourned.take()), (vec![0, 1, 2], entities[..3].to_vec()));
        runtime.world_mut().restore(&snapshot);
    }
}

#[test]
fn frames_never_affect_what_the_simulation_sees() {
    let simulate = |frames_per_tick: u32| {
        let ((log, observe), (late_log, late)) = (observer(), observer());
        let mut runtime = Runtime::new();
        runtime.on_tick(observe).on_frame(observer().1);
        let entities = runtime.world_mut().spawn_batch((0..20).map(A));
        let mut late = Some(late);
        for tick in 0..6 {
            disturb(runtime.world_mut(), entities[0], entities[tick + 1], tick as u32);
            (0..frames_per_tick).for_each(|_| runtime.present(Duration::ZERO).unwrap());
            runtime.on_tick(Vec::from_iter(late.take_if(|_| tick == 3))).tick().unwrap();
        }
        (log.take(), late_log.take())
    };
    assert_eq!(simulate(0), simulate(2));
}

#[test]
fn one_schedule_keeps_its_place_in_each_of_several_worlds() {
    on_every_executor(|executor| {
        let (log, observe) = observer();
        let mut schedule = schedule(executor, (each(|b: &mut B| b.0 += 1), observe));
        let (mut first, ours) = numbered(5);
        let mut second = World::new();
        second.spawn((C(0), B(10)));
        let theirs = second.spawn_batch((0..7).map(A));
        first.spawn(B(20));
        schedule.run(&mut first).unwrap();
        schedule.run(&mut second).unwrap();
        assert!(log.take().into_iter().map(|seen| seen.added).eq([ours.clone(), theirs.clone()]));

        let expected = [disturb(&mut first, ours[0], ours[1], 1), disturb(&mut second, theirs[2], theirs[3], 2)];
        schedule.run(&mut first).unwrap();
        schedule.run(&mut second).unwrap();
        assert_eq!(log.take(), expected);
        assert_eq!([&first, &second].map(|world| world.query::<&B>().single().unwrap().0), [22, 12]);
    });
}

#[test]
fn a_fork_carries_on_where_its_origin_was() {
    let (log, observe) = observer();
    let ((mut world, entities), mut schedule) = (numbered(5), serial(observe));
    schedule.run(&mut world).unwrap();
    let expected = [disturb(&mut world, entities[0], entities[1], 1)];
    for mut world in [world.fork().unwrap(), world.snapshot().unwrap().to_world(), world] {
        log.take();
        schedule.run(&mut world).unwrap();
        assert_eq!(log.take(), expected);
    }
}

#[test]
fn systems_survive_their_tables_being_given_back() {
    let mut schedule = serial((each(|a: &mut A| a.0 += 1), |world: &mut World| world.shrink_to_fit()));
    let mut world = World::new();
    let doomed = world.spawn((A(0), B(0)));
    world.spawn(A(10));
    schedule.run(&mut world).unwrap();
    world.despawn(doomed).unwrap();
    schedule.run(&mut world).unwrap();
    world.spawn(C(0));
    schedule.run(&mut world).unwrap();
    assert_eq!(values(&world), [13]);
}

#[test]
fn later_systems_see_a_world_that_was_swapped_mid_run() {
    let swaps: [fn(Snapshot) -> Systems; 4] = [
        |other| (move |world: &mut World| world.restore(&other)).into_systems(),
        |other| (move |world: &mut World| *world = other.to_world()).into_systems(),
        |other| queueing(other, |world, other| world.restore(&other)),
        |other| queueing(other, |world, other| *world = other.to_world()),
    ];
    on_every_executor(|executor| {
        for swap in swaps {
            let mut other = World::new();
            other.spawn(C(0));
            let entities = other.spawn_batch([(B(0), A(100)); 2]);
            other.write_event(Ping(1));

            let (log, observe) = observer();
            let bump = || {
                each(|a: &mut A, mut pings: EventWriter<Ping>| {
                    a.0 += 1;
                    pings.write(Ping(a.0));
                })
            };
            let mut schedule = schedule(executor, (bump(), swap(other.snapshot().unwrap()), bump(), observe).chain());
            let (mut world, _) = numbered(50);
            for _ in 0..2 {
                schedule.run(&mut world).unwrap();
                let (added, changed) = (entities.clone(), entities.clone());
                assert_eq!(log.take(), [Seen { added, changed, pings: vec![1, 101, 101], ..Seen::default() }]);
                assert_eq!(values(&world), [101, 101]);
            }
        }
    });
}

fn queueing(other: Snapshot, swap: fn(&mut World, Snapshot)) -> Systems {
    (move |mut commands: Commands| {
        let other = other.clone();
        commands.queue(move |world| swap(world, other));
    })
    .into_systems()
}

#[test]
fn an_exclusive_system_can_snapshot_and_roll_back_in_the_middle_of_a_run() {
    let mut kept: Option<Snapshot> = None;
    let rewind = move |world: &mut World| match &kept {
        None => kept = Some(world.snapshot().unwrap()),
        Some(snapshot) => world.restore(snapshot),
    };
    let (log, observe) = observer();
    let (mut world, entities) = numbered(2);
    let mut schedule = serial((rewind.run_if(|score: Res<Score>| score.0 > 0), observe));
    world.insert_resource(Score(0));
    schedule.run(&mut world).unwrap();
    let expected = [disturb(&mut world, entities[0], entities[1], 1)];
    for _ in 0..3 {
        log.take();
        schedule.run(&mut world).unwrap();
        assert_eq!(log.take(), expected);
    }
}

#[test]
fn another_thread_reads_and_drops_snapshots_while_systems_write_the_world() {
    let (sender, receiver) = std::sync::mpsc::channel::<Snapshot>();
    let autosave = std::thread::spawn(move || {
        let is_intact = |(snapshot, run): (Snapshot, u32)| values(&snapshot).into_iter().eq(run..run + MANY);
        receiver.into_iter().zip(0..).map(is_intact).collect::<Vec<_>>()
    });
    let (mut world, _) = numbered(MANY);
    let mut schedule = schedule(Executor::Parallel, each(|a: &mut A| a.0 += 1));
    on_threads(2, move || {
        for _ in 0..20 {
            sender.send(world.snapshot().unwrap()).unwrap();
            schedule.run(&mut world).unwrap();
        }
    });
    assert_eq!(autosave.join().unwrap(), [true; 20]);
}

#[test]
fn ids_reserved_in_a_world_that_is_then_swapped_harm_no_entity_of_the_new_one() {
    let (other, _) = numbered(3);
    let swap = queueing(other.snapshot().unwrap(), |world, other| world.restore(&other));
    let reserve = |mut spawner: Spawner| _ = spawner.spawn_batch([A(99); 5]);
    let mut world = World::new();
    run_once(&mut world, (swap, reserve)).unwrap();
    assert_eq!(values(&world)[..3], [0, 1, 2]);
    assert_eq!(world.len(), world.query::<Entity>().count());
}

#[test]
fn a_transient_resource_written_after_the_snapshot_stops_counting_as_changed() {
    #[derive(Resource)]
    #[resource(transient)]
    struct Camera;
    let (log, system) = logging(|log| move |camera: Res<Camera>| log.push(camera.is_changed()));
    let (mut world, mut schedule) = (World::new(), serial(system));
    let early = world.snapshot().unwrap();
    world.insert_resource(Camera);
    (0..10).for_each(|_| schedule.run(&mut world).unwrap());
    world.resource_mut::<Camera>();
    log.take();

    world.restore(&early);
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), [true, false, false]);
}

#[test]
fn a_late_reader_gets_the_same_events_at_any_frame_rate() {
    let heard_in_tick_9 = |ticks_per_frame: u32| {
        let (log, mut runtime) = (Log::new(), Runtime::new());
        let heard = log.clone();
        let late = move |world: &mut World| {
            let heard = heard.clone();
            run_once(world, move |mut pings: EventReader<Ping>| heard.extend(pings.read().map(|ping| ping.0)))
        };
        runtime.on_tick(|time: Res<Time>, mut pings: EventWriter<Ping>| pings.write(Ping(time.tick() as u32)));
        runtime.on_tick(late.run_if(|time: Res<Time>| time.tick() == 9));
        runtime.on_frame((listener().1, |world: &mut World| run_once(world, || {})));
        for tick in 0..10 {
            _ = (tick % ticks_per_frame == 0).then(|| runtime.present(Duration::ZERO).unwrap());
            runtime.tick().unwrap();
        }
        log.take()
    };
    [1, 2, 5, 100].into_iter().for_each(|ticks_per_frame| assert_eq!(heard_in_tick_9(ticks_per_frame), [8, 9]));
}

#[test]
fn overlapping_rollbacks_present_only_the_events_that_they_replay() {
    for replays_per_frame in [1, 2] {
        let ((heard, listen), counted, mut runtime) = (listener(), Counted::default(), Runtime::new());
        let value = counted.clone();
        runtime.on_tick(move |time: Res<Time>, mut pings: EventWriter<Ping>, mut values: EventWriter<Counted>| {
            pings.write_batch((0..20).map(|_| Ping(time.tick() as u32)));
            values.write(value.clone());
        });
        runtime.on_frame((listen, |mut values: EventReader<Counted>| values.clear()));
        let mut history = vec![runtime.world().snapshot().unwrap()];
        for frame in 0..100 {
            // The second replay of a frame goes back less far, so nothing of the first is presented on its own branch.
            for first in [0, 4].into_iter().take(replays_per_frame) {
                history.truncate(first + 1);
                runtime.world_mut().restore(&history[first]);
                for _ in first..8 {
                    runtime.tick().unwrap();
                    history.push(runtime.world().snapshot().unwrap());
                }
            }
            runtime.present(Duration::ZERO).unwrap();
            history.remove(0);
            let (heard, expected) = (heard.take(), (frame..frame + 8).flat_map(|tick| [tick; 20]));
            assert!(heard.ends_with(&Vec::from_iter(expected)), "frame {frame}: {heard:?}");
            assert!(heard.len() == 160 || replays_per_frame == 2 && heard.len() <= 240, "frame {frame}: {heard:?}");
            assert!(counted.copies() < 60, "{} events are kept in frame {frame}", counted.copies());
        }
    }
}

#[test]
fn events_that_no_frame_has_presented_outlast_a_restore() {
    let ((heard, listen), mut runtime) = (listener(), Runtime::new());
    runtime.on_tick(|time: Res<Time>, mut pings: EventWriter<Ping>| pings.write(Ping(time.tick() as u32)));
    runtime.on_frame(listen);
    (0..5).for_each(|_| runtime.tick().unwrap());
    let snapshot = runtime.world().snapshot().unwrap();
    runtime.world_mut().restore(&snapshot);
    runtime.present(Duration::ZERO).unwrap();
    assert_eq!(heard.take(), [0, 1, 2, 3, 4]);

    let mut level = World::new();
    level.write_event(Ping(99));
    runtime.world_mut().restore(&level.snapshot().unwrap());
    runtime.present(Duration::ZERO).unwrap();
    assert_eq!(heard.take(), [99]);
}
