//! `Lookup`: the public, typed view of one index, with the hierarchy walks for `ChildOf`.

use super::list::Indexes;
use super::rings::{Holders, Index, Probe};
use crate::component::Indexed;
use crate::component::builtin::ChildOf;
use crate::entity::Entity;
use crate::storage::Storage;
use crate::value::Values;
use core::marker::PhantomData;
use core::{fmt, iter};

/// A system's view of the index of `T`. It finds disabled entities too.
///
/// ```
/// # use ecs_core::*;
/// fn crew_size(tree: Lookup<ChildOf>, ship: Entity) -> usize {
///     tree.children(ship).count()
/// }
///
/// let mut world = World::new();
/// let ship = world.spawn(());
/// world.spawn_batch([ChildOf(ship); 3]);
/// assert_eq!(crew_size(world.lookup(), ship), 3);
/// ```
pub struct Lookup<'w, T> {
    storage: &'w Storage,
    index: Option<&'w Index>,
    component: PhantomData<fn(T) -> T>,
}

impl<'w, T: Indexed> Lookup<'w, T> {
    #[inline]
    pub(crate) fn new(storage: &'w Storage, indexes: &'w Indexes) -> Self {
        Self { storage, index: indexes.of(storage.registry().id_of::<T>()).first(), component: PhantomData }
    }

    /// The holders of `value`, in insertion order.
    #[inline(always)]
    pub fn find(&self, value: &T) -> Holders<'w> {
        let Some(index) = self.index else { return Holders::default() };
        match value.as_target() {
            Some(target) => index.holders(self.storage, Probe::Target(target)),
            None => index.holders(self.storage, index.probe(self.storage, Values::one(value), None)),
        }
    }

    /// The value that `entity` holds.
    pub fn get(&self, entity: Entity) -> Option<&'w T> {
        self.storage.get(entity)
    }
}

impl<'w> Lookup<'w, ChildOf> {
    /// The children of `entity`, in insertion order.
    #[inline]
    pub fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> + Clone + use<'w> {
        self.find(&ChildOf(entity)).filter(move |&child| child != entity)
    }

    /// The parent of `entity`, if it is alive and has one.
    #[inline]
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        self.storage.find(entity)?;
        // A hook can see an entity that is its own parent: one spawned with a dead parent id, which the spawn then
        // allocated to the entity itself.
        self.index?.target_of(entity).filter(|&parent| parent != entity)
    }

    /// The parent of `entity`, its parent, and so on.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + Clone + use<'w> {
        let tree = *self;
        iter::successors(tree.parent(entity), move |&entity| tree.parent(entity))
    }

    /// Everything below `root`, each entity before its children, and children in insertion order.
    pub fn descendants(&self, root: Entity) -> impl Iterator<Item = Entity> + Clone + use<'w> {
        let tree = *self;
        iter::successors(tree.first_child(root), move |&entity| {
            let way_up = || iter::once(entity).chain(tree.ancestors(entity)).take_while(|&entity| entity != root);
            tree.first_child(entity)
                .or_else(|| way_up().find_map(|entity| tree.index?.next_holder(tree.storage, entity)))
        })
    }

    fn first_child(&self, entity: Entity) -> Option<Entity> {
        self.children(entity).next()
    }

    /// Whether `entity` is `root` or a descendant of `root`.
    ///
    /// The path up to `root` can't be longer than `root` has descendants, so the search stops when either iterator
    /// ends. That keeps a long chain cheap to build from either end.
    pub(crate) fn is_within(&self, entity: Entity, root: Entity) -> bool {
        entity == root || self.descendants(root).zip(self.ancestors(entity)).any(|(_, ancestor)| ancestor == root)
    }
}

impl<T> Clone for Lookup<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Lookup<'_, T> {}

impl<T> fmt::Debug for Lookup<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
