//! Spawning and inserting bundles that have children.

use super::World;
use super::relations::OnDeadTarget;
use super::staged_rows::StagedRows;
use crate::component::builtin::{ChildOf, Disabled};
use crate::component::bundle::{self, Bundle, ChildVisitor, DropByPart};
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::NONE;

impl World {
    /// Removes `R` from `existing` and inserts `bundle`, or spawns `bundle` if `existing` is `None`. Spawns the
    /// children of `bundle` in the same change.
    pub(super) fn edit_with_children<R: Bundle, B: Bundle>(
        &mut self,
        existing: Option<Entity>,
        bundle: B,
        on_dead_target: OnDeadTarget,
    ) -> Result<Entity> {
        let bundle = DropByPart::new(bundle);
        let from = existing.map_or(Ok(NONE), |entity| self.storage.table_of(entity))?;
        let mut rows = StagedRows::new(self);
        let transition = self.storage.transition::<R, B>(from).clone();
        let children = bundle::stage_parent(bundle.into_inner(), &mut rows.values);
        let is_disabled = transition.ends_disabled;
        let parent = rows.end_row(self, existing, transition);
        children.visit(&mut StageChildren { world: self, rows: &mut rows, parent, is_disabled });
        rows.spawn_tree(self, on_dead_target)
    }
}

/// Stages each bundle that it visits as a child of `parent`, followed by its own descendants.
pub(super) struct StageChildren<'a> {
    pub world: &'a mut World,
    pub rows: &'a mut StagedRows,
    pub parent: Entity,
    /// Whether `parent` will be disabled.
    pub is_disabled: bool,
}

impl ChildVisitor for StageChildren<'_> {
    fn child<B: Bundle>(&mut self, bundle: B) {
        let Self { world, rows, .. } = self;
        let children = bundle::stage_parent(bundle, &mut rows.values);
        rows.values.push(ChildOf(self.parent));
        let transition = if self.is_disabled && !bundle::has_part::<B, Disabled>() {
            rows.values.push(Disabled);
            world.storage.transition::<(), (B, ChildOf, Disabled)>(NONE).clone()
        } else {
            world.storage.transition::<(), (B, ChildOf)>(NONE).clone()
        };
        let is_disabled = transition.ends_disabled;
        let parent = rows.end_row(world, None, transition);
        children.visit(&mut StageChildren { world, rows, parent, is_disabled });
    }
}
