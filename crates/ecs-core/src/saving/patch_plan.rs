//! `WorldPatch`, and the checks that turn one into a `Plan`, which can't fail.

use crate::component::ComponentType;
use crate::component::builtin::ChildOf;
use crate::component::bundle::first_repeat;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::raw::Columns;
use crate::raw::sources;
use crate::storage::{MAX_SLOTS, Storage, TOO_MANY_CHUNKS};
use crate::value::{StagedValues, Values};
use crate::world::{World, first_on_cycle};
use alloc::format;
use alloc::vec::Vec;
use hashbrown::{HashMap, HashSet};

/// The ids and the tables of a world.
pub struct Layout {
    /// Memory grows with this, so check it against the size of the input.
    pub slots: u32,
    pub free: Vec<Entity>,
    /// In order, each with its components and its rows.
    pub tables: Vec<(Vec<ComponentType>, Vec<Entity>)>,
}

/// What makes one world into another. Readers see it as ordinary changes, and no hook runs.
#[derive(Default)]
pub struct WorldPatch {
    /// `None` if it stays as it is.
    pub layout: Option<Layout>,
    /// The values that are new or differ, each with the holders and one column. A component may be here many times.
    pub values: Vec<(ComponentType, Vec<Entity>, Columns)>,
    /// The sparse components that surviving entities lose.
    pub removed: Vec<(ComponentType, Vec<Entity>)>,
    /// For each indexed component whose values or order change: the holders that become the last of their value, one
    /// after another. Those that have a new value are among them. `raw::index_order` gives a list of all.
    pub index_orders: Vec<(ComponentType, Vec<Entity>)>,
}

/// What happens to one entity that is alive afterwards.
#[derive(Default)]
pub(super) struct Edit {
    /// Each new value, as an entry of `Plan::values` and a place in that.
    pub written: Vec<(usize, usize)>,
    pub removed: Vec<ComponentType>,
}

pub(super) struct Plan {
    pub layout: Option<Layout>,
    /// By slot, if there is a `layout`: the entity, and its place in `Layout::tables`.
    places: Vec<Option<(Entity, u32)>>,
    pub despawned: Vec<Entity>,
    pub values: Vec<(ComponentType, StagedValues)>,
    /// The keys of `edits`, in the order in which they are made.
    pub edited: Vec<Entity>,
    pub edits: HashMap<Entity, Edit>,
    pub index_orders: Vec<(ComponentType, Vec<Entity>)>,
}

/// The place of a free id in `Plan::places`.
const FREE: u32 = u32::MAX;

fn invalid<T>(entity: Entity, fault: &str, component: &ComponentType) -> Result<T> {
    Err(WorldError::Invalid(format!("entity {entity} {fault} `{}`", component.name())))
}

impl Plan {
    #[inline]
    pub fn new(patch: WorldPatch, world: &World) -> Result<Self> {
        let (WorldPatch { layout, values, removed, index_orders }, storage) = (patch, &world.storage);
        let places = layout.as_ref().map_or(Ok(Vec::new()), |layout| check_layout(layout, storage))?;
        let (despawned, staged, edited, edits) = Default::default();
        let mut plan = Self { layout, places, despawned, values: staged, edited, edits, index_orders };
        if plan.layout.is_some() {
            let entities = storage.tables().iter().flat_map(|table| table.entities());
            plan.despawned = entities.filter(|&entity| plan.place(entity).is_none()).collect();
        }
        for (component, holders, mut column) in values {
            storage.registry().checked_id(&component)?;
            if !column.0.holds(holders.len(), core::iter::once(component.0.value_type)) {
                return Err(WorldError::Invalid(format!("`{}` lacks a value for each holder", component.name())));
            }
            let entry = plan.values.len();
            plan.values.push((component.clone(), column.0.split(0)));
            for (place, &entity) in holders.iter().enumerate() {
                let has_room = plan.is_alive(entity, storage)
                    && (component.is_sparse() || plan.has_column(entity, &component, storage));
                if !has_room || plan.new_value(entity, &component).is_some() {
                    return invalid(entity, "has no place for a value of", &component);
                }
                plan.edit(entity).written.push((entry, place));
            }
        }
        for (component, holders) in removed {
            for entity in holders {
                let is_held = plan.is_alive(entity, storage) && plan.value(entity, &component, storage).is_some();
                if !component.is_sparse() || !is_held || plan.new_value(entity, &component).is_some() {
                    return invalid(entity, "can't lose", &component);
                }
                plan.edit(entity).removed.push(component.clone());
            }
        }
        plan.add_moves(storage)?;
        plan.check_orders(storage)?;
        plan.check_relations(world).map(|()| plan)
    }

    fn edit(&mut self, entity: Entity) -> &mut Edit {
        self.edits.entry(entity).or_insert_with(|| {
            self.edited.push(entity);
            Edit::default()
        })
    }

    /// The place in `Layout::tables` of an entity that is alive afterwards.
    pub fn place(&self, entity: Entity) -> Option<u32> {
        let (own, table) = (*self.places.get(entity.index() as usize)?)?;
        (own == entity && table != FREE).then_some(table)
    }

    /// Whether `entity` is alive afterwards.
    fn is_alive(&self, entity: Entity, storage: &Storage) -> bool {
        if self.layout.is_some() { self.place(entity).is_some() } else { storage.find(entity).is_some() }
    }

    /// Whether `entity` is in a table of `component` afterwards.
    fn has_column(&self, entity: Entity, component: &ComponentType, storage: &Storage) -> bool {
        match &self.layout {
            Some(layout) => self.place(entity).is_some_and(|table| layout.tables[table as usize].0.contains(component)),
            None => storage.value(entity, storage.registry().id(&component.0.identity)).is_some(),
        }
    }

    fn new_value(&self, entity: Entity, component: &ComponentType) -> Option<Values<'_>> {
        let &(entry, place) = self.edits.get(&entity)?.written.iter().find(|it| self.values[it.0].0 == *component)?;
        Some(self.values[entry].1.get(place))
    }

    /// The `component` of `entity` afterwards.
    pub fn value<'a>(&'a self, entity: Entity, component: &ComponentType, storage: &'a Storage) -> Option<Values<'a>> {
        let is_lost = self.edits.get(&entity).is_some_and(|edit| edit.removed.contains(component));
        let old = || storage.value(entity, storage.registry().checked_id(component).ok()?).filter(|_| !is_lost);
        self.new_value(entity, component).or_else(old).filter(|_| self.is_alive(entity, storage))
    }

    /// Adds an edit for each entity that is new or changes its table, and checks that it has a value for every column.
    fn add_moves(&mut self, storage: &Storage) -> Result<()> {
        let Some(layout) = self.layout.take() else { return Ok(()) };
        for (components, entities) in &layout.tables {
            // For the table that the last entity came from: the components that it gains, and those that it loses.
            let (mut from, mut gained, mut lost) = (None, Vec::new(), Vec::new());
            for &entity in entities {
                let table = storage.table_of(entity).ok();
                if from.replace(table) != Some(table) {
                    let ids = table.into_iter().flat_map(|table| storage.tables().get(table).archetype().components());
                    let old = Vec::from_iter(ids.map(|id| storage.registry().get(id)));
                    gained = components.iter().filter(|component| !old.contains(component)).collect();
                    lost = old.into_iter().filter(|component| !components.contains(component)).cloned().collect();
                }
                if let Some(component) = gained.iter().find(|component| self.new_value(entity, component).is_none()) {
                    return invalid(entity, "lacks a value of", component);
                } else if table.is_none() || !lost.is_empty() {
                    self.edit(entity).removed.extend_from_slice(&lost);
                }
            }
        }
        self.layout = Some(layout);
        Ok(())
    }

    /// Checks that `index_orders` lists only holders, each once, and all that have a new value.
    fn check_orders(&self, storage: &Storage) -> Result<()> {
        let listed = Vec::from_iter(self.index_orders.iter().map(|(component, _)| component.clone()));
        let written = self.values.iter().map(|(component, _)| component).filter(|component| component.is_indexed());
        let misfit = written.into_iter().find(|it| !listed.contains(it)).or(listed.iter().find(|it| !it.is_indexed()));
        if let Some(component) = misfit.or(first_repeat(&listed)) {
            return Err(WorldError::Invalid(format!("the order of `{}` is missing or out of place", component.name())));
        }
        for (component, order) in &self.index_orders {
            storage.registry().checked_id(component)?;
            let distinct: HashSet<Entity> = order.iter().copied().collect();
            if distinct.len() != order.len()
                || order.iter().any(|&holder| self.value(holder, component, storage).is_none())
                || self.edited.iter().any(|&it| self.new_value(it, component).is_some() && !distinct.contains(&it))
            {
                return Err(WorldError::Invalid(format!("the order of `{}` has other holders", component.name())));
            }
        }
        Ok(())
    }

    /// Checks that every relation has a live target afterwards, and that no entity is its own ancestor. Only a new
    /// value or a despawn can break either.
    fn check_relations(&self, world: &World) -> Result<()> {
        let listed =
            self.index_orders.iter().flat_map(|(component, order)| order.iter().map(move |&it| (component, it)));
        for (component, entity) in listed.chain(self.despawned.iter().flat_map(|&target| sources(world, target))) {
            let Some(value) = self.value(entity, component, &world.storage) else { continue };
            let mut targets = component.relations().map(|relation| (relation.target)(value));
            if let Some(target) = targets.find(|&target| !self.is_alive(target, &world.storage)) {
                return Err(WorldError::DeadTarget { entity, relation: component.name().into(), target });
            }
        }
        let Some((child_of, children)) = self.index_orders.iter().find(|it| it.0.is::<ChildOf>()) else {
            return Ok(());
        };
        let (mut links, mut is_met) = (Vec::new(), HashSet::new());
        for mut child in children.iter().copied() {
            while let Some(value) = self.value(child, child_of, &world.storage).filter(|_| is_met.insert(child)) {
                let parent = value.expect::<ChildOf>().0;
                links.push((core::mem::replace(&mut child, parent), parent));
            }
        }
        first_on_cycle(&links).map_or(Ok(()), |(entity, parent)| Err(WorldError::HierarchyCycle { entity, parent }))
    }
}

/// Returns `Plan::places`.
fn check_layout(layout: &Layout, storage: &Storage) -> Result<Vec<Option<(Entity, u32)>>> {
    let mut places = alloc::vec![None; layout.slots.min(MAX_SLOTS) as usize];
    let lists = layout.tables.iter().map(|(_, entities)| entities).zip(0..).chain([(&layout.free, FREE)]);
    for (entity, table) in lists.flat_map(|(entities, table)| entities.iter().map(move |&entity| (entity, table))) {
        if places.get_mut(entity.index() as usize).is_none_or(|place| place.replace((entity, table)).is_some()) {
            return Err(WorldError::Invalid(format!("the slot of entity {entity} is used twice, or doesn't exist")));
        }
    }
    let (mut shapes, mut chunks) = (HashSet::new(), 0_usize);
    for (components, entities) in &layout.tables {
        components.iter().try_for_each(|component| storage.registry().checked_id(component).map(drop))?;
        let mut shape = Vec::from_iter(components.iter().map(|component| (component.rust_type(), component.name())));
        shape.sort_unstable();
        let is_valid = shape.is_sorted_by(|a, b| a < b) && shape.len() <= u16::MAX.into();
        if !is_valid || components.iter().any(ComponentType::is_sparse) || !shapes.insert(shape) {
            return Err(WorldError::Invalid("a table is there twice, or has a component that doesn't fit".into()));
        }
        chunks += Storage::chunks_needed(components, entities.len());
    }
    match layout.slots <= MAX_SLOTS && chunks <= storage.tables().chunks_left() {
        true => Ok(places),
        false => Err(WorldError::Invalid(TOO_MANY_CHUNKS.into())),
    }
}
