use crate::game::{self, BurntOut, Position, Score, Spark, registry};
use ecs_runtime::Name;
use ecs_runtime::prelude::*;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

/// The game with some rocks, and with `planted` between two systems that pass any difference on.
fn planted<M>(planted: impl IntoSystems<M>) -> (Runtime, Vec<Entity>) {
    let drift = || each(|position: &mut Position| position.y += position.x);
    let mut game = game::runtime();
    let rocks = game.world_mut().spawn_batch((0..40).map(|x| Position { x: x as f32, y: 0.0 }));
    game.on_tick(drift().named("before")).on_tick(planted).on_tick(drift().named("after"));
    (game, rocks)
}

#[track_caller]
fn assert_found(result: Result<Option<Desync>, CheckError>, system: &str, entity: Option<Entity>, words: &str) {
    let desync = result.unwrap().expect("there is a desync");
    assert_eq!((desync.system(), desync.entity()), (system, entity), "{desync}");
    assert!(desync.to_string().contains(system) && desync.to_string().contains(words), "{desync}");
}

#[test]
fn a_local_is_found() {
    fn counting(mut runs: Local<f32>, mut rocks: Query<&mut Position>) {
        *runs += 1.0;
        rocks.iter_mut().nth(3).unwrap().x = *runs;
    }
    let (mut game, rocks) = planted(counting);
    game.world_mut().insert(rocks[0], Name::new("first")).unwrap();
    let rock = game.world().query::<Entity>().iter().nth(3);
    assert_found(game.tick_checked(&registry()), "counting", rock, "`position` at `.x` is 1.0 in a, 2.0 in b");
    assert_eq!(game.world().get::<Position>(rock.unwrap()).unwrap().x, 1.0, "the world is that of the first play");
}

#[test]
fn a_clock_is_found() {
    let start = Instant::now();
    let clock = move |mut score: ResMut<Score>| {
        std::thread::sleep(Duration::from_millis(1));
        score.0 = start.elapsed().as_micros() as u32;
    };
    assert_found(planted(clock.named("clock")).0.tick_checked(&registry()), "clock", None, "resource `score` is");
}

#[test]
fn the_order_of_a_hash_map_is_found_in_writes_commands_and_events() {
    fn shuffled(rocks: &Query<Entity, With<Position>>) -> Vec<Entity> {
        HashMap::<_, _>::from_iter(rocks.iter().map(|rock| (rock, ()))).into_keys().collect()
    }
    fn writing(ids: Query<Entity, With<Position>>, mut rocks: Query<&mut Position>) {
        shuffled(&ids).into_iter().zip(0..).for_each(|(rock, x)| rocks.get_mut(rock).unwrap().x = x as f32);
    }
    fn commanding(ids: Query<Entity, With<Position>>, mut commands: Commands) {
        shuffled(&ids).into_iter().for_each(|rock| commands.insert(rock, Spark(9)));
    }
    fn sending(ids: Query<Entity, With<Position>>, mut events: EventWriter<BurntOut>) {
        events.write_batch(shuffled(&ids).into_iter().map(|rock| BurntOut(rock.index())));
    }
    let found = |mut game: Runtime| game.tick_checked(&registry()).unwrap().unwrap();
    let desync = found(planted(writing).0);
    assert!(desync.system() == "writing" && desync.entity().is_some() && desync.diff().len() > 5, "{desync}");
    assert!(desync.to_string().lines().count() == 7 && desync.to_string().ends_with(" more"), "{desync}");
    let desync = found(planted(commanding).0);
    assert!(desync.system() == "commanding" && desync.to_string().contains("row order"), "{desync}");
    assert_eq!(found(planted(sending).0).to_string(), "the events `burnt_out` differ after the system `sending`");

    let last_of = |mut events: EventReader<BurntOut>, mut score: ResMut<Score>| {
        score.0 = events.read().fold(0, |hash, event| hash.wrapping_mul(31) ^ event.0);
    };
    let desync = found(planted((sending, last_of.named("reading"))).0);
    assert!(desync.system() == "sending" && desync.to_string().contains("`reading`\n  resource `score`"), "{desync}");
}

#[test]
fn a_spawner_is_told_from_the_systems_whose_commands_come_first() {
    let spawning = |mut runs: Local<u8>, mut spawner: Spawner| {
        *runs += 1;
        spawner.spawn_batch((0..*runs).map(Spark));
    };
    let desync = planted(spawning.named("spawning")).0.tick_checked(&registry()).unwrap().unwrap();
    assert!(desync.system() == "spawning" && desync.entity().is_some(), "{desync}");
}

#[test]
fn one_bit_is_found_in_a_fused_system_and_before_the_tick() {
    let scaling = |factor: f32| each(move |position: &mut Position| position.x *= factor).named("scaling");
    let ((mut a, rocks), (mut b, _)) = (planted(scaling(1.0)), planted(scaling(1.0_f32.next_up())));
    a.world_mut().insert(rocks[1], Name::new("Ceres")).unwrap();
    b.world_mut().insert(rocks[1], Name::new("Ceres")).unwrap();
    let words = r#""Ceres": `position` at `.x` is 1.0 in a, 1.0000001 in b"#;
    assert_found(a.tick_beside(&mut b, &registry()), "scaling", Some(rocks[1]), words);
    assert_found(a.tick_beside(&mut b, &registry()), "", Some(rocks[1]), "differ before the tick");
}

#[test]
fn a_system_that_only_one_side_has_is_found_wherever_it_is() {
    let cheat = || (|world: &mut World| world.resource_mut::<Score>().0 += 1).named("cheat");
    let idle = || (|| {}).named("idle");
    for is_first in [true, false] {
        let mut pair = [planted((idle(), cheat())).0, planted(system_set("nothing")).0];
        let [a, b] = pair.get_disjoint_mut(if is_first { [0, 1] } else { [1, 0] }).unwrap();
        assert_found(a.tick_beside(b, &registry()), "cheat", None, "`score`");
    }
    assert_eq!(planted(idle()).0.tick_beside(&mut planted(system_set("nothing")).0, &registry()).unwrap(), None);
}

#[test]
fn start_up_systems_and_observers_are_traced() {
    struct Poke;
    let counting = || {
        |mut runs: Local<u32>, mut score: ResMut<Score>| {
            *runs += 1;
            score.0 = *runs;
        }
    };
    let mut game = game::runtime();
    assert_found(game.on_start(counting().named("seeding")).tick_checked(&registry()), "seeding", None, "`score`");

    let poking = |ids: Query<Entity>, mut commands: Commands| commands.trigger(ids.iter().next().unwrap(), Poke);
    let mut game = planted(poking.named("poking")).0;
    game.observe(move |_: On<Poke>, runs: Local<u32>, score: ResMut<Score>| counting()(runs, score));
    assert_found(game.tick_checked(&registry()), "poking", None, "hooks and observers");
}

#[test]
fn tracing_changes_neither_the_game_nor_what_frames_see() {
    #[derive(Component)]
    #[component(transient)]
    struct Sprite;
    #[derive(Resource, Default, Debug, PartialEq)]
    #[resource(transient)]
    struct Seen(Vec<[usize; 5]>);
    type New<'w> = Query<'w, Entity, Added<Position>>;
    fn draw(
        new: New,
        sprites: Query<&Sprite>,
        mut gone: Removed<Spark>,
        mut events: EventReader<BurntOut>,
        frame: Res<FrameTime>,
        mut seen: ResMut<Seen>,
        mut commands: Commands,
    ) {
        seen.0.push([
            new.count(),
            sprites.count(),
            gone.read().count(),
            events.read().count(),
            frame.restored().into(),
        ]);
        new.iter().for_each(|entity| commands.insert(entity, Sprite));
    }

    let registry = registry();
    let mut games = [(); 4].map(|()| game::runtime());
    games.iter_mut().for_each(|game| _ = game.init_resource::<Seen>().on_frame(draw).set_executor(Executor::Parallel));
    let start = games[1].world_mut().checkpoint().unwrap();
    for tick in 0..60 {
        games.iter_mut().for_each(|game| game::steer(game.world_mut(), &game::input(tick)));
        let [plain, checked, left, right] = &mut games;
        plain.tick().unwrap();
        assert_eq!(
            (checked.tick_checked(&registry).unwrap(), left.tick_beside(right, &registry).unwrap()),
            (None, None)
        );
        games.iter_mut().for_each(|game| game.present(Duration::ZERO).unwrap());
    }
    for game in &games[1..] {
        assert_eq!(registry.checksum(game.world()).unwrap(), registry.checksum(games[0].world()).unwrap());
        assert_eq!(game.world().resource::<Seen>(), games[0].world().resource::<Seen>());
    }
    games[1].world_mut().rewind(&start).unwrap();
}

#[test]
fn the_space_game_has_no_desync() {
    let [mut plain, mut checked] = [(); 2].map(|()| space_game::Game::generate(300, 1).unwrap());
    for _ in 0..40 {
        plain.tick().unwrap();
        assert_eq!(checked.runtime_mut().tick_checked(&space_game::registry()).unwrap(), None);
    }
    assert_eq!(plain.checksum().unwrap(), checked.checksum().unwrap());
}

#[test]
fn errors_and_panics_leave_a_runtime_that_works() {
    #[derive(Component, Clone)]
    struct Stray;
    #[derive(Resource, Default)]
    #[resource(transient)]
    struct Runs(u32);

    let (mut game, rocks) = planted(|mut runs: ResMut<Runs>| {
        runs.0 += 1;
        assert_ne!(runs.0, 2);
        if runs.0 > 2 { Err(std::io::Error::other("tired")) } else { Ok(()) }
    });
    game.init_resource::<Runs>().world_mut().insert(rocks[0], Stray).unwrap();
    assert!(matches!(game.tick_checked(&registry()), Err(CheckError::Save(_))));
    game.world_mut().remove::<Stray>(rocks[0]).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| game.tick_checked(&registry()))).is_err());
    assert_eq!((game.world().resource::<Time>().tick(), game.world().resource::<Runs>().0), (1, 2));
    assert!(
        matches!(game.tick_checked(&registry()), Err(CheckError::Tick(error)) if error.to_string().contains("tired"))
    );
}
