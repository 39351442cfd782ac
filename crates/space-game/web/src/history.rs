//! The last ten seconds, to the tick.
//!
//! The game is deterministic, so a few marks stand for all the ticks between them: any tick is a rewind and a short
//! replay away. Only a change from outside can't be replayed, so the tick after one always gets a mark.

use ecs_runtime::prelude::*;
use space_game::{Game, GameError};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// How many ticks back the timeline goes.
const SPAN: u64 = 600;
/// The most ticks from one mark to the next.
const STRIDE: u64 = 15;

/// A kept tick. Going back loses checkpoints, so those that the timeline may go forward to again become snapshots.
enum Mark {
    Checkpoint(Checkpoint),
    Snapshot(Snapshot),
}

/// A game that can be rewound.
pub struct History {
    game: Game,
    marks: BTreeMap<u64, Mark>,
    ticks: RangeInclusive<u64>,
    is_edited: bool,
}

impl History {
    /// A history that begins with `game` as it is.
    pub fn new(mut game: Game) -> Result<Self, GameError> {
        let now = game.ticks();
        Ok(Self {
            marks: [(now, Mark::Checkpoint(game.checkpoint()?))].into(),
            game,
            ticks: now..=now,
            is_edited: false,
        })
    }

    /// The game, at whichever tick it was left.
    pub fn game(&self) -> &Game {
        &self.game
    }

    /// The game, to change. The change enters history with the next tick.
    pub fn edit(&mut self) -> &mut Game {
        self.is_edited = true;
        &mut self.game
    }

    /// The ticks that [`seek`](Self::seek) can reach.
    pub fn ticks(&self) -> &RangeInclusive<u64> {
        &self.ticks
    }

    /// Runs one tick. From a tick in the past, this abandons the ones that had followed it.
    pub fn tick(&mut self) -> Result<(), GameError> {
        self.game.tick()?;
        let now = self.game.ticks();
        self.ticks = now.saturating_sub(SPAN).max(*self.ticks.start())..=now;

        let oldest_needed = self.last_mark(*self.ticks.start());
        self.marks.retain(|tick, _| (oldest_needed..now).contains(tick));
        if std::mem::take(&mut self.is_edited) || now.is_multiple_of(STRIDE) {
            self.marks.insert(now, Mark::Checkpoint(self.game.checkpoint()?));
        }
        Ok(())
    }

    /// Puts the game as it was on reaching `tick`, or the nearest tick that is kept.
    pub fn seek(&mut self, tick: u64) -> Result<(), GameError> {
        let tick = tick.clamp(*self.ticks.start(), *self.ticks.end());
        let start = self.last_mark(tick);
        let first_lost = if let Mark::Checkpoint(_) = self.marks[&start] { start + 1 } else { 0 };
        for (_, mark) in self.marks.range_mut(first_lost..).rev() {
            if let Mark::Checkpoint(checkpoint) = mark {
                self.game.rewind(checkpoint)?;
                *mark = Mark::Snapshot(self.game.snapshot()?);
            }
        }
        match &self.marks[&start] {
            Mark::Checkpoint(checkpoint) => self.game.rewind(checkpoint)?,
            Mark::Snapshot(snapshot) => self.game.restore(snapshot),
        }
        self.is_edited = false;
        (self.game.ticks()..tick).try_for_each(|_| self.game.tick())
    }

    /// The tick of the last mark up to `tick`.
    fn last_mark(&self, tick: u64) -> u64 {
        *self.marks.range(..=tick).next_back().expect("a mark precedes every tick that is kept").0
    }
}
