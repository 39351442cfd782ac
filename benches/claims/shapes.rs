//! Per-entity code of any shape keeps up with a plain loop over `Vec`s, on one thread.

use crate::measure::{ROUNDS, interleave, repeated};
use crate::table::{Claims, Figure, Target, short};
use ecs_benches::{DT, schedule};
use ecs_runtime::prelude::*;
use fastrand::Rng;
use std::hint::black_box;

const TARGET: Target = Target::AtMost(1.1);

#[derive(Component, Clone, Copy)]
struct Written<T: Send + Sync + 'static>(T);

#[derive(Component, Clone, Copy)]
struct Read<T: Send + Sync + 'static>(T);

#[derive(Component, Clone, Copy)]
struct Drag(f32);

/// Measures the claims.
pub fn check(claims: &mut Claims) {
    for count in [10_000, 1_000_000] {
        let mut check = |shape, measure: fn(usize) -> Figure| {
            claims.check(&format!("shape/{shape}_{}", short(count)), TARGET, || measure(count));
        };
        check("2_floats", |count| compare(count, floats::<2>, advance));
        check("3_floats", |count| compare(count, floats::<3>, advance));
        check("4_floats", |count| compare(count, floats::<4>, advance));
        check("integers", |count| compare(count, |rng| [rng.i32(..), rng.i32(..)], mix));
        check("branches", |count| compare(count, floats::<2>, bounce));
        check("option", optional);
    }
}

fn floats<const N: usize>(rng: &mut Rng) -> [f32; N] {
    [(); N].map(|()| rng.f32() * 2.0 - 1.0)
}

fn advance<const N: usize>(position: &mut [f32; N], velocity: &[f32; N]) {
    for axis in 0..N {
        position[axis] += velocity[axis] * DT;
    }
}

fn mix(state: &mut [i32; 2], input: &[i32; 2]) {
    state[0] = state[0].wrapping_mul(31).wrapping_add(input[0]);
    state[1] ^= input[1] >> 3;
}

/// Which way it goes depends on the data, and differs from row to row.
fn bounce([height, speed]: &mut [f32; 2], [floor, _]: &[f32; 2]) {
    if *height < *floor {
        (*height, *speed) = (*floor, 1.0);
    } else {
        *speed -= 9.81 * DT;
        *height += *speed * DT;
    }
}

fn dragged(position: &mut [f32; 2], velocity: &[f32; 2], drag: Option<&Drag>) {
    let factor = drag.map_or(1.0, |drag| drag.0);
    advance(position, &velocity.map(|speed| speed * factor));
}

/// The same `step` on the same values, as an `each` system and as a loop.
fn compare<T: Copy + Send + Sync + 'static>(
    count: usize,
    random: fn(&mut Rng) -> T,
    step: impl Fn(&mut T, &T) + Copy + Send + Sync + 'static,
) -> Figure {
    let mut rng = Rng::with_seed(1);
    let [mut written, read] = [(); 2].map(|()| Vec::from_iter((0..count).map(|_| random(&mut rng))));
    let mut world = World::new();
    world.spawn_batch(written.iter().zip(&read).map(|(&written, &read)| (Written(written), Read(read))));
    let system = each(move |written: &mut Written<T>, read: &Read<T>| step(&mut written.0, &read.0));
    race(world, schedule(Executor::Serial, system), || {
        black_box(&mut written).iter_mut().zip(&read).for_each(|(written, read)| step(written, read));
    })
}

/// Half of the entities have the component. The plain version keeps them apart, with a loop for each half.
fn optional(count: usize) -> Figure {
    let (mut rng, half) = (Rng::with_seed(1), count / 2);
    let [mut positions, velocities] = [(); 2].map(|()| Vec::from_iter((0..count).map(|_| floats::<2>(&mut rng))));
    let drags = Vec::from_iter((0..half).map(|_| Drag(rng.f32())));
    let mut world = World::new();
    let row = |row: usize| (Written(positions[row]), Read(velocities[row]));
    world.spawn_batch((0..half).map(row).zip(drags.iter().copied()));
    world.spawn_batch((half..count).map(row));

    let system = each(|position: &mut Written<[f32; 2]>, velocity: &Read<[f32; 2]>, drag: Option<&Drag>| {
        dragged(&mut position.0, &velocity.0, drag);
    });
    race(world, schedule(Executor::Serial, system), || {
        let (with, without) = black_box(&mut positions).split_at_mut(half);
        let with = with.iter_mut().zip(&velocities).zip(&drags);
        with.for_each(|((position, velocity), drag)| dragged(position, velocity, Some(drag)));
        without.iter_mut().zip(&velocities[half..]).for_each(|(position, velocity)| dragged(position, velocity, None));
    })
}

fn race(mut world: World, mut schedule: Schedule, mut plain: impl FnMut()) -> Figure {
    let [ours, plain] = interleave(ROUNDS, |case| match case {
        0 => repeated(|| schedule.run(&mut world).unwrap()),
        _ => repeated(&mut plain),
    });
    Figure::ratio(("each", &ours), ("Vec loop", &plain))
}
