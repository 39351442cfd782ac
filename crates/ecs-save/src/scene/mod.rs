//! `Registry::spawn_scene`: spawns entities from hand-written JSON.

mod entry;

use crate::error::{Result, SaveError, SaveErrorKind, suggestion};
use crate::json::{self, Text};
use crate::registry::Registry;
use crate::value::composed;
use ecs_core::raw::{self, SpawnBatch};
use ecs_core::{ChildOf, Disabled, Entity, World, WorldError};
use entry::{Components, SceneEntry};
use serde_json::value::RawValue;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Read;

impl Registry {
    /// Adds the entities of a JSON scene with fresh ids, and gives those in the file's order.
    /// Required components are added and hooks run. After an error the world is as it was.
    ///
    /// An [`Entity`] in a component is written as the `id` of any entry. The entries below a
    /// [`Disabled`] one are disabled too. The text may be UTF-8, or UTF-16 with a byte-order mark,
    /// and may have comments and trailing commas.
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
        let file = self.read_all(&mut reader, 0, |start| json::check_start(start, "scene"))?;
        spawn(self, world, &Text::new(file)?)
    }
}

fn spawn(registry: &Registry, world: &mut World, text: &Text) -> Result<Vec<Entity>> {
    if text.is_blank() {
        let cause = r#"the file is empty; a scene with nothing in it is `{"entities": []}`"#;
        return Err(SaveErrorKind::Malformed.because(cause).on_line(1));
    }
    let root = text.root()?;
    let [entities] = text.fields(root, ["entities"])?;
    let pieces: Vec<&RawValue> = text.parse(text.required(root, "entities", entities)?)?;
    let entries = pieces.into_iter().zip(raw::upcoming_ids(world)).zip(1..);
    let entries = entries.map(|((piece, entity), number)| SceneEntry::parse(text, piece, entity, number));
    let entries = entries.collect::<Result<Vec<_>>>()?;

    let mut values = raw::with_entity_names(resolver(ids_by_name(text, &entries)?), || {
        entries
            .iter()
            .map(|entry| entry.decode(registry, text).map_err(|it| it.about(entry)))
            .collect::<Result<Vec<_>>>()
    })?;
    disable_descendants(registry, &entries, &mut values);

    let mut batch = SpawnBatch::new();
    for (entry, values) in entries.iter().zip(values) {
        values.add_to(batch.next_entity(), text).map_err(|error| error.about(entry))?;
    }
    batch.spawn(world).map_err(|error| refusal(text, &entries, error))
}

/// Gives [`Disabled`] to every entry below one that has it, as `World::disable` would.
fn disable_descendants<'a>(registry: &'a Registry, entries: &[SceneEntry<'a>], values: &mut [Components<'a>]) {
    let mut children = BTreeMap::<Entity, Vec<usize>>::new();
    let parents = values.iter().enumerate().filter_map(|(place, values)| Some((place, values.get::<ChildOf>()?.0)));
    parents.for_each(|(place, parent)| children.entry(parent).or_default().push(place));

    let mut disabled = Vec::from_iter((0..values.len()).filter(|&place| values[place].get::<Disabled>().is_some()));
    while let Some(parent) = disabled.pop() {
        for child in children.remove(&entries[parent].entity).unwrap_or_default() {
            values[child].disable(registry, entries[child].piece);
            disabled.push(child);
        }
    }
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

/// Rewords a `WorldError` in terms of scene entries.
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
