//! The world is the whole state: threads, rollback and saves change nothing.

use crate::arena::run;
use ecs_runtime::prelude::*;
use space_game::*;

/// A game in which shots are flying, with a player at the keys.
fn mid_battle() -> Game {
    let mut game = Game::generate(150, 9).unwrap();
    run(&mut game, 180);
    let ship = game.world().query::<Entity>().filter::<(With<Ship>, With<Weapon>)>().iter().next().unwrap();
    game.take_over(ship, 0).unwrap();
    game.set_input(0, Input { thrust: true, fire: true, ..Input::default() });
    assert!(game.world().query::<&Projectile>().count() > 0);
    game
}

fn checksum_after(game: &mut Game, ticks: u32) -> u64 {
    run(game, ticks);
    game.checksum().unwrap()
}

#[test]
fn one_checksum_on_any_number_of_threads() {
    let play = |executor, threads, seed| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut game = Game::generate(1500, seed).unwrap();
            game.runtime_mut().set_executor(executor);
            (checksum_after(&mut game, 240), game.statistics())
        })
    };
    let serial = play(Executor::Serial, 1, 4);
    assert!(serial.1.kills > 0);
    assert_eq!(play(Executor::Parallel, 2, 4), serial);
    assert_eq!(play(Executor::Parallel, 5, 4), serial);
    assert_ne!(play(Executor::Serial, 1, 5), serial);
}

#[test]
fn a_rollback_forgets_what_the_player_did() {
    let (mut game, mut undisturbed) = (mid_battle(), mid_battle());
    let expected = checksum_after(&mut undisturbed, 200);

    let snapshot = game.snapshot().unwrap();
    game.set_input(0, Input { left: true, ..Input::default() });
    assert_ne!(checksum_after(&mut game, 200), expected);
    game.restore(&snapshot);
    assert_eq!(checksum_after(&mut game, 200), expected);
}

#[test]
fn a_game_that_is_saved_and_loaded_again_and_again_goes_the_same_way() {
    let (mut game, mut undisturbed) = (mid_battle(), mid_battle());
    for format in [Format::Json, Format::Binary].repeat(20) {
        let mut file = Vec::new();
        game.save(format, &mut file).unwrap();
        game = Game::opening();
        game.load(file.as_slice()).unwrap();
        assert_eq!(checksum_after(&mut game, 7), checksum_after(&mut undisturbed, 7));
    }
}

#[test]
fn a_fork_plays_on_in_another_game() {
    let (mut game, mut other) = (mid_battle(), Game::opening());
    *other.world_mut() = game.world().fork().unwrap();
    assert_eq!(checksum_after(&mut other, 30), checksum_after(&mut game, 30));
}

#[test]
fn a_bad_save_is_refused_and_the_game_is_kept() {
    let saved = |world: &World| {
        let mut file = Vec::new();
        registry().save(world, Format::Binary, &mut file).unwrap();
        file
    };
    let mut game = Game::opening();
    let (before, whole) = (game.checksum().unwrap(), saved(game.world()));
    let mut shrunk = game.world().fork().unwrap();
    shrunk.resource_mut::<Map>().size = -1.0;

    assert!(matches!(game.load(&whole[..whole.len() / 2]), Err(GameError::Save(_))));
    assert!(matches!(game.load(saved(&World::new()).as_slice()), Err(GameError::NotAGame)));
    assert!(matches!(game.load(saved(&shrunk).as_slice()), Err(GameError::MapSize(-1.0))));
    assert_eq!(game.checksum().unwrap(), before);
    run(&mut game, 1);
}

#[test]
fn a_bad_scene_names_its_fault() {
    let scene = r#"{"entities": [{"components": {"warp_drive": {}}}]}"#;
    let message = Game::from_scene(Map { size: 100.0, seed: 0 }, scene.as_bytes()).unwrap_err().to_string();
    assert!(message.contains("warp_drive"), "{message}");
}

#[test]
fn a_save_without_a_time_starts_at_tick_0() {
    let (mut game, mut file) = (mid_battle(), Vec::new());
    registry().skip::<Time>().save(game.world(), Format::Binary, &mut file).unwrap();
    game.load(file.as_slice()).unwrap();
    assert_eq!(game.ticks(), 0);
}

#[test]
fn an_unknown_role_from_a_file_is_quoted_in_part() {
    let scene = include_str!("../../scenes/opening.json").replace("combat_patrol", &"x".repeat(10_000));
    let mut game = Game::from_scene(Map { size: 1800.0, seed: 0 }, scene.as_bytes()).unwrap();
    let message = game.tick().unwrap_err().to_string();
    assert!(message.len() < 1000 && message.contains("register_role"), "{message}");
}
