//! A top-down space strategy simulation, written on the public API of `ecs-runtime`.
//!
//! Miners dig ore, merchants sell it, shipyards spend the credits, and fighters try to stop the
//! other side from doing the same. All state is in the world, so rollback and saves are exact.
//!
//! ```
//! use space_game::Game;
//!
//! let mut game = Game::generate(200, 7)?;
//! let start = game.checkpoint()?;
//! game.tick()?;
//! let fingerprint = game.fingerprint()?;
//!
//! game.rewind(&start)?;
//! game.tick()?;
//! assert_eq!(game.fingerprint()?, fingerprint);
//! # Ok::<(), space_game::GameError>(())
//! ```
//!
//! To learn from the source, read `components.rs`, `blueprints.rs`, `systems/mod.rs` and `roles.rs`, in that order.

#![forbid(unsafe_code)]

mod behaviour;
mod blueprints;
mod components;
mod dice;
mod error;
mod events;
mod game;
mod geometry;
mod grid;
mod map;
mod players;
mod roles;
mod saving;
mod systems;

pub use behaviour::{Autonomous, AutonomousConfig, Context, Decision, Handler, Role, State};
pub use components::{
    Asteroid, Cargo, Collider, Contact, Contacts, Controls, Debris, Detectable, Detector, Drill, Engine, Faction,
    Health, Home, Input, Lifetime, Market, Order, Ore, PlayerControlled, Position, Projectile, Ship, Shipyard, Station,
    Velocity, Weapon,
};
pub use error::GameError;
pub use game::Game;
pub use map::{MAX_ENTITIES, Map};
pub use players::play;
pub use saving::registry;
pub use systems::Statistics;
