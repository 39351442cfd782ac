//! Players' ships, as functions of the world alone. Netplay and replays call them before each tick.

use crate::{Autonomous, Faction, GameError, Input, PlayerControlled, Ship, Weapon};
use ecs_runtime::prelude::*;

/// Holds `input` on the ships of `player`. One who has none first gets an armed ship, of faction 0 if `player` is even
/// and of faction 1 if not. The choice depends on the world alone, so every machine agrees on it.
pub fn play(world: &mut World, player: u8, input: Input) {
    if let Some(ship) = spare_ship(world, player) {
        take_over(world, ship, player).expect("the ship flies itself");
    }
    set_input(world, player, input);
}

fn spare_ship(world: &World, player: u8) -> Option<Entity> {
    if world.query::<&PlayerControlled>().iter().any(|pilot| pilot.player == player) {
        return None;
    }
    let ships = world.query::<(Entity, &Faction)>().filter::<(With<Ship>, With<Weapon>, With<Autonomous>)>();
    ships.iter().find(|(_, faction)| faction.0 == player % 2).map(|(ship, _)| ship)
}

pub(crate) fn take_over(world: &mut World, ship: Entity, player: u8) -> Result<(), GameError> {
    let relieved = Some(world.take::<Autonomous>(ship)?);
    Ok(world.insert(ship, PlayerControlled { player, input: Input::default(), relieved })?)
}

pub(crate) fn set_input(world: &mut World, player: u8, input: Input) {
    for pilot in world.query_mut::<&mut PlayerControlled>() {
        if pilot.player == player {
            pilot.input = input;
        }
    }
}
