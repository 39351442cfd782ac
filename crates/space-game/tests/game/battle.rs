//! Whole games.

use crate::arena::run;
use space_game::*;

fn totals(game: &Game) -> [u64; 5] {
    let totals = game.statistics();
    [totals.shots, totals.kills, totals.ore_mined, totals.trades, totals.launches]
}

fn ships(game: &Game) -> usize {
    game.world().query::<&Ship>().count()
}

#[test]
fn a_generated_map_has_the_entities_asked_for_at_one_density() {
    for entities in [50, 51, 1124, 1125, 20_000] {
        let game = Game::generate(entities, 1).unwrap();
        assert_eq!(game.world().len(), entities as usize);
        assert!(ships(&game) * 3 >= game.world().len());
        assert!((game.map().size.powi(2) / entities as f32 - 14_400.0).abs() < 1.0);
    }
}

#[test]
fn the_smallest_maps_run_and_too_large_a_one_is_refused() {
    for entities in 0..10 {
        let mut game = Game::generate(entities, 1).unwrap();
        assert_eq!(game.world().len(), entities as usize);
        run(&mut game, 20);
    }
    let message = Game::generate(MAX_ENTITIES + 1, 1).unwrap_err().to_string();
    assert!(message.ends_with("at most 4000000 entities, not 4000001"), "{message}");
}

#[test]
fn the_battle_sustains_itself() {
    for mut game in [Game::opening(), Game::generate(200, 3).unwrap()] {
        for _half_minute in 0..3 {
            let before = totals(&game);
            for _ in 0..30 {
                run(&mut game, 60);
                assert!(ships(&game) * 5 >= game.world().len(), "{} of {}", ships(&game), game.world().len());
            }
            let after = totals(&game);
            assert!(before.iter().zip(after).all(|(&before, after)| after > before), "{before:?}, then {after:?}");
        }
    }
}
