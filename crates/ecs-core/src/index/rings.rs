//! `Index`: maps each value of one component to the entities that hold it.
//!
//! The holders of one value form a *ring*, a circular doubly linked list by entity slot. An open-addressed hash table
//! finds the first holder of each ring. Both lie in copy-on-write pages and store no component values, so a write after
//! a snapshot copies a few pages and runs no user code.

use crate::component::{Indexing, RelationMethods};
use crate::entity::Entity;
use crate::storage::{ComponentId, PagedArray, Storage};
use crate::value::Values;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::hash::BuildHasher;
use core::iter;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

/// `Index::mask` of the smallest hash table.
const MIN_MASK: u32 = 7;

/// A holder's links in its ring, as entity slots. `hash == 0` means that the entity is in no ring.
#[derive(Clone, Copy, Default)]
struct RingNode {
    previous: u32,
    next: u32,
    hash: u32,
}

/// The hash of a value, and the slot of its first holder. `hash == 0` means that the bucket is empty.
#[derive(Clone, Copy, Default)]
struct Bucket {
    hash: u32,
    first: u32,
}

/// The result of looking a value up: its hash, and the slot of its first holder, if any.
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
    /// By entity slot.
    nodes: PagedArray<RingNode>,
    /// Uses linear probing. At most half full, and at least a sixteenth full unless `mask == MIN_MASK`.
    buckets: PagedArray<Bucket>,
    /// The number of buckets, a power of two, minus one.
    mask: u32,
    ring_count: u32,
}

impl Index {
    pub(super) fn new(component: ComponentId, indexing: Indexing) -> Self {
        let (nodes, buckets) = Default::default();
        Self {
            component,
            indexing,
            hasher: DefaultHashBuilder::default(),
            nodes,
            buckets,
            mask: MIN_MASK,
            ring_count: 0,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ring_count == 0
    }

    pub fn relation(&self) -> Option<RelationMethods> {
        match self.indexing {
            Indexing::ByTarget(relation) => Some(relation),
            Indexing::ByValue { .. } => None,
        }
    }

    /// The consecutive occupied buckets from position `hash & self.mask` on, with their positions.
    fn cluster(&self, hash: u32) -> impl Iterator<Item = (u32, Bucket)> {
        let positions = iter::successors(Some(hash & self.mask), |position| Some(position.wrapping_add(1) & self.mask));
        positions.map(|position| (position, self.buckets.get(position))).take_while(|(_, bucket)| bucket.hash != 0)
    }

    fn search(&self, storage: &Storage, hash: u64, is_wanted: impl Fn(Values<'_>) -> bool) -> Probe {
        let hash = ((hash >> 32) as u32).max(1);
        let holds_value =
            |first: &u32| storage.value(storage.ids().occupant(*first), self.component).is_some_and(&is_wanted);
        let candidates = self.cluster(hash).filter(|(_, bucket)| bucket.hash == hash);
        Probe { hash, first: candidates.map(|(_, bucket)| bucket.first).find(holds_value) }
    }

    /// Looks `value` up. May run the user's `Hash` and `Eq`, so a structural change probes before it alters anything.
    pub fn probe(&self, storage: &Storage, value: Values<'_>) -> Probe {
        match self.indexing {
            Indexing::ByValue { hash, equal } => {
                self.search(storage, hash(value, &self.hasher), |held| equal(held, value))
            }
            Indexing::ByTarget(relation) => self.probe_target(storage, (relation.target)(value)),
        }
    }

    /// Probes the values that `holders` are about to get, none of which is in this index yet. Passing the results to
    /// `link` in the same order puts equal values in one ring, and runs no user code.
    pub fn probe_new<'a>(
        &self,
        storage: &Storage,
        holders: impl Iterator<Item = (Entity, Values<'a>)>,
    ) -> impl Iterator<Item = (Entity, Probe)> {
        let mut new_rings = HashTable::<(Probe, Values<'a>)>::new();
        let spread = |probe: &Probe| u64::from(probe.hash) << 32 | u64::from(probe.hash);
        holders.map(move |(entity, value)| {
            let probe = self.probe(storage, value);
            if probe.first.is_some() {
                return (entity, probe);
            }
            let is_same = |(ring, held): &(Probe, Values<'_>)| ring.hash == probe.hash && self.are_equal(*held, value);
            if let Some(&(ring, _)) = new_rings.find(spread(&probe), is_same) {
                return (entity, ring);
            }
            let ring = Probe { first: Some(entity.index()), ..probe };
            new_rings.insert_unique(spread(&probe), (ring, value), |(ring, _)| spread(ring));
            (entity, probe)
        })
    }

    fn are_equal(&self, first: Values<'_>, second: Values<'_>) -> bool {
        match self.indexing {
            Indexing::ByValue { equal, .. } => equal(first, second),
            Indexing::ByTarget(relation) => (relation.target)(first) == (relation.target)(second),
        }
    }

    pub fn probe_target(&self, storage: &Storage, target: Entity) -> Probe {
        let points_at_target =
            |held: Values<'_>| self.relation().is_some_and(|relation| (relation.target)(held) == target);
        self.search(storage, self.hasher.hash_one(target), points_at_target)
    }

    /// The position of the bucket whose ring starts at `slot`, or `None` if `slot` is not a first holder.
    fn bucket_of(&self, slot: u32) -> Option<u32> {
        self.cluster(self.nodes.get(slot).hash).find(|(_, bucket)| bucket.first == slot).map(|(position, _)| position)
    }

    pub fn is_linked(&self, entity: Entity) -> bool {
        self.nodes.get(entity.index()).hash != 0
    }

    /// Makes `entity` the last holder of the probed value, leaving any ring that it was in.
    pub fn link(&mut self, entity: Entity, Probe { hash, mut first }: Probe) {
        let slot = entity.index();
        if first == Some(slot) {
            first = Some(self.nodes.get(slot).next).filter(|&next| next != slot);
        }
        self.unlink(entity);
        let next = first.unwrap_or(slot);
        let previous = first.map_or(slot, |first| self.nodes.get(first).previous);
        *self.nodes.get_mut(slot) = RingNode { previous, next, hash };
        self.nodes.get_mut(previous).next = slot;
        self.nodes.get_mut(next).previous = slot;
        if first.is_none() {
            if self.ring_count > self.mask / 2 && self.mask < u32::MAX {
                self.resize(self.mask * 2 + 1);
            }
            self.ring_count += 1;
            self.insert_bucket(Bucket { hash, first: slot });
        }
    }

    pub fn unlink(&mut self, entity: Entity) {
        let slot = entity.index();
        let RingNode { previous, next, hash } = self.nodes.get(slot);
        if hash == 0 {
            return;
        }
        match self.bucket_of(slot) {
            Some(position) if next == slot => self.remove_bucket(position),
            Some(position) => self.buckets.get_mut(position).first = next,
            None => {}
        }
        self.nodes.get_mut(previous).next = next;
        self.nodes.get_mut(next).previous = previous;
        *self.nodes.get_mut(slot) = RingNode::default();
    }

    fn insert_bucket(&mut self, bucket: Bucket) {
        let taken = self.cluster(bucket.hash).count() as u32;
        *self.buckets.get_mut(bucket.hash.wrapping_add(taken) & self.mask) = bucket;
    }

    /// Empties the bucket at `gap` by backward-shift deletion, so no tombstones are needed.
    fn remove_bucket(&mut self, mut gap: u32) {
        self.ring_count -= 1;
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
        if self.ring_count <= self.mask / 16 && self.mask > MIN_MASK {
            self.resize(self.mask / 2);
        }
    }

    fn resize(&mut self, mask: u32) {
        let (old, positions) = (core::mem::take(&mut self.buckets), 0..=self.mask);
        self.mask = mask;
        positions
            .map(|position| old.get(position))
            .filter(|bucket| bucket.hash != 0)
            .for_each(|bucket| self.insert_bucket(bucket));
    }

    pub fn holders<'w>(&'w self, storage: &'w Storage, probe: Probe) -> Holders<'w> {
        Holders(probe.first.map(|first| Ring { index: self, storage, first, next: first }))
    }

    /// The holder after `entity`, unless it is the last of its value.
    pub fn next_holder(&self, storage: &Storage, entity: Entity) -> Option<Entity> {
        let next = self.nodes.get(entity.index()).next;
        (self.is_linked(entity) && self.bucket_of(next).is_none()).then(|| storage.ids().occupant(next))
    }

    /// Sorts `items` so that items whose `holder`s have the same value come in insertion order. Walks only the part of
    /// each ring that the items span.
    pub fn sort_by_insertion<T>(&self, items: &mut Vec<T>, holder: impl Fn(&T) -> Entity) {
        let slots: Vec<u32> = items.iter().map(|item| holder(item).index()).collect();
        let mut unsorted: HashMap<u32, T> = slots.iter().copied().zip(items.drain(..)).collect();
        let mut left_by_hash = HashMap::<u32, usize>::new();
        slots.iter().for_each(|&slot| *left_by_hash.entry(self.nodes.get(slot).hash).or_default() += 1);
        let is_first = |slot: &u32| self.bucket_of(*slot).is_some();
        for slot in slots {
            let Some(item) = unsorted.remove(&slot) else { continue };
            let wanted = left_by_hash.get_mut(&self.nodes.get(slot).hash).expect("every slot was counted");
            let (mut ring, mut earlier, mut later) = (VecDeque::from([item]), Some(slot), Some(slot));
            while ring.len() < *wanted && (earlier.is_some() || later.is_some()) {
                earlier = earlier.filter(|slot| !is_first(slot)).map(|slot| self.nodes.get(slot).previous);
                later = later.map(|slot| self.nodes.get(slot).next).filter(|slot| !is_first(slot));
                earlier.and_then(|slot| unsorted.remove(&slot)).into_iter().for_each(|item| ring.push_front(item));
                ring.extend(later.and_then(|slot| unsorted.remove(&slot)));
            }
            *wanted -= ring.len();
            items.extend(ring);
        }
    }

    /// Frees the pages of nodes that no holder is in.
    pub(super) fn shrink_to_fit(&mut self) {
        let old = core::mem::take(&mut self.nodes);
        (0..old.len())
            .filter(|&slot| old.get(slot).hash != 0)
            .for_each(|slot| *self.nodes.get_mut(slot) = old.get(slot));
    }

    /// Every holder: ring by ring, ordered by the slots of their first holders.
    #[inline]
    pub fn all_holders(&self, storage: &Storage) -> Vec<Entity> {
        let buckets = (0..=self.mask).map(|position| self.buckets.get(position));
        let mut rings: Vec<_> = buckets.filter(|bucket| bucket.hash != 0).collect();
        rings.sort_unstable_by_key(|ring| ring.first);
        rings
            .iter()
            .flat_map(|ring| self.holders(storage, Probe { hash: ring.hash, first: Some(ring.first) }))
            .collect()
    }

    pub fn bytes(&self) -> usize {
        self.nodes.bytes() + self.buckets.bytes()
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
        let next = ring.index.nodes.get(ring.next).next;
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
