//! Insertion order beyond one ring, which clones and saves must reproduce.

use super::rings::Index;
use crate::entity::Entity;
use crate::storage::Storage;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use hashbrown::HashMap;

impl Index {
    /// Sorts `items` so that items whose `holder`s have the same value come in insertion order. Walks only the part of
    /// each ring that the items span.
    pub fn sort_by_insertion<T>(&self, items: &mut Vec<T>, holder: impl Fn(&T) -> Entity) {
        let slots: Vec<u32> = items.iter().map(|item| holder(item).index()).collect();
        let mut unsorted: HashMap<u32, T> = slots.iter().copied().zip(items.drain(..)).collect();
        let mut left_by_key = HashMap::<u64, usize>::new();
        slots.iter().for_each(|&slot| *left_by_key.entry(self.nodes.get(slot).key).or_default() += 1);
        for slot in slots {
            let Some(item) = unsorted.remove(&slot) else { continue };
            let wanted = left_by_key.get_mut(&self.nodes.get(slot).key).expect("every slot was counted");
            let (mut ring, mut earlier, mut later) = (VecDeque::from([item]), Some(slot), Some(slot));
            while ring.len() < *wanted && (earlier.is_some() || later.is_some()) {
                earlier = earlier.filter(|&slot| !self.is_first(slot)).map(|slot| self.nodes.get(slot).previous);
                later = later.map(|slot| self.next_slot(slot)).filter(|&slot| !self.is_first(slot));
                earlier.and_then(|slot| unsorted.remove(&slot)).into_iter().for_each(|item| ring.push_front(item));
                ring.extend(later.and_then(|slot| unsorted.remove(&slot)));
            }
            *wanted -= ring.len();
            items.extend(ring);
        }
    }
}

/// Every holder of the component that has `indexes`, in an order that rebuilds each ring when the holders are linked
/// one by one. The order depends only on the rings, and not on how they came about.
///
/// With one index it goes ring by ring, by the slots of the first holders. With several, a holder is put off until its
/// predecessor in each other ring has come. None waits for ever, since a holder joins all its rings at the same time.
#[inline]
pub(crate) fn insertion_order(indexes: &[Index], storage: &Storage) -> Vec<Entity> {
    let Some(primary) = indexes.first() else { return Vec::new() };
    let holders = primary.sorted_firsts().into_iter().flat_map(|first| primary.ring(storage, Some(first)));
    if indexes.len() == 1 {
        return holders.collect();
    }
    let (mut order, mut predecessors_left) = (Vec::new(), HashMap::new());
    for holder in holders {
        match indexes.iter().filter(|index| !index.is_first(holder.index())).count() {
            0 => order.push(holder),
            count => _ = predecessors_left.insert(holder, count),
        }
    }
    let mut done = 0;
    while let Some(&holder) = order.get(done) {
        done += 1;
        for next in indexes.iter().filter_map(|index| index.next_holder(storage, holder)) {
            let left = predecessors_left.get_mut(&next).expect("`holder` comes before it");
            *left -= 1;
            order.extend((*left == 0).then_some(next));
        }
    }
    order
}
