//! `Recorder`: writes a replay.

use super::file::{Kind, Start, append_opening, append_record, hash_types, read_tick};
use crate::error::{NetError, NetErrorKind, Result};
use crate::release::Release;
use crate::simulation::{Simulation, Ticks};
use ecs_save::Registry;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt;
use std::io::Write;
use std::marker::PhantomData;

/// Writes a replay while a game is played. `I` is all the input of one tick.
///
/// Each call writes and flushes whole records, so there is nothing to finish, and a crash loses at most the last tick.
pub struct Recorder<I, W> {
    registry: Registry,
    writer: W,
    save_interval: u64,
    ticks: u64,
    ticks_at_save: u64,
    /// Whether a tick is missing, or may be written in part. No later one could be played.
    is_broken: bool,
    input: PhantomData<fn(&I)>,
}

impl<I: Serialize + DeserializeOwned, W: Write> Recorder<I, W> {
    /// Starts a replay with a save of `game`, whose start-up systems run first if they have yet to.
    pub fn start(game: &mut dyn Simulation, registry: &Registry, writer: W) -> Result<Self, NetError> {
        Ticks::starting(game).finish()?;
        let fingerprint = registry.fingerprint(game.world_mut())?;
        let start = Start { release: Release::own(), fingerprint, types: hash_types(registry)? };
        let mut bytes = Vec::new();
        append_opening(&mut bytes);
        append_record(
            &mut bytes,
            Kind::Start,
            0,
            &postcard::to_allocvec(&start).expect("it can be written to memory"),
        )?;

        let (registry, input) = (registry.clone(), PhantomData);
        let mut recorder =
            Self { registry, writer, save_interval: 600, ticks: 0, ticks_at_save: 0, is_broken: false, input };
        recorder.append_save(game, &mut bytes)?;
        recorder.write(&bytes).map(|()| recorder)
    }

    /// Sets how many ticks lie between the saves that make seeking quick. The default is 600.
    pub fn set_save_interval(&mut self, ticks: u64) -> &mut Self {
        self.save_interval = ticks;
        self
    }

    /// Records the tick that `game` has just played with `input`. Call it before anything else changes the world.
    ///
    /// If the tick can't be written, the replay ends before it, and later calls fail too. If only a save can't be made,
    /// that is reported, and the recording goes on.
    pub fn record(&mut self, game: &mut dyn Simulation, input: &I) -> Result<(), NetError> {
        let fingerprint = self.registry.fingerprint(game.world_mut()).inspect_err(|_| self.is_broken = true)?;
        self.record_fingerprint(input, fingerprint)?;
        if self.ticks - self.ticks_at_save >= self.save_interval {
            let mut bytes = Vec::new();
            self.append_save(game, &mut bytes)?;
            self.write(&bytes)?;
        }
        Ok(())
    }

    /// Like [`record`](Self::record), for a tick that the game has already left behind, such as one that `Peer` has
    /// confirmed. It adds no saves, so seeking plays from the start.
    pub fn record_fingerprint(&mut self, input: &I, fingerprint: u64) -> Result<(), NetError> {
        if std::mem::replace(&mut self.is_broken, true) {
            return Err(NetErrorKind::Request.because("the replay has ended at an earlier error; start another"));
        }
        let unfit = "the input would not load from postcard, which can't hold types that use serde's `untagged`, \
                     `tag`, `flatten`, `skip_serializing_if` or `skip_deserializing`";
        let payload = postcard::to_extend(input, fingerprint.to_le_bytes().to_vec()).ok();
        let payload =
            payload.filter(|it| read_tick::<I>(it).is_some()).ok_or_else(|| NetErrorKind::World.because(unfit))?;
        let mut bytes = Vec::new();
        append_record(&mut bytes, Kind::Tick, self.ticks, &payload)?;
        self.ticks += 1;
        self.write(&bytes)
    }

    /// The writer, which has the whole replay so far.
    pub fn into_inner(self) -> W {
        self.writer
    }

    fn append_save(&mut self, game: &mut dyn Simulation, bytes: &mut Vec<u8>) -> Result<()> {
        let mut save = Vec::new();
        self.ticks_at_save = self.ticks;
        game.save_state(&self.registry, &mut save)?;
        append_record(bytes, Kind::Save, self.ticks, &save)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.is_broken = true;
        self.writer.write_all(bytes)?;
        self.writer.flush()?;
        self.is_broken = false;
        Ok(())
    }
}

impl<I, W> fmt::Debug for Recorder<I, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("save_interval", &self.save_interval).finish_non_exhaustive()
    }
}
