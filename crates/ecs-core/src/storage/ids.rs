//! `Ids`: allocates entity ids, and maps each live id to its chunk and row.

use super::archetype::CHUNK_ROWS;
use super::array_log::{ArraySums, ArrayUndo, Recording};
use super::shared_array::PagedArray;
use crate::base::hash::hash_pair;
use crate::entity::Entity;
use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Set in the location of a dead slot. With this bit, the chunk number is at least `MAX_CHUNKS`.
const DEAD: u32 = 1 << 31;
pub(super) const MAX_CHUNKS: usize = DEAD as usize / CHUNK_ROWS;
/// No slot has this index, so it also ends the free list.
pub(crate) const MAX_SLOTS: u32 = DEAD - 1;

/// How many free slots lie between two of `Ids::waypoints`.
const STRIDE: u32 = 256;

/// The number of a chunk, and a row in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Location(u32);

impl Location {
    #[inline(always)]
    pub(super) fn new(chunk: u32, row: u32) -> Self {
        Self(chunk * CHUNK_ROWS as u32 + row)
    }

    #[inline(always)]
    pub fn chunk(self) -> usize {
        self.0 as usize / CHUNK_ROWS
    }

    #[inline(always)]
    pub fn row(self) -> usize {
        self.0 as usize % CHUNK_ROWS
    }
}

/// `Entity::to_bits` XORed with the entity's `Location`. XORing a slot with the same id gives the location back. With
/// another generation the result is beyond all chunks, so one bounds check also checks the generation.
///
/// A free slot stores the next id that it will give out, and the location `DEAD
/// next_free_slot`. A *retired* slot has generation 0, and is never reused.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot(u64);

impl Slot {
    #[inline(always)]
    fn new(entity: Entity, at: Location) -> Self {
        Self(entity.to_bits() ^ u64::from(at.0))
    }

    #[inline(always)]
    fn generation(self) -> Option<NonZeroU32> {
        NonZeroU32::new((self.0 >> 32) as u32)
    }
}

/// The slots of one world, and the free list that runs through the dead slots.
pub(crate) struct Ids {
    slots: PagedArray<Slot>,
    next: NextId,
    alive: u32,
    /// The length of the free list.
    free_count: u32,
    /// Entry `n` is the free slot that is followed by `n * STRIDE` more in the free list. `free_list` walks from
    /// several waypoints at once, so that the cache misses overlap.
    waypoints: PagedArray<u32>,
    /// How many ids `reserve` has returned. If not 0, the next two fields are the `NextId` that it continues from.
    reserved: AtomicU32,
    reserved_free: AtomicU32,
    reserved_fresh: AtomicU32,
}

/// The head of the free list, and the first slot that was never used.
#[derive(Clone, Copy)]
pub(crate) struct NextId {
    free: u32,
    fresh: u32,
}

impl NextId {
    #[inline(always)]
    fn take(&mut self, slots: &PagedArray<Slot>) -> Entity {
        if self.free == MAX_SLOTS {
            return Entity::new(self.take_fresh(1), NonZeroU32::MIN);
        }
        let (index, slot) = (self.free, slots.get(self.free));
        self.free = (slot.0 as u32 ^ index) & !DEAD;
        Entity::new(index, slot.generation().expect("free slots are not retired"))
    }

    #[inline(always)]
    fn take_fresh(&mut self, count: u32) -> u32 {
        assert!(self.fresh <= MAX_SLOTS - count, "a world has at most 2,147,483,647 entity slots");
        self.fresh += count;
        self.fresh - count
    }
}

impl Ids {
    pub(super) fn new() -> Self {
        Self::retired(0)
    }

    #[inline]
    pub(super) fn share(&self) -> Self {
        let Self { next, alive, free_count, .. } = *self;
        Self { slots: self.slots.clone(), waypoints: self.waypoints.clone(), next, alive, free_count, ..Self::new() }
    }

    #[inline]
    pub fn alive(&self) -> usize {
        self.alive as usize
    }

    pub fn slot_count(&self) -> u32 {
        self.next.fresh
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.slots.bytes() + self.waypoints.bytes()
    }

    /// The location of a live entity, and the entry of its chunk in `by_chunk`, which is indexed by chunk number.
    #[inline(always)]
    pub fn locate<'a, T>(&self, entity: Entity, by_chunk: &'a [T]) -> Option<(Location, &'a T)> {
        let at = self.slots.try_get(entity.index())?.0 ^ entity.to_bits();
        Some((Location(at as u32), by_chunk.get(usize::try_from(at / CHUNK_ROWS as u64).ok()?)?))
    }

    /// The live entity in slot `index`.
    #[inline(always)]
    pub fn occupant(&self, index: u32) -> Entity {
        Entity::new(index, self.slots.get(index).generation().expect("the slot is in use"))
    }

    #[inline(always)]
    fn take_next(&mut self) -> Entity {
        if self.next.free != MAX_SLOTS {
            self.free_count -= 1;
        }
        self.next.take(&self.slots)
    }

    #[inline(always)]
    pub(super) fn allocate(&mut self, at: Location) -> Entity {
        let entity = self.take_next();
        self.relocate(entity, at);
        self.alive += 1;
        entity
    }

    /// The same as `allocate` for `count` consecutive rows of one chunk.
    pub(super) fn allocate_many(&mut self, Location(mut at): Location, count: u32, out: &mut Vec<Entity>) {
        let end = at + count;
        while at < end && self.next.free != MAX_SLOTS {
            out.push(self.allocate(Location(at)));
            at += 1;
        }
        while at < end {
            let slots = self.slots.run_mut(self.next.fresh, (end - at) as usize);
            let count = slots.len() as u32;
            let first = self.next.take_fresh(count);
            // As `Slot::new` does, but in whole words, which vectorise better.
            let (id, place) = (Entity::new(first, NonZeroU32::MIN).to_bits(), u64::from(at));
            slots.iter_mut().zip(0..).for_each(|(slot, offset)| *slot = Slot((id + offset) ^ (place + offset)));
            out.extend((first..first + count).map(|index| Entity::new(index, NonZeroU32::MIN)));
            self.alive += count;
            at += count;
        }
    }

    #[inline(always)]
    pub(super) fn relocate(&mut self, entity: Entity, to: Location) {
        *self.slots.get_mut(entity.index()) = Slot::new(entity, to);
    }

    /// Records that `entities` are in consecutive rows of one chunk.
    #[inline]
    pub(super) fn relocate_all(&mut self, entities: &[Entity], first: Location) {
        entities.iter().zip(first.0..).for_each(|(&entity, at)| self.relocate(entity, Location(at)));
    }

    #[inline(always)]
    pub(super) fn free(&mut self, entity: Entity) {
        self.alive -= 1;
        self.recycle(entity);
    }

    /// Frees the slot of `entity` for the next generation, or retires it after the last.
    #[inline(always)]
    fn recycle(&mut self, entity: Entity) {
        match Entity::from_bits(entity.to_bits().wrapping_add(1 << 32)) {
            Some(next) => self.push_free(next),
            None => *self.slots.get_mut(entity.index()) = Slot::default(),
        }
    }

    #[inline(always)]
    fn push_free(&mut self, next: Entity) {
        self.relocate(next, Location(DEAD | self.next.free));
        self.next.free = next.index();
        if self.free_count.is_multiple_of(STRIDE) {
            self.set_waypoint();
        }
        self.free_count += 1;
    }

    #[cold]
    #[inline(never)]
    fn set_waypoint(&mut self) {
        *self.waypoints.get_mut(self.free_count / STRIDE) = self.next.free;
    }

    /// An endless iterator over the ids that the next spawns will get.
    pub fn upcoming(&self) -> impl Iterator<Item = Entity> {
        let mut next = self.next;
        core::iter::repeat_with(move || next.take(&self.slots))
    }

    /// The start of `upcoming`, for a caller that can't keep `self` borrowed.
    #[inline]
    pub fn next_id(&self) -> NextId {
        self.next
    }

    /// The upcoming id at `next`, which then moves on. No id was allocated or freed since `next_id` gave `next`.
    #[inline]
    pub fn peek(&self, next: &mut NextId) -> Entity {
        next.take(&self.slots)
    }

    /// The upcoming ids that reuse a slot.
    #[inline]
    pub fn free_list(&self) -> impl Iterator<Item = Entity> {
        const LANES: u32 = 16;
        let (mut head, waypoints) = (self.next, self.free_count.div_ceil(STRIDE));
        // Waypoint 0 is the last slot of the free list, so it is chained on separately below.
        let before_waypoints = (0..self.free_count.saturating_sub(1) % STRIDE).map(move |_| head.take(&self.slots));
        let stretches = (1..waypoints).rev().step_by(LANES as usize).flat_map(move |last| {
            let lane = |waypoint: u32| NextId { free: self.waypoints.get(waypoint), ..self.next };
            let mut lanes: Vec<NextId> = (1..=last).rev().take(LANES as usize).map(lane).collect();
            let mut ids = alloc::vec![None; lanes.len() * STRIDE as usize];
            for step in 0..STRIDE as usize {
                for (lane, next) in lanes.iter_mut().enumerate() {
                    ids[lane * STRIDE as usize + step] = Some(next.take(&self.slots));
                }
            }
            ids.into_iter().flatten()
        });
        before_waypoints.chain(stretches).chain((waypoints > 0).then(|| self.occupant(self.waypoints.get(0))))
    }

    /// Reserves the first upcoming id that isn't reserved yet. Concurrent calls may return the same id.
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
    pub fn reserved_count(&self) -> u32 {
        self.reserved.load(Relaxed)
    }

    #[inline]
    pub(super) fn take_reserved(&mut self) -> u32 {
        core::mem::take(self.reserved.get_mut())
    }

    /// Allocates and frees the reserved ids, so that they are never alive.
    pub(super) fn discard_reserved(&mut self) {
        let reserved: Vec<_> = (0..self.take_reserved()).map(|_| self.take_next()).collect();
        reserved.iter().rev().for_each(|&entity| self.recycle(entity));
    }

    /// `count` slots, all retired until `claim` puts them to use.
    pub(super) fn retired(count: u32) -> Self {
        assert!(count <= MAX_SLOTS);
        let (slots, waypoints, reserved, reserved_free, reserved_fresh) = Default::default();
        let next = NextId { free: MAX_SLOTS, fresh: count };
        Self { slots, next, alive: 0, free_count: 0, waypoints, reserved, reserved_free, reserved_fresh }
    }

    /// Makes `entity` the next id to be reused. False if its slot isn't retired.
    #[must_use]
    pub(super) fn claim_free(&mut self, entity: Entity) -> bool {
        self.is_retired(entity.index()).then(|| self.push_free(entity)).is_some()
    }

    /// Claims the slots of `entities`, which become alive once they are relocated. If a slot isn't retired, changes
    /// nothing and returns that entity.
    pub(super) fn claim(&mut self, entities: &[Entity]) -> Result<(), Entity> {
        for (count, &entity) in entities.iter().enumerate() {
            if !self.is_retired(entity.index()) {
                entities[..count].iter().for_each(|claimed| *self.slots.get_mut(claimed.index()) = Slot::default());
                return Err(entity);
            }
            self.relocate(entity, Location(DEAD));
        }
        self.alive += entities.len() as u32;
        Ok(())
    }

    #[inline]
    fn is_retired(&self, index: u32) -> bool {
        index < self.next.fresh && self.slots.get(index).generation().is_none()
    }
}

/// What `Ids` has besides its arrays.
#[derive(Clone, Copy)]
pub(crate) struct IdCounts {
    next: NextId,
    alive: u32,
    free_count: u32,
}

/// Checkpoints, fingerprints and deltas.
impl Ids {
    #[inline]
    pub fn counts(&self) -> IdCounts {
        IdCounts { next: self.next, alive: self.alive, free_count: self.free_count }
    }

    #[inline]
    pub(super) fn peek_undo(&self, recording: &Recording) -> (ArrayUndo<Slot>, ArrayUndo<u32>) {
        (self.slots.peek(recording), self.waypoints.peek(recording))
    }

    #[inline]
    pub(super) fn seal(&mut self, recording: &Recording) -> (ArrayUndo<Slot>, ArrayUndo<u32>) {
        (self.slots.seal(recording), self.waypoints.seal(recording))
    }

    #[inline]
    pub(super) fn rewind(&mut self, counts: IdCounts, slots: ArrayUndo<Slot>, waypoints: ArrayUndo<u32>) {
        IdCounts { next: self.next, alive: self.alive, free_count: self.free_count } = counts;
        self.take_reserved();
        self.slots.rewind(slots);
        self.waypoints.rewind(waypoints);
    }

    /// A hash of the number of slots and of the free list.
    #[inline]
    pub(super) fn update_hash(&mut self) -> u64 {
        let mut sums = self.slots.take_sums();
        let hash = self.hash(&mut sums);
        self.slots.put_sums(sums);
        hash
    }

    /// Like `update_hash`, given the sums of `slots`.
    #[inline]
    pub fn hash(&self, sums: &mut ArraySums) -> u64 {
        let hash_free = |index: u32| match self.slots.get(index).0 ^ u64::from(index) {
            generation_and_next if generation_and_next as u32 & DEAD != 0 => {
                hash_pair(index.into(), generation_and_next)
            }
            _ => 0,
        };
        let ends = u64::from(self.next.fresh) << 32 | u64::from(self.next.free);
        hash_pair(ends, sums.update(self.slots.len(), hash_free))
    }

    /// Retires the first `count` free slots.
    #[inline]
    pub(super) fn retire_free(&mut self, count: usize) {
        for _ in 0..count.min(self.free_count as usize) {
            let entity = self.take_next();
            *self.slots.get_mut(entity.index()) = Slot::default();
        }
    }

    /// Adds retired slots, or takes them away, until there are `count`.
    #[inline]
    pub(super) fn set_slot_count(&mut self, count: u32) {
        assert!(count <= MAX_SLOTS && (count..self.next.fresh).all(|index| self.is_retired(index)));
        self.next.fresh = count;
    }
}
