//! Remembers at which step things last changed, so that those which changed since any step are quickly found.

/// How many stamps of one level are summed up by one of the next.
const FAN_OUT: usize = 16;
/// Enough for the top level to be short at 16 million slots.
const LEVELS: usize = 5;

/// A stamp for each entity slot.
#[derive(Default)]
pub(super) struct SlotStamps {
    /// The stamps, then the latest of each `FAN_OUT` of them, and so on.
    levels: [Vec<u64>; LEVELS],
}

impl SlotStamps {
    pub fn get(&self, slot: u32) -> u64 {
        self.levels[0].get(slot as usize).copied().unwrap_or(0)
    }

    /// No stamp is later than `now`.
    pub fn set(&mut self, slot: u32, now: u64) {
        let mut index = slot as usize;
        for level in &mut self.levels {
            level.resize(level.len().max(index + 1), 0);
            if std::mem::replace(&mut level[index], now) == now {
                return;
            }
            index /= FAN_OUT;
        }
    }

    /// The slots whose stamp is later than `step`, in ascending order.
    pub fn after(&self, step: u64) -> Vec<u32> {
        let mut found = Vec::from_iter(0..self.levels[LEVELS - 1].len().div_ceil(FAN_OUT) as u32);
        for level in self.levels.iter().rev() {
            let mut below = Vec::new();
            for first in found.into_iter().map(|index| index * FAN_OUT as u32) {
                let stamps = level[first as usize..].iter().take(FAN_OUT).zip(first..);
                below.extend(stamps.filter(|&(&stamp, _)| stamp > step).map(|(_, index)| index));
            }
            found = below;
        }
        found
    }
}

/// A list that mostly changes at its end.
pub(super) struct StampedList<T> {
    items: Vec<T>,
    /// For each item, when it or one before it last changed.
    stamps: Vec<u64>,
}

impl<T> Default for StampedList<T> {
    fn default() -> Self {
        Self { items: Vec::new(), stamps: Vec::new() }
    }
}

impl<T: PartialEq> StampedList<T> {
    pub fn set(&mut self, items: Vec<T>, now: u64) {
        self.stamps.truncate(self.items.iter().zip(&items).take_while(|(old, new)| old == new).count());
        self.stamps.resize(items.len(), now);
        self.items = items;
    }

    /// How many items have been the same ever since `step`, and the rest.
    pub fn after(&self, step: u64) -> (u32, &[T]) {
        let kept = self.stamps.partition_point(|&stamp| stamp <= step);
        (kept as u32, &self.items[kept..])
    }
}
