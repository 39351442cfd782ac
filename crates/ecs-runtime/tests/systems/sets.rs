//! `system_set`.

use crate::support::*;
use ecs_runtime::prelude::*;

fn system(name: &'static str) -> Systems {
    (|| {}).named(name)
}

fn order(systems: Vec<Systems>) -> Result<String, ScheduleError> {
    let mut schedule = Schedule::new();
    systems.into_iter().for_each(|systems| _ = schedule.add_systems(systems));
    schedule.run(&mut World::new())?;
    Ok(String::from_iter(schedule.timings().into_iter().map(|(name, _)| name)))
}

#[test]
fn an_order_of_sets_holds_for_members_added_earlier_and_later() {
    let sets = (system_set("one"), system_set("two"), system_set("three")).chain();
    let systems = vec![system("c").in_set("three"), sets, system("b").in_set("two"), system("a").in_set("one")];
    assert_eq!(order(systems).unwrap(), "abc");
}

#[test]
fn an_order_holds_across_empty_sets() {
    let later = (system_set("two"), system("b")).chain();
    let earlier = (system("a"), system_set("one")).chain();
    assert_eq!(order(vec![later, earlier, system_set("one").before(system_set("two"))]).unwrap(), "ab");
    assert_eq!(order(vec![system("b").after("empty"), system_set("empty").after("a"), system("a")]).unwrap(), "ab");
}

#[test]
fn sets_nest_and_a_cycle_through_them_is_an_error() {
    let nested = || vec![system("b").in_set("inner"), system_set("inner").in_set("outer"), system("a").before("outer")];
    assert_eq!(order(nested()).unwrap(), "ab");
    let mut cycle = nested();
    cycle.push(system_set("outer").before("a"));
    assert!(matches!(order(cycle), Err(ScheduleError::Cycle { .. })));
    assert_eq!(
        order(vec![system_set("x").in_set("y"), system_set("y").in_set("x"), system("a").in_set("x")]).unwrap(),
        "a"
    );
}

#[test]
fn a_condition_covers_every_member_and_is_evaluated_once() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(1);
        let log = Log::new();
        let evaluations = log.clone();
        let condition = move |paused: Option<Res<Paused>>| {
            evaluations.push(());
            paused.is_none()
        };
        let mut schedule =
            schedule(executor, (each(|a: &mut A| a.0 += 1).in_set("inner"), system_set("play").run_if(condition)));
        schedule.add_systems(system_set("inner").in_set("play")).run(&mut world).unwrap();
        schedule.add_systems(each(|a: &mut A| a.0 += 10).in_set("play")).run(&mut world).unwrap();
        world.insert_resource(Paused);
        schedule.add_systems(each(|a: &mut A| a.0 += 100)).run(&mut world).unwrap();
        assert_eq!((values(&world), log.take().len()), (vec![112], 3));
    });
}

#[test]
fn a_false_condition_of_a_set_excuses_a_member_whose_own_lacks_its_resource() {
    let member = (|| {}).run_if(|score: Res<Score>| score.0 > 0).in_set("play");
    serial((member, system_set("play").run_if(resource_exists::<Score>))).run(&mut World::new()).unwrap();
}

#[test]
fn commands_apply_between_ordered_sets() {
    let (log, watch) = watcher::<With<A>>();
    let launch = (|mut commands: Commands| commands.spawn(A(0))).in_set("launch");
    let sets = (system_set("launch"), system_set("empty"), system_set("watch")).chain();
    let mut schedule = serial((watch.in_set("watch"), launch, sets));
    schedule.run(&mut World::new()).unwrap();
    assert_eq!(log.take().len(), 1);
    assert_mentions(schedule.graph(), &["apply commands"]);
}
