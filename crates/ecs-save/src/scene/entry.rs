//! One entry of a scene, and the values that it gives its entity.

use crate::binding::ComponentBinding;
use crate::catalog::{Entry, Identity};
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::json::Text;
use crate::registry::Registry;
use crate::value::{Decoded, Rules, Source, composed};
use ecs_core::raw::SpawnBatch;
use ecs_core::{Disabled, Entity};
use serde_json::value::RawValue;
use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

pub(super) struct SceneEntry<'a> {
    pub piece: &'a RawValue,
    /// The entry's position in the file, counting from 1.
    number: usize,
    /// The id that the entry will have in the world.
    pub entity: Entity,
    pub id: Option<(String, &'a RawValue)>,
    components: Option<&'a RawValue>,
}

impl<'a> SceneEntry<'a> {
    pub fn parse(text: &Text, piece: &'a RawValue, entity: Entity, number: usize) -> Result<Self> {
        let mut entry = Self { piece, number, entity, id: None, components: None };
        // The id comes first, so that other errors can use it.
        if let Some(id) = text.object(piece).map_err(|error| error.about(&entry))?.get("id") {
            entry.id = Some((text.parse(id).map_err(|error| error.about("`id`").about(&entry))?, id));
        }
        [_, entry.components] = text.fields(piece, ["id", "components"]).map_err(|error| error.about(&entry))?;
        Ok(entry)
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
        let rules = Rules { max_depth: registry.max_depth, strict: true, hand_written: true };
        let decode = |(entry, piece): (&'a Entry<dyn ComponentBinding>, &'a RawValue)| {
            let decoded = (entry.schema.decoder)(Source::Json(&[piece]), rules).map_err(|fault| {
                let remedy = if piece.get() == "null" { "; to go without the component, leave it out" } else { "" };
                text.at_fault(&[piece], &fault, mismatch(&entry.schema.name, format_args!("{}{remedy}", fault.cause)))
            })?;
            Ok(Value { entry, piece, decoded })
        };
        known.into_values().map(decode).collect::<Result<_>>().map(Components)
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

/// The values of one entry, sorted by name.
pub(super) struct Components<'a>(Vec<Value<'a>>);

struct Value<'a> {
    entry: &'a Entry<dyn ComponentBinding>,
    /// The value's text in the file, for line numbers.
    piece: &'a RawValue,
    decoded: Decoded,
}

impl<'a> Components<'a> {
    pub fn get<T: 'static>(&self) -> Option<&T> {
        let is_wanted =
            |value: &&Value<'_>| value.entry.binding.component_type().rust_type() == Some(TypeId::of::<T>());
        self.0.iter().find(is_wanted)?.decoded.downcast_ref::<Vec<T>>()?.first()
    }

    /// Adds [`Disabled`] as if `piece` had it.
    pub fn disable(&mut self, registry: &'a Registry, piece: &'a RawValue) {
        let entry = registry.components.by_identity(&Identity::Type(TypeId::of::<Disabled>())).expect("it is built in");
        if let Err(place) = self.0.binary_search_by_key(&&entry.schema.name, |value| &value.entry.schema.name) {
            self.0.insert(place, Value { entry, piece, decoded: Box::new(vec![Disabled]) });
        }
    }

    pub fn add_to(self, batch: &mut SpawnBatch, text: &Text) -> Result<()> {
        self.0.into_iter().try_for_each(|Value { entry, piece, decoded }| {
            let added = entry.binding.add_to_batch(decoded, batch);
            added.map_err(|error| text.at(piece, mismatch(&entry.schema.name, error)))
        })
    }
}

fn mismatch(name: &str, cause: impl Display) -> SaveError {
    SaveErrorKind::Mismatch.because(format_args!("`{name}`: {cause}"))
}
