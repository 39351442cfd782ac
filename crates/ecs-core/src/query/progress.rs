//! `ReaderProgress`: which changes a query that is kept outside the world has seen.

use super::description::QueryDescription;
use super::run::QueryContext;
use super::window::{ChangeWindow, SkippedRows};
use crate::storage::Storage;

/// A change reader's position. A restore doesn't roll it back: in a world with another epoch, the next run is a first
/// run and sees every row.
#[derive(Debug, Default)]
pub(super) struct ReaderProgress {
    /// The epoch of the world that `since` and `skipped` refer to. No world has epoch 0.
    epoch: u64,
    since: u64,
    skipped: SkippedRows,
}

impl ReaderProgress {
    /// Starts a run that may write. `describe` is `Some` if the query reads change marks.
    #[inline]
    pub fn start_exclusive<'w>(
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

    /// Like `start_exclusive`, for a run that only reads.
    #[inline]
    pub fn start_shared<'w>(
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
