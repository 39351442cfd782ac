//! Unshares, before a structural change starts, all the pages that the change will write, and logs its rows.
//!
//! Both run the user's `clone`. If a `clone` panics here, nothing has changed yet and no hook has run.

use super::Storage;
use super::chunk::NONE;
use super::transition::Transition;
use crate::entity::Entity;
use core::sync::atomic::Ordering::Relaxed;
use hashbrown::HashMap;

impl Storage {
    /// False if no page has ever been shared with another world, and no row saved for a checkpoint.
    #[inline]
    pub(crate) fn may_be_shared(&self) -> bool {
        self.was_shared.load(Relaxed)
    }

    /// Unshares the pages that will be written when each live entity of `moves` goes through its transition, in order.
    ///
    /// An entity may appear again, with a transition that starts where its previous one ended. That later transition
    /// must write no columns, because the entity is still in its original chunk here. It may remove sparse ones.
    pub(crate) fn unshare_for<'a>(&mut self, moves: impl IntoIterator<Item = (Entity, &'a Transition)>) {
        if !self.may_be_shared() {
            return;
        }
        let mut moves = moves.into_iter().peekable();
        let mut rows_leaving = HashMap::<u32, usize>::new();
        while let Some((entity, transition)) = moves.next() {
            let (at, _) = self.locate(entity).expect("the caller checked the entity");
            if !transition.changes_table() {
                self.tables.chunks[at.chunk()].prepare_touched(at.row(), transition);
                continue;
            }
            self.tables.chunks[at.chunk()].prepare_rows(at.row()..at.row() + 1);
            self.unshare_destination(transition);
            if rows_leaving.is_empty() && moves.peek().is_none() {
                // Returning here keeps a change to a single row from allocating `rows_leaving`.
                return self.unshare_last_rows(transition.from, 1);
            }
            *rows_leaving.entry(transition.from).or_default() += 1;
        }
        rows_leaving.into_iter().for_each(|(table, count)| self.unshare_last_rows(table, count));
    }

    /// Unshares each page of a table for which `choose` holds. It gets the page's chunk number, column and address.
    #[inline]
    pub(crate) fn unshare_chosen(&mut self, choose: &mut dyn FnMut(usize, usize, usize) -> bool) {
        for (number, chunk) in self.tables.chunks.iter_mut().enumerate().filter(|(_, chunk)| chunk.len() > 0) {
            for column in 0..chunk.columns.len() {
                if choose(number, column, chunk.columns[column].get().page.start().addr().get()) {
                    chunk.unshare_page(column);
                }
            }
        }
    }

    /// Unshares the chunk that the next row through `transition` joins.
    pub(crate) fn unshare_destination(&mut self, transition: &Transition) {
        if transition.to != NONE {
            let last = &mut self.tables.chunks[self.tables.metas[transition.to as usize].last as usize];
            if last.len < last.archetype.chunk_rows {
                last.unshare();
            }
        }
    }

    /// Unshares the chunks of the last `count` rows of `table`, which fill the holes when `count` rows leave.
    pub(crate) fn unshare_last_rows(&mut self, table: u32, count: usize) {
        self.prepare_end_of(table, count, false);
    }

    /// Like `unshare_last_rows`, for chunks that will move whole and then be written. All their rows are logged, or a
    /// checkpoint would share them again when they move.
    pub(crate) fn unshare_last_chunks(&mut self, table: u32, count: usize) {
        self.prepare_end_of(table, count, true);
    }

    fn prepare_end_of(&mut self, table: u32, mut count: usize, logs_whole_chunks: bool) {
        let mut number = self.tables.metas[table as usize].last;
        while count > 0 && number != NONE {
            let chunk = &mut self.tables.chunks[number as usize];
            chunk.prepare_rows(if logs_whole_chunks { 0 } else { chunk.len().saturating_sub(count) }..chunk.len());
            (count, number) = (count.saturating_sub(chunk.len()), chunk.previous);
        }
    }
}
