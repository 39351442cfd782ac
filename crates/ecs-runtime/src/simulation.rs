//! Lets `ecs-net` drive a `Runtime`.

use crate::runtime::Runtime;
use ecs_core::World;
use ecs_net::Simulation;
use ecs_save::{Format, Registry, SaveError};
use std::error::Error;
use std::io::{Read, Write};

impl Simulation for Runtime {
    fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    fn start_up(&mut self) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.start()?)
    }

    fn step(&mut self) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.tick()?)
    }

    fn save_state(&mut self, registry: &Registry, writer: &mut dyn Write) -> Result<(), SaveError> {
        self.save(registry, Format::Binary, writer)
    }

    fn load_state(&mut self, registry: &Registry, reader: &mut dyn Read) -> Result<(), SaveError> {
        self.load(registry, reader)
    }
}
