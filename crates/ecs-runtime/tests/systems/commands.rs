//! Where commands apply, in which order, and the ids that they give out.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::collections::BTreeSet;

fn spawn(value: u32) -> Systems {
    (move |mut commands: Commands| commands.spawn(A(value))).named(format!("spawn{value}"))
}

/// A system that logs the values it can see. All of them conflict, so they log in plan order.
fn look(log: &Log<Vec<u32>>) -> Systems {
    let log = log.clone();
    (move |rows: Query<&mut A>| log.push(rows.iter().map(|a| a.0).collect())).into_systems()
}

/// Checks what each [`look`] saw, and lastly what the world holds after the run.
#[track_caller]
fn assert_seen<M, S: IntoSystems<M>>(expected: &[&[u32]], systems: impl Fn(&Log<Vec<u32>>) -> S + Sync) {
    on_every_executor(|executor| {
        let (log, mut world) = (Log::new(), World::new());
        schedule(executor, systems(&log)).run(&mut world).unwrap();
        log.push(values(&world));
        assert_eq!(log.take(), expected);
    });
}

#[test]
fn without_an_explicit_order_commands_apply_at_the_end_in_plan_order() {
    assert_seen(&[&[], &[1, 2, 3]], |log| (spawn(1), spawn(2), look(log), spawn(3)));
    assert_seen(&[&[2, 3, 1]], |_| (spawn(1).after("idle"), spawn(2), spawn(3), (|| {}).named("idle")));
}

#[test]
fn each_kind_of_explicit_order_applies_commands() {
    let expected: &[&[u32]] = &[&[1], &[1]];
    assert_seen(expected, |log| (spawn(1), look(log)).chain());
    assert_seen(expected, |log| (look(log).after("spawn1"), spawn(1)));
    assert_seen(expected, |log| (look(log).in_set("late"), spawn(1).before("late")));
    assert_seen(expected, |log| (|mut spawner: Spawner| _ = spawner.spawn(A(1)), look(log)).chain());
    assert_seen(expected, |log| (|mut set: ParamSet<(Commands,)>| set.p0().spawn(A(1)), look(log)).chain());
}

#[test]
fn all_earlier_commands_apply_together_and_no_later_ones() {
    assert_seen(&[&[], &[1, 2], &[1, 2], &[1, 2, 3]], |log| {
        (spawn(1), spawn(2), look(log), look(log).after("spawn1"), spawn(3), look(log))
    });
}

#[test]
fn an_order_after_a_system_without_commands_applies_nothing() {
    assert_seen(&[&[], &[1]], |log| (spawn(1), (|| {}, look(log)).chain()));
}

#[test]
fn an_order_after_commands_that_were_applied_applies_nothing() {
    assert_seen(&[&[1], &[1], &[1, 2]], |log| {
        (spawn(1), look(log).after("spawn1"), spawn(2), look(log).after("spawn1"))
    });
    assert_seen(&[&[1], &[1, 2]], |log| (spawn(1), |_: &mut World| {}, spawn(2), look(log).after("spawn1")));
}

#[test]
fn an_order_after_an_exclusive_system_applies_nothing() {
    assert_seen(&[&[], &[1]], |log| ((|_: &mut World| {}).named("alone"), spawn(1), look(log).after("alone")));
}

#[test]
fn an_exclusive_system_sees_all_earlier_commands() {
    assert_seen(&[&[1, 2], &[1, 2, 3]], |log| {
        let log = log.clone();
        (spawn(1), spawn(2), move |world: &mut World| log.push(values(world)), spawn(3))
    });
}

#[test]
fn commands_apply_at_the_same_places_when_systems_are_skipped() {
    assert_seen(&[&[1], &[1]], |log| (spawn(1), (spawn(2).run_if(|| false), look(log)).chain()));
    assert_seen(&[&[1], &[1]], |log| (spawn(1), (|_: &mut World| {}).run_if(|| false), look(log)));
}

#[test]
fn late_commands_for_a_despawned_entity_are_skipped() {
    on_every_executor(|executor| {
        let ((mut world, entities), counted) = (numbered(1), Counted::default());
        let (victim, mut value) = (entities[0], Some(counted.clone()));
        let despawn = move |mut commands: Commands| commands.despawn(victim);
        let late = move |mut commands: Commands| {
            commands.spawn(A(5));
            commands.insert(victim, value.take().unwrap());
            commands.spawn(A(6));
        };
        let mut schedule = schedule(executor, (despawn, despawn, late));
        schedule.run(&mut world).unwrap();
        assert_eq!((values(&world), counted.copies()), (vec![5, 6], 0));
    });
}

#[test]
fn every_kind_of_command_reaches_the_world() {
    let (mut world, entities) = numbered(3);
    let [first, second, third] = entities[..] else { unreachable!() };
    run_once(&mut world, move |mut commands: Commands| {
        commands.insert(first, B(1));
        commands.remove::<A>(second);
        commands.exchange::<A>(third, C(3));
        commands.insert_resource(Score(1));
        commands.queue(|world| world.resource_mut::<Score>().0 += world.query::<&A>().count() as u32);
    })
    .unwrap();
    assert_eq!((world.get(first), world.get(third)), (Some(&B(1)), Some(&C(3))));
    assert_eq!((values(&world), world.resource::<Score>()), (vec![0], &Score(2)));
}

#[test]
fn a_spawner_gives_ids_that_later_commands_can_use() {
    on_every_executor(|executor| {
        let (mut world, old) = numbered(4);
        old[..2].iter().for_each(|&entity| world.despawn(entity).unwrap());
        let (ids, family) = logging(|log| {
            move |mut spawner: Spawner| {
                let parent = spawner.spawn(B(0));
                let children = spawner.spawn_batch([ChildOf(parent); 3]);
                spawner.insert(parent, C(1));
                log.extend([parent].into_iter().chain(children));
            }
        });
        schedule(executor, (spawn(7), family, spawn(8))).run(&mut world).unwrap();
        let ids = ids.take();
        assert_eq!(world.get(ids[0]), Some(&C(1)));
        assert_eq!(world.descendants(ids[0]).collect::<Vec<_>>(), ids[1..]);
        assert_dense(&world, 8);
    });
}

/// No id is lost, and none is alive twice.
#[track_caller]
fn assert_dense(world: &World, count: u32) {
    let indexes: BTreeSet<u32> = world.query::<Entity>().iter().map(Entity::index).collect();
    assert_eq!(indexes, (0..count).collect());
    assert_eq!((world.len(), world.query::<Entity>().count()), (count as usize, count as usize));
}

#[test]
fn a_reserved_id_can_be_despawned_in_the_same_run() {
    let counted = Counted::default();
    let (ids, value) = (Log::new(), counted.clone());
    let (log, inbox) = (ids.clone(), ids.clone());
    let mut world = World::new();
    let own = |mut spawner: Spawner| {
        let entity = spawner.spawn(A(0));
        spawner.despawn(entity);
    };
    // Its queued command applies before the spawn that it undoes.
    let earlier = move |mut commands: Commands| {
        let inbox = inbox.clone();
        commands.queue(move |world| inbox.take().into_iter().for_each(|entity| world.despawn(entity).unwrap()));
    };
    run_once(&mut world, (earlier, own, move |mut spawner: Spawner| log.push(spawner.spawn(value.clone())))).unwrap();
    assert_eq!((world.len(), counted.copies()), (0, 0));
    world.spawn_batch((0..3).map(A));
    assert_dense(&world, 3);
}

#[test]
fn ids_reserved_before_a_panic_are_neither_lost_nor_given_out_again() {
    on_every_executor(|executor| {
        let (mut world, old) = numbered(2);
        world.despawn(old[0]).unwrap();
        let (ids, doomed) = logging(|log| {
            move |mut spawner: Spawner| {
                log.extend(spawner.spawn_batch([B(0); 3]));
                std::panic::resume_unwind(Box::new(()))
            }
        });
        panic_of(|| schedule(executor, (doomed, || {})).run(&mut world));
        assert_eq!(world.len(), 1);
        world.spawn_batch((0..5).map(A));
        assert_dense(&world, 6);
        assert!(ids.take().iter().all(|&entity| !world.contains(entity)));
    });
}

#[test]
fn hooks_run_as_a_systems_commands_apply() {
    let mut world = World::new();
    world.on_add::<A>(|_, entity, commands| commands.insert(entity, B(1)));
    let (log, with_b) = watcher::<With<B>>();
    let reserve = |mut spawner: Spawner| _ = spawner.spawn(A(2));
    run_once(&mut world, ((spawn(1), reserve), with_b).chain()).unwrap();
    assert_eq!(log.take().len(), 2);
}

#[test]
fn aligned_values_survive_a_systems_buffer() {
    #[derive(Component)]
    #[repr(align(4096))]
    struct Aligned(u32);

    let (mut world, _) = numbered(5);
    let attach = |entity: Entity, a: &A, mut commands: Commands| commands.insert(entity, Aligned(a.0));
    on_threads(2, || schedule(Executor::Parallel, each(attach)).run(&mut world)).unwrap();
    let found = world.query::<&Aligned>().iter().map(|value| (value.0, std::ptr::from_ref(value).is_aligned()));
    assert!(found.eq((0..5).map(|value| (value, true))));
}
