//! What a system may take, and which combinations conflict with themselves.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::cell::Cell;

#[test]
fn a_system_takes_from_none_to_sixteen_parameters() {
    type R<'w> = Res<'w, Score>;
    #[allow(clippy::too_many_arguments)]
    #[rustfmt::skip]
    fn sixteen(a: R, b: R, c: R, d: R, e: R, f: R, g: R, h: R, i: R, j: R, k: R, l: R, m: R, n: R, o: R, mut sum: Query<&mut A>) {
        sum.single_mut().unwrap().0 = [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o].iter().map(|score| score.0).sum();
    }
    let (mut world, _) = numbered(1);
    world.insert_resource(Score(2));
    let (log, none) = logging(|log| move || log.push("ran"));
    run_once(&mut world, (none, sixteen)).unwrap();
    assert_eq!((log.take(), values(&world)), (vec!["ran"], vec![30]));
}

#[test]
fn a_system_need_not_be_sync() {
    let runs = Cell::new(0);
    let (log, count) = logging(|log| move || log.push(runs.replace(runs.get() + 1)));
    let (mut world, mut schedule) = (World::new(), serial(count));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), [0, 1, 2]);
}

#[test]
fn optional_resources_come_and_go() {
    let bump = |score: Option<ResMut<Score>>| score.into_iter().for_each(|mut score| score.0 += 1);
    let (log, read) = logging(|log| move |score: Option<Res<Score>>| log.push(score.map(|score| score.0)));
    let (mut world, mut schedule) = (World::new(), serial((bump, read)));
    schedule.run(&mut world).unwrap();
    world.insert_resource(Score(7));
    schedule.run(&mut world).unwrap();
    assert_eq!(world.remove_resource(), Some(Score(8)));
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), [None, Some(8), None]);
}

#[test]
fn each_local_belongs_to_one_parameter_of_one_system() {
    let log = Log::new();
    let counter = |log: Log<(u32, u32)>| {
        move |mut ones: Local<u32>, mut tens: Local<u32>| {
            (*ones, *tens) = (*ones + 1, *tens + 10);
            log.push((*ones, *tens));
        }
    };
    let (mut world, mut schedule) = (World::new(), serial(counter(log.clone())));
    schedule.run(&mut world).unwrap();
    schedule.add_systems(counter(log.clone())).run(&mut world).unwrap();
    assert_eq!(log.take(), [(1, 10), (2, 20), (1, 10)]);
}

#[test]
fn a_query_finds_tables_made_between_runs_once() {
    let (log, rows) = watcher::<With<A>>();
    let (mut world, mut schedule) = (World::new(), serial(rows));
    let spawns: [fn(&mut World) -> Entity; 5] = [
        |world| world.spawn(A(0)),
        |world| world.spawn((A(1), B(0))),
        |world| world.spawn((A(2), C(0))),
        |world| world.spawn((A(3), B(0), C(0))),
        |world| world.spawn((A(4), Team(0))),
    ];
    let mut spawned = Vec::new();
    for spawn in spawns {
        spawned.push(spawn(&mut world));
        schedule.run(&mut world).unwrap();
        assert_eq!(log.take(), spawned);
    }
}

#[test]
fn filters_let_two_queries_write_one_type() {
    fn swap(mut left: Query<&mut A, Or<(With<B>, With<C>)>>, mut right: Query<&mut A, (Without<B>, Without<C>)>) {
        std::mem::swap(left.single_mut().unwrap(), right.single_mut().unwrap());
    }
    let mut world = World::new();
    let (left, right) = (world.spawn((A(1), C(0))), world.spawn(A(2)));
    run_once(&mut world, swap).unwrap();
    assert_eq!((world.get(left), world.get(right)), (Some(&A(2)), Some(&A(1))));
}

#[test]
fn a_param_set_lends_conflicting_parameters_in_turn() {
    fn add_total(mut set: ParamSet<(Query<&A>, Query<&mut A>, ResMut<Score>, Res<Score>, Commands)>) {
        set.p2().0 = set.p0().iter().map(|a| a.0).sum();
        let total = set.p3().0;
        set.p1().iter_mut().for_each(|a| a.0 += total);
        set.p4().spawn(A(total));
    }
    let (mut world, _) = numbered(4);
    world.insert_resource(Score(0));
    run_once(&mut world, add_total).unwrap();
    assert_eq!(values(&world), [6, 7, 8, 9, 6]);
}

#[test]
fn a_param_set_lets_one_system_read_and_write_an_event() {
    fn echo(mut pings: ParamSet<(EventReader<Ping>, EventWriter<Ping>)>) {
        let echoes: Vec<Ping> = pings.p0().read().map(|ping| Ping(ping.0 + 1)).collect();
        pings.p1().write_batch(echoes);
    }
    let (heard, listen) = listener();
    let (mut world, mut schedule) = (World::new(), serial((echo, listen)));
    world.write_event(Ping(0));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(heard.take(), [0, 1, 2, 3]);
}

#[track_caller]
fn assert_refused<M>(system: impl IntoSystems<M>, subject: &str) {
    let (log, innocent) = logging(|log| move || log.push(()));
    let mut schedule = serial((innocent, system.named("culprit")));
    for _ in 0..2 {
        let error = schedule.run(&mut World::new()).unwrap_err();
        assert!(matches!(error, ScheduleError::SelfConflict { .. }), "{error}");
        assert_mentions(error, &["culprit", subject]);
    }
    assert_eq!(log.take(), []);
}

#[test]
fn queries_that_could_alias_are_refused_before_anything_runs() {
    assert_refused(|_: Query<&mut A>, _: Query<&A>| {}, "::A`");
    assert_refused(|_: Query<(&mut A, &A)>| {}, "::A`");
    assert_refused(|_: Query<(Option<&mut A>, Option<&mut A>)>| {}, "::A`");
    assert_refused(|_: Query<&mut A, Or<(With<B>, With<C>)>>, _: Query<&mut A, Without<B>>| {}, "::A`");
    assert_refused(|_: Query<(&mut A, Option<&B>)>, _: Query<&mut A, Without<B>>| {}, "::A`");
    assert_refused(|_: Query<(&mut A, Has<B>)>, _: Query<&mut A, Without<B>>| {}, "::A`");
    assert_refused(|_: Query<Mut<A>>, _: Query<Entity, Changed<A>>| {}, "::A`");
    assert_refused(|_: Query<Entity, Added<A>>, _: Query<&mut A>| {}, "::A`");
}

/// The first could be widened by `.filter::<With<Disabled>>()`.
#[test]
fn skipping_disabled_entities_keeps_no_queries_apart() {
    assert_refused(|_: Query<&mut A>, _: Query<&mut A, With<Disabled>>| {}, "::A`");
}

#[test]
fn other_parameters_that_would_alias_are_refused() {
    assert_refused(|_: Res<Score>, _: ResMut<Score>| {}, "Score");
    assert_refused(|_: Option<ResMut<Score>>, _: Option<ResMut<Score>>| {}, "Score");
    assert_refused(|_: EventReader<Ping>, _: EventWriter<Ping>| {}, "Ping");
    assert_refused(|_: Spawner, _: Spawner| {}, "Spawner");
    assert_refused(|_: ParamSet<(Query<&B>, Query<&mut A>)>, _: Query<&A>| {}, "::A`");
    assert_refused(|_: ParamSet<(Query<&B>, Query<(&mut A, &A)>)>| {}, "::A`");
}

#[test]
fn an_each_function_may_not_look_up_what_it_writes() {
    assert_refused(each(|_: &mut A, _: &A| {}), "::A`");
    assert_refused(each(|_: &mut A, _: Query<&A>| {}), "::A`");
    assert_refused(each(|_: &mut A, _: Query<Entity, Changed<A>>| {}), "::A`");
}

#[test]
fn a_system_may_write_what_its_condition_reads() {
    let below_two = |score: Res<Score>| score.0 < 2;
    let mut world = World::new();
    world.insert_resource(Score(0));
    let mut schedule = serial((|mut score: ResMut<Score>| score.0 += 1).run_if(below_two));
    (0..4).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(world.resource::<Score>(), &Score(2));
}

#[test]
fn an_exclusive_system_runs_on_the_calling_thread() {
    let outside_any_pool = |executor| {
        let (log, exclusive) = logging(|log| move |_: &mut World| log.push(std::thread::current().id()));
        schedule(executor, (|| {}, || {}, exclusive, || {})).run(&mut World::new()).unwrap();
        assert_eq!(log.take(), [std::thread::current().id()]);
    };
    outside_any_pool(Executor::Parallel);
    on_every_executor(outside_any_pool);
}
