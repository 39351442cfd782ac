//! `Hooks`: the functions that run when components come and go.

use super::World;
use super::commands::CommandBuffer;
use crate::base::panics::DeferredPanic;
use crate::base::type_map::{TypeBits, TypeMap};
use crate::component::Component;
use crate::entity::Entity;
use crate::storage::{ComponentId, Transition};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;

/// Whether a hook runs before or after the rows move.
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

/// Cloning shares the functions.
#[derive(Clone, Default)]
pub(super) struct Hooks {
    registered: Option<Arc<Registered>>,
    /// The component types that have hooks.
    pub types: TypeBits,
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
    pub(super) fn run_hooks(
        &mut self,
        transition: &Transition,
        entities: &[Entity],
        moment: Moment,
        panics: &mut DeferredPanic,
    ) {
        let is_hooked = transition.footprint.touched.may_overlap(self.hooks.types);
        let Some(registered) = self.hooks.registered.as_deref().filter(|_| is_hooked) else { return };
        let numbers = self.hooks_for(transition, moment);
        let mut commands = self.hook_commands.queued.take().unwrap_or_default();
        for &entity in entities {
            for &number in &numbers {
                panics.catch(|| (registered.in_order[number].run)(self, entity, &mut commands));
            }
        }
        self.hook_commands.queued = Some(commands);
    }
}
