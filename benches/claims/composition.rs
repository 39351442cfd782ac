//! Indexes take constant time, bulk changes move whole chunks, and dynamic queries cost nothing extra.

use crate::growth::tenfold;
use crate::measure::{ROUNDS, allocations, interleave, once, repeated};
use crate::table::{Claims, Figure, Target, short};
use ecs_benches::{Marker, Position, Serial, Velocity, bodies, family, movement, serials};
use ecs_runtime::prelude::*;
use std::hint::black_box;

const USUAL: usize = 100_000;
/// As many values are used at either size, so that the algorithm is compared and not the cache.
const PROBES: usize = 500;

/// Measures the claims.
pub fn check(claims: &mut Claims) {
    check_index_times(claims);
    for count in [USUAL, USUAL * 10] {
        let name = format!("index/copied_after_snapshot_{}", short(count));
        claims.check(&name, Target::AtMost(10.0), || share_of_index_copied(count));
    }
    claims.check("bulk/insert_all_speedup_1m", Target::AtLeast(5.0), insert_all_speedup);
    for count in [10_000, 1_000_000] {
        claims
            .check(&format!("dynamic/over_typed_{}", short(count)), Target::AtMost(1.1), || dynamic_over_typed(count));
    }
}

/// The mean time of `work` on numbers that are spread evenly below `count`.
pub fn probe(count: usize, mut work: impl FnMut(usize)) -> f64 {
    repeated(|| (0..count).step_by(count / PROBES).for_each(&mut work)) / PROBES as f64
}

fn check_index_times(claims: &mut Claims) {
    tenfold(claims, "index/find", USUAL, |count| {
        let (world, entities) = serials(count);
        move || probe(count, |number| assert!(world.find(&Serial(number)).eq([entities[number]])))
    });
    tenfold(claims, "index/remove_and_add", USUAL, |count| {
        let (mut world, entities) = serials(count);
        move || probe(count, |number| remove_and_add(&mut world, entities[number], Serial(number)))
    });
    tenfold(claims, "index/one_parent_find_first", USUAL, |count| {
        let (world, parent, children) = family(count);
        move || repeated(|| assert_eq!(world.find(&ChildOf(black_box(parent))).next(), Some(children[0])))
    });
    tenfold(claims, "index/one_parent_remove_and_add", USUAL, |count| {
        let (mut world, parent, children) = family(count);
        move || probe(count, |number| remove_and_add(&mut world, children[number], ChildOf(parent)))
    });
}

fn remove_and_add<T: Component>(world: &mut World, entity: Entity, value: T) {
    world.remove::<T>(entity).unwrap();
    world.insert(entity, value).unwrap();
}

/// All that the snapshot and the insert allocate counts against the index, the copied rows too.
fn share_of_index_copied(count: usize) -> Figure {
    let (mut world, entities) = serials(count);
    let index = (world.stats().lookup_bytes - bodies(count).0.stats().lookup_bytes) as f64;
    let (stats, _snapshot) = allocations(|| {
        let snapshot = world.snapshot().unwrap();
        world.insert(entities[count / 2], Serial(count)).unwrap();
        snapshot
    });
    let copied = stats.bytes_allocated as f64;
    Figure::exact(
        copied / index * 100.0,
        "%",
        format!("allocated {:.0} kB / index {:.0} kB", copied / 1e3, index / 1e3),
    )
}

fn insert_all_speedup() -> Figure {
    let [looped, bulk] = interleave(ROUNDS, |case| {
        let (mut world, entities) = bodies(1_000_000);
        let time = match case {
            0 => once(|| entities.iter().for_each(|&entity| world.insert(entity, Marker).unwrap())),
            _ => once(|| world.insert_all::<With<Position>>(Marker).unwrap()),
        };
        assert_eq!(world.query::<&Marker>().count(), entities.len());
        time
    });
    Figure::ratio(("loop of insert", &looped), ("insert_all", &bulk))
}

fn dynamic_over_typed(count: usize) -> Figure {
    #[inline(always)]
    fn advance(positions: &mut [Position], velocities: &[Velocity]) {
        positions.iter_mut().zip(velocities).for_each(|(position, velocity)| movement(position, velocity));
    }

    let (mut world, _) = bodies(count);
    let query = DynamicQuery::new().write(DynamicTerm::of::<Position>()).read(DynamicTerm::of::<Velocity>());
    let [dynamic, typed] = interleave(3 * ROUNDS, |case| match case {
        0 => repeated(|| {
            let chunks = world.query_dynamic_mut(&query).unwrap();
            chunks.for_each(|mut chunk| advance(chunk.write(0).unwrap(), chunk.read(1).unwrap()));
        }),
        _ => repeated(|| {
            let mut moving = world.query_mut::<(&mut Position, &Velocity)>();
            moving.chunks_mut().for_each(|(positions, velocities)| advance(positions, velocities));
        }),
    });
    Figure::ratio(("dynamic", &dynamic), ("chunks_mut", &typed))
}
