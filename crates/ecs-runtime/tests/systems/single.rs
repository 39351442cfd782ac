//! `Single`.

use crate::support::*;
use ecs_runtime::prelude::*;

#[test]
fn a_system_runs_only_with_exactly_one_match() {
    let (log, optional) = logging(|log| move |a: Option<Single<&A>>| log.push(a.map(|a| a.0)));
    let mut schedule = serial((|mut a: Single<&mut A>| a.0 += 1, optional));
    let mut world = World::new();
    world.spawn((A(50), Disabled));
    for _ in 0..3 {
        schedule.run(&mut world).unwrap();
        world.spawn(A(0));
    }
    assert_eq!((values(&world), log.take()), (vec![1, 0, 0], vec![None, Some(1), None]));
}

#[test]
fn a_skipped_system_marks_nothing_and_keeps_what_it_has_not_seen() {
    let (mut world, entities) = numbered(1);
    let (changed, watch) = watcher::<Changed<A>>();
    let (seen, system) =
        logging(|log| move |_: Single<&mut A>, _: Single<&B>, added: Query<Entity, Added<C>>| log.extend(added));
    let mut schedule = serial((system, watch));
    schedule.run(&mut world).unwrap();
    let added = world.spawn(C(0));
    schedule.run(&mut world).unwrap();
    assert_eq!(changed.take(), entities);

    world.spawn(B(0));
    schedule.run(&mut world).unwrap();
    assert_eq!((seen.take(), changed.take()), (vec![added], entities));
}

#[test]
fn it_conflicts_as_its_query_does() {
    let result = run_once(&mut World::new(), |_: Single<&A>, _: Query<&mut A>| {});
    assert!(matches!(result, Err(ScheduleError::SelfConflict { .. })));
}
