//! The adaptive executor keeps up with the better of the others, and a schedule at rest costs nothing.

use crate::measure::{ROUNDS, allocations, interleave, once, repeated};
use crate::table::{Claims, Figure, Target, short};
use cpu_time::ProcessTime;
use ecs_benches::{Health, Marker, bodies, body, heavy_systems, light_systems, schedule};
use ecs_runtime::prelude::*;
use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

const FRAME: Duration = Duration::from_nanos(16_666_667);
/// A paced sample is a single frame, so it takes more of them.
const PACED_ROUNDS: usize = 31;
const STEADY_TICKS: usize = 1000;

/// Gives one sample of the time that the work takes.
type Pacing = fn(&mut dyn FnMut()) -> f64;

/// Measures the claims.
pub fn check(claims: &mut Claims) {
    let pacings: [(_, Pacing, _); 2] =
        [("back_to_back", |work| repeated(work), ROUNDS), ("paced", paced, PACED_ROUNDS)];
    for (pace, pacing, rounds) in pacings {
        for (weight, systems) in [("light", light_systems as fn() -> Systems), ("heavy", heavy_systems)] {
            for count in [100, 1000, 10_000, 100_000, 1_000_000] {
                let name = format!("adaptive/{pace}_{weight}_{}", short(count));
                claims.check(&name, Target::AtMost(1.1), || adaptive_over_best(count, systems, pacing, rounds));
            }
        }
    }
    claims.check("idle/cpu_between_frames", Target::AtMost(5.0), idle_cpu);
    let cases: [(_, _, _, fn() -> Systems); 3] = [
        ("serial", Executor::Serial, 10_000, light_systems),
        ("adaptive_small", Executor::Adaptive, 100, light_systems),
        ("serial_commands_and_events", Executor::Serial, 10_000, talking_systems),
    ];
    for (name, executor, count, systems) in cases {
        claims.check(&format!("allocations/{name}"), Target::AtMost(0.0), || {
            allocations_per_tick(executor, count, systems)
        });
    }
}

/// Works, and then sleeps out the frame, so that the workers fall asleep too.
fn paced(work: &mut dyn FnMut()) -> f64 {
    let time = once(work);
    sleep(FRAME.saturating_sub(Duration::from_secs_f64(time)));
    time
}

/// The three schedules share one world, so none has better addresses.
fn adaptive_over_best(count: usize, systems: fn() -> Systems, pacing: Pacing, rounds: usize) -> Figure {
    let (mut world, _) = bodies(count);
    let executors = [Executor::Adaptive, Executor::Serial, Executor::Parallel];
    let mut schedules = executors.map(|executor| schedule(executor, systems()));
    let [adaptive, serial, parallel] =
        interleave(rounds, |case| pacing(&mut || schedules[case].run(&mut world).unwrap()));

    let mut fixed = [("serial", &serial), ("parallel", &parallel)];
    fixed.sort_by(|(_, a), (_, b)| a.median().total_cmp(&b.median()));
    let [better, (worse_name, worse)] = fixed;
    let figure = Figure::ratio(("adaptive", &adaptive), better);
    Figure { detail: format!("{}; {worse_name} {}", figure.detail, worse.as_time()), ..figure }
}

/// The share of one core that the whole process takes while it waits, after work that woke the threads.
fn idle_cpu() -> Figure {
    let ((mut world, _), mut schedule) = (bodies(100_000), schedule(Executor::Adaptive, heavy_systems()));
    let [samples] = interleave(PACED_ROUNDS, |_| {
        schedule.run(&mut world).unwrap();
        let (cpu, wall) = (ProcessTime::now(), Instant::now());
        sleep(FRAME);
        cpu.elapsed().div_duration_f64(wall.elapsed()) * 100.0
    });
    Figure { samples, unit: "%", detail: "of one core, in the 16.7 ms after a tick".into() }
}

/// In each tick 100 entities send an event and gain a component, and those of the tick before lose it.
fn talking_systems() -> Systems {
    struct Ping;
    let mark = |entity: Entity, time: Res<Time>, mut pings: EventWriter<Ping>, mut commands: Commands| {
        if u64::from(entity.index()) % 100 == time.tick() % 100 {
            pings.write(Ping);
            commands.insert(entity, (Marker, Health(1.0)));
        }
    };
    let unmark = |entity: Entity, _: &Marker, mut commands: Commands| commands.remove::<Marker>(entity);
    let listen = |mut pings: EventReader<Ping>, changed: Query<&Health, Changed<Health>>| {
        black_box((pings.read().count(), changed.count()));
    };
    (each(mark), each(unmark), listen).into_systems()
}

fn allocations_per_tick(executor: Executor, count: usize, systems: fn() -> Systems) -> Figure {
    let mut runtime = Runtime::new();
    runtime.on_tick(systems()).set_executor(executor).world_mut().spawn_batch((0..count).map(body));
    let mut run = || (0..STEADY_TICKS).for_each(|_| runtime.tick().unwrap());
    run();
    let (stats, ()) = allocations(run);
    let calls = stats.allocations + stats.reallocations;
    Figure::exact(calls as f64 / STEADY_TICKS as f64, "per tick", format!("{calls} in {STEADY_TICKS} ticks"))
}
