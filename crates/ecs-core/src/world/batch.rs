//! `SpawnBatch`: spawns a group of entities whose components are known only at run time.

use super::World;
use super::relations::first_on_cycle;
use super::staged_rows::StagedRows;
use crate::component::builtin::ChildOf;
use crate::component::bundle::first_repeat;
use crate::component::edit::NetEdit;
use crate::component::key::{BytesKey, ComponentKey, Key};
use crate::component::{Component, ComponentType};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::storage::NONE;
use crate::value::StagedValues;
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

/// Entities to be spawned together, all or none. They may refer to one another, in any order, by the ids that
/// [`upcoming_ids`](crate::raw::upcoming_ids) gives.
///
/// ```
/// # use ecs_core::{*, raw::*};
/// let mut world = World::new();
/// let ids: Vec<Entity> = upcoming_ids(&world).take(2).collect();
/// let mut batch = SpawnBatch::new();
/// batch.next_entity().add(ChildOf(ids[1]));
/// batch.next_entity();
/// assert_eq!(batch.spawn(&mut world)?, ids);
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Default)]
pub struct SpawnBatch {
    values: StagedValues,
    components: Vec<ComponentType>,
    /// For each entity, the index of its first entry in `components` and `values`.
    starts: Vec<usize>,
}

impl SpawnBatch {
    /// A batch of no entities.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts an entity. The calls that follow add components to that entity.
    pub fn next_entity(&mut self) -> &mut Self {
        self.starts.push(self.components.len());
        self
    }

    fn push_component(&mut self, component: ComponentType) -> &mut Self {
        if self.starts.is_empty() {
            self.next_entity();
        }
        self.components.push(component);
        self
    }

    /// Adds a component.
    pub fn add<T: Component>(&mut self, value: T) -> &mut Self {
        self.push_component(ComponentType::of::<T>()).values.push(value);
        self
    }

    /// Adds a component named at run time.
    pub fn add_by_key<T: Clone + Send + Sync + 'static>(&mut self, key: &ComponentKey<T>, value: T) -> &mut Self {
        self.push_component(key.component_type()).values.push(value);
        self
    }

    /// Adds plain bytes. It is an error if their length isn't the key's.
    #[inline]
    pub fn add_bytes(&mut self, key: &BytesKey, bytes: &[u8]) -> Result<&mut Self> {
        let component = key.component_type();
        if !self.values.push_bytes(bytes, 1, component.0.value_type) {
            return Err(component.mismatch(format!("{} bytes", bytes.len())));
        }
        Ok(self.push_component(component))
    }

    /// Spawns the entities in order, with required components. Hooks run once all of them exist. After an error the
    /// world is unchanged.
    #[inline]
    pub fn spawn(mut self, world: &mut World) -> Result<Vec<Entity>> {
        let ids: Vec<Entity> = world.storage.ids().upcoming().take(self.starts.len()).collect();
        self.check(world, &ids)?;
        if !ids.is_empty() {
            self.stage(world)?.spawn(world);
        }
        Ok(ids)
    }

    fn rows(&self) -> impl Iterator<Item = core::ops::Range<usize>> {
        let ends = self.starts.iter().skip(1).copied().chain([self.components.len()]);
        self.starts.iter().zip(ends).map(|(&start, end)| start..end)
    }

    #[inline]
    fn check(&self, world: &World, ids: &[Entity]) -> Result<()> {
        let (mut keys, mut parents) = (HashMap::new(), Vec::new());
        for (row, &entity) in self.rows().zip(ids) {
            if let Some(repeated) = first_repeat(&self.components[row.clone()]) {
                return Err(WorldError::Invalid(format!("entity {entity} is given `{}` twice", repeated.name())));
            }
            for (index, component) in row.clone().zip(&self.components[row]) {
                world.storage.registry().checked_id(component)?;
                if component.is::<ChildOf>() {
                    parents.push((entity, self.values.get(index).expect::<ChildOf>().0));
                } else if component.rust_type().is_none() {
                    let first: &ComponentType = keys.entry(component.name()).or_insert(component);
                    if first != component {
                        return Err(first.mismatch(component.value_name()));
                    }
                }
            }
        }
        first_on_cycle(&parents).map_or(Ok(()), |(entity, parent)| Err(WorldError::HierarchyCycle { entity, parent }))
    }

    /// Finds each entity's transition, and stages every value that the transitions write.
    #[inline]
    fn stage(&mut self, world: &mut World) -> Result<StagedRows> {
        let (mut transitions, mut rows) = (HashMap::new(), StagedRows::new(world));
        world.storage.create_empty_table();
        for given in Vec::from_iter(self.rows()) {
            let components = &self.components[given.clone()];
            let ids = components.iter().map(|component| world.storage.register(component));
            let transition = match transitions.entry(ids.collect::<Result<Vec<_>>>()?) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let mut edit = NetEdit::default();
                    new.insert(Arc::new(
                        world.storage.build_transition(NONE, edit.insert(components).require_for(components))?,
                    ))
                }
            };
            given.for_each(|index| rows.values.push_from(&mut self.values, index));
            rows.end_row(world, None, transition.clone());
        }
        Ok(rows)
    }
}

impl core::fmt::Debug for SpawnBatch {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SpawnBatch").field("entities", &self.starts.len()).finish_non_exhaustive()
    }
}
