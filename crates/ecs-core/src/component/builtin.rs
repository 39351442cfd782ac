//! The components that the world itself interprets: `ChildOf`, `Disabled` and `Uid`.

use super::definition::ComponentType;
use crate::entity::Entity;
use ecs_macros::Component;

/// Makes an entity a child of another. Children are despawned with their parent, and no entity
/// can become its own ancestor.
///
/// ```
/// # use ecs_core::*;
/// let mut world = World::new();
/// let station = world.spawn(());
/// let turret = world.spawn(ChildOf(station));
/// assert!(world.descendants(station).eq([turret]));
/// world.despawn(station)?;
/// assert!(!world.contains(turret));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
#[component(relation, cascade)]
pub struct ChildOf(pub Entity);

/// Hides an entity from queries and bulk calls that don't name `Disabled`.
///
/// ```
/// # use ecs_core::*;
/// let mut world = World::new();
/// let ship = world.spawn(());
/// world.disable(ship)?;
/// assert!(world.query::<Entity>().is_empty());
/// assert_eq!(world.query::<Entity>().filter::<With<Disabled>>().single()?, ship);
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Disabled;

/// Names an entity across saves and machines. Look it up with [`World::find`](crate::World::find).
#[cfg(feature = "uuid")]
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
#[component(indexed)]
pub struct Uid(pub uuid::Uuid);

#[cfg(feature = "uuid")]
impl Uid {
    /// A random id. It differs on every machine, so a deterministic simulation takes it as an input.
    #[cfg(any(unix, windows))]
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4())
    }

    /// The id with these bits.
    pub const fn from_u128(bits: u128) -> Self {
        Self(uuid::Uuid::from_u128(bits))
    }
}

#[cfg(feature = "uuid")]
impl core::fmt::Display for Uid {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether a clone of an entity gets a copy of `component`.
pub(crate) fn is_copied(component: &ComponentType) -> bool {
    #[cfg(feature = "uuid")]
    if component.is::<Uid>() {
        return false;
    }
    !component.is::<Disabled>()
}
