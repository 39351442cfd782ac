//! `DisabledLog`: the entities that were most recently disabled or enabled.

use super::shared_array::PagedArray;
use crate::entity::Entity;

/// How many entries are kept. A reader that falls further behind looks at every disabled entity instead.
const CAPACITY: u64 = 4096;

/// A ring buffer, from which change readers learn which rows they start and stop skipping.
#[derive(Clone, Default)]
pub(crate) struct DisabledLog {
    entities: PagedArray<Option<Entity>>,
    /// How many entries were ever pushed.
    end: u64,
}

impl DisabledLog {
    pub fn push(&mut self, entity: Entity) {
        *self.entities.get_mut((self.end % CAPACITY) as u32) = Some(entity);
        self.end += 1;
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.end
    }

    /// The entries pushed since `end` returned `position`, or `None` if some have been overwritten.
    pub fn after(&self, position: u64) -> Option<impl Iterator<Item = Entity>> {
        let entry = |position: u64| self.entities.get((position % CAPACITY) as u32);
        (self.end - position <= CAPACITY).then(|| (position..self.end).filter_map(entry))
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.entities.bytes()
    }
}
