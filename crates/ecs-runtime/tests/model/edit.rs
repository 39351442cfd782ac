//! One change to a world, as data.

use crate::components::{Kind, entity};
use crate::model::{Model, Row};
use crate::perform::{SHAPES, Shape};
use ecs_runtime::Link;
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
    /// The steps of [`Edit::steps`] as one command, which a direct call applies at once.
    Build,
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
    SpawnClone,
    /// Spawns the bundle with the children of [`Edit::descendants`].
    SpawnTree,
    InsertTree,
    /// Links the entity to the target, with the [`Edit::link_kind`].
    Link,
    Unlink,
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

pub const EXCHANGED: [Kind; 5] = [Kind::Tag, Kind::Counted, Kind::Team, Kind::Bomb, Kind::Burn];
pub const WRITTEN: [Kind; 5] = [Kind::Number, Kind::Counted, Kind::Wide, Kind::Keyed, Kind::Burn];

impl Verb {
    /// Each with how often it is chosen.
    pub const WEIGHTED: [(Self, u32); 30] = [
        (Self::Spawn, 120),
        (Self::SpawnBatch, 24),
        (Self::Despawn, 100),
        (Self::Insert, 200),
        (Self::Remove, 90),
        (Self::Exchange, 50),
        (Self::Build, 50),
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
        (Self::SpawnClone, 20),
        (Self::SpawnTree, 20),
        (Self::InsertTree, 10),
        (Self::Link, 90),
        (Self::Unlink, 30),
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
    Unburnt,
    StunnedOrTeam,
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
            Self::Unburnt => is_visible && !has(Kind::Burn),
            Self::StunnedOrTeam => is_visible && (has(Kind::Stun) || has(Kind::Team)),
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
            filter: [All, Tagged, WideUntagged, TeamOrBomb, Hidden, Unburnt, StunnedOrTeam][rng.usize(..7)],
            number: rng.u32(..1 << 30),
            target: random_entity(rng, model),
            count: rng.u32(..=population / 4),
            is_command: false,
        };
        edit.is_command = edit.verb == Verb::Build;
        // Two entities picked at random are seldom linked already, or in one tree.
        if matches!(edit.verb, Verb::Link | Verb::Unlink) {
            let ends = [edit.entity, edit.target];
            [edit.entity, edit.target] = match rng.u8(..3) {
                0 => rng.choice(model.links()).map_or(ends, |(_, ends)| ends),
                1 => [edit.entity, model.ancestors(edit.entity).last().unwrap_or(edit.entity)],
                _ => ends,
            };
        }
        let spawns = [Verb::Spawn, Verb::SpawnBatch, Verb::SpawnTree, Verb::InsertTree, Verb::Link];
        let grows = spawns.contains(&edit.verb) || matches!(edit.verb, Verb::CloneEntity | Verb::SpawnClone);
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

    /// What `Verb::Build` removes and inserts in turn. The bits of `number` leave some steps out.
    pub fn steps(&self) -> Vec<(&'static [Kind], Vec<(Kind, u64)>)> {
        let steps = [
            (&[][..], vec![(Kind::Stun, 0), (Kind::Counted, 5)]),
            (&EXCHANGED, Vec::new()),
            (&[], self.values()),
            (&[Kind::Number, Kind::Stun], Vec::new()),
        ];
        (0..).zip(steps).filter(|&(step, _)| self.has_step(step)).map(|(_, step)| step).collect()
    }

    /// Step 2 inserts the bundle, and is never left out.
    pub fn has_step(&self, step: u32) -> bool {
        step == 2 || self.number >> step & 1 == 1
    }

    pub fn link_kind(&self) -> Kind {
        if self.number.is_multiple_of(3) { Kind::Counted } else { Kind::Number }
    }

    /// The component of each entity below a spawned tree's root, and the place of its parent. The root's place is 0.
    pub fn descendants(&self) -> Vec<(Kind, usize)> {
        [vec![(Kind::Number, 0)], vec![(Kind::Counted, 1); self.number as usize % 4], vec![(Kind::Team, 0)]].concat()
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
    /// The entities that it will copy, in the order of their copies' ids.
    pub tree: Vec<Entity>,
}

impl Foresight {
    pub fn of(edit: &Edit, world: &World) -> Self {
        let (count, tree) = match edit.verb {
            Verb::Spawn | Verb::Link => (1, Vec::new()),
            Verb::SpawnTree | Verb::InsertTree => (1 + edit.descendants().len(), Vec::new()),
            Verb::SpawnBatch => (edit.count as usize, Vec::new()),
            Verb::CloneEntity | Verb::SpawnClone => {
                let tree = clone_order(world, edit.entity);
                (tree.len(), tree)
            }
            _ => return Self::default(),
        };
        Self { ids: ecs_runtime::raw::upcoming_ids(world).take(count).collect(), tree }
    }
}

/// The tree of `root` in pre-order, and then the tree of each link between two entities that are already listed.
fn clone_order(world: &World, root: Entity) -> Vec<Entity> {
    fn add_tree(world: &World, root: Entity, order: &mut Vec<Entity>) {
        order.push(root);
        world.children(root).filter(|&child| !world.has::<Link>(child)).for_each(|child| add_tree(world, child, order));
    }
    let (links, mut order, mut next) = (world.links::<Link>(), Vec::new(), 0);
    add_tree(world, root, &mut order);
    while let Some(&end) = order.get(next) {
        next += 1;
        for (other_end, link) in links.targets(end).chain(links.sources(end)) {
            if order.contains(&other_end) && !order.contains(&link) && world.ancestors(root).all(|up| up != link) {
                add_tree(world, link, &mut order);
            }
        }
    }
    order
}
