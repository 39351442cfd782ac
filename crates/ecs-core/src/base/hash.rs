//! The hashing that the parts of a fingerprint share. The results are the same on every platform.

/// Both halves of the product, so that each bit of the result depends on every bit of `a` and `b`. Neither may be
/// likely to be 0.
#[inline(always)]
pub fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// A hash of a position and of what is there. Such hashes can be added up, and a sum updated term by term.
#[inline(always)]
pub fn hash_pair(position: u64, value: u64) -> u64 {
    fold(fold(value ^ 0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15), position ^ 0xc0ac_29b7_c97c_50dd)
}

/// The hash of a list, which can be put together from the hashes of its pieces, wherever those are cut.
#[derive(Clone, Copy)]
pub(crate) struct ListHash {
    /// The sum of each item's hash times `BASE` to the power of its position.
    pub sum: u64,
    /// `BASE` to the power of the length.
    factor: u64,
}

impl ListHash {
    const BASE: u64 = 0xd134_2543_de82_ef95;
    pub const EMPTY: Self = Self { sum: 0, factor: 1 };

    #[inline]
    pub fn of(items: impl Iterator<Item = u64>) -> Self {
        items.fold(Self::EMPTY, |list, item| list.then(Self { sum: hash_pair(0, item), factor: Self::BASE }))
    }

    /// The list of `len` items whose hash has this `sum`.
    #[inline]
    pub fn from_sum(sum: u64, len: usize) -> Self {
        Self { sum, factor: Self::BASE.wrapping_pow(len as u32) }
    }

    #[inline]
    pub fn then(self, next: Self) -> Self {
        let sum = self.sum.wrapping_add(next.sum.wrapping_mul(self.factor));
        Self { sum, factor: self.factor.wrapping_mul(next.factor) }
    }
}
