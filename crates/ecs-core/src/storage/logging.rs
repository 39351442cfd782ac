//! Where writes meet the `ColumnLog`s of a chunk. Saving a row runs the user's `clone`, as unsharing does.

use super::chunk::{Chunk, HASHED, LOGGED, SAVING};
use super::column::ChunkColumn;
use super::column_log::ColumnLog;
use super::registry::ComponentId;
use super::saved_rows::{SavedRows, SavedRun};
use crate::base::panics::Garbage;
use core::any::TypeId;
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

    /// Call for each log that a checkpoint drains. `component` is `UNKNOWN` for the entity ids.
    #[inline]
    pub(super) fn resume_log(&mut self, component: ComponentId) {
        let column = self.column_of(component).or((component == ComponentId::UNKNOWN).then_some(0));
        column.and_then(|column| self.columns.get_mut(column)).into_iter().for_each(|cell| cell.get_mut().resume_log());
    }

    /// Call once a checkpoint has drained its logs. Any that is still listed is of checkpoints that are gone.
    pub(super) fn close_abandoned_logs(&mut self, garbage: &mut Garbage) {
        let mut is_any_closed = false;
        let mut close = |column: &mut ChunkColumn| {
            if let Some(log) = column.log.take_if(|log| log.is_listed()) {
                garbage.push(log);
                is_any_closed = true;
            }
        };
        self.columns.iter_mut().for_each(|cell| close(cell.get_mut()));
        self.for_each_sparse_mut(|column| close(column.cell_mut()));
        if is_any_closed {
            self.clear_hashed();
        }
    }

    /// Whether the latest checkpoint needs values that only this chunk has.
    pub(super) fn has_unsaved_rows(&self) -> bool {
        let mut has_unsaved = false;
        self.for_each_log(&mut |log| has_unsaved |= !log.has_saved_all());
        has_unsaved && self.flags() & SAVING != 0
    }

    /// Call when the chunk leaves its number. What its logs have saved stays with the checkpoints.
    pub(super) fn close_logs(&mut self) {
        self.columns.iter_mut().for_each(|cell| cell.get_mut().close_log());
        self.for_each_sparse_mut(|column| column.cell_mut().close_log());
        *self.flags.get_mut() &= !(LOGGED | SAVING | HASHED);
    }

    /// Call before `rows` of `column`, which are not empty, are written. Reads no value or stamp of a row that an
    /// earlier call since the checkpoint has covered, so those may be borrowed.
    ///
    /// # Safety
    /// The conditions of `Chunk::write` hold for `column` and `rows`.
    #[inline(never)]
    pub(super) unsafe fn log_write(&self, column: usize, rows: Range<usize>) {
        let own = self.columns[column].get();
        let Some(log) = own.active_log() else { return };
        let save = |saved: &mut SavedRows, run: SavedRun, is_whole: bool| {
            saved.save(run, self.values(column, run.rows()), own.marks.as_deref(), is_whole);
        };
        self.clear_hashed();
        // SAFETY: threads share a column only once it is prepared, which covers all rows. Nothing else uses `rows`, and
        // a log that `record_row` refuses has had no such call.
        unsafe {
            if rows.len() > 1 || log.needs_drop() {
                log.record(rows.clone(), save);
            } else if !log.record_row(rows.start, own.page.values(), own.marks.as_deref()) {
                log.record_first_row(save);
                log.record_row(rows.start, own.page.values(), own.marks.as_deref());
            }
        }
        if rows.len() == self.len() {
            own.suspend_log();
        }
    }

    /// The common case of `log_write`. Returns false, having saved nothing, in any other.
    ///
    /// # Safety
    /// `column` is one of this chunk, and the conditions of `Chunk::write` hold for it and `row..row + 1`.
    #[inline(always)]
    pub(super) unsafe fn log_row(&self, column: &ChunkColumn, row: usize) -> bool {
        let Some(log) = column.log.as_ref().filter(|log| column.is_logged() && !log.is_idle() && !log.needs_drop())
        else {
            return false;
        };
        self.clear_hashed();
        // SAFETY: threads share a column only once it is prepared, which covers all rows. `row < self.len()`, and
        // nothing else uses it.
        let is_recorded = unsafe { log.record_row(row, column.page.values(), column.marks.as_deref()) };
        if log.is_saturated() {
            column.suspend_log();
        }
        is_recorded
    }

    #[inline(always)]
    fn clear_hashed(&self) {
        if self.flags() & HASHED != 0 {
            self.flags.fetch_and(!HASHED, Relaxed);
        }
    }

    /// `log_write` for one row, which exists, of the column of `id`. That has values of the type `type_id`.
    pub(super) fn log_value(&mut self, id: ComponentId, type_id: TypeId, row: usize) {
        assert!(row < self.len());
        match self.column_of(id) {
            // SAFETY: the chunk has `column` and `row`, and `&mut self` excludes all other access.
            Some(column) => unsafe { self.log_write(column, row..row + 1) },
            None => self.sparse_column_mut(type_id).into_iter().for_each(|column| column.log_write(row)),
        }
    }

    /// Call before `rows` are moved or removed.
    #[inline]
    pub(super) fn log_rows(&mut self, rows: Range<usize>) {
        if *self.flags.get_mut() & LOGGED != 0 && !rows.is_empty() {
            self.log_all_columns(rows);
        }
    }

    fn log_all_columns(&mut self, rows: Range<usize>) {
        if self.columns[0].get().log.as_ref().is_none_or(|log| log.is_idle()) {
            return self.close_logs();
        }
        assert!(rows.end <= self.len());
        // SAFETY: the chunk has each `column`, the assertion bounds `rows`, and `&mut self` excludes all other access.
        (0..self.columns.len()).for_each(|column| unsafe { self.log_write(column, rows.clone()) });
        self.for_each_sparse_mut(|column| rows.clone().for_each(|row| column.log_write(row)));
    }
}
