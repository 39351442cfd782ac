//! Spawning, despawning and moving between tables: directly, in bulk and through commands.

use crate::at_each_size;
use criterion::{BatchSize, Criterion};
use ecs_benches::{Health, Marker, Position, Velocity, bodies, body};
use ecs_runtime::prelude::*;

/// Registers the benchmarks.
pub fn bench(criterion: &mut Criterion) {
    in_empty_world(criterion, "spawn/batch", |world, count| drop(world.spawn_batch((0..count).map(body))));
    in_empty_world(criterion, "spawn/single", |world, count| {
        (0..count).for_each(|number| _ = world.spawn(body(number)))
    });
    in_fresh_world(criterion, "despawn/single", |world, entities| {
        entities.iter().for_each(|&entity| world.despawn(entity).unwrap());
    });
    in_fresh_world(criterion, "despawn/all", |world, _| _ = world.despawn_all::<With<Position>>());

    in_kept_world(criterion, "change/insert_remove", |world, entities, _| {
        entities.iter().for_each(|&entity| world.insert(entity, Marker).unwrap());
        entities.iter().for_each(|&entity| world.remove::<Marker>(entity).unwrap());
    });
    in_kept_world(criterion, "change/insert_all_remove_all", |world, _, _| {
        world.insert_all::<With<Position>>(Marker).unwrap();
        world.remove_all::<With<Position>, Marker>();
    });
    in_kept_world(criterion, "change/exchange_and_back", |world, entities, _| {
        entities.iter().for_each(|&entity| world.exchange::<Velocity>(entity, Marker).unwrap());
        entities.iter().for_each(|&entity| world.exchange::<Marker>(entity, Velocity([0.0; 3])).unwrap());
    });
    in_kept_world(criterion, "change/replace", |world, entities, _| {
        entities.iter().for_each(|&entity| world.insert(entity, Health(1.0)).unwrap());
    });

    in_kept_world(criterion, "commands/insert_remove", |world, entities, commands| {
        entities.iter().for_each(|&entity| commands.insert(entity, Marker));
        entities.iter().for_each(|&entity| commands.remove::<Marker>(entity));
        assert_eq!(commands.apply(world).skipped, 0);
    });
    in_kept_world(criterion, "commands/despawn_spawn", |world, _, commands| {
        for (number, entity) in world.query::<Entity>().iter().enumerate() {
            commands.despawn(entity);
            commands.spawn(body(number));
        }
        assert_eq!(commands.apply(world).skipped, 0);
    });
}

fn in_empty_world(criterion: &mut Criterion, path: &str, work: impl Fn(&mut World, usize)) {
    at_each_size(criterion, path, |bencher, count| {
        bencher.iter_batched_ref(World::new, |world| work(world, count), BatchSize::PerIteration);
    });
}

/// For work that uses its bodies up.
fn in_fresh_world(criterion: &mut Criterion, path: &str, work: impl Fn(&mut World, &[Entity])) {
    at_each_size(criterion, path, |bencher, count| {
        bencher.iter_batched_ref(|| bodies(count), |(world, entities)| work(world, entities), BatchSize::PerIteration);
    });
}

/// For work that can be repeated. It finds its tables and its command buffer warm, as in a running game.
fn in_kept_world(criterion: &mut Criterion, path: &str, work: impl Fn(&mut World, &[Entity], &mut CommandBuffer)) {
    at_each_size(criterion, path, |bencher, count| {
        let ((mut world, entities), mut commands) = (bodies(count), CommandBuffer::new());
        work(&mut world, &entities, &mut commands);
        bencher.iter(|| work(&mut world, &entities, &mut commands));
    });
}
