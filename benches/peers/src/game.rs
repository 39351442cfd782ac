//! The game-shaped workloads: their sizes, inputs and arithmetic. A step is one frame.
//!
//! A *unit* has five components, and up to five markers that spread the units over 32 tables.

use crate::case::Basic;
use crate::workloads::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Frame {
    /// Each unit's `Global` becomes its `Position` plus its parent's `Global`. Unless `recursive`, an engine may use
    /// what it has built in for hierarchies.
    Transforms { shape: Shape, recursive: bool },
    /// Commands despawn the oldest `SQUADS_PER_FRAME` trees and spawn as many, each a root with two children that have
    /// three each. `by_id` selects our `Spawner` and `ChildOf` over `child`; peers do the same either way.
    SpawnTrees { by_id: bool },
    /// One system sends `HITS` events and the next applies them. If `watched`, a third reads the changed units.
    Damage { watched: bool },
    /// One `for` loop visits every unit and writes one in twenty, and a second reads the changed ones.
    OneInTwenty,
    /// One system triggers `TRIGGERS` events, each on a unit, and an observer writes that unit. The units are
    /// random ones if `scattered`, and otherwise each in turn.
    Triggers { scattered: bool },
    /// `MISSILES` units steer towards their targets. `via` selects our `Via` parameter; peers do the same either way.
    Missiles { via: bool },
    /// `HITS` times, one unit is read and another written, straight on the world.
    WorldGet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// 1,000 trees of 50, in which each unit hangs from a random earlier one.
    Bushy,
    /// 10 roots with 4,999 children each.
    Wide,
    /// 50 chains of 1,000.
    Deep,
    /// `Bushy`, with `MOVES` leaves given another parent before each frame.
    Changing,
}

pub const UNITS: usize = 50_000;
pub const HITS: usize = 20_000;
pub const TRIGGERS: usize = 100_000;
pub const MISSILES: usize = 20_000;
pub const MOVES: usize = 100;
pub const SQUADS_PER_FRAME: usize = 500;
/// The frames that a tree of `SpawnTrees` lives for.
pub const SQUAD_FRAMES: usize = 4;
const BUSHY_SIZE: usize = 50;

components! {
    pub struct Global(pub [f32; 3]);
    /// Marks the root of a tree of `SpawnTrees`, with the frame that spawned it.
    pub struct Born(pub usize);
}

pub type Unit = (Position, Global, Velocity, Health, Data);

#[inline]
pub fn unit(i: usize) -> Unit {
    (position(i), Global([0.0; 3]), velocity(i), Health(100.0), Data(scalar(i)))
}

/// A seeded number below `n`.
#[inline]
pub fn pick(seed: usize, n: usize) -> usize {
    (mix(0x6a3e + seed as u64) % n as u64) as usize
}

/// What an engine does, untimed, to set a game up and to check it.
pub trait Game: Basic {
    /// Spawns `unit(i)` with the markers whose bit is set in `mask`.
    fn spawn_unit(&mut self, i: usize, mask: usize) -> Self::Id;
    fn set_parent(&mut self, child: Self::Id, parent: Self::Id);
    /// Checksum of (Global, Velocity, Health) rows.
    fn sum_units(&mut self) -> u64;

    fn with_units() -> (Self, Vec<Self::Id>) {
        let mut world = Self::create();
        let ids = (0..UNITS).map(|i| world.spawn_unit(i, pick(i, 32))).collect();
        (world, ids)
    }

    fn with_forest(shape: Shape) -> (Self, Moves<Self::Id>) {
        let (mut world, ids) = Self::with_units();
        let size = match shape {
            Shape::Bushy | Shape::Changing => BUSHY_SIZE,
            Shape::Wide => 5_000,
            Shape::Deep => 1_000,
        };
        for i in (0..UNITS).filter(|i| i % size != 0) {
            let parent_in_tree = match shape {
                Shape::Bushy | Shape::Changing => pick(UNITS + i, i % size),
                Shape::Wide => 0,
                Shape::Deep => i % size - 1,
            };
            world.set_parent(ids[i], ids[i - i % size + parent_in_tree]);
        }
        (world, Moves { ids, per_frame: if shape == Shape::Changing { MOVES } else { 0 }, made: 0 })
    }

    /// The units, and the id of each missile's target.
    fn with_targets() -> (Self, Vec<Self::Id>) {
        let (world, ids) = Self::with_units();
        (world, (0..MISSILES).map(|i| ids[pick(UNITS + i, UNITS)]).collect())
    }

    /// The units, and the target of each trigger.
    fn with_victims(scattered: bool) -> (Self, Vec<Self::Id>) {
        let (world, ids) = Self::with_units();
        (world, (0..TRIGGERS).map(|i| ids[if scattered { pick(UNITS + i, UNITS) } else { i % UNITS }]).collect())
    }
}

/// The re-parenting of `Shape::Changing`.
pub struct Moves<Id> {
    ids: Vec<Id>,
    per_frame: usize,
    made: usize,
}

impl<Id: Copy> Moves<Id> {
    /// Makes one frame's moves. Only the last unit of a tree moves, and it is never a parent, so no cycle can form.
    pub fn make<W: Game<Id = Id>>(&mut self, world: &mut W) {
        for _ in 0..self.per_frame {
            let root = |seed: usize| pick(seed, UNITS / BUSHY_SIZE) * BUSHY_SIZE;
            let leaf = root(3 * self.made) + BUSHY_SIZE - 1;
            let parent = root(3 * self.made + 1) + pick(3 * self.made + 2, BUSHY_SIZE - 1);
            world.set_parent(self.ids[leaf], self.ids[parent]);
            self.made += 1;
        }
    }
}

#[inline]
pub fn place(global: &mut Global, offset: &Position, above: Global) -> Global {
    *global = Global([above.0[0] + offset.0[0], above.0[1] + offset.0[1], above.0[2] + offset.0[2]]);
    *global
}
pub const ORIGIN: Global = Global([0.0; 3]);

#[inline]
pub fn hurt(health: &mut Health, amount: f32) {
    health.0 = health.0 * 0.5 + amount;
}

/// Whether the unit with `data` is one of the twentieth that are written in `frame`.
#[inline]
pub fn is_due(data: &Data, frame: u32) -> bool {
    ((data.0.to_bits() >> 14) + frame).is_multiple_of(20)
}

#[inline]
pub fn steer(velocity: &mut Velocity, from: &Position, to: &Position) {
    velocity.0 = [to.0[0] - from.0[0], to.0[1] - from.0[1], to.0[2] - from.0[2]];
}
