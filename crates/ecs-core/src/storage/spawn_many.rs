//! Spawns and despawns many rows at once.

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

/// A guard over the `count` rows from `first` on, whose components are written. Dropping the guard gives the rows ids
/// and adds them to the table, so that a panicking iterator loses none of them.
struct AssignIdsOnDrop<'a> {
    storage: &'a mut Storage,
    transition: &'a Transition,
    spawned: &'a mut Vec<Entity>,
    first: Location,
    count: u32,
}

impl Drop for AssignIdsOnDrop<'_> {
    fn drop(&mut self) {
        let (transition, first, count, old_len) = (self.transition, self.first, self.count, self.spawned.len());
        self.storage.ids.allocate_many(first, count, self.spawned);
        // SAFETY: `reserve_run` returned `first`, in an unshared chunk of `transition.to`. `write_bundles` wrote the
        // components of `count` rows there, at least one and at most the chunk's room. `allocate_many` pushed exactly
        // `count` ids after `old_len`, and the copy completes the rows with them.
        unsafe {
            ptr::copy_nonoverlapping(
                self.spawned[old_len..].as_ptr(),
                self.storage.row_at(first).entity(),
                count as usize,
            );
            self.storage.add_rows_to_len(transition.to, first, count);
            self.storage.stamp_rows(transition, first, count);
        }
    }
}

impl<B: Bundle> PlannedEdit<'_, B> {
    /// Spawns `bundles`, which have no sparse components, and adds their ids to `spawned`.
    #[inline]
    pub fn spawn_all(self, mut bundles: impl Iterator<Item = B>, spawned: &mut Vec<Entity>) {
        let transition = &**self.transition();
        assert!(!transition.footprint.needs_pipeline && !transition.touches_sparse && transition.from == NONE);
        let mut column_ptrs = Vec::with_capacity(transition.written.len());
        while let Some(bundle) = bundles.next() {
            // Ids must not run out half way through a run of rows.
            let ids_left = (MAX_SLOTS - self.storage.ids.slot_count()).max(1) as usize;
            let (first, room) =
                self.storage.reserve_run(transition, bundles.size_hint().0.saturating_add(1), &mut column_ptrs);
            let mut rows =
                AssignIdsOnDrop { storage: &mut *self.storage, transition, spawned: &mut *spawned, first, count: 0 };
            // SAFETY: without `needs_pipeline`, `written` is exactly the parts of `B`, so `column_ptrs` has one pointer
            // per part, in order, each with room for `room` values. `room` and `ids_left` are both at least 1. The
            // iterator can't reach the storage, which is borrowed exclusively.
            match unsafe { write_bundles(&column_ptrs, room.min(ids_left) as u32, &mut rows.count, bundle, bundles) } {
                Some(rest) => bundles = rest,
                None => return,
            }
        }
    }
}

/// Writes `first` and then the items of `rest`, up to `room` bundles, and stores how many in `count`, even if `rest`
/// panics. Returns `rest` unless it ran out.
///
/// The loop is limited by its stores, so the iterator and the counter are locals, which stay in registers.
///
/// # Safety
/// - `room > 0`.
/// - For each part `n` of `B`, `column_ptrs[n]` is aligned and valid for writes of `room` values of that part's type.
#[inline(never)]
unsafe fn write_bundles<B: Bundle, I: Iterator<Item = B>>(
    column_ptrs: &[*mut u8],
    room: u32,
    count: &mut u32,
    first: B,
    rest: I,
) -> Option<I> {
    /// Copies the local counter to `count` when dropped, during a panic too.
    struct Counter<'a>(u32, &'a mut u32);
    impl Drop for Counter<'_> {
        fn drop(&mut self) {
            *self.1 = self.0;
        }
    }
    let (mut written, mut rest) = (Counter(0, count), rest);
    let mut write = |bundle: B| {
        let row = written.0 as usize;
        // SAFETY: `column_ptrs` has an entry for each `part`, with room for `room` values. `write` runs at most `room`
        // times, so `row < room`. `bundle` is moved into the `ManuallyDrop`.
        unsafe {
            write_parts(&ManuallyDrop::new(bundle), |part, size, _| column_ptrs.get_unchecked(part).add(row * size))
        };
        written.0 += 1;
    };
    write(first);
    (1..room).all(|_| rest.next().map(&mut write).is_some()).then_some(rest)
}

impl Storage {
    /// Reserves rows in one chunk of `transition.to`, and returns the first row and how many there are, at least one.
    /// Fills `column_ptrs` with the address of the first row in each written column. It means nothing for a sparse one.
    fn reserve_run(
        &mut self,
        transition: &Transition,
        wanted: usize,
        column_ptrs: &mut Vec<*mut u8>,
    ) -> (Location, usize) {
        let first = self.tables.reserve(transition.to, wanted, &self.tracking);
        let chunk = &self.tables.chunks[first.chunk()];
        column_ptrs.clear();
        column_ptrs.extend(transition.written.iter().map(|written| {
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

    /// Whether enough chunk numbers are left for `rows` more rows in `transition.to`. May be false although the rows
    /// would fit.
    pub(crate) fn has_room(&self, transition: &Transition, rows: usize) -> bool {
        rows.div_ceil(self.tables.get(transition.to).archetype().chunk_rows as usize) <= self.tables.chunks_left()
    }

    /// Adds a row for each of `entities`, whose slots must be retired. `staged` has `entities.len()` values for each
    /// column that the spawning `transition` writes. If a slot isn't retired, changes nothing and returns that entity.
    #[inline]
    pub(crate) fn append(
        &mut self,
        transition: &Transition,
        entities: &[Entity],
        staged: &mut StagedValues,
    ) -> Result<(), Entity> {
        self.assert_applies(transition, NONE);
        assert!(staged.holds(entities.len(), transition.written.iter().map(|written| written.value_type)));
        self.ids.claim(entities)?;
        let sources: Vec<_> = (0..staged.len()).map(|index| staged.release(index)).collect();
        let (mut done, mut column_ptrs) = (0, Vec::new());
        while done < entities.len() {
            let (first, room) = self.reserve_run(transition, entities.len() - done, &mut column_ptrs);
            let run = &entities[done..entities.len().min(done + room)];
            // SAFETY: `reserve_run` returned `first`, in an unshared chunk with room for `run`, which isn't empty.
            // `holds` showed that each source has `entities.len()` values of its column's type, and `release` gave up
            // ownership of them. `done` advances, so each value is moved once. A spawn writes every component column,
            // so the rows are complete before they are counted.
            unsafe {
                ptr::copy_nonoverlapping(run.as_ptr(), self.row_at(first).entity(), run.len());
                for ((written, source), &column_ptr) in transition.written.iter().zip(&sources).zip(&column_ptrs) {
                    let size = written.value_type.size();
                    if !written.is_sparse() {
                        ptr::copy_nonoverlapping(source.add(done * size), column_ptr, run.len() * size);
                        continue;
                    }
                    for offset in 0..run.len() {
                        let at = Location::new(first.chunk() as u32, (first.row() + offset) as u32);
                        ptr::copy_nonoverlapping(
                            source.add((done + offset) * size),
                            self.insert_sparse(at, written),
                            size,
                        );
                    }
                }
                self.add_rows_to_len(transition.to, first, run.len() as u32);
            }
            self.ids.relocate_all(run, first);
            done += run.len();
        }
        Ok(())
    }
}
