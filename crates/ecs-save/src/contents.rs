//! What a registry sees of a world, in an order that equal worlds share. Both formats, the checksum
//! and the diff are made from this.

use crate::Registry;
use crate::binding::ComponentBinding;
use crate::catalog::{Entry, Identity, Schema};
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::value::{Chunked, Fault, Values};
use ecs_core::raw::{self, ComponentType, TableView};
use ecs_core::{Entity, World};
use std::collections::BTreeMap;

pub(crate) struct Contents<'a> {
    pub world: &'a World,
    /// Those that any table has, by name.
    pub components: BTreeMap<&'a str, &'a Entry<dyn ComponentBinding>>,
    /// Sorted by name, one row each.
    pub resources: Vec<Column<'a>>,
    pub tables: Vec<Table<'a>>,
}

pub(crate) struct Table<'a> {
    pub len: usize,
    pub entities: Chunked<&'a [Entity]>,
    /// Sorted by name.
    pub columns: Vec<Column<'a>>,
}

pub(crate) struct Column<'a> {
    pub schema: &'a Schema,
    pub values: Box<dyn Values + 'a>,
}

/// The components of one table, by name.
type Shape<'a> = BTreeMap<&'a str, &'a Entry<dyn ComponentBinding>>;

impl<'a> Contents<'a> {
    pub fn of(registry: &'a Registry, world: &'a World) -> Result<Self> {
        registry.check()?;
        // Tables that differ only in skipped components become one.
        let (mut places, mut groups) = (BTreeMap::new(), Vec::<(Shape<'a>, Vec<TableView<'a>>)>::new());
        for view in raw::tables(world) {
            let shape = match shape_of(registry, view) {
                Err(_) if view.is_empty() => continue,
                shape => shape?,
            };
            let place = *places.entry(Vec::from_iter(shape.keys().copied())).or_insert(groups.len());
            match groups.get_mut(place) {
                Some((_, views)) => views.push(view),
                None => groups.push((shape, vec![view])),
            }
        }
        Ok(Self {
            world,
            components: groups.iter().flat_map(|(shape, _)| shape.clone()).collect(),
            resources: resources_of(registry, world)?,
            tables: groups.iter().map(|(shape, views)| Table::new(shape, views)).collect(),
        })
    }

    /// The holders of each indexed component that has any.
    pub fn indexes(&self) -> impl Iterator<Item = (&'a str, Vec<Entity>)> {
        let holders =
            |entry: &Entry<dyn ComponentBinding>| raw::index_order(self.world, entry.binding.component_type());
        self.components.iter().map(move |(&name, entry)| (name, holders(entry))).filter(|(_, ids)| !ids.is_empty())
    }
}

impl<'a> Table<'a> {
    fn new(shape: &Shape<'a>, views: &[TableView<'a>]) -> Self {
        let column = |entry: &&'a Entry<dyn ComponentBinding>| Column {
            schema: &entry.schema,
            values: entry.binding.values(views),
        };
        Self {
            len: views.iter().map(|view| view.len()).sum(),
            entities: Chunked::new(views.iter().flat_map(|view| view.entities())),
            columns: shape.values().map(column).collect(),
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = Entity> {
        self.entities.runs(0..self.len).flat_map(|(_, run)| run).copied()
    }

    pub fn unsavable(&self, column: &Column<'_>, fault: Fault) -> SaveError {
        column.unsavable(&fault).about(format_args!("entity {}", self.entities.get(fault.row)))
    }
}

impl Column<'_> {
    pub fn unsavable(&self, Fault { cause, .. }: &Fault) -> SaveError {
        let Schema { name, type_name, .. } = self.schema;
        SaveErrorKind::Unsavable.because(format_args!("`{name}` (`{type_name}`) can't be saved: {cause}"))
    }
}

fn shape_of<'a>(registry: &'a Registry, view: TableView<'_>) -> Result<Shape<'a>> {
    let (mut shape, mut unknown) = (Shape::new(), Vec::new());
    for component in view.components() {
        let identity = Identity::of(component);
        match registry.components.by_identity(&identity) {
            _ if registry.skipped.contains(&identity) => {}
            Some(entry) if entry.binding.component_type() == component => _ = shape.insert(&entry.schema.name, entry),
            _ => unknown.push(component),
        }
    }
    unknown.into_iter().min_by_key(|component| component.name()).map_or(Ok(shape), |it| Err(unregistered(it, view)))
}

fn unregistered(component: &ComponentType, view: TableView<'_>) -> SaveError {
    let holder = view.entities().flatten().next().map_or_else(String::new, |entity| format!(" of entity {entity}"));
    let remedy = match component.rust_type() {
        Some(_) => "; register it with `component`, or leave it out with `skip`",
        None => " with the type that it holds; register it with `key` or `bytes_key`, or leave it out with `skip_key`",
    };
    let name = component.name();
    SaveErrorKind::Unregistered.because(format_args!("the component `{name}`{holder} is not registered{remedy}"))
}

fn resources_of<'a>(registry: &'a Registry, world: &'a World) -> Result<Vec<Column<'a>>> {
    let mut columns = Vec::new();
    for (type_id, path) in raw::resources(world) {
        let identity = Identity::Type(type_id);
        match registry.resources.by_identity(&identity) {
            _ if registry.skipped.contains(&identity) => {}
            Some(entry) => columns.push(Column { schema: &entry.schema, values: entry.binding.values(world) }),
            None => {
                return Err(SaveErrorKind::Unregistered.because(format_args!(
                    "the resource `{path}` is not registered; register it with `resource`, \
                     or leave it out with `skip` or `#[resource(transient)]`"
                )));
            }
        }
    }
    columns.sort_by_key(|column| &column.schema.name);
    Ok(columns)
}

/// The entity slots that aren't alive.
#[derive(PartialEq)]
pub(crate) struct Slots {
    /// Live ones too.
    pub count: u32,
    pub free: Vec<Entity>,
    /// They are listed so that every slot takes room in a file, which bounds the memory it can claim.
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
