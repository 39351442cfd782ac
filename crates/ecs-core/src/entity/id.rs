//! `Entity`: a generational index.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::num::NonZeroU32;

/// The id of an entity: a slot, and how many times that slot has been used.
///
/// Along one history an id is never alive twice. It prints as `{index}v{generation}`, and parses from that.
///
/// ```
/// # use ecs_core::*;
/// let mut world = World::new();
/// let first = world.spawn(());
/// world.despawn(first).unwrap();
/// let second = world.spawn(());
/// assert_eq!((first.to_string(), second.to_string()), ("0v1".into(), "0v2".into()));
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Entity {
    index: u32,
    generation: NonZeroU32,
}

impl Entity {
    #[inline]
    pub(crate) const fn new(index: u32, generation: NonZeroU32) -> Self {
        Self { index, generation }
    }

    /// The slot. Slots are small and dense, because freed ones are reused first.
    #[inline]
    pub const fn index(self) -> u32 {
        self.index
    }

    /// Which use of the slot this is, counting from 1.
    #[inline]
    pub const fn generation(self) -> u32 {
        self.generation.get()
    }

    /// The generation in the high half and the index in the low half.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        (self.generation.get() as u64) << 32 | self.index as u64
    }

    /// The id that prints as `text`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (index, generation) = text.split_once('v')?;
        Some(Self::new(index.parse().ok()?, generation.parse().ok()?))
    }

    /// The inverse of [`to_bits`](Self::to_bits), or `None` for bits that no id has.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU32::new((bits >> 32) as u32) {
            Some(generation) => Some(Self { index: bits as u32, generation }),
            None => None,
        }
    }
}

/// By index, then by generation.
impl Ord for Entity {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_bits().rotate_left(32).cmp(&other.to_bits().rotate_left(32))
    }
}

impl PartialOrd for Entity {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Entity {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.to_bits());
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.index, self.generation)
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
