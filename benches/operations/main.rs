//! Criterion benchmarks of each kind of operation, at 1,000 to 1,000,000 entities.
//!
//! ```text
//! cargo bench --bench operations                   # all of them
//! cargo bench --bench operations -- 'iterate/.*/10000$'
//! ```

#![forbid(unsafe_code)]

mod composition;
mod queries;
mod scheduling;
mod snapshots;
mod structure;

use criterion::{Bencher, BenchmarkId, Criterion, SamplingMode, Throughput};
use std::time::Duration;

const SIZES: [usize; 4] = [1000, 10_000, 100_000, 1_000_000];

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(10_000)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(700))
        .configure_from_args();
    structure::bench(&mut criterion);
    queries::bench(&mut criterion);
    scheduling::bench(&mut criterion);
    snapshots::bench(&mut criterion);
    composition::bench(&mut criterion);
    criterion.final_summary();
}

/// Runs the benchmark `group/name` at each size. Throughput counts the entities of the world.
fn at_each_size(criterion: &mut Criterion, path: &str, bench: impl Fn(&mut Bencher, usize)) {
    let (group, name) = path.split_once('/').expect("a path has a group");
    let mut group = criterion.benchmark_group(group);
    group.sampling_mode(SamplingMode::Flat);
    for count in SIZES {
        group.throughput(Throughput::Elements(count as u64));
        group.bench_function(BenchmarkId::new(name, count), |bencher| bench(bencher, count));
    }
}
