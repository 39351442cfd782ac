//! `BitSet`: a growable set of node or step indexes, for the planner.

/// A set of small numbers.
#[derive(Clone, Default)]
pub struct BitSet(Vec<u64>);

impl BitSet {
    pub fn insert(&mut self, number: usize) {
        self.0.resize(self.0.len().max(number / 64 + 1), 0);
        self.0[number / 64] |= 1 << (number % 64);
    }

    /// Adds every number of `other`.
    pub fn add(&mut self, other: &BitSet) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }

    /// Removes every number of `other`.
    pub fn remove(&mut self, other: &BitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= !theirs);
    }

    /// If the set has `number`, adds every number of `others` and then removes `number`.
    pub fn replace(&mut self, number: usize, others: &BitSet) {
        let bit = 1 << (number % 64);
        if self.0.get(number / 64).is_some_and(|word| word & bit != 0) {
            self.add(others);
            self.0[number / 64] &= !bit;
        }
    }

    /// The numbers in ascending order.
    pub fn to_vec(&self) -> Vec<usize> {
        let (mut left, mut numbers) = (self.clone(), Vec::new());
        while let Some(number) = left.pop() {
            numbers.push(number);
        }
        numbers.reverse();
        numbers
    }

    /// Removes and returns the highest number.
    pub fn pop(&mut self) -> Option<usize> {
        while self.0.pop_if(|word| *word == 0).is_some() {}
        let bit = self.0.last()?.ilog2() as usize;
        *self.0.last_mut()? ^= 1 << bit;
        Some((self.0.len() - 1) * 64 + bit)
    }
}
