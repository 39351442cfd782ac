//! `HotPages`: finds the pages that every tick writes.
//!
//! While a record shares such a page, the next tick must copy it, into memory that is cold or not even mapped yet. If
//! the keeper first gives the record its own copy, the tick writes in place.

use ecs_core::Snapshot;
use ecs_core::raw::{self, PageId};
use std::collections::HashMap;

/// A page that is written in place keeps its address, so nothing shows when the writes end. One record in this many
/// therefore goes on sharing it.
const RECHECK_EVERY: usize = 16;

/// By `PageId::position`.
#[derive(Default)]
pub struct HotPages(HashMap<(usize, usize), Seen>);

#[derive(Default)]
struct Seen {
    /// The page's address in the last record, unless that has a copy.
    shared_address: Option<usize>,
    /// For how many records in a row the page may have been written.
    streak: usize,
}

impl HotPages {
    /// `world` with its own copies of the hot pages. Call it for each record in turn.
    pub fn copy(&mut self, world: &Snapshot) -> Snapshot {
        raw::copy_pages(world, |PageId { position, address, .. }| {
            let seen = self.0.entry(position).or_default();
            seen.streak = if seen.shared_address == Some(address) { 0 } else { seen.streak + 1 };
            // The position spreads the rechecks over the ticks.
            let is_copied = seen.streak > 2 && !(seen.streak + position.0 + position.1).is_multiple_of(RECHECK_EVERY);
            seen.shared_address = (!is_copied).then_some(address);
            is_copied
        })
    }
}
