//! `Index`: maps each value of one component, or each target of one relation, to the ring of its holders.

use super::by_target::TargetTable;
use super::by_value::ValueTable;
use crate::base::hash::hash_pair;
use crate::component::{Indexing, RelationMethods, ValueMethods};
use crate::entity::Entity;
use crate::storage::{ArraySums, ComponentId, Ids, PagedArray, Storage};
use crate::value::Values;
use alloc::vec::Vec;
use core::iter;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

/// A holder's neighbours in its ring, as entity slots.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct RingNode {
    pub previous: u32,
    pub next: u32,
    /// The hash of the value, or `Entity::to_bits` of the target. 0 if the entity is in no ring.
    pub key: u64,
}

/// Where a value belongs in an index.
#[derive(Clone, Copy)]
pub(crate) enum Probe {
    /// The value's hash, and the slot of its first holder, if any.
    Value { hash: u32, first: Option<u32> },
    /// Comparing targets runs no user code, so `link` finds the ring itself.
    Target(Entity),
}

impl Probe {
    #[inline]
    pub fn target(self) -> Option<Entity> {
        if let Self::Target(target) = self { Some(target) } else { None }
    }
}

/// Finds the first holder of each ring.
#[derive(Clone)]
pub(super) enum Firsts {
    ByValue(ValueTable, ValueMethods, DefaultHashBuilder),
    ByTarget(TargetTable, RelationMethods),
}

#[derive(Clone)]
pub(crate) struct Index {
    pub component: ComponentId,
    /// By entity slot.
    pub(super) nodes: PagedArray<RingNode>,
    pub(super) firsts: Firsts,
    pub(super) holder_count: u32,
}

impl Index {
    pub(super) fn new(component: ComponentId, indexing: Indexing) -> Self {
        let firsts = match indexing {
            Indexing::ByValue(methods) => Firsts::ByValue(ValueTable::new(), methods, DefaultHashBuilder::default()),
            Indexing::ByTarget(relation) => Firsts::ByTarget(TargetTable::default(), relation),
        };
        Self { component, nodes: PagedArray::default(), firsts, holder_count: 0 }
    }

    /// A hash of the order within each ring, or 0 if there is none. `sums` are those of `nodes`: a holder becomes the
    /// first of its ring only by a write to its node.
    #[inline]
    pub fn hash(&self, sums: &mut ArraySums) -> u64 {
        sums.update(self.nodes.len(), |slot| match self.nodes.get(slot) {
            RingNode { key: 0, .. } => 0,
            RingNode { next, .. } => hash_pair(slot.into(), u64::from(next) << 1 | u64::from(self.is_first(slot))),
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.holder_count == 0
    }

    #[inline]
    pub fn relation(&self) -> Option<RelationMethods> {
        match self.firsts {
            Firsts::ByTarget(_, relation) => Some(relation),
            Firsts::ByValue(..) => None,
        }
    }

    /// Looks `value` up. May run the user's `Hash` and `Eq`, so a structural change probes before it alters anything.
    ///
    /// `leaving` is a holder that the same change takes out of its ring first, and so can't stand for the ring.
    #[inline]
    pub fn probe(&self, storage: &Storage, value: Values<'_>, leaving: Option<Entity>) -> Probe {
        match &self.firsts {
            Firsts::ByTarget(_, relation) => Probe::Target((relation.target)(value)),
            Firsts::ByValue(table, methods, hasher) => {
                let hash = (((methods.hash)(value, hasher) >> 32) as u32).max(1);
                let held_by = |slot: u32| storage.value(storage.ids().occupant(slot), self.component);
                let holds_value = |&slot: &u32| held_by(slot).is_some_and(|held| (methods.equal)(held, value));
                let mut first = table.candidates(hash).find(holds_value);
                if let Some(slot) = leaving.map(Entity::index).filter(|&slot| first == Some(slot)) {
                    first = Some(self.nodes.get(slot).next).filter(|&next| next != slot);
                }
                Probe::Value { hash, first }
            }
        }
    }

    /// Probes the values that `holders` are about to get. Of them only `leaving` may be in this index already. Passing
    /// the results to `link` in the same order puts equal values in one ring, and runs no user code.
    pub fn probe_many<'a>(
        &self,
        storage: &Storage,
        holders: impl Iterator<Item = (Entity, Values<'a>)>,
        leaving: Option<Entity>,
    ) -> impl Iterator<Item = (Entity, Probe)> {
        self.join_new_rings(holders.map(move |(entity, value)| (entity, value, self.probe(storage, value, leaving))))
    }

    /// Like `probe_many`, for a change that first takes all holders out of their rings but those that `stays` holds
    /// for.
    pub fn probe_after_leaving<'a>(
        &self,
        storage: &Storage,
        holders: impl Iterator<Item = (Entity, Values<'a>)>,
        stays: &dyn Fn(Entity) -> bool,
    ) -> impl Iterator<Item = (Entity, Probe)> {
        let mut new_firsts = HashMap::<u32, Option<u32>>::new();
        self.join_new_rings(holders.map(move |(entity, value)| match self.probe(storage, value, None) {
            Probe::Value { hash, first: Some(old) } => {
                let first_staying = || self.ring(storage, Some(old)).find(|&holder| stays(holder)).map(Entity::index);
                (entity, value, Probe::Value { hash, first: *new_firsts.entry(old).or_insert_with(first_staying) })
            }
            probe => (entity, value, probe),
        }))
    }

    /// Points the probes of equal values that have no ring at the first of those holders.
    fn join_new_rings<'a>(
        &self,
        probes: impl Iterator<Item = (Entity, Values<'a>, Probe)>,
    ) -> impl Iterator<Item = (Entity, Probe)> {
        let mut new_rings = HashTable::<(u32, u32, Values<'a>)>::new();
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        probes.map(move |(entity, value, probe)| match (probe, &self.firsts) {
            (Probe::Value { hash, first: None }, Firsts::ByValue(_, methods, _)) => {
                let is_same = |ring: &(u32, u32, Values<'_>)| ring.0 == hash && (methods.equal)(ring.2, value);
                let first = new_rings.find(spread(hash), is_same).map(|&(_, first, _)| first);
                if first.is_none() {
                    new_rings.insert_unique(spread(hash), (hash, entity.index(), value), |ring| spread(ring.0));
                }
                (entity, Probe::Value { hash, first })
            }
            (probe, _) => (entity, probe),
        })
    }

    /// The slot of the first holder of the probed value.
    #[inline(always)]
    pub fn first(&self, probe: Probe) -> Option<u32> {
        match (probe, &self.firsts) {
            (Probe::Value { first, .. }, _) => first,
            (Probe::Target(target), Firsts::ByTarget(table, _)) => table.first(target),
            (Probe::Target(_), Firsts::ByValue(..)) => None,
        }
    }

    /// Whether the holder in `slot` is the first of its ring.
    pub(super) fn is_first(&self, slot: u32) -> bool {
        let key = self.nodes.get(slot).key;
        match &self.firsts {
            Firsts::ByValue(table, ..) => table.candidates(key as u32).any(|first| first == slot),
            Firsts::ByTarget(table, _) => Entity::from_bits(key).and_then(|target| table.first(target)) == Some(slot),
        }
    }

    /// The slots of all first holders, sorted.
    #[inline]
    pub(super) fn sorted_firsts(&self) -> Vec<u32> {
        let mut firsts: Vec<u32> = match &self.firsts {
            Firsts::ByValue(table, ..) => table.firsts().collect(),
            Firsts::ByTarget(table, _) => table.firsts().collect(),
        };
        firsts.sort_unstable();
        firsts
    }

    pub fn is_linked(&self, entity: Entity) -> bool {
        self.nodes.get(entity.index()).key != 0
    }

    /// What the relation of `holder`, which is alive, points at.
    #[inline]
    pub fn target_of(&self, holder: Entity) -> Option<Entity> {
        Entity::from_bits(self.nodes.get(holder.index()).key)
    }

    /// Makes `entity` the last holder of the probed value, leaving any ring that it was in.
    pub fn link(&mut self, storage: &Storage, entity: Entity, probe: Probe) {
        self.unlink(entity);
        let (slot, first) = (entity.index(), self.first(probe));
        let key = match probe {
            Probe::Value { hash, .. } => hash.into(),
            Probe::Target(target) => target.to_bits(),
        };
        self.holder_count += 1;
        if let Some(next) = first {
            let previous = core::mem::replace(&mut self.nodes.get_mut(next).previous, slot);
            self.nodes.get_mut(previous).next = slot;
            *self.nodes.get_mut(slot) = RingNode { previous, next, key };
            return;
        }
        *self.nodes.get_mut(slot) = RingNode { previous: slot, next: slot, key };
        match (&mut self.firsts, probe) {
            (Firsts::ByValue(table, ..), Probe::Value { hash, .. }) => table.insert(hash, slot),
            (Firsts::ByTarget(table, _), Probe::Target(target)) => {
                table.insert(target, slot, storage.find(target).is_some());
            }
            _ => unreachable!("the probe came from this index"),
        }
    }

    #[inline]
    pub fn unlink(&mut self, entity: Entity) {
        let node = self.nodes.get(entity.index());
        if node.key != 0 {
            self.remove_node(entity.index(), node);
        }
    }

    fn remove_node(&mut self, slot: u32, RingNode { previous, next, key }: RingNode) {
        let successor = Some(next).filter(|&next| next != slot);
        match &mut self.firsts {
            Firsts::ByValue(table, ..) => table.replace_first(key as u32, slot, successor),
            Firsts::ByTarget(table, _) => {
                table.replace_first(Entity::from_bits(key).expect("the key is a target"), slot, successor);
            }
        }
        self.holder_count -= 1;
        self.nodes.get_mut(previous).next = next;
        self.nodes.get_mut(next).previous = previous;
        *self.nodes.get_mut(slot) = RingNode::default();
    }

    /// The slot after `slot` in its ring. After the last holder comes the first.
    #[inline(always)]
    pub fn next_slot(&self, slot: u32) -> u32 {
        self.nodes.get(slot).next
    }

    #[inline(always)]
    pub fn holders<'w>(&'w self, storage: &'w Storage, probe: Probe) -> Holders<'w> {
        self.ring(storage, self.first(probe))
    }

    #[inline(always)]
    pub(super) fn ring<'w>(&'w self, storage: &'w Storage, first: Option<u32>) -> Holders<'w> {
        Holders(first.map(|first| Ring { nodes: &self.nodes, ids: storage.ids(), first, next: first }))
    }

    /// The holder after `entity`, unless it is the last of its value.
    pub fn next_holder(&self, storage: &Storage, entity: Entity) -> Option<Entity> {
        let next = self.next_slot(entity.index());
        (self.is_linked(entity) && !self.is_first(next)).then(|| storage.ids().occupant(next))
    }

    #[inline]
    pub(super) fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        if let Firsts::ByTarget(table, _) = &mut self.firsts {
            table.shrink_to_fit();
        }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.nodes.bytes()
            + match &self.firsts {
                Firsts::ByValue(table, ..) => table.bytes(),
                Firsts::ByTarget(table, _) => table.bytes(),
            }
    }
}

#[derive(Clone, Copy)]
struct Ring<'w> {
    nodes: &'w PagedArray<RingNode>,
    ids: &'w Ids,
    first: u32,
    next: u32,
}

/// The entities that hold one value of an indexed component, in insertion order.
#[derive(Clone, Default)]
#[must_use = "iterators do nothing until they are consumed"]
pub struct Holders<'w>(Option<Ring<'w>>);

impl Iterator for Holders<'_> {
    type Item = Entity;

    #[inline(always)]
    fn next(&mut self) -> Option<Entity> {
        let ring = self.0?;
        let next = ring.nodes.get(ring.next).next;
        self.0 = (next != ring.first).then_some(Ring { next, ..ring });
        Some(ring.ids.occupant(ring.next))
    }
}

impl iter::FusedIterator for Holders<'_> {}

impl core::fmt::Debug for Holders<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
