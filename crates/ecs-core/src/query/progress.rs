//! `ReaderProgress`: which changes a query that is kept outside the world has seen.

use super::description::QueryDescription;
use super::runs::QueryContext;
use super::window::{ChangeWindow, SkippedRows};
use crate::storage::Storage;

/// It doesn't roll back: in a world of another epoch, the next run is a first run.
#[derive(Debug, Default)]
pub(super) struct ReaderProgress {
    /// That of the world which the other fields belong to. No world's is 0.
    epoch: u64,
    since: u64,
    skipped: SkippedRows,
}

impl ReaderProgress {
    /// Starts a run that may write. `describe` gives the query if it reads changes.
    #[inline]
    pub fn start_writing<'w>(
        &'w mut self,
        storage: &'w mut Storage,
        epoch: u64,
        describe: Option<impl FnOnce() -> QueryDescription>,
    ) -> QueryContext<'w> {
        let Some(describe) = describe else { return QueryContext::uncached(storage) };
        if self.epoch != epoch {
            describe().watched().into_iter().for_each(|component| storage.watch(component));
        }
        let now = storage.advance_stamps(1);
        self.start(storage, epoch, now)
    }

    /// Like `start_writing`, for a run that only reads.
    #[inline]
    pub fn start_reading<'w>(
        &'w mut self,
        storage: &'w Storage,
        epoch: u64,
        describe: Option<impl FnOnce() -> QueryDescription>,
    ) -> QueryContext<'w> {
        let Some(describe) = describe else { return QueryContext::uncached(storage) };
        if self.epoch != epoch {
            describe().watched().into_iter().for_each(|component| storage.watch_shared(component));
        }
        self.start(storage, epoch, storage.tracking().advance_shared())
    }

    #[inline]
    fn start<'w>(&'w mut self, storage: &'w Storage, epoch: u64, now: u64) -> QueryContext<'w> {
        if self.epoch != epoch {
            *self = Self { epoch, ..Self::default() };
        }
        let since = core::mem::replace(&mut self.since, now + 1);
        self.skipped.update(storage, since);
        QueryContext { storage, window: ChangeWindow::new(since, Some(&self.skipped)), now }
    }
}
