//! `Res` and `ResMut`: a system's borrows of a resource.

use super::resources::{Resource, Resources, Stored};
use core::ops::{Deref, DerefMut};
use core::{fmt, mem};

impl Resources {
    #[inline]
    pub fn get<R: Resource>(&self, since: u64) -> Option<Res<'_, R>> {
        let stored = self.cell::<R>()?.get();
        Some(Res { value: &stored.value, is_changed: stored.meta.is_changed(since) })
    }
}

/// A system's shared borrow of a resource.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Speed(f32);
/// #[derive(Resource)]
/// struct Gravity(f32);
///
/// fn fall(mut bodies: Query<&mut Speed>, gravity: Res<Gravity>) {
///     bodies.iter_mut().for_each(|speed| speed.0 += gravity.0);
/// }
/// # let mut world = World::new();
/// # let stone = world.spawn(Speed(1.0));
/// # world.insert_resource(Gravity(9.0));
/// # let (cell, mut cache) = (raw::WorldCell::new(&mut world, 1), raw::QueryCache::new());
/// # let stamps = raw::Stamps { since: 0, now: cell.stamp(0) };
/// # unsafe { fall(cell.query(&mut cache, stamps), cell.resource(stamps).unwrap()) };
/// # assert_eq!(world.get::<Speed>(stone).unwrap().0, 10.0);
/// ```
pub struct Res<'w, R> {
    value: &'w R,
    is_changed: bool,
}

impl<'w, R> Res<'w, R> {
    /// Whether the resource was inserted or written since this system last ran.
    #[inline]
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The plain reference.
    #[inline]
    pub fn into_inner(self) -> &'w R {
        self.value
    }
}

impl<R> Clone for Res<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Res<'_, R> {}

impl<R> Deref for Res<'_, R> {
    type Target = R;

    #[inline(always)]
    fn deref(&self) -> &R {
        self.value
    }
}

impl<R: fmt::Debug> fmt::Debug for Res<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// A system's exclusive borrow of a resource. The first write marks it changed, and copies it if a
/// snapshot shares it.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Resource)]
/// struct Score(u32);
///
/// fn reward(mut score: ResMut<Score>) {
///     score.0 += 10;
/// }
/// # let mut world = World::new();
/// # world.insert_resource(Score(5));
/// # let cell = raw::WorldCell::new(&mut world, 1);
/// # reward(unsafe { cell.resource_mut(raw::Stamps { since: 0, now: cell.stamp(0) }) }.unwrap());
/// # assert_eq!(world.resource::<Score>().0, 15);
/// ```
pub struct ResMut<'w, R> {
    /// Set until the first write. Exactly one of `unwritten` and `written` is set.
    unwritten: Option<&'w mut Stored<R>>,
    written: Option<&'w mut R>,
    was_changed: bool,
    now: u64,
}

impl<'w, R: Resource> ResMut<'w, R> {
    #[inline]
    pub(crate) fn new(stored: &'w mut Stored<R>, since: u64, now: u64) -> Self {
        Self { was_changed: stored.meta.is_changed(since), unwritten: Some(stored), written: None, now }
    }

    /// Whether the resource was inserted or written between this system's last run and this one.
    pub fn is_changed(&self) -> bool {
        self.was_changed
    }

    /// Writes `value` unless it equals the current value, and returns whether it wrote.
    pub fn set_if_neq(&mut self, value: R) -> bool
    where
        R: PartialEq,
    {
        let differs = **self != value;
        if differs {
            **self = value;
        }
        differs
    }

    /// The same borrow for a shorter time, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> ResMut<'_, R> {
        // If an earlier reborrow has written, `begin_write` here spares each later one that step.
        if self.unwritten.as_ref().is_some_and(|stored| stored.meta.changed == self.now) {
            self.begin_write();
        }
        ResMut { unwritten: self.unwritten.as_deref_mut(), written: self.written.as_deref_mut(), ..*self }
    }

    /// Marks the resource changed and gives the plain reference.
    pub fn into_inner(mut self) -> &'w mut R {
        self.begin_write();
        self.written.expect("it was just opened")
    }

    #[cold]
    fn begin_write(&mut self) {
        // Unshare before taking `unwritten`, so that `self` stays usable if `clone` panics.
        self.unwritten.iter_mut().for_each(|stored| _ = stored.write(self.now));
        if let Some(stored) = mem::take(&mut self.unwritten) {
            self.written = Some(stored.write(self.now));
        }
    }
}

impl<R> Deref for ResMut<'_, R> {
    type Target = R;

    #[inline]
    fn deref(&self) -> &R {
        self.written.as_deref().unwrap_or_else(|| &self.unwritten.as_ref().expect("one of the two is set").value)
    }
}

impl<R: Resource> DerefMut for ResMut<'_, R> {
    #[inline]
    fn deref_mut(&mut self) -> &mut R {
        if self.written.is_none() {
            self.begin_write();
        }
        self.written.as_mut().expect("it was just opened")
    }
}

impl<R: fmt::Debug> fmt::Debug for ResMut<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
