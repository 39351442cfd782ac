//! Each role does its job.

use crate::arena::{Arena, THEM};
use space_game::*;

#[test]
fn a_patrol_roams_near_the_market_and_hunts_down_what_it_sees() {
    let mut arena = Arena::new();
    let fighter = arena.launch(Ship::Fighter, 3000.0, 2000.0);
    arena.run_until(|arena| arena.distance(fighter, arena.market) < 750.0);
    assert_eq!((arena.get::<Autonomous>(fighter).state, arena.game.statistics().shots), (State::Patrol, 0));

    let &Position { x, y, .. } = arena.get(fighter);
    let intruder = arena.hulk(THEM, x, y + 300.0);
    arena.run(11);
    let autopilot = arena.get::<Autonomous>(fighter);
    assert_eq!((autopilot.state, autopilot.target, autopilot.should_fire), (State::Attack, Some(intruder), false));
    arena.run_until(|arena| !arena.is_alive(intruder));
    assert_eq!((arena.game.statistics().hits, arena.game.statistics().kills), (10, 1));
}

#[test]
fn a_badly_hurt_patrol_goes_home_for_repairs() {
    let mut arena = Arena::new();
    let fighter = arena.launch(Ship::Fighter, 1300.0, 900.0);
    arena.get_mut::<Health>(fighter).current = 10.0;
    arena.run_until(|arena| *arena.get::<Health>(fighter) == Health::full(100.0));
    assert!(arena.distance(fighter, arena.home) < 120.0);
}

#[test]
fn an_escort_stays_with_a_freighter_and_shoots_only_what_comes_near() {
    let mut arena = Arena::new();
    let merchant = arena.launch(Ship::Merchant, 1500.0, 3000.0);
    let escort = arena.launch(Ship::Escort, 1700.0, 3100.0);
    arena.get_mut::<Cargo>(merchant).ore = 1;
    let (distant, near) = (arena.hulk(THEM, 1850.0, 2400.0), arena.hulk(THEM, 1600.0, 1200.0));

    arena.run_until(|arena| arena.get::<Position>(merchant).y < 1700.0);
    assert!(arena.distance(escort, merchant) < 160.0);
    assert_eq!(arena.get::<Autonomous>(escort).target, Some(merchant));
    assert_eq!(arena.get::<Health>(distant).current, 50.0);
    arena.run_until(|arena| !arena.is_alive(near));
}

#[test]
fn a_trader_turns_its_stations_ore_into_credits() {
    let mut arena = Arena::new();
    arena.get_mut::<Station>(arena.home).stock = 100;
    let merchant = arena.launch(Ship::Merchant, 800.0, 700.0);
    for (trades, stock, credits) in [(1, 60, 40), (2, 20, 80), (3, 0, 100)] {
        arena.run_until(|arena| arena.game.statistics().trades == trades);
        assert_eq!(*arena.get::<Station>(arena.home), Station { stock, credits, market: arena.market });
        assert!(arena.distance(merchant, arena.market) < 130.0);
    }
}

#[test]
fn a_miner_brings_an_asteroids_ore_home() {
    let mut arena = Arena::new();
    let asteroid = arena.asteroid(30, 600.0, 900.0);
    arena.launch(Ship::Miner, 500.0, 600.0);
    arena.run_until(|arena| arena.get::<Station>(arena.home).stock > 0);
    assert_eq!((arena.get::<Station>(arena.home).stock, arena.get::<Asteroid>(asteroid).ore), (20, 10));

    arena.run_until(|arena| !arena.is_alive(asteroid));
    assert_eq!((arena.game.statistics().ore_mined, arena.count::<Asteroid>()), (30, 1));
}

#[test]
fn a_hurt_civilian_flees() {
    for ship in [Ship::Miner, Ship::Merchant] {
        let mut arena = Arena::new();
        let (civilian, threat) = (arena.launch(ship, 2000.0, 2000.0), arena.hulk(THEM, 1950.0, 1950.0));
        arena.get_mut::<Health>(civilian).current = 20.0;
        arena.run_until(|arena| arena.distance(civilian, threat) > 230.0);
        assert_eq!(arena.get::<Autonomous>(civilian).state, State::Flee);
        assert!(arena.get::<Position>(civilian).x > 2000.0);
    }
}

#[test]
fn a_station_holds_still_and_shoots_what_is_in_range() {
    let mut arena = Arena::new();
    arena.insert(arena.home, (Weapon::BATTERY, Autonomous::new(Role::STATION_DEFENCE)));
    let (near, far) = (arena.hulk(THEM, 300.0, 500.0), arena.hulk(THEM, 500.0, 800.0));
    arena.run(300);
    assert!(!arena.is_alive(near));
    assert_eq!(arena.get::<Health>(far).current, 50.0);
    assert_eq!(*arena.get::<Position>(arena.home), Position::at(500.0, 500.0));
}

#[test]
fn a_merchant_with_a_weapon_fights_on_its_way_to_market() {
    let mut arena = Arena::new();
    let merchant = arena.launch(Ship::Merchant, 700.0, 500.0);
    arena.insert(merchant, (Cargo { ore: 40, capacity: 40 }, Weapon::CANNON));
    let raider = arena.hulk(THEM, 1100.0, 560.0);
    arena.run_until(|arena| arena.game.statistics().trades == 1);
    assert!(!arena.is_alive(raider));
}

#[test]
fn an_unknown_role_is_reported_and_works_once_registered() {
    const HOMESICK: Role = Role::new("homesick");
    let mut arena = Arena::new();
    let ship = arena.launch(Ship::Fighter, 1000.0, 1000.0);
    arena.get_mut::<Autonomous>(ship).role = HOMESICK;
    let message = arena.game.tick().unwrap_err().to_string();
    assert!(message.contains("`homesick`") && message.contains(&ship.to_string()), "{message}");

    arena.game.register_role(HOMESICK, |ship| Decision::new(State::Dock, ship.home));
    arena.run_until(|arena| arena.distance(ship, arena.home) < 100.0);
}
