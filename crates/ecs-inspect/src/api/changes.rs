//! `/api/changes`: what one tick changed.

use super::request::{Failure, Result, page, record_at, shortened};
use super::resources::is_bookkeeping;
use super::values::{Named, Text, component_name, is_read_only, resource_name};
use super::writers::Writers;
use crate::changes::{Changes, only_in};
use crate::history::Record;
use crate::shared::Shared;
use ecs_core::raw::{self, ComponentType};
use ecs_core::{Entity, World};
use ecs_save::reflect::{Place, Reflector};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const MAX_FIELDS: usize = 8;
const LONGEST_FIELD: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    tick: Option<u64>,
    entity: Option<Entity>,
    /// The `key` of one group.
    group: Option<String>,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Listing {
    tick: u64,
    groups: Vec<Count>,
    total: usize,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Count {
    key: String,
    count: usize,
}

#[derive(Serialize)]
struct Change {
    kind: &'static str,
    entity: Option<Named>,
    /// One component or resource, or all components of an entity that was spawned or despawned.
    names: Vec<String>,
    fields: Vec<FieldChange>,
    more_fields: usize,
    #[serde(flatten)]
    writers: Writers,
}

#[derive(Serialize)]
struct FieldChange {
    pointer: String,
    before: Option<String>,
    after: Option<String>,
}

/// Changes of one sort.
enum Group {
    Resources(Vec<(String, Place)>),
    Spawned(Vec<Entity>),
    Despawned(Vec<Entity>),
    /// Of entities that are alive before the tick and after it.
    Component(ComponentType, Vec<Entity>),
}

/// The two ends of a tick.
struct Tick<'a> {
    before: &'a World,
    record: &'a Record,
    reflector: &'a Reflector,
}

pub fn list(shared: &Shared, input: Input) -> Result<Listing> {
    let tick = match input.tick {
        Some(tick) => tick,
        None => shared.on_game(|shared, _| shared.state().present.tick)?,
    };
    let record = record_at(shared, tick)?;
    let before = tick.checked_sub(1).and_then(|earlier| shared.state().records.get(earlier));
    let before = before.ok_or_else(|| Failure::not_found(format_args!("the world before tick {tick} is not kept")))?;
    let ends = Tick { before: &before.world, record: &record, reflector: &shared.reflector };

    let mut groups = ends.groups(input.entity);
    let counts = groups.iter().map(|(key, group)| Count { key: key.clone(), count: group.len() }).collect();
    groups.retain(|(key, _)| input.group.as_ref().is_none_or(|wanted| wanted == key));
    let total = groups.iter().map(|(_, group)| group.len()).sum();
    let rows = page(input.offset, input.limit, total)?;
    let all = groups.iter().flat_map(|(_, group)| (0..group.len()).map(move |index| (group, index)));
    let changes = all.skip(rows.start).take(rows.len()).map(|(group, index)| ends.change(group, index)).collect();
    Ok(Listing { tick, groups: counts, total, changes })
}

impl Group {
    fn len(&self) -> usize {
        match self {
            Self::Resources(resources) => resources.len(),
            Self::Spawned(entities) | Self::Despawned(entities) | Self::Component(_, entities) => entities.len(),
        }
    }
}

impl Tick<'_> {
    /// The groups that aren't empty, each with its key. With `only`, they have just the changes of that entity.
    fn groups(&self, only: Option<Entity>) -> Vec<(String, Group)> {
        let (before, after) = (self.before, &*self.record.world);
        let changes = Changes::between(before, after, self.reflector);
        let wanted = |mut entities: Vec<Entity>| {
            entities.retain(|&entity| only.is_none_or(|only| only == entity));
            entities
        };

        let views = raw::resource_views(before).chain(raw::resource_views(after));
        let views =
            views.filter(|&it| only.is_none() && changes.resources.contains(&it.rust_type()) && !is_bookkeeping(it));
        let named = views.map(|it| (resource_name(it, self.reflector).to_string(), Place::Resource(it.rust_type())));
        let mut resources = Vec::from_iter(named.filter(|(_, place)| !is_read_only(place)));
        resources.sort_by(|first, second| first.0.cmp(&second.0));
        resources.dedup();

        let mut components = Vec::from_iter(changes.components.into_iter().map(|(component, mut holders)| {
            holders.retain(|&holder| before.contains(holder) && after.contains(holder));
            let key = format!("component:{}", component_name(&component, self.reflector));
            (key, Group::Component(component, wanted(holders)))
        }));
        components.sort_by(|first, second| first.0.cmp(&second.0));
        let others = [
            ("resources".into(), Group::Resources(resources)),
            ("spawned".into(), Group::Spawned(wanted(only_in(after, before)))),
            ("despawned".into(), Group::Despawned(wanted(only_in(before, after)))),
        ];
        others.into_iter().chain(components).filter(|(_, group)| group.len() > 0).collect()
    }

    fn change(&self, group: &Group, index: usize) -> Change {
        match group {
            Group::Resources(resources) => self.of_value(&resources[index].0, &resources[index].1),
            Group::Spawned(entities) => self.of_entity("spawned", &self.record.world, entities[index]),
            Group::Despawned(entities) => self.of_entity("despawned", self.before, entities[index]),
            Group::Component(component, holders) => {
                let (holder, name) = (holders[index], component_name(component, self.reflector));
                let change = self.of_value(name, &Place::Component(holder, component.clone()));
                Change { entity: Some(Named::new(&self.record.world, holder)), ..change }
            }
        }
    }

    /// `world` is the end at which `entity` is alive.
    fn of_entity(&self, kind: &'static str, world: &World, entity: Entity) -> Change {
        let places = Vec::from_iter(raw::components(world, entity).map(|it| Place::Component(entity, it.clone())));
        let mut names =
            Vec::from_iter(raw::components(world, entity).map(|it| component_name(it, self.reflector).into()));
        names.sort();
        let (entity, writers) = (Some(Named::new(world, entity)), Writers::of(&places, self.before, self.record));
        Change { kind, entity, names, fields: Vec::new(), more_fields: 0, writers }
    }

    fn of_value(&self, name: &str, place: &Place) -> Change {
        let texts = [self.before, &self.record.world]
            .map(|world| self.reflector.digest(world, place).map(|_| Text::of(world, self.reflector, place)));
        let mut by_pointer = IndexMap::<String, [Option<&str>; 2]>::new();
        for (side, text) in texts.iter().enumerate() {
            for (pointer, field) in text.iter().flat_map(Text::fields) {
                by_pointer.entry(pointer).or_default()[side] = Some(field);
            }
        }
        let mut differing = by_pointer.into_iter().filter(|(_, [before, after])| before != after);
        let fields = differing.by_ref().take(MAX_FIELDS).map(|(pointer, sides)| {
            let [before, after] = sides.map(|side| side.map(|text| shortened(text, LONGEST_FIELD)));
            FieldChange { pointer, before, after }
        });
        let (fields, more_fields) = (fields.collect(), differing.count());
        let kind = match &texts {
            [None, _] => "added",
            [_, None] => "removed",
            _ => "changed",
        };
        let writers = Writers::of(std::slice::from_ref(place), self.before, self.record);
        Change { kind, entity: None, names: vec![name.into()], fields, more_fields, writers }
    }
}
