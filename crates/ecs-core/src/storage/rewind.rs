//! Applies a `StorageUndo`, in two steps: `prepare_rewind` makes the clones, and `rewind` moves the values.

use super::Storage;
use super::chunk::{Chunk, HASHED, SAVING};
use super::ids::IdCounts;
use super::marks::Tracking;
use super::registry::ComponentId;
use super::saved_rows::{SavedRows, SavedRun, ValueVec};
use super::sparse_column::{SparseColumn, SparseInfo};
use super::table::{TableMeta, Tables};
use super::undo::{ChunkShape, ListUndo, StorageUndo, TableShape};
use crate::base::panics::Garbage;
use crate::entity::Entity;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use core::{mem, ptr};
use hashbrown::HashMap;

/// Whether `chunk` has rows that stay when it gets `shape`.
fn is_kept(chunk: &Chunk, shape: &ChunkShape) -> bool {
    shape.len > 0 && chunk.len > 0 && Arc::ptr_eq(&chunk.archetype, &shape.archetype)
}

/// The transient values that were taken out of rows which other entities are about to get. Each column comes with its
/// holders and their rows in it.
type Displaced = Vec<(SparseColumn, Vec<(Entity, usize)>)>;

impl Storage {
    /// Unshares the pages that `rewind` will write. Runs the user's `clone`, and changes nothing that users can
    /// observe.
    #[inline]
    pub(crate) fn prepare_rewind(&mut self, undo: &mut StorageUndo) {
        let StorageUndo { chunks: shapes, images, rows, .. } = undo;
        for (number, shape) in &shapes.items {
            let chunk = images.get_mut(number).or(self.tables.chunks.get_mut(*number as usize));
            chunk.filter(|chunk| is_kept(chunk, shape) && chunk.len != shape.len).into_iter().for_each(Chunk::unshare);
        }
        for saved in rows {
            for run in saved.all_runs() {
                let chunk = images.get_mut(&run.chunk).or(self.tables.chunks.get_mut(run.chunk as usize));
                let is_wanted = |chunk: &&mut Chunk| shapes.items.get(&run.chunk).is_none_or(|it| is_kept(chunk, it));
                if let Some(chunk) = chunk.filter(|chunk| chunk.is_shared()).filter(is_wanted) {
                    chunk.unshare_component(saved.component, saved.value_type().type_id());
                }
            }
        }
    }

    /// Goes back to the state at the start of `undo`, whose ids had `counts`. `undo` ends at the present state, and
    /// `prepare_rewind` has seen it. Runs no user code: the values that are replaced go to `garbage`.
    #[inline]
    pub(crate) fn rewind(&mut self, mut undo: StorageUndo, counts: IdCounts, garbage: &mut Garbage) {
        let displaced = self.displace_sparse(&undo);
        let mut missing = self.restore_chunk_shapes(&mut undo, garbage);
        for saved in &mut undo.rows {
            missing -= self.put_back(saved, &undo.chunks.items, garbage);
        }
        assert!(missing == 0, "every row that left a chunk was saved");
        // Only now are the rows initialised.
        undo.chunks.items.iter().for_each(|(&number, shape)| self.tables.chunks[number as usize].len = shape.len);

        let common = self.tables.restore_shapes(&undo.tables, &undo.free_numbers);
        self.transitions.keep_first(common, self.registry.len());
        self.ids.rewind(counts, mem::take(&mut undo.slots), mem::take(&mut undo.waypoints));
        for (mut column, holders) in displaced {
            holders.into_iter().for_each(|(entity, row)| self.place_sparse(&mut column, row, entity));
            garbage.push(column);
        }
        if self.removed.len() > 0 {
            garbage.push(mem::take(&mut self.removed));
        }
        garbage.push(undo);
    }

    /// Takes the transient values out of the rows whose entities may change.
    fn displace_sparse(&mut self, undo: &StorageUndo) -> Displaced {
        let mut ranges = HashMap::<u32, Vec<Range<usize>>>::new();
        let has_transient = |chunk: &Chunk| chunk.sparse_columns().any(|it| it.info.is_transient && !it.is_empty());
        for (chunk, number) in self.tables.chunks.iter().zip(0..).filter(|(chunk, _)| has_transient(chunk)) {
            let rows_kept = match undo.chunks.items.get(&number) {
                _ if number as usize >= undo.chunks.len || undo.images.contains_key(&number) => 0,
                Some(shape) => usize::from(is_kept(chunk, shape)) * shape.len as usize,
                None => chunk.len(),
            };
            ranges.entry(number).or_default().push(rows_kept..chunk.len());
        }
        let moved_ids = undo.rows.iter().filter(|saved| saved.component == ComponentId::UNKNOWN);
        for run in moved_ids.flat_map(SavedRows::all_runs) {
            ranges.get_mut(&run.chunk).into_iter().for_each(|ranges| ranges.push(run.rows()));
        }
        let mut displaced = Vec::new();
        for (number, ranges) in ranges {
            let chunk = &mut self.tables.chunks[number as usize];
            let rows = ranges.into_iter().flatten().filter(|&row| row < chunk.len());
            let rows = Vec::from_iter(rows.map(|row| (chunk.entities()[row], row)));
            chunk.for_each_sparse_mut(|column| {
                let (mut aside, mut holders) = (column.new_empty(), Vec::new());
                for &(entity, row) in if column.info.is_transient { &rows[..] } else { &[] } {
                    if column.holds(row) {
                        column.move_value(row, Some(&mut aside), row);
                        holders.push((entity, row));
                    }
                }
                displaced.push((aside, holders));
            });
        }
        displaced
    }

    /// Gives each chunk its old shape, but leaves out the rows that are yet to be put back. Returns how many values
    /// those have, not counting sparse ones.
    fn restore_chunk_shapes(&mut self, undo: &mut StorageUndo, garbage: &mut Garbage) -> usize {
        let (chunks, len) = (&mut self.tables.chunks, undo.chunks.len);
        if chunks.len() > len {
            chunks.drain(len..).for_each(|chunk| garbage.push(chunk));
        }
        for number in chunks.len()..len {
            chunks.push(Chunk::new(undo.chunks.items[&(number as u32)].archetype.clone(), 0, 0));
        }
        let mut missing = 0;
        for (number, shape) in &undo.chunks.items {
            let chunk = &mut chunks[*number as usize];
            undo.images.remove(number).into_iter().for_each(|image| garbage.push(mem::replace(chunk, image)));
            if !is_kept(chunk, shape) {
                garbage.push(mem::replace(chunk, Chunk::new(shape.archetype.clone(), 0, 0)));
            }
            (chunk.table, chunk.previous, chunk.next) = (shape.table, shape.previous, shape.next);
            chunk.set_sparse_columns(&shape.sparse, &self.tracking, garbage);
            chunk.watch_tracked(&self.tracking);
            *chunk.flags.get_mut() &= !(HASHED | SAVING);
            if chunk.len > shape.len {
                let rows = shape.len as usize..chunk.len();
                chunk.for_each_sparse_mut(|column| rows.clone().for_each(|row| column.remove(row, &mut self.removed)));
                chunk.truncate(rows.start, garbage);
            } else if chunk.capacity < shape.len {
                chunk.grow((shape.len - chunk.len) as usize, &self.tracking);
            }
            missing += (shape.len - chunk.len) as usize * shape.archetype.columns.len();
        }
        missing
    }

    /// Moves the values of `saved` to their rows, and returns how many of those lay beyond their chunk's length.
    fn put_back(&mut self, saved: &mut SavedRows, shapes: &HashMap<u32, ChunkShape>, garbage: &mut Garbage) -> usize {
        let (value_type, id) = (saved.value_type(), saved.component);
        let (mut replaced, mut filled) = (ValueVec::new(value_type), 0);
        let is_sparse = self.registry.sparse_type(id).is_some();
        for run in mem::take(&mut saved.vacant) {
            if let Some(column) = self.tables.chunks[run.chunk as usize].sparse_column_mut(value_type.type_id()) {
                column.mark_stale(run.rows());
                column.remove(run.rows().start, &mut self.removed);
            }
        }
        for (run, first) in saved.release() {
            let chunk = &mut self.tables.chunks[run.chunk as usize];
            let len = shapes.get(&run.chunk).map_or(chunk.len, |shape| shape.len) as usize;
            assert!(run.rows().end <= len);
            *chunk.flags.get_mut() &= !HASHED;
            if is_sparse {
                let column = chunk.open_sparse((id, value_type.type_id()), &self.registry, &self.tracking);
                column.mark_stale(run.rows());
                for (row, index) in run.rows().zip(first..) {
                    column.remove(row, &mut self.removed);
                    // SAFETY: the column was found by the type of the value, which `release` gave up and is moved once.
                    unsafe { column.put(row, saved.address(index), saved.stamps(index)) };
                }
            } else {
                // SAFETY: `release` gave up the values of `run`, which start at `first`. `restore_chunk_shapes` made
                // room for `len` rows, and `run` ends within them.
                filled += unsafe { chunk.overwrite(run, saved, first, len, &mut replaced) };
            }
        }
        garbage.push(replaced);
        filled
    }
}

impl Tables {
    /// Call once the chunks have their old shapes. Returns how many tables, from the first on, are the same as before.
    fn restore_shapes(&mut self, tables: &ListUndo<TableShape>, free_numbers: &ListUndo<u32>) -> usize {
        self.free_numbers.resize(free_numbers.len, 0);
        free_numbers.items.iter().for_each(|(&index, &number)| self.free_numbers[index as usize] = number);
        self.metas.truncate(tables.len);
        let mut common = self.metas.len();
        let meta_of = |&TableShape { first, last, len, serial }: &TableShape| {
            let mut meta = TableMeta::new(first, serial, &self.chunks[first as usize].archetype);
            (meta.last, meta.len) = (last, len);
            meta
        };
        self.metas.extend((common..tables.len).map(|table| meta_of(&tables.items[&(table as u32)])));
        for (&table, shape) in &tables.items {
            if mem::replace(&mut self.metas[table as usize], meta_of(shape)).serial != shape.serial {
                common = common.min(table as usize);
            }
        }
        self.renew_versions();
        common
    }
}

impl Chunk {
    /// Makes `wanted` the sparse columns, beside the transient ones.
    fn set_sparse_columns(&mut self, wanted: &[SparseInfo], tracking: &Tracking, garbage: &mut Garbage) {
        for column in self.take_sparse_columns() {
            let is_wanted = column.info.is_transient || wanted.iter().any(|info| info.id == column.info.id);
            if is_wanted { self.add_sparse_column(column) } else { garbage.push(column) }
        }
        for &info in wanted {
            match self.sparse_column(info.value_type.type_id()) {
                Some(column) => _ = tracking.is_watched(info.id).then(|| column.watch()),
                None => self.add_sparse_column(SparseColumn::new(info, tracking.is_watched(info.id))),
            }
        }
    }

    /// Moves the values of the rows from `len` on to `garbage`. They hold no sparse component.
    fn truncate(&mut self, len: usize, garbage: &mut Garbage) {
        assert!(len < self.len() && !self.is_shared());
        let rows = len..mem::replace(&mut self.len, len as u32) as usize;
        self.for_each_log(&mut |log| log.mark_stale(rows.clone()));
        for (column, info) in self.archetype.columns.iter().enumerate().filter(|(_, it)| it.value_type.needs_drop()) {
            let mut values = ValueVec::new(info.value_type);
            // SAFETY: `rows` is not empty and was initialised, in a page that the assertion shows to be unshared. They
            // are beyond `self.len` now, so nothing else drops them.
            unsafe { values.push_moved(self.row(len).value(column, info.value_type.size()), rows.len()) };
            garbage.push(values);
        }
    }

    /// Moves values and stamps from `saved` to the rows of `run`. The values that were there go to `replaced`. Returns
    /// how many rows were beyond `self.len`.
    ///
    /// # Safety
    /// - The caller owns as many values as `run` has rows, from `saved.address(first)` on, and gives them up.
    /// - `run.rows().end <= len && len <= self.capacity`.
    /// - `replaced` is for the same type as `saved`.
    unsafe fn overwrite(
        &mut self,
        run: SavedRun,
        saved: &mut SavedRows,
        first: usize,
        len: usize,
        replaced: &mut ValueVec,
    ) -> usize {
        let (rows, value_type) = (run.rows(), saved.value_type());
        let index = self.column_of(saved.component).unwrap_or(0);
        let column = self.columns[index].get_mut();
        assert!(self.archetype.columns[index].value_type == value_type && !column.page.is_shared());
        let (place, held) = (column.page.values(), rows.end.min(self.len as usize).saturating_sub(rows.start));
        // SAFETY: by the assertion the page is unshared and of this type, and by the second condition it has room for
        // `rows`. The first `held` of them are initialised, and are moved out before they are overwritten.
        unsafe {
            let place = place.add(rows.start * value_type.size());
            if held > 0 && value_type.needs_drop() {
                replaced.push_moved(place, held);
            }
            ptr::copy_nonoverlapping(saved.address(first), place, rows.len() * value_type.size());
        }
        column.log.iter().for_each(|log| log.mark_stale(rows.clone()));
        if let Some(marks) = saved.take_marks() {
            column.marks = Some(marks);
        } else if column.is_watched() {
            let marks = column.marks.get_or_insert_default();
            rows.clone().zip(first..).for_each(|(row, index)| marks.set(row, saved.stamps(index), len));
        }
        rows.len() - held
    }
}
