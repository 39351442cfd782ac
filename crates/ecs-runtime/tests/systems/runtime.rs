//! Fixed steps, frames and the two clocks.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::time::Duration;

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn time(runtime: &Runtime) -> Time {
    *runtime.world().resource()
}

fn frame_time(runtime: &Runtime) -> FrameTime {
    *runtime.world().resource()
}

#[test]
fn a_frame_runs_the_steps_that_are_due_and_then_the_frame_systems() {
    let log = Log::new();
    let (ticks, frames) = (log.clone(), log.clone());
    let mut runtime = Runtime::new();
    runtime.on_frame(move |time: Res<Time>| frames.push(("frame", time.tick())));
    runtime.on_tick(move |time: Res<Time>| ticks.push(("tick", time.tick())));
    assert_eq!([10, 25, 15].map(|elapsed| runtime.frame(millis(elapsed)).unwrap()), [0, 2, 1]);
    assert_eq!(log.take(), [("frame", 0), ("tick", 0), ("tick", 1), ("frame", 2), ("tick", 2), ("frame", 3)]);

    runtime.tick().unwrap();
    runtime.present(millis(500)).unwrap();
    assert_eq!(log.take(), [("tick", 3), ("frame", 4)]);
    assert_eq!((frame_time(&runtime).delta_secs(), runtime.frame(Duration::ZERO)), (0.5, Ok(0)));
}

#[test]
fn steps_do_not_drift_however_the_time_is_sliced() {
    let mut random = fastrand::Rng::with_seed(1);
    for millihertz in [60_000, 7_000, 59_940, 500] {
        let (mut runtime, mut nanos, mut steps) = (Runtime::with_rate(millihertz as f64 / 1000.0), 0, 0);
        for _ in 0..3000 {
            let elapsed = random.u64(..100_000_000);
            nanos += u128::from(elapsed);
            steps += u128::from(runtime.frame(Duration::from_nanos(elapsed)).unwrap());
            assert_eq!(steps, nanos * millihertz / 1_000_000_000_000);
            assert!((0.0..1.0).contains(&frame_time(&runtime).alpha()));
        }
    }
}

#[test]
fn alpha_is_the_part_of_a_step_that_is_left_over() {
    let mut runtime = Runtime::with_rate(10);
    let alphas = [25, 50, 25, 150].map(|elapsed| {
        runtime.frame(millis(elapsed)).unwrap();
        frame_time(&runtime).alpha()
    });
    assert_eq!(alphas, [0.25, 0.75, 0.0, 0.5]);
    runtime.frame(millis(50) - Duration::from_nanos(1)).unwrap();
    assert!(frame_time(&runtime).alpha() < 1.0);
}

#[test]
fn steps_beyond_the_most_for_one_frame_are_dropped_and_counted() {
    let mut runtime = Runtime::new();
    assert_eq!((runtime.frame(millis(1000)), runtime.dropped_steps()), (Ok(8), 52));
    assert_eq!(runtime.frame(Duration::ZERO), Ok(0));
    assert_eq!((runtime.set_max_steps(50).frame(millis(1000)), runtime.dropped_steps()), (Ok(50), 62));
    assert_eq!(runtime.frame(Duration::MAX), Ok(50));
    assert_eq!(time(&runtime).tick(), 108);
}

#[test]
fn time_depends_only_on_the_rate_and_the_steps_completed() {
    let (mut stepped, mut framed) = (Runtime::with_rate(50), Runtime::with_rate(50));
    (0..8).for_each(|_| stepped.tick().unwrap());
    framed.frame(millis(12_345)).unwrap();
    let time = time(&stepped);
    assert_eq!(self::time(&framed), time);
    assert_eq!((time.tick(), time.delta_secs(), time.elapsed()), (8, 0.02, millis(160)));
}

#[test]
fn a_rate_that_makes_no_sense_is_refused() {
    for rate in [0.0, -60.0, f64::NAN, f64::INFINITY] {
        let panic = panic_of(|| Runtime::with_rate(rate));
        assert_mentions(panic.downcast_ref::<String>().unwrap(), &["rate", &rate.to_string()]);
    }
}

#[test]
fn time_rolls_back_and_the_next_frame_is_told() {
    let (log, watch) = logging(|log| move |frame: Res<FrameTime>| log.push(frame.restored()));
    let mut runtime = Runtime::with_rate(10);
    runtime.on_frame(watch).frame(millis(200)).unwrap();
    let snapshot = runtime.world().snapshot().unwrap();
    assert!(snapshot.get_resource::<FrameTime>().is_none());
    runtime.frame(millis(300)).unwrap();

    runtime.world_mut().restore(&snapshot);
    runtime.tick().unwrap();
    (0..2).for_each(|_| _ = runtime.frame(millis(100)).unwrap());
    assert_eq!(time(&runtime).tick(), 5);
    assert_eq!(log.take(), [false, false, true, false]);
}

#[test]
fn a_world_from_elsewhere_gets_both_clocks() {
    let (log, watch) = logging(|log| move |time: Res<Time>, _: Res<FrameTime>| log.push(time.delta_secs()));
    let mut runtime = Runtime::with_rate(10);
    *runtime.on_tick(watch).world_mut() = World::new();
    assert_eq!(runtime.frame(millis(100)), Ok(1));
    assert_eq!((log.take(), frame_time(&runtime).restored()), (vec![0.1], true));
}

#[test]
fn failing_systems_stop_neither_the_steps_nor_the_frame() {
    let fail = |name| (|| Err::<(), _>("no")).named(name);
    let mut runtime = Runtime::with_rate(10);
    runtime.on_tick(fail("tick")).on_frame(fail("frame"));
    assert_eq!(failed(runtime.frame(millis(200))), ["tick", "tick", "frame"]);
    assert_eq!(time(&runtime).tick(), 2);
}

#[test]
fn a_schedule_that_can_not_run_is_reported_before_any_step() {
    let mut runtime = Runtime::new();
    runtime.on_frame((|| {}).after("nothing"));
    assert!(matches!(runtime.frame(millis(100)), Err(ScheduleError::UnknownName { .. })));
    assert_eq!(time(&runtime).tick(), 0);
}

#[test]
fn frame_readers_exist_from_the_first_step() {
    let ((heard, listen), (mourned, mourn)) = (listener(), mourner());
    let act = |entity: Entity, a: &A, mut commands: Commands, mut pings: EventWriter<Ping>| {
        commands.despawn(entity);
        pings.write(Ping(a.0));
    };
    let mut runtime = Runtime::new();
    runtime.on_tick((each(act), listener().1)).on_frame((listen, mourn)).set_executor(Executor::Parallel);
    let entities = runtime.world_mut().spawn_batch((0..2).map(A));
    (0..5).for_each(|_| runtime.tick().unwrap());
    runtime.present(Duration::ZERO).unwrap();
    assert_eq!((heard.take(), mourned.take()), (vec![0, 1], entities));
}

#[test]
fn a_frame_system_sees_the_changes_of_several_steps_once() {
    let (log, watch) = watcher::<Changed<A>>();
    let touch = |mut a: Mut<A>, time: Res<Time>| {
        if u64::from(a.0) == time.tick() {
            a.set_changed();
        }
    };
    let mut runtime = Runtime::with_rate(10);
    runtime.on_tick(each(touch)).on_frame(watch);
    let entities = runtime.world_mut().spawn_batch((0..5).map(A));
    let seen = [0, 300, 0, 100].map(|elapsed| runtime.frame(millis(elapsed)).map(|_| log.take()).unwrap());
    assert_eq!(seen, [&entities[..], &entities[..3], &[], &entities[3..4]]);
}
