//! The simulations. To add one, write a file with a [`Scenario`] and its [`Kind`], and list it in [`ALL`].

mod churn;
mod fragmented;
mod motion;
pub mod net;
mod particles;
mod rng;
mod rollback;
mod space;

use crate::cli::Options;
use anyhow::Result;
use ecs_runtime::prelude::*;

/// Every scenario. The first is the default.
pub static ALL: &[Kind] = &[particles::KIND, churn::KIND, fragmented::KIND, rollback::KIND, space::KIND, net::KIND];

/// What the command line knows of a scenario before it runs.
pub struct Kind {
    pub name: &'static str,
    pub about: &'static str,
    pub default_entities: usize,
    /// The most memory that the process takes for each entity, rounded up. Impossible counts are refused by it.
    pub bytes_per_entity: u64,
    pub create: fn() -> Box<dyn Scenario>,
}

/// A simulation to time. All that decides its course must be in the world, so that a save can go on from there.
pub trait Scenario {
    /// The systems, and a world of `entities` that depends on `seed`.
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime>;

    /// Sets up what is outside the world, before the first frame.
    fn prepare(&mut self, _options: &Options) -> Result<()> {
        Ok(())
    }

    /// The types that go into saves and checksums.
    fn registry(&self) -> Registry;

    /// Refuses a loaded world that the systems can't run on.
    fn check_loaded(&self, _world: &World) -> Result<()> {
        Ok(())
    }

    /// The work that is timed.
    fn frame(&mut self, runtime: &mut Runtime) -> Result<()> {
        Ok(runtime.tick()?)
    }

    /// Checks the frame that just ran. It is not timed.
    fn verify(&mut self, _world: &World) -> Result<()> {
        Ok(())
    }

    /// A checksum of the whole state, ids included.
    fn checksum(&self, world: &World) -> Result<u64> {
        Ok(self.registry().checksum(world)?)
    }

    /// Named totals for the report.
    fn counters(&self, _world: &World) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
}
