//! `Replay`: plays, seeks and verifies what a `Recorder` wrote.

use super::file::{Extent, Kind, Records, Start, hash_types, read_tick};
use crate::error::{NetError, NetErrorKind, Result};
use crate::release::Release;
use crate::simulation::{ApplyInput, Simulation, Ticks};
use ecs_core::World;
use ecs_save::Registry;
use serde::de::DeserializeOwned;
use std::fmt;
use std::io::{Read, Seek};

/// A replay that is open. It keeps the inputs in memory, and reads a save when it needs one.
///
/// A *position* is a number of ticks since the recording started.
pub struct Replay<I, R> {
    registry: Registry,
    apply: ApplyInput<I>,
    records: Records<R>,
    start: Start,
    /// Each input, with the fingerprint after it.
    ticks: Vec<(I, u64)>,
    /// The first is at position 0.
    saves: Vec<Extent>,
    position: Option<u64>,
}

/// What [`Replay::verify`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every tick gave the recorded fingerprint.
    Matches,
    /// The game differs from the recorded one, first at this position. It is left there.
    Differs {
        /// How many ticks were played, the one that differs included.
        position: u64,
    },
    /// The fingerprints are of another release, so they show nothing. The replay still plays.
    OtherRelease {
        /// What differs.
        reason: String,
    },
}

impl<I: DeserializeOwned, R: Read + Seek> Replay<I, R> {
    /// Reads a replay up to its end, or up to where it is cut or damaged. `apply` puts an input into the world before a
    /// tick, as the recorded game did.
    pub fn open(
        reader: R,
        registry: &Registry,
        apply: impl FnMut(&mut World, &I) + Send + 'static,
    ) -> Result<Self, NetError> {
        let no_start = || NetErrorKind::Malformed.because("the replay is cut or damaged before its first save ends");
        let mut records = Records::open(reader)?;
        let start = records.next()?.filter(|(kind, ..)| *kind == Kind::Start);
        let start = start.and_then(|(.., payload)| postcard::from_bytes(&payload).ok()).ok_or_else(no_start)?;
        let (mut ticks, mut saves) = (Vec::new(), Vec::new());
        while let Some((kind, extent, payload)) = records.next()? {
            match kind {
                Kind::Save => saves.push(extent),
                _ => ticks.push(read_tick(&payload).ok_or_else(|| other_input(ticks.len()))?),
            }
        }
        saves.first().filter(|save| save.earlier_ticks == 0).ok_or_else(no_start)?;
        Ok(Self { registry: registry.clone(), apply: Box::new(apply), records, start, ticks, saves, position: None })
    }

    /// How many ticks it has, which is also its last position.
    pub fn ticks(&self) -> u64 {
        self.ticks.len() as u64
    }

    /// How many bytes at the end of the file are cut or damaged, and are left out.
    pub fn lost_bytes(&self) -> u64 {
        self.records.unread_bytes()
    }

    /// Where the last call left the game, or `None` before the first.
    pub fn position(&self) -> Option<u64> {
        self.position
    }

    /// The input of each tick.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &I> {
        self.ticks.iter().map(|(input, _)| input)
    }

    /// Puts `game`, which has its systems, at `position`. It loads the last intact save up to there, and plays on.
    ///
    /// A failing system stops nothing, and is reported at the end.
    pub fn seek(&mut self, game: &mut dyn Simulation, position: u64) -> Result<(), NetError> {
        if position > self.ticks() {
            let beyond = format!("the replay has {} ticks, so it has no position {position}", self.ticks());
            return Err(NetErrorKind::Request.because(beyond));
        }
        let (saved, mut ticks) = (self.load(game, position)?, Ticks::default());
        (saved..position).for_each(|from| self.play(game, from, &mut ticks));
        ticks.finish()
    }

    /// Plays the next tick, from the start at first. At the end it returns false.
    pub fn step(&mut self, game: &mut dyn Simulation) -> Result<bool, NetError> {
        let (from, mut ticks) = (self.position.map_or_else(|| self.load(game, 0), Ok)?, Ticks::default());
        if from < self.ticks() {
            self.play(game, from, &mut ticks);
        }
        ticks.finish().map(|()| from < self.ticks())
    }

    /// Plays the whole replay on `game`, and compares each tick's fingerprint with the recorded one. A system that
    /// fails is no error here, since it may have failed in the recorded game too.
    pub fn verify(&mut self, game: &mut dyn Simulation) -> Result<Verdict, NetError> {
        self.load(game, 0)?;
        if self.start.release != Release::own() {
            let reason = format!("it has ecs-net {}, and this program has {}", self.start.release, Release::own());
            return Ok(Verdict::OtherRelease { reason });
        } else if self.registry.fingerprint(game.world_mut())? != self.start.fingerprint {
            let reason = "its first save loads as another world, so the game's types, its registry or its `on_load` \
                          systems have changed";
            return Ok(Verdict::OtherRelease { reason: reason.into() });
        }
        for from in 0..self.ticks() {
            self.play(game, from, &mut Ticks::default());
            if self.registry.fingerprint(game.world_mut())? == self.ticks[from as usize].1 {
                continue;
            } else if hash_types(&self.registry)? == self.start.types {
                return Ok(Verdict::Differs { position: from + 1 });
            }
            let reason = format!("it has another registry, and its fingerprints differ from tick {} on", from + 1);
            return Ok(Verdict::OtherRelease { reason });
        }
        Ok(Verdict::Matches)
    }

    /// Loads the last intact save up to `position`, and returns its own.
    fn load(&mut self, game: &mut dyn Simulation, position: u64) -> Result<u64> {
        for &extent in self.saves.iter().rev().skip_while(|save| save.earlier_ticks > position) {
            if let Some(save) = self.records.read_save(extent)? {
                self.position = None;
                game.load_state(&self.registry, &mut save.as_slice())?;
                return Ok(*self.position.insert(extent.earlier_ticks));
            }
        }
        Err(NetErrorKind::Malformed.because(format!("every save in the replay up to position {position} is damaged")))
    }

    fn play(&mut self, game: &mut dyn Simulation, from: u64, ticks: &mut Ticks) {
        self.position = Some(from + 1);
        ticks.play(game, &mut self.apply, &self.ticks[from as usize].0);
    }
}

fn other_input(earlier_ticks: usize) -> NetError {
    NetErrorKind::Incompatible.because(format!(
        "the input of tick {} is of another type; open the replay with the type that it was recorded with",
        earlier_ticks + 1
    ))
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matches => f.write_str("every tick matches the recording"),
            Self::Differs { position } => write!(f, "the game differs from the recording after {position} ticks"),
            Self::OtherRelease { reason } => {
                write!(f, "the replay's fingerprints are of another release, and can't be compared: {reason}")
            }
        }
    }
}

impl<I, R> fmt::Debug for Replay<I, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("ticks", &self.ticks.len())
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}
