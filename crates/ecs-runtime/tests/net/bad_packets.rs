use crate::allocator::peak_bytes_during;
use crate::game::{self, Position, Score, Ship, Spark, registry};
use crate::{Wire, assert_fails, resealed};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// A whole packet, and one that builds on it with spawns, despawns and changes.
fn packets() -> [Vec<u8>; 2] {
    let (mut server, mut wire) = (game::runtime(), Wire::new(&registry()));
    server.tick().unwrap();
    [3, 1].map(|speed| {
        game::steer(server.world_mut(), &speed);
        (0..5).for_each(|_| server.tick().unwrap());
        wire.send(server.world_mut())
    })
}

#[test]
fn a_damaged_or_cut_packet_is_an_error_that_changes_nothing() {
    let ([first, second], mut replica) = (packets(), Replica::new(&registry()));
    replica.receive(&first).unwrap();
    let before = replica.fingerprint().unwrap();
    for place in 0..second.len() {
        let mut damaged = second.clone();
        damaged[place] ^= 1 << (place % 8);
        assert_fails(replica.receive(&damaged), NetErrorKind::Malformed, "checksum");
        assert_fails(replica.receive(&second[..place]), NetErrorKind::Malformed, "checksum");
    }
    assert_eq!(replica.fingerprint().unwrap(), before);
    replica.receive(&second).unwrap();
    assert_ne!(replica.fingerprint().unwrap(), before);
}

#[test]
fn a_forged_packet_gives_a_valid_world_or_changes_nothing_and_takes_little_memory() {
    let (registry, packets, mut rng) = (registry(), packets(), fastrand::Rng::with_seed(3));
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..4000 {
        let (mut replica, forged_one) = (Replica::new(&registry), rng.usize(..2));
        replica.set_max_entities(1000);
        packets[..forged_one].iter().for_each(|packet| _ = replica.receive(packet).unwrap());
        let (before, mut forged) = (replica.fingerprint().unwrap(), packets[forged_one].clone());
        for _ in 0..rng.u8(1..3) {
            let place = rng.usize(4..forged.len() - 8);
            match rng.u8(..4) {
                0 => forged[place] = rng.u8(..),
                1 => forged[place] = rng.u8(..8),
                2 => _ = forged.splice(place..=place, [0xFF, 0xFF, 0xFF, 0xFF, 0x0F]),
                _ => _ = forged.remove(place),
            }
        }
        let (forged, mut is_accepted) = (resealed(forged), false);
        assert!(peak_bytes_during(|| is_accepted = replica.receive(&forged).is_ok()) < 2 << 20);
        if is_accepted {
            let mut file = Vec::new();
            registry.save(replica.world(), Format::Binary, &mut file).unwrap();
            let mut loaded = registry.load(file.as_slice()).unwrap();
            assert_eq!(registry.fingerprint(&mut loaded).unwrap(), replica.fingerprint().unwrap());
            accepted += 1;
        } else {
            assert_eq!(replica.fingerprint().unwrap(), before);
            replica.receive(&packets[forged_one]).unwrap();
            refused += 1;
        }
    }
    assert!(accepted > 200 && refused > 200, "{accepted} and {refused}");
}

#[test]
fn what_is_over_a_limit_is_refused_before_memory_is_taken() {
    let mut world = World::new();
    world.spawn_batch((0..5000).map(|_| Spark(1)));
    let (packet, mut replica) = (Replicator::new(&registry()).encode(&mut world).unwrap(), Replica::new(&registry()));
    replica.set_max_bytes(packet.len() - 1);
    assert!(
        peak_bytes_during(|| assert_fails(replica.receive(&packet), NetErrorKind::TooLarge, "set_max_bytes")) < 1000
    );
    replica.set_max_bytes(packet.len()).set_max_entities(4999);
    assert_fails(replica.receive(&packet), NetErrorKind::TooLarge, "5000 entity slots, and the limit is 4999");
    replica.set_max_entities(5000).receive(&packet).unwrap();
}

#[test]
fn another_registry_is_refused_with_the_reason() {
    #[derive(Component, Serialize, Deserialize)]
    struct Other(u64);
    #[derive(Component, Serialize, Deserialize)]
    #[component(sparse)]
    struct SparseSpark(u8);

    let cases: [(fn(&mut Registry) -> &mut Registry, _); 7] = [
        (|it| it, "the component `spark` is registered by the server alone"),
        (|it| it.component::<Spark>("spark").component::<Other>("mod"), "`mod` is registered by the client alone"),
        (|it| it.component::<Spark>("spark").version(2), "`spark` has version 1 at the server, and 2 at the client"),
        (|it| it.component::<Spark>("spark").skip::<Score>(), "the resource `score` is skipped by the client alone"),
        (|it| it.component::<SparseSpark>("spark"), "`spark` is sparse, indexed or a relation on one side alone"),
        (|it| it.component::<Other>("spark"), "spark"),
        (|it| it.component::<Spark>("ember").renamed_from("spark"), "`spark` is registered by the server alone"),
    ];
    for (finish, reason) in cases {
        let mut other = Registry::new();
        other.component::<Position>("position").component::<Ship>("ship").resource::<Score>("score");
        let mut replica = Replica::new(finish(&mut other));
        assert_fails(replica.receive(&packets()[0]), NetErrorKind::Incompatible, reason);
        assert!(replica.world().is_empty());
    }
}

#[test]
fn another_release_is_refused_with_both_numbers() {
    let [mut packet, _] = packets();
    let version = env!("CARGO_PKG_VERSION");
    let place = packet.windows(version.len()).position(|bytes| bytes == version.as_bytes()).unwrap();
    packet[place] = b'9';
    let reason = format!("the server has release 9{}", &version[1..]);
    assert_fails(Replica::new(&registry()).receive(&resealed(packet)), NetErrorKind::Incompatible, &reason);
}

#[test]
fn the_packets_and_acks_of_another_connection_do_no_harm() {
    let (mut ours, mut theirs) = (Wire::new(&registry()), Wire::new(&registry()));
    let (mut world, mut other) = (World::new(), World::new());
    other.spawn(Spark(1));
    let first = ours.replicator.encode(&mut world).unwrap();
    let foreign_ack = theirs.replica.receive(&theirs.replicator.encode(&mut other).unwrap()).unwrap();
    ours.replicator.acknowledge(foreign_ack);
    assert!(!ours.replicator.is_acknowledged());

    ours.replica.receive(&first).unwrap();
    theirs.replicator.acknowledge(foreign_ack);
    assert_fails(ours.replica.receive(&theirs.send(&mut other)), NetErrorKind::WrongBase, "a new `Replicator`");
}
