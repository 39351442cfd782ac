//! `Recorder`: makes a `Storage` save its old values, and collects them into a `StorageUndo` at each checkpoint.
//!
//! The write gate saves rows. The shapes of tables and chunks are instead compared with a copy, so that spawning and
//! despawning need no more code than they have.

use super::Storage;
use super::array_log::Recording;
use super::chunk::{Chunk, SAVING};
use super::column_log::WrittenLogs;
use super::table::TakenChunks;
use super::undo::{ChunkShape, ListUndo, StorageUndo, TableShape};
use crate::base::lock::Lock;
use crate::base::panics::Garbage;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;
use core::sync::atomic::Ordering::Relaxed;
use hashbrown::HashMap;

/// It is used with the storage of one world only. Dropping it ends the saving.
pub(crate) struct Recorder {
    pub recording: Recording,
    written: Arc<WrittenLogs>,
    taken: Arc<TakenChunks>,
    /// The shapes at the last `seal`.
    tables: Vec<TableShape>,
    chunks: Vec<ChunkShape>,
    free_numbers: Vec<u32>,
}

impl Default for Recorder {
    #[inline]
    fn default() -> Self {
        let (written, taken) = (Arc::new(Lock::new(Some(Vec::new()))), Arc::new(Lock::new(Some(HashMap::new()))));
        let (recording, tables, chunks, free_numbers) = Default::default();
        Self { recording, written, taken, tables, chunks, free_numbers }
    }
}

/// Empties `written` and `taken` here. The world's thread may hold the last `Arc` to either for a moment, in the middle
/// of a change, where it must run no user code.
impl Drop for Recorder {
    fn drop(&mut self) {
        let (written, taken, mut garbage) = (self.written.lock().take(), self.taken.lock().take(), Garbage::default());
        written.into_iter().flatten().for_each(|log| garbage.push((log.stop_saving(), log)));
        taken.into_iter().flatten().for_each(|image| garbage.push(image));
    }
}

/// What takes the list `new` back to `old`.
#[inline]
fn compare<Old: Clone, New>(old: &[Old], new: &[New], is_same: impl Fn(&Old, &New) -> bool) -> ListUndo<Old> {
    let changed =
        old.iter().zip(0..).filter(|&(old, index)| new.get(index as usize).is_none_or(|new| !is_same(old, new)));
    ListUndo { len: old.len(), items: changed.map(|(old, index)| (index, old.clone())).collect() }
}

/// Makes `list` match `new`, given the result of `compare`. `copy` gets each item that differs, with its index.
#[inline]
fn catch_up<Old, New>(
    list: &mut Vec<Old>,
    new: &mut [New],
    undo: &ListUndo<Old>,
    mut copy: impl FnMut(&mut New, u32) -> Old,
) {
    list.truncate(new.len());
    for &index in undo.items.keys() {
        list.get_mut(index as usize).into_iter().for_each(|old| *old = copy(&mut new[index as usize], index));
    }
    list.extend(new.iter_mut().zip(0..).skip(list.len()).map(|(new, index)| copy(new, index)));
}

impl Recorder {
    #[inline]
    fn compare_shapes(&self, storage: &Storage) -> StorageUndo {
        let tables = &storage.tables;
        // A chunk loses `SAVING` when it is replaced.
        let is_same = |shape: &ChunkShape, chunk: &Chunk| chunk.flags() & SAVING != 0 && shape.still_fits(chunk);
        StorageUndo::new(
            compare(&self.tables, &tables.metas, |shape, meta| *shape == TableShape::of(meta)),
            compare(&self.chunks, &tables.chunks, is_same),
            compare(&self.free_numbers, &tables.free_numbers, u32::eq),
        )
    }

    /// What takes `storage` back to the last `seal`. Runs the user's `clone`.
    #[inline]
    pub fn peek(&self, storage: &Storage) -> StorageUndo {
        let mut undo = self.compare_shapes(storage);
        self.written.lock().iter().flatten().for_each(|log| undo.rows.extend(log.clone_saved()));
        undo.images.extend(self.taken.lock().iter().flatten().map(|(&number, image)| (number, image.share())));
        (undo.slots, undo.waypoints) = storage.ids.peek_undo(&self.recording);
        undo
    }

    /// Like `peek`, but moves the old values, and starts saving afresh.
    #[inline]
    pub fn seal(&mut self, storage: &mut Storage, garbage: &mut Garbage) -> StorageUndo {
        let (mut undo, written) = (self.compare_shapes(storage), &self.written);
        for log in written.lock().iter_mut().flat_map(|logs| logs.drain(..)) {
            // SAFETY: the logs are those of `storage`, the only one that `self` is used with, and it is borrowed
            // mutably.
            unsafe { log.drain(|saved| undo.add(saved)) };
            let (number, component) = log.column();
            storage.tables.chunks.get_mut(number as usize).into_iter().for_each(|chunk| chunk.resume_log(component));
        }
        undo.images = self.taken.lock().as_mut().map(mem::take).unwrap_or_default();
        (undo.slots, undo.waypoints) = storage.ids.seal(&self.recording);

        let tables = &mut storage.tables;
        tables.taken = Arc::downgrade(&self.taken);
        catch_up(&mut self.tables, &mut tables.metas, &undo.tables, |meta, _| TableShape::of(meta));
        catch_up(&mut self.free_numbers, &mut tables.free_numbers, &undo.free_numbers, |number, _| *number);
        catch_up(&mut self.chunks, &mut tables.chunks, &undo.chunks, |chunk, number| {
            // Rows that can't be cloned came after every checkpoint.
            let len = if chunk.archetype.is_cloneable { chunk.len() } else { 0 };
            chunk.close_abandoned_logs(garbage);
            chunk.open_logs();
            // SAFETY: the logs are those of `storage`, which is borrowed mutably.
            chunk.for_each_log(&mut |log| unsafe { log.start_saving(written, number, len) });
            chunk.add_flag(SAVING);
            ChunkShape::of(chunk)
        });
        storage.was_shared.store(true, Relaxed);
        undo
    }
}
