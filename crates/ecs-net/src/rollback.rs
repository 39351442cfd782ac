//! `Rollback`: carries out the requests of `ggrs`. Checkpoints are its saved states, and fingerprints its checksums.

use crate::error::{NetError, NetErrorKind};
use crate::simulation::{ApplyInput, Simulation, Ticks};
use ecs_core::{Checkpoint, World};
use ecs_save::Registry;
use ggrs::{Config, GgrsRequest, InputStatus, PredictRepeatLast};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::{self, Debug};
use std::hash::Hash;
use std::marker::PhantomData;
use std::net::SocketAddr;

/// The `ggrs::Config` for the input `I` and the address `A`. A player whose input is late is taken to hold the last.
#[derive(Debug)]
pub struct PeerConfig<I, A = SocketAddr>(PhantomData<fn() -> (I, A)>);

// `Send` and `Sync` are for builds in which any crate turns on the feature `sync-send` of `ggrs`.
impl<I, A> Config for PeerConfig<I, A>
where
    I: Copy + PartialEq + Default + Serialize + DeserializeOwned + Send + Sync + 'static,
    A: Clone + Eq + Hash + Debug + Send + Sync + 'static,
{
    type Input = I;
    type InputPredictor = PredictRepeatLast;
    type State = Checkpoint;
    type Address = A;
}

/// One tick of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlayedTick<I> {
    /// The frame of `ggrs`, which counts from 0.
    pub frame: ggrs::Frame,
    /// By player, with `None` for one who has left.
    pub inputs: Vec<Option<I>>,
    /// The fingerprint of the world after the tick.
    pub fingerprint: u64,
}

/// Carries out the requests of any `ggrs` session, such as a spectator's or a sync test. [`Peer`](crate::Peer) has one.
pub struct Rollback<I> {
    registry: Registry,
    apply: ApplyInput<[Option<I>]>,
    next_frame: ggrs::Frame,
    /// Whether an error or a panic has left requests undone, which the session counts as done.
    is_broken: bool,
}

impl<I> Rollback<I> {
    /// `apply` puts the inputs into the world before each tick. They come by player, with `None` for one who has left.
    pub fn new(registry: &Registry, apply: impl FnMut(&mut World, &[Option<I>]) + Send + 'static) -> Self {
        Self { registry: registry.clone(), apply: Box::new(apply), next_frame: 0, is_broken: false }
    }

    /// Carries out `requests`, and calls `played` after each tick. A failing system stops nothing, and is reported at
    /// the end. Any other error ends the session.
    pub fn fulfil<C: Config<Input = I, State = Checkpoint>>(
        &mut self,
        game: &mut dyn Simulation,
        requests: Vec<GgrsRequest<C>>,
        mut played: impl FnMut(PlayedTick<I>),
    ) -> Result<(), NetError> {
        self.check()?;
        self.is_broken = true;
        let mut ticks = Ticks::starting(game);
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let fingerprint = self.registry.fingerprint(game.world_mut())?;
                    cell.save(frame, Some(game.world_mut().checkpoint()?), Some(fingerprint.into()));
                }
                GgrsRequest::LoadGameState { cell, frame } => {
                    let unsaved = || NetErrorKind::Request.because("the session asks for a frame that was never saved");
                    game.world_mut().rewind(&cell.load().ok_or_else(unsaved)?)?;
                    self.next_frame = frame;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    let present = |(input, status)| (status != InputStatus::Disconnected).then_some(input);
                    let inputs = Vec::from_iter(inputs.into_iter().map(present));
                    ticks.play(game, &mut self.apply, &inputs);
                    let fingerprint = self.registry.fingerprint(game.world_mut())?;
                    played(PlayedTick { frame: self.next_frame, inputs, fingerprint });
                    self.next_frame += 1;
                }
            }
        }
        self.is_broken = false;
        ticks.finish()
    }

    pub(crate) fn check(&self) -> Result<(), NetError> {
        match self.is_broken {
            true => Err(NetErrorKind::Request.because("the session has ended at an earlier error; start another")),
            false => Ok(()),
        }
    }
}

impl<I> Debug for Rollback<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rollback").field("next_frame", &self.next_frame).finish_non_exhaustive()
    }
}
