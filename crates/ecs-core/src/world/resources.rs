//! The methods of `World` for resources.

use super::World;
use crate::error::WorldError;
use crate::state::resources::Resource;
use core::any::type_name;

impl World {
    /// Adds or replaces a resource.
    pub fn insert_resource<R: Resource>(&mut self, value: R) {
        self.resources.insert(value, self.storage.tracking().now());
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
