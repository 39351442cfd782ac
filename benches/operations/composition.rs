//! Indexes and hierarchies. Each benchmark does its operation once for every entity.

use crate::at_each_size;
use criterion::{BatchSize, Criterion};
use ecs_benches::{Serial, family, serials};
use ecs_runtime::prelude::*;

/// Registers the benchmarks.
pub fn bench(criterion: &mut Criterion) {
    at_each_size(criterion, "index/spawn", |bencher, count| {
        bencher.iter_batched(|| count, serials, BatchSize::PerIteration);
    });
    at_each_size(criterion, "index/find", |bencher, count| {
        let (world, _) = serials(count);
        bencher.iter(|| assert!((0..count).all(|number| world.find(&Serial(number)).next().is_some())));
    });
    at_each_size(criterion, "index/remove_and_add", |bencher, count| {
        let (mut world, entities) = serials(count);
        bencher.iter(|| {
            for (number, &entity) in entities.iter().enumerate() {
                world.remove::<Serial>(entity).unwrap();
                world.insert(entity, Serial(number)).unwrap();
            }
        });
    });

    at_each_size(criterion, "one_parent/find", |bencher, count| {
        let (world, parent, _) = family(count);
        bencher.iter(|| world.find(&ChildOf(parent)).map(Entity::index).max());
    });
    at_each_size(criterion, "one_parent/remove_and_add", |bencher, count| {
        let (mut world, parent, children) = family(count);
        bencher.iter(|| {
            for &child in &children {
                world.remove::<ChildOf>(child).unwrap();
                world.insert(child, ChildOf(parent)).unwrap();
            }
        });
    });
    at_each_size(criterion, "one_parent/despawn_cascade", |bencher, count| {
        let despawn = |(world, parent, _): &mut (World, Entity, _)| world.despawn(*parent).unwrap();
        bencher.iter_batched_ref(|| family(count), despawn, BatchSize::PerIteration);
    });
}
