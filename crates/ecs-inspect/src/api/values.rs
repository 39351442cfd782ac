//! How components, resources and entities are named, and how their values are shown.

use super::json;
use super::request::{Failure, Result, shortened};
use ecs_core::raw::{self, ComponentType, ResourceView};
use ecs_core::{Entity, Link, Name, Time, World};
use ecs_save::SaveErrorKind;
use ecs_save::reflect::{Place, Reflector};
use serde::Serialize;
use serde_json::value::RawValue;
use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::{Cursor, Write};

/// A value with longer JSON is shown as one that isn't registered.
pub const MAX_JSON_BYTES: usize = 256 << 10;
const MAX_DEBUG_BYTES: usize = 4 << 10;
const MAX_FIELDS: usize = 200;
const LONGEST_NAME: usize = 200;
const MAX_MENTIONS: usize = 500;

/// Its registered name, or else its Rust path.
pub fn component_name<'a>(component: &'a ComponentType, reflector: &'a Reflector) -> &'a str {
    reflector.component_name(component).unwrap_or(component.name())
}

pub fn resource_name<'a>(resource: ResourceView<'_>, reflector: &'a Reflector) -> &'a str {
    reflector.resource_name(resource.rust_type()).unwrap_or(resource.name())
}

pub fn entity_name(world: &World, entity: Entity) -> Option<String> {
    world.get::<Name>(entity).map(|name| shortened(name, LONGEST_NAME))
}

pub fn check_alive(world: &World, entity: Entity) -> Result<()> {
    if world.contains(entity) { Ok(()) } else { Err(Failure::not_found(format_args!("entity {entity} is not alive"))) }
}

/// The component `name` of `entity`, or without an entity the resource `name`.
pub fn find_place(world: &World, reflector: &Reflector, entity: Option<Entity>, name: &str) -> Option<Place> {
    match entity {
        Some(entity) => raw::components(world, entity)
            .find(|component| component_name(component, reflector) == name)
            .map(|component| Place::Component(entity, component.clone())),
        None => raw::resource_views(world)
            .find(|&resource| resource_name(resource, reflector) == name)
            .map(|resource| Place::Resource(resource.rust_type())),
    }
}

/// A value in the best form that its type allows.
pub enum Text {
    Json(String),
    /// `problem` says why a registered value has no JSON.
    Debug {
        text: Option<String>,
        problem: Option<String>,
    },
}

impl Text {
    /// The world has a value at `place`.
    pub fn of(world: &World, reflector: &Reflector, place: &Place) -> Self {
        reflector.json(world, place, MAX_JSON_BYTES).map(Self::Json).unwrap_or_else(|error| {
            let problem = (error.kind() != SaveErrorKind::Unregistered).then(|| error.to_string());
            Self::Debug { text: debug_text(world, place), problem }
        })
    }

    /// Like `json::fields`. `Debug` text is one field.
    pub fn fields(&self) -> Vec<(String, &str)> {
        match self {
            Self::Json(json) => json::fields(json).collect(),
            Self::Debug { text, .. } => vec![(String::new(), text.as_deref().unwrap_or_default())],
        }
    }
}

fn debug_text(world: &World, place: &Place) -> Option<String> {
    let limited = |value: &dyn Debug| {
        // A full buffer ends the formatting, so the time is bounded too.
        let mut text = Cursor::new([0; MAX_DEBUG_BYTES + 4]);
        _ = write!(text, "{value:?}");
        shortened(&String::from_utf8_lossy(&text.get_ref()[..text.position() as usize]), MAX_DEBUG_BYTES)
    };
    match place {
        Place::Component(entity, component) => raw::debug_component(world, *entity, component).map(|it| limited(&it)),
        Place::Resource(resource) => {
            raw::resource_views(world).find(|view| view.rust_type() == *resource)?.debug().map(limited)
        }
    }
}

/// A component or a resource, as the routes give it.
#[derive(Serialize)]
pub struct Value {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    /// `value` as text, since a browser's parser rounds large integers.
    json: Option<String>,
    fields: Vec<Field>,
    more_fields: bool,
    debug: Option<String>,
    problem: Option<String>,
    editable: bool,
    transient: bool,
}

#[derive(Serialize)]
struct Field {
    pointer: String,
    json: String,
}

impl Value {
    pub fn of_component(world: &World, reflector: &Reflector, entity: Entity, component: &ComponentType) -> Self {
        let (name, place) = (component_name(component, reflector), Place::Component(entity, component.clone()));
        Self::new(world, reflector, &place, name, component.is_transient())
    }

    pub fn of_resource(world: &World, reflector: &Reflector, resource: ResourceView<'_>) -> Self {
        let (name, place) = (resource_name(resource, reflector), Place::Resource(resource.rust_type()));
        Self::new(world, reflector, &place, name, resource.is_transient())
    }

    fn new(world: &World, reflector: &Reflector, place: &Place, name: &str, transient: bool) -> Self {
        let (json, debug, problem) = match Text::of(world, reflector, place) {
            // Only the `Debug` text tells a marker from a `None`.
            Text::Json(json) if json == "null" => (Some(json), debug_text(world, place), None),
            Text::Json(json) => (Some(json), None, None),
            Text::Debug { text, problem } => (None, text, problem),
        };
        let all = json.iter().flat_map(|json| json::fields(json));
        let mut all = all.map(|(pointer, json)| Field { pointer, json: json.into() });
        let (fields, more_fields) = (all.by_ref().take(MAX_FIELDS).collect(), all.next().is_some());
        drop(all);
        let editable = json.is_some() && !is_read_only(place);
        let value = json.clone().and_then(|json| RawValue::from_string(json).ok());
        Self { name: name.into(), value, json, fields, more_fields, debug, problem, editable, transient }
    }

    /// The ids that stand in the value's text.
    fn ids(&self) -> impl Iterator<Item = Entity> {
        let texts = self.fields.iter().flat_map(|field| [&field.pointer, &field.json]).chain(&self.debug);
        let words = texts.flat_map(|text| text.split(|character: char| !character.is_ascii_alphanumeric()));
        words.filter(|word| word.contains('v')).filter_map(|word| serde_json::from_value(word.into()).ok())
    }
}

/// The history and the runtime both go by `Time`, and only `World::link` keeps links unique.
pub fn is_read_only(place: &Place) -> bool {
    match place {
        Place::Component(_, component) => component.rust_type() == Some(TypeId::of::<Link>()),
        Place::Resource(resource) => *resource == TypeId::of::<Time>(),
    }
}

/// The live entities that `values` mention, each with its name if it has one.
pub fn mentions<'a>(world: &World, values: impl IntoIterator<Item = &'a Value>) -> BTreeMap<String, Option<String>> {
    let alive = values.into_iter().flat_map(Value::ids).filter(|&entity| world.contains(entity));
    alive.take(MAX_MENTIONS).map(|entity| (entity.to_string(), entity_name(world, entity))).collect()
}

/// An entity where another leads to it.
#[derive(Serialize)]
pub struct Named {
    id: Entity,
    name: Option<String>,
}

impl Named {
    pub fn new(world: &World, id: Entity) -> Self {
        Self { id, name: entity_name(world, id) }
    }
}
