//! Entities written by hand.

use crate::Registry;
use crate::error::{Result, SaveError, SaveErrorKind, suggestion};
use crate::json::Text;
use crate::value::{Rules, Source};
use ecs_core::raw::{self, SpawnBatch};
use ecs_core::{Entity, World, WorldError};
use serde_json::value::RawValue;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::Read;
use unicode_normalization::UnicodeNormalization;

impl Registry {
    /// Adds the entities of a JSON scene with fresh ids, and gives those in the file's order.
    /// Required components are added and hooks run. After an error the world is as it was.
    ///
    /// An [`Entity`] in a component is written as the `id` of any entry. The text may be UTF-8 or
    /// UTF-16, and may have comments and trailing commas.
    ///
    /// ```
    /// # use {ecs_core::*, ecs_save::*};
    /// let scene = r#"{"entities": [
    ///     {"components": {"child_of": "sun"}}, // a planet
    ///     {"id": "sun"},
    /// ]}"#;
    /// let mut world = World::new();
    /// let ids = Registry::new().spawn_scene(&mut world, scene.as_bytes())?;
    /// assert_eq!(world.get(ids[0]), Some(&ChildOf(ids[1])));
    /// # Ok::<(), SaveError>(())
    /// ```
    pub fn spawn_scene(&self, world: &mut World, mut reader: impl Read) -> Result<Vec<Entity>, SaveError> {
        spawn(self, world, &Text::new(self.read_all(&mut reader)?)?)
    }
}

fn spawn(registry: &Registry, world: &mut World, text: &Text) -> Result<Vec<Entity>> {
    let root = text.root()?;
    let [entities] = text.fields(root, ["entities"])?;
    let pieces: Vec<&RawValue> = text.parse(text.required(root, "entities", entities)?)?;
    let entries = pieces.into_iter().zip(raw::upcoming_ids(world)).zip(1..);
    let entries = entries.map(|((piece, entity), number)| SceneEntry::parse(text, piece, entity, number));
    let entries = entries.collect::<Result<Vec<_>>>()?;

    let mut batch = SpawnBatch::new();
    raw::with_entity_names(resolver(ids_by_name(text, &entries)?), || {
        entries.iter().try_for_each(|entry| entry.add_to(&mut batch, registry, text).map_err(|it| it.about(entry)))
    })?;
    batch.spawn(world).map_err(|error| refusal(text, &entries, error))
}

/// Systems differ in whether `é` is one character or two, and the two look the same.
fn composed(name: &str) -> String {
    name.nfc().collect()
}

fn resolver(ids: BTreeMap<String, Entity>) -> impl Fn(&str) -> Result<Entity, String> + use<> {
    // An untagged enum may try every text as an id, and each suggestion looks at every id.
    let suggestions_left = Cell::new(100_u32);
    move |name| {
        ids.get(&composed(name)).copied().ok_or_else(|| {
            let may_suggest = suggestions_left.replace(suggestions_left.get().saturating_sub(1)) > 0;
            let known = ids.keys().map(String::as_str).take_while(|_| may_suggest);
            format!("no entity has the id `{name}`{}", suggestion(name, known))
        })
    }
}

fn ids_by_name(text: &Text, entries: &[SceneEntry<'_>]) -> Result<BTreeMap<String, Entity>> {
    let mut named = BTreeMap::new();
    for entry in entries {
        if let Some((id, piece)) = &entry.id
            && let Some((_, first)) = named.insert(composed(id), (entry.entity, *piece))
        {
            let cause = format_args!("the id `{id}` is already used on line {}; choose another", text.line_of(first));
            return Err(text.at(piece, SaveErrorKind::Malformed.because(cause)).about(entry));
        }
    }
    Ok(named.into_iter().map(|(id, (entity, _))| (id, entity)).collect())
}

/// Puts what the world refused in the scene's own terms.
fn refusal(text: &Text, entries: &[SceneEntry<'_>], error: WorldError) -> SaveError {
    let entry_of = |entity| entries.iter().find(|entry| entry.entity == entity);
    if let WorldError::HierarchyCycle { entity, parent } = error
        && let (Some(child), Some(parent)) = (entry_of(entity), entry_of(parent))
    {
        let cause = format_args!("`child_of` {parent} closes a cycle of parents; choose a parent outside its subtree");
        return text.at(child.piece, SaveErrorKind::Malformed.because(cause)).about(child);
    }
    SaveErrorKind::Mismatch.because(error)
}

struct SceneEntry<'a> {
    piece: &'a RawValue,
    /// Its place in the file, counting from 1.
    number: usize,
    /// What it will be in the world.
    entity: Entity,
    id: Option<(String, &'a RawValue)>,
    components: Option<&'a RawValue>,
}

impl<'a> SceneEntry<'a> {
    fn parse(text: &Text, piece: &'a RawValue, entity: Entity, number: usize) -> Result<Self> {
        let mut entry = Self { piece, number, entity, id: None, components: None };
        // The id comes first, so that other errors can use it.
        if let Some(id) = text.object(piece).map_err(|error| error.about(&entry))?.get("id") {
            entry.id = Some((text.parse(id).map_err(|error| error.about("`id`").about(&entry))?, id));
        }
        [_, entry.components] = text.fields(piece, ["id", "components"]).map_err(|error| error.about(&entry))?;
        Ok(entry)
    }

    fn add_to(&self, batch: &mut SpawnBatch, registry: &Registry, text: &Text) -> Result<()> {
        batch.next_entity();
        let Some(components) = self.components else { return Ok(()) };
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
        let rules = Rules { max_depth: registry.max_depth, hand_written: true };
        for (name, (entry, value)) in known {
            let mismatch = |cause: &dyn Display| SaveErrorKind::Mismatch.because(format_args!("`{name}`: {cause}"));
            let decoded = (entry.schema.decoder)(Source::Json(&[value]), rules)
                .map_err(|fault| text.at_fault(&[value], &fault, mismatch(&fault.cause)))?;
            entry.binding.add_to_batch(decoded, batch).map_err(|error| text.at(value, mismatch(&error)))?;
        }
        Ok(())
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
