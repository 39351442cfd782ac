//! `ChunkColumn`: one column of one chunk, with its change marks.

use super::archetype::CHUNK_ROWS;
use super::column_log::ColumnLog;
use super::marks::ChangeMarks;
use super::page::Page;
use super::registry::ComponentId;
use crate::base::sync_cell::SyncCell;
use crate::value::ValueType;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A bit of `ChunkColumn::gates`: the component has a change reader.
const WATCHED: u8 = 1;
/// A bit of `ChunkColumn::gates`: writes must stop for `log`.
const LOGGED: u8 = 2;

/// Two fit in a cache line, which loops over many small tables notice.
#[repr(C)]
pub(super) struct ChunkColumn {
    pub page: Page,
    gates: AtomicU8,
    pub marks: Option<Box<ChangeMarks>>,
    pub log: Option<Arc<ColumnLog>>,
}

const _: () = assert!(size_of::<ChunkColumn>() <= 32);

impl ChunkColumn {
    pub fn new(page: Page, is_watched: bool) -> Self {
        Self { page, gates: (u8::from(is_watched) * WATCHED).into(), marks: None, log: None }
    }

    /// Whether the column is watched or logged.
    #[inline(always)]
    pub fn is_gated(&self) -> bool {
        self.gates.load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.gates.load(Relaxed) & WATCHED != 0
    }

    #[inline(always)]
    pub fn is_logged(&self) -> bool {
        self.gates.load(Relaxed) & LOGGED != 0
    }

    pub fn watch(&self) {
        self.gates.fetch_or(WATCHED, Relaxed);
    }

    pub fn open_log(&mut self, component: ComponentId, value_type: ValueType) {
        self.log.get_or_insert_with(|| ColumnLog::new(component, value_type));
        *self.gates.get_mut() |= LOGGED;
    }

    pub fn close_log(&mut self) {
        self.log = None;
        *self.gates.get_mut() &= !LOGGED;
    }

    /// Lets writes pass the log by, until `resume_log` or `open_log`. Call it when the log has saved every row, and
    /// some write has cleared the chunk's flag `HASHED`.
    #[cold]
    pub fn suspend_log(&self) {
        self.log.iter().for_each(|log| log.mark_stale(0..CHUNK_ROWS));
        self.gates.fetch_and(!LOGGED, Relaxed);
    }

    #[inline]
    pub fn resume_log(&mut self) {
        *self.gates.get_mut() |= u8::from(self.log.is_some()) * LOGGED;
    }

    /// The log, unless it is suspended or idle. Writes no longer stop for an idle one.
    #[inline]
    pub fn active_log(&self) -> Option<&Arc<ColumnLog>> {
        let log = self.log.as_ref().filter(|_| self.is_logged())?;
        if log.is_idle() {
            self.gates.fetch_and(!LOGGED, Relaxed);
            return None;
        }
        Some(log)
    }

    #[inline]
    pub fn share(&self) -> Self {
        Self { marks: self.marks.clone(), ..Self::new(self.page.share(), self.is_watched()) }
    }

    /// The slow path of `unshare`.
    ///
    /// # Safety
    /// - The page has exactly `len` initialised values of `value_type`.
    /// - If the page is shared, no reference or pointer into it from this chunk is used afterwards.
    #[cold]
    unsafe fn make_unique(&mut self, value_type: &ValueType, len: usize, writable_stamps: usize) {
        // SAFETY: the first condition gives the type and length. With a capacity of 0 only a shared page moves, and the
        // second condition covers that case.
        unsafe { self.page.make_unique(value_type, len, 0) };
        if self.is_watched() {
            let marks = self.marks.get_or_insert_default();
            if writable_stamps > 0 {
                marks.make_rows_writable(writable_stamps);
            }
        }
    }
}

impl SyncCell<ChunkColumn> {
    /// Unshares the page. If the column is watched, returns its marks, with the stamps of the first `writable_stamps`
    /// rows writable. Takes `&mut` of the `ChunkColumn` only if one of these steps is still to do.
    ///
    /// # Safety
    /// - `contents` returns the type of the page's values, and how many are initialised.
    /// - `writable_stamps` is 0 or the length of the chunk.
    /// - The conditions of `Chunk::write` that don't mention `rows` hold for this column.
    #[inline(always)]
    pub(super) unsafe fn unshare(
        &self,
        contents: impl FnOnce() -> (ValueType, usize),
        writable_stamps: usize,
    ) -> Option<&ChangeMarks> {
        let has_marks = match &self.get().marks {
            Some(marks) => writable_stamps == 0 || marks.are_rows_writable(writable_stamps),
            None => !self.get().is_watched(),
        };
        if !has_marks || self.get().page.is_shared() {
            let (value_type, len) = contents();
            // SAFETY: a prepared column never gets here, so no other thread uses `self`, and this thread keeps no
            // reference to it. The page has `len` values of `value_type`, and none is borrowed if it is still shared.
            unsafe { self.get_unchecked().make_unique(&value_type, len, writable_stamps) };
        }
        self.get().marks.as_deref()
    }
}
