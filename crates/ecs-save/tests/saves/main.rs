//! Saves, scenes and checksums, through the public API.

mod bad_files;
mod comparing;
mod costs;
mod deltas;
mod files;
mod fingerprints;
mod fixtures;
mod game;
mod inheritance;
mod messages;
mod relations;
mod releases;
mod round_trips;
mod scenes;
mod sparse;
mod states;
mod user_code;
mod values;

use ecs_core::World;
use ecs_save::{Format, Registry, SaveError, SaveErrorKind};
use std::fmt::Debug;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const FORMATS: [Format; 2] = [Format::Json, Format::Binary];

fn saved(registry: &Registry, world: &World, format: Format) -> std::result::Result<Vec<u8>, SaveError> {
    let mut file = Vec::new();
    registry.save(world, format, &mut file).map(|()| file)
}

fn reloaded(registry: &Registry, world: &World, format: Format) -> std::result::Result<World, SaveError> {
    saved(registry, world, format).map(|file| registry.load(file.as_slice()).expect("a save that succeeds loads"))
}

#[track_caller]
fn assert_error<T: Debug>(result: std::result::Result<T, SaveError>, kind: SaveErrorKind, words: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    words.iter().for_each(|word| assert!(error.to_string().contains(word), "no {word:?} in: {error}"));
}
