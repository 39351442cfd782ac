//! Any packet either changes nothing, or gives a world that is saved as it is and that later packets don't break.

#![no_main]

#[path = "../../crates/ecs-save/tests/saves/game.rs"]
mod game;

use ecs_runtime::prelude::*;
use std::sync::LazyLock;

static REGISTRY: LazyLock<Registry> = LazyLock::new(game::registry);

/// True packets, each of which builds on the one before.
static PACKETS: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    let (mut world, mut replicator, mut replica) = (World::new(), Replicator::new(&REGISTRY), Replica::new(&REGISTRY));
    let states = [game::world(), game::world_since_2(), game::world(), game::world_since_2()];
    states.map(|state| {
        world.restore(&state.unwrap().snapshot().unwrap());
        let packet = replicator.encode(&mut world).unwrap();
        replicator.acknowledge(replica.receive(&packet).unwrap());
        packet
    })
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The input picks a packet, and is laid over it. A false checksum would get no further than that.
    let [case, keeps_length, changes @ ..] = input else { return };
    let (earlier, [packet, ..]) = PACKETS.split_at(usize::from(*case) % PACKETS.len()) else { unreachable!() };
    let mut forged = packet[..packet.len() - 8].to_vec();
    forged.resize((5 + changes.len()).max(if keeps_length % 2 == 0 { forged.len() } else { 0 }), 0);
    forged[5..].iter_mut().zip(changes).for_each(|(byte, change)| *byte ^= change);
    forged.extend(xxhash_rust::xxh3::xxh3_64(&forged).to_le_bytes());

    let mut replica = Replica::new(&REGISTRY);
    replica.set_max_entities(10_000);
    earlier.iter().for_each(|packet| _ = replica.receive(packet).unwrap());
    let before = replica.fingerprint().unwrap();
    if replica.receive(&forged).is_err() {
        assert_eq!(replica.fingerprint().unwrap(), before);
        replica.receive(packet).unwrap();
    }
    // Its base is among the earlier packets, so it is applied to whatever the forged one has made.
    if let Some(mut again) = earlier.last().map(|_| packet[..packet.len() - 8].to_vec()) {
        again[4] += 1;
        again.extend(xxhash_rust::xxh3::xxh3_64(&again).to_le_bytes());
        _ = replica.receive(&again);
    }
    let mut file = Vec::new();
    REGISTRY.save(replica.world(), Format::Binary, &mut file).unwrap();
    let mut loaded = REGISTRY.load(file.as_slice()).unwrap();
    assert_eq!(replica.fingerprint().unwrap(), REGISTRY.fingerprint(&mut loaded).unwrap());
});
