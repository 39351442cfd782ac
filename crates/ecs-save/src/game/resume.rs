//! Reads a save of a running game.

use super::records::{Encoded, JsonValues, Queue, Record, Systems, VERSION, Versioned};
use crate::assembly::mismatch;
use crate::binding::EventBinding;
use crate::catalog::Entry;
use crate::error::{Result, SaveError, SaveErrorKind, damaged};
use crate::limits::check_version;
use crate::registry::Registry;
use crate::section::{PROGRESS, Section};
use crate::value::{Decoded, OwnedBlock};
use ecs_core::__private::saving::{self, Progress, SystemProgress, SystemReaders, Unread};
use ecs_core::World;
use ecs_core::raw::ComponentType;
use hashbrown::{HashMap, HashSet};
use serde_json::value::RawValue;
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A loaded world, whose systems have yet to get their progress.
pub struct SavedGame<'r> {
    /// Register the systems with it before `resume`.
    pub world: World,
    registry: &'r Registry,
    section: Option<Section>,
    path: Option<PathBuf>,
}

/// The requirements that the game had when it was saved.
#[derive(Default)]
pub struct KnownRequirements(Vec<(ComponentType, ComponentType)>);

impl KnownRequirements {
    /// Adds the required components that are new since the save, or that saves leave out.
    pub fn add_others(&self, world: &mut World) {
        saving::add_required(world, &|holder, required| !self.0.iter().any(|it| it.0 == *holder && it.1 == *required));
    }
}

impl<'r> SavedGame<'r> {
    /// Like `Registry::load`.
    pub fn read(registry: &'r Registry, reader: &mut dyn Read) -> Result<Self, SaveError> {
        registry.load_from(reader, 0).map(|(world, section)| Self { world, registry, section, path: None })
    }

    /// Like `Registry::load_file`.
    pub fn read_file(registry: &'r Registry, path: &Path) -> Result<Self, SaveError> {
        registry.load_from_file(path).map(|(world, section)| Self { world, registry, section, path: Some(path.into()) })
    }

    /// The error for a failure of the game's own systems.
    pub fn system_error(cause: impl Display) -> SaveError {
        SaveErrorKind::System.because(cause)
    }

    /// The world with the progress of `systems`. Where the save has no limit on some events, it gets that of `running`.
    pub fn resume(mut self, running: &World, systems: &Systems<'_>) -> Result<(World, KnownRequirements), SaveError> {
        saving::keep_limits(&mut self.world, running);
        let known = self.section.take().map_or(Ok(KnownRequirements::default()), |it| self.read_section(it, systems));
        match (known, self.path) {
            (Ok(known), _) => Ok((self.world, known)),
            (Err(error), Some(path)) => Err(error.in_file(&path)),
            (Err(error), None) => Err(error),
        }
    }

    fn read_section(&mut self, section: Section, systems: &Systems<'_>) -> Result<KnownRequirements> {
        let unreadable =
            |cause: &dyn Display| damaged(format_args!("its section `{PROGRESS}` can't be read ({cause})"));
        match section {
            Section::Binary(version, bytes) => {
                check_version(version, VERSION)?;
                self.apply::<OwnedBlock>(postcard::from_bytes(&bytes).map_err(|it| unreadable(&it))?, systems)
            }
            Section::Json(text) => {
                let section: Versioned<&RawValue> = serde_json::from_str(&text).map_err(|it| unreadable(&it))?;
                check_version(section.version, VERSION)?;
                self.apply::<JsonValues>(
                    serde_json::from_str(section.value.get()).map_err(|it| unreadable(&it))?,
                    systems,
                )
            }
        }
    }

    fn apply<V: Encoded>(&mut self, record: Record<V>, systems: &Systems<'_>) -> Result<KnownRequirements> {
        let registry = self.registry;
        let component = |name: &str| Some(registry.components.by_name(name)?.binding.component_type().clone());
        let readers: Vec<SystemReaders<'_>> = systems.iter().map(|system| system.1).collect();
        let by_name: HashMap<&str, usize> = systems.iter().map(|system| &*system.0).zip(0..).collect();
        let places = Vec::from_iter(record.systems.iter().map(|system| by_name.get(&*system.name).copied()));

        let mut progress = Progress { systems: vec![SystemProgress::default(); systems.len()], ..Progress::default() };
        for (system, place) in record.systems.into_iter().zip(&places) {
            let saved = SystemProgress { since: system.since, skipped: system.skipped };
            place.map(|place| progress.systems[place] = saved);
        }
        let resource =
            |(name, rank): (String, u32)| Some((registry.resources.by_name(&name)?.binding.resource_type(), rank));
        progress.resources.extend(record.resources.into_iter().filter_map(resource));
        for marks in record.marks {
            let holders = marks.holders.iter().map(|&holder| (holder, marks.added, marks.changed));
            progress.components.extend(component(&marks.component).map(|component| (component, holders.collect())));
        }
        progress.resume(&mut self.world, &readers);

        let mut resumed = HashSet::new();
        let mut check_once =
            |key| resumed.insert(key).then_some(()).ok_or_else(|| damaged("it has the same events or removals twice"));
        for queue in record.events {
            let ticks = &queue.unread.ticks;
            let Some(entry) = self.event(&queue.name, ticks.len())? else { continue };
            check_once((entry.schema.value_type, true))?;
            // A queue that has only a limit needs no migration.
            let values = (!ticks.is_empty())
                .then(|| self.decode(entry, queue.unread.version, &queue.unread.values, ticks.len()));
            let events = ticks.iter().map(|&tick| ((), tick)).collect();
            entry.binding.resume(&mut self.world, &readers, values.transpose()?, unread(&queue, &places, events));
        }
        for queue in record.removals {
            let Some(component) = component(&queue.name).and_then(|component| component.rust_type()) else { continue };
            check_once((component, false))?;
            let entities = queue.unread.iter().map(|&entity| (entity, 0)).collect();
            saving::resume_removals(&mut self.world, &readers, component, unread(&queue, &places, entities));
        }
        for trigger in record.triggers {
            let Some(entry) = self.event(&trigger.name, 1)? else { continue };
            let event = self.decode(entry, trigger.version, &trigger.values, 1)?;
            entry.binding.trigger(&mut self.world, trigger.entity, event, trigger.is_due);
        }
        let pairs = record.required.iter().filter_map(|(holder, required)| component(holder).zip(component(required)));
        Ok(KnownRequirements(pairs.collect()))
    }

    /// The entry for `count` events that were saved as `name`, or `None` if they are to be dropped.
    fn event(&self, name: &str, count: usize) -> Result<Option<&'r Entry<dyn EventBinding>>> {
        match self.registry.events.by_name(name) {
            None if count > 0 && !self.registry.discarded.contains(name) => {
                Err(self.registry.events.unknown_in_save(name))
            }
            entry => Ok(entry),
        }
    }

    fn decode(
        &self,
        entry: &Entry<dyn EventBinding>,
        version: u32,
        values: &impl Encoded,
        count: usize,
    ) -> Result<Decoded> {
        let decoded = values.decode(count, entry.schema.decoder_for(version)?, self.registry);
        decoded.map_err(|fault| mismatch(&entry.schema, fault.cause).about("event"))
    }
}

/// `places` has the place of each saved system among those of the running game.
fn unread<T, E>(queue: &Queue<T>, places: &[Option<usize>], events: Vec<(E, u64)>) -> Unread<E> {
    let readers = queue.readers.iter().filter_map(|&(system, behind)| Some(((*places.get(system as usize)?)?, behind)));
    Unread { events, readers: readers.collect(), limit: queue.limit.map(|it| it.try_into().unwrap_or(usize::MAX)) }
}
