//! `TargetTable`: maps each target of a relation to the slot of its first holder.

use crate::entity::Entity;
use crate::storage::PagedArray;
use alloc::collections::BTreeMap;

/// The generation of a target, or 0 if the entry is empty.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Entry {
    generation: u32,
    first: u32,
}

#[derive(Clone, Default)]
pub(super) struct TargetTable {
    /// By the target's slot.
    pub by_slot: PagedArray<Entry>,
    /// The targets that weren't alive when they got their first holder. Such an id may share its slot with a live
    /// target, or lie far beyond all slots. The world resolves these relations at once, so only hooks can see any,
    /// unless a `clone` panics meanwhile.
    pub dead: BTreeMap<Entity, u32>,
}

impl TargetTable {
    #[inline(always)]
    pub fn first(&self, target: Entity) -> Option<u32> {
        let entry = self.by_slot.get(target.index());
        if self.dead.is_empty() || entry.generation == target.generation() {
            (entry.generation == target.generation()).then_some(entry.first)
        } else {
            self.first_of_dead(target)
        }
    }

    #[cold]
    fn first_of_dead(&self, target: Entity) -> Option<u32> {
        self.dead.get(&target).copied()
    }

    /// Adds `target`, which has no entry.
    #[inline]
    pub fn insert(&mut self, target: Entity, first: u32, is_alive: bool) {
        if is_alive && self.by_slot.get(target.index()) == Entry::default() {
            *self.by_slot.get_mut(target.index()) = Entry { generation: target.generation(), first };
        } else {
            self.dead.insert(target, first);
        }
    }

    /// If `old` is the first holder of `target`, replaces it by `new`, or removes the entry if `new` is `None`.
    #[inline]
    pub fn replace_first(&mut self, target: Entity, old: u32, new: Option<u32>) {
        let generation = target.generation();
        if self.by_slot.get(target.index()) == (Entry { generation, first: old }) {
            *self.by_slot.get_mut(target.index()) =
                new.map_or_else(Entry::default, |first| Entry { generation, first });
        } else if self.first(target) == Some(old) {
            match new {
                Some(first) => self.dead.insert(target, first),
                None => self.dead.remove(&target),
            };
        }
    }

    /// Every first holder, in no fixed order.
    pub fn firsts(&self) -> impl Iterator<Item = u32> {
        let entries = (0..self.by_slot.len()).map(|slot| self.by_slot.get(slot));
        entries.filter(|entry| entry.generation != 0).map(|entry| entry.first).chain(self.dead.values().copied())
    }

    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.by_slot.shrink_to_fit();
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.by_slot.bytes()
    }
}
