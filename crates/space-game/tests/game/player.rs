//! Taking a ship over, flying it and handing it back.

use crate::arena::{Arena, THEM};
use space_game::*;

#[test]
fn handing_back_at_once_leaves_the_ship_as_it_was() {
    let mut arena = Arena::new();
    let ship = arena.launch(Ship::Miner, 900.0, 900.0);
    arena.run(30);
    let before = arena.game.world().describe(ship).unwrap().to_string();

    arena.game.take_over(ship, 0).unwrap();
    assert_eq!((arena.count::<Autonomous>(), arena.count::<PlayerControlled>()), (0, 1));
    arena.game.hand_back(ship).unwrap();
    assert_eq!(arena.game.world().describe(ship).unwrap().to_string(), before);
}

#[test]
fn keys_fly_and_fire_their_own_players_ship() {
    let mut arena = Arena::new();
    let (mine, yours) = (arena.launch(Ship::Fighter, 2000.0, 2000.0), arena.launch(Ship::Fighter, 2000.0, 3000.0));
    let target = arena.hulk(THEM, 2200.0, 2000.0);
    arena.game.take_over(mine, 0).unwrap();
    arena.game.take_over(yours, 1).unwrap();

    arena.game.set_input(0, Input { fire: true, ..Input::default() });
    arena.run_until(|arena| !arena.is_alive(target));
    arena.game.set_input(0, Input { thrust: true, right: true, ..Input::default() });
    arena.run(30);
    let position = arena.get::<Position>(mine);
    assert!(position.x > 2005.0 && position.y > 2005.0 && position.rotation > 1.0, "{position:?}");
    assert_eq!(*arena.get::<Position>(yours), Position::at(2000.0, 3000.0));
}

#[test]
fn a_players_miner_still_mines() {
    let mut arena = Arena::new();
    let miner = arena.launch(Ship::Miner, 2000.0, 2000.0);
    arena.asteroid(100, 2050.0, 2000.0);
    arena.game.take_over(miner, 0).unwrap();
    arena.run_until(|arena| arena.get::<Cargo>(miner).ore == 20);
}

#[test]
fn only_an_autopilot_is_relieved_and_only_a_player_hands_back() {
    let mut arena = Arena::new();
    let ship = arena.launch(Ship::Fighter, 900.0, 900.0);
    let before = arena.game.checksum().unwrap();
    assert!(arena.game.take_over(arena.market, 0).unwrap_err().to_string().contains("Autonomous"));
    assert!(matches!(arena.game.hand_back(ship), Err(GameError::NoAutopilot(entity)) if entity == ship));
    assert_eq!(arena.game.checksum().unwrap(), before);
}
