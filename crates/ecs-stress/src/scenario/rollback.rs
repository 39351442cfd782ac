//! Rollback netcode at its worst: each frame goes back 8 ticks, replays them and runs one more, with a
//! checkpoint after each. It simulates `churn`, so ids and row order must come back as well as values.

use super::churn::Churn;
use super::{Kind, Scenario};
use anyhow::{Result, ensure};
use ecs_runtime::prelude::*;
use std::collections::VecDeque;

/// The entry in the list of scenarios.
pub const KIND: Kind = Kind {
    name: "rollback",
    about: "Churn that rolls back 8 ticks in every frame, and checks each replay",
    default_entities: 10_000,
    bytes_per_entity: 900,
    create: || Box::<Rollback>::default(),
};

const DEPTH: usize = 8;

#[derive(Default)]
struct Rollback {
    /// The present, and up to `DEPTH` ticks before it. The oldest is first.
    history: VecDeque<Checkpoint>,
    /// The fingerprint that the next replay must arrive at.
    expected: Option<u64>,
    replayed_ticks: u64,
    checked_replays: u64,
}

impl Scenario for Rollback {
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime> {
        Churn.start(entities, seed)
    }

    fn registry(&self) -> Registry {
        Churn.registry()
    }

    fn frame(&mut self, runtime: &mut Runtime) -> Result<()> {
        if self.history.is_empty() {
            self.history.push_back(runtime.world_mut().checkpoint()?);
        }
        let replays = self.history.len() - 1;
        self.history.truncate(1);
        runtime.world_mut().rewind(&self.history[0])?;
        for _ in 0..=replays {
            runtime.tick()?;
            self.history.push_back(runtime.world_mut().checkpoint()?);
        }
        if replays == DEPTH {
            self.history.pop_front();
        }
        self.replayed_ticks += replays as u64;
        Ok(())
    }

    fn verify(&mut self, world: &World) -> Result<()> {
        let (registry, present) = (self.registry(), self.history.len() - 1);
        let fingerprint_at = |tick: usize| -> Result<u64> {
            Ok(registry.fingerprint(&mut world.snapshot_at(&self.history[tick])?.to_world())?)
        };
        if let Some(expected) = self.expected {
            let replayed = fingerprint_at(present - 1)?;
            ensure!(replayed == expected, "the replay has fingerprint {replayed:016x}, not {expected:016x} as before");
            self.checked_replays += 1;
        }
        self.expected = Some(fingerprint_at(present)?);
        Ok(())
    }

    fn counters(&self, _world: &World) -> Vec<(&'static str, u64)> {
        vec![("replayed_ticks", self.replayed_ticks), ("checked_replays", self.checked_replays)]
    }
}

#[cfg(test)]
mod tests {
    use super::super::motion::Position;
    use super::*;

    #[test]
    fn state_that_does_not_roll_back_fails_the_first_replay() {
        let mut rollback = Rollback::default();
        let mut runtime = rollback.start(10, 1).unwrap();
        runtime.on_tick(|mut runs: Local<f32>, mut positions: Query<&mut Position>| {
            *runs += 1.0;
            positions.iter_mut().for_each(|position| position.0[0] += *runs);
        });
        let mut frame = || rollback.frame(&mut runtime).and_then(|()| rollback.verify(runtime.world()));
        frame().unwrap();
        assert!(frame().unwrap_err().to_string().starts_with("the replay has fingerprint"));
    }
}
