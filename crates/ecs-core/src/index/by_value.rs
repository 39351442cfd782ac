//! `ValueTable`: an open-addressed hash table from a value's hash to the slot of its first holder.

use crate::storage::PagedArray;
use core::iter;

/// `ValueTable::mask` of the smallest table.
const MIN_MASK: u32 = 7;

/// `hash == 0` means that the bucket is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Bucket {
    hash: u32,
    first: u32,
}

/// No hash is 0. Values that differ may have the same hash, so only the first holder identifies an entry.
#[derive(Clone)]
pub(super) struct ValueTable {
    /// Uses linear probing. At most half full, and at least a sixteenth full unless `mask == MIN_MASK`.
    pub buckets: PagedArray<Bucket>,
    /// The number of buckets, a power of two, minus one.
    pub mask: u32,
    pub len: u32,
}

impl ValueTable {
    pub fn new() -> Self {
        Self { buckets: PagedArray::default(), mask: MIN_MASK, len: 0 }
    }

    /// The consecutive occupied buckets from position `hash & self.mask` on, with their positions.
    fn cluster(&self, hash: u32) -> impl Iterator<Item = (u32, Bucket)> {
        let positions = iter::successors(Some(hash & self.mask), |position| Some(position.wrapping_add(1) & self.mask));
        positions.map(|position| (position, self.buckets.get(position))).take_while(|(_, bucket)| bucket.hash != 0)
    }

    /// The first holders of the values with `hash`.
    pub fn candidates(&self, hash: u32) -> impl Iterator<Item = u32> {
        self.cluster(hash).filter(move |(_, bucket)| bucket.hash == hash).map(|(_, bucket)| bucket.first)
    }

    pub fn insert(&mut self, hash: u32, first: u32) {
        if self.len > self.mask / 2 && self.mask < u32::MAX {
            self.resize(self.mask * 2 + 1);
        }
        self.len += 1;
        self.insert_bucket(Bucket { hash, first });
    }

    /// If `old` is a first holder, replaces it by `new`, or removes its entry if `new` is `None`.
    pub fn replace_first(&mut self, hash: u32, old: u32, new: Option<u32>) {
        let Some((position, _)) = self.cluster(hash).find(|(_, bucket)| bucket.first == old) else { return };
        match new {
            Some(new) => self.buckets.get_mut(position).first = new,
            None => self.remove_bucket(position),
        }
    }

    fn insert_bucket(&mut self, bucket: Bucket) {
        let taken = self.cluster(bucket.hash).count() as u32;
        *self.buckets.get_mut(bucket.hash.wrapping_add(taken) & self.mask) = bucket;
    }

    /// Empties the bucket at `gap` by backward-shift deletion, so no tombstones are needed.
    fn remove_bucket(&mut self, mut gap: u32) {
        self.len -= 1;
        let mut position = gap;
        loop {
            position = position.wrapping_add(1) & self.mask;
            let bucket = self.buckets.get(position);
            if bucket.hash == 0 {
                break;
            }
            if position.wrapping_sub(bucket.hash) & self.mask >= position.wrapping_sub(gap) & self.mask {
                *self.buckets.get_mut(gap) = bucket;
                gap = position;
            }
        }
        *self.buckets.get_mut(gap) = Bucket::default();
        if self.len <= self.mask / 16 && self.mask > MIN_MASK {
            self.resize(self.mask / 2);
        }
    }

    fn resize(&mut self, mask: u32) {
        let (old, positions) = (self.buckets.clone(), 0..=self.mask);
        self.buckets.clear();
        self.mask = mask;
        positions
            .map(|position| old.get(position))
            .filter(|bucket| bucket.hash != 0)
            .for_each(|bucket| self.insert_bucket(bucket));
    }

    /// Every first holder, in no fixed order.
    pub fn firsts(&self) -> impl Iterator<Item = u32> {
        let buckets = (0..=self.mask).map(|position| self.buckets.get(position));
        buckets.filter(|bucket| bucket.hash != 0).map(|bucket| bucket.first)
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.buckets.bytes()
    }
}
