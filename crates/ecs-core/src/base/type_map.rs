use crate::base::panics::DeferredPanic;
use core::any::TypeId;
use core::hash::{BuildHasherDefault, Hash, Hasher};
use core::ops::{BitAnd, BitOr};

/// A map that uses the hash a `TypeId` already is, so a lookup by type hashes nothing at run time.
/// Its order must never reach a result or a message.
pub(crate) type TypeMap<V> = hashbrown::HashMap<TypeId, V, BuildHasherDefault<PassThrough>>;

/// Drops every value, even if some panic, which the map's own `drop` doesn't.
pub(crate) fn drop_values<V>(map: &mut TypeMap<V>) {
    DeferredPanic::defer(|panics| map.drain().for_each(|entry| panics.catch(|| drop(entry))));
}

#[inline]
pub(crate) fn type_hash(id: TypeId) -> u64 {
    let mut hasher = PassThrough::default();
    id.hash(&mut hasher);
    hasher.finish()
}

/// A set of types in one word, as a bit for each that its hash chooses.
#[derive(Clone, Copy, Default)]
pub(crate) struct TypeBits(pub u64);

impl TypeBits {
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

#[derive(Default)]
pub(crate) struct PassThrough(u64);

impl Hasher for PassThrough {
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
