//! `ChangeWindow` and `SkippedRows`: which changes are new to a reader.
//!
//! For most rows one stamp decides: the reader's `since`. But `since` keeps advancing while the reader skips disabled
//! rows. So a row that is enabled again is tested against the `since` that the reader had when it first skipped the
//! row.

use crate::entity::Entity;
use crate::storage::{AFTER_ROLLBACK, BLOCK_ROWS, Chunk, PagedArray, Storage};
use alloc::vec::Vec;
use core::ops::Range;
use core::ptr;

/// A row that has been enabled since its reader last ran.
#[derive(Clone, Copy, Debug)]
struct EnabledRow {
    entity: Entity,
    /// The oldest stamp that the reader hasn't seen on this row.
    since: u64,
    /// The address of the row's chunk and the row's index in that chunk, as of the last `SkippedRows::update`.
    position: (usize, usize),
}

/// The stamps that count as new in one run of a reader.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChangeWindow<'w> {
    since: u64,
    /// The exceptions to `since`, sorted by position.
    enabled: &'w [EnabledRow],
}

impl<'w> ChangeWindow<'w> {
    #[inline(always)]
    pub fn new(since: u64, skipped: Option<&'w SkippedRows>) -> Self {
        Self { since, enabled: skipped.map_or(&[], |skipped| &skipped.enabled) }
    }

    /// The window of a query that visits disabled rows too, and so has skipped none.
    #[inline(always)]
    pub fn with_none_skipped(self) -> Self {
        Self::new(self.since, None)
    }

    #[inline(never)]
    fn enabled_in(self, chunk: &Chunk, rows: Range<usize>) -> &'w [EnabledRow] {
        let index_of = |row: usize| self.enabled.partition_point(|it| it.position < (ptr::from_ref(chunk).addr(), row));
        &self.enabled[index_of(rows.start)..index_of(rows.end)]
    }

    /// The oldest stamp that the reader hasn't seen on `row` of the chunk at the address `chunk`.
    #[inline]
    pub fn since_for(self, chunk: usize, row: usize) -> u64 {
        let found = self.enabled.binary_search_by_key(&(chunk, row), |it| it.position);
        found.map_or(self.since, |index| self.enabled[index].since)
    }

    /// A bit for each block of `chunk` in which a row may pass. `filter` returns the block mask for a given `since`.
    #[inline(always)]
    pub fn block_mask(self, chunk: &Chunk, filter: impl Fn(u64) -> u64) -> u64 {
        let mut blocks = filter(self.since);
        if !self.enabled.is_empty() {
            self.enabled_in(chunk, 0..chunk.len()).iter().for_each(|row| blocks |= 1 << (row.position.1 / BLOCK_ROWS));
        }
        blocks
    }

    /// A bit for each of up to 64 `rows` that passes. `filter` returns the row mask for a range and a `since`, and is
    /// called only with subranges of `rows`.
    #[inline(always)]
    pub fn row_mask(self, chunk: &Chunk, rows: Range<usize>, filter: impl Fn(Range<usize>, u64) -> u64) -> u64 {
        let mut passing = filter(rows.clone(), self.since);
        if !self.enabled.is_empty() {
            core::hint::cold_path();
            for &EnabledRow { since, position: (_, row), .. } in self.enabled_in(chunk, rows.clone()) {
                let bit = row - rows.start;
                passing = (passing & !(1 << bit)) | ((filter(row..row + 1, since) & 1) << bit);
            }
        }
        passing
    }
}

/// What one change reader remembers of the rows that it has skipped because they were disabled.
#[derive(Clone, Default)]
pub(crate) struct SkippedRows {
    /// By slot: a disabled entity, and the reader's `since` when it first skipped that entity.
    disabled: PagedArray<Option<(Entity, u64)>>,
    enabled: Vec<EnabledRow>,
    /// The reader's `since` at the last `update`.
    since: u64,
    /// The end of the world's `DisabledLog` at the last `update`.
    log_position: Option<u64>,
    /// `AFTER_ROLLBACK` once the reader has followed one, and otherwise 0.
    rollback_flag: u64,
}

impl SkippedRows {
    /// Updates the state for a run that starts from `since`. `enabled` is cleared only when `since` has advanced,
    /// because only then has the reader seen those rows.
    #[inline]
    pub fn update(&mut self, storage: &Storage, since: u64) {
        let since = since & !AFTER_ROLLBACK;
        if core::mem::replace(&mut self.since, since) != since {
            self.enabled.clear();
        }
        if self.log_position != Some(storage.disabled_log().end()) || !self.enabled.is_empty() {
            self.catch_up(storage);
        }
    }

    /// Call after a rollback, which has replaced the world's `DisabledLog`.
    #[inline]
    pub fn follow_rollback(&mut self) {
        (self.log_position, self.rollback_flag) = (None, AFTER_ROLLBACK);
    }

    /// The live entities that a run from `since` would test against another stamp, now or once they are enabled.
    #[inline]
    pub fn exceptions(&self, storage: &Storage, since: u64) -> Vec<(Entity, u64)> {
        let mut next = self.clone();
        next.update(storage, since);
        let disabled = (0..next.disabled.len()).filter_map(|slot| next.disabled.get(slot));
        let all = disabled.chain(next.enabled.iter().map(|row| (row.entity, row.since)));
        let mut exceptions =
            Vec::from_iter(all.filter(|&(entity, own)| own != since && storage.find(entity).is_some()));
        exceptions.sort_unstable();
        exceptions
    }

    /// Puts one of `exceptions` back, before the first `update`. That finds out whether `entity` is disabled.
    #[inline]
    pub fn add_exception(&mut self, entity: Entity, since: u64) {
        *self.disabled.get_mut(entity.index()) = Some((entity, since));
    }

    #[cold]
    fn catch_up(&mut self, storage: &Storage) {
        let log = storage.disabled_log();
        match self.log_position.replace(log.end()).and_then(|position| log.after(position)) {
            Some(toggled) => toggled.for_each(|entity| self.update_entity(storage, entity)),
            None => {
                let known = (0..self.disabled.len()).filter_map(|slot| Some(self.disabled.get(slot)?.0));
                let disabled = storage.tables().iter().filter(|table| table.archetype().is_disabled);
                let entities: Vec<Entity> = known.chain(disabled.flat_map(|table| table.entities())).collect();
                entities.into_iter().for_each(|entity| self.update_entity(storage, entity));
            }
        }
        self.enabled.retain_mut(|enabled| {
            let Some((chunk, row)) = storage.find(enabled.entity) else { return false };
            if chunk.is_disabled {
                *self.disabled.get_mut(enabled.entity.index()) = Some((enabled.entity, enabled.since));
            }
            enabled.since |= if enabled.since > 0 { self.rollback_flag } else { 0 };
            enabled.position = (ptr::from_ref(chunk).addr(), row);
            !chunk.is_disabled
        });
        self.enabled.sort_unstable_by_key(|row| row.position);
    }

    /// Updates `disabled` and `enabled` according to whether `entity` is disabled now.
    fn update_entity(&mut self, storage: &Storage, entity: Entity) {
        let is_disabled = storage.find(entity).map(|(chunk, _)| chunk.is_disabled);
        match (self.disabled.get(entity.index()).filter(|&(known, _)| known == entity), is_disabled) {
            (None, Some(true)) => *self.disabled.get_mut(entity.index()) = Some((entity, self.since)),
            // After a rollback, the id may be given out again.
            (Some(_), None) => *self.disabled.get_mut(entity.index()) = None,
            (Some((_, since)), Some(false)) => {
                *self.disabled.get_mut(entity.index()) = None;
                self.enabled.push(EnabledRow { entity, since, position: (0, 0) });
            }
            _ => {}
        }
    }
}

impl core::fmt::Debug for SkippedRows {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SkippedRows").finish_non_exhaustive()
    }
}
