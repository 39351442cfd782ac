//! The methods of `World` for resources.

use super::World;
use crate::base::panics::DeferredPanic;
use crate::error::WorldError;
use crate::query::Mut;
use crate::state::resources::Resource;
use core::any::type_name;

impl World {
    /// Adds or replaces a resource.
    pub fn insert_resource<R: Resource>(&mut self, value: R) {
        self.resources.insert(value, self.storage.tracking().now());
    }

    /// Adds `R::default()`, unless the world has an `R`.
    pub fn init_resource<R: Resource + Default>(&mut self) {
        if !self.contains_resource::<R>() {
            self.insert_resource(R::default());
        }
    }

    /// Takes the resource out for the call of `scope`, which so has both it and the world. Afterwards the resource is
    /// put back, even after a panic, in place of any other `R`. It is marked changed only if it was written. A
    /// snapshot that `scope` takes lacks it.
    ///
    /// ```
    /// # use ecs_core::*;
    /// # #[derive(Component)] struct Ship;
    /// #[derive(Resource, Default)]
    /// struct Fleet(Vec<Entity>);
    ///
    /// let mut world = World::new();
    /// world.init_resource::<Fleet>();
    /// world.resource_scope(|world, mut fleet: Mut<Fleet>| fleet.0.push(world.spawn(Ship)));
    /// assert_eq!(world.resource::<Fleet>().0.len(), 1);
    /// ```
    ///
    /// # Panics
    /// If the world has no `R`.
    #[track_caller]
    pub fn resource_scope<R: Resource, U>(&mut self, scope: impl FnOnce(&mut World, Mut<'_, R>) -> U) -> U {
        const WRITTEN: u64 = u64::MAX;
        /// Puts `value` back on drop. `changed` is its stamp in the world of `epoch`, or `WRITTEN`.
        struct PutBack<'a, R: Resource> {
            world: &'a mut World,
            value: Option<R>,
            changed: u64,
            epoch: u64,
        }
        impl<R: Resource> Drop for PutBack<'_, R> {
            fn drop(&mut self) {
                let keeps_stamp = self.changed != WRITTEN && self.epoch == self.world.epoch;
                let stamp = if keeps_stamp { self.changed } else { self.world.storage.tracking().now() };
                let (resources, value) = (&mut self.world.resources, self.value.take());
                DeferredPanic::defer(|panics| value.map(|value| panics.catch(|| resources.insert(value, stamp))));
            }
        }
        let changed = or_missing::<R, _>(self.resources.changed::<R>());
        let mut guard = PutBack { value: self.remove_resource(), changed, epoch: self.epoch, world: self };
        let PutBack { world, value, changed, .. } = &mut guard;
        scope(world, Mut::detached(or_missing::<R, _>(value.as_mut()), changed, WRITTEN))
    }

    /// Takes a resource out. If a snapshot shares it, the result is a clone.
    pub fn remove_resource<R: Resource>(&mut self) -> Option<R> {
        self.resources.remove()
    }

    /// Whether the world has an `R`.
    pub fn contains_resource<R: Resource>(&self) -> bool {
        self.get_resource::<R>().is_some()
    }

    /// The resource, if the world has it.
    #[inline]
    pub fn get_resource<R: Resource>(&self) -> Option<&R> {
        Some(self.resources.get::<R>(0)?.into_inner())
    }

    /// Like [`get_resource`](Self::get_resource), and marks it changed.
    #[inline]
    pub fn get_resource_mut<R: Resource>(&mut self) -> Option<&mut R> {
        self.resources.get_mut(self.storage.tracking().now())
    }

    /// The resource.
    ///
    /// # Panics
    /// If the world has none.
    #[track_caller]
    pub fn resource<R: Resource>(&self) -> &R {
        or_missing::<R, _>(self.get_resource())
    }

    /// Like [`resource`](Self::resource), and marks it changed.
    #[track_caller]
    pub fn resource_mut<R: Resource>(&mut self) -> &mut R {
        or_missing::<R, _>(self.get_resource_mut())
    }
}

#[track_caller]
fn or_missing<R, T>(resource: Option<T>) -> T {
    match resource {
        Some(resource) => resource,
        None => panic!("{}", WorldError::MissingResource { resource: type_name::<R>() }),
    }
}
