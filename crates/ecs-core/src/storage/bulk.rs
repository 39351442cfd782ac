//! Structural changes to many rows at once.

use super::Storage;
use super::edit::{Planned, write_bundle, write_parts};
use super::ids::{Ids, Location, NONE};
use super::marks::Mark;
use super::page::Page;
use super::table::{CHUNK_ROWS, SHARED, Strip, Table};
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
    count: u32,
}

impl Drop for Unnamed<'_> {
    fn drop(&mut self) {
        let Storage { tables, ids, tracking, .. } = &mut *self.storage;
        let table = &mut tables[self.transition.to as usize];
        let (first, named) = (table.len, self.spawned.len());
        ids.allocate_many(Location { table: self.transition.to, row: first }, self.count, self.spawned);
        let new_ids = &self.spawned[named..];
        // SAFETY: that many rows are reserved, all in one chunk.
        unsafe { ptr::copy_nonoverlapping(new_ids.as_ptr(), table.row(first).entity(), new_ids.len()) };
        table.len += self.count;
        table.stamp_written(first..table.len, self.transition, tracking);
    }
}

impl<B: Bundle> Planned<'_, B> {
    /// Spawns `bundles`, and adds their ids to `spawned`.
    #[inline]
    pub fn spawn_all(self, mut bundles: impl Iterator<Item = B>, spawned: &mut Vec<Entity>) {
        let transition = &**self.transition();
        assert!(transition.is_plain && transition.from == NONE);
        let mut pages = Vec::with_capacity(transition.written.len());
        while let Some(first) = bundles.next() {
            // Ids must not run out half way through a run of rows.
            let ids_left = (u32::MAX - self.storage.ids.slot_count()).max(1) as usize;
            let table = &mut self.storage.tables[transition.to as usize];
            let room = table.reserve(bundles.size_hint().0.saturating_add(1)).min(ids_left);
            let start = table.row(table.len);
            pages.clear();
            pages.extend(transition.written.iter().map(|written| {
                // SAFETY: the row is reserved, and the transition names its table's columns.
                unsafe { start.value(written.column.into(), table.column(written.column.into()).value_type.size()) }
            }));
            let mut rows = Unnamed { storage: &mut *self.storage, transition, spawned: &mut *spawned, count: 0 };
            // SAFETY: `room` rows are reserved, and the transition writes exactly the parts of `B`.
            if !unsafe { fill(&pages, room as u32, &mut rows.count, first, &mut bundles) } {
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
        let mut fresh = Fresh { table: self.tables[transition.to as usize].emptied(), transition, len: 0 };
        fresh.fill(self.tables[from as usize].len(), bundle);
        self.hand_over(fresh, panics);
    }

    /// The source's last rows, until the destination ends on a chunk boundary; and then the rest too,
    /// if their chunks differ in length. Sizes differ between platforms, so they don't decide the order.
    fn rows_to_move_alone(&self, transition: &Transition) -> Vec<Entity> {
        let (from, to) = (&self.tables[transition.from as usize], &self.tables[transition.to as usize]);
        if !transition.changes_table() {
            return Vec::new();
        }
        let staying = from.len().saturating_sub(to.len().next_multiple_of(CHUNK_ROWS) - to.len());
        let rest = if from.chunk_shift == to.chunk_shift { 0 } else { staying };
        // SAFETY: those rows exist.
        (staying..from.len()).rev().chain(0..rest).map(|row| unsafe { *from.row(row as u32).entity() }).collect()
    }

    /// Appends the source's pages to the destination, with `fresh` in the written columns.
    fn hand_over(&mut self, mut fresh: Fresh<'_>, panics: &mut Panics) {
        let transition = fresh.transition;
        let source = &mut self.tables[transition.from as usize];
        if source.len == 0 {
            return;
        }
        let mut old = mem::replace(source, source.emptied());
        let to = &mut self.tables[transition.to as usize];
        to.free_chunks_from(to.chunk_count());
        let now = self.tracking.now();
        for chunk in 0..old.chunk_count() {
            let (old_first, first) = (chunk * old.width(), to.strips.len());
            to.strips.resize_with(first + to.width(), Default::default);
            let (old_strips, strips) = (&mut old.strips[old_first..], &mut to.strips[first..]);
            mem::swap(&mut strips[0], &mut old_strips[0]);
            for kept in &*transition.kept {
                mem::swap(&mut strips[usize::from(kept.to)], &mut old_strips[usize::from(kept.from)]);
            }
            for written in &*transition.written {
                let column = usize::from(written.column);
                let Strip { page, marks } = strips[column].get_mut();
                // A replaced page goes to `fresh`, which drops its values.
                let fresh_strip = chunk * fresh.table.width() + column;
                mem::swap(page, &mut fresh.table.strips[fresh_strip].get_mut().page);
                if self.tracking.is_watched(written.id) {
                    let marks = marks.get_or_insert_default();
                    marks.set_all(Mark::Changed, now);
                    if !written.replaces {
                        marks.set_all(Mark::Added, now);
                    }
                }
            }
        }
        let first_row = to.len;
        to.len += old.len;
        to.capacity = to.len;
        to.add_gate(old.gates() & SHARED);
        if transition.changes_table() {
            to.relocate_rows(transition.to, first_row, &mut self.ids);
        }
        fresh.release(panics);
        old.clear(panics);
    }

    /// Frees the id and the row of every entity in `table`.
    pub(crate) fn despawn_table(&mut self, table: u32, panics: &mut Panics) {
        let table = &mut self.tables[table as usize];
        table.entities().for_each(|entity| self.ids.free(entity));
        table.clear(panics);
    }

    /// Empty storage with `slots` ids, all retired but `free`, which will be reused in that order.
    /// Fails with the first id that is out of range or repeated.
    pub(crate) fn with_ids(slots: u32, free: &[Entity]) -> Result<Self, Entity> {
        let mut ids = Ids::retired(slots);
        match free.iter().rev().find(|&&entity| !ids.claim(entity, None)) {
            Some(&bad) => Err(bad),
            None => Ok(Self { ids, ..Self::new() }),
        }
    }

    /// Adds rows with the given retired ids. `staged` holds as many values for each column that the
    /// spawning `transition` writes. Fails, having done nothing, with the first id that can't be had.
    pub(crate) fn append(
        &mut self,
        transition: &Transition,
        entities: &[Entity],
        staged: &mut Staged,
    ) -> Result<(), Entity> {
        self.check(transition, NONE);
        let table = &mut self.tables[transition.to as usize];
        let types = || transition.written.iter().map(|written| table.column(written.column.into()).value_type);
        assert!(staged.holds(entities.len(), types()));
        let sizes: Vec<_> = types().map(|value_type| value_type.size()).collect();
        // With nothing shared, `reserve` runs no user code.
        assert!(table.gates() == 0);
        for (count, &entity) in entities.iter().enumerate() {
            if !self.ids.claim(entity, Some(Location { table: transition.to, row: table.len + count as u32 })) {
                entities[..count].iter().for_each(|&claimed| self.ids.unclaim(claimed));
                return Err(entity);
            }
        }
        let sources: Vec<_> = (0..staged.len()).map(|index| staged.release(index)).collect();
        let mut done = 0;
        while done < entities.len() {
            let count = table.reserve(entities.len() - done).min(entities.len() - done);
            let row = table.row(table.len);
            // SAFETY: `count` rows are reserved in one chunk, and each source holds its column's values.
            unsafe {
                ptr::copy_nonoverlapping(entities[done..].as_ptr(), row.entity(), count);
                for ((written, source), &size) in transition.written.iter().zip(&sources).zip(&sizes) {
                    ptr::copy_nonoverlapping(
                        source.add(done * size),
                        row.value(written.column.into(), size),
                        count * size,
                    );
                }
            }
            table.len += count as u32;
            done += count;
        }
        Ok(())
    }
}

/// Pages for the columns that `transition` writes, holding `len` rows. The table only lends its
/// shape: it counts no rows, and its other columns have no pages.
struct Fresh<'a> {
    table: Table,
    transition: &'a Transition,
    len: usize,
}

impl Fresh<'_> {
    fn fill<B: Bundle + Clone>(&mut self, rows: usize, bundle: &B) {
        while self.len < rows {
            let (first, count) = (self.table.strips.len(), (rows - self.len).min(self.table.chunk_rows()));
            self.table.strips.resize_with(first + self.table.width(), Default::default);
            for written in &*self.transition.written {
                let column = usize::from(written.column);
                let page = Page::new(&self.table.column(column).value_type, count as u32);
                self.table.strips[first + column].get_mut().page = page;
            }
            self.table.capacity = (self.len + count) as u32;
            let start = self.table.row(self.len as u32);
            for offset in 0..count {
                // SAFETY: the written columns, which are exactly the parts of `B`, have room for the row.
                unsafe {
                    write_bundle(&ManuallyDrop::new(bundle.clone()), start.after(offset), &self.transition.written)
                };
                self.len += 1;
            }
        }
    }

    /// `Table::clear` passes over the columns without pages.
    fn release(&mut self, panics: &mut Panics) {
        self.table.len = mem::take(&mut self.len) as u32;
        self.table.clear(panics);
    }
}

impl Drop for Fresh<'_> {
    fn drop(&mut self) {
        Panics::defer(|panics| self.release(panics));
    }
}
