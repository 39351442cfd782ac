//! `Description` and `WorldStats`: reports on an entity and on a world, for debugging.

use super::World;
use super::names::shortened;
use crate::component::name::Name;
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::{ComponentId, Table};
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

/// The components of one entity, sorted by name. `Display` prints the id and any [`Name`], and then one
/// component on each line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    entity: Entity,
    name: Option<Name>,
    components: Vec<(String, Option<String>)>,
}

impl Description {
    /// Each component's name, and its `Debug` text if the type has any.
    pub fn components(&self) -> impl ExactSizeIterator<Item = (&str, Option<&str>)> {
        self.components.iter().map(|(name, text)| (name.as_str(), text.as_deref()))
    }
}

impl fmt::Display for Description {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entity {}", self.entity)?;
        self.name.iter().try_for_each(|name| write!(f, " {:?}", shortened(name)))?;
        self.components().try_for_each(|(name, text)| match text {
            Some(text) => write!(f, "\n  {name}: {text}"),
            None => write!(f, "\n  {name}"),
        })
    }
}

/// How large a world is. Pages that it shares with snapshots count in full. Resources don't count, nor does the heap
/// memory that components and events own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorldStats {
    /// Live entities.
    pub entities: usize,
    /// Tables, empty ones included.
    pub tables: usize,
    /// Chunks that hold rows.
    pub chunks: usize,
    /// The bytes that rows occupy: their components and ids.
    pub bytes_used: usize,
    /// The bytes allocated for rows, with spare room and change marks.
    pub bytes_held: usize,
    /// The bytes of lookup structures: slots, indexes, archetypes, and the cached moves between archetypes. Slots are
    /// never freed, so that old ids stay dead.
    pub lookup_bytes: usize,
    /// The bytes allocated for events and removals.
    pub event_bytes: usize,
}

impl World {
    /// The components of `entity` by name, with `Debug` text where the type has it.
    #[inline]
    pub fn describe(&self, entity: Entity) -> Result<Description> {
        let describe = |id| {
            let component = self.storage.registry().get(id);
            let value = self.storage.value(entity, id).and_then(|value| component.debug(value));
            (String::from(component.name()), value.map(|value| alloc::format!("{value:?}")))
        };
        let mut components: Vec<_> = self.component_ids(entity)?.map(describe).collect();
        components.sort();
        Ok(Description { entity, name: self.get(entity).cloned(), components })
    }

    /// Those of the entity's table, and then the sparse ones.
    #[inline]
    pub(crate) fn component_ids(&self, entity: Entity) -> Result<impl Iterator<Item = ComponentId>> {
        let in_table = self.table(self.storage.table_of(entity)?).archetype().components();
        Ok(in_table.chain(self.storage.sparse_of(entity).map(|info| info.id)))
    }

    /// Counts of tables, chunks and bytes.
    #[inline]
    pub fn stats(&self) -> WorldStats {
        let tables = self.storage.tables();
        WorldStats {
            entities: self.len(),
            tables: tables.len(),
            chunks: tables.iter().map(|table| table.chunks().count()).sum(),
            bytes_used: tables.iter().map(Table::bytes_used).sum(),
            bytes_held: tables.iter().map(Table::bytes_held).sum(),
            lookup_bytes: self.storage.overhead_bytes()
                + self.indexes.all().iter().map(|index| index.bytes()).sum::<usize>(),
            event_bytes: self.events.bytes() + self.removals.bytes(),
        }
    }
}
