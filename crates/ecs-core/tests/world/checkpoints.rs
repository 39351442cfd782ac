//! `checkpoint`, `rewind` and `snapshot_at`. The model test of `ecs-runtime` tries them with every operation.

use crate::allocator::live_bytes;
use crate::fixtures::*;
use crate::ledger::{Fault, Tracked, alive, clones_during};
use ecs_core::*;
use std::collections::VecDeque;
use std::sync::{Arc, Barrier, Mutex};

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(sparse)]
struct Burning(u32);

#[derive(Component, Debug, PartialEq)]
#[component(sparse)]
struct SparseUnique(u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(align(256))]
struct Aligned(u32);

#[derive(Component, Clone)]
#[component(clone)]
struct Quad<const N: usize>([u32; 4]);

fn values(world: &World) -> Vec<(Entity, u32, Option<u32>)> {
    world.query::<(Entity, &A, Option<&Burning>)>().iter().map(|(it, a, b)| (it, a.0, b.map(|b| b.0))).collect()
}

#[test]
fn a_rewind_can_be_repeated_and_keeps_the_earlier_checkpoints() {
    let mut world = World::new();
    let ships = world.spawn_batch((0..MANY).map(|value| (A(value), Marker, Aligned(value), Team(value % 3))));
    world.insert_resource(Score(1));
    let (start, first) = (contents(&world), world.checkpoint().unwrap());
    world.despawn(ships[0]).unwrap();
    world.resource_mut::<Score>().0 = 2;
    let (middle, second) = (contents(&world), world.checkpoint().unwrap());

    for round in 0..3 {
        world.get_mut::<Aligned>(ships[5_000 + round]).unwrap().0 = 0;
        world.insert(ships[1], (B(1), Team(9))).unwrap();
        world.spawn_batch((0..MANY).map(A));
        world.rewind(&second).unwrap();
        assert_eq!((contents(&world), world.resource()), (middle.clone(), &Score(2)));
    }
    world.clear();
    world.shrink_to_fit();
    assert_eq!(contents(&world.snapshot_at(&first).unwrap()), start);
    assert!(world.is_empty());
    world.rewind(&first).unwrap();
    assert_eq!((contents(&world), world.resource()), (start, &Score(1)));
    assert_consistent(&world);
}

#[test]
fn a_lost_or_foreign_checkpoint_is_an_error_that_changes_nothing() {
    let mut world = World::new();
    let ship = world.spawn(A(1));
    let (snapshot, first, second) =
        (world.snapshot().unwrap(), world.checkpoint().unwrap(), world.checkpoint().unwrap());
    let refuses = |world: &mut World, checkpoint: &Checkpoint| {
        world.insert(ship, A(7)).unwrap();
        assert_eq!(world.snapshot_at(checkpoint).err(), Some(WorldError::LostCheckpoint));
        assert_names(world.rewind(checkpoint).unwrap_err(), &["checkpoint", "lost", "another world"]);
        assert_eq!(world.get(ship), Some(&A(7)));
    };
    refuses(&mut world.fork().unwrap(), &first);
    world.rewind(&first).unwrap();
    refuses(&mut world, &second);
    world.restore(&snapshot);
    refuses(&mut world, &first);
    let _new = world.checkpoint().unwrap();
    refuses(&mut world, &first);
}

#[test]
fn values_that_cannot_be_cloned_stop_a_checkpoint_but_not_a_rewind() {
    let mut world = World::new();
    let ships = world.spawn_batch((0..3).map(A));
    world.insert(ships[2], SparseUnique(0)).unwrap();
    world.remove::<SparseUnique>(ships[2]).unwrap();
    let (before, checkpoint) = (contents(&world), world.checkpoint().unwrap());
    for add in [
        |world: &mut World, ship| world.insert(ship, Unique(1)),
        |world: &mut World, ship| world.insert(ship, SparseUnique(1)),
    ] {
        add(&mut world, ships[0]).unwrap();
        assert!(matches!(world.checkpoint(), Err(WorldError::NotCloneable { name }) if name.contains("Unique")));
        world.query_mut::<(Option<&mut Unique>, Option<&mut SparseUnique>)>().into_iter().for_each(drop);
        assert_eq!(contents(&world.snapshot_at(&checkpoint).unwrap()), before);
        world.rewind(&checkpoint).unwrap();
        assert_eq!(contents(&world), before);
    }
}

#[test]
fn only_written_rows_are_cloned_and_dropping_the_checkpoint_drops_the_clones() {
    let mut world = World::new();
    let ships = world.spawn_batch((0..MANY).map(Tracked::new));
    let checkpoint = world.checkpoint().unwrap();
    let clones = clones_during(|| {
        [0, 5_000, 0, 8_000].into_iter().for_each(|at| world.get_mut::<Tracked>(ships[at]).unwrap().set(1));
        // The last row fills the hole.
        world.despawn(ships[100]).unwrap();
    });
    assert_eq!((clones, alive()), (5, MANY as usize + 4));
    assert_eq!(clones_during(|| world.rewind(&checkpoint).unwrap()), 0);
    assert_eq!(alive(), MANY as usize);

    world.get_mut::<Tracked>(ships[3]).unwrap().set(1);
    drop(checkpoint);
    assert_eq!(alive(), MANY as usize);
    assert_eq!(clones_during(|| world.query_mut::<&mut Tracked>().into_iter().for_each(|it| it.set(2))), 0);
}

#[test]
fn a_filtered_loop_clones_only_the_rows_that_it_visits() {
    fn check<F: QueryFilter>(select: fn(&mut World, Entity)) {
        let (mut world, mut query) = (World::new(), QueryState::<&mut Tracked, F>::new());
        let ships = world.spawn_batch((0..MANY).map(|_| (A(0), Tracked::new(0))));
        query.query(&mut world);
        let rows = [3, 4, 5, 63, 64, 100, 5_000, MANY as usize - 1];
        rows.iter().for_each(|&row| select(&mut world, ships[row]));
        let written = |world: &World| Vec::from_iter(world.query::<&Tracked>().iter().map(Tracked::get));

        let checkpoint = world.checkpoint().unwrap();
        let clones = clones_during(|| {
            for value in query.query(&mut world) {
                value.set(1);
            }
        });
        assert_eq!(clones, rows.len());
        assert_eq!(written(&world), Vec::from_iter((0..ships.len()).map(|row| u32::from(rows.contains(&row)))));
        world.rewind(&checkpoint).unwrap();
        assert_eq!(written(&world), vec![0; ships.len()]);
    }
    check::<Changed<A>>(|world, ship| world.get_mut::<A>(ship).unwrap().0 = 1);
    check::<With<Burning>>(|world, ship| world.insert(ship, Burning(1)).unwrap());
}

#[test]
fn checkpoints_that_come_and_go_after_a_kept_one_leave_one_value_for_each_row() {
    let mut world = World::new();
    let ships = world.spawn_batch((0..10).map(Tracked::new));
    let first = world.checkpoint().unwrap();
    let mut bytes = Vec::with_capacity(1_000);
    for round in 0..1_000 {
        let passing = world.checkpoint().unwrap();
        world.get_mut::<Tracked>(ships[round % 3]).unwrap().set(99);
        drop(passing);
        bytes.push(live_bytes());
    }
    assert_eq!((alive(), bytes[999]), (14, bytes[99]));
    world.rewind(&first).unwrap();
    assert!(world.query::<&Tracked>().iter().map(Tracked::get).eq(0..10));
}

#[test]
fn six_hundred_checkpoints_of_scattered_writes_hold_under_three_worlds() {
    let (empty, mut world, mut rng) = (live_bytes(), World::new(), fastrand::Rng::with_seed(1));
    let count =
        world.spawn_batch((0..200_000).map(|_| (Quad::<0>([0; 4]), Quad::<1>([0; 4]), Quad::<2>([0; 4])))).len();
    let one_world = live_bytes() - empty;
    let checkpoints = Vec::from_iter((0..600).map(|_| {
        for _ in 0..count / 1_000 {
            let mut rows = world.query_mut::<(&mut Quad<0>, &mut Quad<1>, &mut Quad<2>)>();
            let (a, b, c) = rows.get_mut(id(rng.u32(..count as u32), 1)).unwrap();
            [&mut a.0, &mut b.0, &mut c.0].into_iter().for_each(|quad| quad[0] += 1);
        }
        world.checkpoint().unwrap()
    }));
    let held = (live_bytes() - empty) as f64 / one_world as f64;
    assert!(held < 2.5, "{held} worlds");
    drop(checkpoints);
    assert!(live_bytes() - empty < one_world + one_world / 20);
}

/// Pages with many scattered writes are saved whole, which the model test's small tables seldom reach.
#[test]
fn rewinds_equal_restores_whether_rows_are_written_thinly_thickly_or_all() {
    for seed in 0..4 {
        let (mut rng, mut world) = (fastrand::Rng::with_seed(seed), World::new());
        let mut reader = (seed % 2 == 0).then(QueryState::<Entity, Changed<A>>::new);
        world.spawn_batch((0..MANY).map(A));
        let mut kept = VecDeque::new();
        for tick in 0..60 {
            kept.push_back((world.checkpoint().unwrap(), values(&world), raw::upcoming_ids(&world).next()));
            let (ships, writes) = (rows(&world), [3, 700, 700, 700][tick / 6 % 4]);
            for _ in 0..writes {
                let ship = ships[rng.usize(..ships.len())];
                match rng.u32(..400) {
                    0 => _ = world.despawn(ship),
                    1 => _ = world.spawn(A(0)),
                    2..10 => _ = world.insert(ship, Burning(rng.u32(..))),
                    10 if rng.u8(..8) == 0 => world.query_mut::<Mut<A>>().into_iter().for_each(|mut it| it.0 ^= 1),
                    _ => world.get_mut::<A>(ship).into_iter().for_each(|it| it.0 = rng.u32(..)),
                }
            }
            reader.iter_mut().for_each(|reader| _ = reader.query(&mut world).count());
            let place = rng.usize(..kept.len());
            match rng.u8(..6) {
                0 => drop(kept.remove(place)),
                1 => assert_eq!(values(&world.snapshot_at(&kept[place].0).unwrap()), kept[place].1),
                2 => {
                    kept.truncate(place + 1);
                    world.rewind(&kept[place].0).unwrap();
                    assert_eq!((&values(&world), raw::upcoming_ids(&world).next()), (&kept[place].1, kept[place].2));
                }
                _ => {}
            }
        }
    }
}

#[test]
fn a_panic_in_clone_or_drop_loses_neither_values_nor_the_checkpoint() {
    for fault in [Fault::Clone, Fault::Drop] {
        for calls in 0.. {
            let mut world = World::new();
            let ships = world.spawn_batch((0..4).map(Tracked::new));
            let checkpoint = world.checkpoint().unwrap();
            let has_struck = fault.strikes_after(calls, || {
                world.despawn(ships[0]).unwrap();
                world.query_mut::<&mut Tracked>().into_iter().for_each(|it| it.set(9));
                let _shares_pages = world.snapshot().unwrap();
                drop(world.snapshot_at(&checkpoint));
                world.rewind(&checkpoint).unwrap();
            });
            world.rewind(&checkpoint).unwrap();
            assert!(world.query::<&Tracked>().iter().map(Tracked::get).eq(0..4));
            drop(world);
            assert_eq!(alive(), 0, "{fault:?} after {calls} calls");
            if !has_struck {
                break;
            }
        }
    }
}

#[test]
fn another_thread_may_drop_checkpoints_while_the_world_is_written() {
    let mut world = World::new();
    let ships = world.spawn_batch((0..500).map(|value| (A(value), Name::from("ship"))));
    let (sender, receiver) = std::sync::mpsc::channel::<Checkpoint>();
    let dropper = std::thread::spawn(move || receiver.into_iter().for_each(drop));
    for round in 0..300 {
        sender.send(world.checkpoint().unwrap()).unwrap();
        let kept = (round % 2 == 0).then(|| (world.checkpoint().unwrap(), values(&world)));
        for &ship in ships.iter().skip(round % 7).step_by(7) {
            world.get_mut::<A>(ship).unwrap().0 += 1;
            world.insert(ship, Name::from("boat")).unwrap();
        }
        if let Some((checkpoint, expected)) = kept {
            world.rewind(&checkpoint).unwrap();
            assert_eq!(values(&world), expected);
        }
    }
    drop(sender);
    dropper.join().unwrap();
}

#[test]
fn a_checkpoint_that_is_taken_while_the_last_one_is_dropped_is_whole() {
    /// Its `drop` waits twice.
    #[derive(Resource, Clone)]
    struct Pause(Arc<Barrier>);
    impl Drop for Pause {
        fn drop(&mut self) {
            (0..2).for_each(|_| _ = self.0.wait());
        }
    }
    let (mut world, barrier) = (World::new(), Arc::new(Barrier::new(2)));
    let ships = world.spawn_batch((0..3).map(A));
    let old = world.checkpoint().unwrap();
    world.insert_resource(Pause(barrier.clone()));
    let (last, kept) = (world.checkpoint().unwrap(), world.remove_resource::<Pause>());
    drop(old);
    world.despawn(ships[2]).unwrap();

    let dropper = std::thread::spawn(move || drop((last, kept)));
    barrier.wait();
    let (before, new) = (contents(&world), world.checkpoint().unwrap());
    (0..3).for_each(|_| _ = barrier.wait());
    dropper.join().unwrap();
    world.spawn(A(9));
    world.despawn(ships[0]).unwrap();
    world.rewind(&new).unwrap();
    assert_eq!(contents(&world), before);
}

#[test]
fn a_clone_may_drop_a_checkpoint() {
    #[derive(Component)]
    struct Drops(Arc<Mutex<Vec<Checkpoint>>>, u32);
    impl Clone for Drops {
        fn clone(&self) -> Self {
            drop(self.0.lock().unwrap().pop());
            Self(self.0.clone(), self.1)
        }
    }
    let (mut world, doomed) = (World::new(), Arc::<Mutex<Vec<Checkpoint>>>::default());
    let ship = world.spawn(Drops(doomed.clone(), 1));
    let mut checkpoints = Vec::from_iter((0..4).map(|_| world.checkpoint().unwrap()));
    let last = checkpoints.pop().unwrap();
    world.get_mut::<Drops>(ship).unwrap().1 = 2;
    let _shares_pages = world.snapshot().unwrap();
    *doomed.lock().unwrap() = checkpoints;
    assert_eq!(world.snapshot_at(&last).unwrap().get::<Drops>(ship).unwrap().1, 1);
    world.rewind(&last).unwrap();
    assert_eq!((world.get::<Drops>(ship).unwrap().1, doomed.lock().unwrap().len()), (1, 0));

    doomed.lock().unwrap().push(last);
    world.get_mut::<Drops>(ship).unwrap().1 = 3;
    assert_eq!((world.get::<Drops>(ship).unwrap().1, doomed.lock().unwrap().len()), (3, 0));
}

#[test]
fn a_bulk_change_after_a_checkpoint_is_all_or_nothing() {
    for calls in 0.. {
        let mut world = World::new();
        let ships = [world.spawn((Tracked::new(0), A(0))), world.spawn((Tracked::new(1), B(0)))];
        let checkpoint = world.checkpoint().unwrap();
        let has_struck = Fault::Clone.strikes_after(calls, || _ = world.remove_all::<With<Tracked>, (A, B)>());
        assert_eq!([world.has::<A>(ships[0]), world.has::<B>(ships[1])], [has_struck; 2]);
        world.rewind(&checkpoint).unwrap();
        assert!(world.has::<A>(ships[0]) && world.has::<B>(ships[1]));
        if !has_struck {
            break;
        }
    }
}
