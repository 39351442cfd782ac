//! Writes a save of a running game.

use super::records::{self, Encoded, Events, JsonValues, Queue, Record, Systems, VERSION, Versioned};
use crate::binding::EventBinding;
use crate::catalog::{Catalog, Entry, Identity};
use crate::contents::Column;
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::files::{Format, replace_file};
use crate::grouping::{Role, role_of};
use crate::registry::Registry;
use crate::section::Section;
use crate::value::OwnedBlock;
use ecs_core::__private::saving::{self, Progress, SystemReaders, Unread};
use ecs_core::raw::ComponentType;
use ecs_core::{Entity, World};
use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

/// `Registry::save`, with the progress of `systems`.
pub fn save_game(
    registry: &Registry,
    world: &World,
    systems: &Systems<'_>,
    format: Format,
    writer: &mut dyn Write,
) -> Result<(), SaveError> {
    let mut save = || {
        registry.check()?;
        let source = Source { registry, world, readers: systems.iter().map(|system| system.1).collect() };
        let section = match format {
            Format::Binary => postcard::to_allocvec(&source.record::<OwnedBlock>(systems)?)
                .ok()
                .map(|it| Section::Binary(VERSION, it)),
            Format::Json => {
                let section = Versioned { version: VERSION, value: source.record::<JsonValues>(systems)? };
                serde_json::to_string(&section).ok().map(Section::Json)
            }
        };
        registry.save_to(world, format, Some(&section.expect("records can be written to memory")), writer)
    };
    save().map_err(|error| error.with_names(world))
}

/// `Registry::save_file`, with the progress of `systems`.
pub fn save_game_file(
    registry: &Registry,
    world: &World,
    systems: &Systems<'_>,
    format: Format,
    path: &Path,
) -> Result<(), SaveError> {
    replace_file(path, |file| save_game(registry, world, systems, format, file)).map_err(|error| error.in_file(path))
}

struct Source<'a> {
    registry: &'a Registry,
    world: &'a World,
    readers: Vec<SystemReaders<'a>>,
}

impl<'a> Source<'a> {
    fn record<V: Encoded>(&self, systems: &Systems<'_>) -> Result<Record<V>> {
        let progress = Progress::of(self.world, &self.readers);
        let systems = systems.iter().zip(progress.systems);
        let resource_name = |it| Some(self.registry.resources.by_identity(&Identity::Type(it))?.schema.name.clone());
        let resources = progress.resources.iter().filter_map(|&(it, rank)| Some((resource_name(it)?, rank)));
        let mut marks = BTreeMap::<_, Vec<Entity>>::new();
        for (component, holders) in &progress.components {
            let Some(name) = self.saved_name(component) else { continue };
            holders.iter().for_each(|&(it, added, changed)| marks.entry((name, added, changed)).or_default().push(it));
        }
        let as_record = |((name, added, changed), holders): ((&String, _, _), _)| records::Marks {
            component: name.clone(),
            added,
            changed,
            holders,
        };
        Ok(Record {
            systems: systems
                .map(|((name, _), it)| records::System { name: name.clone(), since: it.since, skipped: it.skipped })
                .collect(),
            resources: BTreeMap::from_iter(resources).into_iter().collect(),
            marks: marks.into_iter().map(as_record).collect(),
            events: self.events()?,
            removals: self.removals()?,
            triggers: self.triggers()?,
            required: self.requirements(),
        })
    }

    fn saved_name(&self, component: &ComponentType) -> Option<&'a String> {
        if let Role::Saved(entry) = role_of(self.registry, component) { Some(&entry.schema.name) } else { None }
    }

    /// The entry of a type, or `None` if it is skipped. It is an error if it has none, and `pending` says why it needs
    /// one.
    fn entry<B: ?Sized>(
        &self,
        catalog: &'a Catalog<B>,
        type_id: TypeId,
        pending: Option<String>,
    ) -> Result<Option<&'a Entry<B>>> {
        match (catalog.by_identity(&Identity::Type(type_id)), pending) {
            _ if self.registry.skipped.contains(&Identity::Type(type_id)) => Ok(None),
            (None, Some(pending)) => Err(SaveErrorKind::Unregistered.because(format_args!(
                "{pending}, which is not registered; register it with `{}`, or leave it out with `skip`",
                catalog.noun
            ))),
            (entry, _) => Ok(entry),
        }
    }

    fn encode<V: Encoded>(&self, entry: &Entry<dyn EventBinding>, events: &[&dyn Any]) -> Result<V> {
        let column = Column { schema: &entry.schema, values: entry.binding.values(events) };
        V::encode(&*column.values, events.len(), self.registry).map_err(|fault| column.unsavable(&fault).about("event"))
    }

    fn events<V: Encoded>(&self) -> Result<Vec<Queue<Events<V>>>> {
        let mut queues = Vec::new();
        for (type_id, path, unread) in saving::unread_events(self.world, &self.readers) {
            let pending = (!unread.events.is_empty()).then(|| format!("there is an unread event of type `{path}`"));
            if let Some(entry) = self.entry(&self.registry.events, type_id, pending)?.filter(|_| has_news(&unread)) {
                let (events, ticks): (Vec<_>, _) = unread.events.iter().copied().unzip();
                let events = Events { version: entry.schema.version, ticks, values: self.encode(entry, &events)? };
                queues.push(queue(&entry.schema.name, &unread, events));
            }
        }
        queues.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(queues)
    }

    fn removals(&self) -> Result<Vec<Queue<Vec<Entity>>>> {
        let mut queues = Vec::new();
        for (type_id, path, unread) in saving::unread_removals(self.world, &self.readers) {
            let pending = (!unread.events.is_empty()).then(|| format!("there is an unread removal of `{path}`"));
            if let Some(entry) = self.entry(&self.registry.components, type_id, pending)?.filter(|_| has_news(&unread))
            {
                let entities = unread.events.iter().filter_map(|(entity, _)| entity.downcast_ref().copied());
                queues.push(queue(&entry.schema.name, &unread, entities.collect::<Vec<Entity>>()));
            }
        }
        queues.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(queues)
    }

    fn triggers<V: Encoded>(&self) -> Result<Vec<records::Trigger<V>>> {
        let mut triggers = Vec::new();
        for (trigger, is_due) in saving::pending_triggers(self.world) {
            let pending = Some(format!("entity {} has a pending trigger of type `{}`", trigger.entity, trigger.name));
            if let Some(entry) = self.entry(&self.registry.events, trigger.type_id, pending)? {
                let (name, version, values) =
                    (entry.schema.name.clone(), entry.schema.version, self.encode(entry, &[trigger.event])?);
                triggers.push(records::Trigger { entity: trigger.entity, is_due, name, version, values });
            }
        }
        Ok(triggers)
    }

    fn requirements(&self) -> Vec<(String, String)> {
        let mut pairs = Vec::new();
        for component in self.registry.components.entries().map(|entry| entry.binding.component_type()) {
            let names = |required| Some((self.saved_name(component)?.clone(), self.saved_name(&required)?.clone()));
            pairs.extend(saving::requirements(component).filter_map(names));
        }
        pairs.sort();
        pairs
    }
}

fn has_news<E>(unread: &Unread<E>) -> bool {
    !unread.events.is_empty() || unread.limit.is_some() || unread.readers.iter().any(|&(_, behind)| behind > 0)
}

fn queue<E, T>(name: &str, Unread { readers, limit, .. }: &Unread<E>, unread: T) -> Queue<T> {
    let mut readers = Vec::from_iter(readers.iter().map(|&(system, behind)| (system as u32, behind)));
    readers.sort_by_key(|&(system, _)| system);
    Queue { name: name.into(), limit: limit.map(|limit| limit as u64), readers, unread }
}
