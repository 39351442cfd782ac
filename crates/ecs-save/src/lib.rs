//! Saves, hand-written scenes, fingerprints and deltas. Everything goes through a [`Registry`], which gives
//! each type the name that it has in files.
//!
//! Games get this crate through the feature `save` of `ecs-runtime`.
//!
//! ```
//! use ecs_core::{Component, World};
//! use ecs_save::{Format, Registry};
//!
//! #[derive(Component, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
//! struct Health(i32);
//!
//! let mut registry = Registry::new();
//! registry.component::<Health>("health");
//!
//! let mut world = World::new();
//! let ship = world.spawn(Health(100));
//! let mut file = Vec::new();
//! registry.save(&world, Format::Binary, &mut file)?;
//!
//! let loaded = registry.load(file.as_slice())?;
//! assert_eq!(loaded.get(ship), Some(&Health(100)));
//! assert_eq!(registry.checksum(&loaded)?, registry.checksum(&world)?);
//! # Ok::<(), ecs_save::SaveError>(())
//! ```

#![forbid(unsafe_code)]

mod assembly;
mod binary;
mod binding;
mod blocks;
mod catalog;
mod checksum;
mod contents;
mod delta;
mod diff;
mod error;
mod event_watch;
pub mod feed;
mod files;
mod fingerprint;
mod game;
mod grouping;
mod input;
mod json;
mod limits;
mod output;
pub mod reflect;
mod registry;
mod scene;
mod section;
mod states;
mod value;

pub use diff::{Diff, Difference};
pub use error::{SaveError, SaveErrorKind};
pub use files::Format;
pub use registry::Registry;

/// For `ecs-runtime`. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::event_watch::EventWatch;
    pub use crate::game::{KnownRequirements, SavedGame, Systems, save_game, save_game_file};
}
