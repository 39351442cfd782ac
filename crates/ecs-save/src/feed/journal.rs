//! `Journal`: when each part of a world last changed. All the feeds of one world and registry share one.
//!
//! It keeps a digest and a stamp for each value, and no values or past steps. So its memory follows the world's size.

use super::numbering::Numbering;
use super::records::Shape;
use super::stamps::{SlotStamps, StampedList};
use crate::error::Result;
use crate::grouping::{Role, role_of};
use crate::registry::Registry;
use ecs_core::__private::saving::{self, OrderWatch, RowVisitor, RowWatch, ValueSlice, hash_pair};
use ecs_core::raw::{self, ComponentType, TableView, WorldCell};
use ecs_core::{Entity, World};
use hashbrown::HashMap;

/// A *step* is one `record` that found a change. Steps count from 1, and a stamp is the number of one.
#[derive(Default)]
pub(super) struct Journal {
    pub numbering: Numbering,
    pub step: u64,
    pub entities: Entities,
    pub free: StampedList<Entity>,
    pub tables: StampedList<Shape>,
    /// By resource: its hash if the world has it, and a stamp.
    pub resources: Vec<(Option<u64>, u64)>,
    rows: RowWatch,
    /// By component, for those that are indexed.
    orders: Vec<OrderWatch>,
    /// Each of these three is what `record` last saw, and spares it work while it stays the same.
    fingerprint: Option<u64>,
    id_hash: Option<u64>,
    tables_version: Option<u64>,
}

#[derive(Default)]
pub(super) struct Entities {
    pub by_slot: Vec<Record>,
    /// The latest stamp in each `Record`.
    pub stamps: SlotStamps,
}

#[derive(Default)]
pub(super) struct Record {
    pub entity: Option<Entity>,
    pub table: u32,
    pub row: u32,
    /// When `entity` last changed.
    pub replaced: u64,
    /// When `table` or `row` last changed.
    pub placed: u64,
    /// One for each component that the entity has or has had.
    pub cells: Vec<Cell>,
}

pub(super) struct Cell {
    pub component: u32,
    pub is_held: bool,
    pub stamp: u64,
    digest: u64,
}

impl Journal {
    pub fn new(registry: &Registry) -> Self {
        let numbering = Numbering::of(registry);
        let orders = numbering.components.iter().map(|_| OrderWatch::default()).collect();
        Self { orders, resources: vec![(None, 0); numbering.resources.len()], numbering, ..Self::default() }
    }

    /// Whether `record` would find nothing in a world that has this fingerprint.
    pub fn is_at(&self, fingerprint: u64) -> bool {
        self.fingerprint == Some(fingerprint)
    }

    /// Takes a step to `world`, of which `registry` has just given `fingerprint`. After an error or a panic, the
    /// journal is of no more use.
    pub fn record(&mut self, registry: &Registry, world: &mut World, fingerprint: u64) -> Result<()> {
        (self.step, self.fingerprint) = (self.step + 1, Some(fingerprint));
        let Self { numbering, entities, step, .. } = self;
        let (numbers, max_depth) = (HashMap::new(), registry.max_depth);
        let mut visitor = Visitor { world, numbering, entities, now: *step, numbers, max_depth, has_failed: false };
        self.rows.update(world, &mut visitor);
        if visitor.has_failed {
            return Err(registry.first_unsavable(world));
        }
        self.record_orders(world);
        self.record_lists(registry, world);
        for (entry, (hash, stamp)) in self.numbering.resources.iter().zip(&mut self.resources) {
            let new = saving::resource_hash(world, entry.binding.resource_type(), registry.serial);
            if std::mem::replace(hash, new) != new {
                *stamp = self.step;
            }
        }
        Ok(())
    }

    /// A holder that has moved in its index counts as written.
    fn record_orders(&mut self, world: &mut World) {
        for (order, number) in self.orders.iter_mut().zip(0..) {
            let component = self.numbering.component_type(number);
            for slot in if component.is_indexed() { order.update(world, component) } else { Vec::new() } {
                let cell = self.entities.by_slot[slot as usize].cell_mut(number).expect("a holder has a cell");
                cell.stamp = self.step;
                self.entities.stamps.set(slot, self.step);
            }
        }
    }

    fn record_lists(&mut self, registry: &Registry, world: &mut World) {
        let (id_hash, tables_version) = (saving::id_hash(world), WorldCell::new(world, 0).layout());
        if self.id_hash.replace(id_hash) != Some(id_hash) {
            let mut free = Vec::from_iter(raw::free_ids(world));
            free.reverse();
            self.free.set(free, self.step);
        }
        if self.tables_version.replace(tables_version) != Some(tables_version) {
            let is_known = |component: &ComponentType| !matches!(role_of(registry, component), Role::Unregistered);
            let shape = |table: TableView<'_>| table.components().all(is_known).then(|| self.numbering.shape_of(table));
            self.tables.set(raw::tables(world).map(shape).collect(), self.step);
        }
    }
}

impl Record {
    #[inline]
    fn cell_mut(&mut self, component: u32) -> Option<&mut Cell> {
        self.cells.iter_mut().find(|cell| cell.component == component)
    }
}

struct Visitor<'a> {
    world: &'a World,
    numbering: &'a Numbering,
    entities: &'a mut Entities,
    now: u64,
    /// A cache of `Numbering::number_of`, by the address of the world's own `ComponentType`.
    numbers: HashMap<*const ComponentType, Option<u32>>,
    max_depth: u32,
    has_failed: bool,
}

impl RowVisitor for Visitor<'_> {
    fn left(&mut self, entity: Entity) {
        let record = &mut self.entities.by_slot[entity.index() as usize];
        if record.entity == Some(entity) && !self.world.contains(entity) {
            *record = Record { replaced: self.now, ..Record::default() };
            self.entities.stamps.set(entity.index(), self.now);
        }
    }

    fn placed(&mut self, entity: Entity, table: u32, row: u32) {
        let (records, slot) = (&mut self.entities.by_slot, entity.index() as usize);
        records.resize_with(records.len().max(slot + 1), Record::default);
        let record = &mut records[slot];
        if record.entity != Some(entity) {
            *record = Record { entity: Some(entity), replaced: self.now, ..Record::default() };
        }
        (record.table, record.row, record.placed) = (table, row, self.now);
        for cell in record.cells.iter_mut().filter(|cell| cell.is_held) {
            if saving::value(self.world, entity, self.numbering.component_type(cell.component)).is_none() {
                (cell.is_held, cell.stamp) = (false, self.now);
            }
        }
        self.entities.stamps.set(entity.index(), self.now);
    }

    fn values(&mut self, component: &ComponentType, holders: &[Entity], values: ValueSlice<'_>, memos: &mut [u64]) {
        let number = *self.numbers.entry(component).or_insert_with(|| self.numbering.number_of(component));
        let Some(number) = number else { return };
        let binding = &self.numbering.components[number as usize].binding;
        let Some(digests) = binding.digests(holders.len(), values, self.max_depth) else {
            self.has_failed = true;
            return;
        };
        for ((holder, digest), memo) in holders.iter().zip(digests).zip(memos) {
            // Most rows of a group are as they were, and the memo shows that without two cache misses for the cell.
            let hash = hash_pair(holder.to_bits(), digest);
            if std::mem::replace(memo, hash) == hash {
                continue;
            }
            let record = &mut self.entities.by_slot[holder.index() as usize];
            let new = Cell { component: number, is_held: true, stamp: self.now, digest };
            match record.cell_mut(number) {
                Some(cell) if cell.is_held && cell.digest == digest => continue,
                Some(cell) => *cell = new,
                None => record.cells.push(new),
            }
            self.entities.stamps.set(holder.index(), self.now);
        }
    }

    fn lacking(&mut self, component: &ComponentType, entities: &[Entity]) {
        let Some(number) = self.numbering.number_of(component) else { return };
        for entity in entities {
            let cell = self.entities.by_slot[entity.index() as usize].cell_mut(number);
            if let Some(cell) = cell.filter(|cell| cell.is_held) {
                (cell.is_held, cell.stamp) = (false, self.now);
                self.entities.stamps.set(entity.index(), self.now);
            }
        }
    }
}
