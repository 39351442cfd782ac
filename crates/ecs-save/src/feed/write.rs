//! Encodes an update: the present state of all that a journal and a view have stamped since some steps of theirs.

use super::journal::{Journal, Record};
use super::records::{Changes, ColumnChanges, Placed, Slots, Types};
use super::view::View;
use crate::error::Result;
use crate::registry::Registry;
use crate::value::OwnedBlock;
use ecs_core::__private::saving::{self, ValueSlice};
use ecs_core::{Entity, World, raw};
use std::slice;

/// A `Journal::step` and a `View::step`. Both are 0 before anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Steps {
    pub journal: u64,
    pub view: u64,
}

pub(super) struct Writer<'a> {
    pub registry: &'a Registry,
    /// As `journal` last recorded it.
    pub world: &'a World,
    pub journal: &'a Journal,
    pub view: Option<&'a View>,
    pub since: Steps,
}

/// The changes to one component.
#[derive(Clone, Default)]
struct Cells<'a> {
    lost: Vec<u32>,
    written: Vec<(&'a [Entity], ValueSlice<'a>)>,
}

impl<'a> Writer<'a> {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let Self { journal, since, .. } = *self;
        let (mut emptied, mut placed) = (Vec::new(), Vec::new());
        let mut columns = vec![Cells::default(); journal.numbering.components.len()];
        let (mut next_slot, mut last_row) = (0, 0_u32);
        for slot in self.stamped_slots() {
            let record = &journal.entities.by_slot[slot as usize];
            let is_flipped = self.view.is_some_and(|view| view.stamps.get(slot) > since.view);
            let Some(entity) = record.entity.as_ref().filter(|_| self.is_visible(slot)) else {
                emptied.extend((!self.is_whole() && (is_flipped || self.view.is_none())).then_some(slot));
                continue;
            };
            let is_whole = is_flipped || record.replaced > since.journal;
            if is_whole || record.placed > since.journal {
                let (gap, row_step) = (slot - next_slot, record.row.wrapping_sub(last_row) as i32);
                placed.push(Placed { gap, generation: entity.generation(), table: record.table, row_step, is_whole });
                (next_slot, last_row) = (slot + 1, record.row);
            }
            self.add_cells(entity, record, is_whole, &mut columns);
        }
        let columns = (0..).zip(columns).filter(|(_, cells)| !(cells.lost.is_empty() && cells.written.is_empty()));
        let (kept, free) = journal.free.after(since.journal);
        let changes = Changes {
            types: self.is_whole().then(|| Types::of(self.registry)),
            slots: raw::slot_count(self.world),
            free: (kept, free.to_vec()),
            tables: self.tables_since().map(|step| journal.tables.after(step)).map(|(kept, new)| (kept, new.to_vec())),
            emptied: Slots::new(emptied),
            placed,
            columns: columns.map(|(number, cells)| self.column(number, cells)).collect::<Result<_>>()?,
            resources: self.resources()?,
        };
        Ok(postcard::to_allocvec(&changes).expect("records can be written to memory"))
    }

    fn is_whole(&self) -> bool {
        self.since.journal == 0
    }

    fn is_visible(&self, slot: u32) -> bool {
        self.view.is_none_or(|view| view.is_visible(slot))
    }

    fn stamped_slots(&self) -> Vec<u32> {
        let mut slots = self.journal.entities.stamps.after(self.since.journal);
        if let Some(view) = self.view {
            slots.extend(view.stamps.after(self.since.view));
            slots.sort();
            slots.dedup();
        }
        slots
    }

    /// The step since which the mirror has had the list of tables. `None` if it isn't to have it now, since the list
    /// would tell which components hidden entities have.
    fn tables_since(&self) -> Option<u64> {
        let complete_since = self.view.map_or(Some(0), |view| view.is_complete_since)?;
        Some(if complete_since <= self.since.view { self.since.journal } else { 0 })
    }

    fn add_cells(&self, entity: &'a Entity, record: &Record, is_whole: bool, columns: &mut [Cells<'a>]) {
        for cell in record.cells.iter().filter(|cell| is_whole || cell.stamp > self.since.journal) {
            let component = self.journal.numbering.component_type(cell.component);
            let is_shown = |&value: &_| saving::targets(component, value).all(|it| self.is_visible(it.index()));
            let cells = &mut columns[cell.component as usize];
            match saving::value(self.world, *entity, component).filter(|it| self.view.is_none() || is_shown(it)) {
                Some(value) => cells.written.push((slice::from_ref(entity), value)),
                None if is_whole => {}
                None => cells.lost.push(entity.index()),
            }
        }
    }

    fn column(&self, component: u32, Cells { lost, written }: Cells<'a>) -> Result<ColumnChanges> {
        let entry = &self.journal.numbering.components[component as usize];
        let slots = Vec::from_iter(written.iter().map(|(holder, _)| holder[0].index()));
        let indexed = Some(entry.binding.component_type()).filter(|component| component.is_indexed());
        let relinked =
            indexed.map(|it| saving::relinking(self.world, it, slots.clone(), &|slot| self.is_visible(slot)));
        Ok(ColumnChanges {
            component,
            lost: Slots::new(lost),
            relinked: relinked.filter(|relinked| *relinked != slots).unwrap_or_default(),
            written: Slots::new(slots),
            values: (!written.is_empty()).then(|| self.registry.encode_column(entry, &written)).transpose()?,
        })
    }

    fn resources(&self) -> Result<Vec<(u32, Option<OwnedBlock>)>> {
        let mut changed = Vec::new();
        for (number, (entry, &(hash, stamp))) in
            (0..).zip(self.journal.numbering.resources.iter().zip(&self.journal.resources))
        {
            if self.is_whole() || stamp > self.since.journal {
                let block = hash.map(|_| self.registry.encode_resource(entry, self.world));
                changed.push((number, block.transpose()?));
            }
        }
        Ok(changed)
    }
}
