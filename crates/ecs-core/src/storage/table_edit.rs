//! `TableEdit`: applies one transition to every row of a table, moving whole pages to the destination where possible.
//!
//! `prepare_table_edit` makes the clones, and may panic without changing anything observable. `edit_table` then moves
//! the rows.

use super::Storage;
use super::archetype::CHUNK_ROWS;
use super::chunk::{Chunk, NONE, SHARED, SPARSE};
use super::edit::write_parts;
use super::marks::Mark;
use super::page::Page;
use super::table::TOO_MANY_CHUNKS;
use super::transition::Transition;
use crate::base::panics::DeferredPanic;
use crate::component::bundle::{self, Bundle, DropByPart};
use crate::entity::Entity;
use crate::value::StagedValues;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem::{self, ManuallyDrop};

/// A change to a whole table, with all the clones that it needs already made.
pub(crate) struct TableEdit<B: Bundle> {
    transition: Arc<Transition>,
    /// The rows that move one by one, each with its clone of the bundle.
    single_rows: Vec<(Entity, DropByPart<B>)>,
    /// One per source chunk that remains after `single_rows` have left. Each has the destination's archetype, and
    /// filled pages for the written columns only.
    new_chunks: Vec<Chunk>,
}

impl Storage {
    /// Prepares to remove `R` from the rows of table `from` and insert clones of `bundle`. Runs the user's `clone`, and
    /// changes nothing that users can observe. Panics if the transition has a required or a sparse component.
    ///
    /// `earlier_arrivals` is the number of rows that other edits will add to the destination before this one is
    /// applied.
    pub(crate) fn prepare_table_edit<R: Bundle, B: Bundle + Clone>(
        &mut self,
        from: u32,
        bundle: &B,
        earlier_arrivals: usize,
    ) -> TableEdit<B> {
        let transition = self.transition::<R, B>(from).clone();
        assert!(transition.required.is_empty() && !transition.touches_sparse);
        let (single_rows, table) = (self.rows_to_move_singly(&transition, earlier_arrivals), self.tables.get(from));
        let (chunked_rows, chunk_rows) = ((table.len() - single_rows.len()) as u32, table.archetype().chunk_rows);
        self.assert_room(&transition, single_rows.len());
        let fill = |first: u32| {
            let mut chunk = self.chunk_with_written_pages(&transition, chunk_rows.min(chunked_rows - first));
            while chunk.len < chunk.capacity {
                let (row, written) = (chunk.row(chunk.len()), &transition.written);
                // SAFETY: `required` is empty, so `written` is exactly the parts of `B`. Each of those columns has a
                // new page, and `chunk.len < chunk.capacity`. If `clone` panics, `chunk.len` counts only complete rows,
                // and dropping `chunk` skips the columns without a page.
                unsafe {
                    write_parts(&ManuallyDrop::new(bundle.clone()), |part, size, _| {
                        row.value(written[part].column.into(), size)
                    })
                };
                chunk.len += 1;
            }
            chunk
        };
        let new_chunks = (0..chunked_rows).step_by(chunk_rows as usize).map(fill).collect();
        self.unshare_for(single_rows.iter().map(|&entity| (entity, &*transition)));
        let single_rows = single_rows.into_iter().map(|entity| (entity, DropByPart::new(bundle.clone()))).collect();
        TableEdit { transition, single_rows, new_chunks }
    }

    /// Panics unless the world has enough chunk numbers left. The source keeps the number of its first chunk, so the
    /// move may need one chunk more than `single_rows` rows do.
    fn assert_room(&self, transition: &Transition, single_rows: usize) {
        assert!(self.has_room(transition, single_rows + CHUNK_ROWS), "{TOO_MANY_CHUNKS}");
    }

    /// Applies a prepared edit.
    pub(crate) fn edit_table<B: Bundle>(&mut self, edit: TableEdit<B>, panics: &mut DeferredPanic) {
        self.assert_room(&edit.transition, edit.single_rows.len());
        let mut staged = StagedValues::default();
        for (entity, bundle) in edit.single_rows {
            bundle::stage(bundle.into_inner(), &mut staged);
            self.commit(Some(entity), &edit.transition, &mut staged, 0, panics);
            staged.clear(panics);
        }
        self.move_chunks(&edit.transition, edit.new_chunks, panics);
    }

    /// The entities that move one by one: the source's last rows, until the destination's length is a multiple of
    /// `CHUNK_ROWS`, and then all the others if the two archetypes differ in `chunk_rows`.
    ///
    /// `chunk_rows` depends on component sizes, which differ between platforms, so it must not affect the resulting row
    /// order.
    #[inline]
    fn rows_to_move_singly(&self, transition: &Transition, earlier_arrivals: usize) -> Vec<Entity> {
        let (from, to) = (self.tables.get(transition.from), self.tables.get(transition.to));
        if !transition.changes_table() {
            return Vec::new();
        }
        let destination_len = to.len() + earlier_arrivals;
        let chunked_rows = from.len().saturating_sub(destination_len.next_multiple_of(CHUNK_ROWS) - destination_len);
        let mut rows: Vec<Entity> = from.entities().skip(chunked_rows).collect();
        rows.reverse();
        if from.archetype().chunk_rows != to.archetype().chunk_rows {
            rows.extend(from.entities().take(chunked_rows));
        }
        rows
    }

    /// An empty chunk of the destination's archetype, with pages only for the columns that `transition` writes.
    #[inline]
    fn chunk_with_written_pages(&self, transition: &Transition, capacity: u32) -> Chunk {
        let mut chunk = Chunk::new(self.tables.get(transition.to).archetype().clone(), NONE, NONE);
        chunk.add_columns(&self.tracking);
        for written in &transition.written {
            chunk.columns[usize::from(written.column)].get_mut().page = Page::new(&written.value_type, capacity);
        }
        chunk.capacity = capacity;
        chunk
    }

    /// Moves the ids and the kept and sparse columns of each source chunk into the matching one of `new_chunks`, and
    /// appends that chunk to the destination. Drops the lost and replaced values last.
    #[inline]
    fn move_chunks(&mut self, transition: &Transition, new_chunks: Vec<Chunk>, panics: &mut DeferredPanic) {
        self.assert_applies(transition, transition.from);
        let lens = self.tables.get(transition.from).chunks().map(|(_, old)| old.len);
        assert!(lens.eq(new_chunks.iter().map(|new| new.len)), "the table changed after its edit was prepared");
        let (mut old_chunks, now) = (self.tables.take_chunks(transition.from), self.tracking.now());
        for ((number, old), mut new) in old_chunks.iter_mut().zip(new_chunks) {
            mem::swap(&mut new.columns[0], &mut old.columns[0]);
            for kept in &transition.kept {
                mem::swap(&mut new.columns[usize::from(kept.to)], &mut old.columns[usize::from(kept.from)]);
            }
            // A hook may have started a reader since the chunk was prepared.
            new.watch_tracked(&self.tracking);
            for written in &transition.written {
                let chunk_column = new.columns[usize::from(written.column)].get_mut();
                if let Some(replaced) = old.column_of(written.id) {
                    // A replaced column is also in `kept`, so the loop above swapped it. Swap the pages back: `new`
                    // gets the new values and keeps the old marks, and `old` drops the old values.
                    mem::swap(&mut chunk_column.page, &mut old.columns[replaced].get_mut().page);
                }
                if chunk_column.is_watched() {
                    let marks = chunk_column.marks.get_or_insert_default();
                    marks.set_all(Mark::Changed, now);
                    if !written.replaces {
                        marks.set_all(Mark::Added, now);
                    }
                }
            }
            new.sparse = old.sparse.take();
            new.add_flag(old.flags() & (SHARED | SPARSE));
            self.tables.append(transition.to, new, *number, &mut self.ids);
        }
        old_chunks.iter_mut().for_each(|(_, chunk)| chunk.clear(panics));
    }
}
