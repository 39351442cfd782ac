//! `World::clone_entity` and `World::spawn_clone`: copy an entity with its descendants, and the links among them.

use super::World;
use super::relations::OnDeadTarget;
use super::spawn_tree::StageChildren;
use super::staged_rows::StagedRows;
use crate::component::builtin::{ChildOf, Disabled};
use crate::component::bundle::{self, Bundle, DropByPart};
use crate::component::link::Link;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::storage::{NONE, Transition};
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};
use hashbrown::HashMap;

/// The entities that a clone copies.
struct Originals {
    /// In the order in which their copies are spawned.
    in_order: Vec<Entity>,
    copies: HashMap<Entity, Entity>,
}

impl World {
    /// Copies `entity` with its descendants, and returns the copy of `entity`, which has the same parent.
    ///
    /// Copies are enabled, so a disabled tree serves as a prefab. They have no `Uid`. Within the tree, their relations
    /// and their fields marked `#[entities]` point at the copies. A [`Link`] is copied if both of its ends are, so it
    /// is an error if `entity` is one. A transient component is copied if it is `Clone`, and otherwise left out. Hooks
    /// run once the whole copy exists.
    ///
    /// ```
    /// # use ecs_core::*;
    /// let mut world = World::new();
    /// let prefab = world.spawn((Disabled, child(())));
    ///
    /// let ship = world.clone_entity(prefab)?;
    /// assert_eq!(world.query::<&ChildOf>().single()?, &ChildOf(ship));
    /// # Ok::<(), WorldError>(())
    /// ```
    #[inline]
    pub fn clone_entity(&mut self, entity: Entity) -> Result<Entity> {
        self.spawn_clone(entity, ())
    }

    /// Like [`clone_entity`](Self::clone_entity), with `bundle` on the root before any hook runs. Its components
    /// replace the copied ones, and its children follow those of the copy. If it has [`Disabled`], the whole copy is
    /// disabled.
    ///
    /// It is an error, and changes nothing, if a relation in `bundle` points at a dead entity.
    ///
    /// ```
    /// # use ecs_core::*;
    /// # #[derive(Component, Clone, Debug, PartialEq)] struct Position(i32);
    /// # #[derive(Component, Clone)] struct Turret;
    /// let mut world = World::new();
    /// let prefab = world.spawn((Position(0), Disabled, child(Turret)));
    ///
    /// let tank = world.spawn_clone(prefab, Position(40))?;
    /// assert_eq!(world.get(tank), Some(&Position(40)));
    /// assert_eq!(world.children(tank).count(), 1);
    /// # Ok::<(), WorldError>(())
    /// ```
    pub fn spawn_clone<B: Bundle>(&mut self, prefab: Entity, bundle: B) -> Result<Entity> {
        self.clone_onto(None, prefab, bundle, OnDeadTarget::Refuse)
    }

    /// `spawn_clone`, in which the root of the copy is `existing` if that is `Some`.
    pub(super) fn clone_onto<B: Bundle>(
        &mut self,
        existing: Option<Entity>,
        prefab: Entity,
        bundle: B,
        on_dead_target: OnDeadTarget,
    ) -> Result<Entity> {
        let bundle = DropByPart::new(bundle);
        let from = existing.map_or(Ok(NONE), |entity| self.storage.table_of(entity))?;
        let originals = self.originals(prefab, existing)?;
        let mut rows = StagedRows::new(self);
        self.storage.create_empty_table();
        let transition = self.storage.copy_transition_for::<B>(prefab, from);
        let children = bundle::stage_parent(bundle.into_inner(), &mut rows.values);
        let is_disabled = transition.ends_disabled;
        let parent = originals.copies[&prefab];
        if let Err(error) = self.stage_copies(&originals, existing, transition, &mut rows) {
            rows.abandon(self);
            return Err(error);
        }
        children.visit(&mut StageChildren { world: self, rows: &mut rows, parent, is_disabled });
        rows.originals = originals.in_order;
        rows.spawn_tree(self, on_dead_target)
    }

    /// `root` and its descendants, each before its children, and then each link among them with its own descendants.
    #[inline]
    fn originals(&self, root: Entity, root_copy: Option<Entity>) -> Result<Originals> {
        self.storage.table_of(root)?;
        if self.has::<Link>(root) {
            let remedy = "clone a tree that has both of its ends, or call `link`";
            return Err(WorldError::Invalid(format!("entity {root} is a link, and can't be cloned alone; {remedy}")));
        }
        let mut originals = Originals { in_order: Vec::new(), copies: HashMap::new() };
        let (mut ids, tree) = (root_copy.into_iter().chain(self.storage.ids().upcoming()), self.lookup::<ChildOf>());
        let mut add_tree = |root: Entity, originals: &mut Originals| {
            let mut waiting = vec![root];
            while let Some(entity) = waiting.pop() {
                originals.in_order.push(entity);
                originals.copies.insert(entity, ids.next().expect("ids come without end"));
                let first = waiting.len();
                waiting.extend(tree.children(entity).filter(|&child| !self.has::<Link>(child)));
                waiting[first..].reverse();
            }
        };
        add_tree(root, &mut originals);
        let (links, mut next) = (self.links::<Link>(), 0);
        while let Some(&end) = originals.in_order.get(next) {
            next += 1;
            for (other_end, link) in links.targets(end).chain(links.sources(end)) {
                let is_new = originals.copies.contains_key(&other_end) && !originals.copies.contains_key(&link);
                if is_new && !tree.is_within(root, link) {
                    add_tree(link, &mut originals);
                }
            }
        }
        Ok(originals)
    }

    /// Stages a row for each of `originals`. The root's row takes `root_transition`, and has its bundle staged already.
    #[inline]
    fn stage_copies(
        &mut self,
        originals: &Originals,
        existing: Option<Entity>,
        root_transition: Arc<Transition>,
        rows: &mut StagedRows,
    ) -> Result<()> {
        let (is_disabled, given) = (root_transition.ends_disabled, rows.values.len());
        self.stage_copy(originals.in_order[0], originals, &root_transition, rows)?;
        rows.copied_to_root = given..rows.values.len();
        rows.end_row(self, existing, root_transition);
        for &original in &originals.in_order[1..] {
            let transition = if is_disabled {
                rows.values.push(Disabled);
                self.storage.copy_transition_for::<Disabled>(original, NONE)
            } else {
                self.storage.copy_transition_for::<()>(original, NONE)
            };
            self.stage_copy(original, originals, &transition, rows)?;
            rows.end_row(self, None, transition);
        }
        Ok(())
    }

    /// Stages the values that `transition`, from `copy_transition_for`, takes from `original`.
    #[inline]
    fn stage_copy(
        &self,
        original: Entity,
        originals: &Originals,
        transition: &Transition,
        rows: &mut StagedRows,
    ) -> Result<()> {
        let given = transition.written.len() - transition.required.len();
        for written in &transition.written[rows.values_in_row()..given] {
            let component = self.storage.registry().get(written.id);
            let value = self.storage.value(original, written.id).expect("the original has the component");
            if let Some(stage_mapped) = &component.0.stage_mapped {
                stage_mapped(value, &mut |id| originals.copies.get(&id).copied().unwrap_or(id), &mut rows.values);
            } else if written.value_type.is_cloneable() {
                rows.values.push_clone(value);
            } else {
                return Err(WorldError::NotCloneable { name: component.name().into() });
            }
        }
        Ok(())
    }
}
