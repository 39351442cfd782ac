//! `HookCommands`: the commands that hooks queue, which are applied before the call that triggered the hooks returns.

use super::World;
use super::commands::CommandBuffer;
use crate::base::panics::DeferredPanic;
use crate::error::WorldError;
use alloc::boxed::Box;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::mem;

/// The most errors that `World::hook_errors` keeps. Later errors are dropped.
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

    /// Tells an empty buffer's `ShrinkPolicy` that a run has ended, so that memory from a burst of commands is freed.
    #[inline]
    pub fn end_round(&mut self) {
        if let Some(commands) = self.queued.as_deref_mut().filter(|commands| commands.is_empty()) {
            commands.clear();
        }
    }

    /// A restore drops the queued commands. But if a command did the restore, the flush of `old` is still running.
    pub fn carry_over_after_restore(&mut self, old: &HookCommands) {
        self.flushing = old.flushing.clone();
    }
}

impl World {
    /// The first 1,024 errors from commands that hooks queued during direct calls on the world. During
    /// [`CommandBuffer::apply`], such errors are reported in that call's result instead.
    pub fn take_hook_errors(&mut self) -> Vec<WorldError> {
        mem::take(&mut self.hook_errors)
    }

    /// Runs `change`, applies the commands of its hooks, and only then resumes the first panic that was deferred.
    pub(super) fn run_then_flush_hooks<R>(&mut self, change: impl FnOnce(&mut World, &mut DeferredPanic) -> R) -> R {
        /// Drops the queued commands after a panic, so that a later, unrelated call doesn't apply them.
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

    /// Applies the queued commands. Only the outermost call does so, in a loop, so a long chain of hooks doesn't
    /// recurse.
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
