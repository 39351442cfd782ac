//! Moments that an episode can go back to, by snapshot or by checkpoint.

use crate::compare::assert_matches;
use crate::model::Model;
use ecs_runtime::prelude::*;

#[derive(Clone)]
pub enum Mark {
    Snapshot(Snapshot),
    /// With a number that is higher for a later one.
    Checkpoint(Checkpoint, u64),
}

#[derive(Clone)]
pub struct Past {
    pub mark: Mark,
    pub model: Model,
}

impl Past {
    pub fn snapshot(&self, world: &World) -> Snapshot {
        match &self.mark {
            Mark::Snapshot(snapshot) => snapshot.clone(),
            Mark::Checkpoint(checkpoint, _) => world.snapshot_at(checkpoint).unwrap(),
        }
    }

    pub fn assert_intact(&self, world: &World) {
        assert_matches(&self.snapshot(world), &self.model);
    }

    /// If this is a checkpoint with a number above `last_kept`, makes it a snapshot, and returns the checkpoint.
    pub fn rescue(&mut self, world: &World, last_kept: u64) -> Option<Checkpoint> {
        let Mark::Checkpoint(checkpoint, number) = self.mark.clone() else { return None };
        (number > last_kept).then(|| {
            self.mark = Mark::Snapshot(self.snapshot(world));
            checkpoint
        })
    }
}
