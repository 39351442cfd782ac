//! The one pipeline for structural changes: spawns, inserts, removals, despawns, cascades, batches and bulk changes.
//!
//! A caller first runs all the user code that may fail: `clone`, `Hash` and required values. It then describes the
//! change as a [`Change`], and [`World::run_pipeline`] does the rest. A change for which
//! `Footprint::takes_fast_path` holds only moves its rows.
//!
//! Whatever must hear of changes is named in `listeners`, and is told in `run_pipeline` or `record`.

use super::World;
use super::hooks::Moment;
use crate::base::panics::DeferredPanic;
use crate::entity::Entity;
use crate::index::Probe;
use crate::storage::{ComponentId, Listeners, Transition};

/// Entities that go through the same transition.
#[derive(Clone, Copy)]
pub(super) struct RowGroup<'a> {
    pub transition: &'a Transition,
    /// May be left empty if the transition takes the fast path.
    pub entities: &'a [Entity],
}

impl<'a> RowGroup<'a> {
    pub fn one(transition: &'a Transition, entity: &'a Entity) -> Self {
        Self { transition, entities: core::slice::from_ref(entity) }
    }

    pub fn moves(self) -> impl Iterator<Item = (Entity, &'a Transition)> {
        self.entities.iter().map(move |&entity| (entity, self.transition))
    }
}

/// An indexed value that a change writes, with its place in the index.
pub(super) struct IndexEntry {
    pub component: ComponentId,
    pub entity: Entity,
    pub probe: Probe,
}

/// A structural change that can no longer fail.
#[derive(Clone, Copy, Default)]
pub(super) struct Change<'a> {
    /// In the order in which their hooks run.
    pub groups: &'a [RowGroup<'a>],
    /// Whether the rows move, and their removals are recorded, from the last group to the first.
    pub moves_in_reverse: bool,
    /// In the order in which they join their indexes.
    pub index_entries: &'a [IndexEntry],
}

impl<'a> Change<'a> {
    pub fn of(groups: &'a [RowGroup<'a>]) -> Self {
        Self { groups, ..Self::default() }
    }
}

impl World {
    #[inline(always)]
    pub(super) fn listeners(&self) -> Listeners {
        Listeners { on_touch: self.hooks.types, on_loss: self.removals.types() }
    }

    /// Makes `change`, whose rows `move_rows` moves in the storage. Every hook sees a world in which all of the change
    /// has been made, or none of it. Call it inside `run_then_flush_hooks`.
    #[inline]
    pub(super) fn run_pipeline<R>(
        &mut self,
        change: Change<'_>,
        panics: &mut DeferredPanic,
        move_rows: impl FnOnce(&mut World, &mut DeferredPanic) -> R,
    ) -> R {
        change.groups.iter().for_each(|group| self.run_hooks(group.transition, group.entities, Moment::Before, panics));
        let result = move_rows(self, panics);
        self.record(change);
        change.groups.iter().for_each(|group| self.run_hooks(group.transition, group.entities, Moment::After, panics));
        result
    }

    /// Brings all that is derived from the rows up to date. It runs no user code.
    fn record(&mut self, change: Change<'_>) {
        let mut groups = change.groups.iter();
        while let Some(&RowGroup { transition, entities }) =
            if change.moves_in_reverse { groups.next_back() } else { groups.next() }
        {
            for lost in &transition.lost {
                let component = self.storage.registry().get(lost.id);
                if component.is_indexed()
                    && let Some(index) = self.indexes.get_mut(lost.id)
                {
                    entities.iter().for_each(|&entity| index.unlink(entity));
                }
                if let Some(type_id) = component.rust_type() {
                    self.removals.record(type_id, entities.iter().copied());
                }
            }
            if transition.toggles_disabled {
                entities.iter().for_each(|&entity| self.storage.disabled_log_mut().push(entity));
            }
        }
        for &IndexEntry { component, entity, probe } in change.index_entries {
            self.indexes.get_mut(component).expect("probing made the index").link(entity, probe);
        }
    }
}
