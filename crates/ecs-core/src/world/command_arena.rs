use super::World;
use crate::error::Result;
use crate::panics::Panics;
use alloc::vec::Vec;
use bumpalo::Bump;
use core::alloc::Layout;
use core::ptr::NonNull;

/// An arena this large is let go once a round uses under a quarter of it, so a spike doesn't stay.
const LARGE_ARENA: usize = 1 << 20;

struct Entry {
    closure: NonNull<u8>,
    /// Takes the closure, and calls it if there is a world.
    consume: unsafe fn(NonNull<u8>, Option<&mut World>) -> Result<()>,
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
unsafe fn consume<F: FnOnce(&mut World) -> Result<()>>(closure: NonNull<u8>, world: Option<&mut World>) -> Result<()> {
    // SAFETY: the caller's promise; one of the two arms takes the value.
    unsafe {
        match world {
            Some(world) => return closure.cast::<F>().read()(world),
            None => closure.cast::<F>().drop_in_place(),
        }
    }
    Ok(())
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

    /// Calls the next closure, or drops it if there is no world.
    #[inline]
    pub fn consume_next(&mut self, world: Option<&mut World>) -> Option<Result<()>> {
        let entry = self.entries.get(self.next)?;
        self.next += 1;
        // SAFETY: `consume` was made for this closure, and `next` has moved past it.
        Some(unsafe { (entry.consume)(entry.closure, world) })
    }

    /// Drops the closures that are left.
    pub fn clear(&mut self) {
        Panics::defer(|panics| {
            while self.len() > 0 {
                panics.catch(|| drop(self.consume_next(None)));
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
