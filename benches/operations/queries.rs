//! Visiting every row, and finding rows by id.

use crate::at_each_size;
use criterion::Criterion;
use ecs_benches::{Health, Position, Velocity, archetypes, bodies, move_all, movement};
use ecs_runtime::prelude::*;

type Moving<'w> = (&'w mut Position, &'w Velocity);

/// Registers the benchmarks.
pub fn bench(criterion: &mut Criterion) {
    iterate(criterion, "iterate/for_each", move_all);
    iterate(criterion, "iterate/for", |world| {
        for (position, velocity) in world.query_mut::<Moving>() {
            movement(position, velocity);
        }
    });
    iterate(criterion, "iterate/chunks", |world| {
        world.query_mut::<Moving>().chunks_mut().for_each(|(positions, velocities)| {
            positions.iter_mut().zip(velocities).for_each(|(position, velocity)| movement(position, velocity));
        });
    });
    iterate(criterion, "iterate/par_for_each", |world| {
        world.query_mut::<Moving>().par_for_each(|(position, velocity)| movement(position, velocity));
    });
    let query = DynamicQuery::new().write(DynamicTerm::of::<Position>()).read(DynamicTerm::of::<Velocity>());
    iterate(criterion, "iterate/dynamic", |world| {
        world.query_dynamic_mut(&query).unwrap().for_each(|mut chunk| {
            let (positions, velocities) = (chunk.write(0).unwrap(), chunk.read(1).unwrap());
            positions.iter_mut().zip(velocities).for_each(|(position, velocity)| movement(position, velocity));
        });
    });
    at_each_size(criterion, "iterate/100_archetypes", |bencher, count| {
        let (mut world, _) = archetypes(100, count / 100);
        bencher.iter(|| move_all(&mut world));
    });

    look_up(criterion, "lookup/world_get", |world, entities| {
        entities.iter().map(|&entity| world.get::<Health>(entity).unwrap().0).sum::<f32>()
    });
    look_up(criterion, "lookup/world_get_mut", |world, entities| {
        entities.iter().for_each(|&entity| world.get_mut::<Health>(entity).unwrap().0 += 1.0);
    });
    look_up(criterion, "lookup/query_get_mut", |world, entities| {
        let mut moving = world.query_mut::<Moving>();
        for &entity in entities {
            let (position, velocity) = moving.get_mut(entity).unwrap();
            movement(position, velocity);
        }
    });
}

fn iterate(criterion: &mut Criterion, path: &str, work: impl Fn(&mut World)) {
    at_each_size(criterion, path, |bencher, count| {
        let (mut world, _) = bodies(count);
        bencher.iter(|| work(&mut world));
    });
}

/// The work gets every id, in random order.
fn look_up<R>(criterion: &mut Criterion, path: &str, work: impl Fn(&mut World, &[Entity]) -> R) {
    at_each_size(criterion, path, |bencher, count| {
        let (mut world, mut entities) = bodies(count);
        fastrand::Rng::with_seed(1).shuffle(&mut entities);
        bencher.iter(|| work(&mut world, &entities));
    });
}
