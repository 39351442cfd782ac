//! Works out the tables of a mirror, and the order of their rows, from where the feed's world has each entity.

use super::numbering::Numbering;
use super::records::{Shape, damaged};
use crate::error::{Result, SaveErrorKind};
use ecs_core::__private::saving::Layout;
use ecs_core::{Entity, World, raw};
use hashbrown::HashMap;
use std::collections::BTreeMap;

/// A few bytes can name a table, which takes about a kilobyte.
const MAX_TABLES: usize = 1 << 17;

/// Where the feed's world has each entity that the mirror has.
#[derive(Clone, Default)]
pub(super) struct Arrangement {
    pub slots: u32,
    /// By slot.
    pub places: Vec<Option<Place>>,
    /// From the id that is reused last.
    pub free: Vec<Entity>,
    /// `None` while any entity is hidden.
    pub tables: Option<Vec<Shape>>,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub table: u32,
    pub row: u32,
    pub entity: Entity,
}

/// How the components that one entity has in its table change.
#[derive(Default)]
pub(super) struct Reshape {
    /// Whether it keeps none but those in `gained`.
    pub is_whole: bool,
    pub gained: Vec<u32>,
    pub lost: Vec<u32>,
}

impl Arrangement {
    pub fn place(&self, slot: usize) -> Option<Place> {
        *self.places.get(slot)?
    }

    pub fn has(&self, entity: Entity) -> bool {
        self.place(entity.index() as usize).is_some_and(|place| place.entity == entity)
    }

    /// The layout that `world` gets. Every entity that is new to it is in `reshapes`.
    pub fn layout(&self, world: &World, numbering: &Numbering, reshapes: &BTreeMap<Entity, Reshape>) -> Result<Layout> {
        let mut is_reshaped = vec![false; self.places.len()];
        reshapes.keys().for_each(|entity| is_reshaped[entity.index() as usize] = true);
        let place_of = |entity: Entity| self.place(entity.index() as usize).filter(|place| place.entity == entity);

        let mut rows = HashMap::<Vec<u32>, Vec<Place>>::new();
        let mut moved = Vec::new();
        for table in raw::tables(world).filter(|table| !table.is_empty()) {
            let shape = numbering.shape_of(table);
            let staying = rows.entry_ref(&shape[..]).or_default();
            for place in table.entities().flatten().filter_map(|&entity| place_of(entity)) {
                match is_reshaped[place.entity.index() as usize].then(|| &reshapes[&place.entity]) {
                    None => staying.push(place),
                    Some(Reshape { is_whole: true, .. }) => {}
                    Some(Reshape { gained, lost, .. }) => {
                        let kept = shape.iter().filter(|component| !lost.contains(component));
                        let mut shape = Vec::from_iter(kept.chain(gained).copied());
                        shape.sort_unstable();
                        moved.push((shape, place));
                    }
                }
            }
        }
        moved.into_iter().for_each(|(shape, place)| rows.entry(shape).or_default().push(place));
        for (&entity, Reshape { gained, .. }) in reshapes.iter().filter(|(_, reshape)| reshape.is_whole) {
            rows.entry_ref(&gained[..]).or_default().extend(place_of(entity));
        }
        rows.retain(|_, places| !places.is_empty());
        // The rows are almost in order, which a stable sort makes use of.
        rows.values_mut().for_each(|places| places.sort_by_key(Place::order));

        let free = self.free.iter().rev().copied().collect();
        Ok(Layout { slots: self.slots, free, tables: self.in_order(rows, numbering)? })
    }

    /// Tables of the feed's world that differ only in skipped components are one here, in the place of the first.
    fn in_order(
        &self,
        mut rows: HashMap<Vec<u32>, Vec<Place>>,
        numbering: &Numbering,
    ) -> Result<Vec<(Vec<raw::ComponentType>, Vec<Entity>)>> {
        let mut unlisted = Vec::from_iter(rows.iter().map(|(shape, places)| (places[0].order(), shape.clone())));
        unlisted.sort_unstable();
        let listed = self.tables.iter().flatten().flatten();
        let (mut tables, mut is_met) = (Vec::new(), hashbrown::HashSet::new());
        for shape in listed.chain(unlisted.iter().map(|(_, shape)| shape)).filter(|&shape| is_met.insert(shape)) {
            check_table_count(tables.len() + 1)?;
            let component = |&number: &u32| Some(numbering.components.get(number as usize)?.binding.component_type());
            let components = shape.iter().map(|number| component(number).cloned()).collect::<Option<_>>();
            let entities = rows.remove(shape).into_iter().flatten().map(|place| place.entity);
            tables.push((components.ok_or_else(|| damaged("a table has an unknown component"))?, entities.collect()));
        }
        Ok(tables)
    }
}

impl Place {
    /// With the entity, so that not even false rows leave the order to a hash map.
    fn order(&self) -> (u32, u32, Entity) {
        (self.table, self.row, self.entity)
    }
}

pub(super) fn check_table_count(count: usize) -> Result<()> {
    match count <= MAX_TABLES {
        true => Ok(()),
        false => Err(SaveErrorKind::TooLarge.because(format_args!(
            "the world has over {MAX_TABLES} tables; call `shrink_to_fit` on it to free the empty ones"
        ))),
    }
}
