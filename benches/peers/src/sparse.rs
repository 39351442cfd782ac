//! The workloads for components that come and go: their sizes, inputs and arithmetic.
//!
//! The engine `dense` is ours with an ordinary component, and `base` is ours on the work that a row is held against.

use crate::case::{Case, case};
use crate::game::{Game, pick};
use crate::workloads::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// As `Workload::AddRemove`, with `Fire` in place of `Velocity`.
    AddRemove { wide: bool },
    /// As `Workload::Fragmented1024`, with sparse markers, which leave all rows in one table.
    Fragmented,
    /// In each frame one system sets a tenth of `FIRE_UNITS` units on fire by commands. Another hurts those that burn,
    /// and puts each out by a command after `BURN_FRAMES`.
    Fire,
    /// A loop over the `holders` among `n` moving entities. `base` has as many holders among 10,000.
    Holders { holders: usize, n: usize },
    /// A loop over the million moving entities that lack what 100 hold. `base` loops over all of them.
    Without,
    /// `Rotation` is added to 10,000 entities and removed, so that their rows move. A tenth of them hold `Fire`.
    MoveRows,
    /// The bytes of a world of 5,000 entities after `TOGGLES` insertions and removals among 24 markers.
    MarkerBytes,
}

pub const FIRE_UNITS: usize = 20_000;
pub const BURN_FRAMES: f32 = 3.0;
pub const MARKED: usize = 5_000;
pub const MARKERS: usize = 24;
pub const TOGGLES: usize = 120_000;

/// Sparse in every engine.
#[derive(Clone, Copy, ecs_runtime::Component)]
#[component(sparse)]
#[cfg_attr(feature = "shipyard", derive(shipyard::Component))]
pub struct Fire(pub [f32; 3]);

pub const NEW_FIRE: [f32; 3] = [BURN_FRAMES, 1.0, 0.0];

/// Hurts a burning unit, and returns whether the fire has gone out.
#[inline]
pub fn burn(fire: &mut [f32; 3], health: &mut Health) -> bool {
    health.0 = health.0 * 0.5 + fire[1];
    fire[0] -= 1.0;
    fire[0] <= 0.0
}

#[inline]
pub fn scorch(position: &mut Position, fire: &[f32; 3]) {
    integrate(position, &Velocity(*fire));
}

/// `holders` of `ids`, at random.
pub fn some_of<Id>(ids: Vec<Id>, holders: usize) -> Vec<Id> {
    shuffled(ids).into_iter().take(holders).collect()
}

/// The units of `Status::Fire` in 32 tables, and their ids in the order in which they catch fire.
pub fn fire_units<W: Game>() -> (W, Vec<W::Id>) {
    let mut world = W::create();
    let ids = (0..FIRE_UNITS).map(|i| world.spawn_unit(i, pick(i, 32))).collect();
    (world, shuffled(ids))
}

/// The tenth of `ids` that catches fire in `frame`.
pub fn ignited<Id>(ids: &[Id], frame: usize) -> &[Id] {
    &ids[frame % 10 * ids.len() / 10..][..ids.len() / 10]
}

/// A step adds a component to every entity and then removes it. `total` sums that component, after each half.
pub fn toggle_case<W: 'static, Id: 'static>(
    (world, ids): (W, Vec<Id>),
    add: impl Fn(&mut W, &[Id]) + Copy + 'static,
    remove: impl Fn(&mut W, &[Id]) + Copy + 'static,
    total: fn(&mut W) -> u64,
) -> Box<dyn Case> {
    let step = move |(world, ids): &mut (W, Vec<Id>)| {
        add(world, ids);
        remove(world, ids);
    };
    case((world, ids), step, move |(world, ids)| {
        assert_eq!(total(world), 0, "the component was not removed");
        add(world, ids);
        let sum = total(world);
        remove(world, ids);
        sum
    })
}

/// The entity and the marker of each toggle.
pub fn toggles() -> impl Iterator<Item = (usize, usize)> {
    (0..TOGGLES).map(|i| (pick(2 * i, MARKED), pick(2 * i + 1, MARKERS)))
}
