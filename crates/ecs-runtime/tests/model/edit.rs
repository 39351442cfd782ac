//! One change to a world, as data.

use crate::components::{Kind, entity};
use crate::model::{Model, Row};
use crate::perform::{SHAPES, Shape};
use ecs_runtime::prelude::*;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Spawn,
    SpawnBatch,
    Despawn,
    Insert,
    Remove,
    /// Removes [`EXCHANGED`].
    Exchange,
    InsertAll,
    RemoveAll,
    DespawnAll,
    InsertKeyed,
    InsertBytes,
    RemoveKeyed,
    RemoveBytes,
    Disable,
    Enable,
    CloneEntity,
    SetScore,
    WriteEvent,
    // The rest have no command.
    Take,
    Clear,
    /// Sets whichever of [`WRITTEN`] the entity has.
    GetMut,
    /// Sets each `Number` that passes the filter, in one of the ways to loop.
    WriteLoop,
    /// Rounds each `Number` down to an even one through `Mut`.
    WriteOdd,
    /// Sets each `KEYED` through a dynamic query.
    WriteDynamic,
}

pub const EXCHANGED: [Kind; 4] = [Kind::Tag, Kind::Counted, Kind::Team, Kind::Bomb];
pub const WRITTEN: [Kind; 4] = [Kind::Number, Kind::Counted, Kind::Wide, Kind::Keyed];

impl Verb {
    /// Each with how often it is chosen.
    pub const WEIGHTED: [(Self, u32); 24] = [
        (Self::Spawn, 120),
        (Self::SpawnBatch, 24),
        (Self::Despawn, 100),
        (Self::Insert, 200),
        (Self::Remove, 90),
        (Self::Exchange, 50),
        (Self::InsertAll, 8),
        (Self::RemoveAll, 12),
        (Self::DespawnAll, 3),
        (Self::InsertKeyed, 20),
        (Self::InsertBytes, 15),
        (Self::RemoveKeyed, 20),
        (Self::RemoveBytes, 20),
        (Self::Disable, 12),
        (Self::Enable, 30),
        (Self::CloneEntity, 20),
        (Self::SetScore, 5),
        (Self::WriteEvent, 30),
        (Self::Take, 50),
        (Self::Clear, 1),
        (Self::GetMut, 90),
        (Self::WriteLoop, 8),
        (Self::WriteOdd, 5),
        (Self::WriteDynamic, 5),
    ];

    pub fn has_command(self) -> bool {
        self < Self::Take
    }
}

/// Picks one of `choices` by its weight.
pub fn weighted<T: Copy>(rng: &mut Rng, choices: &[(T, u32)]) -> T {
    let mut left = rng.u32(..choices.iter().map(|(_, weight)| weight).sum::<u32>());
    let chosen = choices.iter().find(|(_, weight)| left.checked_sub(*weight).map(|rest| left = rest).is_none());
    chosen.expect("the weights add up").0
}

#[derive(Clone, Copy, Debug)]
pub enum Filter {
    All,
    Tagged,
    WideUntagged,
    TeamOrBomb,
    Hidden,
}

impl Filter {
    pub fn passes(self, row: &Row, with_disabled: bool) -> bool {
        let has = |kind| row.contains_key(&kind);
        let is_visible = with_disabled || !has(Kind::Disabled);
        match self {
            Self::All => is_visible,
            Self::Tagged => is_visible && has(Kind::Tag),
            Self::WideUntagged => is_visible && has(Kind::Wide) && !has(Kind::Tag),
            Self::TeamOrBomb => is_visible && (has(Kind::Team) || has(Kind::Bomb)),
            Self::Hidden => has(Kind::Disabled),
        }
    }
}

/// Each verb uses the fields that it needs.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub verb: Verb,
    pub entity: Entity,
    pub shape: &'static Shape,
    pub filter: Filter,
    pub number: u32,
    pub target: Entity,
    pub count: u32,
    /// A command takes a dead target to have died just after it.
    pub is_command: bool,
}

impl Edit {
    /// An edit that keeps the model at about `population` entities.
    pub fn random(rng: &mut Rng, model: &Model, population: u32) -> Self {
        use Filter::*;
        let mut edit = Self {
            verb: weighted(rng, &Verb::WEIGHTED),
            entity: random_entity(rng, model),
            shape: &SHAPES[rng.usize(..SHAPES.len())],
            filter: [All, Tagged, WideUntagged, TeamOrBomb, Hidden][rng.usize(..5)],
            number: rng.u32(..1 << 30),
            target: random_entity(rng, model),
            count: rng.u32(..=population / 4),
            is_command: false,
        };
        let grows = matches!(edit.verb, Verb::Spawn | Verb::SpawnBatch | Verb::CloneEntity);
        if grows && model.entities.len() > population as usize {
            edit.verb = Verb::Despawn;
        }
        // Orphans in a batch would free slots that its own later entities take, so its ids couldn't be foreseen.
        if edit.verb == Verb::SpawnBatch && edit.shape.kinds.iter().any(|kind| kind.cascades()) {
            edit.verb = Verb::Spawn;
        }
        // Thousands of wide rows would cost time, and cross no other sort of boundary than dozens do.
        if edit.shape.kinds.contains(&Kind::Wide) {
            edit.count = edit.count.min(40);
            if edit.verb == Verb::InsertAll && model.entities.len() > 500 {
                edit.verb = Verb::Insert;
            }
        }
        edit
    }

    /// The edit for the entity at `place` in a batch.
    pub fn nth(self, place: u32) -> Self {
        Self { number: self.number + place, ..self }
    }

    pub fn value(&self, kind: Kind) -> u64 {
        kind.value(self.number, self.target)
    }

    pub fn values(&self) -> Vec<(Kind, u64)> {
        self.shape.kinds.iter().map(|&kind| (kind, self.value(kind))).collect()
    }
}

/// Mostly a live entity, and otherwise the last or the next id of some slot.
fn random_entity(rng: &mut Rng, model: &Model) -> Entity {
    let index = rng.usize(..=model.generations.len());
    let generation = model.generations.get(index).map_or(1, |last| last + rng.u32(..2));
    let near = entity(u64::from(generation) << 32 | index as u64);
    let alive = model.entities.range(near..).chain(&model.entities).next();
    alive.filter(|_| rng.u8(..12) > 0).map_or(near, |(&entity, _)| entity)
}

/// What came of an edit.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// With what the call returned: ids, a count, or the values taken.
    Done(Vec<u64>),
    Gone,
    Refused,
}

impl Outcome {
    pub const DONE: Self = Self::Done(Vec::new());
}

/// What the model is told before an edit, because the API leaves it open.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Foresight {
    /// The ids that the edit will give out.
    pub ids: Vec<Entity>,
    /// The tree that it will copy, in pre-order. Siblings from one bulk call come in no stated order.
    pub tree: Vec<Entity>,
}

impl Foresight {
    pub fn of(edit: &Edit, world: &World) -> Self {
        let (count, tree) = match edit.verb {
            Verb::Spawn => (1, Vec::new()),
            Verb::SpawnBatch => (edit.count as usize, Vec::new()),
            Verb::CloneEntity => {
                let tree = Vec::from_iter([edit.entity].into_iter().chain(world.descendants(edit.entity)));
                (tree.len(), tree)
            }
            _ => return Self::default(),
        };
        Self { ids: ecs_runtime::raw::upcoming_ids(world).take(count).collect(), tree }
    }
}
