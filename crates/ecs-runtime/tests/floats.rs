//! `max`, `min` and NaN give other bits in a loop's vector body than in its tail, so these tests show whether the
//! instructions that handle a row depend on anything but the world. Only optimised loops are vectorised:
//!
//! ```text
//! cargo test --release -p ecs-runtime --test floats
//! ```

use ecs_runtime::prelude::*;
use fastrand::Rng;
use rayon::prelude::*;

#[derive(Component, Clone)]
struct X(f32);
#[derive(Component, Clone)]
struct H(f32);
#[derive(Component, Clone)]
struct Double(f64);
/// A loop that uses only some fields must end with scalar rows, whatever its length.
#[derive(Component, Clone)]
struct Body([f32; 4]);
#[derive(Component, Clone)]
struct Pair(f32, f32);
#[derive(Component, Clone)]
struct Tag;

const KINDS: usize = 16;

fn clamp(x: &mut X, h: &H) {
    x.0 = (x.0 * h.0).max(0.0);
}

fn system(kind: usize) -> Systems {
    match kind {
        0 => each(clamp).into_systems(),
        1 => each(|x: &mut X, h: &H| x.0 = (x.0 * h.0).min(-0.0)).into_systems(),
        2 => each(|x: &mut X, h: &H| x.0 += h.0).into_systems(),
        3 => each(|x: &mut X, body: &Body| x.0 = (x.0 * body.0[0]).max(0.0)).into_systems(),
        4 => each(|x: &mut X, body: &Body| x.0 = body.0[0] + body.0[1] * x.0).into_systems(),
        5 => each(|double: &mut Double, h: &H| double.0 = (double.0 * f64::from(h.0)).max(0.0)).into_systems(),
        6 => each(clamp).filter::<Changed<H>>().into_systems(),
        7 => each(|mut x: Mut<X>, h: &H| clamp(&mut x, h)).into_systems(),
        8 => (|mut rows: Query<(&mut X, &H)>| rows.par_for_each(|(x, h)| clamp(x, h))).into_systems(),
        9 => each(|pair: &mut Pair| pair.0 = (pair.0 * pair.1).max(0.0)).into_systems(),
        10 => each(|x: &mut X, h: &H| x.0 = x.0.max(h.0 * 0.0) + h.0 * x.0).into_systems(),
        11 => {
            (|mut rows: Query<&mut Pair>| rows.par_for_each(|pair| pair.0 = (pair.0 * pair.1).max(0.0))).into_systems()
        }
        12 => {
            each(|pair: &mut Pair, h: &H| *pair = Pair((pair.0 * h.0).max(0.0), (pair.1 * h.0).min(0.0))).into_systems()
        }
        13 => each(|pair: &mut Pair, body: &Body| {
            *pair = Pair((pair.0 * body.0[0]).max(0.0), (pair.1 * body.0[1]).max(0.0));
        })
        .into_systems(),
        14 => each(|pair: &mut Pair| *pair = Pair((pair.0 * pair.1).max(0.0), pair.0.min(pair.1 * 0.0))).into_systems(),
        _ => (|mut rows: Query<(&mut X, &H)>| rows.par_iter_mut().for_each(|(x, h)| clamp(x, h))).into_systems(),
    }
}

/// With an odd seed, some of the values are NaNs of many payloads.
fn world(seed: u64, rows: usize) -> (World, Vec<Entity>) {
    let (mut world, mut rng) = (World::new(), Rng::with_seed(seed));
    let mut value = |usual: f32| match rng.u32(..4) {
        0 | 1 if seed % 2 == 1 => f32::from_bits(f32::NAN.to_bits() | rng.u32(1..1 << 20)),
        _ => usual,
    };
    let mut row = || {
        let (pair, body) = (Pair(value(0.0), value(-1.0)), Body([(); 4].map(|()| value(-1.0))));
        (X(value(0.0)), H(value(-1.0)), Double(value(0.0).into()), pair, body)
    };
    let mut entities = world.spawn_batch((0..rows).map(|_| row()));
    entities.extend(world.spawn_batch((0..rows / 3).map(|_| (row(), Tag))));
    (world, entities)
}

fn bits(world: &World) -> Vec<([u32; 3], u64)> {
    let rows = world.query::<(&X, &Pair, &Double)>();
    rows.iter().map(|(x, pair, double)| ([x.0, pair.0, pair.1].map(f32::to_bits), double.0.to_bits())).collect()
}

fn play(kinds: &[usize], seed: u64, rows: usize, executor: Executor) -> [Vec<([u32; 3], u64)>; 2] {
    let ((mut world, entities), mut schedule) = (world(seed, rows), Schedule::new());
    schedule.add_systems(Vec::from_iter(kinds.iter().map(|&kind| system(kind)))).set_executor(executor);
    [(); 2].map(|()| {
        schedule.run(&mut world).unwrap();
        entities.iter().filter(|entity| entity.index() % 700 > 30).for_each(|&entity| _ = world.get_mut::<H>(entity));
        bits(&world)
    })
}

fn assert_one_result(cases: &[(Vec<usize>, u64, usize)]) {
    let pools = [1, 2, 3, 4, 7].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let mut failures = Vec::new();
    for (kinds, seed, rows) in cases {
        let expected = pools[0].install(|| play(kinds, *seed, *rows, Executor::Serial));
        for pool in &pools[1..] {
            let found = pool.install(|| play(kinds, *seed, *rows, Executor::Parallel));
            failures.extend((found != expected).then_some((kinds, seed, rows, pool.current_num_threads())));
        }
    }
    assert_eq!(failures, [], "each with its kinds, seed, rows and threads");
}

#[test]
fn each_kind_of_loop_gives_the_same_bits_on_any_number_of_threads() {
    let sizes = |kind| [(0, 50), (0, 777), (0, 5_000), (1, 5_000)].map(|(seed, rows)| (vec![kind], seed, rows));
    assert_one_result(&Vec::from_iter((0..KINDS).flat_map(sizes)));
}

#[test]
fn so_do_random_schedules() {
    let case = |seed| {
        let mut rng = Rng::with_seed(seed);
        (Vec::from_iter((0..rng.usize(2..6)).map(|_| rng.usize(..KINDS))), seed, rng.usize(1..9_000))
    };
    assert_one_result(&Vec::from_iter((0..16).map(case)));
}

/// A vector loop falls back to its scalar twin if two of its arrays start close together.
#[test]
fn small_tables_give_the_same_bits_wherever_their_pages_lie() {
    let (mut rng, mut litter) = (Rng::with_seed(0), Vec::new());
    for (kind, seed) in (0..KINDS).flat_map(|kind| (0..4).map(move |seed| (kind, seed))) {
        let rows = 8 << (seed / 2);
        let expected = play(&[kind], seed, rows, Executor::Serial);
        for _ in 0..30 {
            litter.extend((0..20).map(|_| vec![1_u8; rng.usize(1..200)]));
            litter.retain(|_| rng.u8(..4) > 0);
            assert!(play(&[kind], seed, rows, Executor::Serial) == expected, "kind {kind}, seed {seed}");
        }
    }
}
