//! Saves a scenario's world, and loads it to go on from there.

use crate::memory;
use crate::scenario::{self, Kind};
use anyhow::{Context, Result, ensure};
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// It is in a save only, since scenarios that share components could load one another's.
#[derive(Resource, Serialize, Deserialize)]
struct SavedBy(String);

/// Writes JSON if the name ends in `.json`, and the binary format if not.
pub fn save(kind: &Kind, world: &mut World, path: &Path) -> Result<()> {
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    world.insert_resource(SavedBy(kind.name.into()));
    registry(kind).save_file(world, if is_json { Format::Json } else { Format::Binary }, path).context("can't save")
}

/// Reads a save of `kind`. If it is another scenario's, the error says whose.
pub fn load(kind: &Kind, path: &Path) -> Result<World> {
    memory::check_save(path)?;
    let read = |kind| registry(kind).load_file(path);
    let as_another = || scenario::ALL.iter().filter(|other| other.name != kind.name).find_map(|other| read(other).ok());
    let mut world = read(kind).or_else(|error| as_another().ok_or(error)).context("can't load")?;

    let (file, saved_by) = (path.display(), world.remove_resource());
    let SavedBy(name) = saved_by.with_context(|| format!("'{file}' is a save, but not one of ecs-stress"))?;
    ensure!(name == kind.name, "'{file}' is a save of {name:.40}, not of {}; name that scenario to load it", kind.name);
    (kind.create)().check_loaded(&world).with_context(|| format!("can't load '{file}'"))?;
    Ok(world)
}

fn registry(kind: &Kind) -> Registry {
    let mut registry = (kind.create)().registry();
    // Free memory is the only limit on size.
    registry.resource::<SavedBy>("stress_scenario").set_max_bytes(u64::MAX);
    registry
}
