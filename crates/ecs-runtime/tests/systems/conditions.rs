//! `run_if`.

use crate::support::*;
use ecs_runtime::prelude::*;

fn add(amount: u32) -> Systems {
    (move |mut score: ResMut<Score>| score.0 += amount).named(format!("add{amount}"))
}

#[track_caller]
fn assert_score<M, S: IntoSystems<M>>(expected: u32, systems: impl Fn() -> S + Sync) {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(1);
        world.insert_resource(Score(0));
        schedule(executor, systems()).run(&mut world).unwrap();
        assert_eq!(world.resource::<Score>().0, expected);
    });
}

fn is_zero(score: Res<Score>) -> bool {
    score.0 == 0
}

#[test]
fn all_conditions_of_a_system_must_hold() {
    assert_score(1, || add(1).run_if(|| true).run_if(|| true));
    assert_score(0, || add(1).run_if(|| true).run_if(|| false));
    assert_score(0, || add(1).run_if(|| false).run_if(|| true));
    assert_score(101, || ((add(1), add(10).run_if(|| false)).run_if(|| true), add(100)));
    assert_score(100, || ((add(1), add(10).run_if(|| true)).run_if(|| false), add(100)));
}

#[test]
fn a_tuples_condition_is_evaluated_once() {
    assert_score(11, || (add(1), add(10)).run_if(is_zero));
    assert_score(1, || (add(1).run_if(is_zero), add(10).run_if(is_zero)));

    let exclusive = |world: &mut World| world.resource_mut::<Score>().0 += 100;
    assert_score(111, || (add(1), |_: Commands| {}, exclusive, add(10)).chain().run_if(is_zero));

    let calls = Log::new();
    let log = calls.clone();
    let counted = move || {
        log.push(());
        true
    };
    let (mut world, mut schedule) = (World::new(), serial((|| {}, |_: &mut World| {}, || {}).run_if(counted)));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(calls.take().len(), 3);
}

#[test]
fn a_condition_sees_what_comes_before_its_system_in_the_plan() {
    assert_score(1, || (add(1), add(10).run_if(is_zero)));
    assert_score(1, || (add(10).run_if(is_zero).after("add1"), add(1)));
    assert_score(11, || (add(10).run_if(is_zero), add(1)));
}

#[test]
fn a_condition_sees_the_commands_that_its_system_would() {
    let pause = |mut commands: Commands| commands.insert_resource(Paused);
    let exclusive = |world: &mut World| world.resource_mut::<Score>().0 += 1;
    assert_score(0, || (pause, add(1).run_if(unpaused)).chain());
    assert_score(1, || (pause, add(1).run_if(unpaused)));
    assert_score(0, || (pause, exclusive.run_if(unpaused)));
}

#[test]
fn a_condition_between_each_systems_sees_every_row_of_the_first() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(MANY);
        let all_reset = |rows: Query<&A>| rows.iter().all(|a| a.0 == 0);
        let systems = (each(|a: &mut A| a.0 = 0), each(|a: &mut A| a.0 += 1).run_if(all_reset));
        schedule(executor, systems).run(&mut world).unwrap();
        assert_eq!(values(&world), [1; MANY as usize]);
    });
}

#[test]
fn a_skipped_each_system_does_not_take_its_neighbours_with_it() {
    let add = |amount| each(move |a: &mut A| a.0 += amount);
    let (mut world, _) = numbered(1);
    run_once(&mut world, (add(1), (add(10), add(100)).run_if(|| false), add(1000))).unwrap();
    assert_eq!(values(&world), [1001]);
}

#[test]
fn a_condition_keeps_its_own_locals_changes_and_events() {
    let every_other = |mut is_on: Local<bool>| {
        *is_on = !*is_on;
        *is_on
    };
    let (mut world, entities) = numbered(1);
    world.insert_resource(Score(0));
    let mut schedule = serial((
        add(1).run_if(every_other),
        add(10).run_if(|changed: Query<(), Changed<A>>| !changed.is_empty()),
        add(100).run_if(|mut pings: EventReader<Ping>| pings.read().count() > 0),
    ));
    let mut run = |world: &mut World| {
        schedule.run(world).unwrap();
        std::mem::take(&mut world.resource_mut::<Score>().0)
    };
    assert_eq!([run(&mut world), run(&mut world)], [11, 0]);
    world.insert(entities[0], A(1)).unwrap();
    world.write_event(Ping(0));
    assert_eq!([run(&mut world), run(&mut world)], [111, 0]);
}

#[test]
fn a_condition_that_lacks_its_resource_is_reported_and_does_not_hold() {
    let (log, guarded) = logging(|log| move || log.push(()));
    let (mut world, mut schedule) = (World::new(), serial(guarded.run_if(is_zero)));
    world.insert_resource(Score(0));
    schedule.run(&mut world).unwrap();
    world.remove_resource::<Score>();
    assert_mentions(schedule.run(&mut world).unwrap_err(), &["is_zero", "Score"]);
    assert_eq!(log.take().len(), 1);
}

#[test]
fn a_condition_on_no_systems_does_no_harm() {
    assert_score(11, || (add(1), ().run_if(|| false), add(10)).chain());
}

#[test]
fn a_condition_needs_no_resource_while_another_rules_its_systems_out() {
    let has_score = |score: Option<Res<Score>>| score.is_some();
    on_every_executor(|executor| {
        let run = |systems: Systems| schedule(executor, systems).run(&mut World::new());
        assert_eq!(run((add(1).run_if(is_zero),).run_if(has_score)), Ok(()));
        assert_eq!(run(add(1).run_if(has_score).run_if(is_zero)), Ok(()));
        assert_eq!(run((|_: Commands| {}, add(1).run_if(is_zero)).chain().run_if(has_score)), Ok(()));

        assert_eq!(failed(run((add(1).run_if(has_score), || {}).run_if(is_zero))), ["is_zero"]);
        assert_eq!(failed(run(add(1).run_if(is_zero).run_if(|| true))), ["is_zero"]);
        assert_eq!(failed(run(add(1).run_if(is_zero).run_if(is_zero))), ["is_zero"; 2]);
    });
}
