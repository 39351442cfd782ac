//! Single values as JSON, for editors and other tools that don't know a game's types.
//!
//! ```
//! use ecs_core::{Component, World, raw::ComponentType};
//! use ecs_save::Registry;
//! use ecs_save::reflect::{Place, Reflector};
//!
//! #[derive(Component, Clone, serde::Serialize, serde::Deserialize)]
//! struct Health { now: u32 }
//!
//! let reflector = Reflector::new(Registry::new().component::<Health>("health"))?;
//! let (mut world, health) = (World::new(), ComponentType::of::<Health>());
//! let ships = world.spawn_batch([Health { now: 10 }, Health { now: 20 }]);
//! let before = world.snapshot()?;
//!
//! let place = Place::Component(ships[1], health.clone());
//! assert_eq!(reflector.json(&world, &place, 100)?, r#"{"now":20}"#);
//! reflector.set(&mut world, &place, r#"{"now": 5}"#)?;
//! assert_eq!(reflector.changed_holders(&before, &world, &health), [ships[1]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::binding::{ComponentBinding, ResourceBinding};
use crate::catalog::{Entry, Identity, Schema};
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::registry::Registry;
use crate::value::{Decoded, Rules, Source, Values, without_position};
use ecs_core::__private::saving::{self, ValueSlice};
use ecs_core::raw::{self, ComponentType};
use ecs_core::{Entity, World};
use hashbrown::HashMap;
use std::any::TypeId;
use std::fmt::Debug;
use std::io::Write;
use std::{ptr, slice};
use xxhash_rust::xxh3::xxh3_64;

/// Of an unregistered value, this many bytes of `Debug` text are compared.
const COMPARED_BYTES: usize = 64 << 10;

/// Where a value is in a world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A component of an entity.
    Component(Entity, ComponentType),
    /// The resource of this type.
    Resource(TypeId),
}

/// Reads, writes and compares single values, by what a [`Registry`] knows of their types.
#[derive(Clone, Debug)]
pub struct Reflector(Registry);

impl Reflector {
    /// It fails if the registry was set up wrongly.
    pub fn new(registry: &Registry) -> Result<Self, SaveError> {
        registry.check().map(|()| Self(registry.clone()))
    }

    /// The name under which `component` is registered.
    pub fn component_name(&self, component: &ComponentType) -> Option<&str> {
        self.component(component).ok().map(|entry| &*entry.schema.name)
    }

    /// The name under which the resource of this type is registered.
    pub fn resource_name(&self, resource: TypeId) -> Option<&str> {
        self.resource(resource).ok().map(|entry| &*entry.schema.name)
    }

    /// The value as JSON, in which NaN, infinity and map keys of any type are strings. It is an error if the world
    /// lacks the value, its type isn't registered, or the text would be longer than `max_bytes`.
    pub fn json(&self, world: &World, place: &Place, max_bytes: usize) -> Result<String, SaveError> {
        let (values, mut json) = (self.values(world, place)?, Limited::new(max_bytes));
        // `mix_into` comes first, since it stops at the depth limit and serde_json doesn't.
        match values.mix_into(0, 0..1, self.0.max_depth).and_then(|_| values.show_into(0, &mut json)) {
            Ok(()) => Ok(String::from_utf8(json.bytes).expect("serde_json writes UTF-8")),
            Err(_) if json.room == 0 => {
                Err(SaveErrorKind::TooLarge.because(format_args!("its JSON is longer than {max_bytes} bytes")))
            }
            Err(fault) => Err(SaveErrorKind::Unsavable.because(fault.cause)),
        }
    }

    /// Fails unless [`set`](Self::set) of the value's own [`json`](Self::json) would give the same value. That of
    /// `Some(None)` wouldn't, for one.
    pub fn check_round_trip(&self, world: &World, place: &Place) -> Result<(), SaveError> {
        let written = self.values(world, place)?.write_json(0, Rules::for_saves(self.0.max_depth), &mut Vec::new());
        written.map_err(|fault| SaveErrorKind::Unsavable.because(fault.cause))
    }

    /// Reads `json` as strictly as a value in a scene, and inserts the result, so hooks run and indexes follow. An
    /// error changes nothing.
    pub fn set(&self, world: &mut World, place: &Place, json: &str) -> Result<(), SaveError> {
        match place {
            Place::Component(entity, component) => {
                let Entry { schema, binding } = self.component(component)?;
                let inserted = binding.insert(self.decode(schema, json)?, world, *entity);
                inserted.map_err(|error| SaveErrorKind::Mismatch.because(error).with_names(world))
            }
            Place::Resource(resource) => {
                let Entry { schema, binding } = self.resource(*resource)?;
                self.decode(schema, json).map(|value| binding.insert(value, world))
            }
        }
    }

    /// A hash by which to tell whether a value has changed, or `None` if the world lacks it. That of an unregistered
    /// type covers the first 64 KiB of its `Debug` text, so all values of a type without `Debug` count as equal.
    pub fn digest(&self, world: &World, place: &Place) -> Option<u64> {
        match place {
            Place::Component(entity, component) => {
                let run = (slice::from_ref(entity), saving::value(world, *entity, component)?);
                self.digests(world, component, run).pop()
            }
            Place::Resource(resource) => {
                let view = raw::resource_views(world).find(|view| view.rust_type() == *resource)?;
                let digest = self.values(world, place).ok().and_then(|it| it.mix_into(0, 0..1, self.0.max_depth).ok());
                Some(digest.unwrap_or_else(|| hash_text(view.debug())))
            }
        }
    }

    /// The entities whose `component` has another [`digest`](Self::digest) in `a` than in `b`, sorted. Rows in pages
    /// that the two worlds share are not read.
    pub fn changed_holders(&self, a: &World, b: &World, component: &ComponentType) -> Vec<Entity> {
        let mut runs_of_a =
            HashMap::<_, _>::from_iter(saving::runs(a, component).into_iter().map(|it| (it.0.first(), it)));
        let (mut changed, mut moved) = (Vec::new(), HashMap::<Entity, u64>::new());
        for run @ (holders, values) in saving::runs(b, component) {
            let has_same_rows = |(others, _): &Run<'_>| ptr::eq(*others, holders) || *others == holders;
            match runs_of_a.get(&holders.first()).copied().filter(has_same_rows) {
                Some(other) => {
                    runs_of_a.remove(&holders.first());
                    if other.1.address() != values.address() {
                        let pairs = self.digests(a, component, other).into_iter().zip(self.digests(b, component, run));
                        changed.extend(holders.iter().zip(pairs).filter(|(_, (a, b))| a != b).map(|(&it, _)| it));
                    }
                }
                None => moved.extend(holders.iter().copied().zip(self.digests(b, component, run))),
            }
        }
        for run in runs_of_a.into_values() {
            let pairs = run.0.iter().copied().zip(self.digests(a, component, run));
            changed.extend(pairs.filter(|(holder, digest)| moved.remove(holder) != Some(*digest)).map(|(it, _)| it));
        }
        changed.extend(moved.into_keys());
        changed.sort_unstable();
        changed
    }

    fn digests(&self, world: &World, component: &ComponentType, (holders, values): Run<'_>) -> Vec<u64> {
        let binding = self.component(component).ok().map(|entry| &entry.binding);
        if let Some(digests) = binding.and_then(|it| it.digests(holders.len(), values, self.0.max_depth)) {
            return digests;
        }
        // A value that fails to serialize must not change the digests of its neighbours.
        let digest = |&holder: &Entity| {
            let value = saving::value(world, holder, component).expect("it is a holder");
            let own = binding.and_then(|it| it.digests(1, value, self.0.max_depth)?.pop());
            own.unwrap_or_else(|| hash_text(raw::debug_component(world, holder, component)))
        };
        holders.iter().map(digest).collect()
    }

    fn values<'w>(&self, world: &'w World, place: &Place) -> Result<Box<dyn Values + 'w>> {
        let absent = || SaveErrorKind::Mismatch.because("the world has no such value");
        match place {
            Place::Component(entity, component) => {
                let value = saving::value(world, *entity, component).ok_or_else(absent)?;
                Ok(self.component(component)?.binding.values_in(&[(slice::from_ref(entity), value)]))
            }
            Place::Resource(resource) => {
                raw::resource_views(world).find(|view| view.rust_type() == *resource).ok_or_else(absent)?;
                Ok(self.resource(*resource)?.binding.values(world))
            }
        }
    }

    fn decode(&self, schema: &Schema, json: &str) -> Result<Decoded> {
        let text = serde_json::from_str(json).map_err(|it| SaveErrorKind::Malformed.because(without_position(&it)))?;
        let rules = Rules { max_depth: self.0.max_depth, strict: true, hand_written: true };
        (schema.decoder)(Source::Json(&[text]), rules).map_err(|fault| SaveErrorKind::Mismatch.because(fault.cause))
    }

    fn component(&self, component: &ComponentType) -> Result<&Entry<dyn ComponentBinding>> {
        let entry = self.0.components.by_identity(&Identity::of(component));
        // A key of the same name may hold another type.
        let entry = entry.filter(|entry| entry.binding.component_type() == component);
        entry.ok_or_else(|| SaveErrorKind::Unregistered.because(format_args!("`{component:?}` is not registered")))
    }

    fn resource(&self, resource: TypeId) -> Result<&Entry<dyn ResourceBinding>> {
        let entry = self.0.resources.by_identity(&Identity::Type(resource));
        entry.ok_or_else(|| SaveErrorKind::Unregistered.because("the resource is not registered"))
    }
}

/// Neighbouring holders of a component, and their values.
type Run<'w> = (&'w [Entity], ValueSlice<'w>);

fn hash_text(value: Option<impl Debug>) -> u64 {
    let mut text = Limited::new(COMPARED_BYTES);
    value.iter().for_each(|value| _ = write!(text, "{value:?}"));
    xxh3_64(&text.bytes)
}

/// A `Vec` that takes no more than `room` further bytes.
struct Limited {
    bytes: Vec<u8>,
    room: usize,
}

impl Limited {
    fn new(room: usize) -> Self {
        Self { bytes: Vec::new(), room }
    }
}

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let len = bytes.len().min(self.room);
        self.room -= len;
        self.bytes.write(&bytes[..len])
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
