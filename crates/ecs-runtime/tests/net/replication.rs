use crate::allocator::live_bytes;
use crate::game::{self, Position, Score, Spark, registry};
use crate::{Wire, assert_fails};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn at(x: usize) -> Position {
    Position { x: x as f32, y: 0.25 }
}

#[test]
fn a_replica_has_the_newest_packets_world_on_a_bad_network() {
    let (registry, mut server, mut rng) = (registry(), game::runtime(), fastrand::Rng::with_seed(1));
    let Wire { mut replicator, mut replica } = Wire::new(&registry);
    let (mut fingerprints, mut packets, mut acks, mut newest) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for tick in 0..600 {
        game::steer(server.world_mut(), &game::input(tick));
        server.tick().unwrap();
        packets.push(replicator.encode(server.world_mut()).unwrap());
        fingerprints.push(registry.fingerprint(server.world_mut()).unwrap());
        for _ in 0..rng.u8(..3) {
            let number = rng.usize(packets.len().saturating_sub(12)..packets.len());
            acks.push(replica.receive(&packets[number]).unwrap());
            newest = number.max(newest);
            assert_eq!(replica.fingerprint().unwrap(), fingerprints[newest], "packet {number} in tick {tick}");
            replicator.acknowledge(acks[rng.usize(acks.len().saturating_sub(8)..acks.len())]);
        }
    }
    assert!(newest > 580 && replica.world().resource::<Score>().0 > 1000);
}

#[test]
fn a_packet_is_little_more_than_the_changed_values() {
    let (mut world, mut wire, mut rng) = (World::new(), Wire::new(&registry()), fastrand::Rng::with_seed(2));
    let entities = world.spawn_batch((0..100_000).map(|number| (at(number), Spark(1))));
    wire.send(&mut world);
    for entity in rng.choose_multiple(entities.iter(), 1000) {
        world.get_mut::<Position>(*entity).unwrap().y = rng.f32();
    }
    assert!((8000..=8000 * 13 / 10 + 3000).contains(&wire.send(&mut world).len()));

    world.query_mut::<&mut Position>().into_iter().for_each(|position| position.x += 0.0);
    assert!(wire.send(&mut world).len() < 40, "writing the same values is no change");

    entities[..10].iter().for_each(|&entity| world.despawn(entity).unwrap());
    world.spawn_batch((0..5).map(|number| (at(number), ChildOf(entities[50_000]))));
    assert!(wire.send(&mut world).len() < 400);
    assert_eq!(wire.replica.fingerprint().unwrap(), registry().fingerprint(&mut world).unwrap());
}

#[test]
fn one_more_child_resends_none_of_its_siblings() {
    let (mut world, mut wire) = (World::new(), Wire::new(&registry()));
    let parent = world.spawn(children((0..5000).map(at)));
    wire.send(&mut world);
    let siblings = Vec::from_iter(world.children(parent));
    world.despawn(siblings[70]).unwrap();
    world.insert(siblings[0], ChildOf(parent)).unwrap();
    world.spawn((at(1), ChildOf(parent)));
    assert!(wire.send(&mut world).len() < 150);
    assert!(wire.world().children(parent).eq(world.children(parent)));
}

#[test]
fn the_work_follows_the_changes_and_is_shared_by_clients() {
    static SERIALIZED: AtomicUsize = AtomicUsize::new(0);
    #[derive(Component, Deserialize)]
    struct Counted(u32);
    impl Serialize for Counted {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            SERIALIZED.fetch_add(1, Relaxed);
            serializer.serialize_newtype_struct("Counted", &self.0)
        }
    }

    let work = |entities: u32, clients: usize| {
        let (mut world, mut registry) = (World::new(), Registry::new());
        let entities = world.spawn_batch((0..entities).map(Counted));
        registry.component::<Counted>("counted");
        let mut wire = Wire::new(&registry);
        let mut others = Vec::from_iter((1..clients).map(|_| Replicator::new(&registry)));
        let ack = wire.replica.receive(&wire.replicator.encode(&mut world).unwrap()).unwrap();
        wire.replicator.acknowledge(ack);
        for other in &mut others {
            other.encode(&mut world).unwrap();
            other.acknowledge(ack);
        }
        entities.iter().step_by(100).take(20).for_each(|&entity| world.get_mut::<Counted>(entity).unwrap().0 += 1);
        SERIALIZED.store(0, Relaxed);
        others
            .iter_mut()
            .chain([&mut wire.replicator])
            .for_each(|it| assert!(it.encode(&mut world).unwrap().len() < 200));
        SERIALIZED.load(Relaxed)
    };
    assert!((20..1000).contains(&work(2000, 1)));
    assert_eq!([work(20_000, 1), work(2000, 64)], [work(2000, 1); 2]);
}

#[test]
fn a_silent_client_takes_bounded_memory_and_then_gets_the_whole_world() {
    let (registry, mut world) = (registry(), World::new());
    let (entities, mut wire) = (world.spawn_batch((0..200).map(at)), Wire::new(&registry));
    wire.send(&mut world);
    let mut tick = 0;
    let mut go_on = |ticks| {
        let packets = (0..ticks).map(|_| {
            tick += 1;
            world.insert(entities[tick % 2], at(tick)).unwrap();
            wire.replicator.encode(&mut world).unwrap()
        });
        packets.reduce(|_, later| later).unwrap()
    };
    assert_fails(Replica::new(&registry).receive(&go_on(256)), NetErrorKind::WrongBase, "builds on one");
    assert!(Replica::new(&registry).receive(&go_on(1)).is_ok());
    let before = live_bytes();
    drop(go_on(1500));
    assert!(live_bytes() - before < 1000, "{} more bytes", live_bytes() - before);

    assert!(wire.send(&mut world).len() > 1600 && wire.send(&mut world).len() < 40);
    assert_eq!(wire.replica.fingerprint().unwrap(), registry.fingerprint(&mut world).unwrap());
}

#[test]
fn the_last_replicator_frees_what_they_shared() {
    let (registry, mut world) = (registry(), World::new());
    world.spawn_batch((0..10_000).map(at));
    registry.fingerprint(&mut world).unwrap();
    let before = live_bytes();
    Replicator::new(&registry).encode(&mut world).unwrap();
    assert!(live_bytes() - before < 4000, "{} bytes stay", live_bytes() - before);
}

#[test]
fn a_rewind_a_load_and_another_world_are_changes_like_any_other() {
    let (registry, mut server, mut file) = (registry(), game::runtime(), Vec::new());
    server.world_mut().spawn_batch((0..1000).map(at));
    let mut wire = Wire::new(&registry);
    let mut send = |world: &mut World| {
        let len = wire.send(world).len();
        assert_eq!(wire.replica.fingerprint().unwrap(), registry.fingerprint(world).unwrap());
        len
    };
    server.tick().unwrap();
    server.save(&registry, Format::Json, &mut file).unwrap();
    let checkpoint = server.world_mut().checkpoint().unwrap();
    send(server.world_mut());
    for goes_back_by_loading in [false, true] {
        game::steer(server.world_mut(), &3);
        (0..9).for_each(|_| server.tick().unwrap());
        send(server.world_mut());
        match goes_back_by_loading {
            true => server.load(&registry, file.as_slice()).unwrap(),
            false => server.world_mut().rewind(&checkpoint).unwrap(),
        }
        assert!(send(server.world_mut()) < 200);
    }
    send(&mut World::new());
    assert!(send(server.world_mut()) > 8000);
}

#[test]
fn what_the_server_skips_stays_there_and_keeps_the_order_of_rows() {
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Brain(String);
    let (mut knowing, mut skipping, mut world) = (registry(), registry(), World::new());
    knowing.component::<Brain>("brain");
    skipping.component::<Brain>("brain").skip::<Brain>();
    let entities = world.spawn_batch((0..2000).map(at));
    entities.iter().step_by(2).for_each(|&entity| world.insert(entity, Brain("plans".into())).unwrap());

    for client in [registry(), knowing, skipping.clone()] {
        let mut wire = Wire { replicator: Replicator::new(&skipping), replica: Replica::new(&client) };
        wire.send(&mut world);
        world.spawn(at(7));
        assert!(wire.send(&mut world).len() < 100);
        assert_eq!(wire.replica.fingerprint().unwrap(), skipping.fingerprint(&mut world).unwrap());
        assert_eq!(wire.world().query::<&Brain>().count(), 0);
    }
}

#[test]
fn what_cannot_be_sent_is_an_error_and_the_next_packet_is_right() {
    #[derive(Component)]
    struct Stray;
    let (mut world, mut wire) = (World::new(), Wire::new(&registry()));
    let ship = world.spawn(at(1));
    wire.send(&mut world);
    world.insert(ship, (Stray, at(2))).unwrap();
    assert_fails(wire.replicator.encode(&mut world), NetErrorKind::World, "Stray` of entity 0v1 is not registered");
    world.remove::<Stray>(ship).unwrap();
    wire.send(&mut world);
    assert_eq!(wire.replica.fingerprint().unwrap(), registry().fingerprint(&mut world).unwrap());
}

#[test]
fn a_copy_shows_its_readers_what_differed() {
    let (mut server, mut wire, mut client) = (World::new(), Wire::new(&registry()), Runtime::new());
    #[derive(Resource, Default)]
    #[resource(transient)]
    struct Moved(Vec<Entity>);
    client.init_resource::<Moved>().on_frame(|moved: Query<Entity, Changed<Position>>, mut seen: ResMut<Moved>| {
        seen.0 = moved.iter().collect();
    });
    let entities = server.spawn_batch((0..3).map(at));
    let mut show = |server: &mut World| {
        wire.send(server);
        wire.replica.copy_to(client.world_mut()).unwrap();
        client.present(std::time::Duration::ZERO).unwrap();
        client.world().resource::<Moved>().0.clone()
    };
    assert_eq!(show(&mut server), entities);
    server.insert(entities[1], at(9)).unwrap();
    assert_eq!(show(&mut server), [entities[1]]);
}

#[test]
fn both_ends_can_move_to_other_threads() {
    fn is_send<T: Send + Sync>() {}
    is_send::<(Replicator, Replica, Ack, NetError, Desync, CheckError)>();
}

#[test]
fn a_sparse_value_that_has_changed_rows_is_removed() {
    #[derive(Component, Clone, serde::Serialize, serde::Deserialize)]
    #[component(sparse)]
    struct Burning(u8);

    let (mut world, mut wire) = (World::new(), Wire::new(Registry::new().component::<Burning>("burning")));
    let entities = world.spawn_batch([(); 40]);
    world.insert(entities[39], Burning(1)).unwrap();
    wire.send(&mut world);
    world.despawn(entities[0]).unwrap();
    wire.send(&mut world);
    world.remove::<Burning>(entities[39]).unwrap();
    wire.send(&mut world);
    assert!(!wire.world().has::<Burning>(entities[39]));
}
