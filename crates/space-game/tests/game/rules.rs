//! Sensors, collisions, wrecks and shipyards.

use crate::arena::{Arena, THEM, US};
use ecs_runtime::prelude::*;
use space_game::*;

fn shoot(arena: &mut Arena, damage: f32, x: f32, y: f32) {
    let velocity = Velocity { dx: 480.0, ..Velocity::default() };
    arena.game.world_mut().spawn((Projectile { damage }, Position::at(x, y), velocity, THEM));
}

#[test]
fn sensors_agree_with_looking_at_everything() {
    let (mut arena, mut rng) = (Arena::new(), fastrand::Rng::with_seed(5));
    for _ in 0..400 {
        // Some are off the map.
        let (x, y) = (rng.f32() * 4400.0 - 200.0, rng.f32() * 4400.0 - 200.0);
        let ship = arena.hulk(Faction(rng.u8(..3)), x, y);
        arena.insert(ship, (Detectable { signature: rng.f32() }, Collider { radius: rng.f32() * 150.0 }));
    }
    arena.run(10);

    let world = arena.game.world();
    let targets = world.query::<(Entity, &Position, &Faction, &Collider, &Detectable)>();
    let mut seen = 0;
    for (position, faction, detector, contacts) in world.query::<(&Position, &Faction, &Detector, &Contacts)>() {
        let visible = targets.iter().filter_map(|(entity, place, side, collider, detectable)| {
            let distance = position.distance(place) - collider.radius;
            (side != faction && distance < detector.range * detectable.signature)
                .then_some(Contact { entity, distance })
        });
        assert_eq!(contacts.hostile, visible.min_by(|a, b| a.distance.total_cmp(&b.distance)));
        seen += usize::from(contacts.hostile.is_some());
    }
    assert!(seen > 200);
}

#[test]
fn a_shot_passes_its_own_side_and_stops_at_a_rock() {
    let mut arena = Arena::new();
    let (friend, sheltered) = (arena.hulk(THEM, 2100.0, 2000.0), arena.hulk(US, 2300.0, 2000.0));
    arena.asteroid(10, 2200.0, 2000.0);
    shoot(&mut arena, 10.0, 2000.0, 2000.0);
    arena.run(60);
    assert_eq!(arena.count::<Projectile>(), 0);
    assert_eq!([friend, sheltered].map(|ship| arena.get::<Health>(ship).current), [50.0; 2]);
}

#[test]
fn two_fatal_shots_at_once_make_one_wreck_whose_ore_can_be_salvaged() {
    let mut arena = Arena::new();
    let victim = arena.hulk(US, 2000.0, 2000.0);
    arena.insert(victim, Cargo { ore: 30, capacity: 30 });
    (0..2).for_each(|_| shoot(&mut arena, 100.0, 2000.0, 2000.0));
    arena.run(1);
    assert_eq!((arena.game.statistics().kills, arena.count::<Debris>(), arena.count::<Ore>()), (1, 5, 1));

    let salvagers = [1990.0, 2010.0].map(|x| arena.launch(Ship::Miner, x, 2000.0));
    arena.run(100);
    assert_eq!(salvagers.map(|ship| arena.get::<Cargo>(ship).ore), [20, 10]);
    assert_eq!((arena.count::<Debris>(), arena.count::<Ore>()), (0, 0));
}

#[test]
fn a_lost_ship_is_replaced_and_sooner_with_credits() {
    let ticks_to_replace = |credits| {
        let mut arena = Arena::new();
        arena.get_mut::<Station>(arena.home).credits = credits;
        arena.launch(Ship::Miner, 2000.0, 2000.0);
        shoot(&mut arena, 1000.0, 2000.0, 2000.0);
        arena.run_until(|arena| arena.game.statistics().launches == 1);
        assert_eq!((arena.count::<Drill>(), arena.get::<Station>(arena.home).credits), (1, 0));
        arena.game.ticks()
    };
    assert_eq!((ticks_to_replace(20), ticks_to_replace(0)), (120, 420));
}

#[test]
fn overlapping_ships_part() {
    let mut arena = Arena::new();
    let ships = [2000.0, 2005.0].map(|x| arena.hulk(US, x, 2000.0));
    ships.iter().for_each(|&ship| arena.insert(ship, Velocity::default()));
    arena.run(30);
    assert!(arena.distance(ships[0], ships[1]) > 24.0);
}

#[test]
fn what_leaves_the_map_bounces_back() {
    let mut arena = Arena::new();
    let rock = arena.asteroid(10, 10.0, 3990.0);
    arena.insert(rock, Velocity { dx: -60.0, dy: 60.0, d_rotation: 0.0 });
    arena.run(60);
    let position = arena.get::<Position>(rock);
    assert!(position.x > 40.0 && position.y < 3960.0, "{position:?}");
}
