//! `Ranks`: a number for each holder of an indexed component, which rises along every ring.
//!
//! Linking the holders by ascending rank rebuilds the rings, and so does linking any part of them. A holder that joins
//! or leaves the end of a ring changes no other's rank, so ranks can be sent where a whole order would be too long.

use super::rings::{Index, Probe};
use crate::entity::Entity;
use crate::storage::Storage;
use alloc::vec::Vec;
use core::iter::successors;
use hashbrown::HashMap;

#[derive(Default)]
pub(crate) struct Ranks {
    by_slot: Vec<u64>,
    /// For each index of the component, its `ArraySums` as last seen.
    seen: Vec<(u64, Vec<u64>)>,
}

impl Index {
    fn slot_before(&self, slot: u32) -> Option<u32> {
        let node = self.nodes.get(slot);
        (node.key != 0 && !self.is_first(slot)).then_some(node.previous)
    }

    fn slot_after(&self, slot: u32) -> Option<u32> {
        let node = self.nodes.get(slot);
        (node.key != 0 && !self.is_first(node.next)).then_some(node.next)
    }

    /// Sorts the rings by `rank` and then by slot. `appended` were linked last and in that order, and all other holders
    /// are in order. It takes time for the holders that `appended` must pass.
    #[inline]
    pub fn sort_in(&mut self, storage: &Storage, appended: &[Entity], rank: &dyn Fn(u32) -> u64) {
        let order = |slot: u32| (rank(slot), slot);
        for slot in appended.iter().map(|holder| holder.index()) {
            let earlier = successors(self.slot_before(slot), |&slot| self.slot_before(slot));
            let mut end = Vec::from_iter(earlier.take_while(|&earlier| order(earlier) > order(slot)));
            if end.is_empty() {
                continue;
            }
            end.extend(successors(Some(slot), |&slot| self.slot_after(slot)));
            let mut first = self.next_slot(end[end.len() - 1]);
            end.sort_unstable_by_key(|&slot| order(slot));
            for holder in end.into_iter().map(|slot| storage.ids().occupant(slot)) {
                first = if holder.index() == first { self.next_slot(first) } else { first };
                let probe = match self.relation().and(self.target_of(holder)) {
                    Some(target) => Probe::Target(target),
                    None => Probe::Value { hash: self.nodes.get(holder.index()).key as u32, first: Some(first) },
                };
                self.link(storage, holder, probe);
            }
        }
    }
}

impl Ranks {
    #[inline]
    pub fn get(&self, slot: u32) -> u64 {
        self.by_slot.get(slot as usize).copied().unwrap_or(0)
    }

    /// Raises the ranks that no longer fit `indexes`, and returns their slots. Call it right after `update_hashes`.
    #[inline]
    pub fn update(&mut self, indexes: &mut [Index]) -> Vec<u32> {
        let mut written = Vec::new();
        self.seen.resize_with(indexes.len(), Default::default);
        for (index, seen) in indexes.iter_mut().zip(&mut self.seen) {
            let sums = index.nodes.take_sums();
            written.extend(sums.differences(seen));
            index.nodes.put_sums(sums);
        }
        let indexes = &*indexes;
        let after = |slot: u32| indexes.iter().filter_map(move |index| index.slot_after(slot));
        let near = written.into_iter().flat_map(|slot| after(slot).chain([slot]));
        let mut unvisited = Vec::from_iter(near.filter(|&slot| self.get(slot) < self.lowest_fit(indexes, slot)));

        // Those and all after them, each with how many of its predecessors are among them.
        let mut waits_for = HashMap::<u32, usize>::from_iter(unvisited.iter().map(|&slot| (slot, 0)));
        unvisited.sort_unstable();
        unvisited.dedup();
        let mut ready = unvisited.clone();
        while let Some(slot) = unvisited.pop() {
            for next in after(slot) {
                unvisited.extend((!waits_for.contains_key(&next)).then_some(next));
                *waits_for.entry(next).or_default() += 1;
            }
        }
        ready.retain(|slot| waits_for[slot] == 0);

        let mut raised = Vec::new();
        while let Some(slot) = ready.pop() {
            let rank = self.lowest_fit(indexes, slot);
            if self.get(slot) < rank {
                self.by_slot.resize(self.by_slot.len().max(slot as usize + 1), 0);
                self.by_slot[slot as usize] = rank;
                raised.push(slot);
            }
            for next in after(slot) {
                let count = waits_for.get_mut(&next).expect("it comes after a visited slot");
                *count -= 1;
                ready.extend((*count == 0).then_some(next));
            }
        }
        raised
    }

    fn lowest_fit(&self, indexes: &[Index], slot: u32) -> u64 {
        indexes.iter().filter_map(|index| Some(self.get(index.slot_before(slot)?) + 1)).max().unwrap_or(0)
    }
}
