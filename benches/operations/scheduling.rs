//! One run of a schedule, on each executor.

use crate::at_each_size;
use criterion::Criterion;
use ecs_benches::{bodies, heavy_systems, light_systems, schedule};
use ecs_runtime::prelude::*;

#[derive(Resource)]
struct Total(u64);

/// Registers the benchmarks.
pub fn bench(criterion: &mut Criterion) {
    let executors = [("serial", Executor::Serial), ("parallel", Executor::Parallel), ("adaptive", Executor::Adaptive)];
    for (name, executor) in executors {
        for (weight, systems) in [("light", light_systems as fn() -> Systems), ("heavy", heavy_systems)] {
            at_each_size(criterion, &format!("schedule/{weight}_{name}"), |bencher, count| {
                let ((mut world, _), mut schedule) = (bodies(count), schedule(executor, systems()));
                schedule.run(&mut world).unwrap();
                bencher.iter(|| schedule.run(&mut world).unwrap());
            });
        }
        criterion.bench_function(&format!("schedule/50_tiny_{name}"), |bencher| {
            let (mut world, mut schedule) = (World::new(), schedule(executor, ()));
            world.insert_resource(Total(0));
            for step in 0..50 {
                schedule.add_systems(move |mut total: ResMut<Total>| total.0 += step);
            }
            bencher.iter(|| schedule.run(&mut world).unwrap());
        });
    }
}
