//! Triggers and their observers.

use crate::support::*;
use ecs_runtime::prelude::*;
use ecs_runtime::{DEFAULT_TRIGGER_LIMIT, Name};
use std::time::Duration;

/// An observer that logs `label`, with the entity and the number of each ping.
fn observer<F: QueryFilter>(log: &Log<(&'static str, Entity, u32)>, label: &'static str) -> Systems {
    let log = log.clone();
    (move |ping: On<Ping, F>| log.push((label, ping.entity(), ping.event().0))).into_systems()
}

fn echo(ping: On<Ping>, mut commands: Commands) {
    if ping.0 > 0 {
        commands.trigger(ping.entity(), Ping(ping.0 - 1));
    }
}

fn add(ping: On<Ping>, mut values: Query<&mut A>) -> Result<(), WorldError> {
    values.get_mut(ping.entity())?.0 += ping.0;
    Ok(())
}

#[test]
fn observers_run_in_order_for_the_entities_that_pass_their_filters() {
    let (mut world, log) = (World::new(), Log::new());
    let [plain, marked, hidden, dead] = [world.spawn(()), world.spawn(B(0)), world.spawn(Disabled), world.spawn(())];
    world.despawn(dead).unwrap();
    let mut schedule = serial(move |mut commands: Commands| {
        [plain, dead, marked, hidden]
            .into_iter()
            .zip(1..)
            .for_each(|(entity, number)| commands.trigger(entity, Ping(number)));
    });
    schedule.observe(observer::<With<B>>(&log, "marked")).observe(observer::<()>(&log, "any"));
    schedule.observe(observer::<With<Disabled>>(&log, "hidden")).run(&mut world).unwrap();
    assert_eq!(log.take(), [("any", plain, 1), ("marked", marked, 3), ("any", marked, 3), ("hidden", hidden, 4)]);
}

#[test]
fn a_trigger_takes_its_place_among_the_commands() {
    let (mut world, entities) = numbered(1);
    let (entity, log) = (entities[0], Log::new());
    let mut schedule = serial(move |mut commands: Commands| {
        commands.insert(entity, A(5));
        commands.trigger(entity, Ping(0));
        commands.insert(entity, A(6));
        commands.trigger(entity, Ping(0));
        commands.despawn(entity);
        commands.trigger(entity, Ping(0));
    });
    let seen = log.clone();
    schedule.observe(move |_: On<Ping>, value: Single<&A>| seen.push(value.0)).run(&mut world).unwrap();
    assert_eq!(log.take(), [5, 6]);
}

#[test]
fn commands_apply_after_each_observer_and_their_triggers_queue_behind() {
    let (mut world, log) = (World::new(), Log::new());
    let entity = world.spawn(());
    let branch = |ping: On<Ping>, mut commands: Commands| {
        commands.insert(ping.entity(), B(0));
        (1..3).filter(|_| ping.0 < 100).for_each(|digit| commands.trigger(ping.entity(), Ping(ping.0 * 10 + digit)));
    };
    [1, 200].into_iter().for_each(|number| world.trigger(entity, Ping(number)));
    Schedule::new().observe((branch, observer::<With<B>>(&log, ""))).run(&mut world).unwrap();
    assert!(log.take().iter().map(|seen| seen.2).eq([1, 11, 12, 111, 112, 121, 122, 200]));
}

#[test]
fn an_event_propagates_while_observers_ask_even_from_an_entity_that_dies() {
    let (mut world, log) = (World::new(), Log::new());
    let root = world.spawn(child((B(0), child(child(C(0))))));
    let [stop, middle, leaf] = Vec::from_iter(world.descendants(root))[..] else { panic!() };
    let pass = move |ping: On<Ping, Without<B>>| {
        assert_eq!(ping.original_entity(), leaf);
        ping.propagate();
    };
    let die = |ping: On<Ping, With<C>>, mut commands: Commands| commands.despawn(ping.entity());
    world.trigger(leaf, Ping(7));
    Schedule::new().observe((pass, observer::<()>(&log, ""), die)).run(&mut world).unwrap();
    assert_eq!(log.take(), [leaf, middle, stop].map(|entity| ("", entity, 7)));
}

#[test]
fn triggers_from_rows_keep_row_order_on_any_executor() {
    on_every_executor(|executor| {
        let ((mut world, entities), log) = (numbered(MANY), Log::new());
        let ping = |entity: Entity, value: &A, mut commands: Commands| commands.trigger(entity, Ping(value.0));
        schedule(executor, each(ping)).observe(observer::<()>(&log, "")).run(&mut world).unwrap();
        assert!(log.take().into_iter().eq(entities.into_iter().zip(0..).map(|(entity, number)| ("", entity, number))));
    });
}

#[test]
fn an_observer_sees_each_change_once_and_not_its_own_however_triggers_are_batched() {
    let ((mut world, _), log) = (numbered(3_000), Log::new());
    world.insert_resource(Score(0));
    let seen = log.clone();
    let mut schedule = serial(each(|entity: Entity, mut commands: Commands| commands.trigger(entity, Ping(0))));
    schedule.observe(move |_: On<Ping>, mut score: ResMut<Score>| {
        seen.extend(score.is_changed().then_some(score.0));
        score.0 += 1;
    });
    schedule.run(&mut world).unwrap();
    schedule.run(&mut world).unwrap();
    world.insert_resource(Score(9));
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), [0, 9]);
}

#[test]
fn systems_see_what_observers_write() {
    let (mut world, entities) = numbered(3);
    let (changed, watch) = watcher::<Changed<A>>();
    let mut schedule = serial(watch);
    schedule.observe(add).run(&mut world).unwrap();
    changed.take();
    world.trigger(entities[1], Ping(5));
    schedule.run(&mut world).unwrap();
    assert_eq!((changed.take(), values(&world)), (vec![entities[1]], vec![0, 6, 2]));
}

#[test]
fn a_waiting_trigger_rolls_back_and_outlasts_frames() {
    let mut runtime = Runtime::new();
    let entity = runtime.observe(add).world_mut().spawn(A(0));
    runtime.on_frame(move |mut commands: Commands| commands.trigger(entity, Ping(10)));
    runtime.world_mut().trigger(entity, Ping(1));
    let before = runtime.world().snapshot().unwrap();
    runtime.present(Duration::ZERO).unwrap();
    assert_eq!(values(runtime.world()), [0]);
    (0..2).for_each(|_| runtime.tick().unwrap());
    assert_eq!(values(runtime.world()), [11]);

    runtime.world_mut().restore(&before);
    runtime.tick().unwrap();
    assert_eq!(values(runtime.world()), [1]);
}

#[test]
fn hooks_trigger_within_the_run_and_the_world_for_the_next() {
    let (mut world, log) = (World::new(), Log::new());
    world.on_add::<B>(|world, entity, commands| commands.trigger(entity, Ping(world.get::<B>(entity).unwrap().0)));
    let first = world.spawn(B(1));
    world.trigger(first, Ping(2));
    world.spawn(B(3));
    let exclusive = move |world: &mut World| {
        world.trigger(first, Ping(7));
        world.spawn(B(4));
    };
    let by_commands = move |mut commands: Commands| {
        commands.spawn(B(5));
        commands.trigger(first, Ping(6));
    };
    let mut schedule = serial((exclusive, by_commands));
    schedule.observe(observer::<()>(&log, ""));
    for expected in [&[1, 2, 3, 4, 5, 6][..], &[7, 4, 5, 6]] {
        schedule.run(&mut world).unwrap();
        assert_eq!(Vec::from_iter(log.take().iter().map(|seen| seen.2)), expected);
    }
}

#[test]
fn a_step_drops_the_triggers_that_it_has_no_observer_for() {
    let (mut world, event) = (World::new(), Counted::default());
    let entity = world.spawn(());
    world.trigger(entity, event.clone());
    run_once(&mut world, || {}).unwrap();
    assert_eq!(event.copies(), 1);
    Schedule::new().run(&mut world).unwrap();
    assert_eq!(event.copies(), 0);
}

#[test]
fn observers_take_conditions_an_order_and_a_spawner() {
    let (mut world, log) = (World::new(), Log::new());
    let entity = world.spawn(());
    let launch = |ping: On<Ping, Without<A>>, mut spawner: Spawner| {
        let launched = spawner.spawn(A(0));
        spawner.trigger(launched, Ping(ping.0 + 1));
    };
    let mut schedule = Schedule::new();
    schedule.observe((observer::<With<A>>(&log, "late").after("early"), launch.run_if(unpaused)));
    schedule.observe(observer::<With<A>>(&log, "early").named("early"));
    for _ in 0..2 {
        world.trigger(entity, Ping(1));
        schedule.run(&mut world).unwrap();
        world.insert_resource(Paused);
    }
    let launched = world.query::<Entity>().filter::<With<A>>().single().unwrap();
    assert_eq!(log.take(), [("early", launched, 2), ("late", launched, 2)]);
}

#[test]
fn a_long_chain_needs_no_stack_and_the_limit_is_exact() {
    let (mut world, entities) = numbered(1);
    let mut schedule = Schedule::new();
    schedule.observe(echo);
    world.trigger(entities[0], Ping(100_000));
    schedule.run(&mut world).unwrap();

    schedule.set_trigger_limit(10);
    let results = [10, 11].map(|length| {
        world.trigger(entities[0], Ping(length));
        schedule.run(&mut world).is_ok()
    });
    assert_eq!((results, DEFAULT_TRIGGER_LIMIT), ([true, false], 1_048_576));
}

#[test]
fn endless_chains_are_one_error_and_spare_other_triggers() {
    struct Thorn;
    let (mut world, entities) = numbered(100);
    world.insert_resource(Score(0));
    let thorns = |thorn: On<Thorn>, mut calls: ResMut<Score>, mut commands: Commands| {
        calls.0 += 1;
        (0..2).for_each(|_| commands.trigger(thorn.entity(), Thorn));
        commands.trigger(thorn.entity(), Ping(0));
    };
    entities.iter().for_each(|&entity| world.trigger(entity, Thorn));
    world.trigger(entities[0], Ping(9));
    let mut schedule = Schedule::new();
    schedule.observe((thorns.named("thorns"), add)).set_trigger_limit(30_000);
    let result = schedule.run(&mut world);
    assert_mentions(result.clone().unwrap_err(), &["Thorn", "30000", "set_trigger_limit"]);
    assert_eq!((failed(result), values(&world)[0]), (vec!["thorns".into()], 9));
    assert!(world.resource::<Score>().0 < 30_000);
    schedule.run(&mut world).unwrap();
}

#[test]
fn failures_name_their_entity_and_are_counted_beyond_ten() {
    let mut world = World::new();
    let (rock, ship) = (world.spawn(Name::new("Rock")), world.spawn(A(0)));
    let mut schedule = serial(move |mut commands: Commands| {
        (0..25).for_each(|_| [rock, ship].into_iter().for_each(|entity| commands.trigger(entity, Ping(1))));
    });
    let result = schedule.observe(add).run(&mut world);
    assert_mentions(result.clone().unwrap_err(), &["entity 0v1 \"Rock\" doesn't match", "15 more"]);
    assert_eq!((failed(result), values(&world)), (vec!["add".into(); 11], vec![25]));
}

#[test]
fn on_belongs_to_observers_and_to_each_of_them() {
    let mut world = World::new();
    let error = Schedule::new().observe(|_: Commands| {}).run(&mut world).unwrap_err();
    assert!(matches!(error, ScheduleError::MissingOn { .. }));
    assert_mentions(error, &["On<E>", "first parameter"]);
    let error = Schedule::new().observe(|_: On<Ping>, _: On<A>| {}).run(&mut world).unwrap_err();
    assert!(matches!(error, ScheduleError::MissingOn { .. }));
    assert_mentions(run_once(&mut world, add).unwrap_err(), &["`add`", "`observe`"]);
    let conflicts = |_: On<Ping>, _: Query<&mut A>, _: Query<&A>| {};
    assert!(matches!(Schedule::new().observe(conflicts).run(&mut world), Err(ScheduleError::SelfConflict { .. })));
}

#[test]
fn a_panic_drops_the_rest_of_the_chain_and_leaves_the_schedule_usable() {
    let ((mut world, entities), event) = (numbered(1), Counted::default());
    let (entity, queued) = (entities[0], event.clone());
    let mut schedule = Schedule::new();
    schedule.observe(move |_: On<Ping>, mut commands: Commands| commands.trigger(entity, queued.clone()));
    schedule.observe(|ping: On<Ping>, mut spawner: Spawner| {
        spawner.spawn(B(0));
        assert_ne!(ping.0, 0);
    });
    [0, 1].into_iter().for_each(|number| world.trigger(entity, Ping(number)));
    panic_of(|| schedule.run(&mut world));
    assert_eq!((event.copies(), world.len()), (1, 1));

    world.trigger(entity, Ping(1));
    schedule.run(&mut world).unwrap();
    assert_eq!((event.copies(), world.len()), (1, 2));
}

#[test]
fn an_observer_may_replace_the_world() {
    let (mut world, entities) = numbered(1);
    let before = world.snapshot().unwrap();
    let mut schedule = Schedule::new();
    schedule.observe(move |_: On<Ping>, _: EventReader<A>, mut commands: Commands| {
        let before = before.clone();
        commands.queue(move |world| *world = before.to_world());
    });
    [1, 2].into_iter().for_each(|number| world.trigger(entities[0], Ping(number)));
    schedule.observe(add).run(&mut world).unwrap();
    assert_eq!(values(&world), [2]);
}

#[test]
fn failures_of_commands_and_of_observers_read_the_same_on_any_executor() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(MANY);
        let sun = world.spawn(Name::new("Sun"));
        let rows = move |value: &A, mut commands: Commands| match value.0 {
            0 => commands.insert(sun, ChildOf(sun)),
            last if last == MANY - 1 => {
                commands.trigger(sun, Ping(0));
                commands.insert(sun, Name::new("Sol"));
            }
            _ => {}
        };
        let result = schedule(executor, each(rows).named("rows")).observe(add).run(&mut world);
        assert_mentions(result.clone().unwrap_err(), &["\"Sun\" doesn't match", "\"Sol\" its own ancestor"]);
        assert_eq!(failed(result), ["add", "rows"]);
    });
}
