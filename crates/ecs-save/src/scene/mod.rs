//! `Registry::spawn_scene`: spawns entities from hand-written JSON.

mod entry;
mod inheritance;
mod names;
mod rows;

use crate::error::{Result, SaveError, SaveErrorKind};
use crate::json::{self, Text};
use crate::registry::Registry;
use crate::value::composed;
use ecs_core::{Entity, World, raw};
use entry::SceneEntry;
use names::Names;
use rows::Rows;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::io::Read;

impl Registry {
    /// Adds the entities of a JSON scene with fresh ids, and gives those in the file's order.
    /// Required components are added and hooks run. After an error the world is as it was.
    ///
    /// An [`Entity`] in a component is written as the `id` of any entry. The entries below a
    /// [`Disabled`](ecs_core::Disabled) one are disabled too. The text may be UTF-8, or UTF-16 with
    /// a byte-order mark, and may have comments and trailing commas.
    ///
    /// An entry with `"extends": "tank"` starts as a [clone](World::spawn_clone) of the tree of the entry `tank`, and
    /// its own components replace the root's. Only the root of such a copy is among the ids returned.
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
    pub fn spawn_scene(&self, world: &mut World, reader: impl Read) -> Result<Vec<Entity>, SaveError> {
        let text = self.read_scene(reader)?;
        spawn(self, world, &text, &entries(&text, world)?)
    }

    /// Like [`spawn_scene`](Self::spawn_scene), and also returns the entity of each entry that has an `id`.
    ///
    /// ```
    /// # use {ecs_core::*, ecs_save::*};
    /// let scene = r#"{"entities": [
    ///     {"id": "tank", "components": {"disabled": true}},
    ///     {"components": {"child_of": "tank"}}, // its turret
    ///     {"id": "boss", "extends": "tank"},
    /// ]}"#;
    /// let mut world = World::new();
    /// let (ids, named) = Registry::new().spawn_scene_named(&mut world, scene.as_bytes())?;
    /// assert_eq!(named["boss"], ids[2]);
    /// assert_eq!(world.children(named["boss"]).count(), 1);
    /// # Ok::<(), SaveError>(())
    /// ```
    pub fn spawn_scene_named(
        &self,
        world: &mut World,
        reader: impl Read,
    ) -> Result<(Vec<Entity>, BTreeMap<String, Entity>), SaveError> {
        let text = self.read_scene(reader)?;
        let entries = entries(&text, world)?;
        let ids = spawn(self, world, &text, &entries)?;
        let named = entries.into_iter().zip(&ids).filter_map(|(entry, &entity)| Some((composed(&entry.id?.0), entity)));
        let named = named.collect();
        Ok((ids, named))
    }

    fn read_scene(&self, mut reader: impl Read) -> Result<Text> {
        Text::new(self.read_all(&mut reader, 0, |start| json::check_start(start, "scene"))?)
    }
}

fn entries<'a>(text: &'a Text, world: &World) -> Result<Vec<SceneEntry<'a>>> {
    if text.is_blank() {
        let cause = r#"the file is empty; a scene with nothing in it is `{"entities": []}`"#;
        return Err(SaveErrorKind::Malformed.because(cause).on_line(1));
    }
    let root = text.root()?;
    let [entities] = text.fields(root, ["entities"])?;
    let pieces: Vec<&RawValue> = text.parse(text.required(root, "entities", entities)?)?;
    let entries = pieces.into_iter().zip(raw::upcoming_ids(world)).zip(1..);
    entries.map(|((piece, entity), number)| SceneEntry::parse(text, piece, entity, number)).collect()
}

fn spawn(registry: &Registry, world: &mut World, text: &Text, entries: &[SceneEntry<'_>]) -> Result<Vec<Entity>> {
    let (rows, entities) = Rows::new(registry, text, entries, &names(text, entries)?, world)?;
    rows.spawn(world).map(|()| entities)
}

fn names(text: &Text, entries: &[SceneEntry<'_>]) -> Result<Names> {
    let mut names = Names::default();
    for (place, entry) in entries.iter().enumerate() {
        if let Some((id, piece)) = &entry.id
            && let Some((_, first)) = names.insert(id, place).and_then(|first| entries[first].id.as_ref())
        {
            let cause = format_args!("the id `{id}` is already used on line {}; choose another", text.line_of(first));
            return Err(text.at(piece, SaveErrorKind::Malformed.because(cause)).about(entry));
        }
    }
    Ok(names)
}
