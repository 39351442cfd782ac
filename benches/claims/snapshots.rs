//! Snapshots cost what was written, not what exists. Unless stated, the world has 1,000,000 entities of four 8-byte
//! components.

use crate::measure::{ROUNDS, Samples, bytes_kept, interleave, repeated};
use crate::table::{Claims, Figure, Target};
use ecs_benches::{body, movement};
use ecs_runtime::prelude::*;
use std::collections::VecDeque;
use std::hint::black_box;

const ENTITIES: usize = 1_000_000;
const WRITTEN: usize = 10_000;
const ROLLBACK_TICKS: usize = 8;

#[derive(Component, Clone, Copy)]
#[component(clone)]
struct Word<const N: usize>(u64);

type Row<'w> = (&'w mut Word<0>, &'w mut Word<1>, &'w mut Word<2>, &'w mut Word<3>);

/// Writes some rows. The number says how many writes came before.
type Write<'a> = &'a dyn Fn(&mut World, &[Entity], usize);

/// Measures the claims.
pub fn check(claims: &mut Claims) {
    let widths: [(_, fn(&mut World, &[Entity])); 2] = [("one_component", write_one), ("four_components", write_four)];
    for (width, write) in widths {
        let neighbours: Write =
            &|world, entities, number| write(world, &entities[number * WRITTEN % ENTITIES..][..WRITTEN]);
        claims.check(&format!("snapshot/speedup_10k_rows_{width}"), Target::AtLeast(20.0), || speedup(neighbours));
        claims.check(&format!("snapshot/memory_60_kept_{width}"), Target::AtMost(1.5), || memory(60, neighbours));
    }
    claims.check("snapshot/speedup_every_chunk", Target::None, || speedup(&write_every_chunk));
    // Each of these is a whole copy, so 60 would take 2 GB.
    claims.check("snapshot/memory_8_kept_every_chunk", Target::None, || memory(8, &write_every_chunk));
    claims.check("snapshot/rollback_8_ticks_10k", Target::AtMost(2.0), rollback);
}

fn words() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let row = |value| (Word::<0>(value), Word::<1>(value), Word::<2>(value), Word::<3>(value));
    let entities = world.spawn_batch((0..ENTITIES as u64).map(row));
    (world, entities)
}

fn write_one(world: &mut World, entities: &[Entity]) {
    let mut rows = world.query_mut::<&mut Word<0>>();
    entities.iter().for_each(|&entity| rows.get_mut(entity).unwrap().0 += 1);
}

fn write_four(world: &mut World, entities: &[Entity]) {
    let mut rows = world.query_mut::<Row>();
    for &entity in entities {
        let (a, b, c, d) = rows.get_mut(entity).unwrap();
        (a.0, b.0, c.0, d.0) = (a.0 + 1, b.0 + 1, c.0 + 1, d.0 + 1);
    }
}

/// The worst case: as many rows, spread evenly, and all four components.
fn write_every_chunk(world: &mut World, entities: &[Entity], _number: usize) {
    write_four(world, &Vec::from_iter(entities.iter().step_by(ENTITIES / WRITTEN).copied()));
}

/// The copy is the cheapest there is: the components alone, between buffers that already exist.
fn speedup(write: Write) -> Figure {
    let (mut world, entities) = words();
    let (mut columns, mut copies) = (vec![1_u64; 4 * ENTITIES], vec![2_u64; 4 * ENTITIES]);
    let mut writes = 0..;
    let [copy, round] = interleave(ROUNDS, |case| match case {
        0 => repeated(|| {
            black_box(&mut copies).copy_from_slice(&columns);
            black_box(&mut columns).copy_from_slice(&copies);
        }),
        _ => repeated(|| {
            let snapshot = world.snapshot().unwrap();
            write(&mut world, &entities, writes.next().unwrap());
            world.restore(&snapshot);
        }),
    });
    let [unshared] = interleave(3, |_| repeated(|| write(&mut world, &entities, writes.next().unwrap())));
    let figure = Figure::ratio(("copy out and back", &copy), ("snapshot, write, restore", &round));
    Figure { detail: format!("{}; the write with no snapshot {}", figure.detail, unshared.as_time()), ..figure }
}

fn memory(count: usize, write: Write) -> Figure {
    let (with_ids, (mut world, entities)) = bytes_kept(words);
    let alone = with_ids - (entities.capacity() * size_of::<Entity>()) as f64;
    let keep = |number| {
        let snapshot = world.snapshot().unwrap();
        write(&mut world, &entities, number);
        snapshot
    };
    let (added, _snapshots) = bytes_kept(|| Vec::from_iter((0..count).map(keep)));
    let detail = format!("with snapshots {:.1} MB / one world {:.1} MB", (alone + added) / 1e6, alone / 1e6);
    Figure::exact((alone + added) / alone, "x", detail)
}

fn rollback() -> Figure {
    let mut runtime = Runtime::new();
    runtime.on_tick(each(movement)).world_mut().spawn_batch((0..10_000).map(body));
    let mut history = VecDeque::from([runtime.world().snapshot().unwrap()]);
    let mut frame = || {
        history.truncate(1);
        runtime.world_mut().restore(&history[0]);
        for _ in 0..=ROLLBACK_TICKS {
            runtime.tick().unwrap();
            history.push_back(runtime.world().snapshot().unwrap());
        }
        history.pop_front();
    };
    let [times] = interleave(ROUNDS, |_| repeated(&mut frame));
    let samples: Samples = times.0.iter().map(|time| time * 1e3).collect();
    Figure { samples, unit: "ms", detail: "a restore, then 9 ticks with a snapshot after each".into() }
}
