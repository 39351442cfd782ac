//! `Hooks`: the functions that run when components are added, replaced or removed.

use super::World;
use super::commands::CommandBuffer;
use super::pipeline::HookPhase;
use crate::base::panics::DeferredPanic;
use crate::base::type_map::{TypeBits, TypeMap};
use crate::component::Component;
use crate::entity::Entity;
use crate::storage::{ComponentId, Transition};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;

#[derive(Clone)]
struct Hook {
    phase: HookPhase,
    /// Whether the hook runs only when the component is added or removed, and not when a value is replaced.
    only_presence: bool,
    run: Arc<dyn Fn(&World, Entity, &mut CommandBuffer) + Send + Sync>,
}

#[derive(Clone, Default)]
struct Registered {
    in_order: Vec<Hook>,
    by_type: TypeMap<Vec<usize>>,
}

/// A world's hooks. Cloning shares the functions.
#[derive(Clone, Default)]
pub(super) struct Hooks {
    registered: Option<Arc<Registered>>,
    /// The component types that have hooks.
    pub types: TypeBits,
}

macro_rules! hook_methods {
    ($($(#[$doc:meta])* $name:ident($phase:ident, only_presence: $only_presence:literal);)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Component>(
            &mut self,
            hook: impl Fn(&World, Entity, &mut CommandBuffer) + Send + Sync + 'static,
        ) {
            let hook = Hook { phase: HookPhase::$phase, only_presence: $only_presence, run: Arc::new(hook) };
            self.add_hook(TypeId::of::<T>(), hook);
        }
    )*};
}

impl World {
    hook_methods! {
        /// Runs `hook` after an entity gains a `T`, by any route but `restore` and loading.
        ///
        /// Hooks run in the order in which they were added, and their commands apply before the call that triggered
        /// them returns. Forks inherit hooks. With `std`, a hook's panic is deferred until the change is complete.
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

    #[inline]
    fn add_hook(&mut self, component: TypeId, hook: Hook) {
        self.hooks.types = self.hooks.types | TypeBits::of(component);
        let registered = Arc::make_mut(self.hooks.registered.get_or_insert_default());
        registered.by_type.entry(component).or_default().push(registered.in_order.len());
        registered.in_order.push(hook);
    }

    /// Inserts into the sorted `selected` the numbers of the hooks that run for component `id` in `phase`.
    fn select_hooks(&self, phase: HookPhase, id: ComponentId, presence_changes: bool, selected: &mut Vec<usize>) {
        let Some(Registered { in_order, by_type }) = self.hooks.registered.as_deref() else { return };
        let numbers = self.storage.registry().get(id).rust_type().and_then(|type_id| by_type.get(&type_id));
        for &number in numbers.map_or(&[][..], Vec::as_slice) {
            if in_order[number].phase == phase && (presence_changes || !in_order[number].only_presence) {
                selected.insert(selected.partition_point(|&earlier| earlier < number), number);
            }
        }
    }

    /// The numbers of the hooks that run in `phase` for each row that takes `transition`, in the order added.
    fn hooks_for(&self, transition: &Transition, phase: HookPhase) -> Vec<usize> {
        let mut selected = Vec::new();
        for written in transition.written.iter().filter(|written| phase == HookPhase::After || written.replaces) {
            self.select_hooks(phase, written.id, !written.replaces, &mut selected);
        }
        if phase == HookPhase::Before {
            transition.lost.iter().for_each(|lost| self.select_hooks(phase, lost.id, true, &mut selected));
        }
        selected
    }

    /// Runs the hooks of `phase` for `entities`. Panics go to `panics`, so that the change is never left half done.
    pub(super) fn run_hooks(
        &mut self,
        transition: &Transition,
        entities: &[Entity],
        phase: HookPhase,
        panics: &mut DeferredPanic,
    ) {
        let is_hooked = transition.footprint.touched.may_overlap(self.hooks.types);
        let Some(registered) = self.hooks.registered.as_deref().filter(|_| is_hooked) else { return };
        let numbers = self.hooks_for(transition, phase);
        let mut commands = self.hook_commands.queued.take().unwrap_or_default();
        for &entity in entities {
            for &number in &numbers {
                panics.catch(|| (registered.in_order[number].run)(self, entity, &mut commands));
            }
        }
        self.hook_commands.queued = Some(commands);
    }
}
