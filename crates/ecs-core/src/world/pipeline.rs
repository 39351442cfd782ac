//! The one pipeline for structural changes: spawns, inserts, removals, despawns, cascades, batches and bulk changes.
//!
//! A caller first runs all the user code that may fail: `clone`, `Hash` and required values. It then describes the
//! change as a [`Change`], and [`World::run_pipeline`] does the rest. If `Footprint::takes_fast_path` holds, a change
//! only moves its rows.
//!
//! Anything that must be notified of changes is listed in `listeners`, and is notified in `run_pipeline` or
//! `update_derived_state`.

use super::World;
use crate::base::panics::DeferredPanic;
use crate::entity::Entity;
use crate::index::Probe;
use crate::storage::{ComponentId, Listeners, Loss, Storage, Transition};
use alloc::vec::Vec;

/// Whether a hook runs before or after the rows move.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HookPhase {
    Before,
    After,
}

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
    /// Which of the component's indexes `probe` is for.
    pub part: usize,
    pub entity: Entity,
    pub probe: Probe,
}

/// A structural change that can no longer fail.
#[derive(Clone, Copy, Default)]
pub(super) struct Change<'a> {
    /// The rows that change, in the order in which their hooks run.
    pub groups: &'a [RowGroup<'a>],
    /// Whether the rows move, and their removals are recorded, from the last group to the first.
    pub moves_in_reverse: bool,
    /// The indexed values that are written, in the order in which they are added to their indexes.
    pub index_entries: &'a [IndexEntry],
}

impl<'a> Change<'a> {
    pub fn of(groups: &'a [RowGroup<'a>]) -> Self {
        Self { groups, ..Self::default() }
    }

    #[inline(always)]
    fn groups_as_moved(self) -> impl Iterator<Item = RowGroup<'a>> {
        let mut groups = self.groups.iter().copied();
        core::iter::from_fn(move || if self.moves_in_reverse { groups.next_back() } else { groups.next() })
    }
}

impl World {
    #[inline(always)]
    pub(super) fn listeners(&self) -> Listeners {
        Listeners { on_touch: self.hooks.types, on_loss: self.removals.types() | self.followers.removals.types() }
    }

    /// Runs the `Before` hooks of `change`, then `move_rows`, which changes the storage, then the `After` hooks. Every
    /// hook sees either all of the change or none of it. Call this method inside `run_then_flush_hooks`.
    #[inline]
    pub(super) fn run_pipeline<R>(
        &mut self,
        change: Change<'_>,
        panics: &mut DeferredPanic,
        move_rows: impl FnOnce(&mut World, &mut DeferredPanic) -> R,
    ) -> R {
        change
            .groups
            .iter()
            .for_each(|group| self.run_hooks(group.transition, group.entities, HookPhase::Before, panics));
        let losses = self.losses_for_followers(change);
        let result = move_rows(self, panics);
        self.update_derived_state(change, losses);
        change
            .groups
            .iter()
            .for_each(|group| self.run_hooks(group.transition, group.entities, HookPhase::After, panics));
        result
    }

    /// The middle of `run_pipeline`, for one entity. It leaves the values that `transition` writes out of the indexes.
    #[inline]
    pub(crate) fn move_without_hooks(
        &mut self,
        transition: &Transition,
        entity: Entity,
        panics: &mut DeferredPanic,
        move_row: impl FnOnce(&mut Storage, &mut DeferredPanic),
    ) {
        let groups = [RowGroup::one(transition, &entity)];
        let losses = self.losses_for_followers(Change::of(&groups));
        move_row(&mut self.storage, panics);
        self.update_derived_state(Change::of(&groups), losses);
    }

    /// What readers that follow rollbacks must hear of `change`. It needs the stamps, so call it before the rows move.
    #[inline(always)]
    fn losses_for_followers(&mut self, change: Change<'_>) -> Vec<Loss> {
        if self.followers.removals.is_empty() { Vec::new() } else { self.list_losses(change) }
    }

    #[cold]
    fn list_losses(&mut self, change: Change<'_>) -> Vec<Loss> {
        let mut losses = Vec::new();
        for RowGroup { transition, entities } in change.groups_as_moved() {
            for lost in &transition.lost {
                if self
                    .storage
                    .registry()
                    .get(lost.id)
                    .rust_type()
                    .is_some_and(|it| self.followers.removals.contains(it))
                {
                    losses.extend(entities.iter().filter_map(|&entity| self.storage.loss(entity, lost.id)));
                }
            }
        }
        losses
    }

    /// Unshares what `groups` will write once more, since a `Before` hook may have taken a snapshot.
    pub(super) fn unshare_after_hooks(&mut self, groups: &[RowGroup<'_>]) {
        if !self.hooks.types.is_empty() {
            self.storage.unshare_for(groups.iter().flat_map(|group| group.moves()));
        }
    }

    /// Updates the indexes, the removal channels and the `DisabledLog` for `change`. Runs no user code.
    fn update_derived_state(&mut self, change: Change<'_>, losses: Vec<Loss>) {
        if !losses.is_empty() {
            self.add_losses(losses);
        }
        for RowGroup { transition, entities } in change.groups_as_moved() {
            for lost in transition.lost.iter().filter(|lost| lost.is_indexed) {
                for index in self.indexes.of_mut(lost.id) {
                    entities.iter().for_each(|&entity| index.unlink(entity));
                }
            }
            if transition.footprint.lost.may_overlap(self.removals.types()) {
                let lost = transition.lost.iter().filter_map(|lost| self.storage.registry().get(lost.id).rust_type());
                lost.for_each(|type_id| self.removals.record(type_id, entities.iter().copied()));
            }
            if transition.toggles_disabled {
                entities.iter().for_each(|&entity| self.storage.disabled_log_mut().push(entity));
            }
        }
        for &IndexEntry { component, part, entity, probe } in change.index_entries {
            self.indexes.of_mut(component)[part].link(&self.storage, entity, probe);
        }
    }
}
