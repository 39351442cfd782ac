//! `CommandArena`: the closures of a `CommandBuffer`, stored without an allocation for each.

use super::World;
use super::applied::Applied;
use super::entity_edit::EntityEdit;
use crate::base::panics::DeferredPanic;
use crate::base::shrink::ShrinkPolicy;
use crate::error::Result;
use crate::state::triggers::TriggerRun;
use alloc::boxed::Box;
use alloc::vec::Vec;
use bumpalo::Bump;
use core::alloc::Layout;
use core::any::TypeId;
use core::ptr::NonNull;

/// A closure in the arena, or a value that acts as one.
pub(super) trait Command: Send + 'static {
    /// `rest` has the commands that follow this one.
    fn apply(self, world: &mut World, applying: &mut Applying<'_>, rest: &mut CommandArena) -> Result<()>;
}

impl<F: FnOnce(&mut World, &mut Applying<'_>) -> Result<()> + Send + 'static> Command for F {
    #[inline(always)]
    fn apply(self, world: &mut World, applying: &mut Applying<'_>, _rest: &mut CommandArena) -> Result<()> {
        self(world, applying)
    }
}

/// What the closures of one `CommandBuffer::apply` share.
#[derive(Default)]
pub(super) struct Applying<'r> {
    pub applied: Applied,
    /// Where the closures of one `EntityCommands` gather their steps.
    pub edit: Option<EntityEdit>,
    pub route: TriggerRoute<'r>,
    /// Set by the first `spawn_then`.
    pub nested: Option<Box<NestedCommands>>,
}

/// Where a trigger goes when its command applies.
#[derive(Default)]
pub(super) enum TriggerRoute<'r> {
    /// To `World::triggers`, since no schedule applies these commands.
    #[default]
    Keep,
    /// To the observers. If the function returns `false`, the trigger waits for the next run.
    Deliver(&'r mut dyn FnMut(&mut World, &mut dyn TriggerRun) -> bool),
    /// To the end of another arena, as a command again.
    Queue(&'r mut CommandArena),
}

/// The commands that the closures of `spawn_then` have queued.
#[derive(Default)]
pub(super) struct NestedCommands {
    /// The arenas that have yet to be finished, innermost last.
    pub stack: Vec<CommandArena>,
    /// Whether a closure up the call stack is working through `stack`.
    pub is_applying: bool,
    /// An empty arena, kept for its memory.
    pub spare: CommandArena,
}

/// What to do with a closure that leaves the arena.
pub(super) enum Action<'a, 'r> {
    /// Calls the closure on the world, and records an error in `Applying::applied`.
    Apply(&'a mut World, &'a mut Applying<'r>),
    /// Moves the closure to the end of another arena.
    MoveTo(&'a mut CommandArena),
    Drop,
}

struct Entry {
    closure: NonNull<u8>,
    closure_type: &'static ClosureType,
}

struct ClosureType {
    id: TypeId,
    /// [`consume`] for this type.
    consume: unsafe fn(NonNull<u8>, Action<'_, '_>, &mut CommandArena),
}

/// Closures to be consumed once each, in order.
#[derive(Default)]
pub(super) struct CommandArena {
    arena: Bump,
    entries: Vec<Entry>,
    /// The index of the first entry that hasn't been consumed.
    next: usize,
    /// How many entries since the last `clear` are no commands of their own.
    joined: usize,
    /// The size of the closures pushed since the last `clear`.
    closure_bytes: usize,
    shrink: ShrinkPolicy,
}

// SAFETY: `push_value` takes only `Send` closures. The entries point into heap blocks that `arena` owns, and `Bump`
// is `Send`.
unsafe impl Send for CommandArena {}
// SAFETY: the methods on `&CommandArena` only count entries, and access neither the closures nor `arena`.
unsafe impl Sync for CommandArena {}

/// Moves or drops the `F` at `closure`, as `action` says.
///
/// # Safety
/// - `closure` is aligned and points at a valid `F` that nothing else borrows.
/// - That `F` is not used or dropped again, even if this call panics.
unsafe fn consume<F: Command>(closure: NonNull<u8>, action: Action<'_, '_>, rest: &mut CommandArena) {
    // SAFETY: this function requires that `closure` is a valid `F` that is never used again, and exactly one arm takes
    // ownership of it. In `MoveTo`, the `F` is read before `other` allocates.
    unsafe {
        match action {
            Action::Apply(world, applying) => {
                let result = closure.cast::<F>().read().apply(world, applying, rest);
                result.unwrap_or_else(|error| applying.applied.record(error));
            }
            Action::MoveTo(other) => other.push_value(closure.cast::<F>().read()),
            Action::Drop => closure.cast::<F>().drop_in_place(),
        }
    }
}

impl CommandArena {
    /// How many commands were pushed since the last `clear`.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len() - self.joined
    }

    #[inline]
    fn has_next(&self) -> bool {
        self.next < self.entries.len()
    }

    #[inline]
    pub fn push(&mut self, command: impl FnOnce(&mut World) -> Result<()> + Send + 'static) {
        self.push_command(
            #[inline(always)]
            move |world, _| command(world),
        );
    }

    /// Counts the last closure as a part of the command before it, and moves it ahead of the `overtaken` before it.
    #[inline]
    pub fn join_last(&mut self, overtaken: usize) {
        let last = self.entries.len() - 1;
        (last - overtaken..last).rev().for_each(|earlier| self.entries.swap(earlier, earlier + 1));
        self.joined += 1;
    }

    /// Moves the closures of `other` to the end of `self`, and leaves `other` empty.
    pub fn append(&mut self, other: &mut Self) {
        while other.consume_next(Action::MoveTo(self)) {}
        self.joined += other.joined;
        other.clear();
    }

    #[inline]
    pub fn push_command(&mut self, command: impl FnOnce(&mut World, &mut Applying<'_>) -> Result<()> + Send + 'static) {
        self.push_value(command);
    }

    #[inline]
    pub fn push_value<F: Command>(&mut self, command: F) {
        let closure = self.arena.alloc_layout(Layout::new::<F>());
        // SAFETY: `closure` was just allocated with the size and alignment of `F`, so it is valid for this write.
        unsafe { closure.cast::<F>().write(command) };
        self.closure_bytes += size_of::<F>();
        let closure_type = &const { ClosureType { id: TypeId::of::<F>(), consume: consume::<F> } };
        self.entries.push(Entry { closure, closure_type });
    }

    /// If the next closure is an `F`, moves it into `slot` and returns `true`. An `Option<F>` would be copied in pieces
    /// around its niche, which stalls the next wider read.
    #[inline(always)]
    pub fn move_next_into<F: Command>(&mut self, slot: &mut F) -> bool {
        let Some(entry) = self.entries.get(self.next).filter(|entry| entry.closure_type.id == TypeId::of::<F>()) else {
            return false;
        };
        self.next += 1;
        // SAFETY: `push_value` paired the closure with its type, which is `F`, and `clear` frees `arena` only together
        // with `entries`. `next` has moved past the entry, so the closure is not used again.
        *slot = unsafe { entry.closure.cast::<F>().read() };
        true
    }

    /// Consumes the next closure, and returns whether there was one.
    #[inline]
    pub fn consume_next(&mut self, action: Action<'_, '_>) -> bool {
        let Some(&Entry { closure, closure_type }) = self.entries.get(self.next) else { return false };
        self.next += 1;
        // SAFETY: `push_value` paired the closure with its type, and `clear` frees `arena` only
        // together with `entries`. `next` has moved past the entry, so the closure is not used again even after a
        // panic.
        unsafe { (closure_type.consume)(closure, action, self) };
        true
    }

    /// Drops the remaining closures, and frees the memory if `shrink` finds that it has long been mostly unused.
    #[inline]
    pub fn clear(&mut self) {
        if self.has_next() {
            return self.drop_rest();
        }
        let used = self.closure_bytes + size_of_val(&self.entries[..]);
        if self.shrink.should_free(used, self.arena.allocated_bytes() + self.entries.capacity() * size_of::<Entry>()) {
            *self = Self::default();
        } else if used > 0 {
            self.arena.reset();
            self.entries.clear();
            (self.next, self.joined, self.closure_bytes) = (0, 0, 0);
        }
    }

    #[cold]
    fn drop_rest(&mut self) {
        DeferredPanic::defer(|panics| {
            while self.has_next() {
                panics.catch(|| _ = self.consume_next(Action::Drop));
            }
            self.clear();
        });
    }
}

impl Drop for CommandArena {
    fn drop(&mut self) {
        if self.has_next() {
            self.drop_rest();
        }
    }
}
