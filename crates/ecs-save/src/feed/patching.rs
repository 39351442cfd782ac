//! `Patching`: reads the `Changes` of an update into a `WorldPatch` for a mirror, and changes nothing itself.

use super::layout::{Arrangement, Place, Reshape, check_table_count};
use super::numbering::Numbering;
use super::records::{Changes, ColumnChanges, ListEnd, damaged, slots_after};
use crate::binding::ResourceBinding;
use crate::catalog::Entry;
use crate::error::Result;
use crate::registry::Registry;
use crate::value::Decoded;
use ecs_core::__private::saving::{self, WorldPatch};
use ecs_core::raw::ComponentType;
use ecs_core::{Entity, World};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a mirror knows of the feed's world, beyond what its own world shows.
pub(super) struct Known {
    pub numbering: Arc<Numbering>,
    pub arrangement: Arrangement,
}

/// Each resource that changes, with its new value if it has one.
type Resources = Vec<(Arc<dyn ResourceBinding>, Option<Decoded>)>;

pub(super) struct Patching<'a> {
    registry: &'a Registry,
    world: &'a World,
    numbering: &'a Numbering,
    /// Borrowed from `known` until something differs.
    arrangement: Cow<'a, Arrangement>,
    reshapes: BTreeMap<Entity, Reshape>,
    /// The entities that come whole, and that the mirror has already.
    renewed: Vec<Entity>,
    patch: WorldPatch,
}

impl Patching<'_> {
    /// `known` is `None` before the first update. The last result replaces it once the patch has applied, if it is
    /// `Some`.
    pub fn read(
        registry: &Registry,
        world: &World,
        known: Option<&Known>,
        changes: &Changes,
    ) -> Result<(WorldPatch, Resources, Option<Known>)> {
        let (numbering, arrangement) = match (&changes.types, known) {
            (Some(types), _) => (Arc::new(Numbering::agreed(registry, types)?), Cow::Owned(Arrangement::default())),
            (None, Some(known)) => (known.numbering.clone(), Cow::Borrowed(&known.arrangement)),
            (None, None) => return Err(damaged("the first must be whole")),
        };
        let (reshapes, renewed, patch) = Default::default();
        let mut patching = Patching { registry, world, numbering: &numbering, arrangement, reshapes, renewed, patch };
        patching.read_lists(changes)?;
        patching.read_places(changes)?;
        patching.read_columns(&changes.columns)?;
        let resources = patching.read_resources(changes)?;

        let Patching { arrangement, reshapes, mut patch, .. } = patching;
        if matches!(arrangement, Cow::Owned(_)) || !reshapes.is_empty() {
            patch.layout = Some(arrangement.layout(world, &numbering, &reshapes)?);
        }
        let known =
            if let Cow::Owned(arrangement) = arrangement { Some(Known { numbering, arrangement }) } else { None };
        Ok((patch, resources, known))
    }

    fn read_lists(&mut self, Changes { slots, free, tables, .. }: &Changes) -> Result<()> {
        if self.arrangement.slots != *slots {
            let arrangement = self.arrangement.to_mut();
            arrangement.slots = *slots;
            arrangement.places.truncate(*slots as usize);
        }
        if let Some(free) = with_end(&self.arrangement.free, free)? {
            self.arrangement.to_mut().free = free;
        }
        let old = self.arrangement.tables.as_deref();
        let new = tables.as_ref().map(|end| with_end(old.unwrap_or_default(), end)).transpose()?;
        match (old, new) {
            (None, None) | (Some(_), Some(None)) => {}
            (_, new) => self.arrangement.to_mut().tables = new.map(Option::unwrap_or_default),
        }
        check_table_count(self.arrangement.tables.as_ref().map_or(0, Vec::len))
    }

    fn read_places(&mut self, Changes { slots, emptied, placed, .. }: &Changes) -> Result<()> {
        for slot in emptied.read() {
            if self.arrangement.place(slot).is_some() {
                self.arrangement.to_mut().places[slot] = None;
            }
        }
        let mut row = 0_u32;
        for (slot, placed) in slots_after(placed.iter().map(|placed| placed.gap)).zip(placed) {
            let entity = Entity::from_bits(u64::from(placed.generation) << 32 | slot as u64);
            let entity = entity.filter(|&it| slot < *slots as usize && (placed.is_whole || self.arrangement.has(it)));
            let entity = entity.ok_or_else(unknown_entity)?;
            row = row.wrapping_add_signed(placed.row_step);
            let places = &mut self.arrangement.to_mut().places;
            places.resize(places.len().max(slot + 1), None);
            places[slot] = Some(Place { table: placed.table, row, entity });
            if placed.is_whole {
                self.reshapes.insert(entity, Reshape { is_whole: true, ..Reshape::default() });
                self.renewed.extend(self.world.contains(entity).then_some(entity));
            }
        }
        Ok(())
    }

    fn read_columns(&mut self, columns: &[ColumnChanges]) -> Result<()> {
        let mut columns = columns.iter().peekable();
        for (entry, number) in self.numbering.components.iter().zip(0..) {
            let component = entry.binding.component_type();
            let (mut written, mut lost) = (Vec::new(), Vec::new());
            if let Some(column) = columns.next_if(|column| column.component == number) {
                [written, lost] = [self.holders(column.written.read())?, self.holders(column.lost.read())?];
                self.read_values(number, column, &written)?;
            }
            let is_written = |entity: &Entity| written.binary_search_by_key(&entity.index(), |it| it.index()).is_ok();
            if saving::is_sparse(component) {
                lost.extend(self.renewed.iter().filter(|entity| !is_written(entity)));
                lost.retain(|&entity| self.is_held(entity, component));
                self.patch.removed.extend((!lost.is_empty()).then(|| (component.clone(), lost)));
            } else {
                self.reshape(number, &written, &lost);
            }
        }
        columns.next().map_or(Ok(()), |_| Err(damaged("it has an unknown component")))
    }

    fn holders(&self, slots: impl Iterator<Item = usize>) -> Result<Vec<Entity>> {
        slots.map(|slot| Some(self.arrangement.place(slot)?.entity)).collect::<Option<_>>().ok_or_else(unknown_entity)
    }

    fn is_held(&self, entity: Entity, component: &ComponentType) -> bool {
        saving::value(self.world, entity, component).is_some()
    }

    fn is_whole(&self, entity: Entity) -> bool {
        self.reshapes.get(&entity).is_some_and(|reshape| reshape.is_whole)
    }

    fn read_values(&mut self, number: u32, column: &ColumnChanges, holders: &[Entity]) -> Result<()> {
        let entry = &self.numbering.components[number as usize];
        let block = match (&column.values, holders) {
            (None, []) => return Ok(()),
            (Some(block), [_, ..]) => block,
            _ => return Err(damaged("its values don't match their holders")),
        };
        let values = self.registry.decode_column(entry, entry.schema.version, block, holders)?;
        if entry.binding.component_type().is_indexed() {
            let relinked = self.holders(column.relinked.iter().map(|&slot| slot as usize))?;
            let order = if relinked.is_empty() { holders.to_vec() } else { relinked };
            self.patch.index_orders.push((entry.binding.component_type().clone(), order));
        }
        self.patch.values.push((entry.binding.component_type().clone(), holders.to_vec(), values));
        Ok(())
    }

    /// For a component that isn't sparse.
    fn reshape(&mut self, number: u32, written: &[Entity], lost: &[Entity]) {
        let component = self.numbering.component_type(number);
        for &entity in written {
            if self.is_whole(entity) || !self.is_held(entity, component) {
                self.reshapes.entry(entity).or_default().gained.push(number);
            }
        }
        for &entity in lost {
            if self.is_held(entity, component) {
                self.reshapes.entry(entity).or_default().lost.push(number);
            }
        }
    }

    fn read_resources(&self, changes: &Changes) -> Result<Resources> {
        if !changes.resources.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(damaged("its resources are out of order"));
        }
        let read = |(number, block): &(u32, Option<_>)| {
            let entry = self.numbering.resources.get(*number as usize);
            let Entry { schema, binding } = entry.ok_or_else(|| damaged("it has an unknown resource"))?;
            let value = block.as_ref().map(|block| self.registry.decode(schema, schema.version, block, &[]));
            Ok((binding.clone(), value.transpose()?))
        };
        changes.resources.iter().map(read).collect()
    }
}

/// `list` with another end, or `None` if that leaves it as it is.
fn with_end<T: Clone + PartialEq>(list: &[T], (kept, end): &ListEnd<T>) -> Result<Option<Vec<T>>> {
    let (kept, old_end) =
        list.split_at_checked(*kept as usize).ok_or_else(|| damaged("it keeps too much of a list"))?;
    Ok((old_end != end).then(|| [kept, end].concat()))
}

fn unknown_entity() -> crate::error::SaveError {
    damaged("it names an entity that the mirror lacks")
}
