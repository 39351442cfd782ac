//! Explosions and sparks. Hooks report them, and they are kept by tick outside the world, so they
//! rewind with the game and leave its checksum alone.

use crate::history::History;
use ecs_runtime::prelude::*;
use space_game::{GameError, Lifetime, Position, Projectile, Ship};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, channel};

/// How many ticks the longest effect lasts.
const DURATION: u64 = 60;

/// Where something ended.
pub struct Flash {
    pub entity: Entity,
    pub position: Position,
    /// A ship, rather than a projectile that struck.
    pub is_wreck: bool,
}

/// The flashes of every tick that a [`History`] can reach.
pub struct Flashes {
    reported: Receiver<Flash>,
    by_tick: BTreeMap<u64, Vec<Flash>>,
}

impl Flashes {
    pub fn watch(world: &mut World) -> Self {
        let (sender, reported) = channel();
        let report = move |world: &World, entity, _: &mut CommandBuffer| {
            let has_expired = world.get::<Lifetime>(entity).is_some_and(|lifetime| lifetime.ticks == 0);
            if !has_expired && let Some(&position) = world.get(entity) {
                _ = sender.send(Flash { entity, position, is_wreck: world.has::<Ship>(entity) });
            }
        };
        world.on_remove::<Ship>(report.clone());
        world.on_remove::<Projectile>(report);
        Self { reported, by_tick: BTreeMap::new() }
    }

    /// Runs one tick, and keeps its flashes.
    pub fn record_tick(&mut self, history: &mut History) -> Result<(), GameError> {
        history.tick()?;
        let (oldest, now) = history.ticks().clone().into_inner();
        self.by_tick.retain(|tick, _| (oldest.saturating_sub(DURATION)..now).contains(tick));
        self.by_tick.insert(now, self.reported.try_iter().collect());
        Ok(())
    }

    /// Drops what a replay reported, which is kept already.
    pub fn skip_replayed(&mut self) {
        self.reported.try_iter().for_each(drop);
    }

    /// The flashes that may still show at `now`, each with its age in ticks.
    pub fn at(&self, now: u64) -> impl Iterator<Item = (u64, &Flash)> {
        let recent = self.by_tick.range(now.saturating_sub(DURATION)..=now);
        recent.flat_map(move |(tick, flashes)| flashes.iter().map(move |flash| (now - tick, flash)))
    }
}
