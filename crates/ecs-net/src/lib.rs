//! Multiplayer: replication, prediction, rollback between peers, and replays.
//!
//! Games get this crate as `ecs_runtime::net`, through the feature `net` of `ecs-runtime`.
//!
//! | For | Use | Feature |
//! |---|---|---|
//! | a server's world on its clients, over any transport | [`Replicator`], [`Replica`] | |
//! | a client that doesn't wait for the server | [`Predictor`] | |
//! | both of those over `renet` | `Server`, `Client` | `renet` |
//! | peers that send only inputs, over `ggrs` | `Peer` | `ggrs` |
//! | replay files | [`Recorder`], [`Replay`] | |

#![forbid(unsafe_code)]

#[cfg(feature = "renet")]
mod connection;
mod error;
#[cfg(feature = "ggrs")]
mod peer;
mod prediction;
mod release;
mod replay;
mod replication;
#[cfg(feature = "ggrs")]
mod rollback;
mod simulation;

#[cfg(feature = "renet")]
pub use connection::{Client, ClientEvent, Server, connection_config};
pub use error::{NetError, NetErrorKind};
#[cfg(feature = "ggrs")]
pub use ggrs;
#[cfg(feature = "ggrs")]
pub use peer::Peer;
pub use prediction::{Correction, Predictor};
#[cfg(feature = "renet")]
pub use renet;
pub use replay::{Recorder, Replay, Verdict};
pub use replication::{Ack, Replica, Replicator};
#[cfg(feature = "ggrs")]
pub use rollback::{PeerConfig, PlayedTick, Rollback};
pub use simulation::Simulation;
