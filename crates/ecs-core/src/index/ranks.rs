//! Finds the holders that have moved within their rings, and the shortest relinking that puts them in place.

use super::rings::Index;
use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::iter::successors;
use hashbrown::HashMap;

impl Index {
    fn slot_before(&self, slot: u32) -> Option<u32> {
        let node = self.nodes.get(slot);
        (node.key != 0 && !self.is_first(slot)).then_some(node.previous)
    }

    fn slot_after(&self, slot: u32) -> Option<u32> {
        let node = self.nodes.get(slot);
        (node.key != 0 && !self.is_first(node.next)).then_some(node.next)
    }
}

/// The slots `unvisited` and all that follow them in any ring of `indexes`, in an order that keeps those of the rings.
/// Only slots for which `counts` holds are followed or listed, and the others have no effect on the order.
#[inline]
pub(crate) fn with_followers(indexes: &[Index], mut unvisited: Vec<u32>, counts: &dyn Fn(u32) -> bool) -> Vec<u32> {
    let next_in = |index: &Index, slot: u32| {
        successors(index.slot_after(slot), |&it| index.slot_after(it)).find(|&it| counts(it))
    };
    let after = |slot: u32| indexes.iter().filter_map(move |index| next_in(index, slot));

    // For each slot, how many of its predecessors are yet to be listed.
    let mut waits_for = HashMap::<u32, usize>::new();
    unvisited.retain(|&slot| waits_for.insert(slot, 0).is_none());
    while let Some(slot) = unvisited.pop() {
        for next in after(slot) {
            unvisited.extend((!waits_for.contains_key(&next)).then_some(next));
            *waits_for.entry(next).or_default() += 1;
        }
    }
    let mut ready = BinaryHeap::from_iter(waits_for.iter().filter(|(_, count)| **count == 0).map(|it| Reverse(*it.0)));
    let mut order = Vec::new();
    while let Some(Reverse(slot)) = ready.pop() {
        order.push(slot);
        for next in after(slot) {
            let count = waits_for.get_mut(&next).expect("it follows a visited slot");
            *count -= 1;
            ready.extend((*count == 0).then_some(Reverse(next)));
        }
    }
    order
}

/// A *rank* for each holder of one component, which rises along every ring. So holders whose ranks stay the same keep
/// their order. One that joins the end of a ring, or leaves it anywhere, changes no other's rank.
#[derive(Default)]
pub(crate) struct Ranks {
    by_slot: Vec<u64>,
    /// For each index of the component, its `ArraySums` as last seen.
    seen: Vec<(u64, Vec<u64>)>,
}

impl Ranks {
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
        let near =
            written.into_iter().flat_map(|it| indexes.iter().filter_map(move |index| index.slot_after(it)).chain([it]));
        let misfits = near.filter(|&slot| self.get(slot) < self.lowest_fit(indexes, slot)).collect();

        let mut raised = with_followers(indexes, misfits, &|_| true);
        raised.retain(|&slot| {
            let (old, lowest) = (self.get(slot), self.lowest_fit(indexes, slot));
            self.by_slot.resize(self.by_slot.len().max(slot as usize + 1), 0);
            self.by_slot[slot as usize] = old.max(lowest);
            old < lowest
        });
        raised
    }

    fn get(&self, slot: u32) -> u64 {
        self.by_slot.get(slot as usize).copied().unwrap_or(0)
    }

    fn lowest_fit(&self, indexes: &[Index], slot: u32) -> u64 {
        indexes.iter().filter_map(|index| Some(self.get(index.slot_before(slot)?) + 1)).max().unwrap_or(0)
    }
}
