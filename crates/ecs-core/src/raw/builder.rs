use crate::bundle::first_repeat;
use crate::component::ComponentType;
use crate::error::Result;
use crate::panics::Panics;
use crate::storage::{ComponentId, MAX_SLOTS, Storage, TOO_MANY_CHUNKS, Table, Transition};
use crate::value::Staged;
use crate::world::first_on_cycle;
use crate::{BytesKey, ChildOf, Entity, Has, Key, World, WorldError};
use alloc::format;
use alloc::vec::Vec;
use core::fmt;

/// The values for some rows of a table, column by column.
#[derive(Default)]
pub struct Columns(Staged);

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

    /// Adds a column of `rows` values of plain bytes. It is an error if the length doesn't fit.
    #[inline]
    pub fn push_bytes(&mut self, key: &BytesKey, rows: usize, bytes: &[u8]) -> Result<()> {
        let component = key.component_type();
        let fits = self.0.push_bytes(bytes, rows, component.0.value_type);
        if fits { Ok(()) } else { Err(component.mismatch(format!("{} bytes for {rows} rows", bytes.len()))) }
    }
}

impl fmt::Debug for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Columns").field("len", &self.0.len()).finish()
    }
}

/// Puts a world together from what [`tables`](super::tables) and its kin gave, with the same ids,
/// row order and index order. It adds no required components, and checks all that it is told.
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
    table: Option<Transition>,
}

fn bad_id(entity: Entity) -> WorldError {
    WorldError::Invalid(format!("the slot of entity {entity} is used twice, or lies beyond the world's slots"))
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
        Ok(Self { world: World::around(Storage::with_ids(slots, free).map_err(bad_id)?), table: None })
    }

    /// Starts the table of `components`, or goes back to it. After an error there is no current table.
    #[inline]
    pub fn next_table(&mut self, components: &[ComponentType]) -> Result<()> {
        self.table = None;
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
            table.shape().components().len() == components.len() && components.iter().all(has)
        };
        if tables.chunks_left() == 0 && !tables.iter().any(is_wanted) {
            return Err(too_many_chunks());
        }
        self.table = Some(self.world.storage.exact_transition(components)?);
        Ok(())
    }

    /// Adds rows to the current table, and leaves `columns` empty. They hold a value for each entity,
    /// in the order given to [`next_table`](Self::next_table).
    #[inline]
    pub fn add_rows(&mut self, entities: &[Entity], columns: &mut Columns) -> Result<()> {
        let fits = |table: &&Transition| {
            columns.0.holds(entities.len(), table.written.iter().map(|written| written.value_type))
        };
        let result = match self.table.as_ref().filter(fits) {
            Some(table) if !self.world.storage.has_room(table, entities.len()) => Err(too_many_chunks()),
            Some(table) => self.world.storage.append(table, entities, &mut columns.0).map_err(bad_id),
            None => Err(WorldError::Invalid("the columns don't have the table's types and the rows' count".into())),
        };
        Panics::defer(|panics| columns.0.clear(panics));
        result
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

    /// Adds `holder` to an index. False if it is there, or doesn't belong.
    #[inline]
    fn link(&mut self, id: ComponentId, holder: Entity) -> Result<bool> {
        let World { storage, indexes, .. } = &mut self.world;
        let Some(value) = storage.value(holder, id) else { return Ok(false) };
        let Some(index) = indexes.open(storage, id).filter(|index| !index.is_linked(holder)) else { return Ok(false) };
        if let Some(target) = index.relation().map(|relation| (relation.target)(value))
            && storage.find(target).is_none()
        {
            return Err(WorldError::DeadTarget {
                entity: holder,
                relation: storage.registry().get(id).name().into(),
                target,
            });
        }
        index.link(holder, index.probe(storage, value));
        Ok(true)
    }

    /// The world. It is an error if a relation points at a dead entity, or parents form a cycle.
    #[inline]
    pub fn finish(mut self) -> Result<World> {
        for table in 0..self.world.storage.tables().len() as u32 {
            let (table, registry) = (self.world.storage.tables().get(table), self.world.storage.registry());
            let indexed: Vec<_> = table.shape().components().filter(|&id| registry.get(id).is_indexed()).collect();
            let holders: Vec<_> = if table.shape().has_index { table.entities().collect() } else { Vec::new() };
            for id in indexed {
                holders.iter().try_for_each(|&holder| self.link(id, holder).map(drop))?;
            }
        }
        let children = self.world.query::<(Entity, &ChildOf, Has<crate::Disabled>)>();
        let links: Vec<_> = children.iter().map(|(child, parent, _)| (child, parent.0)).collect();
        first_on_cycle(&links)
            .map_or(Ok(self.world), |(entity, parent)| Err(WorldError::HierarchyCycle { entity, parent }))
    }
}

impl fmt::Debug for WorldBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WorldBuilder").field(&self.world).finish()
    }
}
