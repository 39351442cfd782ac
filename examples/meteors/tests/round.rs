//! The game, without a window.

use ecs_runtime::prelude::*;
use meteors::rules::{self, Body, Controls, Score};
use meteors::screens::{self, Paused, Press, Screen};

fn playing() -> Runtime {
    let mut game = Runtime::new();
    game.add_plugin(screens::plugin).add_plugin(rules::plugin);
    press(&mut game, Press::Confirm);
    game
}

fn press(game: &mut Runtime, press: Press) {
    game.world_mut().write_event(press);
    play(game, 2);
}

fn play(game: &mut Runtime, ticks: u32) -> (Screen, Score, Vec<(Entity, Body)>) {
    (0..ticks).for_each(|_| game.tick().unwrap());
    let world = game.world();
    (
        *world.resource(),
        *world.resource(),
        world.query::<(Entity, &Body)>().iter().map(|(id, body)| (id, *body)).collect(),
    )
}

#[test]
fn three_landings_end_the_round_and_the_menu_starts_another() {
    let mut game = playing();
    assert_eq!(play(&mut game, 500).0, Screen::Play);
    assert_eq!(play(&mut game, 100), (Screen::GameOver, Score(0), Vec::new()));
    (0..2).for_each(|_| press(&mut game, Press::Confirm));
    assert!(game.world().find_path("Cannon").is_some());
}

#[test]
fn nothing_moves_in_a_pause() {
    let mut game = playing();
    play(&mut game, 200);
    press(&mut game, Press::Pause);
    let still = play(&mut game, 0);
    assert_eq!((play(&mut game, 500), game.world().resource()), (still.clone(), &Paused(true)));
    press(&mut game, Press::Pause);
    assert_ne!(play(&mut game, 1), still);
}

#[test]
fn shots_score_and_a_lost_round_rewinds_to_the_same_course() {
    let mut game = playing();
    game.insert_resource(Controls { steer: 0.1, fire: true });
    let start = game.world().snapshot().unwrap();
    let course = |game: &mut Runtime| Vec::from_iter((0..20).map(|_| play(game, 100)));
    let first = course(&mut game);
    assert!(matches!(first[19], (Screen::GameOver, Score(1..), _)));
    game.world_mut().restore(&start);
    assert_eq!(course(&mut game), first);
}
