//! The components, systems and worlds that the benchmarks share.

#![forbid(unsafe_code)]

use ecs_runtime::prelude::*;

/// One tick at 60 Hz, in seconds.
pub const DT: f32 = 1.0 / 60.0;

/// Three floats.
#[derive(Component, Clone, Copy)]
pub struct Position(pub [f32; 3]);

/// Three floats.
#[derive(Component, Clone, Copy)]
pub struct Velocity(pub [f32; 3]);

/// One float.
#[derive(Component, Clone, Copy)]
pub struct Health(pub f32);

/// No bytes.
#[derive(Component, Clone, Copy)]
pub struct Marker;

/// An indexed value.
#[derive(Component, Clone, Copy, PartialEq, Eq, Hash)]
#[component(indexed)]
pub struct Serial(pub usize);

/// The components of the body numbered `number`.
#[inline]
pub fn body(number: usize) -> (Position, Velocity, Health) {
    (Position([(number % 100) as f32; 3]), Velocity([1.0, 2.0, 3.0]), Health(100.0))
}

/// A world of `count` bodies, and their ids in row order.
pub fn bodies(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..count).map(body));
    (world, entities)
}

/// A world of `count` entities that each hold another [`Serial`], and their ids.
pub fn serials(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..count).map(Serial));
    (world, entities)
}

/// A world of one parent with `count` children: the world, the parent and the children.
pub fn family(count: usize) -> (World, Entity, Vec<Entity>) {
    let mut world = World::new();
    let parent = world.spawn(());
    let children = world.spawn_batch((0..count).map(|_| ChildOf(parent)));
    (world, parent, children)
}

/// `count` components that are named at run time.
pub fn keys(count: usize) -> Vec<ComponentKey<u32>> {
    (0..count).map(|number| ComponentKey::named(format!("key {number}"))).collect()
}

/// A world of `count` archetypes with `rows` bodies in each, and their ids, archetype by archetype.
pub fn archetypes(count: usize, rows: usize) -> (World, Vec<Entity>) {
    let keys = keys(count.next_power_of_two().ilog2() as usize);
    let (mut world, entities) = bodies(count * rows);
    for (number, &entity) in entities.iter().enumerate() {
        for (_, key) in keys.iter().enumerate().filter(|(bit, _)| (number / rows) >> bit & 1 == 1) {
            world.insert_by_key(entity, key, 0).expect("it is alive");
        }
    }
    assert_eq!(world.stats().tables, count);
    (world, entities)
}

/// Moves a body by one tick.
#[inline]
pub fn movement(position: &mut Position, velocity: &Velocity) {
    for axis in 0..3 {
        position.0[axis] += velocity.0[axis] * DT;
    }
}

/// Runs [`movement`] over a query that is made on the spot.
pub fn move_all(world: &mut World) {
    let mut moving = world.query_mut::<(&mut Position, &Velocity)>();
    moving.iter_mut().for_each(|(position, velocity)| movement(position, velocity));
}

/// Five systems of a few instructions each.
pub fn light_systems() -> Systems {
    let gravity = |velocity: &mut Velocity| velocity.0[1] -= 9.81 * DT;
    let confine = |position: &mut Position| position.0 = position.0.map(|place| place.clamp(-100.0, 100.0));
    let wear = |health: &mut Health| health.0 -= DT;
    let revive = |health: &mut Health| health.0 = if health.0 <= 0.0 { 100.0 } else { health.0 };
    (each(gravity), each(movement), each(confine), each(wear), each(revive)).into_systems()
}

/// Four systems that compute far more than they read.
pub fn heavy_systems() -> Systems {
    let think = |health: &mut Health, position: &Position| {
        health.0 = (0..24).fold(health.0, |value, _| (value + position.0[0]).sqrt() + 1.0);
    };
    (each(think), each(think), each(think), each(think)).into_systems()
}

/// A schedule of `systems` on `executor`.
pub fn schedule<M>(executor: Executor, systems: impl IntoSystems<M>) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add_systems(systems).set_executor(executor);
    schedule
}
