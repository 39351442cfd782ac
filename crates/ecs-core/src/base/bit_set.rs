//! `BitSet`: a set of small numbers, such as rows.

use alloc::vec::Vec;
use core::ops::Range;

const BITS: usize = u64::BITS as usize;

#[derive(Default)]
pub(crate) struct BitSet(Vec<u64>);

/// Each word that `range` reaches into, with the bits of `range` in it. `range` is not empty.
#[inline]
pub(crate) fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / BITS..range.end.div_ceil(BITS)).map(move |word| {
        let (before, after) = (range.start.saturating_sub(word * BITS), (word * BITS + BITS).saturating_sub(range.end));
        (word, u64::MAX << before & u64::MAX >> after)
    })
}

impl BitSet {
    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0.get(number / BITS).is_some_and(|word| word >> (number % BITS) & 1 == 1)
    }

    /// Returns whether `number` is new.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        if self.0.len() <= number / BITS {
            self.0.resize(number / BITS + 1, 0);
        }
        let (word, bit) = (&mut self.0[number / BITS], 1 << (number % BITS));
        core::mem::replace(word, *word | bit) & bit == 0
    }

    /// `range` is not empty.
    pub fn insert_all(&mut self, range: Range<usize>) {
        self.insert(range.end - 1);
        words(range).for_each(|(word, bits)| self.0[word] |= bits);
    }

    /// `number` was inserted.
    #[inline]
    pub fn remove(&mut self, number: usize) {
        self.0[number / BITS] &= !(1 << (number % BITS));
    }

    /// Keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    /// The first consecutive numbers of `range` that are not in the set.
    pub fn first_gap(&self, range: Range<usize>) -> Option<Range<usize>> {
        let find = |range: Range<usize>, flip: u64| {
            let wanted = |(word, bits): (usize, u64)| (word, (self.0.get(word).unwrap_or(&0) ^ flip) & bits);
            let (word, bits) = words(range).map(wanted).find(|&(_, bits)| bits != 0)?;
            Some(word * BITS + bits.trailing_zeros() as usize)
        };
        let start = if range.is_empty() { None } else { find(range.clone(), u64::MAX) }?;
        Some(start..find(start..range.end, 0).unwrap_or(range.end))
    }
}
