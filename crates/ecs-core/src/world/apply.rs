//! Applies the closures of a `CommandArena`, with what they lead to: nested commands, triggers and hooks' errors.

use super::World;
use super::applied::Applied;
use super::command_arena::{Action, Applying, Command, CommandArena, NestedCommands, TriggerRoute};
use crate::error::{Result, WorldError};
use crate::state::triggers::{OwnedTrigger, Trigger, TriggerRun};
use alloc::vec::Vec;
use core::mem;

impl CommandArena {
    /// Applies the commands in order, and leaves the arena empty. If one panics, the rest are dropped.
    pub fn apply(&mut self, world: &mut World, route: TriggerRoute<'_>) -> Applied {
        /// On drop, also after a panic, empties the arena and puts `earlier_errors` back in `World::hook_errors`.
        struct ApplyGuard<'a> {
            commands: &'a mut CommandArena,
            world: &'a mut World,
            earlier_errors: Vec<WorldError>,
        }
        impl Drop for ApplyGuard<'_> {
            fn drop(&mut self) {
                self.world.hook_errors = mem::take(&mut self.earlier_errors);
                self.commands.clear();
            }
        }
        let mut guard = ApplyGuard { commands: self, earlier_errors: mem::take(&mut world.hook_errors), world };
        let (ApplyGuard { commands, world, .. }, mut applying) = (&mut guard, Applying { route, ..Default::default() });
        while commands.consume_next(Action::Apply(world, &mut applying)) {
            applying.collect_from_hooks(world);
        }
        applying.applied
    }

    /// Queues a command that sends `trigger` along the `TriggerRoute` of whatever applies it.
    #[inline]
    pub fn push_trigger(&mut self, trigger: impl OwnedTrigger) {
        self.push_value(TriggerCommand(trigger));
    }
}

struct TriggerCommand<T>(T);

impl<T: OwnedTrigger> Command for TriggerCommand<T> {
    #[inline(always)]
    fn apply(self, world: &mut World, applying: &mut Applying<'_>, rest: &mut CommandArena) -> Result<()> {
        match &mut applying.route {
            TriggerRoute::Keep => world.triggers.push_due(self.0.shared()),
            TriggerRoute::Queue(queue) => queue.push_value(self),
            TriggerRoute::Deliver(deliver) => {
                let mut run = AdjacentTriggers { current: self, rest };
                if !deliver(world, &mut run) {
                    world.triggers.push_waiting(run.current.0.shared());
                }
            }
        }
        Ok(())
    }
}

struct AdjacentTriggers<'a, T> {
    current: TriggerCommand<T>,
    rest: &'a mut CommandArena,
}

impl<T: OwnedTrigger> TriggerRun for AdjacentTriggers<'_, T> {
    fn current(&self) -> Trigger<'_> {
        self.current.0.borrowed()
    }

    fn advance(&mut self) -> Option<Trigger<'_>> {
        (T::IS_TYPED && self.rest.move_next_into(&mut self.current)).then(|| self.current.0.borrowed())
    }
}

impl Applying<'_> {
    /// Takes over the errors and the triggers that the hooks of the last command have left in `world`.
    #[inline(always)]
    fn collect_from_hooks(&mut self, world: &mut World) {
        if !world.hook_errors.is_empty() {
            self.applied.errors.append(&mut world.hook_errors);
        }
        if world.triggers.has_due() {
            self.route_due_triggers(world);
        }
    }

    #[cold]
    fn route_due_triggers(&mut self, world: &mut World) {
        if !matches!(self.route, TriggerRoute::Keep) {
            let mut due = CommandArena::default();
            world.triggers.drain(false, &mut |trigger| due.push_trigger(trigger));
            while due.consume_next(Action::Apply(world, self)) {}
        }
    }

    #[inline]
    pub fn nested(&mut self) -> &mut NestedCommands {
        self.nested.get_or_insert_default()
    }

    /// Applies `commands` before any that were queued earlier. Only the outermost call does so, in a loop, so a long
    /// chain of `spawn_then` doesn't recurse.
    #[inline]
    pub fn apply_next(&mut self, world: &mut World, commands: CommandArena) {
        self.nested().stack.push(commands);
        if mem::replace(&mut self.nested().is_applying, true) {
            return;
        }
        while let Some(mut innermost) = self.nested().stack.pop() {
            let depth = self.nested().stack.len();
            self.collect_from_hooks(world);
            if innermost.consume_next(Action::Apply(world, self)) {
                self.nested().stack.insert(depth, innermost);
            } else {
                innermost.clear();
                self.nested().spare = innermost;
            }
        }
        self.nested().is_applying = false;
    }
}
