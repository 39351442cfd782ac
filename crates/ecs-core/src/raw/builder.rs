//! `WorldBuilder`: rebuilds a world table by table, for loaders.

use crate::base::panics::DeferredPanic;
use crate::component::builtin::ChildOf;
use crate::component::bundle::first_repeat;
use crate::component::edit::NetEdit;
use crate::component::key::{BytesKey, Key};
use crate::component::{Component, ComponentType, RelationMethods};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::query::Has;
use crate::storage::{ComponentId, MAX_SLOTS, NONE, Storage, TOO_MANY_CHUNKS, Table, Transition};
use crate::value::StagedValues;
use crate::world::{World, first_on_cycle};
use alloc::format;
use alloc::vec::Vec;
use core::fmt;
use hashbrown::HashMap;

/// The values for some rows of a table, column by column.
#[derive(Default)]
pub struct Columns(pub(crate) StagedValues);

impl Columns {
    /// No columns.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column, and leaves `values` empty.
    pub fn push<T: Send + Sync + 'static>(&mut self, values: &mut Vec<T>) {
        self.0.push_all(values);
    }

    /// Adds a column of `rows` values of plain bytes. Fails unless `bytes.len()` is `rows` times the size of `key`'s
    /// layout.
    #[inline]
    pub fn push_bytes(&mut self, key: &BytesKey, rows: usize, bytes: &[u8]) -> Result<()> {
        let component = key.component_type();
        let fits = self.0.push_bytes(bytes, rows, component.0.value_type);
        if fits { Ok(()) } else { Err(component.mismatch(format!("{} bytes for {rows} rows", bytes.len()))) }
    }
}

impl fmt::Debug for Columns {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Columns").field("len", &self.0.len()).finish()
    }
}

/// Rebuilds a world from the output of [`tables`](super::tables) and the related functions, with the same ids,
/// row order and index order. The builder adds no required components, and validates all of its input.
///
/// ```
/// # use ecs_core::{*, raw::*};
/// # #[derive(Component, Debug, PartialEq)] struct Health(i32);
/// let ship = Entity::from_bits(7 << 32).unwrap();
/// let mut builder = WorldBuilder::new(1, &[])?;
/// builder.next_table(&[ComponentType::of::<Health>()])?;
/// let mut columns = Columns::new();
/// columns.push(&mut vec![Health(100)]);
/// builder.add_rows(&[ship], &mut columns)?;
/// assert_eq!(builder.finish()?.get(ship), Some(&Health(100)));
/// # Ok::<(), WorldError>(())
/// ```
pub struct WorldBuilder {
    world: World,
    /// The transition that spawns into the current table.
    transition: Option<Transition>,
    /// The relations whose targets may be dead, by component and holder.
    may_dangle: HashMap<(ComponentId, Entity), Remove>,
    /// The relations in `may_dangle` whose targets are in fact dead, in the order in which they were linked.
    dangling: Vec<Dangling>,
}

/// Removes one component type from an entity.
type Remove = fn(&mut World, Entity) -> Result<()>;

struct Dangling {
    holder: Entity,
    cascades: bool,
    remove: Remove,
}

fn bad_id(entity: Entity) -> WorldError {
    WorldError::Invalid(format!("the slot of entity {entity} is used twice, or lies beyond the world's slots"))
}

fn dead_target(entity: Entity, relation: &ComponentType, target: Entity) -> WorldError {
    WorldError::DeadTarget { entity, relation: relation.name().into(), target }
}

fn too_many_chunks() -> WorldError {
    WorldError::Invalid(TOO_MANY_CHUNKS.into())
}

impl WorldBuilder {
    /// A world with `slots` entity slots, of which `free` will be reused in that order. Slots that
    /// are neither free nor given a row are retired.
    ///
    /// Memory grows with the highest slot used, so check `slots` against the size of your input.
    #[inline]
    pub fn new(slots: u32, free: &[Entity]) -> Result<Self> {
        if slots > MAX_SLOTS {
            return Err(WorldError::Invalid(format!("a world has at most {MAX_SLOTS} entity slots, not {slots}")));
        }
        let world = World::from_storage(Storage::with_ids(slots, free).map_err(bad_id)?);
        Ok(Self { world, transition: None, may_dangle: HashMap::new(), dangling: Vec::new() })
    }

    /// Starts the table of `components`, or goes back to it. Sparse ones among them go to every row that is added, and
    /// don't decide the table. After an error there is no current table.
    #[inline]
    pub fn next_table(&mut self, components: &[ComponentType]) -> Result<()> {
        self.transition = None;
        if components.len() > usize::from(u16::MAX) {
            return Err(WorldError::Invalid(format!(
                "a table has at most 65,535 components, not {}",
                components.len()
            )));
        }
        if let Some(repeated) = first_repeat(components) {
            return Err(WorldError::Invalid(format!("a table has `{}` twice", repeated.name())));
        }
        let (tables, registry) = (self.world.storage.tables(), self.world.storage.registry());
        let is_wanted = |table: Table<'_>| {
            let has = |component: &ComponentType| table.first_chunk().has(registry.id(&component.0.identity));
            let mut in_table = components.iter().filter(|component| !component.is_sparse());
            table.archetype().components().len() == in_table.clone().count() && in_table.all(has)
        };
        if tables.chunks_left() == 0 && !tables.iter().any(is_wanted) {
            return Err(too_many_chunks());
        }
        self.transition = Some(self.world.storage.build_transition(NONE, NetEdit::default().insert(components))?);
        Ok(())
    }

    /// Adds rows to the current table, and leaves `columns` empty. Each column holds one value per entity, and the
    /// columns are in the order given to [`next_table`](Self::next_table).
    #[inline]
    pub fn add_rows(&mut self, entities: &[Entity], columns: &mut Columns) -> Result<()> {
        let fits = |transition: &&Transition| {
            columns.0.holds(entities.len(), transition.written.iter().map(|written| written.value_type))
        };
        let result = match self.transition.as_ref().filter(fits) {
            Some(transition) if !self.world.storage.has_room(transition, entities.len()) => Err(too_many_chunks()),
            Some(transition) => self.world.storage.append(transition, entities, &mut columns.0).map_err(bad_id),
            None => Err(WorldError::Invalid("the columns don't have the table's types and the rows' count".into())),
        };
        DeferredPanic::defer(|panics| columns.0.clear(panics));
        result
    }

    /// Gives `component` to `entities`, which have their rows and lack it, and leaves `column` empty. That has one
    /// column, with a value for each entity. Unless `component` is sparse, the rows move to other tables.
    ///
    /// After an error, some of the entities may have the component.
    #[inline]
    pub fn add_component(
        &mut self,
        component: &ComponentType,
        entities: &[Entity],
        column: &mut Columns,
    ) -> Result<()> {
        DeferredPanic::defer(|panics| {
            let result = self.add_values(component, entities, &mut column.0, panics);
            column.0.clear(panics);
            result
        })
    }

    #[inline]
    fn add_values(
        &mut self,
        component: &ComponentType,
        entities: &[Entity],
        column: &mut StagedValues,
        panics: &mut DeferredPanic,
    ) -> Result<()> {
        if !column.holds(entities.len(), core::iter::once(component.0.value_type)) {
            return Err(WorldError::Invalid(
                "the column doesn't have the component's type and the entities' count".into(),
            ));
        }
        let (storage, mut values) = (&mut self.world.storage, column.split(0));
        let id = storage.register(component)?;
        for (index, &entity) in entities.iter().enumerate() {
            let table = storage.table_of(entity)?;
            if storage.value(entity, id).is_some() {
                return Err(WorldError::Invalid(format!("entity {entity} is given `{}` twice", component.name())));
            } else if !component.is_sparse() && storage.tables().chunks_left() < 2 {
                return Err(too_many_chunks());
            } else if storage.tables().get(table).archetype().components().len() == usize::from(u16::MAX) {
                return Err(WorldError::Invalid(format!("entity {entity} has 65,535 components, and can't have more")));
            }
            let transition = storage.key_transition(table, id, true);
            storage.commit(Some(entity), &transition, &mut values, index, panics);
        }
        Ok(())
    }

    /// Lets the relation `T` of `holders` point at dead entities. [`finish`](Self::finish) then acts as if the targets
    /// had just been despawned: a holder loses `T`, or is despawned if `T` cascades.
    ///
    /// Call this method once the holders have their rows, and before [`order_index`](Self::order_index). It does
    /// nothing if `T` is not a relation.
    pub fn allow_dead_targets<T: Component>(&mut self, holders: &[Entity]) {
        if ComponentType::of::<T>().relations().next().is_some() {
            let (id, remove): (_, Remove) = (self.world.storage.registry().id_of::<T>(), World::remove::<T>);
            self.may_dangle.extend(holders.iter().map(|&holder| ((id, holder), remove)));
        }
    }

    /// Sets the order in which [`World::find`] yields the holders of `component`, once all rows are
    /// there. Holders that are left out follow in row order.
    #[inline]
    pub fn order_index(&mut self, component: &ComponentType, holders: &[Entity]) -> Result<()> {
        let id = self.world.storage.registry().checked_id(component)?;
        holders.iter().try_for_each(|&holder| match self.link(id, holder)? {
            true => Ok(()),
            false => Err(WorldError::Invalid(format!(
                "the index of `{}` lists entity {holder} twice, or it holds no such indexed component",
                component.name()
            ))),
        })
    }

    /// Adds `holder` to the index of component `id`. Returns false if `holder` is already in the index or lacks the
    /// component, or if the component isn't indexed.
    #[inline]
    fn link(&mut self, id: ComponentId, holder: Entity) -> Result<bool> {
        let World { storage, indexes, .. } = &mut self.world;
        let Some(value) = storage.value(holder, id) else { return Ok(false) };
        let indexes = indexes.open(storage, id);
        if indexes.first().is_none_or(|index| index.is_linked(holder)) {
            return Ok(false);
        }
        for relation in storage.registry().get(id).relations() {
            let target = (relation.target)(value);
            if storage.find(target).is_none() {
                let refusal = || dead_target(holder, storage.registry().get(id), target);
                let &remove = self.may_dangle.get(&(id, holder)).ok_or_else(refusal)?;
                self.dangling.push(Dangling { holder, cascades: relation.cascade, remove });
            }
        }
        indexes.iter_mut().for_each(|index| index.link(storage, holder, index.probe(storage, value, None)));
        Ok(true)
    }

    /// The world. It is an error if parents form a cycle, or if a relation points at a dead entity
    /// without [`allow_dead_targets`](Self::allow_dead_targets).
    #[inline]
    pub fn finish(mut self) -> Result<World> {
        for table in 0..self.world.storage.tables().len() as u32 {
            let (table, registry) = (self.world.storage.tables().get(table), self.world.storage.registry());
            let components = table.archetype().components().chain(table.sparse_components());
            let indexed = components.filter(|&id| registry.get(id).is_indexed());
            for (id, holders) in Vec::from_iter(indexed.map(|id| (id, table.holders(id, registry)))) {
                holders.into_iter().try_for_each(|holder| self.link(id, holder).map(drop))?;
            }
        }
        let children = self.world.query::<(Entity, &ChildOf, Has<crate::component::builtin::Disabled>)>();
        let links: Vec<_> = children.iter().map(|(child, parent, _)| (child, parent.0)).collect();
        if let Some((entity, parent)) = first_on_cycle(&links) {
            return Err(WorldError::HierarchyCycle { entity, parent });
        }
        // Cascades go first, so that no table is created for a holder that a cascade despawns.
        self.dangling.sort_by_key(|dangling| !dangling.cascades);
        for Dangling { holder, cascades, remove } in self.dangling {
            if self.world.contains(holder) {
                (if cascades { World::despawn } else { remove })(&mut self.world, holder)?;
            }
        }
        Ok(self.world)
    }

    /// Fails as [`finish`](Self::finish) would for a copy of `world`, if `component` is a relation that
    /// points at a dead entity, or makes one its own parent. A hook of a spawn can see either.
    #[inline]
    pub fn check_targets(world: &World, component: &ComponentType) -> Result<()> {
        component.relations().try_for_each(|relation| Self::check_relation(world, component, relation))
    }

    #[inline]
    fn check_relation(world: &World, component: &ComponentType, relation: RelationMethods) -> Result<()> {
        let (id, is_parent) = (world.storage.registry().checked_id(component)?, component.is::<ChildOf>());
        for table in world.storage.tables().iter() {
            for entity in table.holders(id, world.storage.registry()) {
                let target = (relation.target)(world.storage.value(entity, id).expect("it is a holder"));
                if !world.contains(target) {
                    return Err(dead_target(entity, component, target));
                } else if is_parent && target == entity {
                    return Err(WorldError::HierarchyCycle { entity, parent: target });
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for WorldBuilder {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WorldBuilder").field(&self.world).finish()
    }
}
