//! Spawning a group of entities whose components are known only at run time.

use super::World;
use super::edit::Subject;
use crate::bundle::first_repeat;
use crate::component::ComponentType;
use crate::error::Result;
use crate::storage::Transition;
use crate::value::Staged;
use crate::{BytesKey, ChildOf, Component, ComponentKey, Entity, Key, WorldError};
use alloc::format;
use alloc::vec::Vec;
use hashbrown::HashMap;

/// Entities to be spawned together, all or none. They may point at one another, in any order, by
/// the ids that [`upcoming_ids`](crate::raw::upcoming_ids) gives.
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
    pub(super) values: Staged,
    pub(super) components: Vec<ComponentType>,
    /// Where each entity's components start.
    starts: Vec<usize>,
}

impl SpawnBatch {
    /// A batch of no entities.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts an entity. The calls that follow add to it.
    pub fn next_entity(&mut self) -> &mut Self {
        self.starts.push(self.components.len());
        self
    }

    fn added(&mut self, component: ComponentType) -> &mut Self {
        if self.starts.is_empty() {
            self.next_entity();
        }
        self.components.push(component);
        self
    }

    /// Adds a component.
    pub fn add<T: Component>(&mut self, value: T) -> &mut Self {
        self.added(ComponentType::of::<T>()).values.push(value);
        self
    }

    /// Adds a component named at run time.
    pub fn add_by_key<T: Clone + Send + Sync + 'static>(&mut self, key: &ComponentKey<T>, value: T) -> &mut Self {
        self.added(key.component_type()).values.push(value);
        self
    }

    /// Adds plain bytes. It is an error if their length isn't the key's.
    #[inline]
    pub fn add_bytes(&mut self, key: &BytesKey, bytes: &[u8]) -> Result<&mut Self> {
        let component = key.component_type();
        if !self.values.push_bytes(bytes, 1, component.0.value_type) {
            return Err(component.mismatch(format!("{} bytes", bytes.len())));
        }
        Ok(self.added(component))
    }

    /// Spawns the entities in order, with required components and hooks. After an error the world
    /// is unchanged.
    #[inline]
    pub fn spawn(self, world: &mut World) -> Result<Vec<Entity>> {
        self.spawn_with(world, true)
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

    #[inline]
    pub(super) fn spawn_with(mut self, world: &mut World, with_required: bool) -> Result<Vec<Entity>> {
        let ids: Vec<Entity> = world.storage.ids().upcoming().take(self.starts.len()).collect();
        self.check(world, &ids)?;
        let rows: Vec<_> = self.rows().collect();
        world.settled(|world, panics| {
            // All ids are alive before any relation to them is checked.
            ids.iter().for_each(|_| _ = world.storage.plan_spawn().spawn(()));
            let (mut transitions, mut staged) = (HashMap::<Vec<_>, Transition>::new(), Staged::default());
            for (row, &entity) in rows.into_iter().zip(&ids) {
                // A cascade from an earlier entity with a dead target may have taken it.
                let Ok(from) = world.storage.table_of(entity) else { continue };
                let components = &self.components[row.clone()];
                let shape =
                    components.iter().map(|component| world.storage.register(component)).collect::<Result<_>>()?;
                let transition = match transitions.entry(shape) {
                    hashbrown::hash_map::Entry::Occupied(known) => known.into_mut(),
                    hashbrown::hash_map::Entry::Vacant(new) => {
                        new.insert(world.storage.work_out(from, &[], components, with_required)?)
                    }
                };
                row.for_each(|index| staged.push_from(&mut self.values, index));
                world.change(Subject::Reserved(entity), transition, &mut staged, panics)?;
                staged.clear(panics);
            }
            Ok(())
        })?;
        Ok(ids)
    }
}

impl core::fmt::Debug for SpawnBatch {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SpawnBatch").field("entities", &self.starts.len()).finish_non_exhaustive()
    }
}

/// The first of `links`, each a child and its parent, that closes a cycle. It takes linear time.
#[inline]
pub(crate) fn first_on_cycle(links: &[(Entity, Entity)]) -> Option<(Entity, Entity)> {
    // Each child's parent, and the walk that first reached it.
    let mut nodes: HashMap<Entity, (Entity, Option<usize>)> =
        links.iter().map(|&(child, parent)| (child, (parent, None))).collect();
    for (walk, &(mut child, _)) in links.iter().enumerate() {
        while let Some((parent, reached_by)) = nodes.get_mut(&child) {
            match reached_by.replace(walk) {
                Some(earlier) if earlier == walk => return Some((child, *parent)),
                Some(_) => break,
                None => child = *parent,
            }
        }
    }
    None
}
