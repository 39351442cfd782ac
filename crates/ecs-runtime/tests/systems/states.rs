//! Start-up systems, plugins, states and the speed of a runtime.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::time::Duration;

#[derive(Resource, Clone, Copy, Debug, PartialEq)]
enum Screen {
    Menu,
    Play,
    Over,
}

/// A runtime that logs its start, and each change with the state and the number of entities that its systems see.
fn logged() -> (Runtime, Log<String>) {
    let (mut runtime, log) = (Runtime::new(), Log::new());
    let note = |what: &'static str| {
        let log = log.clone();
        move |screen: Res<Screen>, all: Query<(), Allow<Disabled>>| {
            log.push(format!("{what} {screen:?} {}", all.count()))
        }
    };
    for screen in [Screen::Menu, Screen::Play, Screen::Over] {
        runtime.on_enter(screen, note("enter")).on_exit(screen, note("exit"));
    }
    runtime.on_start(note("start")).add_plugin(|runtime| _ = runtime.add_state(Screen::Menu));
    (runtime, log)
}

#[test]
fn start_up_comes_once_before_the_first_tick_or_frame() {
    for frame_first in [false, true] {
        let (mut runtime, log) = logged();
        runtime.on_start(|mut commands: Commands| commands.spawn(A(0)));
        let unstarted = runtime.world().snapshot().unwrap();
        if frame_first { runtime.present(Duration::ZERO) } else { runtime.tick() }.unwrap();
        assert_eq!(log.take(), ["start Menu 0", "enter Menu 1"]);

        let started = runtime.world().snapshot().unwrap();
        runtime.world_mut().restore(&started);
        runtime.frame(Duration::from_secs(1)).unwrap();
        assert!(log.take().is_empty());

        runtime.world_mut().restore(&unstarted);
        runtime.tick().unwrap();
        *runtime.world_mut() = World::new();
        runtime.tick().unwrap();
        assert_eq!(log.take(), ["start Menu 0", "enter Menu 1"].repeat(2));
    }
}

#[test]
fn start_up_is_not_repeated_after_a_failure_or_in_a_world_that_it_made_or_that_has_ticked() {
    let (log, mut runtime) = (Log::new(), Runtime::new());
    let starts = log.clone();
    runtime.on_tick(|_: Res<Time>| {}).on_start(move |world: &mut World| {
        starts.push(());
        *world = World::new();
        Err::<(), _>("no level")
    });
    assert_eq!(failed(runtime.present(Duration::ZERO)).len(), 1);
    runtime.tick().unwrap();

    let mut older = Runtime::new();
    older.tick().unwrap();
    *runtime.world_mut() = older.world().fork().unwrap();
    runtime.tick().unwrap();
    assert_eq!(log.take().len(), 1);
}

#[test]
fn no_events_are_kept_for_start_up_systems() {
    let (mut runtime, event) = (Runtime::new(), Counted::default());
    runtime.on_start(|_: EventReader<Counted>| {}).on_tick(|mut events: EventReader<Counted>| events.clear());
    runtime.tick().unwrap();
    runtime.world_mut().write_event(event.clone());
    runtime.tick().unwrap();
    assert_eq!(event.copies(), 0);
}

#[test]
fn a_change_exits_despawns_and_enters_at_the_start_of_the_next_tick() {
    let (mut runtime, log) = logged();
    runtime.tick().unwrap();
    let world = runtime.world_mut();
    world.spawn((DespawnOnExit(Screen::Menu), child(A(0))));
    world.spawn((DespawnOnExit(Screen::Menu), Disabled));
    world.spawn(DespawnOnExit(Screen::Play));
    world.set_state(Screen::Over);
    world.set_state(Screen::Play);
    log.take();
    runtime.present(Duration::ZERO).unwrap();
    assert_eq!(runtime.world().resource::<Screen>(), &Screen::Menu);

    let pending = runtime.world().snapshot().unwrap();
    for _ in 0..2 {
        runtime.world_mut().restore(&pending);
        runtime.tick().unwrap();
        assert_eq!(log.take(), ["exit Menu 4", "enter Play 1"]);
    }
    runtime.world_mut().set_state(Screen::Over);
    runtime.world_mut().set_state(Screen::Play);
    runtime.tick().unwrap();
    assert!(log.take().is_empty());

    *runtime.world_mut().resource_mut() = Screen::Over;
    runtime.tick().unwrap();
    assert_eq!(log.take(), ["exit Play 1", "enter Over 0"]);
}

#[test]
fn what_an_enter_system_sets_waits_for_the_next_tick_in_every_state() {
    let (mut runtime, _) = logged();
    runtime.add_state(Score(0)).on_enter(Screen::Play, |mut commands: Commands| {
        commands.set_state(Screen::Over);
        commands.set_state(Score(1));
    });
    runtime.on_tick((|mut commands: Commands| commands.set_state(Screen::Play)).run_if(in_state(Screen::Menu)));
    let states = [(); 3].map(|()| {
        runtime.tick().unwrap();
        (*runtime.world().resource::<Screen>(), runtime.world().resource::<Score>().0)
    });
    assert_eq!(states, [(Screen::Menu, 0), (Screen::Play, 0), (Screen::Over, 1)]);
}

#[test]
fn observers_serve_start_up_enter_and_exit_systems() {
    let ping = |number| move |mut commands: Commands, target: Single<Entity>| commands.trigger(*target, Ping(number));
    let (mut runtime, log) = (Runtime::new(), Log::new());
    let seen = log.clone();
    let target = runtime.world_mut().spawn(());
    runtime.add_state(Screen::Menu).on_start(ping(1)).on_enter(Screen::Menu, ping(2)).on_exit(Screen::Menu, ping(3));
    runtime.observe(move |ping: On<Ping>| seen.push(ping.0)).world_mut().trigger(target, Ping(4));
    runtime.present(Duration::ZERO).unwrap();
    assert_eq!(log.take(), [1, 2]);
    runtime.world_mut().set_state(Screen::Play);
    runtime.tick().unwrap();
    assert_eq!(log.take(), [3, 4]);
}

#[test]
fn a_state_that_was_never_added_is_named_with_the_remedy() {
    let words = &["Screen", "add_state"];
    assert_mentions(Runtime::new().on_enter(Screen::Play, || {}).tick().unwrap_err(), words);
    assert_mentions(Runtime::new().on_tick((|| {}).run_if(in_state(Screen::Play))).tick().unwrap_err(), words);
    let set = |mut commands: Commands| commands.set_state(Screen::Play);
    assert_mentions(Runtime::new().insert_resource(Screen::Menu).on_tick(set).tick().unwrap_err(), words);

    let mut runtime = Runtime::new();
    runtime.world_mut().set_state(Screen::Play);
    assert_mentions(runtime.tick().unwrap_err(), words);
    runtime.tick().unwrap();

    runtime.world_mut().set_state(Screen::Over);
    runtime.add_state(Screen::Menu).tick().unwrap();
    assert_eq!(runtime.world().resource::<Screen>(), &Screen::Over);
}

#[test]
fn the_speed_scales_the_steps_of_a_frame_and_not_their_length() {
    let mut runtime = Runtime::with_rate(10);
    let steps = [2.0, 0.0, 0.25, 0.25].map(|speed| runtime.set_speed(speed).frame(Duration::from_millis(200)).unwrap());
    assert_eq!(steps, [4, 0, 0, 1]);
    assert_eq!(runtime.world().resource::<Time>().delta_secs(), 0.1);
    assert_eq!(runtime.world().resource::<FrameTime>().delta_secs(), 0.2);
    for speed in [-1.0, f64::NAN, f64::INFINITY] {
        panic_of(|| _ = runtime.set_speed(speed));
    }
    assert_eq!(runtime.speed(), 0.25);
}

#[test]
fn a_change_that_is_still_due_survives_a_snapshot_and_a_panic_in_another_state() {
    let ((mut runtime, _), kept) = (logged(), Log::new());
    let keep = kept.clone();
    runtime.add_state(Score(0)).on_enter(Screen::Play, move |world: &mut World| {
        keep.push(world.snapshot().unwrap());
        panic!("on entering");
    });
    runtime.world_mut().set_state(Screen::Play);
    runtime.world_mut().set_state(Score(1));
    panic_of(|| runtime.tick());
    for snapshot in [runtime.world().snapshot().unwrap(), kept.take().remove(0)] {
        runtime.world_mut().restore(&snapshot);
        runtime.tick().unwrap();
        assert_eq!((runtime.world().resource(), runtime.world().resource()), (&Screen::Play, &Score(1)));
    }
}

#[test]
fn a_transient_state_is_left_alone_by_a_restore() {
    #[derive(Resource, Clone, Debug, PartialEq)]
    #[resource(transient)]
    struct Overlay(bool);

    let (mut runtime, (log, enter)) = (Runtime::new(), logging(|log| move || log.push(())));
    runtime.add_state(Overlay(false)).on_enter(Overlay(true), enter).tick().unwrap();
    let before = runtime.world().snapshot().unwrap();
    runtime.world_mut().set_state(Overlay(true));
    for _ in 0..3 {
        runtime.world_mut().restore(&before);
        runtime.tick().unwrap();
    }
    assert_eq!((runtime.world().resource(), log.take().len()), (&Overlay(true), 1));
}
