//! `Lineage`: which stamps of two worlds stand for the same writes.

use crate::base::serial::unique_serial;

/// How many forks back two worlds are still known to be related.
const ANCESTORS: usize = 7;

/// A world and its snapshots have one serial. Its stamps only rise, also across restores, so none is used twice. A fork
/// goes on from the same stamp as its origin, and so needs another serial.
#[derive(Clone)]
pub(crate) struct Lineage {
    /// The own serial and then the ancestors', each with the first stamp that wasn't inherited from it.
    serials: [(u64, u64); ANCESTORS + 1],
}

impl Lineage {
    pub(super) fn new() -> Self {
        let mut serials = [(0, 0); ANCESTORS + 1];
        serials[0] = (unique_serial(), u64::MAX);
        Self { serials }
    }

    /// Makes this the lineage of a fork whose first stamp is `now`.
    #[inline]
    pub(super) fn branch(&mut self, now: u64) {
        self.serials[0].1 = now;
        self.serials.rotate_right(1);
        self.serials[0] = (unique_serial(), u64::MAX);
    }

    /// Stamps below this are of the same writes in both. It is 0 for unrelated worlds, and `u64::MAX` within one.
    #[inline]
    pub fn common_stamps(&self, other: &Self) -> u64 {
        let in_other = |&(serial, end): &(u64, u64)| Some(other.serials.iter().find(|it| it.0 == serial)?.1.min(end));
        self.serials.iter().find_map(in_other).unwrap_or(0)
    }
}
