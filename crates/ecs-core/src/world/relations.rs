//! The checks that keep relations from targeting dead entities, and `ChildOf` from forming cycles.

use super::World;
use crate::base::panics::DeferredPanic;
use crate::component::builtin::ChildOf;
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::index::Probe;
use crate::storage::{ComponentId, Transition};
use crate::value::Values;
use alloc::vec::Vec;
use hashbrown::HashMap;

/// What a change does about a relation whose target isn't alive.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnDeadTarget {
    /// The change fails with `WorldError::DeadTarget`.
    Refuse,
    /// The change is made, and the relation is then treated as if its target had just been despawned.
    Resolve,
}

/// A relation that one entity holds.
#[derive(Clone, Copy)]
pub(super) struct HeldRelation {
    pub holder: Entity,
    pub relation: ComponentId,
    /// Whether the holder is despawned with the target.
    pub cascades: bool,
}

impl World {
    /// Checks the relations among `values`, which `transition` writes to `entity`. A relation with a dead target is an
    /// error or is added to `dangling`, as `on_dead_target` says. A `ChildOf` that closes a cycle is an error.
    pub(super) fn check_relations<'a>(
        &self,
        entity: Entity,
        transition: &Transition,
        values: impl Iterator<Item = Values<'a>>,
        on_dead_target: OnDeadTarget,
        dangling: &mut Vec<HeldRelation>,
    ) -> Result<()> {
        let mut indexed = transition.written.iter().zip(values).filter(|(written, _)| written.is_indexed);
        indexed.try_for_each(|(written, value)| {
            self.check_relation(entity, transition, (written.id, value), on_dead_target, dangling)
        })
    }

    /// `check_relations` for one value of the component `id`.
    #[inline]
    pub(super) fn check_relation(
        &self,
        entity: Entity,
        transition: &Transition,
        (id, value): (ComponentId, Values<'_>),
        on_dead_target: OnDeadTarget,
        dangling: &mut Vec<HeldRelation>,
    ) -> Result<()> {
        let component = self.storage.registry().get(id);
        for relation in component.relations() {
            let target = (relation.target)(value);
            if !self.contains(target) {
                if on_dead_target == OnDeadTarget::Refuse {
                    return Err(WorldError::DeadTarget { entity, relation: component.name().into(), target });
                }
                dangling.push(HeldRelation { holder: entity, relation: id, cascades: relation.cascade });
            } else if component.is::<ChildOf>() && !transition.spawns() && self.lookup().is_within(target, entity) {
                return Err(WorldError::HierarchyCycle { entity, parent: target });
            }
        }
        Ok(())
    }

    /// Treats each relation in `dangling` as if its target had just been despawned. Each holder's entries must be
    /// adjacent.
    pub(super) fn resolve_dangling(&mut self, dangling: &[HeldRelation], panics: &mut DeferredPanic) {
        for held in dangling.chunk_by(|first, second| first.holder == second.holder) {
            // An earlier holder may have cascaded to this one.
            if !self.contains(held[0].holder) {
                continue;
            } else if held.iter().any(|held| held.cascades) {
                self.despawn_cascading(&[held[0].holder], panics);
            } else {
                held.iter().for_each(|held| self.remove_component(held.holder, held.relation, panics));
            }
        }
    }

    #[inline]
    pub(super) fn is_relation_target(&self, target: Entity) -> bool {
        !self.indexes.all().is_empty() && self.has_relations_to(target)
    }

    #[inline(never)]
    fn has_relations_to(&self, target: Entity) -> bool {
        self.indexes.all().iter().any(|index| index.first(Probe::Target(target)).is_some())
    }

    pub(super) fn relations_to(&self, target: Entity) -> impl Iterator<Item = HeldRelation> {
        self.indexes.relations().flat_map(move |(index, relation)| {
            let holders = index.holders(&self.storage, Probe::Target(target));
            holders.map(move |holder| HeldRelation { holder, relation: index.component, cascades: relation.cascade })
        })
    }
}

/// The first of `links`, each a child and its parent, that closes a cycle. It takes linear time.
#[inline]
pub(crate) fn first_on_cycle(links: &[(Entity, Entity)]) -> Option<(Entity, Entity)> {
    // Each child's parent, and the number of the walk that first reached the child.
    let mut nodes: HashMap<Entity, (Entity, Option<usize>)> =
        links.iter().map(|&(child, parent)| (child, (parent, None))).collect();
    for (walk, &(mut child, _)) in links.iter().enumerate() {
        while let Some((parent, reached_by)) = nodes.get_mut(&child) {
            match reached_by.replace(walk) {
                Some(earlier) if earlier == walk => return Some((child, *parent)),
                Some(_) => break,
                None => child = *parent,
            }
        }
    }
    None
}
