//! Parallel loops over a query.

use crate::support::*;
use ecs_runtime::prelude::*;
use rayon::prelude::*;

/// Rows in three tables, of which one is empty.
fn scattered(count: u32) -> World {
    let mut world = World::new();
    world.spawn_batch((0..count / 3).map(|value| (A(value), B(0))));
    let gone = world.spawn((A(0), C(0)));
    world.despawn(gone).unwrap();
    world.spawn_batch((count / 3..count).map(A));
    world
}

#[test]
fn each_row_is_visited_once_at_any_size_on_any_number_of_threads() {
    for threads in [1, 2, 5] {
        for count in [0, 1, 2, 100, MANY] {
            let mut world = scattered(count);
            let before = world.snapshot().unwrap();
            on_threads(threads, || {
                world.query_mut::<&mut A>().par_for_each(|a| a.0 += 1);
                world.query_mut::<Mut<A>>().par_iter_mut().for_each(|mut a| a.0 *= 2);
                let collected: Vec<u32> = world.query::<&A>().par_iter().map(|a| a.0).collect();
                assert!(collected.into_iter().eq((0..count).map(|value| (value + 1) * 2)), "{count} on {threads}");
            });
            assert!(values(&before).into_iter().eq(0..count));
        }
    }
}

#[test]
fn a_loop_is_split_inside_a_chunk() {
    let world = scattered(1000);
    let pieces =
        on_threads(2, || world.query::<&A>().filter::<Without<B>>().par_iter().fold(|| (), |(), _| ()).count());
    assert!(pieces > 1);
}

#[test]
fn a_loop_honours_change_filters_and_marks_only_what_it_writes() {
    on_every_executor(|executor| {
        let (mut world, entities) = numbered(MANY);
        let write = |mut rows: Query<Mut<A>>| {
            rows.par_for_each(|mut a| {
                if a.0.is_multiple_of(7) {
                    a.set_changed();
                }
            });
        };
        let (log, read) = logging(|log| move |rows: Query<Entity, Changed<A>>| rows.par_for_each(|row| log.push(row)));
        let mut schedule = schedule(executor, (write, read));
        schedule.run(&mut world).unwrap();
        assert_eq!(log.take().len(), entities.len());
        schedule.run(&mut world).unwrap();
        let mut changed = log.take();
        changed.sort_by_key(|entity| entity.index());
        assert!(changed.iter().eq(entities.iter().step_by(7)));
    });
}

#[test]
fn loops_nest_inside_split_systems_without_deadlock() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(40);
        world.spawn_batch([B(1); 50]);
        let sum = each(|a: &mut A, all: Query<&B>, mut commands: Commands| {
            a.0 += all.par_iter().map(|b| b.0).sum::<u32>();
            commands.spawn(C(a.0));
        });
        schedule(executor, (sum, |all: Query<&B>| all.par_for_each(|_| {}))).run(&mut world).unwrap();
        assert!(world.query::<&C>().iter().map(|c| c.0).eq(50..90));
    });
}

#[test]
fn an_early_exit_marks_every_row_on_any_number_of_threads() {
    for threads in [1, 2, 5] {
        let (mut world, mut changed) = (scattered(MANY), QueryState::<Entity, Changed<A>>::new());
        changed.query(&mut world);
        on_threads(threads, || assert!(world.query_mut::<&mut A>().par_iter_mut().find_first(|a| a.0 == 5).is_some()));
        assert_eq!(changed.query(&mut world).count(), MANY as usize);
    }
}
