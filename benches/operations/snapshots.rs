//! Snapshots, restores, and queries of what changed.

use crate::at_each_size;
use criterion::{BatchSize, Criterion};
use ecs_benches::{Health, bodies, move_all};
use ecs_runtime::prelude::*;

/// Registers the benchmarks.
pub fn bench(criterion: &mut Criterion) {
    at_each_size(criterion, "snapshot/take_and_drop", |bencher, count| {
        let (world, _) = bodies(count);
        bencher.iter(|| world.snapshot().unwrap());
    });
    at_each_size(criterion, "snapshot/restore_after_moving_all", |bencher, count| {
        let snapshot = bodies(count).0.snapshot().unwrap();
        let diverge = || {
            let mut world = snapshot.to_world();
            move_all(&mut world);
            world
        };
        bencher.iter_batched_ref(diverge, |world| world.restore(&snapshot), BatchSize::PerIteration);
    });
    round(criterion, "snapshot/round_with_neighbours_written", write_neighbours);
    round(criterion, "snapshot/round_with_scattered_written", write_scattered);
    round(criterion, "snapshot/round_with_all_moved", |world, _| move_all(world));

    write_and_read(criterion, "changed/none", |_, _| {});
    write_and_read(criterion, "changed/neighbours", write_neighbours);
    write_and_read(criterion, "changed/scattered", write_scattered);
    write_and_read(criterion, "changed/all", |world, _| {
        world.query_mut::<&mut Health>().iter_mut().for_each(|health| health.0 += 1.0);
    });
}

/// Writes the first 1% of the rows.
fn write_neighbours(world: &mut World, entities: &[Entity]) {
    entities[..entities.len() / 100].iter().for_each(|&entity| heal(world, entity));
}

/// Writes every hundredth row.
fn write_scattered(world: &mut World, entities: &[Entity]) {
    entities.iter().step_by(100).for_each(|&entity| heal(world, entity));
}

fn heal(world: &mut World, entity: Entity) {
    world.get_mut::<Health>(entity).unwrap().0 += 1.0;
}

/// A snapshot, the write and a restore.
fn round(criterion: &mut Criterion, path: &str, write: impl Fn(&mut World, &[Entity])) {
    at_each_size(criterion, path, |bencher, count| {
        let (mut world, entities) = bodies(count);
        bencher.iter(|| {
            let snapshot = world.snapshot().unwrap();
            write(&mut world, &entities);
            world.restore(&snapshot);
        });
    });
}

/// The write, and a query of the rows that it changed.
fn write_and_read(criterion: &mut Criterion, path: &str, write: impl Fn(&mut World, &[Entity])) {
    at_each_size(criterion, path, |bencher, count| {
        let ((mut world, entities), mut changed) = (bodies(count), QueryState::<&Health, Changed<Health>>::new());
        assert_eq!(changed.query(&mut world).count(), count);
        bencher.iter(|| {
            write(&mut world, &entities);
            changed.query(&mut world).iter().map(|health| health.0).sum::<f32>()
        });
    });
}
