//! Follows a running world, and keeps copies of it up to date. Replication is built on this.
//!
//! A [`Feed`] gives *updates*, each of which holds the present value of all that has changed since some [`Version`].
//! So an update suits a [`Mirror`] at that version or at any later one, and neither side keeps past worlds. Games use
//! `ecs_runtime::net`, which adds acknowledgements and checksums. This module is for other protocols.
//!
//! ```
//! # use {ecs_core::*, ecs_save::{*, feed::*}};
//! # #[derive(Component, Debug, PartialEq, serde::Serialize, serde::Deserialize)] struct Health(i32);
//! # let mut registry = Registry::new();
//! # registry.component::<Health>("health");
//! let (mut world, mut feed, mut mirror) = (World::new(), Feed::new(&registry), Mirror::new(&registry));
//! let ship = world.spawn(Health(100));
//! let first = feed.update(&mut world, None)?;
//! mirror.apply(first.bytes())?;
//!
//! world.insert(ship, Health(99))?;
//! mirror.apply(feed.update(&mut world, Some(first.version()))?.bytes())?;
//! assert_eq!(mirror.world().get(ship), Some(&Health(99)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod journal;
mod layout;
mod mirror;
mod numbering;
mod patching;
mod records;
mod source;
mod stamps;
mod view;
mod write;

pub use mirror::Mirror;
pub use source::{Feed, Update, Version};
