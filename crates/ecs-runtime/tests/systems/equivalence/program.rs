//! A random world and a random schedule, as data that both the engine and the reference can run.

use ecs_runtime::prelude::*;
use fastrand::Rng;
use std::ops::{Deref, DerefMut, Range};

/// One of the three components that systems read and write. The reference knows them by number.
pub trait Column: Component + DerefMut<Target = Value> {
    type Next: Column;

    fn new(value: u64) -> Self;
}

#[derive(Clone, Copy)]
pub struct Value(pub u64);

macro_rules! columns {
    ($($(#[$attribute:meta])* $name:ident -> $next:ident;)*) => {$(
        #[derive(Component, Clone, Copy)]
        $(#[$attribute])*
        pub struct $name {
            value: Value,
        }

        impl Column for $name {
            type Next = $next;

            fn new(value: u64) -> Self {
                Self { value: Value(value) }
            }
        }

        impl Deref for $name {
            type Target = Value;

            fn deref(&self) -> &Value {
                &self.value
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Value {
                &mut self.value
            }
        }
    )*};
}

columns! {
    First -> Second;
    Second -> Sparse;
    #[component(sparse)]
    Sparse -> First;
}

/// Every entity has one. Systems look up the entity that it names.
#[derive(Component, Clone, Copy)]
pub struct Link(pub Entity);

#[derive(Component, Clone)]
pub struct Tag;

/// Makes a table's chunks short.
#[derive(Component, Clone)]
struct Ballast(#[allow(dead_code)] [u8; 4096]);

#[derive(Resource, Clone)]
pub struct Total(pub u64);

#[derive(Clone, Copy, PartialEq)]
pub struct Note(pub Entity, pub u64);

/// Evaluates `$body` with `$alias` as the type of the column numbered `$column`.
macro_rules! with_column {
    ($column:expr, $alias:ident => $body:expr) => {
        match $column {
            0 => with_column!(@ First, $alias, $body),
            1 => with_column!(@ Second, $alias, $body),
            _ => with_column!(@ Sparse, $alias, $body),
        }
    };
    (@ $type:ty, $alias:ident, $body:expr) => {{
        type $alias = $type;
        $body
    }};
}
pub(super) use with_column;

/// Sensitive to the order of its arguments, and so to the order of systems and rows.
pub fn mix(first: u64, second: u64) -> u64 {
    (first.rotate_left(17) ^ second).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 7
}

/// What a system does with the column that it writes and the one that it reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    // Functions of one entity.
    Mix,
    MixTagged,
    MixUntagged,
    MixWithoutSparse,
    MixSparseOrTagged,
    MixChanged,
    MixChangedTagged,
    MixAdded,
    Sometimes,
    Settle,
    FollowLink,
    AddTotal,
    Announce,
    Restructure,
    // Whole systems.
    Sum,
    SumRemoved,
    MixInParallel,
    Listen,
    Breed,
    Exclusive,
}

use Kind::*;
const OF_ONE_ENTITY: [Kind; 14] = [
    Mix,
    MixTagged,
    MixUntagged,
    MixWithoutSparse,
    MixSparseOrTagged,
    MixChanged,
    MixChangedTagged,
    MixAdded,
    Sometimes,
    Settle,
    FollowLink,
    AddTotal,
    Announce,
    Restructure,
];
const WHOLE: [Kind; 6] = [Sum, SumRemoved, MixInParallel, Listen, Breed, Exclusive];

/// A change of structure, which [`Restructure`] picks from a value.
#[derive(Clone, Copy)]
pub enum Change {
    Spawn { link: Entity, column: usize, value: u64 },
    Insert { entity: Entity, column: usize, value: u64 },
    Remove { entity: Entity, column: usize },
    LinkToItself(Entity),
    Tag(Entity),
    Despawn(Entity),
}

impl Change {
    pub fn pick(entity: Entity, link: Entity, value: u64) -> Option<Self> {
        let column = (value / 32 % 3) as usize;
        Some(match value % 32 {
            0 | 1 => Self::Spawn { link: entity, column, value },
            2 => Self::Insert { entity, column, value },
            3 => Self::Insert { entity: link, column, value },
            4 => Self::Remove { entity, column },
            5 => Self::Tag(entity),
            6 => Self::Despawn(link),
            7 => Self::LinkToItself(entity),
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub struct System {
    pub kind: Kind,
    /// It reads the next column.
    pub writes: usize,
    pub salt: u64,
    /// The systems that it is ordered after, by number.
    pub after: Vec<usize>,
}

/// Systems that are added as one tuple.
#[derive(Debug)]
pub struct Group {
    pub systems: Range<usize>,
    pub is_chained: bool,
    /// Whether they run only if [`is_lucky`].
    pub is_guarded: bool,
}

pub fn is_lucky(total: &Total) -> bool {
    !total.0.is_multiple_of(3)
}

#[derive(Debug)]
pub struct Program {
    pub seed: u64,
    pub systems: Vec<System>,
    pub groups: Vec<Group>,
    /// The column whose marks are compared. The others are watched only if a system asks.
    pub audited: usize,
    rows: usize,
}

impl Program {
    pub fn random(seed: u64, rows: Range<usize>) -> Self {
        let mut random = Rng::with_seed(seed);
        let (mut systems, mut groups) = (Vec::new(), Vec::new());
        for _ in 0..random.usize(3..7) {
            let start = systems.len();
            for _ in 0..random.usize(1..5) {
                let kinds = if random.u8(..4) == 0 { &WHOLE[..] } else { &OF_ONE_ENTITY[..] };
                let kind = *random.choice(kinds).unwrap();
                systems.push(System { kind, writes: random.usize(..3), salt: random.u64(..), after: Vec::new() });
            }
            let (is_chained, is_guarded) = (random.u8(..4) == 0, random.u8(..5) == 0);
            groups.push(Group { systems: start..systems.len(), is_chained, is_guarded });
        }

        // Orders follow a shuffle of the groups, so they can point backwards and still make no cycle.
        let mut ranked: Vec<&Group> = groups.iter().collect();
        random.shuffle(&mut ranked);
        for pair in ranked.windows(2) {
            if random.bool() {
                let (earlier, later) = (random.usize(pair[0].systems.clone()), random.usize(pair[1].systems.clone()));
                systems[later].after.push(earlier);
            }
        }
        Self { seed, systems, groups, audited: random.usize(..3), rows: random.usize(rows) }
    }

    /// Half of the entities share one table, and the rest are scattered over others.
    pub fn world(&self) -> World {
        let (mut world, mut random) = (World::new(), Rng::with_seed(self.seed));
        world.insert_resource(Total(self.seed));
        let entities = world.spawn_batch((0..self.rows).map(|_| ()));
        for &entity in &entities {
            let link = Link(*random.choice(&entities).unwrap());
            let values = (First::new(random.u64(..)), Second::new(random.u64(..)), Sparse::new(random.u64(..)));
            match random.u8(..8) {
                0 => world.insert(entity, (link, values.0, values.1)),
                1 => world.insert(entity, (link, values.2, Tag)),
                2 => world.insert(entity, (link, values, Tag)),
                _ if self.rows < 1000 => world.insert(entity, (link, values, Ballast([0; _]))),
                _ => world.insert(entity, (link, values)),
            }
            .unwrap();
            // Stretches in which all, half and hardly any of the entities hold the sparse component.
            if random.u8(..100) < [0, 50, 99][(entity.index() as usize / 700 + self.seed as usize) % 3] {
                world.remove::<Sparse>(entity).unwrap();
            }
        }
        world
    }
}

/// An entity with its link, its tag and its values.
pub type Row = (Entity, Entity, bool, [Option<u64>; 3]);

/// The total, and the rows in order.
pub type Contents = (u64, Vec<Row>);

pub fn contents(world: &World) -> Contents {
    let rows = world.query::<(Entity, &Link, Has<Tag>, Option<&First>, Option<&Second>, Option<&Sparse>)>();
    let rows = rows.iter().map(|(entity, link, is_tagged, first, second, third)| {
        (entity, link.0, is_tagged, [first.map(|v| v.0), second.map(|v| v.0), third.map(|v| v.0)])
    });
    (world.resource::<Total>().0, rows.collect())
}

/// What happened to the audited column in one run, and the events of that run.
#[derive(PartialEq)]
pub struct Audit {
    pub added: Vec<Entity>,
    pub changed: Vec<Entity>,
    pub removed: Vec<Entity>,
    pub notes: Vec<Note>,
}

pub struct Outcome {
    pub contents: Contents,
    pub audit: Audit,
}
