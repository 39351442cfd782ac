//! What is measured: names, sizes, component shapes, inputs and the per-entity arithmetic.
//! Every engine calls the functions here, so they all do the same work on the same data.

use crate::game::{Frame, Shape};
use crate::sparse::Status;

#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    /// An empty world, so that it can be subtracted from the two spawn rows.
    WorldNew,
    SpawnBatch,
    SpawnSingle,
    IterFor,
    IterEach {
        n: usize,
    },
    Fragmented26,
    Fragmented1024,
    GetRandom,
    AddRemove {
        wide: bool,
    },
    Despawn,
    Churn,
    Changed {
        scattered: bool,
    },
    ScheduleTiny {
        serial: bool,
    },
    Schedule5 {
        n: usize,
    },
    ParHeavy,
    SpawnStall,
    BytesPerEntity,
    BytesAfterDespawn,
    BytesPerArchetype,
    Battle {
        n: usize,
    },
    Game(Frame),
    Sparse(Status),
}

pub const ALL: &[(&str, Workload)] = &[
    ("battle_5k", Workload::Battle { n: 5_000 }),
    ("battle_100k", Workload::Battle { n: N_100K }),
    ("world_new", Workload::WorldNew),
    ("spawn_batch_10k", Workload::SpawnBatch),
    ("spawn_single_10k", Workload::SpawnSingle),
    ("iter_for_10k", Workload::IterFor),
    ("iter_each_10k", Workload::IterEach { n: N_10K }),
    ("iter_each_1m", Workload::IterEach { n: N_1M }),
    ("iter_fragmented_26x20", Workload::Fragmented26),
    ("iter_fragmented_1024x10", Workload::Fragmented1024),
    ("get_random_100k", Workload::GetRandom),
    ("add_remove_narrow_10k", Workload::AddRemove { wide: false }),
    ("add_remove_wide_10k", Workload::AddRemove { wide: true }),
    ("despawn_10k", Workload::Despawn),
    ("churn_commands", Workload::Churn),
    ("changed_contiguous_100k", Workload::Changed { scattered: false }),
    ("changed_scattered_100k", Workload::Changed { scattered: true }),
    ("schedule_tiny_50", Workload::ScheduleTiny { serial: false }),
    ("schedule_tiny_50_serial", Workload::ScheduleTiny { serial: true }),
    ("schedule_5sys_5k", Workload::Schedule5 { n: 5_000 }),
    ("schedule_5sys_1m", Workload::Schedule5 { n: N_1M }),
    ("par_heavy_1k", Workload::ParHeavy),
    ("worst_spawn_stall_1m", Workload::SpawnStall),
    ("bytes_per_entity_1m", Workload::BytesPerEntity),
    ("bytes_after_despawn_1m", Workload::BytesAfterDespawn),
    ("bytes_per_archetype", Workload::BytesPerArchetype),
    ("game_transforms_recursive", Workload::Game(Frame::Transforms { shape: Shape::Bushy, recursive: true })),
    ("game_transforms_tree", Workload::Game(Frame::Transforms { shape: Shape::Bushy, recursive: false })),
    ("game_transforms_wide", Workload::Game(Frame::Transforms { shape: Shape::Wide, recursive: false })),
    ("game_transforms_deep", Workload::Game(Frame::Transforms { shape: Shape::Deep, recursive: false })),
    ("game_transforms_changing", Workload::Game(Frame::Transforms { shape: Shape::Changing, recursive: false })),
    ("game_spawn_trees", Workload::Game(Frame::SpawnTrees { by_id: false })),
    ("game_spawn_trees_by_id", Workload::Game(Frame::SpawnTrees { by_id: true })),
    ("game_damage", Workload::Game(Frame::Damage { watched: false })),
    ("game_damage_watched", Workload::Game(Frame::Damage { watched: true })),
    ("game_one_in_twenty", Workload::Game(Frame::OneInTwenty)),
    ("game_triggers", Workload::Game(Frame::Triggers { scattered: false })),
    ("game_triggers_scattered", Workload::Game(Frame::Triggers { scattered: true })),
    ("game_missiles_get", Workload::Game(Frame::Missiles { via: false })),
    ("game_missiles_via", Workload::Game(Frame::Missiles { via: true })),
    ("game_world_get", Workload::Game(Frame::WorldGet)),
    ("sparse_add_remove_narrow", Workload::Sparse(Status::AddRemove { wide: false })),
    ("sparse_add_remove_wide", Workload::Sparse(Status::AddRemove { wide: true })),
    ("sparse_fragmented_1024x10", Workload::Sparse(Status::Fragmented)),
    ("sparse_fire", Workload::Sparse(Status::Fire)),
    ("sparse_100_of_1m", Workload::Sparse(Status::Holders { holders: 100, n: N_1M })),
    ("sparse_5k_of_10k", Workload::Sparse(Status::Holders { holders: 5_000, n: N_10K })),
    ("sparse_without_1m", Workload::Sparse(Status::Without)),
    ("sparse_move_rows", Workload::Sparse(Status::MoveRows)),
    ("sparse_marker_bytes", Workload::Sparse(Status::MarkerBytes)),
];

pub const N_1K: usize = 1_000;
pub const N_10K: usize = 10_000;
pub const N_100K: usize = 100_000;
pub const N_1M: usize = 1_000_000;
pub const MASKS: usize = 1024;
pub const PER_MASK: usize = 10;
pub const PER_FRAGMENT: usize = 20;
pub const PER_TINY: usize = 10;
pub const THREADS: usize = 2;
const DT: f32 = 1.0 / 60.0;

// ---- components ----

/// Declares components for every engine. An engine that needs a derive adds one line here.
macro_rules! components {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, PartialEq, ecs_runtime::Component)]
        #[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
        #[cfg_attr(feature = "flecs", derive(flecs_ecs::macros::Component))]
        #[cfg_attr(feature = "shipyard", derive(shipyard::Component))]
        $item
    )*};
}

components! {
    #[repr(transparent)]
    pub struct Position(pub [f32; 3]);
    #[repr(transparent)]
    pub struct Velocity(pub [f32; 3]);
    pub struct Rotation(pub [f32; 3]);
    pub struct Transform(pub [f32; 16]);
    pub struct Health(pub f32);
    pub struct Data(pub f32);
    /// The component of the change detection workloads, for engines where tracking is opt-in.
    #[cfg_attr(feature = "shipyard", track(Modification))]
    pub struct Watched(pub [f32; 3]);
}

/// Calls `$m!` with the 10 zero-sized markers.
macro_rules! with_markers {
    ($m:ident) => {
        $m! { M0 M1 M2 M3 M4 M5 M6 M7 M8 M9 }
    };
}
/// Calls `$m!` with the first 26 scalar components.
macro_rules! with_26 {
    ($m:ident) => {
        $m! {
            T0 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16 T17 T18 T19 T20 T21 T22 T23 T24 T25
        }
    };
}
/// Calls `$m!` with all 50 scalar components.
macro_rules! with_50 {
    ($m:ident) => {
        $m! {
            T0 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16 T17 T18 T19 T20 T21 T22 T23 T24 T25
            T26 T27 T28 T29 T30 T31 T32 T33 T34 T35 T36 T37 T38 T39 T40 T41 T42 T43 T44 T45 T46 T47 T48 T49
        }
    };
}

macro_rules! declare_markers {
    ($($t:ident)*) => { components! { $(pub struct $t;)* } };
}
macro_rules! declare_scalars {
    ($($t:ident)*) => { components! { $(pub struct $t(pub f32);)* } };
}
with_markers!(declare_markers);
with_50!(declare_scalars);

// ---- inputs ----

pub type Full = (Position, Velocity, Rotation, Transform);
pub type Wide = (Position, Rotation, Transform, Health, T0, T1, T2, T3);

#[inline]
pub fn scalar(i: usize) -> f32 {
    (i as i32 & 1023) as f32
}
#[inline]
pub fn position(i: usize) -> Position {
    Position([i as i32 as f32 * (1.0 / 1024.0), 1.0, 2.0])
}
#[inline]
pub fn velocity(i: usize) -> Velocity {
    Velocity([1.0, scalar(i), -1.0])
}
#[inline]
pub fn rotation(i: usize) -> Rotation {
    Rotation([0.0, 0.5, scalar(i)])
}
#[inline]
pub fn transform(i: usize) -> Transform {
    let x = scalar(i);
    Transform([2.0, 0.1, 0.0, 0.0, 0.2, 1.5, 0.3, 0.0, 0.0, 0.4, 1.0, 0.0, x, 1.0, 2.0, 1.0])
}
#[inline]
pub fn watched(i: usize) -> Watched {
    Watched(position(i).0)
}
#[inline]
pub fn moving(i: usize) -> (Position, Velocity) {
    (position(i), velocity(i))
}
#[inline]
pub fn living(i: usize) -> (Position, Velocity, Health) {
    (position(i), velocity(i), Health(scalar(i) / 16.0))
}
#[inline]
pub fn full(i: usize) -> Full {
    (position(i), velocity(i), rotation(i), transform(i))
}
#[inline]
pub fn wide_row(i: usize) -> Wide {
    let s = scalar(i);
    (position(i), rotation(i), transform(i), Health(s), T0(s), T1(s), T2(s), T3(s))
}
pub fn column<T>(n: usize, f: impl Fn(usize) -> T) -> Vec<T> {
    (0..n).map(f).collect()
}

pub fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x ^ (x >> 32)
}

/// The same seeded permutation for every engine and every run.
pub fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    for i in (1..items.len()).rev() {
        items.swap(i, (mix(0x5eed + i as u64) % (i as u64 + 1)) as usize);
    }
    items
}

/// Hands out 1,000 items per step, cycling through all of them.
pub struct Batches<T> {
    items: Vec<T>,
    steps: usize,
}

impl<T> Batches<T> {
    pub fn new(items: Vec<T>, scattered: bool) -> Self {
        Self { items: if scattered { shuffled(items) } else { items }, steps: 0 }
    }
    pub fn next(&mut self) -> &mut [T] {
        let start = self.steps * N_1K % self.items.len();
        self.steps += 1;
        &mut self.items[start..start + N_1K]
    }
}

// ---- per-entity arithmetic ----

#[inline]
pub fn integrate(p: &mut Position, v: &Velocity) {
    let (a, b) = (p.0, v.0);
    p.0 = [a[0] + b[0] * DT, a[1] + b[1] * DT, a[2] + b[2] * DT];
}
/// `integrate` over whole columns. As parameters, the slices are known not to overlap.
#[inline(never)]
pub fn integrate_slices(p: &mut [Position], v: &[Velocity]) {
    p.iter_mut().zip(v).for_each(|(p, v)| integrate(p, v));
}
/// The same arithmetic on the columns seen as flat `f32`s, as a user would get from `bytemuck`.
/// On baseline x86-64, LLVM vectorises the 3-float loop with shuffles, slower than scalar code.
#[inline(never)]
pub fn integrate_flat(p: &mut [Position], v: &[Velocity]) {
    // SAFETY: both types are transparent wrappers of `[f32; 3]`.
    let p = unsafe { std::slice::from_raw_parts_mut(p.as_mut_ptr().cast::<f32>(), p.len() * 3) };
    let v = unsafe { std::slice::from_raw_parts(v.as_ptr().cast::<f32>(), v.len() * 3) };
    p.iter_mut().zip(v).for_each(|(p, v)| *p += v * DT);
}
#[inline]
pub fn scale(x: &mut f32) {
    *x = *x * 0.5 + 1.0;
}
#[inline]
pub fn touch(w: &mut Watched) {
    w.0[1] += 1.0;
}
#[inline]
pub fn gravity(v: &mut Velocity) {
    v.0[1] -= 9.81 * DT;
}
/// Decays towards a breeze rather than zero, which would end in denormals.
#[inline]
pub fn drag(v: &mut Velocity) {
    for x in &mut v.0 {
        *x = *x * 0.99 + 0.01;
    }
}
#[inline]
pub fn wrap(p: &mut Position) {
    for x in &mut p.0 {
        let over = if *x > 1000.0 { 2000.0 } else { 0.0 };
        let under = if *x < -1000.0 { 2000.0 } else { 0.0 };
        *x = *x - over + under;
    }
}
#[inline]
pub fn regen(h: &mut Health) {
    let x = h.0 + 0.1;
    h.0 = if x < 100.0 { x } else { 100.0 };
}

/// Never inlined, so all engines run the very same machine code.
#[inline(never)]
pub fn heavy(t: &mut Transform) {
    for _ in 0..100 {
        t.0 = inverse(&t.0);
    }
}

/// Adjugate over determinant.
#[inline]
fn inverse(m: &[f32; 16]) -> [f32; 16] {
    const REST: [[usize; 3]; 4] = [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]];
    let mut adj = [0.0; 16];
    for (row, r) in REST.iter().enumerate() {
        for (col, c) in REST.iter().enumerate() {
            let at = |i: usize, j: usize| m[r[i] * 4 + c[j]];
            let minor = at(0, 0) * (at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1))
                - at(0, 1) * (at(1, 0) * at(2, 2) - at(1, 2) * at(2, 0))
                + at(0, 2) * (at(1, 0) * at(2, 1) - at(1, 1) * at(2, 0));
            adj[col * 4 + row] = if (row + col) % 2 == 0 { minor } else { -minor };
        }
    }
    let k = 1.0 / (m[0] * adj[0] + m[1] * adj[4] + m[2] * adj[8] + m[3] * adj[12]);
    adj.map(|x| x * k)
}

/// The read of the lookup workloads: an integer sum, so float latency is not the bottleneck.
#[inline]
pub fn read(sum: u32, xyz: &[f32; 3]) -> u32 {
    sum.wrapping_add(xyz[0].to_bits())
}

/// What a change detection pass saw.
#[derive(Default)]
pub struct Seen {
    count: usize,
    sum: u32,
}

impl Seen {
    #[inline]
    pub fn visit(&mut self, w: &Watched) {
        self.count += 1;
        self.sum = read(self.sum, &w.0);
    }
    /// Coarse engines may visit more than was written, but none may visit less.
    pub fn finish(self) {
        assert!(self.count >= N_1K, "saw only {} changes", self.count);
        std::hint::black_box(self.sum);
    }
}

/// A checksum of rows that does not depend on their order.
#[derive(Default)]
pub struct Sum(pub u64);

impl Sum {
    #[inline(never)]
    pub fn row(&mut self, parts: &[&[f32]]) {
        let hash = parts.iter().copied().flatten().fold(1, |h, x| mix(h + u64::from(x.to_bits())) >> 1);
        self.0 = self.0.wrapping_add(hash);
    }
}

pub fn sum(f: impl FnOnce(&mut Sum)) -> u64 {
    let mut s = Sum::default();
    f(&mut s);
    s.0
}
