//! `EntityEdit`: gathers the steps of one `EntityCommands` as the command applies, and makes them one change.

use super::World;
use super::relations::OnDeadTarget;
use super::spawn_tree::StageChildren;
use super::staged_rows::StagedRows;
use crate::base::panics::DeferredPanic;
use crate::component::bundle::{self, Bundle, DropByPart};
use crate::component::edit::EditStep;
use crate::entity::Entity;
use crate::error::Result;
use crate::value::StagedValues;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Stages the children in one inserted bundle.
type Children = Box<dyn FnOnce(&mut StageChildren<'_>)>;

#[derive(Default)]
pub(super) struct EntityEdit {
    is_started: bool,
    steps: Vec<EditStep>,
    /// The components of every inserted bundle, in order.
    values: StagedValues,
    children: Vec<Children>,
}

impl EntityEdit {
    /// Has the steps that follow gathered, until `apply`.
    #[inline]
    pub fn start(edit: &mut Option<Self>) -> Result<()> {
        edit.get_or_insert_default().is_started = true;
        Ok(())
    }

    #[inline(always)]
    pub fn if_started(edit: &mut Option<Self>) -> Option<&mut Self> {
        edit.as_mut().filter(|edit| edit.is_started)
    }

    #[inline]
    pub fn add_step<R: Bundle, B: Bundle>(&mut self, bundle: DropByPart<B>) -> Result<()> {
        self.steps.push(EditStep::of::<R, B>());
        let children = bundle::stage_parent(bundle.into_inner(), &mut self.values);
        if B::HAS_CHILDREN {
            self.children.push(Box::new(move |stage| children.visit(stage)));
        }
        Ok(())
    }

    /// Applies the steps to `entity`, and leaves `self` empty.
    #[inline]
    pub fn apply(&mut self, world: &mut World, entity: Entity) -> Result<()> {
        let result = self.apply_steps(world, entity);
        self.clear();
        result
    }

    #[inline]
    fn apply_steps(&mut self, world: &mut World, entity: Entity) -> Result<()> {
        let (from, table_count) = (world.storage.table_of(entity)?, world.storage.tables().len());
        if !self.children.is_empty() {
            return self.apply_with_children(world, entity, from);
        }
        let listeners = world.listeners();
        let (transition, sources) = world.storage.steps_transition(from, &self.steps);
        if sources.len() == self.values.len() && transition.footprint.takes_fast_path(listeners) {
            DeferredPanic::defer(|panics| world.storage.commit(Some(entity), &transition, &mut self.values, 0, panics));
            return Ok(());
        }
        let scratch = world.scratch.get_or_insert_default();
        sources.iter().for_each(|&source| scratch.push_from(&mut self.values, source));
        world.edit_in_pipeline(entity, transition, OnDeadTarget::Resolve, table_count)
    }

    #[inline]
    fn apply_with_children(&mut self, world: &mut World, entity: Entity, from: u32) -> Result<()> {
        let mut rows = StagedRows::new(world);
        let (transition, sources) = world.storage.steps_transition(from, &self.steps);
        sources.iter().for_each(|&source| rows.values.push_from(&mut self.values, source));
        let is_disabled = transition.ends_disabled;
        let parent = rows.end_row(world, Some(entity), transition);
        self.children.reverse();
        while let Some(children) = self.children.pop() {
            children(&mut StageChildren { world, rows: &mut rows, parent, is_disabled });
        }
        rows.spawn_tree(world, OnDeadTarget::Resolve).map(drop)
    }

    /// Drops what is left one value at a time, since a second panic in a vector's own `drop` would abort.
    fn clear(&mut self) {
        self.is_started = false;
        self.steps.clear();
        DeferredPanic::defer(|panics| {
            self.values.clear(panics);
            self.children.drain(..).for_each(|children| panics.catch(|| drop(children)));
        });
    }
}

impl Drop for EntityEdit {
    fn drop(&mut self) {
        self.clear();
    }
}
