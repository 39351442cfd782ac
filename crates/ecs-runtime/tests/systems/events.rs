//! Each reader gets each event once and in order, and the world keeps no more than it must.

use crate::support::*;
use ecs_runtime::prelude::*;

fn write(world: &mut World, numbers: impl IntoIterator<Item = u32>) {
    numbers.into_iter().for_each(|number| world.write_event(Ping(number)));
}

fn drain(mut events: EventReader<Counted>) {
    events.clear();
}

#[test]
fn readers_after_the_writer_get_an_event_in_the_same_run_and_others_in_the_next() {
    on_every_executor(|executor| {
        let send = |offset: u32| {
            move |mut pings: EventWriter<Ping>, mut runs: Local<u32>| {
                pings.write(Ping(*runs * 10 + offset));
                *runs += 1;
            }
        };
        let [(early, first), (middle, second), (late, third)] = [(); 3].map(|()| listener());
        let (mut world, mut schedule) = (World::new(), schedule(executor, (first, send(1), second, send(2), third)));
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!([early.take(), middle.take(), late.take()], [&[1, 2][..], &[1, 2, 11], &[1, 2, 11, 12]]);
    });
}

#[test]
fn events_that_a_reader_does_not_reach_stay_unread_until_it_clears_them() {
    let (log, sip) = logging(|log| {
        move |mut pings: EventReader<Ping>| {
            let first = pings.read().next();
            match first {
                Some(Ping(2)) => pings.clear(),
                _ => log.extend(first.map(|ping| ping.0)),
            }
        }
    });
    let (mut world, mut schedule) = (World::new(), serial(sip));
    write(&mut world, 0..5);
    (0..5).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), [0, 1]);
}

#[test]
fn a_reader_exists_from_its_schedules_first_run_even_if_it_is_skipped() {
    let ((_, eager), (log, paused)) = (listener(), listener());
    let (mut world, mut schedule) = (World::new(), serial((eager, paused.run_if(unpaused))));
    world.insert_resource(Paused);
    for number in 0..100 {
        write(&mut world, [number]);
        schedule.run(&mut world).unwrap();
    }
    world.remove_resource::<Paused>();
    schedule.run(&mut world).unwrap();
    assert!(log.take().into_iter().eq(0..100));
}

#[test]
fn with_no_reader_events_wait_for_the_first() {
    let mut world = World::new();
    let mut writer = serial(|mut pings: EventWriter<Ping>| pings.write(Ping(1)));
    (0..3).for_each(|_| writer.run(&mut world).unwrap());
    let (log, listen) = listener();
    run_once(&mut world, listen).unwrap();
    assert_eq!(log.take(), [1, 1, 1]);
}

#[test]
fn a_new_reader_starts_at_the_oldest_event_that_a_simulation_reader_has_not_had() {
    let (mut world, mut presenter) = (World::new(), Schedule::presentation());
    let (mut fast, mut slow) = (serial(listener().1), serial(listener().1));
    presenter.add_systems(listener().1).run(&mut world).unwrap();
    fast.run(&mut world).unwrap();
    write(&mut world, 0..2);
    slow.run(&mut world).unwrap();
    write(&mut world, 2..4);
    fast.run(&mut world).unwrap();
    write(&mut world, 4..6);

    let (log, newcomer) = listener();
    run_once(&mut world, newcomer).unwrap();
    assert_eq!(log.take(), [2, 3, 4, 5]);
}

#[test]
fn events_are_freed_once_every_reader_has_had_them() {
    let (mut world, counted) = (World::new(), Counted::default());
    let (mut first, mut second) = (serial(drain), serial(drain));
    first.run(&mut world).unwrap();
    second.run(&mut world).unwrap();
    (0..10).for_each(|_| world.write_event(counted.clone()));
    first.run(&mut world).unwrap();
    assert_eq!(counted.copies(), 10);
    second.run(&mut world).unwrap();
    assert_eq!(counted.copies(), 0);
}

#[test]
fn a_dropped_schedule_and_run_once_hold_no_events_back() {
    let (mut world, counted) = (World::new(), Counted::default());
    let (mut kept, mut dropped) = (serial(drain), serial(drain));
    kept.run(&mut world).unwrap();
    dropped.run(&mut world).unwrap();
    run_once(&mut world, drain).unwrap();
    (0..10).for_each(|_| world.write_event(counted.clone()));
    drop(dropped);
    kept.run(&mut world).unwrap();
    assert_eq!(counted.copies(), 0);
}

#[test]
fn a_paused_reader_costs_bounded_memory_while_a_million_events_pass() {
    const LIMIT: usize = 5_000;
    let (mut world, counted) = (World::new(), Counted::default());
    world.set_event_limit::<(u32, Counted)>(LIMIT);
    world.insert_resource(Paused);

    let value = counted.clone();
    let flood = move |mut events: EventWriter<(u32, Counted)>, mut sent: Local<u32>| {
        events.write_batch((*sent..*sent + 1000).map(|number| (number, value.clone())));
        *sent += 1000;
    };
    let (log, paused) = logging(|log| {
        move |mut events: EventReader<(u32, Counted)>| {
            log.push((events.missed(), events.read().map(|event| event.0).collect::<Vec<_>>()));
        }
    });
    let mut schedule = serial((paused.run_if(unpaused), flood));
    for _ in 0..1000 {
        schedule.run(&mut world).unwrap();
        assert!(counted.copies() <= 2 * LIMIT, "{} events are kept", counted.copies());
    }
    world.remove_resource::<Paused>();
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), [(995_000, (995_000..1_000_000).collect()), (0, (1_000_000..1_001_000).collect())]);
}

#[test]
fn the_default_limit_is_the_stated_one() {
    let (log, paused) = logging(|log| move |events: EventReader<()>| log.push((events.missed(), events.len())));
    let flood = |mut events: EventWriter<()>| events.write_batch(vec![(); ecs_runtime::DEFAULT_EVENT_LIMIT + 3]);
    run_once(&mut World::new(), (flood, paused)).unwrap();
    assert_eq!(log.take(), [(3, ecs_runtime::DEFAULT_EVENT_LIMIT)]);
}

#[test]
fn an_event_carries_the_tick_it_was_written_in() {
    let (log, listen) = logging(|log| {
        move |mut pings: EventReader<Ping>| log.extend(pings.read_with_tick().map(|(ping, tick)| (ping.0, tick)))
    });
    let mut runtime = Runtime::new();
    runtime.on_tick(|mut pings: EventWriter<Ping>| pings.write(Ping(0))).on_frame(listen);
    (0..2).for_each(|_| runtime.tick().unwrap());
    runtime.world_mut().write_event(Ping(1));
    runtime.tick().unwrap();
    runtime.present(Default::default()).unwrap();
    assert_eq!(log.take(), [(0, 0), (0, 1), (1, 2), (0, 2)]);
}

/// Sends the numbers below 100, one in each run.
fn count_to_100(mut pings: EventWriter<Ping>, mut sent: Local<u32>) {
    if *sent < 100 {
        pings.write(Ping(*sent));
        *sent += 1;
    }
}

#[test]
fn events_pass_between_ticks_and_frames_at_any_mix_of_rates() {
    for frame_rate in [240, 60, 20] {
        for from_frames in [true, false] {
            let ((in_ticks, tick), (in_frames, frame)) = (listener(), listener());
            let mut runtime = Runtime::new();
            runtime.on_tick(tick).on_frame(frame);
            if from_frames {
                runtime.on_frame(count_to_100);
            } else {
                runtime.on_tick(count_to_100);
            }
            for _ in 0..frame_rate * 6 {
                runtime.frame(std::time::Duration::from_secs(1) / frame_rate).unwrap();
            }
            assert!(in_ticks.take().into_iter().eq(0..100), "{frame_rate} Hz, from frames: {from_frames}");
            assert!(in_frames.take().into_iter().eq(0..100), "{frame_rate} Hz, from frames: {from_frames}");
        }
    }
}

#[test]
fn events_of_a_system_that_panicked_do_not_turn_up_in_a_later_run() {
    let bomb = |mut pings: EventWriter<Ping>, mut runs: Local<u32>| {
        *runs += 1;
        pings.write(Ping(*runs));
        assert!(*runs > 1);
    };
    let (log, listen) = listener();
    let (mut world, mut schedule) = (World::new(), serial((bomb, listen)));
    panic_of(|| schedule.run(&mut world));
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), [2]);
}
