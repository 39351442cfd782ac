//! `Links`: the public, typed view of the indexes of `Link`.

use super::list::Indexes;
use super::rings::{Index, Probe};
use crate::component::Component;
use crate::component::link::Link;
use crate::entity::Entity;
use crate::storage::{ComponentId, Storage};
use crate::value::Values;
use alloc::collections::VecDeque;
use core::marker::PhantomData;
use core::{fmt, iter};
use hashbrown::HashSet;

/// The links that hold a `T`, disabled ones too. It comes from [`World::links`](crate::World::links), or as a system
/// parameter that conflicts with nothing. To read or write a link's `T`, look the link up in a query.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component)]
/// struct Road;
///
/// let mut world = World::new();
/// let [farm, mill, town] = [(); 3].map(|()| world.spawn(()));
/// let first = world.link(farm, mill, Road)?;
/// world.link(mill, town, Road)?;
///
/// let roads = world.links::<Road>();
/// assert_eq!(roads.between(farm, mill), Some(first));
/// assert!(roads.targets(farm).eq([(mill, first)]));
/// assert!(roads.reachable(farm).eq([mill, town]));
/// # Ok::<(), WorldError>(())
/// ```
pub struct Links<'w, T> {
    storage: &'w Storage,
    /// By pair of ends, by `from` and by `to`.
    indexes: Option<&'w [Index; 3]>,
    component: ComponentId,
    value: PhantomData<fn(T) -> T>,
}

const BY_PAIR: usize = 0;
const BY_FROM: usize = 1;
const BY_TO: usize = 2;

impl<'w, T: Component> Links<'w, T> {
    #[inline]
    pub(crate) fn new(storage: &'w Storage, indexes: &'w Indexes) -> Self {
        let registry = storage.registry();
        let indexes = indexes.of(registry.id_of::<Link>()).try_into().ok();
        Self { storage, indexes, component: registry.id_of::<T>(), value: PhantomData }
    }

    /// The link from `from` to `to`. It takes constant time.
    pub fn between(&self, from: Entity, to: Entity) -> Option<Entity> {
        let index = &self.indexes?[BY_PAIR];
        let probe = index.probe(self.storage, Values::one(&Link::new(from, to)), None);
        index.holders(self.storage, probe).find(|&link| self.holds_value(link))
    }

    /// The other end and the link, for each link from `from`, in the order linked.
    pub fn targets(&self, from: Entity) -> impl Iterator<Item = (Entity, Entity)> + Clone + use<'w, T> {
        self.at_end(from, BY_FROM, BY_TO)
    }

    /// The other end and the link, for each link to `to`, in the order linked.
    pub fn sources(&self, to: Entity) -> impl Iterator<Item = (Entity, Entity)> + Clone + use<'w, T> {
        self.at_end(to, BY_TO, BY_FROM)
    }

    /// Every other entity that links lead to from `from`, breadth first and each once.
    pub fn reachable(&self, from: Entity) -> impl Iterator<Item = Entity> + Clone + use<'w, T> {
        let (links, mut seen, mut waiting) = (*self, HashSet::<Entity>::from_iter([from]), VecDeque::new());
        let mut targets = links.targets(from);
        iter::from_fn(move || {
            loop {
                if let Some((target, _)) = targets.find(|&(target, _)| seen.insert(target)) {
                    waiting.push_back(target);
                    return Some(target);
                }
                targets = links.targets(waiting.pop_front()?);
            }
        })
    }

    fn at_end(
        &self,
        end: Entity,
        this_end: usize,
        other_end: usize,
    ) -> impl Iterator<Item = (Entity, Entity)> + Clone + use<'w, T> {
        let links = *self;
        let all = self.indexes.map(|indexes| indexes[this_end].holders(self.storage, Probe::Target(end)));
        let held = all.unwrap_or_default().filter(move |&link| links.holds_value(link));
        held.filter_map(move |link| Some((links.indexes?[other_end].target_of(link)?, link)))
    }

    fn holds_value(&self, link: Entity) -> bool {
        self.storage.has::<T>(link, self.component)
    }
}

impl<T> Clone for Links<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Links<'_, T> {}

impl<T> fmt::Debug for Links<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}
