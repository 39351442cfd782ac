//! `Mut`: a mutable borrow that marks its row changed only when it is written.

use core::fmt;
use core::ops::{Deref, DerefMut};

/// Query data that marks a row changed only when it is written. `&mut T` marks every row it visits.
///
/// [`Query::chunks_mut`](crate::Query::chunks_mut) yields `Mut<[T]>`, which marks the whole slice.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component, PartialEq)]
/// struct Health(i32);
///
/// let mut world = World::new();
/// world.spawn_batch([Health(100), Health(40)]);
/// let mut healed = QueryState::<Entity, Changed<Health>>::new();
/// assert_eq!(healed.query(&mut world).count(), 2);
///
/// for mut health in world.query_mut::<Mut<Health>>() {
///     health.set_if_neq(Health(100));
/// }
/// assert_eq!(healed.query(&mut world).count(), 1);
/// ```
pub struct Mut<'w, T: ?Sized> {
    pub(super) value: &'w mut T,
    /// The change stamps of the borrowed rows. Empty if changes to `T` aren't tracked.
    pub(super) stamps: &'w mut [u64],
    pub(super) now: u64,
}

impl<'w, T: ?Sized> Mut<'w, T> {
    /// Marks the row changed without writing it.
    #[inline(always)]
    pub fn set_changed(&mut self) {
        self.stamps.fill(self.now);
    }

    /// Writes `value` unless it equals the current value, and returns whether it wrote.
    #[inline]
    pub fn set_if_neq(&mut self, value: T) -> bool
    where
        T: Sized + PartialEq,
    {
        let differs = *self.value != value;
        if differs {
            **self = value;
        }
        differs
    }

    /// Gives access for a write that no reader is told about.
    #[inline(always)]
    pub fn bypass_change_detection(&mut self) -> &mut T {
        self.value
    }

    /// Marks the row changed and gives the plain reference.
    #[inline(always)]
    pub fn into_inner(mut self) -> &'w mut T {
        self.set_changed();
        self.value
    }
}

impl<T: ?Sized> Deref for Mut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T: ?Sized> DerefMut for Mut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.set_changed();
        self.value
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
