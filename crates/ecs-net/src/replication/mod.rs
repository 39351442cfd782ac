//! Replication: the updates of an `ecs_save::feed`, in packets that may be lost, repeated, reordered or damaged.

mod packet;
mod replica;
mod replicator;

pub use packet::Ack;
#[cfg(feature = "renet")]
pub(crate) use packet::DEFAULT_MAX_BYTES;
pub use replica::Replica;
pub use replicator::Replicator;
