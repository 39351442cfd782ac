//! One entry of a scene, and the values that it gives its entity.

use super::names::Names;
use crate::binding::ComponentBinding;
use crate::catalog::{Entry, Identity};
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::json::Text;
use crate::registry::Registry;
use crate::value::{Decoded, Rules, Source, composed};
use ecs_core::raw::SpawnBatch;
use ecs_core::{Disabled, Entity, Link, Uid};
use serde_json::value::RawValue;
use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

pub(super) struct SceneEntry<'a> {
    pub piece: &'a RawValue,
    /// The entry's position in the file, counting from 1.
    number: usize,
    /// The id that the entry will have in the world, if no entry before it inherits copies.
    pub entity: Entity,
    pub id: Option<(String, &'a RawValue)>,
    extends: Option<&'a RawValue>,
    components: Option<&'a RawValue>,
}

impl<'a> SceneEntry<'a> {
    pub fn parse(text: &Text, piece: &'a RawValue, entity: Entity, number: usize) -> Result<Self> {
        let mut entry = Self { piece, number, entity, id: None, extends: None, components: None };
        // The id comes first, so that other errors can use it.
        if let Some(id) = text.object(piece).map_err(|error| error.about(&entry))?.get("id") {
            entry.id = Some((text.parse(id).map_err(|error| error.about("`id`").about(&entry))?, id));
        }
        [_, entry.extends, entry.components] =
            text.fields(piece, ["id", "extends", "components"]).map_err(|error| error.about(&entry))?;
        Ok(entry)
    }

    /// The place of the entry that this one extends.
    pub fn base(&self, text: &Text, names: &Names) -> Result<Option<usize>> {
        let Some(piece) = self.extends else { return Ok(None) };
        let id: String = text.parse(piece).map_err(|error| error.about("`extends`").about(self))?;
        let unknown = || format!("`extends`: {}", names.unknown(&id, true));
        names.place_of(&id).map(Some).ok_or_else(|| self.extends_error(text, SaveErrorKind::Malformed, unknown()))
    }

    pub fn extends_error(&self, text: &Text, kind: SaveErrorKind, cause: impl Display) -> SaveError {
        text.at(self.extends.unwrap_or(self.piece), kind.because(cause)).about(self)
    }

    pub fn decode(&self, registry: &'a Registry, text: &Text) -> Result<Components<'a>> {
        let Some(components) = self.components else { return Ok(Components(Vec::new())) };
        // By name, since the order in which hooks run and requirements are met mustn't hang on that of the keys.
        let mut known = BTreeMap::new();
        for (name, value) in text.object(components)?.0 {
            let error =
                match registry.components.by_name(&name).or_else(|| registry.components.by_name(&composed(&name))) {
                    Some(entry) if known.insert(&entry.schema.name, (entry, value)).is_none() => continue,
                    None if registry.discarded.contains(&*name) => continue,
                    Some(entry) => SaveErrorKind::Malformed
                        .because(format_args!("`{}` is also given under a former name; keep one", entry.schema.name)),
                    None => SaveErrorKind::Unregistered.because(format_args!(
                        "{}; correct the name, or register it",
                        registry.components.unknown(&name)
                    )),
                };
            return Err(text.at(value, error));
        }
        let if_null = match self.extends {
            Some(_) => "; an inherited component can be replaced but not removed",
            None => "; to go without the component, leave it out",
        };
        let values = known.into_values().map(|(entry, piece)| Value::decode(entry, piece, registry, text, if_null));
        values.collect::<Result<_>>().map(Components)
    }
}

impl Display for SceneEntry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.id {
            Some((id, _)) => write!(f, "entity `{id}`"),
            None => write!(f, "entity number {}", self.number),
        }
    }
}

/// The values of one entity, sorted by name.
#[derive(Default)]
pub(super) struct Components<'a>(Vec<Value<'a>>);

struct Value<'a> {
    entry: &'a Entry<dyn ComponentBinding>,
    /// The value's text in the file, for line numbers.
    piece: &'a RawValue,
    decoded: Decoded,
    /// In a copy, what has become of the ids that `piece` names.
    mapped: BTreeMap<Entity, Entity>,
}

impl<'a> Value<'a> {
    /// `if_null` ends the message if `piece` is a `null` that doesn't fit.
    fn decode(
        entry: &'a Entry<dyn ComponentBinding>,
        piece: &'a RawValue,
        registry: &Registry,
        text: &Text,
        if_null: &str,
    ) -> Result<Self> {
        let rules = Rules { max_depth: registry.max_depth, strict: true, hand_written: true };
        let decoded = (entry.schema.decoder)(Source::Json(&[piece]), rules).map_err(|fault| {
            let remedy = if piece.get() == "null" { if_null } else { "" };
            text.at_fault(&[piece], &fault, mismatch(&entry.schema.name, format_args!("{}{remedy}", fault.cause)))
        })?;
        Ok(Self { entry, piece, decoded, mapped: BTreeMap::new() })
    }

    /// Decodes `piece` again, so the type needs no `Clone`, and points its ids at `copies` as a clone would.
    fn copy(&self, copies: &BTreeMap<Entity, Entity>, registry: &Registry, text: &Text) -> Result<Self> {
        let mut copy = Self::decode(self.entry, self.piece, registry, text, "")?;
        self.entry.binding.map_entities(&mut copy.decoded, &mut |named| {
            let held = self.mapped.get(&named).unwrap_or(&named);
            *copy.mapped.entry(named).or_insert(*copies.get(held).unwrap_or(held))
        });
        Ok(copy)
    }

    fn is<T: 'static>(&self) -> bool {
        self.entry.binding.component_type().rust_type() == Some(TypeId::of::<T>())
    }
}

impl<'a> Components<'a> {
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0.iter().find(|value| value.is::<T>())?.decoded.downcast_ref::<Vec<T>>()?.first()
    }

    /// The name of each component, and the length of its text.
    pub fn lengths(&self) -> impl Iterator<Item = (&'a str, u64)> {
        self.0.iter().map(|value| (value.entry.schema.name.as_str(), value.piece.get().len() as u64))
    }

    /// Adds a copy of each value of `original` that a clone would take, unless there is such a component already.
    pub fn inherit(
        &mut self,
        original: &Self,
        copies: &BTreeMap<Entity, Entity>,
        is_root: bool,
        registry: &Registry,
        text: &Text,
    ) -> Result<()> {
        for value in &original.0 {
            let is_left_out = value.is::<Disabled>() || value.is::<Uid>() || is_root && value.is::<Link>();
            if !is_left_out && let Err(place) = self.place_of(value.entry) {
                self.0.insert(place, value.copy(copies, registry, text)?);
            }
        }
        Ok(())
    }

    fn place_of(&self, entry: &Entry<dyn ComponentBinding>) -> Result<usize, usize> {
        self.0.binary_search_by_key(&&entry.schema.name, |value| &value.entry.schema.name)
    }

    /// Adds [`Disabled`] as if `piece` had it.
    pub fn disable(&mut self, registry: &'a Registry, piece: &'a RawValue) {
        let entry = registry.components.by_identity(&Identity::Type(TypeId::of::<Disabled>())).expect("it is built in");
        if let Err(place) = self.place_of(entry) {
            self.0.insert(place, Value { entry, piece, decoded: Box::new(vec![Disabled]), mapped: BTreeMap::new() });
        }
    }

    pub fn add_to(self, batch: &mut SpawnBatch, text: &Text) -> Result<()> {
        self.0.into_iter().try_for_each(|Value { entry, piece, decoded, .. }| {
            let added = entry.binding.add_to_batch(decoded, batch);
            added.map_err(|error| text.at(piece, mismatch(&entry.schema.name, error)))
        })
    }
}

fn mismatch(name: &str, cause: impl Display) -> SaveError {
    SaveErrorKind::Mismatch.because(format_args!("`{name}`: {cause}"))
}
