//! `Simulation`: what prediction, rollback and replays need of a game.

use crate::error::{NetError, NetErrorKind, Result};
use ecs_core::World;
use ecs_save::{Registry, SaveError};
use std::error::Error;
use std::io::{Read, Write};

/// A world, and a deterministic way to step it. `Runtime` is one; an engine with its own loop implements this.
pub trait Simulation {
    /// The world, which must hold all that decides the later ticks.
    fn world_mut(&mut self) -> &mut World;

    /// Sets the game up, unless the world shows that this is done. It is called before the first input is applied, so
    /// that nothing depends on whether a frame came first.
    fn start_up(&mut self) -> Result<(), Box<dyn Error + Send + Sync>>;

    /// Runs one step. It counts as completed even if it fails.
    fn step(&mut self) -> Result<(), Box<dyn Error + Send + Sync>>;

    /// Writes a save, from which [`load_state`](Self::load_state) plays on as this simulation does.
    fn save_state(&mut self, registry: &Registry, writer: &mut dyn Write) -> Result<(), SaveError>;

    /// Goes on from what [`save_state`](Self::save_state) wrote.
    fn load_state(&mut self, registry: &Registry, reader: &mut dyn Read) -> Result<(), SaveError>;
}

/// Puts the input of one tick into the world.
pub(crate) type ApplyInput<I> = Box<dyn FnMut(&mut World, &I) + Send>;

/// Plays ticks whose failures must not stop the ones that follow, since no other machine stops there either.
#[derive(Default)]
pub(crate) struct Ticks {
    first_failure: Option<NetError>,
}

impl Ticks {
    pub fn starting(game: &mut dyn Simulation) -> Self {
        Self { first_failure: game.start_up().err().map(|error| NetErrorKind::Tick.because(error)) }
    }

    pub fn play<I: ?Sized>(&mut self, game: &mut dyn Simulation, apply: &mut ApplyInput<I>, input: &I) {
        apply(game.world_mut(), input);
        if let Err(error) = game.step() {
            self.first_failure.get_or_insert(NetErrorKind::Tick.because(error));
        }
    }

    pub fn finish(self) -> Result<()> {
        self.first_failure.map_or(Ok(()), Err)
    }
}
