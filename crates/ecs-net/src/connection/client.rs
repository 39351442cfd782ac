//! `Client`: a replica and a predictor on a `RenetClient`.

use super::messages::{Inputs, RELIABLE, UNRELIABLE, append_input, read_state};
use crate::error::{NetError, NetErrorKind, Result};
use crate::prediction::{Correction, Predictor};
use crate::replication::{Ack, Replica};
use crate::simulation::Simulation;
use ecs_core::World;
use ecs_save::Registry;
use renet::RenetClient;
use serde::Serialize;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

/// A predicting client of a [`Server`](crate::Server), for one connection. Its input is an `I`.
pub struct Client<I> {
    replica: Replica,
    predictor: Predictor<I>,
    session: u32,
    /// Of the newest packet.
    ack: Option<Ack>,
}

impl<I: Serialize> Client<I> {
    /// `apply` puts this client's input into the world before a tick, as the server does.
    pub fn new(registry: &Registry, apply: impl FnMut(&mut World, &I) + Send + 'static) -> Self {
        let session = RandomState::new().hash_one(()) as u32;
        Self { replica: Replica::new(registry), predictor: Predictor::new(registry, apply), session, ack: None }
    }

    /// Call it at the game's rate, in place of a tick.
    ///
    /// It corrects the game by the server's newest world, if one has come, and returns what that found. Then it plays a
    /// tick with `input` and sends `input` to the server, unless [`Predictor::predict`] refuses it.
    pub fn update(
        &mut self,
        renet: &mut RenetClient,
        game: &mut dyn Simulation,
        input: I,
    ) -> Result<Option<Correction>, NetError> {
        if let Some(reason) = renet.disconnect_reason() {
            return Err(NetErrorKind::Disconnected.because(format!("the connection has ended: {reason}")));
        }
        append_input(&input, &mut Vec::new())?;
        let played_inputs = self.receive(renet)?;
        let correction = played_inputs.map(|played| self.predictor.correct(game, &mut self.replica, played));
        let predicted = self.predictor.predict(game, input);
        renet.send_message(UNRELIABLE, Inputs::new(self.session, self.ack, self.predictor.pending()).write()?);
        correction.transpose().and_then(|correction| predicted.map(|_| correction))
    }

    /// Applies the states that have come. If one is the newest so far, returns its count of played inputs.
    fn receive(&mut self, renet: &mut RenetClient) -> Result<Option<u64>> {
        let mut newest = None;
        while let Some(state) = renet.receive_message(RELIABLE).or_else(|| renet.receive_message(UNRELIABLE)) {
            let (played_inputs, packet) = read_state(&state)?;
            match self.replica.receive(packet) {
                Ok(ack) if self.ack.replace(ack) != Some(ack) => newest = Some(played_inputs),
                Ok(_) => {}
                Err(error) => {
                    let reason = error.to_string();
                    let is_final = matches!(error.kind(), NetErrorKind::Incompatible | NetErrorKind::TooLarge);
                    if is_final && renet.can_send_message(RELIABLE, reason.len()) {
                        renet.send_message(RELIABLE, reason);
                    }
                    return Err(error);
                }
            }
        }
        Ok(newest)
    }

    /// The world as the server last confirmed it.
    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    /// The replica, for its limits and its fingerprint.
    pub fn replica_mut(&mut self) -> &mut Replica {
        &mut self.replica
    }

    /// The predictor, for its limit.
    pub fn predictor_mut(&mut self) -> &mut Predictor<I> {
        &mut self.predictor
    }
}

impl<I> fmt::Debug for Client<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("predictor", &self.predictor).finish_non_exhaustive()
    }
}
