//! The scenarios' random numbers. Users compare checksums between builds, so a seed's stream must never change.

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng as _;
use std::ops::Range;

/// PCG32, whose output is fixed by its reference vectors.
pub struct Rng(Pcg32);

impl Rng {
    /// The numbers of `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::new(seed, 0))
    }

    /// Any 64 bits.
    pub fn u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number in `range`, which must not be empty.
    pub fn within(&mut self, range: Range<u32>) -> u32 {
        range.start + ((u64::from(self.0.next_u32()) * u64::from(range.end - range.start)) >> 32) as u32
    }

    /// From 0 to just under 1. It is exact, and so the same on every platform.
    pub fn fraction(&mut self) -> f32 {
        (self.0.next_u32() >> 16) as f32 / 65_536.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_never_changes() {
        let mut rng = Rng::new(7);
        assert_eq!((rng.u64(), rng.within(10..1000), rng.fraction() * 65_536.0), (0x7fbb_cd3a_f239_3151, 641, 51658.0));
    }
}
