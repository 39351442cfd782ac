use super::shared_array::Paged;
use crate::Entity;
use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// No table, and the end of the free list.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub table: u32,
    pub row: u32,
}

/// A dead slot has no table. If it is free, `generation` is the next it will have, and `row` the
/// next free slot. If it is retired, `generation` is 0.
#[derive(Clone, Copy, Default)]
struct Slot {
    generation: u32,
    table: u32,
    row: u32,
}

/// Gives out entity ids and knows where each entity is.
pub(crate) struct Ids {
    slots: Paged<Slot>,
    next: NextId,
    alive: u32,
    /// How many ids `reserve` has promised, and where it would go on.
    reserved: AtomicU32,
    reserved_free: AtomicU32,
    reserved_fresh: AtomicU32,
}

/// The head of the free list, and the first slot that was never used.
#[derive(Clone, Copy)]
struct NextId {
    free: u32,
    fresh: u32,
}

impl NextId {
    #[inline(always)]
    fn take(&mut self, slots: &Paged<Slot>) -> Entity {
        if self.free == NONE {
            return Entity::new(self.take_fresh(1), NonZeroU32::MIN);
        }
        let (index, slot) = (self.free, slots.get(self.free));
        self.free = slot.row;
        Entity::new(index, NonZeroU32::new(slot.generation).expect("free slots are not retired"))
    }

    #[inline(always)]
    fn take_fresh(&mut self, count: u32) -> u32 {
        let first = self.fresh;
        self.fresh = first.checked_add(count).expect("a world has at most 4,294,967,295 entity slots");
        first
    }
}

impl Ids {
    fn with(slots: Paged<Slot>, next: NextId, alive: u32) -> Self {
        Self { slots, next, alive, reserved: 0.into(), reserved_free: 0.into(), reserved_fresh: 0.into() }
    }

    pub(super) fn new() -> Self {
        Self::with(Paged::default(), NextId { free: NONE, fresh: 0 }, 0)
    }

    pub(super) fn share(&self) -> Self {
        Self::with(self.slots.clone(), self.next, self.alive)
    }

    #[inline]
    pub fn alive(&self) -> usize {
        self.alive as usize
    }

    pub fn slot_count(&self) -> u32 {
        self.next.fresh
    }

    pub fn bytes(&self) -> usize {
        self.slots.bytes()
    }

    #[inline(always)]
    pub fn locate(&self, entity: Entity) -> Option<Location> {
        let Slot { generation, table, row } = self.slots.try_get(entity.index())?;
        (generation == entity.generation() && table != NONE).then_some(Location { table, row })
    }

    /// The live entity in slot `index`.
    #[inline]
    pub fn occupant(&self, index: u32) -> Entity {
        Entity::new(index, NonZeroU32::new(self.slots.get(index).generation).expect("the slot is in use"))
    }

    #[inline(always)]
    pub(super) fn allocate(&mut self, at: Location) -> Entity {
        let entity = self.next.take(&self.slots);
        *self.slots.get_mut(entity.index()) = Slot { generation: entity.generation(), table: at.table, row: at.row };
        self.alive += 1;
        entity
    }

    /// The same as `allocate` for `count` consecutive rows.
    pub(super) fn allocate_many(&mut self, mut at: Location, count: u32, out: &mut Vec<Entity>) {
        let end = at.row + count;
        while at.row < end && self.next.free != NONE {
            out.push(self.allocate(at));
            at.row += 1;
        }
        while at.row < end {
            let slots = self.slots.run_mut(self.next.fresh, (end - at.row) as usize);
            let count = slots.len() as u32;
            let first = self.next.take_fresh(count);
            for (slot, row) in slots.iter_mut().zip(at.row..) {
                *slot = Slot { generation: 1, table: at.table, row };
            }
            out.extend((first..first + count).map(|index| Entity::new(index, NonZeroU32::MIN)));
            self.alive += count;
            at.row += count;
        }
    }

    #[inline(always)]
    pub(super) fn relocate(&mut self, entity: Entity, to: Location) {
        let slot = self.slots.get_mut(entity.index());
        (slot.table, slot.row) = (to.table, to.row);
    }

    #[inline(always)]
    pub(super) fn set_row(&mut self, entity: Entity, row: u32) {
        self.slots.get_mut(entity.index()).row = row;
    }

    #[inline(always)]
    pub(super) fn free(&mut self, entity: Entity) {
        self.alive -= 1;
        self.push_free(entity.index(), entity.generation().wrapping_add(1));
    }

    #[inline(always)]
    fn push_free(&mut self, index: u32, generation: u32) {
        *self.slots.get_mut(index) = Slot { generation, table: NONE, row: self.next.free };
        if generation != 0 {
            self.next.free = index;
        }
    }

    /// The ids that the next spawns will get, without end.
    pub fn upcoming(&self) -> impl Iterator<Item = Entity> {
        let mut next = self.next;
        core::iter::repeat_with(move || next.take(&self.slots))
    }

    /// The upcoming ids that reuse a slot.
    pub fn free_list(&self) -> impl Iterator<Item = Entity> {
        let mut next = self.next;
        core::iter::from_fn(move || (next.free != NONE).then(|| next.take(&self.slots)))
    }

    /// Promises the next upcoming id that isn't promised yet. Calls that overlap may promise one twice.
    #[inline]
    pub fn reserve(&self) -> Entity {
        let reserved = self.reserved.load(Relaxed);
        let mut next = match reserved {
            0 => self.next,
            _ => NextId { free: self.reserved_free.load(Relaxed), fresh: self.reserved_fresh.load(Relaxed) },
        };
        let entity = next.take(&self.slots);
        self.reserved_free.store(next.free, Relaxed);
        self.reserved_fresh.store(next.fresh, Relaxed);
        self.reserved.store(reserved + 1, Relaxed);
        entity
    }

    #[inline]
    pub(super) fn take_reserved(&mut self) -> u32 {
        core::mem::take(self.reserved.get_mut())
    }

    /// Uses up the promised ids, so that they are never alive.
    pub(super) fn discard_reserved(&mut self) {
        let promised: Vec<_> = (0..self.take_reserved()).map(|_| self.next.take(&self.slots)).collect();
        promised.iter().rev().for_each(|entity| self.push_free(entity.index(), entity.generation().wrapping_add(1)));
    }

    /// `count` slots, all retired until `claim` puts them to use.
    pub(super) fn retired(count: u32) -> Self {
        Self::with(Paged::default(), NextId { free: NONE, fresh: count }, 0)
    }

    /// Makes `entity` alive at `at`, or else the next to be reused. False if its slot isn't retired.
    #[must_use]
    #[inline]
    pub(super) fn claim(&mut self, entity: Entity, at: Option<Location>) -> bool {
        let (index, generation) = (entity.index(), entity.generation());
        if index >= self.next.fresh || self.slots.get(index).generation != 0 {
            return false;
        }
        match at {
            Some(Location { table, row }) => *self.slots.get_mut(index) = Slot { generation, table, row },
            None => self.push_free(index, generation),
        }
        self.alive += u32::from(at.is_some());
        true
    }

    /// Takes back a `claim` of a live entity.
    pub(super) fn unclaim(&mut self, entity: Entity) {
        self.alive -= 1;
        *self.slots.get_mut(entity.index()) = Slot::default();
    }
}
