//! From a component's value to its holders.
//!
//! The holders of one value form a ring, and a hash table finds the first of each ring. Both lie in
//! shared pages and hold no values, so a write after a snapshot copies a few pages and runs no user code.

use crate::Entity;
use crate::component::{Indexing, RelationMethods};
use crate::storage::{ComponentId, Paged, Storage};
use crate::value::Values;
use alloc::vec::Vec;
use core::hash::BuildHasher;
use core::iter;
use hashbrown::DefaultHashBuilder;

/// A holder's place in its ring, by entity slot. A `hash` of 0 means that it is in none.
#[derive(Clone, Copy, Default)]
struct Link {
    previous: u32,
    next: u32,
    hash: u32,
}

/// A `hash` of 0 means that it is empty.
#[derive(Clone, Copy, Default)]
struct Bucket {
    hash: u32,
    first: u32,
}

/// Where a value belongs: its hash, and its first holder if it has any.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    hash: u32,
    first: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Index {
    pub component: ComponentId,
    indexing: Indexing,
    hasher: DefaultHashBuilder,
    links: Paged<Link>,
    /// Linear probing, at most half full.
    buckets: Paged<Bucket>,
    mask: u32,
    rings: u32,
}

impl Index {
    fn new(component: ComponentId, indexing: Indexing) -> Self {
        let (links, buckets) = Default::default();
        Self { component, indexing, hasher: DefaultHashBuilder::default(), links, buckets, mask: 7, rings: 0 }
    }

    pub fn relation(&self) -> Option<RelationMethods> {
        match self.indexing {
            Indexing::ByTarget(relation) => Some(relation),
            Indexing::ByValue { .. } => None,
        }
    }

    /// The occupied buckets from the home of `hash` on, with their places.
    fn cluster(&self, hash: u32) -> impl Iterator<Item = (u32, Bucket)> {
        let places = iter::successors(Some(hash & self.mask), |place| Some(place.wrapping_add(1) & self.mask));
        places.map(|place| (place, self.buckets.get(place))).take_while(|(_, bucket)| bucket.hash != 0)
    }

    fn search(&self, storage: &Storage, hash: u64, is_wanted: impl Fn(Values<'_>) -> bool) -> Probe {
        let hash = ((hash >> 32) as u32).max(1);
        let holds_it =
            |first: &u32| storage.value(storage.ids().occupant(*first), self.component).is_some_and(&is_wanted);
        let candidates = self.cluster(hash).filter(|(_, bucket)| bucket.hash == hash);
        Probe { hash, first: candidates.map(|(_, bucket)| bucket.first).find(holds_it) }
    }

    /// May run the user's `Hash` and `Eq`, so a change calls it before it alters anything.
    pub fn probe(&self, storage: &Storage, value: Values<'_>) -> Probe {
        match self.indexing {
            Indexing::ByValue { hash, equal } => {
                self.search(storage, hash(value, &self.hasher), |held| equal(held, value))
            }
            Indexing::ByTarget(relation) => self.probe_target(storage, (relation.target)(value)),
        }
    }

    pub fn probe_target(&self, storage: &Storage, target: Entity) -> Probe {
        let points_there = |held: Values<'_>| self.relation().is_some_and(|relation| (relation.target)(held) == target);
        self.search(storage, self.hasher.hash_one(target), points_there)
    }

    /// The bucket of the ring that starts at `slot`.
    fn bucket_of(&self, slot: u32) -> Option<u32> {
        self.cluster(self.links.get(slot).hash).find(|(_, bucket)| bucket.first == slot).map(|(place, _)| place)
    }

    pub fn is_linked(&self, entity: Entity) -> bool {
        self.links.get(entity.index()).hash != 0
    }

    /// Makes `entity` the last holder of the probed value, leaving any ring that it was in.
    pub fn link(&mut self, entity: Entity, Probe { hash, mut first }: Probe) {
        let slot = entity.index();
        if first == Some(slot) {
            first = Some(self.links.get(slot).next).filter(|&next| next != slot);
        }
        self.unlink(entity);
        let next = first.unwrap_or(slot);
        let previous = first.map_or(slot, |first| self.links.get(first).previous);
        *self.links.get_mut(slot) = Link { previous, next, hash };
        self.links.get_mut(previous).next = slot;
        self.links.get_mut(next).previous = slot;
        if first.is_none() {
            if self.rings > self.mask / 2 && self.mask < u32::MAX {
                self.grow();
            }
            self.rings += 1;
            self.place(Bucket { hash, first: slot });
        }
    }

    pub fn unlink(&mut self, entity: Entity) {
        let slot = entity.index();
        let Link { previous, next, hash } = self.links.get(slot);
        if hash == 0 {
            return;
        }
        match self.bucket_of(slot) {
            Some(place) if next == slot => self.vacate(place),
            Some(place) => self.buckets.get_mut(place).first = next,
            None => {}
        }
        self.links.get_mut(previous).next = next;
        self.links.get_mut(next).previous = previous;
        *self.links.get_mut(slot) = Link::default();
    }

    fn place(&mut self, bucket: Bucket) {
        let taken = self.cluster(bucket.hash).count() as u32;
        *self.buckets.get_mut(bucket.hash.wrapping_add(taken) & self.mask) = bucket;
    }

    /// Closes the gap with later buckets that could have lain there, so no tombstones are needed.
    fn vacate(&mut self, mut gap: u32) {
        self.rings -= 1;
        let mut place = gap;
        loop {
            place = place.wrapping_add(1) & self.mask;
            let bucket = self.buckets.get(place);
            if bucket.hash == 0 {
                break;
            }
            if place.wrapping_sub(bucket.hash) & self.mask >= place.wrapping_sub(gap) & self.mask {
                *self.buckets.get_mut(gap) = bucket;
                gap = place;
            }
        }
        *self.buckets.get_mut(gap) = Bucket::default();
    }

    fn grow(&mut self) {
        let (old, places) = (core::mem::take(&mut self.buckets), 0..=self.mask);
        self.mask = self.mask * 2 + 1;
        places.map(|place| old.get(place)).filter(|bucket| bucket.hash != 0).for_each(|bucket| self.place(bucket));
    }

    pub fn holders<'w>(&'w self, storage: &'w Storage, probe: Probe) -> Holders<'w> {
        Holders(probe.first.map(|first| Ring { index: self, storage, first, next: first }))
    }

    /// The holder after `entity`, unless it is the last of its value.
    pub fn next_holder(&self, storage: &Storage, entity: Entity) -> Option<Entity> {
        let next = self.links.get(entity.index()).next;
        (self.is_linked(entity) && self.bucket_of(next).is_none()).then(|| storage.ids().occupant(next))
    }

    /// Every holder: ring by ring, ordered by the slots of their first holders.
    #[inline]
    pub fn all_holders(&self, storage: &Storage) -> Vec<Entity> {
        let buckets = (0..=self.mask).map(|place| self.buckets.get(place));
        let mut rings: Vec<_> = buckets.filter(|bucket| bucket.hash != 0).collect();
        rings.sort_unstable_by_key(|ring| ring.first);
        rings
            .iter()
            .flat_map(|ring| self.holders(storage, Probe { hash: ring.hash, first: Some(ring.first) }))
            .collect()
    }

    pub fn bytes(&self) -> usize {
        self.links.bytes() + self.buckets.bytes()
    }
}

#[derive(Clone, Copy)]
struct Ring<'w> {
    index: &'w Index,
    storage: &'w Storage,
    first: u32,
    next: u32,
}

/// The entities that hold one value of an indexed component, in insertion order.
#[derive(Clone, Default)]
#[must_use = "iterators do nothing until they are consumed"]
pub struct Holders<'w>(Option<Ring<'w>>);

impl Iterator for Holders<'_> {
    type Item = Entity;

    #[inline]
    fn next(&mut self) -> Option<Entity> {
        let ring = self.0?;
        let next = ring.index.links.get(ring.next).next;
        self.0 = (next != ring.first).then_some(Ring { next, ..ring });
        Some(ring.storage.ids().occupant(ring.next))
    }
}

impl iter::FusedIterator for Holders<'_> {}

impl core::fmt::Debug for Holders<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// A world's indexes, ordered by name, since cascades go through them in order.
#[derive(Clone, Default)]
pub(crate) struct Indexes(Vec<Index>);

impl Indexes {
    pub fn all(&self) -> &[Index] {
        &self.0
    }

    pub fn get(&self, component: ComponentId) -> Option<&Index> {
        self.0.iter().find(|index| index.component == component)
    }

    pub fn get_mut(&mut self, component: ComponentId) -> Option<&mut Index> {
        self.0.iter_mut().find(|index| index.component == component)
    }

    /// The index of `component`, made if need be, or `None` if it isn't indexed.
    pub fn open(&mut self, storage: &Storage, component: ComponentId) -> Option<&mut Index> {
        let registry = storage.registry();
        let indexing = registry.get(component).0.indexing?;
        if self.get(component).is_none() {
            let rank = |id: ComponentId| (registry.get(id).name(), registry.get(id).rust_type());
            let place = self.0.partition_point(|index| rank(index.component) < rank(component));
            self.0.insert(place, Index::new(component, indexing));
        }
        self.get_mut(component)
    }

    /// The relations that have holders.
    #[inline]
    pub fn relations(&self) -> impl Iterator<Item = (&Index, RelationMethods)> {
        self.0.iter().filter(|index| index.rings > 0).filter_map(|index| Some((index, index.relation()?)))
    }

    pub fn drop_empty(&mut self) {
        self.0.retain(|index| index.rings > 0);
    }
}
