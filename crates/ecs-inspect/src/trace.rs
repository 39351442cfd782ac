//! Who wrote what in a tick: the game's thread takes a snapshot after each writer, and another thread compares them.

use crate::changes::Changes;
use ecs_core::{Snapshot, World};
use ecs_save::reflect::{Place, Reflector};
use ecs_schedule::Probed;
use serde::Serialize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// After more edits than this between two ticks, the next tick isn't traced.
const MAX_EDITS: usize = 100;

/// What can change a world.
#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "by", content = "system", rename_all = "lowercase")]
pub enum Writer {
    System(String),
    /// The commands of this system, with the hooks and observers that they set off.
    Commands(String),
    /// What a tick does around its systems: it changes states, delivers triggers that waited, and advances `Time`.
    Runtime,
    /// The game's own code between two ticks, frame systems included.
    Outside,
    Inspector,
}

/// The world after each `Writer` since the last tick.
#[derive(Default)]
pub struct Moments {
    /// That last tick.
    tick: u64,
    worlds: Vec<(Writer, Snapshot)>,
    /// Whether a snapshot is missing, so that the next would blame the wrong writer.
    has_gap: bool,
    /// False if the tick ran with another probe, or with none.
    was_probed: bool,
    pub time_in_probe: Duration,
}

impl Moments {
    /// For after a tick that ended halfway, whose writers are lost.
    pub fn with_gap(tick: u64) -> Self {
        Self { tick, has_gap: true, ..Self::default() }
    }

    fn note(&mut self, writer: Writer, world: &World) {
        match world.snapshot() {
            Ok(snapshot) => self.worlds.push((writer, snapshot)),
            Err(_) => self.has_gap = true,
        }
    }

    /// Notes a moment after `tick`: one of the two around an edit, or the start of the next tick.
    pub fn note_between_ticks(&mut self, tick: u64, writer: Writer, world: &World) {
        // A rollback has undone the moments after another tick.
        if tick != self.tick {
            *self = Self { tick, ..Self::default() };
        }
        // A paused game may get any number of edits.
        self.has_gap |= self.worlds.len() > 2 * MAX_EDITS;
        if !self.has_gap {
            self.note(writer, world);
        }
    }

    pub fn note_probed(&mut self, probed: Probed<'_>, world: &World) {
        let start = Instant::now();
        let writer = match probed {
            Probed::Start => Writer::Runtime,
            Probed::System(name) => Writer::System(name.into()),
            Probed::Commands(name) => Writer::Commands(name.into()),
        };
        self.note(writer, world);
        self.was_probed = true;
        self.time_in_probe += start.elapsed();
    }

    /// The trace from `before`, the world after the previous tick, to `after`.
    pub fn into_trace(mut self, before: Snapshot, after: Snapshot, reflector: Arc<Reflector>) -> Option<LazyTrace> {
        if self.has_gap || !self.was_probed {
            return None;
        }
        self.worlds.push((Writer::Runtime, after));
        Some(LazyLock::new(Box::new(move || {
            let mut previous = before;
            let compare = |(writer, world): (Writer, Snapshot)| {
                let changes = Changes::between(&previous, &world, &reflector);
                previous = world;
                (!changes.is_empty()).then_some((writer, changes))
            };
            // A `Serialize` or a `Debug` may panic, which would poison the `LazyLock`.
            let trace = || Trace(self.worlds.into_iter().filter_map(compare).collect());
            catch_unwind(AssertUnwindSafe(trace)).ok()
        })))
    }
}

/// `keeper` works it out soon after the tick, which frees its snapshots.
pub type LazyTrace = LazyLock<Option<Trace>, Box<dyn FnOnce() -> Option<Trace> + Send>>;

/// What each writer changed in one tick, in order.
pub struct Trace(Vec<(Writer, Changes)>);

impl Trace {
    /// Those who changed any of `places`.
    pub fn writers(&self, places: &[Place]) -> Vec<Writer> {
        let wrote = |changes: &Changes| places.iter().any(|place| changes.contains(place));
        let mut writers = Vec::from_iter(self.0.iter().filter(|(_, changes)| wrote(changes)).map(|it| it.0.clone()));
        writers.dedup();
        writers
    }
}
