//! Takes every row of a table through one change. Whole pages change hands where they can.

use super::Storage;
use super::archetype::CHUNK_ROWS;
use super::chunk::{Chunk, NONE, SHARED};
use super::edit::write_bundle;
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
    /// The rows that move one by one, each with its bundle.
    alone: Vec<(Entity, DropByPart<B>)>,
    /// For each chunk that the other rows fill, the pages of the written columns.
    fresh: Vec<Chunk>,
}

impl Storage {
    /// Runs all the user code that removing `R` from the rows of table `from` and inserting clones of `bundle` needs.
    /// The change must need no required component. Nothing that shows has changed by then.
    ///
    /// `arriving_first` counts the rows that earlier edits will have added to the destination by then.
    pub(crate) fn prepare_table_edit<R: Bundle, B: Bundle + Clone>(
        &mut self,
        from: u32,
        bundle: &B,
        arriving_first: usize,
    ) -> TableEdit<B> {
        let transition = self.transition::<R, B>(from).clone();
        assert!(transition.required.is_empty());
        let (alone, table) = (self.rows_to_move_alone(&transition, arriving_first), self.tables.get(from));
        let (others, chunk_rows) = ((table.len() - alone.len()) as u32, table.archetype().chunk_rows);
        self.assert_room(&transition, alone.len());
        let fill = |first: u32| {
            let mut fresh = self.written_pages(&transition, chunk_rows.min(others - first));
            while fresh.len < fresh.capacity {
                // SAFETY: the written columns, which are exactly the parts of `B`, have room for the row.
                unsafe {
                    write_bundle(&ManuallyDrop::new(bundle.clone()), fresh.row(fresh.len()), &transition.written)
                };
                fresh.len += 1;
            }
            fresh
        };
        let fresh = (0..others).step_by(chunk_rows as usize).map(fill).collect();
        self.unshare_for(alone.iter().map(|&entity| (entity, &*transition)));
        let alone = alone.into_iter().map(|entity| (entity, DropByPart::new(bundle.clone()))).collect();
        TableEdit { transition, alone, fresh }
    }

    /// The source keeps its first chunk number, so beside `alone` rows the move may take one more.
    fn assert_room(&self, transition: &Transition, alone: usize) {
        assert!(self.has_room(transition, alone + CHUNK_ROWS), "{TOO_MANY_CHUNKS}");
    }

    /// Makes a prepared change.
    pub(crate) fn edit_table<B: Bundle>(&mut self, edit: TableEdit<B>, panics: &mut DeferredPanic) {
        self.assert_room(&edit.transition, edit.alone.len());
        let mut staged = StagedValues::default();
        for (entity, bundle) in edit.alone {
            bundle::stage(bundle.into_inner(), &mut staged);
            self.commit(Some(entity), &edit.transition, &mut staged, panics);
            staged.clear(panics);
        }
        self.move_chunks(&edit.transition, edit.fresh, panics);
    }

    /// The source's last rows, until the destination ends on a chunk boundary; and then the rest too,
    /// if their chunks differ in length. Sizes differ between platforms, so they don't decide the order.
    #[inline]
    fn rows_to_move_alone(&self, transition: &Transition, arriving_first: usize) -> Vec<Entity> {
        let (from, to) = (self.tables.get(transition.from), self.tables.get(transition.to));
        if !transition.changes_table() {
            return Vec::new();
        }
        let destination_len = to.len() + arriving_first;
        let staying = from.len().saturating_sub(destination_len.next_multiple_of(CHUNK_ROWS) - destination_len);
        let mut rows: Vec<Entity> = from.entities().skip(staying).collect();
        rows.reverse();
        if from.archetype().chunk_rows != to.archetype().chunk_rows {
            rows.extend(from.entities().take(staying));
        }
        rows
    }

    /// A chunk for where `transition` leads, with pages only for the columns that it writes.
    #[inline]
    fn written_pages(&self, transition: &Transition, capacity: u32) -> Chunk {
        let mut chunk = Chunk::new(self.tables.get(transition.to).archetype().clone(), NONE, NONE);
        chunk.add_columns(&self.tracking);
        for written in &transition.written {
            chunk.columns[usize::from(written.column)].get_mut().page = Page::new(&written.value_type, capacity);
        }
        chunk.capacity = capacity;
        chunk
    }

    /// Completes each of `fresh` with the pages of a chunk of the source, and appends it to the destination.
    #[inline]
    fn move_chunks(&mut self, transition: &Transition, fresh: Vec<Chunk>, panics: &mut DeferredPanic) {
        self.check(transition, transition.from);
        let lens = self.tables.get(transition.from).chunks().map(|(_, old)| old.len);
        assert!(lens.eq(fresh.iter().map(|new| new.len)), "the table changed after its edit was prepared");
        let (mut old_chunks, now) = (self.tables.take_chunks(transition.from), self.tracking.now());
        for ((number, old), mut new) in old_chunks.iter_mut().zip(fresh) {
            mem::swap(&mut new.columns[0], &mut old.columns[0]);
            for kept in &transition.kept {
                mem::swap(&mut new.columns[usize::from(kept.to)], &mut old.columns[usize::from(kept.from)]);
            }
            // A hook may have started a reader since the chunk was prepared.
            new.watch_tracked(&self.tracking);
            for written in &transition.written {
                let strip = new.columns[usize::from(written.column)].get_mut();
                if let Some(replaced) = old.column_of(written.id) {
                    // The old values go back to be dropped, and their marks stay.
                    mem::swap(&mut strip.page, &mut old.columns[replaced].get_mut().page);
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
}
