//! The last ten seconds, to the tick.
//!
//! The game is deterministic, so a few snapshots stand for all the ticks between them: any tick is
//! a restore and a short replay away. Only a change from outside can't be replayed, so the tick
//! after one always gets a snapshot.

use ecs_runtime::prelude::*;
use space_game::{Game, GameError};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// How many ticks back the timeline goes.
const SPAN: u64 = 600;
/// The most ticks from one snapshot to the next.
const STRIDE: u64 = 15;

/// A game that can be rewound.
pub struct History {
    game: Game,
    snapshots: BTreeMap<u64, Snapshot>,
    ticks: RangeInclusive<u64>,
    is_edited: bool,
}

impl History {
    /// A history that begins with `game` as it is.
    pub fn new(game: Game) -> Result<Self, GameError> {
        let now = game.ticks();
        Ok(Self { snapshots: [(now, game.snapshot()?)].into(), game, ticks: now..=now, is_edited: false })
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

        let oldest_needed = *self.snapshot_for(*self.ticks.start()).0;
        self.snapshots.retain(|tick, _| (oldest_needed..now).contains(tick));
        if std::mem::take(&mut self.is_edited) || now.is_multiple_of(STRIDE) {
            self.snapshots.insert(now, self.game.snapshot()?);
        }
        Ok(())
    }

    /// Puts the game as it was on reaching `tick`, or the nearest tick that is kept.
    pub fn seek(&mut self, tick: u64) -> Result<(), GameError> {
        let tick = tick.clamp(*self.ticks.start(), *self.ticks.end());
        let snapshot = self.snapshot_for(tick).1.clone();
        self.game.restore(&snapshot);
        self.is_edited = false;
        (self.game.ticks()..tick).try_for_each(|_| self.game.tick())
    }

    fn snapshot_for(&self, tick: u64) -> (&u64, &Snapshot) {
        self.snapshots.range(..=tick).next_back().expect("a snapshot precedes every tick that is kept")
    }
}
