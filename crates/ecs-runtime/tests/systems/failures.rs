//! Systems that fail, and systems that panic.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::panic::resume_unwind;

#[derive(Debug, PartialEq)]
struct Payload(u32);

/// Panics without the hook, which would print a backtrace each time.
fn raise(number: u32) {
    resume_unwind(Box::new(Payload(number)))
}

#[track_caller]
fn assert_panics(number: u32, schedule: &mut Schedule, world: &mut World) {
    assert_eq!(panic_of(|| schedule.run(world)).downcast_ref(), Some(&Payload(number)));
}

#[test]
fn errors_are_send_sync_and_std_errors() {
    let error = run_once(&mut World::new(), (|| Err::<(), _>("out of fuel")).named("engine")).unwrap_err();
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert_mentions(boxed, &["`engine`", "out of fuel"]);
}

#[test]
fn failures_stop_nothing_and_are_all_reported_in_plan_order() {
    fn returns(mut commands: Commands, mut pings: EventWriter<Ping>) -> Result<(), String> {
        commands.spawn(A(7));
        pings.write(Ping(7));
        Err("gave up".into())
    }
    fn lacks(_: Res<Score>) {}
    fn lacks_in_each(_: &mut A, _: Res<Score>) {}
    fn lacks_in_set(_: ParamSet<(Query<&A>, ResMut<Score>)>) {}
    fn adopts_itself(entity: Entity, a: &A, mut commands: Commands) {
        if a.0 == 1 {
            commands.insert(entity, ChildOf(entity));
        }
    }
    fn exclusive(world: &mut World) -> Result<(), WorldError> {
        world.query::<&C>().single().map(drop)
    }

    on_every_executor(|executor| {
        let (mut world, _) = numbered(2);
        let (heard, listen) = listener();
        let bump = each(|a: &mut A| a.0 += 1);
        let systems = (lacks.after(exclusive), returns, each(lacks_in_each), bump, each(adopts_itself), exclusive);
        let result = schedule(executor, (systems, lacks_in_set, listen)).run(&mut world);
        assert_mentions(result.clone().unwrap_err(), &["gave up", "Score", "insert_resource", "ancestor"]);
        assert_eq!(failed(result), ["returns", "lacks_in_each", "adopts_itself", "exclusive", "lacks", "lacks_in_set"]);
        assert_eq!((values(&world), heard.take()), (vec![1, 2, 7], vec![7]));
    });
}

#[test]
fn a_failure_is_reported_only_in_its_own_run() {
    let (mut world, mut schedule) = (World::new(), serial((|_: Res<Score>| {}).named("needy")));
    assert_eq!(failed(schedule.run(&mut world)), ["needy"]);
    world.insert_resource(Score(0));
    assert_eq!(schedule.run(&mut world), Ok(()));
}

#[test]
fn a_system_that_lacked_a_resource_has_not_seen_the_changes() {
    let (log, needy) = logging(|log| move |rows: Query<Entity, Added<A>>, _: Res<Score>| log.extend(rows));
    let ((mut world, entities), mut schedule) = (numbered(2), serial(needy));
    schedule.run(&mut world).unwrap_err();
    world.insert_resource(Score(0));
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), entities);
}

/// Runs `bomb`, which panics unless paused, among systems with pending commands.
fn assert_recovers<M, S: IntoSystems<M>>(bomb: impl Fn() -> S + Sync) {
    on_every_executor(|executor| {
        let ((mut world, _), counted) = (numbered(100), Counted::default());
        let spawn = |value: Counted| move |mut commands: Commands| commands.spawn(value.clone());
        let fails = (|_: Res<Paused>| {}).named("fails");
        let systems = (fails, bomb().run_if(unpaused), spawn(counted.clone()), spawn(counted.clone()));
        let mut schedule = schedule(executor, systems);
        assert_panics(1, &mut schedule, &mut world);
        assert_eq!((world.len(), counted.copies()), (100, 2), "only the two closures hold one");

        world.insert_resource(Paused);
        assert_eq!(schedule.run(&mut world), Ok(()));
        assert_eq!((world.len(), counted.copies()), (102, 4));
    });
}

#[test]
fn a_panic_in_a_system_reaches_the_caller_and_drops_pending_commands() {
    assert_recovers(|| {
        |mut commands: Commands| {
            commands.spawn(B(0));
            raise(1);
        }
    });
}

#[test]
fn so_does_a_panic_in_one_row_of_a_fused_system() {
    let bomb = |a: &A| {
        if a.0 == 90 {
            raise(1);
        }
    };
    assert_recovers(|| (each(|_: &mut A, mut commands: Commands| commands.spawn(B(0))), each(bomb)));
}

#[test]
fn so_does_a_panic_in_a_parallel_loop() {
    assert_recovers(|| |mut rows: Query<&mut A>| rows.par_for_each(|_| raise(1)));
}

#[test]
fn so_does_a_panic_in_an_exclusive_system_or_a_queued_command() {
    assert_recovers(|| |_: &mut World| raise(1));
    assert_recovers(|| {
        |mut commands: Commands| {
            commands.queue(|_| raise(1));
            commands.spawn(B(0));
        }
    });
}

#[test]
fn so_does_a_panic_in_a_condition() {
    let bomb = |paused: Option<Res<Paused>>| {
        paused.is_none().then(|| raise(1));
        true
    };
    assert_recovers(|| (|| {}).run_if(bomb));
}

#[test]
fn a_system_that_must_follow_a_panicking_one_does_not_run() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(1);
        let systems = (|_: Query<&mut A>| raise(1), || {}, |mut rows: Query<&mut A>| rows.single_mut().unwrap().0 = 9);
        assert_panics(1, &mut schedule(executor, systems), &mut world);
        assert_eq!(values(&world), [0]);
    });
}

#[test]
fn a_panic_on_a_worker_arrives_once_running_systems_have_ended() {
    use std::sync::mpsc::channel;
    use std::time::Duration;

    let (started, has_started) = channel();
    let (ended, slow) = logging(|log| {
        move || {
            has_started.recv_timeout(Duration::from_secs(30)).expect("the two overlap");
            std::thread::sleep(Duration::from_millis(20));
            log.push(());
        }
    });
    let bomb = move || {
        started.send(()).unwrap();
        raise(3);
    };
    on_threads(2, || {
        assert_panics(3, &mut schedule(Executor::Parallel, (slow, bomb)), &mut World::new());
        assert_eq!(ended.take().len(), 1);
    });
}

#[test]
fn a_panicking_destructor_among_dropped_commands_does_not_hide_the_first_panic() {
    #[derive(Component)]
    struct Mine(#[allow(dead_code)] Counted);
    impl Drop for Mine {
        fn drop(&mut self) {
            raise(2);
        }
    }

    let counted = Counted::default();
    let lay = |value: Counted| {
        move |mut commands: Commands| {
            commands.spawn(Mine(value.clone()));
            commands.spawn(value.clone());
        }
    };
    let mut schedule = serial((lay(counted.clone()), lay(counted.clone()), || raise(1)));
    assert_panics(1, &mut schedule, &mut World::new());
    assert_eq!(counted.copies(), 2, "only the two closures hold one");
}

#[test]
fn a_panicking_clone_in_a_split_write_leaves_the_snapshot_intact() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static IS_ARMED: AtomicBool = AtomicBool::new(false);

    #[derive(Component)]
    struct Fragile(u32, Counted);
    impl Clone for Fragile {
        fn clone(&self) -> Self {
            if self.0 == 4500 && IS_ARMED.swap(false, Relaxed) {
                raise(1);
            }
            Self(self.0, self.1.clone())
        }
    }

    on_every_executor(|executor| {
        let (mut world, counted) = (World::new(), Counted::default());
        world.spawn_batch((0..5000).map(|value| Fragile(value, counted.clone())));
        let before = world.snapshot().unwrap();
        let mut schedule = schedule(executor, each(|fragile: &mut Fragile| fragile.0 = 0));
        IS_ARMED.store(true, Relaxed);
        assert_panics(1, &mut schedule, &mut world);
        schedule.run(&mut world).unwrap();
        assert!(before.query::<&Fragile>().iter().map(|fragile| fragile.0).eq(0..5000));
        assert!(world.query::<&Fragile>().iter().all(|fragile| fragile.0 == 0));
        drop((world, before));
        assert_eq!(counted.copies(), 0);
    });
}

#[test]
fn a_flood_of_failures_is_reported_as_the_first_few_and_a_count() {
    let adopt_itself = |entity: Entity, mut commands: Commands| commands.insert(entity, ChildOf(entity));
    on_every_executor(|executor| {
        let error = schedule(executor, each(adopt_itself)).run(&mut numbered(2_000).0).unwrap_err().to_string();
        assert_mentions(&error, &["entity 0v1", "entity 9v1", "1990 more of its commands failed"]);
        assert_eq!(error.lines().count(), 11);
    });
    let error = run_once(&mut World::new(), vec![|_: Res<Score>| {}; 500]).unwrap_err();
    assert!(error.to_string().ends_with("and 480 more failures") && failed::<()>(Err(error)).len() == 500);
}

#[test]
fn a_hook_that_panics_in_the_clean_up_leaves_nothing_for_the_next_run() {
    let (mut world, counted) = (World::new(), Counted::default());
    world.on_remove::<A>(|_, _, _| raise(2));
    let value = counted.clone();
    let adopt = |mut commands: Commands| {
        commands.queue(|world| {
            let reserved = Vec::from_iter(world.query::<Entity>());
            reserved.into_iter().for_each(|parent| _ = world.spawn((A(0), ChildOf(parent))));
            raise(1);
        });
    };
    let reserve = move |mut spawner: Spawner| _ = spawner.spawn_batch([value.clone(), value.clone()]);
    let mut schedule = serial((adopt, reserve).run_if(unpaused));
    assert_panics(1, &mut schedule, &mut world);
    assert_eq!((world.len(), counted.copies()), (0, 1), "only the closure holds one");
    world.insert_resource(Paused);
    schedule.run(&mut world).unwrap();
    assert!(world.is_empty());
}

#[test]
fn events_that_panic_when_dropped_give_the_first_panic_and_none_is_left() {
    struct Mine(#[allow(dead_code)] Counted, u32);
    impl Drop for Mine {
        fn drop(&mut self) {
            raise(self.1);
        }
    }
    on_every_executor(|executor| {
        for panics_itself in [false, true] {
            let (mut world, counted) = (World::new(), Counted::default());
            let value = counted.clone();
            let lay = move |mut mines: EventWriter<Mine>| {
                mines.write_batch((1..4).map(|number| Mine(value.clone(), number)));
                panics_itself.then(|| raise(9));
            };
            let mut schedule = schedule(executor, (lay.run_if(unpaused), |mut mines: EventReader<Mine>| mines.clear()));
            assert_panics(if panics_itself { 9 } else { 1 }, &mut schedule, &mut world);
            assert_eq!(counted.copies(), 1, "only the closure holds one");
            world.insert_resource(Paused);
            schedule.run(&mut world).unwrap();
        }
    });
}
