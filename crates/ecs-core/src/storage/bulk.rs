//! Structural changes to many rows at once.

use super::Storage;
use super::chunk::{Chunk, NONE, SHARED};
use super::edit::{Planned, write_bundle, write_parts};
use super::ids::{Ids, Location, MAX_SLOTS};
use super::marks::Mark;
use super::page::Page;
use super::shape::CHUNK_ROWS;
use super::transition::Transition;
use crate::Entity;
use crate::bundle::Bundle;
use crate::panics::Panics;
use crate::value::Staged;
use alloc::vec::Vec;
use core::mem::{self, ManuallyDrop};
use core::ptr;

/// Rows whose components are written, and which get their ids when this is dropped, so that a
/// panicking iterator loses none of them.
struct Unnamed<'a> {
    storage: &'a mut Storage,
    transition: &'a Transition,
    spawned: &'a mut Vec<Entity>,
    first: Location,
    count: u32,
}

impl Drop for Unnamed<'_> {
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

impl<B: Bundle> Planned<'_, B> {
    /// Spawns `bundles`, and adds their ids to `spawned`.
    #[inline]
    pub fn spawn_all(self, mut bundles: impl Iterator<Item = B>, spawned: &mut Vec<Entity>) {
        let transition = &**self.transition();
        assert!(transition.is_plain && transition.from == NONE);
        let mut pages = Vec::with_capacity(transition.written.len());
        while let Some(bundle) = bundles.next() {
            // Ids must not run out half way through a run of rows.
            let ids_left = (MAX_SLOTS - self.storage.ids.slot_count()).max(1) as usize;
            let (first, room) =
                self.storage.reserve_run(transition, bundles.size_hint().0.saturating_add(1), &mut pages);
            let mut rows = Unnamed { storage: &mut *self.storage, transition, spawned: &mut *spawned, first, count: 0 };
            // SAFETY: `room` rows are reserved, and the transition writes exactly the parts of `B`.
            if !unsafe { fill(&pages, room.min(ids_left) as u32, &mut rows.count, bundle, &mut bundles) } {
                return;
            }
        }
    }
}

/// Writes `first` and then `rest` until there is no room, and returns whether `rest` lasted. As
/// parameters, the references are known not to overlap the rows, which keeps them in registers.
///
/// # Safety
/// `pages` has, for each part of `B` in order, room for `room` values, which is not 0.
#[inline(never)]
unsafe fn fill<B: Bundle>(
    pages: &[*mut u8],
    room: u32,
    count: &mut u32,
    first: B,
    rest: &mut impl Iterator<Item = B>,
) -> bool {
    let mut write = |bundle: B, row: u32| {
        // SAFETY: the caller's promise, and the row is below `room`.
        unsafe {
            write_parts(&ManuallyDrop::new(bundle), |part, size| pages.get_unchecked(part).add(row as usize * size))
        };
        *count = row + 1;
    };
    write(first, 0);
    (1..room).all(|row| rest.next().map(|bundle| write(bundle, row)).is_some())
}

impl Storage {
    /// Reserves rows in one chunk where `transition` leads, and returns the first and how many. `pages`
    /// gets that row's place in each written column.
    fn reserve_run(&mut self, transition: &Transition, wanted: usize, pages: &mut Vec<*mut u8>) -> (Location, usize) {
        let first = self.tables.reserve(transition.to, wanted, &self.tracking);
        let chunk = &self.tables.chunks[first.chunk()];
        pages.clear();
        pages.extend(transition.written.iter().map(|written| {
            let page = chunk.strips[usize::from(written.column)].get().page.values();
            page.wrapping_add(first.row() * written.value_type.size())
        }));
        (first, (chunk.capacity - chunk.len) as usize)
    }

    /// Takes every row of table `from` through the change that removes `R` and inserts copies of
    /// `bundle`, which must need no required component. Whole pages change hands where they can.
    pub(crate) fn edit_table<R: Bundle, B: Bundle + Clone>(&mut self, from: u32, bundle: &B, panics: &mut Panics) {
        let transition = &*self.transition::<R, B>(from);
        assert!(transition.required.is_empty());
        if !transition.changes_table() && transition.written.is_empty() {
            return;
        }
        let mut staged = Staged::default();
        for entity in self.rows_to_move_alone(transition) {
            crate::bundle::stage(bundle.clone(), &mut staged);
            self.commit(Some(entity), transition, &mut staged, panics);
            staged.clear(panics);
        }
        let fill = |(_, old): (u32, &Chunk)| {
            let mut fresh = self.written_pages(transition, old.len);
            while fresh.len < old.len {
                // SAFETY: the written columns, which are exactly the parts of `B`, have room for the row.
                unsafe {
                    write_bundle(&ManuallyDrop::new(bundle.clone()), fresh.row(fresh.len()), &transition.written)
                };
                fresh.len += 1;
            }
            fresh
        };
        let fresh = self.tables.get(from).chunks().map(fill).collect();
        self.hand_over(transition, fresh, panics);
    }

    /// The source's last rows, until the destination ends on a chunk boundary; and then the rest too,
    /// if their chunks differ in length. Sizes differ between platforms, so they don't decide the order.
    #[inline]
    fn rows_to_move_alone(&self, transition: &Transition) -> Vec<Entity> {
        let (from, to) = (self.tables.get(transition.from), self.tables.get(transition.to));
        if !transition.changes_table() {
            return Vec::new();
        }
        let staying = from.len().saturating_sub(to.len().next_multiple_of(CHUNK_ROWS) - to.len());
        let mut rows: Vec<Entity> = from.entities().skip(staying).collect();
        rows.reverse();
        if from.shape().chunk_rows != to.shape().chunk_rows {
            rows.extend(from.entities().take(staying));
        }
        rows
    }

    /// A chunk for where `transition` leads, with pages only for the columns that it writes.
    #[inline]
    fn written_pages(&self, transition: &Transition, capacity: u32) -> Chunk {
        let mut chunk = Chunk::new(self.tables.get(transition.to).shape().clone(), NONE, NONE);
        chunk.add_strips(&self.tracking);
        for written in &transition.written {
            chunk.strips[usize::from(written.column)].get_mut().page = Page::new(&written.value_type, capacity);
        }
        chunk.capacity = capacity;
        chunk
    }

    /// Completes each of `fresh` with the pages of a chunk of the source, and appends it to the destination.
    #[inline]
    fn hand_over(&mut self, transition: &Transition, fresh: Vec<Chunk>, panics: &mut Panics) {
        // The source keeps its first number, so the move may take one more.
        self.tables.assert_chunk_left();
        let (mut old_chunks, now) = (self.tables.take_chunks(transition.from), self.tracking.now());
        for ((number, old), mut new) in old_chunks.iter_mut().zip(fresh) {
            mem::swap(&mut new.strips[0], &mut old.strips[0]);
            for kept in &transition.kept {
                mem::swap(&mut new.strips[usize::from(kept.to)], &mut old.strips[usize::from(kept.from)]);
            }
            for written in &transition.written {
                let strip = new.strips[usize::from(written.column)].get_mut();
                if let Some(replaced) = old.column_of(written.id) {
                    // The old values go back to be dropped, and their marks stay.
                    mem::swap(&mut strip.page, &mut old.strips[replaced].get_mut().page);
                }
                if strip.is_watched() {
                    let marks = strip.marks.get_or_insert_default();
                    marks.set_all(Mark::Changed, now);
                    if !written.replaces {
                        marks.set_all(Mark::Added, now);
                    }
                }
            }
            new.add_gate(old.gates() & SHARED);
            self.tables.append(transition.to, new, *number, &mut self.ids);
        }
        old_chunks.iter_mut().for_each(|(_, chunk)| chunk.clear(panics));
    }

    /// Frees the id and the row of every entity in `table`.
    #[inline]
    pub(crate) fn despawn_table(&mut self, table: u32, panics: &mut Panics) {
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
        rows.div_ceil(self.tables.get(transition.to).shape().chunk_rows as usize) <= self.tables.chunks_left()
    }

    /// Adds rows with the given retired ids. `staged` holds as many values for each column that the
    /// spawning `transition` writes. Fails, having done nothing, with the first id that can't be had.
    #[inline]
    pub(crate) fn append(
        &mut self,
        transition: &Transition,
        entities: &[Entity],
        staged: &mut Staged,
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
