//! `Predictor`: runs a client's game ahead of the server's, and corrects it.

use crate::error::{NetError, NetErrorKind, Result};
use crate::replication::Replica;
use crate::simulation::{ApplyInput, Simulation, Ticks};
use ecs_core::{Checkpoint, Time, World};
use ecs_save::Registry;
use std::collections::VecDeque;
use std::fmt;

/// Plays a client's inputs at once, on top of the world that the server last confirmed.
///
/// The inputs are numbered from 1. The server plays one in each tick, and says with each packet how many it has played.
/// `Client` and `Server` do that over `renet`.
pub struct Predictor<I> {
    registry: Registry,
    apply: ApplyInput<I>,
    max_ahead: usize,
    confirmed_inputs: u64,
    has_joined: bool,
    /// The game after the confirmed inputs. A mark is `None` where an error or a panic came before it was made.
    confirmed: Option<Mark>,
    /// The later inputs, each with the game after it.
    pending: VecDeque<(I, Option<Mark>)>,
}

struct Mark {
    checkpoint: Checkpoint,
    fingerprint: u64,
}

/// What [`Predictor::correct`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Correction {
    /// The game has got its first world.
    Joined,
    /// The prediction was exact, and the game is untouched.
    Confirmed,
    /// The game went back to the server's world, and played the inputs that the server has yet to.
    Mispredicted {
        /// How many those were.
        replayed_ticks: usize,
    },
}

impl<I> Predictor<I> {
    /// `apply` puts this client's input into the world before a tick, as the server does.
    pub fn new(registry: &Registry, apply: impl FnMut(&mut World, &I) + Send + 'static) -> Self {
        let (registry, apply) = (registry.clone(), Box::new(apply));
        Self {
            registry,
            apply,
            max_ahead: 120,
            confirmed_inputs: 0,
            has_joined: false,
            confirmed: None,
            pending: VecDeque::new(),
        }
    }

    /// Sets how many ticks the game may run ahead of the confirmed world. The default is 120.
    pub fn set_max_ahead(&mut self, ticks: usize) -> &mut Self {
        self.max_ahead = ticks;
        self
    }

    /// The inputs that the server has yet to confirm, each with its number, from the oldest.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = (u64, &I)> + ExactSizeIterator {
        self.pending.iter().enumerate().map(|(place, (input, _))| (self.confirmed_inputs + 1 + place as u64, input))
    }

    /// Plays one tick with `input`, and returns true. Before the first [`correct`](Self::correct), and while the game
    /// is as far ahead as it may be, it drops `input` and returns false.
    ///
    /// A tick in which a system fails is played all the same, and then reported.
    pub fn predict(&mut self, game: &mut dyn Simulation, input: I) -> Result<bool, NetError> {
        if !self.has_joined || self.pending.len() >= self.max_ahead {
            return Ok(false);
        }
        let mut ticks = Ticks::default();
        let (input, mark) = self.pending.push_back_mut((input, None));
        ticks.play(game, &mut self.apply, input);
        *mark = Some(Mark::of(&self.registry, game)?);
        ticks.finish().map(|()| true)
    }

    /// Compares the prediction with `replica`, whose world the server reached after `played_inputs` of this client's
    /// inputs. If they differ, the game takes that world and plays the later inputs again.
    pub fn correct(
        &mut self,
        game: &mut dyn Simulation,
        replica: &mut Replica,
        played_inputs: u64,
    ) -> Result<Correction, NetError> {
        let mut ticks = Ticks::starting(game);
        check_rates(game.world_mut(), replica.world())?;
        let earlier = self.confirmed.as_ref().map(|mark| mark.checkpoint.clone());
        self.confirm(played_inputs)?;
        if self.is_right(game.world_mut(), replica)? {
            return ticks.finish().map(|()| Correction::Confirmed);
        }
        let world = game.world_mut();
        let earlier = earlier.and_then(|checkpoint| world.snapshot_at(&checkpoint).ok());
        self.pending.iter_mut().for_each(|(_, mark)| *mark = None);
        // The rewind takes back the events of the later ticks. If a restore has lost the checkpoint, the copy still
        // gives the right world.
        _ = self.confirmed.take().map(|mark| world.rewind(&mark.checkpoint));
        replica.mirror.copy_to(world, |entity| earlier.as_ref().is_none_or(|earlier| !earlier.contains(entity)))?;
        let correction = match std::mem::replace(&mut self.has_joined, true) {
            true => Correction::Mispredicted { replayed_ticks: self.pending.len() },
            false => Correction::Joined,
        };
        self.confirmed = Some(Mark::of(&self.registry, game)?);
        for (input, mark) in &mut self.pending {
            ticks.play(game, &mut self.apply, input);
            *mark = Some(Mark::of(&self.registry, game)?);
        }
        ticks.finish().map(|()| correction)
    }

    /// Whether the game at the confirmed mark is the replica's world, and has played on from there.
    fn is_right(&self, world: &World, replica: &mut Replica) -> Result<bool> {
        let is_intact = self.pending.iter().all(|(_, mark)| mark.is_some());
        let Some(mark) = self.confirmed.as_ref().filter(|_| is_intact) else { return Ok(false) };
        if mark.fingerprint == replica.fingerprint()? {
            return Ok(true);
        }
        // A replica that lacks some entities isn't told of empty tables. Fingerprints cover those, and checksums don't.
        let Ok(predicted) = world.snapshot_at(&mark.checkpoint) else { return Ok(false) };
        Ok(self.registry.checksum(&predicted)? == self.registry.checksum(replica.world())?)
    }

    fn confirm(&mut self, played_inputs: u64) -> Result<()> {
        let (least, most) = (self.confirmed_inputs, self.confirmed_inputs + self.pending.len() as u64);
        if !(least..=most).contains(&played_inputs) {
            return Err(NetErrorKind::Request.because(format!(
                "the server is said to have played {played_inputs} inputs, but it had played {least}, and there are \
                 {most}"
            )));
        }
        let newest = self.pending.drain(..(played_inputs - least) as usize).next_back();
        self.confirmed = newest.map_or(self.confirmed.take(), |(_, mark)| mark);
        self.confirmed_inputs = played_inputs;
        Ok(())
    }
}

fn check_rates(client: &World, server: &World) -> Result<()> {
    match [client, server].map(|world| world.get_resource().map(Time::rate)) {
        [Some(client), Some(server)] if client != server => Err(NetErrorKind::Incompatible
            .because(format!("the server ticks at {server} Hz, and the client at {client} Hz; use one rate"))),
        _ => Ok(()),
    }
}

impl Mark {
    fn of(registry: &Registry, game: &mut dyn Simulation) -> Result<Self> {
        let world = game.world_mut();
        Ok(Self { fingerprint: registry.fingerprint(world)?, checkpoint: world.checkpoint()? })
    }
}

impl<I> fmt::Debug for Predictor<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictor")
            .field("confirmed_inputs", &self.confirmed_inputs)
            .field("pending", &self.pending.len())
            .finish_non_exhaustive()
    }
}
