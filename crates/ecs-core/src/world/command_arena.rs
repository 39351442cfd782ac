//! `CommandArena`: the closures of a `CommandBuffer`, stored without an allocation for each.

use super::World;
use super::applied::Applied;
use crate::base::panics::DeferredPanic;
use crate::base::shrink::ShrinkPolicy;
use crate::error::Result;
use alloc::vec::Vec;
use bumpalo::Bump;
use core::alloc::Layout;
use core::ptr::NonNull;

/// What to do with a closure that leaves the arena.
pub(super) enum Action<'a> {
    /// Calls the closure on the world, and records an error in `Applied`.
    Apply(&'a mut World, &'a mut Applied),
    /// Moves the closure to the end of another arena.
    MoveTo(&'a mut CommandArena),
    Drop,
}

struct Entry {
    closure: NonNull<u8>,
    /// [`consume`] for the type of `closure`.
    consume: unsafe fn(NonNull<u8>, Action<'_>),
}

/// Closures to be consumed once each, in order.
#[derive(Default)]
pub(super) struct CommandArena {
    arena: Bump,
    entries: Vec<Entry>,
    /// The index of the first entry that hasn't been consumed.
    next: usize,
    /// The size of the closures pushed since the last `clear`.
    closure_bytes: usize,
    shrink: ShrinkPolicy,
}

// SAFETY: `push` takes only `Send` closures. The entries point into heap blocks that `arena` owns, and `Bump` is
// `Send`.
unsafe impl Send for CommandArena {}
// SAFETY: the only method on `&CommandArena` is `len`, which accesses neither the closures nor `arena`.
unsafe impl Sync for CommandArena {}

/// Moves or drops the `F` at `closure`, as `action` says.
///
/// # Safety
/// - `closure` is aligned and points at a valid `F` that nothing else borrows.
/// - That `F` is not used or dropped again, even if this call panics.
unsafe fn consume<F: FnOnce(&mut World) -> Result<()> + Send + 'static>(closure: NonNull<u8>, action: Action<'_>) {
    // SAFETY: this function requires that `closure` is a valid `F` that is never used again, and exactly one arm takes
    // ownership of it. In `MoveTo`, the `F` is read before `push` allocates in `other`.
    unsafe {
        match action {
            Action::Apply(world, applied) => {
                closure.cast::<F>().read()(world).unwrap_or_else(|error| applied.record(error));
            }
            Action::MoveTo(other) => other.push(closure.cast::<F>().read()),
            Action::Drop => closure.cast::<F>().drop_in_place(),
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
        // SAFETY: `closure` was just allocated with the size and alignment of `F`, so it is valid for this write.
        unsafe { closure.cast::<F>().write(command) };
        self.closure_bytes += size_of::<F>();
        self.entries.push(Entry { closure, consume: consume::<F> });
    }

    /// Consumes the next closure, and returns whether there was one.
    #[inline]
    pub fn consume_next(&mut self, action: Action<'_>) -> bool {
        let Some(entry) = self.entries.get(self.next) else { return false };
        self.next += 1;
        // SAFETY: `push` paired `entry.consume` with a closure of its type, and `clear` frees `arena` only together
        // with `entries`. `next` has moved past the entry, so the closure is not used again even after a panic.
        unsafe { (entry.consume)(entry.closure, action) };
        true
    }

    /// Drops the remaining closures, and frees the memory if `shrink` finds that it has long been mostly unused.
    #[inline]
    pub fn clear(&mut self) {
        if self.len() > 0 {
            return self.drop_rest();
        }
        let used = self.closure_bytes + size_of_val(&self.entries[..]);
        if self.shrink.should_free(used, self.arena.allocated_bytes() + self.entries.capacity() * size_of::<Entry>()) {
            *self = Self::default();
        } else if used > 0 {
            self.arena.reset();
            self.entries.clear();
            (self.next, self.closure_bytes) = (0, 0);
        }
    }

    #[cold]
    fn drop_rest(&mut self) {
        DeferredPanic::defer(|panics| {
            while self.len() > 0 {
                panics.catch(|| _ = self.consume_next(Action::Drop));
            }
            self.clear();
        });
    }
}

impl Drop for CommandArena {
    fn drop(&mut self) {
        if self.len() > 0 {
            self.drop_rest();
        }
    }
}
