//! The write gate, which every write to a component passes: it logs the rows for checkpoints and fingerprints, copies
//! the page if a snapshot shares it, and stamps the rows if a change reader watches the column.

use super::chunk::{Chunk, ColumnAddress, LOGGED, SHARED, WATCHED};
use super::marks::{BLOCK_ROWS, ChangeMarks, Mark, take_lowest_run};
use super::registry::ComponentId;
use super::sparse_column::SparseColumn;
use super::transition::Transition;
use core::any::TypeId;
use core::ops::Range;
use core::ptr::{self, NonNull};

impl Chunk {
    /// Unshares the page of `column`, marks `rows` changed at `now`, and returns the address of row 0.
    ///
    /// A call with empty `rows` marks nothing, and *prepares* the column, so that several threads can then write
    /// disjoint rows with the same `now`.
    ///
    /// # Safety
    /// - `self.len() > 0` and `column < self.archetype.columns.len()`.
    /// - `rows.start <= rows.end && rows.end <= self.len()`.
    /// - Nothing else reads or writes `rows` of `column`, or their stamps, during the call or while the result is in
    ///   use.
    /// - If another thread uses other rows of `column`, the column was prepared before that thread started.
    /// - If this thread still borrows other rows of `column`, the page is already unshared.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, column: usize, rows: Range<usize>, now: u64) -> NonNull<u8> {
        // SAFETY: `needs_gate` and `read` need only the first condition. `pass_gate` has the contract of this function,
        // and gets the same arguments.
        unsafe {
            if self.needs_gate(column) {
                core::hint::cold_path();
                self.pass_gate(column, rows, now);
            }
            self.read(column)
        }
    }

    /// [`Self::write`] for one row of the column at `address`. If the page is unshared and the row's stamp is writable,
    /// marks the row inline.
    ///
    /// # Safety
    /// - `address` is current, as [`Self::column_at`] defines it.
    /// - The conditions of [`Self::write`] hold for that column and `row..row + 1`.
    #[inline(always)]
    pub(crate) unsafe fn write_row(&self, address: ColumnAddress, row: usize, now: u64) -> NonNull<u8> {
        // SAFETY: the first condition is that of `column_at`. The match guard checks that the stamp of `row` is
        // writable, and the caller has exclusive access to `row`, as `mark_row` needs. `pass_gate_for_row` has the same
        // conditions, and `column` isn't used after it.
        unsafe {
            let column = self.column_at(address).get();
            if column.page.is_shared() | column.is_gated() {
                match &column.marks {
                    Some(marks)
                        if marks.are_rows_writable(row + 1) && !(column.page.is_shared() | column.is_logged()) =>
                    {
                        marks.mark_row(row, now)
                    }
                    _ => {
                        core::hint::cold_path();
                        return self.pass_gate_for_row(address, row, now);
                    }
                }
            }
            column.page.start()
        }
    }

    /// The slow path of [`Self::write_row`]. Scattered writes after a checkpoint come here, so it is short for those.
    ///
    /// # Safety
    /// The conditions of [`Self::write_row`] hold.
    #[inline(never)]
    unsafe fn pass_gate_for_row(&self, address: ColumnAddress, row: usize, now: u64) -> NonNull<u8> {
        // SAFETY: the conditions are those of `column_at`, `log_row` and `write`. `mark_row` is called only if the
        // stamp of `row` is writable, and the caller has exclusive access to `row`. `column` isn't used after `write`.
        unsafe {
            let column = self.column_at(address).get();
            let marks = column.marks.as_deref();
            let is_ready = marks.map_or(!column.is_watched(), |marks| marks.are_rows_writable(row + 1));
            if !is_ready || column.page.is_shared() || !self.log_row(column, row) {
                return self.write(self.column_index(address), row..row + 1, now);
            }
            marks.into_iter().for_each(|marks| marks.mark_row(row, now));
            column.page.start()
        }
    }

    /// Whether `column` is watched or logged, or its page is shared.
    ///
    /// # Safety
    /// - `self.len() > 0`.
    /// - `column < self.archetype.columns.len()`.
    #[inline(always)]
    unsafe fn needs_gate(&self, column: usize) -> bool {
        // SAFETY: a chunk with rows has an entry in `columns` for each column of its archetype, so `column` is in
        // bounds.
        let chunk_column = || unsafe { self.column_unchecked(column) }.get();
        self.flags() & (SHARED | WATCHED | LOGGED) != 0 && {
            core::hint::cold_path();
            chunk_column().is_gated() || chunk_column().page.is_shared()
        }
    }

    /// The slow path of [`Self::write`].
    ///
    /// # Safety
    /// The conditions of [`Self::write`] hold for `column` and `rows`.
    #[inline(never)]
    unsafe fn pass_gate(&self, column: usize, rows: Range<usize>, now: u64) {
        let is_whole = rows.end - rows.start == self.len();
        // SAFETY: `log_write` has the conditions of this function, and preparing needs all rows. `unshare_column` needs
        // the conditions on `column`, which the caller guarantees. Unless `is_whole`, it makes all `self.len()` row
        // stamps writable, as `begin_row_writes` needs. `rows` lies within them, and nothing else uses the stamps of
        // `rows`.
        unsafe {
            if self.column_unchecked(column).get().is_logged() {
                self.log_write(column, self.rows_or_all(rows.clone()));
            }
            let Some(marks) = self.unshare_column(column, !is_whole) else { return };
            if is_whole {
                return marks.set_all(Mark::Changed, now);
            }
            let stamps = marks.begin_row_writes(self.rows_or_all(rows.clone()), now);
            rows.for_each(|row| stamps.add(row).write(now));
        }
    }

    /// Like [`Self::write`], but leaves the marking of `rows` to the caller. Also returns the address of the change
    /// stamp of row 0, or null if the column isn't watched.
    ///
    /// Unless `picked` is `u64::MAX`, only the rows whose bits it has are logged. Empty `rows` prepare the column,
    /// whatever `picked` is.
    ///
    /// # Safety
    /// - `rows` is empty; or `picked` is `u64::MAX`, which picks all of `rows`; or `rows` lie in one block and `picked`
    ///   has bits only for rows among them.
    /// - `rows` lie in the chunk, and the conditions of [`Self::write`] hold for `column` and the picked rows.
    /// - No other row is written through the result.
    #[inline(always)]
    pub(crate) unsafe fn write_unmarked(
        &self,
        column: usize,
        rows: Range<usize>,
        picked: u64,
        now: u64,
    ) -> (NonNull<u8>, *mut u64) {
        // SAFETY: `needs_gate` and `read` need only the conditions on `column`, and `pass_gate_unmarked` has the
        // conditions of this function.
        unsafe {
            let stamps = match self.needs_gate(column) {
                true => self.pass_gate_unmarked(column, rows, picked, now),
                false => ptr::null_mut(),
            };
            (self.read(column), stamps)
        }
    }

    /// The slow path of [`Self::write_unmarked`].
    ///
    /// # Safety
    /// The conditions of [`Self::write_unmarked`] hold.
    #[inline]
    unsafe fn pass_gate_unmarked(&self, column: usize, rows: Range<usize>, mut picked: u64, now: u64) -> *mut u64 {
        let (has_gaps, rows) = (picked != u64::MAX && !rows.is_empty(), self.rows_or_all(rows));
        // SAFETY: `log_write` gets the picked rows, for which the conditions of `write` hold, or all rows when
        // preparing, as in `pass_gate`. `unshare_column` needs only the conditions on `column`, and makes all
        // `self.len()` row stamps writable. `rows_or_all` gives a non-empty range within them.
        unsafe {
            if self.column_unchecked(column).get().is_logged() {
                core::hint::cold_path();
                if !has_gaps {
                    self.log_write(column, rows.clone());
                }
                while has_gaps && picked != 0 {
                    self.log_write(column, take_lowest_run(&mut picked, 0, rows.start / BLOCK_ROWS * BLOCK_ROWS));
                }
            }
            let Some(marks) = self.unshare_column(column, true) else { return ptr::null_mut() };
            marks.begin_row_writes(rows, now)
        }
    }

    #[inline(always)]
    fn rows_or_all(&self, rows: Range<usize>) -> Range<usize> {
        if rows.is_empty() { 0..self.len() } else { rows }
    }

    /// Unshares the page of `column`, and returns its marks if the column is watched. With `per_row`, also makes all
    /// row stamps writable.
    ///
    /// # Safety
    /// The conditions of [`Self::write`] that don't mention `rows` hold for `column`.
    #[inline(always)]
    unsafe fn unshare_column(&self, column: usize, per_row: bool) -> Option<&ChangeMarks> {
        let contents = || (self.archetype.columns[column].value_type, self.len());
        // SAFETY: the caller guarantees `self.len() > 0` and a `column` of the archetype, so `column` is in bounds, and
        // its page has `self.len()` values of its type. The caller also guarantees the last condition of `unshare`.
        unsafe { self.column_unchecked(column).unshare(contents, if per_row { self.len() } else { 0 }) }
    }

    /// The marks of `column`, or `None` if no row was ever stamped. Panics if the chunk has no pages.
    #[inline(always)]
    pub(crate) fn marks(&self, column: usize) -> Option<&ChangeMarks> {
        self.columns[column].get().marks.as_deref()
    }

    /// [`Self::marks`] without a check, so that the compiler can drop a call whose result isn't used.
    ///
    /// # Safety
    /// - `self.len() > 0` and `column < self.archetype.columns.len()`.
    #[inline(always)]
    pub(crate) unsafe fn marks_unchecked(&self, column: usize) -> Option<&ChangeMarks> {
        // SAFETY: a chunk with rows has an entry in `columns` for each column of its archetype.
        unsafe { self.column_unchecked(column) }.get().marks.as_deref()
    }

    /// Unshares every page. Runs the user's `clone`, which may panic, so a structural change calls this before it
    /// alters anything.
    pub(super) fn unshare(&mut self) {
        if *self.flags.get_mut() & SHARED != 0 {
            (0..self.columns.len()).for_each(|column| self.unshare_page(column));
            self.for_each_sparse_mut(SparseColumn::unshare);
            *self.flags.get_mut() &= !SHARED;
        }
    }

    /// Logs `rows` and unshares every page, so that the rows can be moved or removed without a `clone`.
    #[inline]
    pub(super) fn prepare_rows(&mut self, rows: Range<usize>) {
        self.log_rows(rows);
        self.unshare();
    }

    /// Like `prepare_rows`, for only the columns that `transition` alters, which keeps `row` in its table.
    #[inline(always)]
    pub(super) fn prepare_touched(&mut self, row: usize, transition: &Transition) {
        if *self.flags.get_mut() & (SHARED | LOGGED) != 0 {
            self.prepare_touched_columns(row, transition);
        }
    }

    fn prepare_touched_columns(&mut self, row: usize, transition: &Transition) {
        let written = transition.written.iter().map(|written| (written.id, written.value_type.type_id()));
        for (id, type_id) in written.chain(transition.lost.iter().filter_map(|lost| Some((lost.id, lost.sparse?)))) {
            self.log_value(id, type_id, row);
            self.unshare_component(id, type_id);
        }
    }

    /// Unshares the column of `id`, whose values have the type `type_id`, if there is one. `UNKNOWN` is the entity ids.
    pub(super) fn unshare_component(&mut self, id: ComponentId, type_id: TypeId) {
        match self.column_of(id).or((id == ComponentId::UNKNOWN).then_some(0)) {
            Some(column) => self.unshare_page(column),
            None => self.sparse_column_mut(type_id).into_iter().for_each(SparseColumn::unshare),
        }
    }

    #[inline]
    pub(super) fn unshare_page(&mut self, column: usize) {
        let page = &mut self.columns[column].get_mut().page;
        if page.is_shared() {
            // SAFETY: the page has `self.len` values of the type of `column`, and `&mut self` rules out borrows of
            // them.
            unsafe { page.make_unique(&self.archetype.columns[column].value_type, self.len as usize, 0) }
        }
    }
}
