//! Replication, prediction, replays and the desync finder. The space game's `netplay` example tests peers, and
//! `ecs-stress` real sockets.

#[path = "../../../ecs-core/tests/support/allocator.rs"]
mod allocator;
mod bad_packets;
mod connection;
mod desyncs;
mod game;
mod prediction;
mod replays;
mod replication;
mod visibility;

use ecs_runtime::prelude::*;

/// Both ends of a perfect network.
struct Wire {
    replicator: Replicator,
    replica: Replica,
}

impl Wire {
    fn new(registry: &Registry) -> Self {
        Self { replicator: Replicator::new(registry), replica: Replica::new(registry) }
    }

    fn send(&mut self, world: &mut World) -> Vec<u8> {
        let packet = self.replicator.encode(world).unwrap();
        self.replicator.acknowledge(self.replica.receive(&packet).unwrap());
        packet
    }

    fn world(&self) -> &World {
        self.replica.world()
    }
}

#[track_caller]
fn assert_fails<T>(result: Result<T, NetError>, kind: NetErrorKind, words: &str) {
    let error = result.err().expect("it should fail");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

/// `packet` with a checksum that fits, as an attacker would send it.
fn resealed(mut packet: Vec<u8>) -> Vec<u8> {
    packet.truncate(packet.len() - 8);
    packet.extend(xxhash_rust::xxh3::xxh3_64(&packet).to_le_bytes());
    packet
}
