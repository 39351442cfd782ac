use super::{Applied, World};
use crate::error::Result;
use crate::panics::Panics;
use alloc::vec::Vec;
use bumpalo::Bump;
use core::alloc::Layout;
use core::ptr::NonNull;

/// An arena this large is let go once a round uses under a quarter of it, so a spike doesn't stay.
const LARGE_ARENA: usize = 1 << 20;

/// The world that commands change, and the record of their failures. With none, they are dropped.
type Target<'a> = Option<(&'a mut World, &'a mut Applied)>;

struct Entry {
    closure: NonNull<u8>,
    consume: unsafe fn(NonNull<u8>, Target<'_>),
}

/// Closures to be called once each, in order, without an allocation for each.
#[derive(Default)]
pub(super) struct CommandArena {
    arena: Bump,
    entries: Vec<Entry>,
    /// The entries before this one have been consumed.
    next: usize,
    bytes: usize,
}

// SAFETY: the closures are `Send`, and the arena moves with them.
unsafe impl Send for CommandArena {}
// SAFETY: `&CommandArena` reaches neither the closures nor the arena.
unsafe impl Sync for CommandArena {}

/// # Safety
/// `closure` points at an `F`, which the caller gives up.
unsafe fn consume<F: FnOnce(&mut World) -> Result<()>>(closure: NonNull<u8>, target: Target<'_>) {
    // SAFETY: the caller's promise; one of the two arms takes the value.
    unsafe {
        match target {
            Some((world, applied)) => closure.cast::<F>().read()(world).unwrap_or_else(|error| applied.record(error)),
            None => closure.cast::<F>().drop_in_place(),
        }
    }
}

impl CommandArena {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len() - self.next
    }

    #[inline]
    pub fn push<F: FnOnce(&mut World) -> Result<()> + Send + 'static>(&mut self, command: F) {
        let closure = self.arena.alloc_layout(Layout::new::<F>());
        // SAFETY: that is fresh room for an `F`.
        unsafe { closure.cast::<F>().write(command) };
        self.bytes += size_of::<F>();
        self.entries.push(Entry { closure, consume: consume::<F> });
    }

    /// Calls or drops the next closure, and returns whether there was one.
    #[inline]
    pub fn consume_next(&mut self, target: Target<'_>) -> bool {
        let Some(entry) = self.entries.get(self.next) else { return false };
        self.next += 1;
        // SAFETY: `consume` was made for this closure, and `next` has moved past it.
        unsafe { (entry.consume)(entry.closure, target) };
        true
    }

    /// Drops the closures that are left.
    pub fn clear(&mut self) {
        Panics::defer(|panics| {
            while self.len() > 0 {
                panics.catch(|| _ = self.consume_next(None));
            }
            if self.arena.allocated_bytes() > LARGE_ARENA.max(4 * self.bytes) {
                (self.arena, self.entries) = Default::default();
            }
            self.arena.reset();
            self.entries.clear();
            (self.next, self.bytes) = (0, 0);
        });
    }
}

impl Drop for CommandArena {
    fn drop(&mut self) {
        self.clear();
    }
}
