//! `HookCommands`: what hooks have queued, and how it is applied before the call that set them off returns.

use super::World;
use super::commands::CommandBuffer;
use crate::base::panics::DeferredPanic;
use crate::error::WorldError;
use alloc::boxed::Box;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::mem;

/// How many errors of hooks' commands wait to be collected; later ones are dropped.
const MAX_ERRORS: usize = 1024;

#[derive(Default)]
pub(super) struct HookCommands {
    /// Empty between calls on the world; kept for its memory.
    pub queued: Option<Box<CommandBuffer>>,
    /// Alive while some call up the stack is in `flush_hook_commands`. A plain flag would stay set in a world that a
    /// command swaps out.
    flushing: Weak<()>,
}

impl HookCommands {
    fn has_work(&self) -> bool {
        self.queued.as_ref().is_some_and(|commands| !commands.is_empty())
    }

    pub fn shrink_to_fit(&mut self) {
        self.queued.take_if(|commands| commands.is_empty());
    }

    /// Counts a round in which the buffer was idle, so that the memory of a burst goes back.
    #[inline]
    pub fn end_round(&mut self) {
        if let Some(commands) = self.queued.as_deref_mut().filter(|commands| commands.is_empty()) {
            commands.clear();
        }
    }

    /// A restore drops the queued commands, but a command that restores is still inside the flush of `old`.
    pub fn carry_over_after_restore(&mut self, old: &HookCommands) {
        self.flushing = old.flushing.clone();
    }
}

impl World {
    /// The first 1,024 errors of commands that hooks queued during direct calls on the world. Under
    /// [`CommandBuffer::apply`] they are reported with that buffer's own.
    pub fn take_hook_errors(&mut self) -> Vec<WorldError> {
        mem::take(&mut self.hook_errors)
    }

    /// Runs `change`, applies the commands of its hooks, and only then resumes the first panic that was deferred.
    pub(super) fn run_then_flush_hooks<R>(&mut self, change: impl FnOnce(&mut World, &mut DeferredPanic) -> R) -> R {
        /// After a panic, the commands must not wait for some unrelated call.
        struct DropQueued<'a>(&'a mut World);
        impl Drop for DropQueued<'_> {
            fn drop(&mut self) {
                self.0.hook_commands.queued = None;
            }
        }
        DeferredPanic::defer(|panics| {
            let guard = DropQueued(self);
            let result = change(guard.0, panics);
            panics.catch(|| {
                guard.0.flush_hook_commands();
                mem::forget(guard);
            });
            result
        })
    }

    /// Only the outermost call applies commands, in rounds, so that a chain of hooks of any length needs no stack.
    fn flush_hook_commands(&mut self) {
        if !self.hook_commands.has_work() || self.hook_commands.flushing.strong_count() > 0 {
            return;
        }
        let flushing = Arc::new(());
        let mut spare = None;
        while self.hook_commands.has_work() {
            self.hook_commands.flushing = Arc::downgrade(&flushing);
            let mut commands = mem::replace(&mut self.hook_commands.queued, spare.take()).expect("there is work");
            let errors = commands.apply(self).errors;
            self.hook_errors.extend(errors);
            self.hook_errors.truncate(MAX_ERRORS);
            spare = Some(commands);
        }
        self.hook_commands.queued = self.hook_commands.queued.take().or(spare);
    }
}
