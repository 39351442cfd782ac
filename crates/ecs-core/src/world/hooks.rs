//! Functions that run when components come and go.

use super::pipeline::RowGroup;
use super::{CommandBuffer, World};
use crate::panics::Panics;
use crate::storage::{ComponentId, Transition};
use crate::type_map::{TypeBits, TypeMap};
use crate::{Component, Entity, WorldError};
use alloc::boxed::Box;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::any::TypeId;
use core::mem;

/// How many errors of hooks' commands wait to be collected; later ones are dropped.
const MAX_ERRORS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Before,
    After,
}

#[derive(Clone)]
struct Hook {
    moment: Moment,
    /// Whether it skips values that replace one another.
    only_presence: bool,
    run: Arc<dyn Fn(&World, Entity, &mut CommandBuffer) + Send + Sync>,
}

#[derive(Clone, Default)]
struct Registered {
    in_order: Vec<Hook>,
    by_type: TypeMap<Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Hooks {
    registered: Option<Arc<Registered>>,
    /// Those that have hooks.
    pub types: TypeBits,
    pending: Option<Box<CommandBuffer>>,
    /// Alive while some call up the stack is applying `pending`. A plain flag would stay set in a
    /// world that a command swaps out.
    applying: Weak<()>,
    pub errors: Vec<WorldError>,
}

impl Hooks {
    pub fn shrink_to_fit(&mut self) {
        self.pending.take_if(|commands| commands.is_empty());
    }

    /// Counts a round in which the buffer of the hooks' commands was idle, so that the memory of a burst goes back.
    #[inline]
    pub fn end_round(&mut self) {
        if let Some(commands) = self.pending.as_deref_mut().filter(|commands| commands.is_empty()) {
            commands.clear();
        }
    }

    pub fn inherit(&self) -> Self {
        Self { registered: self.registered.clone(), types: self.types, ..Self::default() }
    }

    /// Keeps the hooks of `old`, and drops what they queued.
    pub fn succeed(&mut self, old: &mut Hooks) {
        *self = Self { applying: old.applying.clone(), errors: mem::take(&mut old.errors), ..old.inherit() };
    }
}

macro_rules! hook_methods {
    ($($(#[$doc:meta])* $name:ident($moment:ident, only_presence: $only_presence:literal);)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Component>(&mut self, hook: impl Fn(&World, Entity, &mut CommandBuffer) + Send + Sync + 'static) {
            self.add_hook(TypeId::of::<T>(), Hook { moment: Moment::$moment, only_presence: $only_presence, run: Arc::new(hook) });
        }
    )*};
}

impl World {
    hook_methods! {
        /// Runs `hook` after an entity gains a `T`, by any route but `restore` and loading.
        ///
        /// Hooks run in the order they were added, and their commands apply before the call that
        /// set them off returns. Forks inherit them. With `std`, a panic in one waits until the change is made.
        ///
        /// ```
        /// # use ecs_core::*;
        /// # #[derive(Component)] struct Ship;
        /// let mut world = World::new();
        /// world.on_add::<Ship>(|_world, ship, commands| commands.spawn(ChildOf(ship)));
        /// let ship = world.spawn(Ship);
        /// assert_eq!(world.descendants(ship).count(), 1);
        /// ```
        on_add(After, only_presence: true);
        /// Runs `hook` after each new value of `T`, whether added or replacing another.
        on_insert(After, only_presence: false);
        /// Runs `hook` while each old value of `T` is still there, whether it is about to be replaced or removed.
        on_replace(Before, only_presence: false);
        /// Runs `hook` just before an entity loses its `T`, by despawn too.
        on_remove(Before, only_presence: true);
    }

    /// The first 1,024 errors of commands that hooks queued during direct calls on the world. Under
    /// [`CommandBuffer::apply`] they are reported with that buffer's own.
    pub fn take_hook_errors(&mut self) -> Vec<WorldError> {
        mem::take(&mut self.hooks.errors)
    }

    #[inline]
    fn add_hook(&mut self, component: TypeId, hook: Hook) {
        self.hooks.types = self.hooks.types | TypeBits::of(component);
        let registered = Arc::make_mut(self.hooks.registered.get_or_insert_default());
        registered.by_type.entry(component).or_default().push(registered.in_order.len());
        registered.in_order.push(hook);
    }

    /// Adds the numbers of the hooks that apply to one component.
    fn select_hooks(&self, moment: Moment, id: ComponentId, presence_changes: bool, selected: &mut Vec<usize>) {
        let Some(Registered { in_order, by_type }) = self.hooks.registered.as_deref() else { return };
        let numbers = self.storage.registry().get(id).rust_type().and_then(|type_id| by_type.get(&type_id));
        for &number in numbers.map_or(&[][..], Vec::as_slice) {
            if in_order[number].moment == moment && (presence_changes || !in_order[number].only_presence) {
                selected.insert(selected.partition_point(|&earlier| earlier < number), number);
            }
        }
    }

    /// The numbers of the hooks that run at `moment` for each row that takes `transition`, in the order added.
    fn hooks_for(&self, transition: &Transition, moment: Moment) -> Vec<usize> {
        let mut selected = Vec::new();
        for written in transition.written.iter().filter(|written| moment == Moment::After || written.replaces) {
            self.select_hooks(moment, written.id, !written.replaces, &mut selected);
        }
        if moment == Moment::Before {
            transition.lost.iter().for_each(|lost| self.select_hooks(moment, lost.id, true, &mut selected));
        }
        selected
    }

    /// A hook that panics doesn't stop the change, which would otherwise end half made.
    pub(super) fn run_hooks(&mut self, groups: &[RowGroup<'_>], moment: Moment, panics: &mut Panics) {
        let Some(registered) = self.hooks.registered.as_deref() else { return };
        let hooked = self.hooks.types;
        for group in groups.iter().filter(|group| group.transition.footprint.touched.may_overlap(hooked)) {
            let numbers = self.hooks_for(group.transition, moment);
            let mut commands = self.hooks.pending.take().unwrap_or_default();
            for &entity in group.entities {
                for &number in &numbers {
                    panics.catch(|| (registered.in_order[number].run)(self, entity, &mut commands));
                }
            }
            self.hooks.pending = Some(commands);
        }
    }

    /// Makes a change, applies the commands of its hooks, and only then lets the first held panic go.
    pub(super) fn run_then_flush_hooks<R>(&mut self, change: impl FnOnce(&mut World, &mut Panics) -> R) -> R {
        /// After a panic, the commands must not wait for some unrelated call.
        struct DropPending<'a>(&'a mut World);
        impl Drop for DropPending<'_> {
            fn drop(&mut self) {
                self.0.hooks.pending = None;
            }
        }
        Panics::defer(|panics| {
            let guard = DropPending(self);
            let result = change(guard.0, panics);
            panics.catch(|| {
                guard.0.apply_hook_commands();
                mem::forget(guard);
            });
            result
        })
    }

    /// Only the outermost call applies them, in rounds, so that a chain of any length needs no stack.
    fn apply_hook_commands(&mut self) {
        let has_work = |hooks: &Hooks| hooks.pending.as_ref().is_some_and(|commands| !commands.is_empty());
        if !has_work(&self.hooks) || self.hooks.applying.strong_count() > 0 {
            return;
        }
        let applying = Arc::new(());
        let mut spare = None;
        while has_work(&self.hooks) {
            self.hooks.applying = Arc::downgrade(&applying);
            let mut commands = mem::replace(&mut self.hooks.pending, spare.take()).expect("there is work");
            let errors = commands.apply(self).errors;
            self.hooks.errors.extend(errors);
            self.hooks.errors.truncate(MAX_ERRORS);
            spare = Some(commands);
        }
        self.hooks.pending = self.hooks.pending.take().or(spare);
    }
}
