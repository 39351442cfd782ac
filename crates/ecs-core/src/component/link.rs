//! `Link`: the component that makes an entity a link between two others.

use super::definition::{Component, ComponentOptions};
use crate::entity::Entity;

/// The two ends of a link, which [`World::link`](crate::World::link) makes. The link's entity also holds its value, so
/// a query of `(&Link, &T)` visits all links of one kind. A link is despawned with either end.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component)]
/// struct Owes(u32);
///
/// let mut world = World::new();
/// let [farmer, miller] = [(); 2].map(|()| world.spawn(()));
/// world.link(farmer, miller, Owes(5))?;
/// let (link, debt) = world.query::<(&Link, &Owes)>().single()?;
/// assert_eq!((link.from(), link.to(), debt.0), (farmer, miller, 5));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Link {
    from: Entity,
    to: Entity,
}

impl Link {
    #[inline]
    pub(crate) fn new(from: Entity, to: Entity) -> Self {
        Self { from, to }
    }

    /// Where the link starts.
    #[inline]
    pub fn from(&self) -> Entity {
        self.from
    }

    /// Where the link leads.
    #[inline]
    pub fn to(&self) -> Entity {
        self.to
    }
}

impl Component for Link {
    const INDEXED: bool = true;

    /// `Links` relies on the order of the three indexes.
    #[inline]
    fn options() -> ComponentOptions<Self> {
        ComponentOptions::new()
            .indexed()
            .indexed_by_target(|link| link.expect::<Self>().from, true)
            .indexed_by_target(|link| link.expect::<Self>().to, true)
            .map_entities(|link: &mut Self, map| *link = Self::new(map(link.from), map(link.to)))
            .debuggable()
    }
}
