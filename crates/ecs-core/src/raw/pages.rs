//! Moves the cost of copy-on-write from a world's thread to another.

use crate::world::Snapshot;

/// One column of one chunk; see [`copy_pages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PageId {
    /// The numbers of its chunk and its column, which mostly stay the same from one snapshot of a world to the next.
    pub position: (usize, usize),
    /// Two snapshots that exist at once share a page if it has the same address in both.
    pub address: usize,
}

/// A snapshot that equals `snapshot`, with its own copy of each page for which `choose` holds.
///
/// Once no snapshot shares a page any more, its world writes it in place. So a thread that keeps a snapshot of every
/// tick can copy the pages that the next tick will write, and spare the world's thread that work.
#[inline]
pub fn copy_pages(snapshot: &Snapshot, mut choose: impl FnMut(PageId) -> bool) -> Snapshot {
    let mut world = snapshot.share().expect("all that is in a snapshot can be cloned");
    world.storage.unshare_chosen(&mut |chunk, column, address| choose(PageId { position: (chunk, column), address }));
    Snapshot::of(world)
}
