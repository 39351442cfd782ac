//! A steady tick on one thread allocates nothing, and a burst leaves nothing behind.

use crate::allocator::{allocations, live_bytes, peak_bytes_during};
use crate::support::*;
use ecs_runtime::prelude::*;
use std::time::Duration;

/// The allocations of 200 frames of one step each, after enough frames for buffers to reach their size.
fn steady_allocations<M>(systems: impl IntoSystems<M>) -> usize {
    let mut runtime = Runtime::with_rate(10);
    runtime.set_executor(Executor::Serial).on_tick(systems).on_frame(|_: Res<FrameTime>, _: Query<&A>| {});
    runtime.world_mut().insert_resource(Score(0));
    runtime.world_mut().spawn_batch((0..50).map(|value| (A(value), B(0))));
    runtime.world_mut().spawn((A(0), Team(1)));
    let mut frames = |count| (0..count).for_each(|_| assert_eq!(runtime.frame(Duration::from_millis(100)), Ok(1)));
    frames(20);
    let before = allocations();
    frames(200);
    allocations() - before
}

#[test]
fn the_count_notices_a_system_that_allocates() {
    assert_eq!(steady_allocations(|| drop(std::hint::black_box(Box::new(1)))), 200);
}

#[test]
fn queries_resources_conditions_and_fusion_allocate_nothing() {
    let systems = (
        each(|a: &mut A, time: Res<Time>| a.0 = time.tick() as u32),
        each(|a: &A, mut b: Mut<B>| b.0 = a.0).filter::<Changed<A>>(),
        (|rows: Query<&B, Changed<B>>, mut score: ResMut<Score>| score.0 = rows.count() as u32).run_if(unpaused),
        |teams: Lookup<Team>| assert_eq!(teams.find(&Team(1)).count(), 1),
        |world: &mut World| world.resource_mut::<Score>().0 += 1,
    );
    assert_eq!(steady_allocations(systems), 0);
}

#[test]
fn events_allocate_nothing() {
    let send = each(|a: &A, mut pings: EventWriter<Ping>| pings.write(Ping(a.0)));
    let receive = |mut pings: EventReader<Ping>| assert_eq!(pings.read().count(), 51);
    assert_eq!(steady_allocations((send, receive)), 0);
}

/// Spawns two entities in each run, and despawns them in the next.
fn churn() -> Systems {
    let expire = each(|entity: Entity, _: &C, mut commands: Commands| commands.despawn(entity));
    let spawn = |mut commands: Commands, mut spawner: Spawner| {
        commands.spawn(C(0));
        spawner.spawn(C(1));
    };
    (expire, spawn).into_systems()
}

#[test]
fn commands_allocate_nothing() {
    assert_eq!(steady_allocations(churn()), 0);
}

#[test]
fn removals_allocate_nothing() {
    let mourn = |mut removed: Removed<C>| assert!(removed.read().count() <= 2);
    assert_eq!(steady_allocations((churn(), mourn)), 0);
}

#[test]
fn the_memory_of_a_burst_is_given_back_in_the_idle_ticks_after_it() {
    const BURST: u32 = 100_000;
    let nobody = Entity::from_bits(u64::MAX).unwrap();
    let bursts = [
        (move |mut commands: Commands| (0..BURST).for_each(|_| commands.despawn(nobody))).into_systems(),
        (|mut commands: Commands| (0..BURST).for_each(|_| commands.queue(|_| {}))).into_systems(),
        (|mut commands: Commands| commands.spawn(C(0))).into_systems(),
        (|mut pings: EventWriter<Ping>| pings.write_batch((0..BURST).map(Ping))).into_systems(),
        each(move |_: &A, mut commands: Commands| (0..BURST).for_each(|_| commands.despawn(nobody))).into_systems(),
        each(|_: &A, mut pings: EventWriter<Ping>| pings.write_batch((0..BURST).map(Ping))).into_systems(),
    ];
    for burst in bursts {
        let mut runtime = Runtime::new();
        runtime.set_executor(Executor::Serial).world_mut().spawn(A(0));
        runtime.world_mut().on_add::<C>(move |_, _, commands| (0..BURST).for_each(|_| commands.despawn(nobody)));
        runtime
            .on_tick((burst.run_if(|time: Res<Time>| time.tick() == 1), |mut pings: EventReader<Ping>| pings.clear()));
        runtime.tick().unwrap();
        let before = live_bytes();
        let peak = peak_bytes_during(|| (0..5).for_each(|_| runtime.tick().unwrap()));
        assert!(peak > 400_000 && live_bytes() - before < 40_000, "{} of {peak} bytes", live_bytes() - before);
    }
}
