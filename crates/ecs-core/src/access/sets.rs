//! `Access`: what code reads and writes, in terms that hold for every world.

use super::table_set::TableSet;
use crate::component::{Component, ComponentType, Identity};
use crate::query::{DynamicQuery, QueryData, QueryDescription, QueryFilter, describe};
use crate::state::resources::Resource;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::any::TypeId;

#[derive(Clone, Debug, PartialEq)]
enum AccessTarget {
    Component(Identity),
    /// What `EntityRef` reads.
    AllComponents,
    Resource(Identity),
    Events(Identity),
    Ids,
}

impl AccessTarget {
    fn hash(&self) -> u64 {
        match self {
            Self::Component(identity) | Self::Resource(identity) | Self::Events(identity) => identity.hash(),
            Self::Ids => 0,
            Self::AllComponents => 1,
        }
    }

    /// What a write of `self` and any use of `other` both touch.
    fn contested_by(&self, other: &Self) -> Option<&Self> {
        (self == other || matches!((self, other), (Self::Component(_), Self::AllComponents))).then_some(self)
    }

    fn describe(&self) -> String {
        match self {
            Self::Component(component) => format!("the component `{}`", component.name()),
            Self::AllComponents => "every component".to_string(),
            Self::Resource(resource) => format!("the resource `{}`", resource.name()),
            Self::Events(event) => format!("the events `{}`", event.name()),
            Self::Ids => "the entity ids that `Spawner` gives out".to_string(),
        }
    }
}

/// What one query or parameter borrows: targets, each with `true` if it is written, within a set of tables.
#[derive(Debug)]
struct Claim {
    uses: Vec<(AccessTarget, bool)>,
    tables: TableSet,
}

impl Claim {
    fn find_conflict<'a>(&'a self, other: &'a Claim) -> Option<&'a AccessTarget> {
        let contested = self.uses.iter().find_map(|ours| other.uses.iter().find_map(|theirs| contested(ours, theirs)));
        contested.filter(|_| self.tables.overlaps(&other.tables))
    }
}

/// What one of the two uses writes and the other touches.
fn contested<'a>(ours: &'a (AccessTarget, bool), theirs: &'a (AccessTarget, bool)) -> Option<&'a AccessTarget> {
    let written_by = |writer: &'a (AccessTarget, bool), other| writer.0.contested_by(other).filter(|_| writer.1);
    written_by(ours, &theirs.0).or_else(|| written_by(theirs, &ours.0))
}

/// Everything that some code borrows from a world. Code whose accesses don't conflict may run at once.
///
/// Two queries don't conflict if their data and filters prove that no table matches both. The implicit skipping of
/// [`Disabled`](crate::Disabled) entities proves nothing, since `Query::filter` can undo it. Nor does a sparse
/// component, which has no part in an entity's table.
///
/// ```
/// # use ecs_core::{*, raw::Access};
/// # #[derive(Component)] struct Health(i32);
/// # #[derive(Component)] struct Player;
/// let players = Access::query::<&mut Health, With<Player>>();
/// assert!(players.conflict(&Access::query::<&Health, ()>()).is_some());
/// assert!(players.conflict(&Access::query::<&Health, Without<Player>>()).is_none());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Access {
    claims: Vec<Arc<Claim>>,
    own_conflict: Option<AccessTarget>,
    /// The components whose change marks are read.
    watched: Vec<Identity>,
}

impl Access {
    fn in_all_tables(target: AccessTarget, writes: bool) -> Self {
        Self::of(vec![(target, writes)], TableSet::all())
    }

    fn of_query(query: &QueryDescription) -> Self {
        let uses =
            query.borrows().into_iter().map(|(component, writes)| (AccessTarget::Component(component.clone()), writes));
        let uses = uses.chain(query.reads_all().then_some((AccessTarget::AllComponents, false)));
        Self {
            watched: query.watched().into_iter().cloned().collect(),
            ..Self::of(uses.collect(), TableSet::of_query(query))
        }
    }

    fn of(uses: Vec<(AccessTarget, bool)>, tables: TableSet) -> Self {
        let repeats = |used: &&(AccessTarget, bool)| {
            used.1 && uses.iter().filter_map(|other| used.0.contested_by(&other.0)).count() > 1
        };
        let own_conflict = uses.iter().find(repeats).map(|(target, _)| target.clone());
        Self { claims: vec![Arc::new(Claim { uses, tables })], own_conflict, watched: Vec::new() }
    }

    /// The access of a `Query<D, F>`.
    pub fn query<D: QueryData, F: QueryFilter>() -> Self {
        Self::of_query(&describe::<D, F>())
    }

    /// The access of a [`Lookup<T>`](crate::Lookup).
    pub fn lookup<T: Component>() -> Self {
        Self::in_all_tables(AccessTarget::Component(Identity::of::<T>()), false)
    }

    /// The access for reading or writing the resource `R`.
    pub fn resource<R: Resource>(writes: bool) -> Self {
        Self::in_all_tables(AccessTarget::Resource(Identity::of::<R>()), writes)
    }

    /// The access for reading or writing events of type `E`.
    pub fn events<E: 'static>(writes: bool) -> Self {
        Self::in_all_tables(AccessTarget::Events(Identity::of::<E>()), writes)
    }

    /// The access for reserving entity ids.
    pub fn ids() -> Self {
        Self::in_all_tables(AccessTarget::Ids, true)
    }

    /// Both accesses, held at the same time.
    #[must_use]
    pub fn and(mut self, other: Access) -> Self {
        self.own_conflict = self.own_conflict.take().or_else(|| self.find_conflict(&other).cloned());
        self.or(other)
    }

    /// Both accesses, held one at a time.
    #[must_use]
    pub fn or(mut self, other: Access) -> Self {
        self.own_conflict = self.own_conflict.or(other.own_conflict);
        self.claims.extend(other.claims);
        self.watched.extend(other.watched);
        self
    }

    fn find_conflict<'a>(&'a self, other: &'a Access) -> Option<&'a AccessTarget> {
        self.claims.iter().find_map(|ours| other.claims.iter().find_map(|theirs| ours.find_conflict(theirs)))
    }

    /// A hash of each component, resource or other target that the access uses. Two accesses conflict only if one of
    /// these is among the other's [`written_hashes`](Self::written_hashes), so a planner needn't compare every pair.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        let uses = self.claims.iter().flat_map(|claim| &claim.uses);
        let writes_component = uses.clone().any(|used| matches!(used, (AccessTarget::Component(_), true)));
        uses.map(|(target, _)| target.hash()).chain(writes_component.then(|| AccessTarget::AllComponents.hash()))
    }

    /// The hashes of the targets that the access writes. An `EntityRef` adds one that every writer of a component has
    /// among its [`hashes`](Self::hashes).
    pub fn written_hashes(&self) -> impl Iterator<Item = u64> {
        let uses = self.claims.iter().flat_map(|claim| &claim.uses);
        uses.filter(|(target, writes)| *writes || *target == AccessTarget::AllComponents)
            .map(|(target, _)| target.hash())
    }

    /// Whether a query in the access has `Added`, `Changed`, `Ref` or `Mut`.
    pub fn reads_changes(&self) -> bool {
        !self.watched.is_empty()
    }

    #[inline]
    pub(crate) fn watches(&self, component: &Identity) -> bool {
        self.watched.contains(component)
    }

    /// Whether the access can write `component` on an entity that has exactly `components`.
    #[inline]
    pub fn writes_component(&self, component: &ComponentType, components: &[&ComponentType]) -> bool {
        let used = (AccessTarget::Component(component.0.identity.clone()), true);
        let has = |identity: &Identity| components.iter().any(|held| held.0.identity == *identity);
        self.claims.iter().any(|claim| claim.uses.contains(&used) && claim.tables.contains(&has))
    }

    /// Whether the access can write the resource of this type.
    #[inline]
    pub fn writes_resource(&self, resource: TypeId) -> bool {
        let used = (AccessTarget::Resource(Identity::Type(resource, "")), true);
        self.claims.iter().any(|claim| claim.uses.contains(&used))
    }

    /// Whether either access writes something that the other uses.
    pub fn conflicts_with(&self, other: &Access) -> bool {
        self.find_conflict(other).is_some()
    }

    /// A description of the first target that one access writes and the other uses.
    pub fn conflict(&self, other: &Access) -> Option<String> {
        self.find_conflict(other).map(AccessTarget::describe)
    }

    /// A description of a target that this access writes while also borrowing it elsewhere. Code with such an access
    /// must not run.
    pub fn own_conflict(&self) -> Option<String> {
        self.own_conflict.as_ref().map(AccessTarget::describe)
    }
}

impl DynamicQuery {
    /// What the query borrows.
    #[inline]
    pub fn access(&self) -> Access {
        Access::of_query(&self.description)
    }
}
