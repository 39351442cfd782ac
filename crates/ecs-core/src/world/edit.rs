//! Spawning an entity and changing its components.
//!
//! A change that only moves bytes, of types that nothing observes, goes straight to storage.
//! Every other goes through `change`, whatever its route.

use super::World;
use super::hooks::Moment;
use crate::bundle::{self, Bundle};
use crate::error::Result;
use crate::index::Probe;
use crate::panics::Panics;
use crate::storage::{ComponentId, Transition};
use crate::value::Staged;
use crate::{ChildOf, Entity, WorldError};
use alloc::vec::Vec;

/// Whose components change.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    New,
    /// Already alive, but treated as new: it may point at dead entities.
    Reserved(Entity),
    Existing(Entity),
}

impl Subject {
    fn entity(self) -> Option<Entity> {
        match self {
            Self::New => None,
            Self::Reserved(entity) | Self::Existing(entity) => Some(entity),
        }
    }
}

impl World {
    /// Adds an entity with the components of `bundle`.
    ///
    /// A relation to a dead entity acts as if its target died just after.
    ///
    /// # Panics
    /// If the bundle has a type twice. The world is then unchanged.
    // Inlined, the bundle goes from registers to its row. In a debug build that would only fill the stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spawn<B: Bundle>(&mut self, bundle: B) -> Entity {
        let planned = self.storage.plan_spawn::<B>();
        if planned.is_plain(self.hooks.types) {
            return planned.spawn(bundle);
        }
        core::hint::cold_path();
        bundle::stage(bundle, self.scratch());
        self.spawn_staged::<B>()
    }

    #[inline(never)]
    fn scratch(&mut self) -> &mut Staged {
        self.scratch.get_or_insert_default()
    }

    #[inline(never)]
    fn spawn_staged<B: Bundle>(&mut self) -> Entity {
        let (transition, tables) = (self.storage.plan_spawn::<B>().transition().clone(), self.storage.tables().len());
        self.change_staged(Subject::New, &transition, tables).expect("nothing refuses a spawn")
    }

    /// Spawns each of `bundles`, faster than one by one, and returns their ids.
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) -> Vec<Entity> {
        let mut bundles = bundles.into_iter();
        let Some(first) = bundles.next() else { return Vec::new() };
        let mut spawned = Vec::with_capacity(bundles.size_hint().0.min(1 << 24) + 1);
        spawned.push(self.spawn(first));
        let planned = self.storage.plan_spawn::<B>();
        if planned.is_plain(self.hooks.types) {
            planned.spawn_all(bundles, &mut spawned);
        } else {
            spawned.extend(bundles.map(|bundle| self.spawn(bundle)));
        }
        spawned
    }

    /// Adds the components of `bundle` to `entity`, replacing those that it has.
    ///
    /// It is an error, and changes nothing, if a relation points at a dead entity or a [`ChildOf`]
    /// closes a cycle.
    #[inline]
    pub fn insert<B: Bundle>(&mut self, entity: Entity, bundle: B) -> Result<()> {
        self.edit::<(), B>(Subject::Existing(entity), entity, bundle)
    }

    /// Drops whichever components of `B` the entity has.
    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) -> Result<()> {
        self.edit::<B, ()>(Subject::Existing(entity), entity, ())
    }

    /// Removes `B` and inserts `bundle`, in one move.
    #[inline]
    pub fn exchange<B: Bundle>(&mut self, entity: Entity, bundle: impl Bundle) -> Result<()> {
        self.edit::<B, _>(Subject::Existing(entity), entity, bundle)
    }

    /// Removes all of `B` and returns it, or does nothing. If a snapshot shares the values, the
    /// result is a clone.
    pub fn take<B: Bundle>(&mut self, entity: Entity) -> Result<B> {
        let from = self.storage.table_of(entity)?;
        if let Some(component) = self.storage.first_missing::<B>(entity) {
            return Err(WorldError::MissingComponent { entity, component: component.into() });
        }
        let transition = self.storage.transition::<B, ()>(from);
        Ok(self.settled(|world, panics| {
            world.run_hooks_before(entity, &transition, panics);
            let bundle = world.storage.take(entity);
            world.forget(transition.lost.iter().map(|lost| lost.id), &[entity]);
            bundle
        }))
    }

    #[inline]
    pub(super) fn edit<R: Bundle, B: Bundle>(&mut self, subject: Subject, entity: Entity, bundle: B) -> Result<()> {
        let (tables, observed) = (self.storage.tables().len(), self.observed());
        let planned = self.storage.plan_edit::<R, B>(entity)?;
        if planned.is_plain(observed) {
            planned.edit(bundle);
            return Ok(());
        }
        core::hint::cold_path();
        let transition = planned.transition().clone();
        bundle::stage(bundle, self.scratch());
        self.change_staged(subject, &transition, tables).map(drop)
    }

    /// Makes a change with the values in `scratch`. If it is refused, the world goes back to having
    /// `tables` tables.
    pub(super) fn change_staged(&mut self, subject: Subject, transition: &Transition, tables: usize) -> Result<Entity> {
        let mut staged = self.scratch.take().unwrap_or_default();
        self.settled(move |world, panics| {
            let result = world.change(subject, transition, &mut staged, panics);
            if result.is_err() {
                world.storage.forget_tables_from(tables);
            }
            staged.clear(panics);
            world.scratch = Some(staged);
            result
        })
    }

    /// The whole of a change: checks, hooks, the move, indexes and the record of removals.
    /// `staged` is left with values to drop.
    pub(super) fn change(
        &mut self,
        subject: Subject,
        transition: &Transition,
        staged: &mut Staged,
        panics: &mut Panics,
    ) -> Result<Entity> {
        transition.required.iter().for_each(|requirement| (requirement.stage)(staged));
        let dangling = self.check_relations(subject, transition, staged)?;
        let probes = self.probe_indexes(transition, staged);
        if let Some(entity) = subject.entity() {
            self.run_hooks_before(entity, transition, panics);
        }

        let entity = self.storage.commit(subject.entity(), transition, staged, panics);
        self.forget(transition.lost.iter().map(|lost| lost.id), &[entity]);
        for (component, probe) in probes {
            self.indexes.get_mut(component).expect("probing made it").link(entity, probe);
        }

        self.run_hooks(&self.hooks_for(transition, Moment::After), [entity], panics);
        if dangling.iter().any(|&(_, cascades)| cascades) {
            self.despawn_linked(&[entity], panics);
        } else {
            dangling.into_iter().for_each(|(relation, _)| self.remove_component(entity, relation, panics));
        }
        Ok(entity)
    }

    /// Runs the hooks that come before a change, once it can no longer fail.
    fn run_hooks_before(&mut self, entity: Entity, transition: &Transition, panics: &mut Panics) {
        let hooks = self.hooks_for(transition, Moment::Before);
        if !hooks.is_empty() {
            self.storage.unshare_for(&[entity], Some(transition));
            self.run_hooks(&hooks, [entity], panics);
        }
    }

    pub(super) fn remove_component(&mut self, entity: Entity, component: ComponentId, panics: &mut Panics) {
        let from = self.storage.table_of(entity).expect("the caller checked the entity");
        let transition = self.storage.key_transition(from, component, false);
        self.change(Subject::Existing(entity), &transition, &mut Staged::default(), panics)
            .expect("nothing refuses a removal");
    }

    /// Refuses cycles, and dead targets too unless the subject is new. Otherwise returns the
    /// relations with dead targets, and whether each cascades.
    pub(super) fn check_relations(
        &self,
        subject: Subject,
        transition: &Transition,
        staged: &Staged,
    ) -> Result<Vec<(ComponentId, bool)>> {
        let mut dangling = Vec::new();
        for (index, written) in transition.written.iter().enumerate().filter(|_| transition.touches_index) {
            let component = self.storage.registry().get(written.id);
            let Some(relation) = component.relation() else { continue };
            let target = (relation.target)(staged.get(index));
            if !self.contains(target) {
                if let Subject::Existing(entity) = subject {
                    return Err(WorldError::DeadTarget { entity, relation: component.name().into(), target });
                }
                dangling.push((written.id, relation.cascade));
            } else if let Some(entity) = subject.entity()
                && component.is::<ChildOf>()
                && self.lookup().is_within(target, entity)
            {
                return Err(WorldError::HierarchyCycle { entity, parent: target });
            }
        }
        Ok(dangling)
    }

    fn probe_indexes(&mut self, transition: &Transition, staged: &Staged) -> Vec<(ComponentId, Probe)> {
        let written = transition.written.iter().enumerate().filter(|_| transition.touches_index);
        let probe = |(index, id): (usize, ComponentId)| {
            Some((id, self.indexes.open(&self.storage, id)?.probe(&self.storage, staged.get(index))))
        };
        written.map(|(index, written)| (index, written.id)).filter_map(probe).collect()
    }

    /// Tells the indexes and the readers of `Removed` that `entities` have lost `components`.
    pub(super) fn forget(&mut self, components: impl Iterator<Item = ComponentId>, entities: &[Entity]) {
        for id in components {
            let component = self.storage.registry().get(id);
            if component.is_indexed()
                && let Some(index) = self.indexes.get_mut(id)
            {
                entities.iter().for_each(|&entity| index.unlink(entity));
            }
            if let Some(type_id) = component.rust_type() {
                self.removals.record(type_id, entities.iter().copied());
            }
        }
    }
}
