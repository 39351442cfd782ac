//! Where writes meet the `ColumnLog`s of a chunk. Saving a row runs the user's `clone`, as unsharing does.

use super::chunk::{Chunk, HASHED, LOGGED, SAVING};
use super::column_log::ColumnLog;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

impl Chunk {
    /// Gives a log to every column that isn't transient.
    pub(super) fn open_logs(&mut self) {
        for (cell, info) in self.columns.iter_mut().zip(&self.archetype.columns) {
            cell.get_mut().open_log(info.id, info.value_type);
        }
        self.for_each_sparse_mut(|column| {
            let info = column.info;
            (!info.is_transient).then(|| column.cell_mut().open_log(info.id, info.value_type));
        });
        *self.flags.get_mut() |= LOGGED;
    }

    pub(super) fn for_each_log(&self, visit: &mut dyn FnMut(&ColumnLog)) {
        self.columns.iter().filter_map(|cell| cell.get().log.as_deref()).for_each(&mut *visit);
        self.sparse_columns().filter_map(|column| column.log()).for_each(visit);
    }

    /// Call when the chunk leaves its number. What its logs have saved stays with the checkpoints.
    pub(super) fn close_logs(&mut self) {
        self.columns.iter_mut().for_each(|cell| cell.get_mut().close_log());
        self.for_each_sparse_mut(|column| column.cell_mut().close_log());
        *self.flags.get_mut() &= !(LOGGED | SAVING | HASHED);
    }

    /// Call before `rows` of `column`, which are not empty, are written. Reads no value or stamp of a row that an
    /// earlier call since the checkpoint has covered, so those may be borrowed.
    #[inline]
    pub(super) fn log_write(&self, column: usize, rows: Range<usize>) {
        let own = self.columns[column].get();
        let Some(log) = own.active_log() else { return };
        if self.flags() & HASHED != 0 {
            self.flags.fetch_and(!HASHED, Relaxed);
        }
        log.record(rows, |saved, run, is_whole| {
            saved.save(run, self.values(column, run.rows()), own.marks.as_deref(), is_whole);
        });
    }

    /// Call before `rows` are moved or removed.
    #[inline]
    pub(super) fn log_rows(&mut self, rows: Range<usize>) {
        if *self.flags.get_mut() & LOGGED != 0 && !rows.is_empty() {
            self.log_all_columns(rows);
        }
    }

    fn log_all_columns(&mut self, rows: Range<usize>) {
        if self.columns[0].get().active_log().is_none() {
            return self.close_logs();
        }
        (0..self.columns.len()).for_each(|column| self.log_write(column, rows.clone()));
        self.sparse_columns().for_each(|column| rows.clone().for_each(|row| column.log_write(row)));
    }
}
