//! Spawning an entity and changing its components.

use super::World;
use super::pipeline::{Change, IndexEntry, RowGroup};
use super::relations::{HeldRelation, OnDeadTarget};
use crate::base::panics::DeferredPanic;
use crate::component::bundle::{self, Bundle, DropByPart};
use crate::component::edit::NetEdit;
use crate::component::{ComponentType, Requirement};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::storage::{ComponentId, SparseEntry, Transition};
use crate::value::StagedValues;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::HashMap;

const NEVER_REFUSED: &str = "nothing refuses a spawn that resolves dead targets";

impl World {
    /// Adds an entity with the components of `bundle`.
    ///
    /// A relation to a dead entity is treated as if its target were despawned just after the spawn.
    ///
    /// # Panics
    /// If the bundle has a type twice. The world is then unchanged.
    // Inlining lets the bundle go from registers to its row. In a debug build inlining would only grow the stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spawn<B: Bundle>(&mut self, bundle: B) -> Entity {
        if B::HAS_CHILDREN {
            return self.edit_with_children::<(), B>(None, bundle, OnDeadTarget::Resolve).expect(NEVER_REFUSED);
        }
        let listeners = self.listeners();
        let planned = self.storage.plan_spawn::<B>();
        if planned.takes_fast_path(listeners) {
            return planned.spawn(bundle);
        }
        core::hint::cold_path();
        bundle::stage(bundle, self.scratch());
        self.spawn_staged::<B>()
    }

    /// Spawns `bundle`, which has no children, and may refuse its relations.
    pub(super) fn spawn_in_pipeline<B: Bundle>(&mut self, bundle: B, on_dead_target: OnDeadTarget) -> Result<Entity> {
        let (bundle, table_count) = (DropByPart::new(bundle), self.storage.tables().len());
        let transition = self.storage.plan_spawn::<B>().transition().clone();
        bundle::stage(bundle.into_inner(), self.scratch());
        self.edit_with_scratch_values(None, &transition, on_dead_target, table_count)
    }

    #[inline(never)]
    fn scratch(&mut self) -> &mut StagedValues {
        self.scratch.get_or_insert_default()
    }

    #[inline(never)]
    fn spawn_staged<B: Bundle>(&mut self) -> Entity {
        let (transition, table_count) =
            (self.storage.plan_spawn::<B>().transition().clone(), self.storage.tables().len());
        self.edit_with_scratch_values(None, &transition, OnDeadTarget::Resolve, table_count).expect(NEVER_REFUSED)
    }

    /// Spawns each of `bundles`, faster than one by one, and returns their ids.
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) -> Vec<Entity> {
        let mut bundles = bundles.into_iter();
        let Some(first) = bundles.next() else { return Vec::new() };
        let mut spawned = Vec::with_capacity(bundles.size_hint().0.min(1 << 24) + 1);
        spawned.push(self.spawn(first));
        let listeners = self.listeners();
        let planned = self.storage.plan_spawn::<B>();
        if !B::HAS_CHILDREN && planned.takes_fast_path(listeners) && !planned.transition().touches_sparse {
            planned.spawn_all(bundles, &mut spawned);
        } else {
            spawned.extend(bundles.map(|bundle| self.spawn(bundle)));
        }
        spawned
    }

    /// Adds the components of `bundle` to `entity`, replacing any values of the same types.
    ///
    /// It is an error, and changes nothing, if a relation points at a dead entity or a
    /// [`ChildOf`](crate::ChildOf) closes a cycle.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn insert<B: Bundle>(&mut self, entity: Entity, bundle: B) -> Result<()> {
        if B::IS_SPARSE_COMPONENT
            && let Some(entry) = self.sparse_entry(entity, false)
        {
            entry.insert(bundle);
            return Ok(());
        }
        self.edit::<(), B>(entity, bundle, OnDeadTarget::Refuse)
    }

    /// `insert` as a command does it. The two share no function, which would copy the bundle in a debug build.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn insert_by_command<B: Bundle>(&mut self, entity: Entity, bundle: DropByPart<B>) -> Result<()> {
        let bundle = bundle.into_inner();
        if B::IS_SPARSE_COMPONENT
            && let Some(entry) = self.sparse_entry(entity, false)
        {
            entry.insert(bundle);
            return Ok(());
        }
        self.edit::<(), B>(entity, bundle, OnDeadTarget::Resolve)
    }

    /// Drops whichever components of `B` the entity has.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) -> Result<()> {
        if B::IS_SPARSE_COMPONENT
            && let Some(entry) = self.sparse_entry::<B>(entity, true)
        {
            entry.remove();
            return Ok(());
        }
        self.edit::<B, ()>(entity, (), OnDeadTarget::Refuse)
    }

    #[inline(always)]
    fn sparse_entry<T: 'static>(&mut self, entity: Entity, removes: bool) -> Option<SparseEntry<'_, T>> {
        let entry = self.storage.sparse_entry(entity, removes, self.listeners());
        if entry.is_none() {
            core::hint::cold_path();
        }
        entry
    }

    /// Removes `B` and inserts `bundle`, in one move.
    #[inline]
    pub fn exchange<B: Bundle>(&mut self, entity: Entity, bundle: impl Bundle) -> Result<()> {
        self.edit::<B, _>(entity, bundle, OnDeadTarget::Refuse)
    }

    /// Removes the components of `B` and returns them. If one is missing, the call fails and removes nothing. If a
    /// snapshot shares the values, the result is a clone.
    pub fn take<B: Bundle>(&mut self, entity: Entity) -> Result<B> {
        const { assert!(!B::HAS_CHILDREN, "`take` returns only components: leave `child` and `children` out") };
        let from = self.storage.table_of(entity)?;
        if let Some(component) = self.storage.first_missing::<B>(entity) {
            return Err(WorldError::MissingComponent { entity, component: component.into() });
        }
        let transition = self.storage.transition::<B, ()>(from).clone();
        self.storage.unshare_for([(entity, &*transition)]);
        let taken = self.run_then_flush_hooks(|world, panics| {
            let take = |world: &mut World, _: &mut DeferredPanic| DropByPart::new(world.storage.take::<B>(entity));
            world.run_pipeline(Change::of(&[RowGroup::one(&transition, &entity)]), panics, take)
        });
        Ok(taken.into_inner())
    }

    /// Removes `R` from `entity` and inserts `bundle`.
    #[inline]
    pub(super) fn edit<R: Bundle, B: Bundle>(
        &mut self,
        entity: Entity,
        bundle: B,
        on_dead_target: OnDeadTarget,
    ) -> Result<()> {
        if B::HAS_CHILDREN {
            return self.edit_with_children::<R, B>(Some(entity), bundle, on_dead_target).map(drop);
        }
        let (bundle, table_count, listeners) = (DropByPart::new(bundle), self.storage.tables().len(), self.listeners());
        let planned = self.storage.plan_edit::<R, B>(entity)?;
        if planned.takes_fast_path(listeners) {
            planned.edit(bundle.into_inner());
            return Ok(());
        }
        core::hint::cold_path();
        let transition = planned.transition().clone();
        bundle::stage(bundle.into_inner(), self.scratch());
        self.edit_in_pipeline(entity, transition, on_dead_target, table_count)
    }

    /// `edit_with_scratch_values` with the transition of the entity's table.
    pub(super) fn edit_in_pipeline(
        &mut self,
        entity: Entity,
        transition: Arc<Transition>,
        on_dead_target: OnDeadTarget,
        table_count: usize,
    ) -> Result<()> {
        let transition = self.storage.fit(transition, entity);
        self.edit_with_scratch_values(Some(entity), &transition, on_dead_target, table_count).map(drop)
    }

    /// Applies `transition` to `entity`, or to a new entity if `None`, with the values in `self.scratch`. If a relation
    /// is refused, the world's list of tables is truncated to the length `table_count`.
    pub(super) fn edit_with_scratch_values(
        &mut self,
        entity: Option<Entity>,
        transition: &Transition,
        on_dead_target: OnDeadTarget,
        table_count: usize,
    ) -> Result<Entity> {
        let mut staged = self.scratch.take().unwrap_or_default();
        let id = entity.unwrap_or_else(|| self.storage.ids().upcoming().next().expect("ids come without end"));
        self.run_then_flush_hooks(move |world, panics| {
            transition.stage_required(&mut staged);
            let mut dangling: Vec<HeldRelation> = Vec::new();
            let checked = world.check_relations(id, transition, staged.iter(), on_dead_target, &mut dangling);
            if checked.is_ok() {
                world.edit_row(id, transition, &mut staged, panics);
                world.resolve_dangling(&dangling, panics);
            } else {
                world.storage.remove_tables_from(table_count);
            }
            staged.clear(panics);
            world.scratch = Some(staged);
            checked.map(|()| id)
        })
    }

    /// Runs the pipeline for one row. If `transition` spawns, `entity` must be the next id. `staged` holds a checked
    /// value for each column that `transition` writes, and afterwards holds values for the caller to drop.
    pub(super) fn edit_row(
        &mut self,
        entity: Entity,
        transition: &Transition,
        staged: &mut StagedValues,
        panics: &mut DeferredPanic,
    ) {
        let (existing, mut index_entries) = (Some(entity).filter(|_| !transition.spawns()), Vec::new());
        for (written, value) in transition.written.iter().zip(staged.iter()).filter(|(written, _)| written.is_indexed) {
            for (part, index) in self.indexes.open(&self.storage, written.id).iter().enumerate() {
                let probe = index.probe(&self.storage, value, existing);
                index_entries.push(IndexEntry { component: written.id, part, entity, probe });
            }
        }
        self.storage.unshare_for(existing.map(|entity| (entity, transition)));
        let groups = [RowGroup::one(transition, &entity)];
        self.run_pipeline(Change { index_entries: &index_entries, ..Change::of(&groups) }, panics, |world, panics| {
            world.storage.commit(existing, transition, staged, 0, panics);
        });
    }

    /// Gives each holder of `component` the component of `requirement`, and what that requires, if it lacks them.
    #[inline]
    pub(crate) fn add_requirement(&mut self, component: &ComponentType, requirement: &Requirement) {
        let (mut edit, needed) = (NetEdit::default(), (requirement.component)());
        edit.required.push((needed.clone(), requirement.clone()));
        edit.require_for(core::slice::from_ref(&needed));
        let (registry, mut transitions) = (self.storage.registry(), HashMap::new());
        let holders =
            self.storage.tables().iter().flat_map(|it| it.holders(registry.id(&component.0.identity), registry));
        for entity in Vec::from_iter(holders) {
            // A hook may have despawned it.
            let Ok(table) = self.storage.table_of(entity) else { continue };
            if self.storage.value(entity, self.storage.registry().id(&needed.0.identity)).is_none() {
                let key = (table, self.storage.tables().version());
                let build =
                    || Arc::new(self.storage.build_transition(table, &edit).expect("a Rust type is always itself"));
                let transition = transitions.entry(key).or_insert_with(build).clone();
                let added =
                    self.edit_in_pipeline(entity, transition, OnDeadTarget::Resolve, self.storage.tables().len());
                self.hook_errors.extend(added.err());
            }
        }
    }

    pub(super) fn remove_component(&mut self, entity: Entity, component: ComponentId, panics: &mut DeferredPanic) {
        let transition = self.storage.key_transition(self.live_table_of(entity), component, false);
        let transition = self.storage.fit(transition, entity);
        self.edit_row(entity, &transition, &mut StagedValues::default(), panics);
    }
}
