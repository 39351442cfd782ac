//! A new role from outside the crate: pirates lie still beside a trade route until prey comes near.
//! It takes one function and one call. No system changes.
//!
//! `cargo run -p space-game --example pirate_ambush`

use ecs_runtime::prelude::*;
use space_game::*;

const PIRATE_AMBUSH: Role = Role::new("pirate_ambush");
const PIRATES: Faction = Faction(2);

fn pirate_ambush(pirate: &Context) -> Decision {
    // Once sprung, it chases further than it would have let prey come.
    let patience = if pirate.state == State::Idle { 150.0 } else { 350.0 };
    match pirate.nearest_hostile.filter(|prey| prey.distance < patience) {
        None => Decision::default(),
        prey if pirate.health_fraction < 0.3 => Decision::new(State::Flee, prey),
        prey => Decision::new(State::Attack, prey).firing(pirate.hostile_in_range()),
    }
}

fn spawn_pirate(world: &mut World, position: Position) -> Entity {
    world.spawn((
        Ship::Fighter,
        position,
        PIRATES,
        Collider { radius: 9.0 },
        Health::full(150.0),
        Engine { speed: 180.0, turn_rate: 4.0 },
        Weapon { damage: 12.0, ..Weapon::CANNON },
        // Others see it only from a fifth of their usual range.
        Detectable { signature: 0.2 },
        Autonomous::new(PIRATE_AMBUSH),
    ))
}

/// Plays twenty seconds, and gives the tick of each change in what the pirate does. `None` is its end.
fn ambush() -> Result<Vec<(u64, Option<State>)>, GameError> {
    let mut game = Game::opening();
    game.register_role(PIRATE_AMBUSH, pirate_ambush);
    let pirate = spawn_pirate(game.world_mut(), Position::at(880.0, 1020.0));

    let mut story = Vec::new();
    while game.ticks() < 1200 {
        game.tick()?;
        story.push((game.ticks(), game.world().get::<Autonomous>(pirate).map(|autopilot| autopilot.state)));
    }
    story.dedup_by_key(|(_, state)| *state);
    Ok(story)
}

fn main() -> Result<(), GameError> {
    for (tick, state) in ambush()? {
        match state {
            Some(state) => println!("tick {tick:4}: {state:?}"),
            None => println!("tick {tick:4}: destroyed"),
        }
    }
    Ok(())
}

#[test]
fn the_pirate_waits_and_then_attacks() {
    let story = ambush().unwrap();
    assert!(matches!(story[..], [(1, Some(State::Idle)), (60.., Some(State::Attack)), ..]), "{story:?}");
}
