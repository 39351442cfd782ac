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
//! | `serde` | `Serialize` and `Deserialize` for [`Entity`] and the built-in components |
//! | `uuid` | the component `Uid` |

#![no_std]
#![deny(unsafe_code)]

extern crate alloc;
extern crate self as ecs_core;
#[cfg(feature = "std")]
extern crate std;

#[doc(hidden)]
#[path = "derive_support.rs"]
pub mod __private;
mod builtin;
#[allow(unsafe_code)]
mod bundle;
mod component;
mod entity;
#[cfg(feature = "serde")]
mod entity_serde;
mod error;
mod events;
mod index;
mod key;
mod lookup;
mod panics;
#[allow(unsafe_code)]
mod query;
pub mod raw;
mod reader;
mod resources;
mod shrink;
#[allow(unsafe_code)]
mod simd;
#[allow(unsafe_code)]
mod storage;
mod time;
mod type_map;
#[allow(unsafe_code)]
mod value;
mod world;

use __private::for_tuples;

#[cfg(feature = "uuid")]
pub use builtin::Uid;
pub use builtin::{ChildOf, Disabled};
pub use bundle::Bundle;
pub use component::{Component, ComponentOptions, Indexed};
pub use ecs_macros::{Bundle, Component, QueryData, Resource};
pub use entity::Entity;
pub use error::WorldError;
pub use events::{DEFAULT_EVENT_LIMIT, EventReader, Removed};
pub use index::Holders;
pub use key::{BytesKey, ComponentKey, Key};
pub use lookup::Lookup;
pub use query::{
    Added, ArchetypeFilter, Changed, Has, Mut, Or, QueryData, QueryFilter, ReadOnlyQueryData, With, Without,
};
pub use query::{DynamicChunk, DynamicChunks, DynamicQuery, DynamicTerm, Query, QueryChunks, QueryIter, QueryView};
pub use resources::{Res, ResMut, Resource, ResourceOptions};
pub use simd::pin_baseline;
pub use time::Time;
#[cfg(feature = "uuid")]
pub use uuid::Uuid;
pub use world::{Applied, CommandBuffer, Description, QueryState, Snapshot, World, WorldStats};
