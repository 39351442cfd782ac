//! The last ten seconds, to the tick.
//!
//! The game is deterministic, so a few marks and the player's moves stand for all the ticks between them: any tick is
//! a rewind and a short replay away.

use ecs_runtime::prelude::*;
use space_game::{Game, GameError, Input};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const PLAYER: u8 = 0;
/// How many ticks back the timeline goes.
const SPAN: u64 = 600;
/// The most ticks from one mark to the next.
const STRIDE: u64 = 15;

/// A kept tick, before its handovers. Going back loses checkpoints, so those that the timeline may go forward to again
/// become snapshots.
enum Mark {
    Checkpoint(Checkpoint),
    Snapshot(Snapshot),
}

/// A change of who flies a ship.
#[derive(Clone, Copy)]
pub enum Handover {
    TakeOver(Entity),
    HandBack(Entity),
}

impl Handover {
    fn apply(self, game: &mut Game) -> Result<(), GameError> {
        match self {
            Self::TakeOver(ship) => game.take_over(ship, PLAYER),
            Self::HandBack(ship) => game.hand_back(ship),
        }
    }
}

/// What the player did at one tick.
#[derive(Default)]
struct Moves {
    handovers: Vec<Handover>,
    /// The keys held on the way to the next tick.
    input: Input,
}

/// A game that can be rewound and replayed.
pub struct History {
    game: Game,
    marks: BTreeMap<u64, Mark>,
    moves: BTreeMap<u64, Moves>,
    ticks: RangeInclusive<u64>,
}

impl History {
    /// A history that begins with `game` as it is.
    pub fn new(mut game: Game) -> Result<Self, GameError> {
        let now = game.ticks();
        let marks = [(now, Mark::Checkpoint(game.checkpoint()?))].into();
        Ok(Self { game, marks, moves: BTreeMap::new(), ticks: now..=now })
    }

    /// The game, at whichever tick it was left.
    pub fn game(&self) -> &Game {
        &self.game
    }

    /// The ticks that [`seek`](Self::seek) can reach.
    pub fn ticks(&self) -> &RangeInclusive<u64> {
        &self.ticks
    }

    /// Makes `handover` part of this tick, and abandons the later ones.
    pub fn hand_over(&mut self, handover: Handover) -> Result<(), GameError> {
        handover.apply(&mut self.game)?;
        self.abandon_later_ticks().handovers.push(handover);
        Ok(())
    }

    /// Runs one tick. A kept tick is replayed, unless `held` has keys down and differs from what was held then: that
    /// abandons the later ticks.
    pub fn tick(&mut self, held: Input) -> Result<(), GameError> {
        let is_new = held != Input::default() && held != self.recorded_input();
        if is_new || self.game.ticks() == *self.ticks.end() {
            self.abandon_later_ticks().input = held;
        }
        self.run_recorded_tick()?;

        let now = self.game.ticks();
        if now > *self.ticks.end() {
            self.ticks = now.saturating_sub(SPAN).max(*self.ticks.start())..=now;
            let oldest_needed = self.last_mark(*self.ticks.start());
            self.marks = self.marks.split_off(&oldest_needed);
            self.moves = self.moves.split_off(&oldest_needed);
            if now.is_multiple_of(STRIDE) {
                self.marks.insert(now, Mark::Checkpoint(self.game.checkpoint()?));
            }
        }
        Ok(())
    }

    /// Puts the game as the player left it at `tick`, or at the nearest tick that is kept.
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
        self.replay_handovers()?;
        (start..tick).try_for_each(|_| self.run_recorded_tick())
    }

    /// Makes this tick the newest, and returns its moves.
    fn abandon_later_ticks(&mut self) -> &mut Moves {
        let now = self.game.ticks();
        self.ticks = *self.ticks.start()..=now;
        self.marks.split_off(&(now + 1));
        self.moves.split_off(&(now + 1));
        self.moves.entry(now).or_default()
    }

    fn recorded_input(&self) -> Input {
        self.moves.get(&self.game.ticks()).map_or_else(Input::default, |moves| moves.input)
    }

    fn run_recorded_tick(&mut self) -> Result<(), GameError> {
        self.game.set_input(PLAYER, self.recorded_input());
        self.game.tick()?;
        self.replay_handovers()
    }

    fn replay_handovers(&mut self) -> Result<(), GameError> {
        let Some(moves) = self.moves.get(&self.game.ticks()) else { return Ok(()) };
        moves.handovers.iter().try_for_each(|handover| handover.apply(&mut self.game))
    }

    /// The tick of the last mark up to `tick`.
    fn last_mark(&self, tick: u64) -> u64 {
        *self.marks.range(..=tick).next_back().expect("a mark precedes every tick that is kept").0
    }
}
