//! The plan: its order, its names, and the errors that stop it from running.

use crate::support::*;
use ecs_runtime::prelude::*;

#[derive(Resource, Default)]
struct Trace(String);

/// A system named `name` that conflicts with all others of its kind, so the trace is the plan.
fn step(name: char) -> Systems {
    (move |mut trace: ResMut<Trace>| trace.0.push(name)).named(name)
}

#[track_caller]
fn assert_plan<M, S: IntoSystems<M>>(expected: &str, systems: impl Fn() -> S + Sync) {
    on_every_executor(|executor| {
        let mut world = World::new();
        world.insert_resource(Trace::default());
        schedule(executor, systems()).run(&mut world).unwrap();
        assert_eq!(world.resource::<Trace>().0, expected);
    });
}

#[test]
fn systems_run_in_the_order_they_were_added() {
    assert_plan("abcde", || (step('a'), (step('b'), (), step('c')), vec![step('d'), step('e')]));
}

#[test]
fn the_plan_takes_the_earliest_added_system_whose_predecessors_are_placed() {
    assert_plan("bcad", || (step('a').after("c"), step('b'), step('c'), step('d')));
    assert_plan("bcda", || (step('a'), step('b'), step('c'), step('d').before("a")));
    assert_plan("cdbae", || (step('a').after("b"), step('b').after("d"), step('c'), step('d'), step('e')));
    assert_plan("bca", || (step('a').after("b").after("c").after("b"), step('b').before("a"), step('c')));
}

#[test]
fn a_chain_orders_its_elements_but_not_what_is_inside_them() {
    assert_plan("xabc", || ((step('a').after("x"), step('b'), step('c')).chain(), step('x')));
    assert_plan("bxac", || (((step('a').after("x"), step('b')), step('c')).chain(), step('x')));
    assert_plan("xab", || ((step('a').after("x"), (), step('b')).chain(), step('x')));
    assert_plan("yxab", || (step('y'), vec![step('a').after("x"), step('b')].chain(), step('x')));
}

#[test]
fn a_set_stands_for_all_its_systems() {
    assert_plan("bdac", || {
        (step('a').after("set"), step('b').in_set("set"), step('c').after("a"), step('d').in_set("set"))
    });
    assert_plan("cdab", || ((step('a'), step('b')).in_set("one").in_set("two"), step('c'), step('d').before("two")));
}

#[test]
fn a_function_is_a_label_and_so_is_its_name() {
    fn whole(mut trace: ResMut<Trace>) {
        trace.0.push('w');
    }
    fn exclusive(world: &mut World) {
        world.resource_mut::<Trace>().0.push('x');
    }
    assert_plan("wa", || (step('a').after(whole), whole));
    assert_plan("wa", || (step('a').after("whole"), whole));
    assert_plan("wa", || (step('a').after(whole), whole.named("Renamed")));
    assert_plan("wa", || (step('a').after("Renamed"), whole.named("Renamed")));
    assert_plan("wwa", || (step('a').after(whole), whole, whole));
    assert_plan("ax", || (exclusive, step('a').before(exclusive)));
}

#[test]
fn the_function_of_an_each_system_is_its_label() {
    fn double(a: &mut A) {
        a.0 *= 2;
    }
    let (mut world, _) = numbered(2);
    run_once(&mut world, (each(double).filter::<Without<B>>(), each(|a: &mut A| a.0 += 1).before(double))).unwrap();
    assert_eq!(values(&world), [2, 4]);
}

#[test]
fn systems_added_after_a_run_are_planned_with_the_rest() {
    let mut world = World::new();
    world.insert_resource(Trace::default());
    let mut schedule = serial((step('a').after("b"), step('b')));
    schedule.run(&mut world).unwrap();
    schedule.add_systems((step('c'), step('d').before("b")).chain()).run(&mut world).unwrap();
    assert_eq!(world.resource::<Trace>().0, "ba".to_string() + "cdba");
}

#[test]
fn timings_list_the_systems_in_plan_order() {
    let mut world = World::new();
    world.insert_resource(Trace::default());
    let mut schedule = serial((step('a').after("c"), step('b').run_if(unpaused), step('c')));
    schedule.run(&mut world).unwrap();
    assert_eq!(schedule.timings().iter().map(|&(name, _)| name).collect::<Vec<_>>(), ["b", "c", "a"]);
}

#[test]
fn timings_give_fused_systems_their_own_time() {
    use std::{cell::Cell, time::Duration};
    thread_local!(static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) });
    let spend = |millis| NOW.set(NOW.get() + Duration::from_millis(millis));

    let mut schedule = serial((
        each(move |_: &mut A| spend(1)),
        each(move |_: &mut A| spend(2)),
        move || spend(7),
        move |_: &mut World| spend(9),
        (move || spend(100)).run_if(|| false),
    ));
    schedule.set_clock(|| NOW.get());
    let (mut world, _) = numbered(MANY);
    for _ in 0..2 {
        schedule.run(&mut world).unwrap();
        let millis: Vec<u32> = schedule.timings().iter().map(|(_, time)| time.as_millis() as u32).collect();
        assert_eq!(millis, [MANY, 2 * MANY, 7, 9, 0]);
    }
}

/// The error of a schedule that must not run at all.
#[track_caller]
fn refusal<M>(systems: impl IntoSystems<M>) -> ScheduleError {
    let mut world = World::new();
    world.insert_resource(Trace::default());
    let error = serial((step('!'), systems)).run(&mut world).unwrap_err();
    assert_eq!(world.resource::<Trace>().0, "");
    error
}

fn cycle(names: &str) -> ScheduleError {
    ScheduleError::Cycle { systems: names.chars().map(String::from).collect() }
}

#[test]
fn a_cycle_is_reported_without_what_only_leads_to_it_or_from_it() {
    assert_eq!(refusal(step('a').after("a")), cycle("a"));
    assert_eq!(refusal((step('a'), step('b').before("a")).chain()), cycle("ab"));
    let error = refusal((step('z').after("b"), (step('a').after("!").after("c"), step('b'), step('c')).chain()));
    assert_eq!(error, cycle("abc"));
    assert_mentions(error, &["`a` -> `b` -> `c` -> `a`", "remove"]);
}

#[test]
fn a_cycle_through_a_shared_set_is_reported_the_same_every_time() {
    let report = || {
        let shared = (step('a'), step('b'), step('c')).in_set("shared");
        refusal((shared, step('x').after("shared"), step('y').after("x").before("shared")))
    };
    let first = report();
    assert!([cycle("axy"), cycle("bxy"), cycle("cxy")].contains(&first), "{first}");
    assert!((0..100).all(|_| report() == first));
}

#[test]
fn an_unknown_name_is_reported_with_the_system_that_used_it() {
    fn absent() {}
    assert_mentions(refusal(step('a').after("phisics")), &["`a`", "`phisics`", "correct the name"]);
    assert_mentions(refusal(step('a').before(absent)), &["`a`", "absent`"]);
    assert_mentions(refusal((step('a').run_if(unpaused), step('b').after(unpaused))), &["`b`", "unpaused`"]);
}

#[test]
fn adding_the_missing_system_mends_the_schedule() {
    let mut world = World::new();
    world.insert_resource(Trace::default());
    let mut schedule = serial(step('a').after("b"));
    assert!(matches!(schedule.run(&mut world), Err(ScheduleError::UnknownName { .. })));
    schedule.add_systems(step('b')).run(&mut world).unwrap();
    assert_eq!(world.resource::<Trace>().0, "ba");
}
