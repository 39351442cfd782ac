//! `Rows`: the entities of a scene with their values, from the entries to the spawn.

use super::entry::{Components, SceneEntry};
use super::inheritance::Inheritance;
use super::names::Names;
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::json::Text;
use crate::registry::Registry;
use ecs_core::raw::{self, SpawnBatch};
use ecs_core::{ChildOf, Disabled, Entity, Link, World, WorldError};
use std::collections::BTreeMap;

pub(super) struct Rows<'a> {
    registry: &'a Registry,
    text: &'a Text,
    /// In the order of spawning.
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    /// The entry that this is, or that inherits this copy.
    entry: &'a SceneEntry<'a>,
    entity: Entity,
    components: Components<'a>,
    /// Whether its `ChildOf` comes from the entry that it extends. It is then enabled even below a disabled parent.
    inherits_parent: bool,
}

impl<'a> Rows<'a> {
    /// Decodes `entries` for `world`, and returns their entities too.
    pub fn new(
        registry: &'a Registry,
        text: &'a Text,
        entries: &'a [SceneEntry<'a>],
        names: &Names,
        world: &World,
    ) -> Result<(Self, Vec<Entity>)> {
        let decode = |entities: &[Entity]| -> Result<Vec<Components<'a>>> {
            let decode = |entry: &SceneEntry<'a>| entry.decode(registry, text).map_err(|error| error.about(entry));
            names.resolving(entities.to_vec(), || entries.iter().map(decode).collect())
        };
        let row = |entry, entity, components| Row { entry, entity, components, inherits_parent: false };
        let entities = Vec::from_iter(entries.iter().map(|entry| entry.entity));
        let values = decode(&entities)?;
        let Some(inheritance) = Inheritance::new(text, entries, names, &values, registry.max_bytes)? else {
            let rows = entries.iter().zip(values).map(|(entry, values)| row(entry, entry.entity, values));
            return Ok((Self { registry, text, rows: rows.collect() }, entities));
        };

        // The copies lie between the entries, which so get other ids than those in `values`.
        drop(values);
        let ids = Vec::from_iter(raw::upcoming_ids(world).take(inheritance.len()));
        let entities = Vec::from_iter((0..entries.len()).map(|place| ids[inheritance.rows_of(place).start]));
        let mut rows = Vec::with_capacity(ids.len());
        for (place, (entry, mut values)) in entries.iter().zip(decode(&entities)?).enumerate() {
            rows.extend(ids[inheritance.rows_of(place)].iter().map(|&id| row(entry, id, std::mem::take(&mut values))));
        }
        let mut rows = Self { registry, text, rows };
        names.resolving(entities.clone(), || rows.inherit(&inheritance))?;
        Ok((rows, entities))
    }

    fn inherit(&mut self, inheritance: &Inheritance) -> Result<()> {
        for &(heir, base) in &inheritance.heirs {
            let pairs = Vec::from_iter(inheritance.originals(base).zip(inheritance.rows_of(heir)));
            let ids = pairs.iter().map(|&(original, copy)| (self.rows[original].entity, self.rows[copy].entity));
            let (copies, root) = (BTreeMap::from_iter(ids), inheritance.rows_of(heir).start);
            self.rows[root].inherits_parent = self.rows[root].components.get::<ChildOf>().is_none();
            for (original, copy) in pairs {
                let [original, row] = self.rows.get_disjoint_mut([original, copy]).expect("no entry copies itself");
                row.components.inherit(&original.components, &copies, copy == root, self.registry, self.text)?;
            }
        }
        Ok(())
    }

    pub fn spawn(mut self, world: &mut World) -> Result<()> {
        self.check_links()?;
        self.disable_descendants();
        let (mut batch, mut entries) = (SpawnBatch::new(), Vec::with_capacity(self.rows.len()));
        for Row { entry, entity, components, .. } in self.rows {
            components.add_to(batch.next_entity(), self.text).map_err(|error| error.about(entry))?;
            entries.push((entity, entry));
        }
        batch.spawn(world).map(drop).map_err(|error| refusal(self.text, &entries, error))
    }

    /// Fails if two links have the same ends and the same types of components.
    fn check_links(&self) -> Result<()> {
        let mut seen = BTreeMap::new();
        for Row { entry, components, .. } in &self.rows {
            let Some(link) = components.get::<Link>() else { continue };
            let kind = Vec::from_iter(components.lengths().map(|(name, _)| name));
            if let Some(first) = seen.insert((link.from(), link.to(), kind), entry) {
                let cause = format_args!("the same link is already given by {first}; keep one");
                return Err(self.text.at(entry.piece, SaveErrorKind::Malformed.because(cause)).about(entry));
            }
        }
        Ok(())
    }

    /// Gives [`Disabled`] to every row below one that has it, as `World::disable` would.
    fn disable_descendants(&mut self) {
        let (rows, mut children) = (&mut self.rows, BTreeMap::<Entity, Vec<usize>>::new());
        for (number, row) in rows.iter().enumerate().filter(|(_, row)| !row.inherits_parent) {
            row.components.get::<ChildOf>().inspect(|parent| children.entry(parent.0).or_default().push(number));
        }
        let mut disabled =
            Vec::from_iter((0..rows.len()).filter(|&row| rows[row].components.get::<Disabled>().is_some()));
        while let Some(parent) = disabled.pop() {
            for child in children.remove(&rows[parent].entity).unwrap_or_default() {
                let Row { components, entry, .. } = &mut rows[child];
                components.disable(self.registry, entry.piece);
                disabled.push(child);
            }
        }
    }
}

/// Rewords a `WorldError` in terms of scene entries.
fn refusal(text: &Text, entries: &[(Entity, &SceneEntry<'_>)], error: WorldError) -> SaveError {
    let entry_of = |entity| entries.iter().find(|(id, _)| *id == entity).map(|&(_, entry)| entry);
    if let WorldError::HierarchyCycle { entity, parent } = error
        && let (Some(child), Some(parent)) = (entry_of(entity), entry_of(parent))
    {
        let cause = format_args!("`child_of` {parent} closes a cycle of parents; choose a parent outside its subtree");
        return text.at(child.piece, SaveErrorKind::Malformed.because(cause)).about(child);
    }
    SaveErrorKind::Mismatch.because(error)
}
