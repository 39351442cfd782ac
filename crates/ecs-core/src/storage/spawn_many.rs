//! Adds and removes many rows at once.

use super::Storage;
use super::chunk::NONE;
use super::edit::{PlannedEdit, write_parts};
use super::ids::{Ids, Location, MAX_SLOTS};
use super::transition::Transition;
use crate::base::panics::DeferredPanic;
use crate::component::bundle::Bundle;
use crate::entity::Entity;
use crate::value::StagedValues;
use alloc::vec::Vec;
use core::mem::ManuallyDrop;
use core::ptr;

/// Rows whose components are written, and which get their ids when this is dropped, so that a
/// panicking iterator loses none of them.
struct AssignIdsOnDrop<'a> {
    storage: &'a mut Storage,
    transition: &'a Transition,
    spawned: &'a mut Vec<Entity>,
    first: Location,
    count: u32,
}

impl Drop for AssignIdsOnDrop<'_> {
    fn drop(&mut self) {
        let (transition, first, count, named) = (self.transition, self.first, self.count, self.spawned.len());
        self.storage.ids.allocate_many(first, count, self.spawned);
        // SAFETY: that many rows are reserved, all in one chunk.
        unsafe {
            ptr::copy_nonoverlapping(
                self.spawned[named..].as_ptr(),
                self.storage.row_at(first).entity(),
                count as usize,
            );
            self.storage.count_rows(transition.to, first, count);
            self.storage.stamp(transition, first, count);
        }
    }
}

impl<B: Bundle> PlannedEdit<'_, B> {
    /// Spawns `bundles`, and adds their ids to `spawned`.
    #[inline]
    pub fn spawn_all(self, mut bundles: impl Iterator<Item = B>, spawned: &mut Vec<Entity>) {
        let transition = &**self.transition();
        assert!(!transition.footprint.needs_pipeline && transition.from == NONE);
        let mut pages = Vec::with_capacity(transition.written.len());
        while let Some(bundle) = bundles.next() {
            // Ids must not run out half way through a run of rows.
            let ids_left = (MAX_SLOTS - self.storage.ids.slot_count()).max(1) as usize;
            let (first, room) =
                self.storage.reserve_run(transition, bundles.size_hint().0.saturating_add(1), &mut pages);
            let mut rows =
                AssignIdsOnDrop { storage: &mut *self.storage, transition, spawned: &mut *spawned, first, count: 0 };
            // SAFETY: `room` rows are reserved, and the transition writes exactly the parts of `B`.
            match unsafe { fill(&pages, room.min(ids_left) as u32, &mut rows.count, bundle, bundles) } {
                Some(rest) => bundles = rest,
                None => return,
            }
        }
    }
}

/// Writes `first` and then `rest` until there is no room, and returns `rest` if it lasted. The loop is
/// bound by its stores, so the iterator and the count are locals, which stay in registers.
///
/// # Safety
/// `pages` has, for each part of `B` in order, room for `room` values, which is not 0.
#[inline(never)]
unsafe fn fill<B: Bundle, I: Iterator<Item = B>>(
    pages: &[*mut u8],
    room: u32,
    count: &mut u32,
    first: B,
    rest: I,
) -> Option<I> {
    /// Reports the count at the end, after a panic too.
    struct Counter<'a>(u32, &'a mut u32);
    impl Drop for Counter<'_> {
        fn drop(&mut self) {
            *self.1 = self.0;
        }
    }
    let (mut written, mut rest) = (Counter(0, count), rest);
    let mut write = |bundle: B| {
        let row = written.0 as usize;
        // SAFETY: the caller's promise, and the row is below `room`.
        unsafe { write_parts(&ManuallyDrop::new(bundle), |part, size| pages.get_unchecked(part).add(row * size)) };
        written.0 += 1;
    };
    write(first);
    (1..room).all(|_| rest.next().map(&mut write).is_some()).then_some(rest)
}

impl Storage {
    /// Reserves rows in one chunk where `transition` leads, and returns the first and how many. `pages`
    /// gets that row's place in each written column.
    fn reserve_run(&mut self, transition: &Transition, wanted: usize, pages: &mut Vec<*mut u8>) -> (Location, usize) {
        let first = self.tables.reserve(transition.to, wanted, &self.tracking);
        let chunk = &self.tables.chunks[first.chunk()];
        pages.clear();
        pages.extend(transition.written.iter().map(|written| {
            let page = chunk.columns[usize::from(written.column)].get().page.values();
            page.wrapping_add(first.row() * written.value_type.size())
        }));
        (first, (chunk.capacity - chunk.len) as usize)
    }

    /// Frees the id and the row of every entity in `table`.
    #[inline]
    pub(crate) fn despawn_table(&mut self, table: u32, panics: &mut DeferredPanic) {
        self.tables.get(table).entities().for_each(|entity| self.ids.free(entity));
        self.tables.take_chunks(table).iter_mut().for_each(|(_, chunk)| chunk.clear(panics));
    }

    /// Empty storage with `slots` ids, all retired but `free`, which will be reused in that order.
    /// Fails with the first id that is out of range or repeated.
    #[inline]
    pub(crate) fn with_ids(slots: u32, free: &[Entity]) -> Result<Self, Entity> {
        let mut ids = Ids::retired(slots);
        match free.iter().rev().find(|&&entity| !ids.claim_free(entity)) {
            Some(&bad) => Err(bad),
            None => Ok(Self { ids, ..Self::new() }),
        }
    }

    /// Whether `rows` more rows surely fit where `transition` leads.
    pub(crate) fn has_room(&self, transition: &Transition, rows: usize) -> bool {
        rows.div_ceil(self.tables.get(transition.to).archetype().chunk_rows as usize) <= self.tables.chunks_left()
    }

    /// Adds rows with the given retired ids. `staged` holds as many values for each column that the
    /// spawning `transition` writes. Fails, having done nothing, with the first id that can't be had.
    #[inline]
    pub(crate) fn append(
        &mut self,
        transition: &Transition,
        entities: &[Entity],
        staged: &mut StagedValues,
    ) -> Result<(), Entity> {
        self.check(transition, NONE);
        assert!(staged.holds(entities.len(), transition.written.iter().map(|written| written.value_type)));
        self.ids.claim(entities)?;
        let sources: Vec<_> = (0..staged.len()).map(|index| staged.release(index)).collect();
        let (mut done, mut pages) = (0, Vec::new());
        while done < entities.len() {
            let (first, room) = self.reserve_run(transition, entities.len() - done, &mut pages);
            let run = &entities[done..entities.len().min(done + room)];
            // SAFETY: the run's rows are reserved in one chunk, and each source holds its column's values.
            unsafe {
                ptr::copy_nonoverlapping(run.as_ptr(), self.row_at(first).entity(), run.len());
                for ((written, source), &page) in transition.written.iter().zip(&sources).zip(&pages) {
                    let size = written.value_type.size();
                    ptr::copy_nonoverlapping(source.add(done * size), page, run.len() * size);
                }
                self.count_rows(transition.to, first, run.len() as u32);
            }
            self.ids.relocate_all(run, first);
            done += run.len();
        }
        Ok(())
    }
}
