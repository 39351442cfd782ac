//! `SpawnBatch`: spawns a group of entities whose components are known only at run time.

use super::World;
use super::pipeline::{Change, IndexEntry, RowGroup};
use super::relations::{HeldRelation, first_on_cycle};
use crate::component::builtin::ChildOf;
use crate::component::bundle::first_repeat;
use crate::component::key::{BytesKey, ComponentKey, Key};
use crate::component::{Component, ComponentType};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::storage::{ComponentId, NONE, Transition};
use crate::value::StagedValues;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use hashbrown::{HashMap, HashSet};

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
    pub(super) values: StagedValues,
    pub(super) components: Vec<ComponentType>,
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
    pub fn spawn(self, world: &mut World) -> Result<Vec<Entity>> {
        self.spawn_copies(world, None)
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

    /// Spawns the batch. If its entities are copies of `originals`, they get no required components, and are added to
    /// each index in the order of their originals.
    #[inline]
    pub(super) fn spawn_copies(mut self, world: &mut World, originals: Option<&[Entity]>) -> Result<Vec<Entity>> {
        let ids: Vec<Entity> = world.storage.ids().upcoming().take(self.starts.len()).collect();
        self.check(world, &ids)?;
        if ids.is_empty() {
            return Ok(ids);
        }
        let (rows, mut values) = self.stage(world, originals.is_none())?;
        let index_entries = probe_indexes(world, &ids, &rows, &values, originals);
        let dangling = find_dangling(world, &ids, &rows, &values);
        let groups = Vec::from_iter(rows.iter().zip(&ids).map(|(row, id)| RowGroup::one(&row.transition, id)));
        world.run_then_flush_hooks(|world, panics| {
            world.run_pipeline(
                Change { index_entries: &index_entries, ..Change::of(&groups) },
                panics,
                |world, panics| {
                    ids.iter().for_each(|_| _ = world.storage.plan_spawn().spawn(()));
                    let mut staged = StagedValues::default();
                    for (row, &entity) in rows.iter().zip(&ids) {
                        row.values.clone().for_each(|index| staged.push_from(&mut values, index));
                        world.storage.commit(Some(entity), &row.transition, &mut staged, panics);
                        staged.clear(panics);
                    }
                },
            );
            world.resolve_dangling(&dangling, panics);
        });
        Ok(ids)
    }

    /// Finds each entity's transition from the table without components, and stages every value that the transitions
    /// write.
    #[inline]
    fn stage(&mut self, world: &mut World, with_required: bool) -> Result<(Vec<StagedRow>, StagedValues)> {
        let from = world.storage.transition::<(), ()>(NONE).destination();
        let (mut transitions, mut values, mut rows) = (HashMap::new(), StagedValues::default(), Vec::new());
        for given in Vec::from_iter(self.rows()) {
            let components = &self.components[given.clone()];
            let ids = components.iter().map(|component| world.storage.register(component));
            let transition: &Rc<Transition> = match transitions.entry(ids.collect::<Result<Vec<_>>>()?) {
                hashbrown::hash_map::Entry::Occupied(known) => known.into_mut(),
                hashbrown::hash_map::Entry::Vacant(new) => {
                    new.insert(Rc::new(world.storage.build_transition(from, &[], components, with_required)?))
                }
            };
            world.storage.unshare_destination(transition);
            let first = values.len();
            given.for_each(|index| values.push_from(&mut self.values, index));
            transition.stage_required(&mut values);
            rows.push(StagedRow { transition: transition.clone(), values: first..values.len() });
        }
        Ok((rows, values))
    }
}

/// One entity of a batch that is about to be spawned.
struct StagedRow {
    transition: Rc<Transition>,
    /// The indexes of the staged values that `transition` writes.
    values: core::ops::Range<usize>,
}

/// The relations in `rows` whose targets are neither alive nor among `ids`.
#[inline]
fn find_dangling(world: &World, ids: &[Entity], rows: &[StagedRow], values: &StagedValues) -> Vec<HeldRelation> {
    let (new, mut dangling) = (HashSet::<_>::from_iter(ids), Vec::new());
    for (row, &entity) in rows.iter().zip(ids).filter(|(row, _)| row.transition.touches_index) {
        for (written, index) in row.transition.written.iter().zip(row.values.clone()) {
            let Some(relation) = world.storage.registry().get(written.id).relation() else { continue };
            let target = (relation.target)(values.get(index));
            if !world.contains(target) && !new.contains(&target) {
                dangling.push(HeldRelation { holder: entity, relation: written.id, cascades: relation.cascade });
            }
        }
    }
    dangling
}

/// Finds the position in its index for each indexed value in `rows`.
#[inline]
fn probe_indexes(
    world: &mut World,
    ids: &[Entity],
    rows: &[StagedRow],
    values: &StagedValues,
    originals: Option<&[Entity]>,
) -> Vec<IndexEntry> {
    // For each indexed component: the number of each row that has the component, and the index of its staged value.
    let mut holders = HashMap::<ComponentId, Vec<(usize, usize)>>::new();
    for (number, row) in rows.iter().enumerate().filter(|(_, row)| row.transition.touches_index) {
        let written = row.transition.written.iter().zip(row.values.clone());
        for (written, index) in written.filter(|(written, _)| world.storage.registry().get(written.id).is_indexed()) {
            holders.entry(written.id).or_default().push((number, index));
        }
    }
    // Indexes are independent of one another, so the map's iteration order doesn't affect the result.
    let mut entries = Vec::new();
    for (component, mut holders) in holders {
        let index = world.indexes.open(&world.storage, component).expect("the component is indexed");
        if let Some(originals) = originals {
            index.sort_by_insertion(&mut holders, |&(number, _)| originals[number]);
        }
        let held = holders.into_iter().map(|(number, entry)| (ids[number], values.get(entry)));
        entries.extend(index.probe_new(&world.storage, held).map(|(entity, probe)| IndexEntry {
            component,
            entity,
            probe,
        }));
    }
    entries
}

impl core::fmt::Debug for SpawnBatch {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SpawnBatch").field("entities", &self.starts.len()).finish_non_exhaustive()
    }
}
