//! `Contents`: the registered data of a world, in an order that equal worlds share. Both formats, the checksum and the
//! diff read a world through it.

use crate::binding::{ComponentBinding, ResourceBinding};
use crate::catalog::{Entry, Identity, Schema};
use crate::error::{Result, SaveError, SaveErrorKind, without_remedy};
use crate::grouping::{EmptyTables, Group, Groups};
use crate::registry::Registry;
use crate::states;
use crate::value::{Chunked, Fault, Values};
use ecs_core::raw::{self, TableView, WorldBuilder};
use ecs_core::{Entity, World};
use hashbrown::HashMap;
use std::any::TypeId;

pub(crate) struct Contents<'a> {
    pub world: &'a World,
    /// The components that any table or row has, sorted by name.
    pub components: Vec<&'a Entry<dyn ComponentBinding>>,
    /// Sorted by name, one row each.
    pub resources: Vec<Column<'a>>,
    pub tables: Vec<Table<'a>>,
    /// For each sparse component, by name: a table of that one component, with its holders in the order of `tables`.
    pub sparse: Vec<Table<'a>>,
}

/// One value: a column, and a row of it.
pub(crate) type Cell<'c, 'a> = (&'c Column<'a>, usize);

pub(crate) struct Table<'a> {
    pub len: usize,
    pub entities: Chunked<&'a [Entity]>,
    /// Ascending indexes into [`Contents::components`].
    pub components: Vec<u32>,
    /// One for each component, or none if the table is empty.
    pub columns: Vec<Column<'a>>,
}

pub(crate) struct Column<'a> {
    pub schema: &'a Schema,
    pub values: Box<dyn Values + 'a>,
}

impl<'a> Contents<'a> {
    pub fn of(registry: &'a Registry, world: &'a World, empty_tables: EmptyTables) -> Result<Self> {
        registry.check()?;
        let Groups { components, in_order, sparse } = Groups::of(registry, world, empty_tables)?;
        let views = Vec::from_iter(in_order.iter().flat_map(|group| &group.tables).copied());
        let sparse = sparse.into_iter().filter_map(|place| Table::of_sparse(place, &views, &components)).collect();
        let tables = in_order.into_iter().map(|group| Table::new(group, &components)).collect();
        let resources =
            saved_resources(registry, world)?.into_iter().map(|(_, it)| resource_column(it, world)).collect();
        Ok(Self { world, components, resources, tables, sparse })
    }

    /// The sparse values of each entity that has any, by name.
    pub fn sparse_cells(&self) -> HashMap<Entity, Vec<Cell<'_, 'a>>> {
        let mut cells = HashMap::<_, Vec<_>>::new();
        for table in &self.sparse {
            table.ids().enumerate().for_each(|(row, entity)| cells.entry(entity).or_default().extend(table.cells(row)));
        }
        cells
    }

    /// The holders of each indexed component that has any.
    pub fn indexes(&self) -> impl Iterator<Item = (&'a str, Vec<Entity>)> {
        let indexed = self.components.iter().filter(|entry| entry.binding.component_type().is_indexed());
        let holders = |entry: &&'a Entry<dyn ComponentBinding>| {
            (entry.schema.name.as_str(), raw::index_order(self.world, entry.binding.component_type()))
        };
        indexed.map(holders).filter(|(_, ids)| !ids.is_empty())
    }

    /// Fails for a relation that `load` would refuse, as a hook can meet one during a change.
    pub fn check_relations(&self) -> Result<()> {
        self.components.iter().try_for_each(|Entry { schema, binding }| {
            WorldBuilder::check_targets(self.world, binding.component_type()).map_err(|error| {
                SaveErrorKind::Unsavable.because(format_args!(
                    "`{}` can't be saved: {}. A hook sees the world in the middle of a change; save once that is over",
                    schema.name,
                    without_remedy(&error)
                ))
            })
        })
    }
}

impl<'a> Table<'a> {
    fn new(Group { components, tables }: Group<'a>, entries: &[&'a Entry<dyn ComponentBinding>]) -> Self {
        let column = |&place: &u32| {
            let Entry { schema, binding } = entries[place as usize];
            Column { schema, values: binding.values(&tables) }
        };
        Self {
            len: tables.iter().map(|view| view.len()).sum(),
            entities: Chunked::new(tables.iter().flat_map(|view| view.entities())),
            columns: if tables.is_empty() { Vec::new() } else { components.iter().map(column).collect() },
            components,
        }
    }

    fn of_sparse(place: u32, views: &[TableView<'a>], entries: &[&'a Entry<dyn ComponentBinding>]) -> Option<Self> {
        let Entry { schema, binding } = entries[place as usize];
        let (holders, values) = binding.sparse_values(views)?;
        Some(Self {
            len: holders.iter().map(|run| run.len()).sum(),
            entities: Chunked::new(holders),
            components: vec![place],
            columns: vec![Column { schema, values }],
        })
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_, 'a>> {
        self.columns.iter().map(move |column| (column, row))
    }

    pub fn ids(&self) -> impl Iterator<Item = Entity> {
        self.entities.runs(0..self.len).flat_map(|(_, run)| run).copied()
    }

    pub fn unsavable(&self, column: &Column<'_>, fault: Fault) -> SaveError {
        column.unsavable(&fault).about(format_args!("entity {}", self.entities.get(fault.row)))
    }
}

impl Column<'_> {
    /// Mixes the one value of a resource's column into `state`.
    pub fn mix_resource(&self, state: u64, max_depth: u32) -> Result<u64> {
        self.values.mix_into(state, 0..1, max_depth).map_err(|fault| self.unsavable(&fault))
    }

    pub fn unsavable(&self, Fault { cause, .. }: &Fault) -> SaveError {
        let Schema { name, type_name, .. } = self.schema;
        SaveErrorKind::Unsavable.because(format_args!("`{name}` (`{type_name}`) can't be saved: {cause}"))
    }
}

pub(crate) fn resource_column<'a>(entry: &'a Entry<dyn ResourceBinding>, world: &'a World) -> Column<'a> {
    Column { schema: &entry.schema, values: entry.binding.values(world) }
}

/// The resources of `world` that aren't skipped, sorted by name.
pub(crate) fn saved_resources<'a>(
    registry: &'a Registry,
    world: &World,
) -> Result<Vec<(TypeId, &'a Entry<dyn ResourceBinding>)>> {
    let mut saved = Vec::new();
    for (type_id, path) in raw::resources(world) {
        let identity = Identity::Type(type_id);
        match registry.resources.by_identity(&identity) {
            _ if registry.skipped.contains(&identity) => {}
            Some(entry) => saved.push((type_id, entry)),
            None if let Some(state) = states::state_of_path(path) => {
                return Err(SaveErrorKind::Unregistered.because(states::unregistered(state)));
            }
            None => {
                return Err(SaveErrorKind::Unregistered.because(format_args!(
                    "the resource `{path}` is not registered; register it with `resource`, \
                     or leave it out with `skip` or `#[resource(transient)]`"
                )));
            }
        }
    }
    saved.sort_by_key(|(_, entry)| &entry.schema.name);
    Ok(saved)
}

/// The entity slots that aren't alive.
pub(crate) struct Slots {
    /// The number of all slots, live ones included.
    pub count: u32,
    pub free: Vec<Entity>,
    /// Retired slots are listed so that every slot takes room in a file, which bounds the memory that a file can claim.
    pub retired: Vec<u32>,
}

impl Slots {
    pub fn of(world: &World) -> Self {
        let (count, free) = (raw::slot_count(world), Vec::from_iter(raw::free_ids(world)));
        let mut retired = Vec::new();
        if world.len() + free.len() < count as usize {
            let mut is_used = vec![false; count as usize];
            let alive = raw::tables(world).flat_map(TableView::entities).flatten();
            alive.chain(&free).for_each(|entity| is_used[entity.index() as usize] = true);
            retired.extend((0..count).filter(|&slot| !is_used[slot as usize]));
        }
        Self { count, free, retired }
    }
}
