//! A steady tick on one thread allocates nothing.

use crate::allocator::allocations;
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
