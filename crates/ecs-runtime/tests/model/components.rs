//! One component of each sort that the world treats differently. The model sees each value as a `u64`.

use ecs_runtime::prelude::*;
use ecs_runtime::{Link, Name};
use serde::{Deserialize, Serialize};
use std::alloc::Layout;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Number,
    Counted,
    Wide,
    Tag,
    Hull,
    Ship,
    Bomb,
    Team,
    Likes,
    OwnedBy,
    ChildOf,
    Disabled,
    Keyed,
    Bytes,
    Link,
    Burn,
    Stun,
    Follows,
    Name,
    Fleeting,
}

impl Kind {
    pub const ALL: [Self; 20] = {
        use Kind::*;
        [
            Number, Counted, Wide, Tag, Hull, Ship, Bomb, Team, Likes, OwnedBy, ChildOf, Disabled, Keyed, Bytes, Link,
            Burn, Stun, Follows, Name, Fleeting,
        ]
    };
    pub const INDEXED: [Self; 6] = [Self::Name, Self::Team, Self::Likes, Self::OwnedBy, Self::ChildOf, Self::Follows];

    pub fn is_relation(self) -> bool {
        matches!(self, Self::Likes | Self::Follows) || self.cascades()
    }

    pub fn cascades(self) -> bool {
        matches!(self, Self::OwnedBy | Self::ChildOf)
    }

    /// All that it requires, directly or not.
    pub fn requirements(self) -> &'static [(Self, u64)] {
        match self {
            Self::Hull => &[(Self::Number, 7)],
            Self::Ship => &[(Self::Hull, 0), (Self::Team, 0), (Self::Number, 7)],
            Self::Stun => &[(Self::Burn, 3), (Self::Hull, 0), (Self::Number, 7)],
            _ => &[],
        }
    }

    /// The value that an edit with this number and target gives it.
    pub fn value(self, number: u32, target: Entity) -> u64 {
        match self {
            Self::Number | Self::Counted | Self::Wide | Self::Keyed | Self::Burn => number.into(),
            Self::Bytes => (number % (1 << 24)).into(),
            Self::Team | Self::Name => (number % 4).into(),
            Self::Fleeting => u64::from(number) % PHASES,
            Self::Tag | Self::Hull | Self::Ship | Self::Disabled | Self::Stun => 0,
            Self::Bomb | Self::Likes | Self::OwnedBy | Self::ChildOf | Self::Follows => target.to_bits(),
            Self::Link => unreachable!("no bundle has it"),
        }
    }

    pub fn read(self, world: &World, entity: Entity) -> Option<u64> {
        match self {
            Self::Number => world.get(entity).map(Number::value),
            Self::Counted => world.get(entity).map(Counted::value),
            Self::Wide => world.get(entity).map(Wide::value),
            Self::Tag => world.get(entity).map(Tag::value),
            Self::Hull => world.get(entity).map(Hull::value),
            Self::Ship => world.get(entity).map(Ship::value),
            Self::Bomb => world.get(entity).map(Bomb::value),
            Self::Team => world.get(entity).map(Team::value),
            Self::Likes => world.get(entity).map(Likes::value),
            Self::OwnedBy => world.get(entity).map(OwnedBy::value),
            Self::ChildOf => world.get(entity).map(ChildOf::value),
            Self::Disabled => world.get(entity).map(Disabled::value),
            Self::Burn => world.get(entity).map(Burn::value),
            Self::Stun => world.get(entity).map(Stun::value),
            Self::Follows => world.get(entity).map(Follows::value),
            Self::Name => world.get::<Name>(entity).map(Part::value),
            Self::Fleeting => world.get(entity).map(Fleeting::value),
            Self::Keyed => world.get_by_key(entity, &KEYED).map(Counted::value),
            Self::Bytes => world.get_bytes(entity, &BYTES).map(|b| u32::from_le_bytes([b[0], b[1], b[2], 0]).into()),
            Self::Link => world.get(entity).map(|link: &Link| link_value([link.from(), link.to()])),
        }
    }

    /// `value` as a clone has it, given the copy of each entity.
    pub fn mapped(self, value: u64, copy_of: impl Fn(Entity) -> Entity) -> u64 {
        match self {
            Self::Link => link_value(link_ends(value).map(copy_of)),
            _ if self == Self::Bomb || self.is_relation() => copy_of(entity(value)).to_bits(),
            _ => value,
        }
    }
}

/// A component that is a Rust type.
pub trait Part: Component + Clone {
    const KIND: Kind;
    fn new(value: u64) -> Self;
    fn value(&self) -> u64;
}

macro_rules! parts {
    ($($name:ident: $new:expr, $value:expr;)*) => {$(
        impl Part for $name {
            const KIND: Kind = Kind::$name;
            fn new(value: u64) -> Self {
                ($new)(value)
            }
            fn value(&self) -> u64 {
                ($value)(self)
            }
        }
    )*};
}

parts! {
    Number: Self, |this: &Self| this.0;
    Counted: Self::from, |this: &Self| *this.0;
    Wide: Self::from, |this: &Self| this.checked();
    Tag: |_| Self, |_| 0;
    Hull: |_| Self, |_| 0;
    Ship: |_| Self, |_| 0;
    Disabled: |_| Self, |_| 0;
    Team: Self, |this: &Self| this.0;
    Bomb: |bits| Self(entity(bits)), |this: &Self| this.0.to_bits();
    Likes: |bits| Self(entity(bits)), |this: &Self| this.0.to_bits();
    OwnedBy: |bits| Self(entity(bits)), |this: &Self| this.0.to_bits();
    ChildOf: |bits| Self(entity(bits)), |this: &Self| this.0.to_bits();
    Burn: |value| Self(Counted::from(value)), |this: &Self| *this.0.0;
    Stun: |_| Self, |_| 0;
    Follows: |bits| Self(entity(bits)), |this: &Self| this.0.to_bits();
    Name: |value: u64| Self::from(value.to_string()), |this: &Self| this.parse().unwrap();
    Fleeting: |value| DespawnOnExit(Phase(value)), |this: &Self| this.0.0;
}

/// A state, from 0 to below `PHASES`.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phase(pub u64);
pub const PHASES: u64 = 3;
pub type Fleeting = DespawnOnExit<Phase>;

/// A hash of the calls of start-up, enter and exit systems and of observers, in order.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal(pub u64);

impl Journal {
    pub fn note(&mut self, what: u64, value: u64) {
        self.0 = (self.0 ^ what ^ value.rotate_left(8)).wrapping_mul(0x100_0000_01b3);
    }
}

pub fn entity(bits: u64) -> Entity {
    Entity::from_bits(bits).unwrap()
}

/// Packs the index and the generation of each end into 16 bits.
pub fn link_value(ends: [Entity; 2]) -> u64 {
    let numbers = ends.into_iter().flat_map(|end| [end.generation(), end.index()]);
    numbers.fold(0, |value, number| value << 16 | u64::from(u16::try_from(number).unwrap()))
}

pub fn link_ends(value: u64) -> [Entity; 2] {
    [value >> 32, value].map(|end| entity((end >> 16 & 0xFFFF) << 32 | end & 0xFFFF))
}

#[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
pub struct Number(pub u64);

/// With hooks on, gaining it sets `Number` to 1.
#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Tag;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[require(Number = { may_panic(); Number(7) })]
pub struct Hull;

#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Hull, Team = Team(0))]
pub struct Ship;

/// With hooks on, losing it despawns the entity that it names. It is no relation, so that one may be dead.
#[derive(Component, Clone)]
#[cfg_attr(feature = "save", derive(Serialize, Deserialize))]
pub struct Bomb(#[entities] pub Entity);

#[derive(Component, Clone, Eq, Serialize, Deserialize)]
#[component(indexed)]
pub struct Team(pub u64);

impl PartialEq for Team {
    fn eq(&self, other: &Self) -> bool {
        may_panic();
        self.0 == other.0
    }
}

impl Hash for Team {
    fn hash<H: Hasher>(&self, state: &mut H) {
        may_panic();
        self.0.hash(state);
    }
}

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(Serialize, Deserialize))]
#[component(relation)]
pub struct Likes(pub Entity);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(Serialize, Deserialize))]
#[component(relation, cascade)]
pub struct OwnedBy(pub Entity);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
pub struct Burn(pub Counted);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
#[require(Burn = Burn::new(3), Hull)]
pub struct Stun;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(Serialize, Deserialize))]
#[component(relation, sparse)]
pub struct Follows(pub Entity);

/// The twin never has it, and it is no part of the model, since it must change nothing else.
#[derive(Component)]
#[component(transient)]
pub struct Picked(pub Box<Entity>);

pub const KEYED: ComponentKey<Counted> = ComponentKey::new("keyed");
pub static BYTES: LazyLock<BytesKey> = LazyLock::new(|| BytesKey::new("bytes", Layout::new::<[u8; 3]>()));

#[derive(Resource, Clone, Serialize, Deserialize)]
pub struct Score(pub u64);

/// The sum of [`Moment::token`] over every call of a hook, which doesn't depend on their order.
#[derive(Resource, Clone, Serialize, Deserialize)]
pub struct HookSum(pub u64);

#[derive(Clone, Copy)]
pub enum Moment {
    Add,
    Insert,
    Replace,
    Remove,
}

impl Moment {
    /// The components whose hooks count towards [`HookSum`].
    pub const HOOKED: [Kind; 5] = [Kind::Number, Kind::Wide, Kind::Team, Kind::Likes, Kind::Burn];

    pub fn token(self, entity: Entity, kind: Kind, value: u64) -> u64 {
        let mix = |hash: u64, word: u64| fastrand::Rng::with_seed(hash ^ word).u64(..);
        [self as u64, entity.to_bits(), kind as u64, value].into_iter().fold(0, mix)
    }
}

/// An event that can't be cloned.
#[derive(Serialize, Deserialize)]
pub struct Ping(pub u64);

/// How many more calls of `may_panic` pass before one panics. Below 0, all do.
static FUSE: AtomicIsize = AtomicIsize::new(-1);

/// Every kind of user code calls this: `clone`, `drop`, `Hash`, `Eq`, required values, hooks and systems.
pub fn may_panic() {
    if FUSE.fetch_sub(1, Relaxed) == 0 {
        resume_unwind(Box::new(Injected));
    }
}

struct Injected;

/// Runs `work` with a panic after `calls` calls of user code, and returns whether it came to that.
pub fn panics_after(calls: isize, work: impl FnOnce()) -> bool {
    FUSE.store(calls, Relaxed);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let has_panicked = FUSE.swap(-1, Relaxed) < 0;
    assert_eq!(outcome.err().map(|payload| payload.is::<Injected>()), has_panicked.then_some(true));
    has_panicked
}

static COUNTED_ALIVE: AtomicIsize = AtomicIsize::new(0);

pub fn counted_alive() -> isize {
    COUNTED_ALIVE.load(Relaxed)
}

/// The box lets the allocator catch a second drop, or a read after the first.
#[derive(Component, Serialize, Deserialize)]
#[serde(from = "u64", into = "u64")]
pub struct Counted(pub Box<u64>);

impl From<u64> for Counted {
    fn from(value: u64) -> Self {
        COUNTED_ALIVE.fetch_add(1, Relaxed);
        Self(Box::new(value))
    }
}

impl From<Counted> for u64 {
    fn from(counted: Counted) -> Self {
        *counted.0
    }
}

impl Clone for Counted {
    fn clone(&self) -> Self {
        may_panic();
        Self::from(*self.0)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        COUNTED_ALIVE.fetch_sub(1, Relaxed);
        may_panic();
    }
}

const WIDE_WORDS: usize = 2_049;

/// Just over 16 KiB, so that a chunk holds eight rows. It has its value at both ends.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[serde(from = "u64", into = "u64")]
pub struct Wide([u64; WIDE_WORDS]);

impl Wide {
    pub fn set(&mut self, value: u64) {
        (self.0[0], self.0[WIDE_WORDS - 1]) = (value, value);
    }

    fn checked(&self) -> u64 {
        assert_eq!(self.0[0], self.0[WIDE_WORDS - 1], "a wide value was moved in part");
        self.0[0]
    }
}

impl From<u64> for Wide {
    fn from(value: u64) -> Self {
        let mut wide = Self([0; WIDE_WORDS]);
        wide.set(value);
        wide
    }
}

impl From<Wide> for u64 {
    fn from(wide: Wide) -> Self {
        wide.checked()
    }
}

#[cfg(feature = "save")]
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::new();
    registry.component::<Number>("number").component::<Counted>("counted").component::<Wide>("wide");
    registry.component::<Tag>("tag").component::<Hull>("hull").component::<Ship>("ship").component::<Bomb>("bomb");
    registry.component::<Team>("team").component::<Likes>("likes").component::<OwnedBy>("owned_by");
    registry.component::<Burn>("burn").component::<Stun>("stun").component::<Follows>("follows");
    registry.key(&KEYED).bytes_key(&BYTES).resource::<Score>("score").resource::<HookSum>("hook_sum");
    registry.state::<Phase>("phase").resource::<Journal>("journal");
    registry.event::<Ping>("ping").event::<crate::reactions::Strike>("strike");
    registry
});
