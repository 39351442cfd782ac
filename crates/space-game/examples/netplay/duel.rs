//! All that joins the game to `ggrs`: checkpoints are its saved states, and fingerprints its checksums.

use ecs_runtime::prelude::*;
use ggrs::{Config, Frame, GgrsRequest, PredictRepeatLast};
use space_game::{Autonomous, Faction, Game, GameError, Input, PlayerControlled, Ship, Weapon};
use std::collections::BTreeMap;
use std::net::SocketAddr;

/// The opening scene, with a player on each side.
#[derive(Debug)]
pub struct Duel {
    pub game: Game,
    pub rollbacks: u32,
    /// The checksum at the start of each frame, as it was last simulated.
    pub checksums: BTreeMap<Frame, u64>,
}

impl Config for Duel {
    type Input = Input;
    type InputPredictor = PredictRepeatLast;
    type State = Checkpoint;
    type Address = SocketAddr;
}

impl Duel {
    pub fn new() -> Self {
        Self { game: Game::opening(), rollbacks: 0, checksums: BTreeMap::new() }
    }

    pub fn fulfil(&mut self, requests: Vec<GgrsRequest<Self>>) -> Result<(), GameError> {
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let checksum = self.game.fingerprint()?;
                    cell.save(frame, Some(self.game.checkpoint()?), Some(checksum.into()));
                    self.checksums.insert(frame, checksum);
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    self.game.rewind(&cell.load().expect("ggrs loads only what it saved"))?;
                    self.rollbacks += 1;
                }
                GgrsRequest::AdvanceFrame { inputs } => self.advance(inputs.into_iter().map(|(input, _)| input))?,
            }
        }
        Ok(())
    }

    /// One frame, with each player's input in turn.
    pub fn advance(&mut self, inputs: impl IntoIterator<Item = Input>) -> Result<(), GameError> {
        for (player, input) in (0..).zip(inputs) {
            if let Some(ship) = spare_ship(self.game.world(), player) {
                self.game.take_over(ship, player)?;
            }
            self.game.set_input(player, input);
        }
        self.game.tick()
    }
}

/// An armed ship for a player who has none. The choice depends on the world alone, so peers agree on it.
fn spare_ship(world: &World, player: u8) -> Option<Entity> {
    if world.query::<&PlayerControlled>().iter().any(|pilot| pilot.player == player) {
        return None;
    }
    let ships = world.query::<(Entity, &Faction)>().filter::<(With<Ship>, With<Weapon>, With<Autonomous>)>();
    ships.iter().find(|(_, faction)| faction.0 == player).map(|(ship, _)| ship)
}
