//! Resources: values of which a world has at most one for each type.

use crate::base::sync_cell::SyncCell;
use crate::base::type_map::{TypeMap, drop_values};
use crate::error::{Result, WorldError};
use crate::storage::AFTER_ROLLBACK;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::any::{Any, TypeId, type_name};
use core::{fmt, ptr};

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
    debug: Option<AsDebug>,
    is_transient: bool,
}

type AsDebug = fn(&dyn Any) -> &dyn fmt::Debug;

impl<R> ResourceOptions<R> {
    /// A resource that is only stored.
    pub fn new() -> Self {
        Self { clone: None, debug: None, is_transient: false }
    }

    /// Allows snapshots and forks.
    pub fn cloneable(self) -> Self
    where
        R: Clone,
    {
        Self { clone: Some(R::clone), ..self }
    }

    /// Shows the value in the inspector, and in [`ResourceView::debug`].
    pub fn debuggable(self) -> Self
    where
        R: fmt::Debug + 'static,
    {
        Self { debug: Some(|value| value.downcast_ref::<R>().expect("it is kept with an `R`")), ..self }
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
    pub(super) value: Arc<R>,
    pub(super) meta: ResourceMeta,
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
    pub(super) fn is_changed(&self, since: u64) -> bool {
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
    fn value(&self) -> &dyn Any;
    fn meta(&self) -> &ResourceMeta;
    fn meta_mut(&mut self) -> &mut ResourceMeta;
}

impl<R: Resource> AnyStored for SyncCell<Stored<R>> {
    fn share(&self) -> Box<dyn AnyStored> {
        let stored = self.get();
        Box::new(SyncCell::new(Stored { value: stored.value.clone(), ..*stored }))
    }

    fn value(&self) -> &dyn Any {
        &*self.get().value
    }

    fn meta(&self) -> &ResourceMeta {
        &self.get().meta
    }

    fn meta_mut(&mut self) -> &mut ResourceMeta {
        &mut self.get_mut().meta
    }
}

struct Entry {
    stored: Box<dyn AnyStored>,
    name: &'static str,
    debug: Option<AsDebug>,
    is_cloneable: bool,
    is_transient: bool,
}

/// A resource of any type, for tools.
#[derive(Clone, Copy)]
pub struct ResourceView<'w>(&'w Entry);

impl<'w> ResourceView<'w> {
    /// The resource's type.
    #[inline]
    pub fn rust_type(self) -> TypeId {
        Any::type_id(self.0.stored.value())
    }

    /// The type's path, which may change between builds.
    #[inline]
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Whether snapshots and saves leave it out.
    #[inline]
    pub fn is_transient(self) -> bool {
        self.0.is_transient
    }

    /// The value, if its type is [`debuggable`](ResourceOptions::debuggable).
    #[inline]
    pub fn debug(self) -> Option<&'w dyn fmt::Debug> {
        self.0.debug.map(|debug| debug(self.0.stored.value()))
    }

    /// Whether the two are one value, which a world shares with its snapshots until it is written.
    #[inline]
    pub fn is_shared_with(self, other: ResourceView<'_>) -> bool {
        ptr::addr_eq(self.0.stored.value(), other.0.stored.value())
    }
}

impl fmt::Debug for ResourceView<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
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
        let ResourceOptions { clone, debug, is_transient } = R::options();
        let meta = ResourceMeta { changed: now, ..ResourceMeta::default() };
        let stored = Box::new(SyncCell::new(Stored { value: Arc::new(value), meta, clone }));
        let entry = Entry { stored, name: type_name::<R>(), debug, is_cloneable: clone.is_some(), is_transient };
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
    pub fn get_mut<R: Resource>(&mut self, now: u64) -> Option<&mut R> {
        let stored: &mut dyn Any = &mut *self.0.get_mut(&TypeId::of::<R>())?.stored;
        Some(stored.downcast_mut::<SyncCell<Stored<R>>>()?.get_mut().write(now))
    }

    /// The type and name of each resource that isn't transient, in no fixed order.
    pub fn persistent(&self) -> impl Iterator<Item = (TypeId, &'static str)> {
        self.0.iter().filter(|(_, entry)| !entry.is_transient).map(|(&type_id, entry)| (type_id, entry.name))
    }

    /// In no fixed order.
    #[inline]
    pub fn views(&self) -> impl Iterator<Item = ResourceView<'_>> {
        self.0.values().map(ResourceView)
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
        Some(self.0.get(&resource)?.stored.meta())
    }

    #[inline]
    pub fn meta_mut(&mut self, resource: TypeId) -> Option<&mut ResourceMeta> {
        Some(self.0.get_mut(&resource)?.stored.meta_mut())
    }

    /// Marks the resources whose value is not the one in `old`, which a rollback has replaced.
    #[inline]
    pub fn mark_rollback(&mut self, old: &Resources, now: u64) {
        for (key, entry) in self.0.iter_mut().filter(|(_, entry)| !entry.is_transient) {
            let same = old.0.get(key).filter(|old| ResourceView(old).is_shared_with(ResourceView(entry)));
            entry.stored.meta_mut().rolled_back = same.map_or(now, |old| old.stored.meta().rolled_back);
        }
    }

    #[inline]
    pub fn take_transient_from(&mut self, old: &mut Resources) {
        self.0.extend(old.0.extract_if(|_, entry| entry.is_transient));
    }
}
