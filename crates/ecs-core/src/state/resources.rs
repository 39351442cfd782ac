//! Resources: values of which a world has at most one for each type.

use crate::base::sync_cell::SyncCell;
use crate::base::type_map::{TypeMap, drop_values};
use crate::error::{Result, WorldError};
use crate::storage::AFTER_ROLLBACK;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::any::{Any, TypeId, type_name};
use core::ops::{Deref, DerefMut};
use core::{fmt, mem};

/// A type of which a world holds at most one value. Derive it, and `Clone` too if the world is to
/// have snapshots.
///
/// | Attribute | Effect |
/// |---|---|
/// | `#[resource(transient)]` | leaves it out of snapshots, forks, saves and checksums; `restore` leaves it alone |
/// | `#[resource(clone)]` | makes a generic type cloneable; other types need only `Clone` |
///
/// ```
/// # use ecs_core::*;
/// #[derive(Resource, Clone)]
/// struct Score(u32);
///
/// let mut world = World::new();
/// world.insert_resource(Score(0));
/// world.resource_mut::<Score>().0 += 10;
/// assert_eq!(world.resource::<Score>().0, 10);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a resource", note = "add `#[derive(Resource)]` to it")]
pub trait Resource: Send + Sync + Sized + 'static {
    /// What the world may do with this type. The derive generates this method. A hand-written impl returns
    /// `ResourceOptions::new().cloneable()` to allow snapshots.
    fn options() -> ResourceOptions<Self> {
        ResourceOptions::new()
    }
}

/// What the world may do with the resource `R`; see [`Resource::options`].
#[derive(Debug)]
#[must_use]
pub struct ResourceOptions<R> {
    clone: Option<fn(&R) -> R>,
    is_transient: bool,
}

impl<R> ResourceOptions<R> {
    /// A resource that is only stored.
    pub fn new() -> Self {
        Self { clone: None, is_transient: false }
    }

    /// Allows snapshots and forks.
    pub fn cloneable(self) -> Self
    where
        R: Clone,
    {
        Self { clone: Some(R::clone), ..self }
    }

    /// Leaves the resource out of snapshots, forks, saves and checksums.
    pub fn transient(self) -> Self {
        Self { is_transient: true, ..self }
    }

    /// Makes the resource transient if `Other` is.
    pub(crate) fn transient_as<Other: Resource>(self) -> Self {
        Self { is_transient: Other::options().is_transient, ..self }
    }
}

impl<R> Default for ResourceOptions<R> {
    fn default() -> Self {
        Self::new()
    }
}

/// A resource, shared with snapshots until it is written.
pub(crate) struct Stored<R> {
    value: Arc<R>,
    meta: ResourceMeta,
    clone: Option<fn(&R) -> R>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ResourceMeta {
    /// The stamp of the last write.
    pub changed: u64,
    /// The stamp of the last rollback that replaced the value; see `AFTER_ROLLBACK`.
    rolled_back: u64,
    /// The resource's part of a fingerprint. A write resets `hash_key`, which says for which registry, to 0.
    pub hash: u64,
    pub hash_key: u64,
}

impl ResourceMeta {
    #[inline(always)]
    fn is_changed(&self, since: u64) -> bool {
        let first = since & !AFTER_ROLLBACK;
        self.changed >= first || since != first && self.rolled_back >= first
    }
}

impl<R: Resource> Stored<R> {
    fn cloned(&self) -> R {
        self.clone.expect("only cloneable resources are shared")(&self.value)
    }

    pub fn write(&mut self, now: u64) -> &mut R {
        if Arc::get_mut(&mut self.value).is_none() {
            self.value = Arc::new(self.cloned());
        }
        (self.meta.changed, self.meta.hash_key) = (now, 0);
        Arc::get_mut(&mut self.value).expect("it was just unshared")
    }
}

trait AnyStored: Any + Send + Sync {
    fn share(&self) -> Box<dyn AnyStored>;
    /// Also returns the address of the value.
    fn meta(&self) -> (&ResourceMeta, usize);
    fn meta_mut(&mut self) -> &mut ResourceMeta;
}

impl<R: Resource> AnyStored for SyncCell<Stored<R>> {
    fn share(&self) -> Box<dyn AnyStored> {
        let stored = self.get();
        Box::new(SyncCell::new(Stored { value: stored.value.clone(), ..*stored }))
    }

    fn meta(&self) -> (&ResourceMeta, usize) {
        (&self.get().meta, Arc::as_ptr(&self.get().value).addr())
    }

    fn meta_mut(&mut self) -> &mut ResourceMeta {
        &mut self.get_mut().meta
    }
}

struct Entry {
    stored: Box<dyn AnyStored>,
    name: &'static str,
    is_cloneable: bool,
    is_transient: bool,
}

#[derive(Default)]
pub(crate) struct Resources(TypeMap<Entry>);

impl Drop for Resources {
    fn drop(&mut self) {
        drop_values(&mut self.0);
    }
}

impl Resources {
    pub fn insert<R: Resource>(&mut self, value: R, now: u64) {
        let ResourceOptions { clone, is_transient } = R::options();
        let meta = ResourceMeta { changed: now, ..ResourceMeta::default() };
        let stored = Box::new(SyncCell::new(Stored { value: Arc::new(value), meta, clone }));
        let entry = Entry { stored, name: type_name::<R>(), is_cloneable: clone.is_some(), is_transient };
        self.0.insert(TypeId::of::<R>(), entry);
    }

    /// The stamp of the resource's last change.
    pub fn changed<R: Resource>(&self) -> Option<u64> {
        Some(self.cell::<R>()?.get().meta.changed)
    }

    pub fn remove<R: Resource>(&mut self) -> Option<R> {
        // Unshare before removing, so that the resource stays in the world if `clone` panics.
        self.get_mut::<R>(0)?;
        let stored: Box<dyn Any> = self.0.remove(&TypeId::of::<R>())?.stored;
        Arc::into_inner(stored.downcast::<SyncCell<Stored<R>>>().ok()?.into_inner().value)
    }

    #[inline]
    pub fn cell<R: Resource>(&self) -> Option<&SyncCell<Stored<R>>> {
        let stored: &dyn Any = &*self.0.get(&TypeId::of::<R>())?.stored;
        stored.downcast_ref()
    }

    #[inline]
    pub fn get<R: Resource>(&self, since: u64) -> Option<Res<'_, R>> {
        let stored = self.cell::<R>()?.get();
        Some(Res { value: &stored.value, is_changed: stored.meta.is_changed(since) })
    }

    #[inline]
    pub fn get_mut<R: Resource>(&mut self, now: u64) -> Option<&mut R> {
        let stored: &mut dyn Any = &mut *self.0.get_mut(&TypeId::of::<R>())?.stored;
        Some(stored.downcast_mut::<SyncCell<Stored<R>>>()?.get_mut().write(now))
    }

    /// The type and name of each resource that isn't transient, in no fixed order.
    pub fn persistent(&self) -> impl Iterator<Item = (TypeId, &'static str)> {
        self.0.iter().filter(|(_, entry)| !entry.is_transient).map(|(&type_id, entry)| (type_id, entry.name))
    }

    #[inline]
    pub fn check_cloneable(&self) -> Result<()> {
        let name = self.0.values().filter(|it| !it.is_transient && !it.is_cloneable).map(|entry| entry.name).min();
        name.map_or(Ok(()), |name| Err(WorldError::NotCloneable { name: name.into() }))
    }

    /// Call `check_cloneable` first.
    #[inline]
    pub fn share(&self) -> Self {
        let persistent = self.0.iter().filter(|(_, entry)| !entry.is_transient);
        Self(persistent.map(|(&key, entry)| (key, Entry { stored: entry.stored.share(), ..*entry })).collect())
    }

    #[inline]
    pub fn meta(&self, resource: TypeId) -> Option<&ResourceMeta> {
        Some(self.0.get(&resource)?.stored.meta().0)
    }

    #[inline]
    pub fn meta_mut(&mut self, resource: TypeId) -> Option<&mut ResourceMeta> {
        Some(self.0.get_mut(&resource)?.stored.meta_mut())
    }

    /// Marks the resources whose value is not the one in `old`, which a rollback has replaced.
    #[inline]
    pub fn mark_rollback(&mut self, old: &Resources, now: u64) {
        for (key, entry) in self.0.iter_mut().filter(|(_, entry)| !entry.is_transient) {
            let same = old.0.get(key).map(|old| old.stored.meta()).filter(|old| old.1 == entry.stored.meta().1);
            entry.stored.meta_mut().rolled_back = same.map_or(now, |(old, _)| old.rolled_back);
        }
    }

    #[inline]
    pub fn take_transient_from(&mut self, old: &mut Resources) {
        self.0.extend(old.0.extract_if(|_, entry| entry.is_transient));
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
