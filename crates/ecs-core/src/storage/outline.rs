//! `Outline`: who held each watched component before a rollback, and with which stamps.
//!
//! Simulation readers need the stamps to roll back. Readers that follow rollbacks need to learn what that has changed.
//! So `Storage::mark_rollback` compares the stamps before and after, and puts the difference in a second set of marks,
//! `ChangeMarks::rollback`, which only those readers look at.

use super::Storage;
use super::archetype::Archetype;
use super::chunk::{Chunk, NONE, SHARED};
use super::lineage::Lineage;
use super::marks::{BLOCK_ROWS, ChangeMarks, ComponentStamps, Mark};
use super::registry::ComponentId;
use crate::base::sync_cell::SyncCell;
use crate::component::Identity;
use crate::entity::Entity;
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;
use core::ptr;
use hashbrown::HashMap;

pub(crate) struct Outline {
    pub lineage: Lineage,
    /// By number, a chunk with only the ids of each chunk that has a watched column.
    ids: HashMap<u32, Chunk>,
    components: Vec<ComponentOutline>,
    /// The components that have readers, and may not be registered.
    awaited: Vec<Identity>,
}

struct ComponentOutline {
    identity: Identity,
    watch_serial: u64,
    /// By ascending chunk number.
    columns: Vec<(u32, ColumnOutline)>,
}

struct ColumnOutline {
    /// A bit for each holder, if the component is sparse.
    held: Option<Vec<u64>>,
    marks: ChangeMarks,
    rollback: ChangeMarks,
}

/// A component that an entity has lost.
#[derive(Clone, Copy)]
pub(crate) struct Loss {
    pub component: TypeId,
    pub entity: Entity,
    /// The component's added stamp, which tells it from one that was inserted at another time.
    pub added: u64,
    /// The stamp of the rollback that last brought the component back, or 0.
    pub returned: u64,
    /// Whether a rollback that brings back a component with the stamp `added` undoes the loss. It doesn't if the entity
    /// may have lost transient components on the way, which frames add again when they see `Added`.
    pub can_return: bool,
}

fn holds(held: &Option<Vec<u64>>, row: usize) -> bool {
    held.as_ref().is_none_or(|held| held.get(row / BLOCK_ROWS).is_some_and(|bits| bits >> (row % BLOCK_ROWS) & 1 == 1))
}

impl Chunk {
    fn outline(&self, id: ComponentId, sparse: Option<TypeId>) -> Option<ColumnOutline> {
        let marks = self.any_column(id, sparse).filter(|_| self.len > 0)?.marks.as_deref();
        let held_bits = |type_id| (0..self.len()).step_by(BLOCK_ROWS).map(move |row| self.held_in_block(type_id, row));
        Some(ColumnOutline {
            held: sparse.map(|type_id| held_bits(type_id).collect()),
            marks: marks.cloned().unwrap_or_default(),
            rollback: marks.and_then(|marks| marks.rollback.as_deref()).cloned().unwrap_or_default(),
        })
    }

    /// A chunk of the archetype `bare`, which has no components, that shares the ids of `self`.
    fn share_ids(&self, bare: &Arc<Archetype>) -> Self {
        let mut copy = Self::new(bare.clone(), NONE, NONE);
        copy.columns = [SyncCell::new(self.columns[0].get().share())].into();
        (copy.len, copy.capacity) = (self.len, self.capacity);
        self.add_flag(SHARED);
        copy.add_flag(SHARED);
        copy
    }
}

/// How the stamps of one component before a rollback relate to those after it.
#[derive(Clone, Copy)]
struct Comparison {
    /// Below this, equal stamps mean the same write.
    common: u64,
    /// Whether both sides have stamped every write since the same moment.
    is_complete: bool,
    now: u64,
}

impl Comparison {
    /// The rollback stamps of a row whose entity was in `row` of `old`, and whether its component is another one.
    fn of_row(self, old: &ColumnOutline, row: usize, new: ComponentStamps) -> (ComponentStamps, bool) {
        let (own, rollback, now) = (old.marks.get(row), old.rollback.get(row), self.now);
        if own.added != new.added || new.added >= self.common {
            (ComponentStamps { added: now, changed: now }, true)
        } else if own.changed != new.changed || new.changed >= self.common || !self.is_complete {
            (ComponentStamps { changed: now, ..rollback }, false)
        } else {
            (rollback, false)
        }
    }

    /// Whether all rows of a column have changed or none, if that is known without looking at each. None is new then.
    fn of_column(self, old: &ChangeMarks, new: &ChangeMarks) -> Option<bool> {
        if !old.is_identical(new, Mark::Added) || new.latest(Mark::Added) >= self.common {
            None
        } else if !self.is_complete || old.covers(new) || new.covers(old) {
            Some(true)
        } else {
            (old.is_identical(new, Mark::Changed) && new.latest(Mark::Changed) < self.common).then_some(false)
        }
    }
}

impl Storage {
    #[inline]
    pub(crate) fn outline(&self) -> Outline {
        let (mut ids, bare) = (HashMap::new(), Arc::new(Archetype::new(&[], &self.registry)));
        let mut components = Vec::new();
        for id in self.registry.ids().filter(|&id| self.tracking.is_watched(id)) {
            let (mut columns, sparse) = (Vec::new(), self.registry.sparse_type(id));
            for (chunk, number) in self.tables.chunks.iter().zip(0..) {
                if let Some(column) = chunk.outline(id, sparse) {
                    ids.entry(number).or_insert_with(|| chunk.share_ids(&bare));
                    columns.push((number, column));
                }
            }
            let identity = self.registry.get(id).0.identity.clone();
            components.push(ComponentOutline { identity, watch_serial: self.tracking.watch_serial(id), columns });
        }
        Outline { lineage: self.tracking.lineage.clone(), ids, components, awaited: self.registry.awaited.clone() }
    }

    /// Marks what a rollback has added and changed since `before`, and reports what it has taken away.
    #[inline]
    pub(crate) fn mark_rollback(&mut self, before: &Outline, report: &mut dyn FnMut(Loss)) {
        let (common, now) = (before.lineage.common_stamps(&self.tracking.lineage), self.tracking.now());
        let is_known = |identity: &&Identity| before.components.iter().any(|known| known.identity == **identity);
        let unseen = before.awaited.iter().filter(|identity| !is_known(identity));
        let unseen = unseen.map(|it| ComponentOutline { identity: it.clone(), watch_serial: 0, columns: Vec::new() });
        for old in before.components.iter().chain(&Vec::from_iter(unseen)) {
            let id = self.registry.id(&old.identity);
            let comparison =
                Comparison { common, is_complete: self.tracking.watch_serial(id) == old.watch_serial, now };
            self.watch(&old.identity);
            let mut lose = |entity: Entity, column: &ColumnOutline, row: usize| {
                let (added, returned) = (column.marks.get(row).added, column.rollback.get(row).added);
                old.identity
                    .rust_type()
                    .into_iter()
                    .for_each(|component| report(Loss { component, entity, added, returned, can_return: false }));
            };
            let left = self.mark_rows_in_place(id, old, &before.ids, comparison, &mut lose);
            for (entity, column, row) in left {
                let Some((marks, new_row, len)) = self.marks_of(entity, id) else {
                    lose(entity, column, row);
                    continue;
                };
                let (stamps, is_another) = comparison.of_row(column, row, marks.get(new_row));
                marks.rollback.get_or_insert_default().set(new_row, stamps, len);
                if is_another {
                    lose(entity, column, row);
                }
            }
        }
    }

    /// Compares the holders that are in the same row as before, and marks all others as added. Returns the former
    /// holders that are not in their row, or no longer hold the component there.
    fn mark_rows_in_place<'a>(
        &mut self,
        id: ComponentId,
        old: &'a ComponentOutline,
        old_ids: &HashMap<u32, Chunk>,
        comparison: Comparison,
        lose: &mut dyn FnMut(Entity, &ColumnOutline, usize),
    ) -> Vec<(Entity, &'a ColumnOutline, usize)> {
        let (mut left, mut columns, sparse) =
            (Vec::new(), old.columns.iter().peekable(), self.registry.sparse_type(id));
        let count = old.columns.last().map_or(0, |(number, _)| number + 1).max(self.tables.chunks.len() as u32);
        for number in 0..count {
            let before = columns.next_if(|(own, _)| *own == number).map(|(_, it)| (it, old_ids[&number].entities()));
            let chunk = self.tables.chunks.get_mut(number as usize);
            let after = chunk.as_deref().and_then(|chunk| Some((chunk.outline(id, sparse)?, chunk.entities())));
            let mut rollback = before.map(|(column, _)| column.rollback.clone()).unwrap_or_default();
            if let (Some((old, old_ids)), Some((new, new_ids))) = (before, &after)
                && (ptr::eq(old_ids, *new_ids) || old_ids == *new_ids)
                && old.held == new.held
                && let Some(has_changed) = comparison.of_column(&old.marks, &new.marks)
                // No stamp of a sparse column may stand for all rows.
                && !(has_changed && sparse.is_some())
            {
                has_changed.then(|| rollback.set_all(Mark::Changed, comparison.now));
            } else {
                let holder = |column: &ColumnOutline, ids: &[Entity], row| {
                    ids.get(row).copied().filter(|_| holds(&column.held, row))
                };
                let len = after.as_ref().map_or(0, |(_, ids)| ids.len());
                for row in 0..len.max(before.map_or(0, |(_, ids)| ids.len())) {
                    let was = before.and_then(|(column, ids)| Some((holder(column, ids, row)?, column)));
                    let is = after.as_ref().and_then(|(column, ids)| Some((holder(column, ids, row)?, column)));
                    if let (Some((entity, old)), Some((same, new))) = (was, is)
                        && entity == same
                    {
                        let (stamps, is_another) = comparison.of_row(old, row, new.marks.get(row));
                        rollback.set(row, stamps, len);
                        is_another.then(|| lose(entity, old, row));
                        continue;
                    }
                    left.extend(was.map(|(entity, column)| (entity, column, row)));
                    if is.is_some() {
                        rollback.set(row, ComponentStamps { added: comparison.now, changed: comparison.now }, len);
                    }
                }
            }
            if let (true, Some(chunk)) = (after.is_some(), chunk) {
                let is_blank = rollback.latest(Mark::Changed) == 0;
                chunk.marks_mut(id, sparse).rollback = (!is_blank).then(|| Box::new(rollback));
            }
        }
        left
    }

    /// What `entity` is about to lose with its component `id`, if it has one and that is a Rust type.
    pub(crate) fn loss(&mut self, entity: Entity, id: ComponentId) -> Option<Loss> {
        let component = self.registry.get(id).rust_type()?;
        let can_return = !self.sparse_of(entity).any(|info| info.is_transient);
        let (marks, row, _) = self.marks_of(entity, id)?;
        let returned = marks.rollback.as_ref().map_or(0, |rollback| rollback.get(row).added);
        Some(Loss { component, entity, added: marks.get(row).added, returned, can_return })
    }

    /// If a rollback from the stamp `since` on has brought back the very component of `loss`, stops that counting as
    /// added, and returns true.
    pub(crate) fn cancel_loss(&mut self, loss: Loss, since: u64) -> bool {
        let Some((marks, row, len)) = self.marks_of(loss.entity, self.registry.id_of_type(loss.component)) else {
            return false;
        };
        let is_same = marks.get(row).added == loss.added;
        let rollback = marks.rollback.as_mut().filter(|rollback| is_same && rollback.get(row).added >= since);
        rollback.map(|it| it.set(row, ComponentStamps { added: loss.returned, ..it.get(row) }, len)).is_some()
    }
}
