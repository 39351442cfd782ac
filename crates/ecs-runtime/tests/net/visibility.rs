use crate::Wire;
use crate::game::{Position, Spark};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[derive(Component, Clone, Serialize, Deserialize)]
struct Cloaked;
#[derive(Component, Clone, Serialize, Deserialize)]
struct Secret([u8; 16]);
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(relation)]
struct Targets(Entity);
#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
struct Whisper(String);

fn registry() -> Registry {
    let mut registry = crate::game::registry();
    registry.component::<Cloaked>("cloaked").component::<Secret>("secret");
    registry.component::<Targets>("targets").component::<Whisper>("whisper");
    registry
}

/// One for each sort of rule.
fn wires() -> [Wire; 2] {
    let [mut by_world, mut by_components] = [(); 2].map(|()| Wire::new(&registry()));
    by_world.replicator.set_visible(|world, entity| world.get::<Cloaked>(entity).is_none());
    by_components.replicator.set_visible_by_components(|entity| !entity.contains::<Cloaked>());
    [by_world, by_components]
}

/// Two servers differ only in what hidden entities hold. So any byte of that would make their packets differ.
#[test]
fn no_byte_of_a_hidden_component_is_in_any_packet() {
    let packets = |secret: u8, mut wire: Wire| {
        let (mut world, mut packets) = (World::new(), Vec::new());
        let hidden = |more: u8| (Secret([secret ^ more; 16]), Whisper("x".repeat((secret + more).into())));
        let spy = world.spawn((Cloaked, hidden(0), child((hidden(1), child(hidden(2))))));
        let (guard, defector) = (world.spawn((Spark(1), Targets(spy))), world.spawn(Secret([200; 16])));
        let [decoy, _] = [(); 2].map(|()| world.spawn(()));
        let aims = |tick: u8| Targets(if (secret + tick).is_multiple_of(2) { guard } else { decoy });
        let stalker = world.spawn((Cloaked, aims(0)));
        let escorts = world.spawn_batch([Targets(guard), Targets(decoy), Targets(guard)]);
        world.link(guard, spy, Secret([secret; 16])).unwrap();
        for tick in 0..300 {
            // One server writes the same value again and again.
            world.insert(spy, Secret([secret.wrapping_mul(tick as u8); 16])).unwrap();
            if tick < 3 {
                world.insert(stalker, aims(tick as u8)).unwrap();
                world.insert(escorts[tick], Targets([decoy, guard, decoy][tick])).unwrap();
            } else if tick == 5 {
                world.insert(defector, (Cloaked, hidden(3))).unwrap();
                world.spawn((hidden(4), ChildOf(defector)));
            }
            // The later ones are unacknowledged, and end in whole resends.
            packets.push(if tick < 10 { wire.send(&mut world) } else { wire.replicator.encode(&mut world).unwrap() });
        }
        assert_eq!(wire.world().len(), 6);
        packets
    };
    for (first, second) in wires().into_iter().zip(wires()) {
        let first = packets(0, first);
        assert!(first == packets(77, second));
        assert!(first[0].windows(16).any(|bytes| bytes == [200; 16]), "a visible secret would show");
    }
}

#[test]
fn an_entity_leaves_the_view_and_comes_back_with_its_id_its_family_and_its_relations() {
    for mut wire in wires() {
        let mut world = World::new();
        let ship = world.spawn((Spark(1), Whisper("old".into()), child((Spark(2), child(Spark(3)))), child(Spark(4))));
        let hunters = world.spawn_batch([Targets(ship), Targets(ship)]);
        world.insert(hunters[0], Targets(ship)).unwrap();
        let link = world.link(hunters[0], ship, Spark(5)).unwrap();
        wire.send(&mut world);
        assert_eq!(wire.world().len(), 7);

        world.insert(ship, Cloaked).unwrap();
        wire.send(&mut world);
        assert_eq!((wire.world().len(), wire.world().query::<&Targets>().count()), (2, 0));
        assert!(hunters.iter().all(|&hunter| wire.world().contains(hunter)) && !wire.world().contains(link));

        world.exchange::<(Cloaked, Whisper)>(ship, Position { x: 1.0, y: 2.0 }).unwrap();
        wire.send(&mut world);
        assert!(wire.world().find(&Targets(ship)).eq([hunters[1], hunters[0]]));
        assert_eq!(wire.replica.fingerprint().unwrap(), registry().fingerprint(&mut world).unwrap());
    }
}

#[test]
fn a_rule_by_components_is_asked_only_about_changes_and_a_team_asks_once() {
    let (registry, mut world, asked) = (registry(), World::new(), Arc::new(AtomicUsize::new(0)));
    let entities = world.spawn_batch((0..1000).map(|_| Spark(0)));
    let mut team = [(); 3].map(|()| Wire::new(&registry));
    let mut round = |team: &mut [Wire; 3], spark| {
        world.insert(entities[7], Spark(spark)).unwrap();
        team.iter_mut().for_each(|wire| _ = wire.send(&mut world));
        (asked.swap(0, Relaxed), team.each_ref().map(|wire| wire.world().len()))
    };
    let share = |[leader, others @ ..]: &mut [Wire; 3]| {
        others.iter_mut().for_each(|other| _ = other.replicator.share_visibility(&leader.replicator));
    };

    let count = asked.clone();
    team[0]
        .replicator
        .set_visible_by_components(move |it| count.fetch_add(1, Relaxed) < usize::MAX && it.get() != Some(&Spark(1)));
    share(&mut team);
    assert_eq!([round(&mut team, 0), round(&mut team, 1)], [(1000, [1000; 3]), (1, [999; 3])]);

    let (count, is_foggy) = (asked.clone(), Arc::new(AtomicBool::new(false)));
    let fog = is_foggy.clone();
    team[0].replicator.set_visible(move |_, _| count.fetch_add(1, Relaxed) < usize::MAX && !fog.load(Relaxed));
    assert_eq!(round(&mut team, 1).1, [1000, 999, 999], "a new rule is for one client");
    share(&mut team);
    round(&mut team, 1);
    is_foggy.store(true, Relaxed);
    assert_eq!(round(&mut team, 1), (1000, [0; 3]), "the world is the same, but the rule's answer is not");
}

#[test]
fn a_new_rule_sends_only_what_it_reveals() {
    let (mut world, [_, mut wire]) = (World::new(), wires());
    world.spawn_batch((0..1000).map(|_| Spark(0)));
    world.spawn(Cloaked);
    wire.send(&mut world);
    wire.replicator.set_visible_by_components(|_| true);
    assert!(wire.send(&mut world).len() < 100);
    assert_eq!(wire.replica.fingerprint().unwrap(), registry().fingerprint(&mut world).unwrap());
}

#[test]
fn a_rule_that_panics_reveals_nothing_and_breaks_nothing() {
    let (mut world, mut wire) = (World::new(), Wire::new(&registry()));
    wire.replicator.set_visible(|world, entity| world.get::<Spark>(entity).unwrap().0 == 0);
    let (seen, stray) = (world.spawn(Spark(0)), world.spawn(()));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| wire.send(&mut world))).is_err());
    world.insert(stray, Spark(1)).unwrap();
    wire.send(&mut world);
    assert!(wire.world().contains(seen) && wire.world().len() == 1);
}

#[test]
fn a_rule_is_refused_where_it_could_not_hide_children() {
    let mut replicator = Replicator::new(registry().skip::<ChildOf>());
    let result = replicator.set_visible(|_, _| true).encode(&mut World::new());
    crate::assert_fails(result, NetErrorKind::World, "can't skip `ChildOf`");
}
