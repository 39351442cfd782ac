//! What left the world, and when: the source of explosions and of "Destroyed at tick". A hook reports each removal,
//! and they are kept by tick outside the world, so they rewind with the game and leave its checksum alone.

use crate::history::History;
use crate::scene::Kind;
use ecs_runtime::prelude::*;
use space_game::{Collider, Lifetime, Position, Projectile, Ship};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, channel};

/// How many ticks the longest flash lasts.
const FLASH_TICKS: u64 = 60;

/// Where something ended.
pub struct Removal {
    pub entity: Entity,
    pub position: Position,
    /// A blast for a ship, and a spark for a projectile that struck.
    pub flash: Option<Kind>,
}

/// The removals of every tick that a [`History`] can reach.
pub struct Removals {
    reported: Receiver<Removal>,
    /// Ticks after the game's own may be abandoned ones. `record` replaces each before it is read.
    by_tick: BTreeMap<u64, Vec<Removal>>,
}

impl Removals {
    pub fn watch(world: &mut World) -> Self {
        let (sender, reported) = channel();
        world.on_remove::<Collider>(move |world: &World, entity, _: &mut CommandBuffer| {
            let has_expired = world.get::<Lifetime>(entity).is_some_and(|lifetime| lifetime.ticks == 0);
            let flash = match (world.has::<Ship>(entity), world.has::<Projectile>(entity)) {
                (true, _) => Some(Kind::Blast),
                // A projectile can't be selected, so one that missed is of no interest.
                (_, true) if has_expired => return,
                (_, true) => Some(Kind::Spark),
                _ => None,
            };
            if let Some(&position) = world.get(entity) {
                _ = sender.send(Removal { entity, position, flash });
            }
        });
        Self { reported, by_tick: BTreeMap::new() }
    }

    /// Keeps the removals of the tick that `history` has just run.
    pub fn record(&mut self, history: &History) {
        self.by_tick = self.by_tick.split_off(&history.ticks().start().saturating_sub(FLASH_TICKS));
        self.by_tick.insert(history.game().ticks(), self.reported.try_iter().collect());
    }

    /// Drops what a seek reported, which is kept already.
    pub fn skip_replayed(&mut self) {
        self.reported.try_iter().for_each(drop);
    }

    /// The removals whose flash may still show at `now`, each with its age in ticks.
    pub fn recent(&self, now: u64) -> impl Iterator<Item = (u64, &Removal)> {
        let recent = self.by_tick.range(now.saturating_sub(FLASH_TICKS)..=now);
        recent.flat_map(move |(tick, removals)| removals.iter().map(move |removal| (now - tick, removal)))
    }

    /// The first tick without `entity`, if that is a kept one up to `now`.
    pub fn tick_of(&self, entity: Entity, now: u64) -> Option<u64> {
        let mut ticks = self.by_tick.range(..=now).rev();
        ticks.find(|(_, removals)| removals.iter().any(|removal| removal.entity == entity)).map(|(&tick, _)| tick)
    }
}
