//! `TypeMap` and `TypeBits`: a map and an approximate set, both keyed by `TypeId`.

use crate::base::panics::DeferredPanic;
use core::any::TypeId;
use core::hash::{BuildHasherDefault, Hash, Hasher};
use core::ops::{BitAnd, BitOr};

/// A map keyed by `TypeId`. A `TypeId` is already a hash, so a lookup hashes nothing at run time. The iteration order
/// must never affect a result or a message.
pub(crate) type TypeMap<V> = hashbrown::HashMap<TypeId, V, BuildHasherDefault<TypeIdHasher>>;

/// Drops every value of `map`, even if some `drop` panics. `HashMap`'s own `drop` would leak the rest.
pub(crate) fn drop_values<V>(map: &mut TypeMap<V>) {
    DeferredPanic::defer(|panics| map.drain().for_each(|entry| panics.catch(|| drop(entry))));
}

#[inline]
pub(crate) fn type_hash(id: TypeId) -> u64 {
    let mut hasher = TypeIdHasher::default();
    id.hash(&mut hasher);
    hasher.finish()
}

/// A one-word Bloom filter of types: each type sets the bit that its hash selects.
#[derive(Clone, Copy, Default)]
pub(crate) struct TypeBits(pub u64);

impl TypeBits {
    #[inline(always)]
    pub fn of(id: TypeId) -> Self {
        Self(1 << (type_hash(id) % u64::from(u64::BITS)))
    }

    /// False only if no type is in both.
    #[inline(always)]
    pub fn may_overlap(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitAnd for TypeBits {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for TypeBits {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Returns the hash that a `TypeId` writes, unchanged.
#[derive(Default)]
pub(crate) struct TypeIdHasher(u64);

impl Hasher for TypeIdHasher {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 ^= hash;
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| hash.rotate_left(8) ^ u64::from(byte));
    }
}
