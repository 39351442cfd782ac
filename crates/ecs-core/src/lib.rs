//! Entities, components, queries and snapshots, with no threads and no systems.
//!
//! Games depend on `ecs-runtime`, which re-exports all of this. Engines can build on it directly;
//! [`raw`] has what a scheduler or a serializer needs.
//!
//! ```
//! use ecs_core::{Component, World};
//!
//! #[derive(Component, Clone)]
//! struct Position(f32);
//! #[derive(Component, Clone)]
//! struct Velocity(f32);
//!
//! let mut world = World::new();
//! let ship = world.spawn((Position(0.0), Velocity(2.0)));
//! let before = world.snapshot()?;
//!
//! let mut moving = world.query_mut::<(&mut Position, &Velocity)>();
//! moving.iter_mut().for_each(|(position, velocity)| position.0 += velocity.0);
//!
//! assert_eq!(world.get::<Position>(ship).unwrap().0, 2.0);
//! assert_eq!(before.get::<Position>(ship).unwrap().0, 0.0);
//! # Ok::<(), ecs_core::WorldError>(())
//! ```
//!
//! | Feature | |
//! |---|---|
//! | `std` (default) | picks AVX2 at run time. Without it the crate needs only `alloc` and 64-bit atomics |
//! | `serde` | `Serialize` and `Deserialize` for [`Entity`], [`Timer`] and the built-in components |
//! | `uuid` | the component `Uid` |

#![no_std]
#![deny(unsafe_code)]

extern crate alloc;
extern crate self as ecs_core;
#[cfg(feature = "std")]
extern crate std;

// The layers, from the bottom up. Each imports only from those before it, which `.ci/layers` checks.
mod base;

mod entity;

mod error;

#[allow(unsafe_code)]
mod value;

mod component;

#[allow(unsafe_code)]
mod storage;

mod index;

mod state;

#[allow(unsafe_code)]
mod query;

mod access;

mod world;

pub mod raw;

#[allow(missing_docs, reason = "only `__private` exports it")]
mod saving;

#[doc(hidden)]
#[path = "derive_support.rs"]
pub mod __private;

pub use base::simd::pin_baseline;
#[cfg(feature = "uuid")]
pub use component::builtin::Uid;
pub use component::builtin::{ChildOf, Disabled};
pub use component::bundle::Bundle;
pub use component::children::{ChildBundle, ChildrenBundle, child, children};
pub use component::key::{BytesKey, ComponentKey, Key};
pub use component::link::Link;
pub use component::name::Name;
pub use component::{Component, ComponentOptions, Indexed};
pub use ecs_macros::{Bundle, Component, MapEntities, QueryData, Resource};
pub use entity::{Entity, MapEntities};
pub use error::WorldError;
pub use index::{Holders, Links, Lookup};
pub use query::{Added, Allow, ArchetypeFilter, Changed, Or, QueryFilter, With, Without};
pub use query::{AnyOf, EntityRef, Has, Mut, QueryData, Ref};
pub use query::{DynamicChunk, DynamicChunks, DynamicFilter, DynamicQuery, DynamicTerm};
pub use query::{Query, QueryChunks, QueryIter, QueryView, ReadOnlyQueryData, Tree};
pub use state::events::{DEFAULT_EVENT_LIMIT, EventReader, Removed};
pub use state::res::{Res, ResMut};
pub use state::resources::{Resource, ResourceOptions};
pub use state::time::Time;
pub use state::timer::Timer;
#[cfg(feature = "uuid")]
pub use uuid::Uuid;
pub use world::{
    Applied, Checkpoint, CommandBuffer, Description, DespawnOnExit, DynamicQueryState, EntityCommands, QueryState,
    Snapshot, World, WorldStats,
};
