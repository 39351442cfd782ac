//! What code reads and writes, in terms that hold for every world.

use super::data::{Mode, QueryData};
use super::filter::QueryFilter;
use crate::component::{Component, Identity};
use crate::resources::Resource;
use crate::type_map::type_hash;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};

/// Past this many alternatives a condition is widened, which can only add conflicts.
const MAX_ALTERNATIVES: usize = 256;

/// Which tables a query can match: any of several lists of components that must be present or absent.
#[derive(Debug)]
pub struct Condition(Vec<Vec<(Identity, bool)>>);

impl Condition {
    pub(crate) fn constant(holds: bool) -> Self {
        Self(vec![Vec::new(); usize::from(holds)])
    }

    pub(crate) fn presence(component: Identity, is_present: bool) -> Self {
        Self(vec![vec![(component, is_present)]])
    }

    pub(crate) fn and(self, other: Self) -> Self {
        if self.0.len() * other.0.len() > MAX_ALTERNATIVES.max(self.0.len()) {
            return self;
        }
        let mut both = Vec::new();
        for ours in &self.0 {
            other.0.iter().for_each(|theirs| both.push([&ours[..], theirs].concat()));
        }
        Self(both)
    }

    pub(crate) fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn overlaps(&self, other: &Self) -> bool {
        let contradict = |ours: &[(Identity, bool)], theirs: &[(Identity, bool)]| {
            ours.iter().any(|ours| theirs.iter().any(|theirs| ours.1 != theirs.1 && ours.0 == theirs.0))
        };
        self.0.iter().any(|ours| other.0.iter().any(|theirs| !contradict(ours, theirs)))
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    Component(Identity),
    Resource(Identity),
    Events(Identity),
    Ids,
}

impl Subject {
    fn hash(&self) -> u64 {
        let (Self::Component(identity) | Self::Resource(identity) | Self::Events(identity)) = self else { return 0 };
        match identity {
            Identity::Type(type_id, _) => type_hash(*type_id),
            Identity::Key(name) => name.bytes().fold(0, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into())),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Component(component) => format!("the component `{}`", component.name()),
            Self::Resource(resource) => format!("the resource `{}`", resource.name()),
            Self::Events(event) => format!("the events `{}`", event.name()),
            Self::Ids => "the entity ids that `Spawner` gives out".to_string(),
        }
    }
}

/// Subjects, each with whether it is written, in the tables that meet a condition.
#[derive(Debug)]
struct Claim {
    uses: Vec<(Subject, bool)>,
    condition: Condition,
}

impl Claim {
    fn clash<'a>(&'a self, other: &Claim) -> Option<&'a Subject> {
        let clashes =
            |ours: &&(Subject, bool)| other.uses.iter().any(|theirs| (ours.1 || theirs.1) && ours.0 == theirs.0);
        self.uses.iter().find(clashes).filter(|_| self.condition.overlaps(&other.condition)).map(|(subject, _)| subject)
    }
}

/// All that some code borrows from a world. Code whose accesses don't conflict may run at once.
///
/// Two queries don't conflict if their written filters keep them apart. That they skip
/// [`Disabled`](crate::Disabled) entities doesn't count, since `Query::filter` can undo it.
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
    own_conflict: Option<Subject>,
    reads_changes: bool,
}

impl Access {
    fn anywhere(subject: Subject, writes: bool) -> Self {
        Self::of(vec![(subject, writes)], Condition::constant(true))
    }

    pub(crate) fn columns(columns: Vec<(Identity, bool)>, condition: Condition) -> Self {
        let uses: Vec<_> =
            columns.into_iter().map(|(component, writes)| (Subject::Component(component), writes)).collect();
        Self::of(uses, condition)
    }

    fn of(uses: Vec<(Subject, bool)>, condition: Condition) -> Self {
        let repeats = |used: &&(Subject, bool)| used.1 && uses.iter().filter(|other| other.0 == used.0).count() > 1;
        let own_conflict = uses.iter().find(repeats).map(|(subject, _)| subject.clone());
        Self { claims: vec![Arc::new(Claim { uses, condition })], own_conflict, reads_changes: false }
    }

    /// That of a `Query<D, F>`.
    pub fn query<D: QueryData, F: QueryFilter>() -> Self {
        let (mut columns, mut condition) = (Vec::new(), Condition::constant(true));
        D::terms(false, &mut |term| {
            let component = Identity::Type(term.type_id, term.name);
            if !term.is_optional {
                condition.0[0].push((component.clone(), true));
            }
            if term.mode != Mode::Presence {
                columns.push((component, term.mode == Mode::Write));
            }
        });
        F::watched(&mut |component, _| {
            let watched = component().0.identity.clone();
            if columns.iter().all(|(component, _)| *component != watched) {
                columns.push((watched, false));
            }
        });
        Self { reads_changes: F::PER_ROW, ..Self::columns(columns, condition.and(F::condition())) }
    }

    /// That of a [`Lookup<T>`](crate::Lookup).
    pub fn lookup<T: Component>() -> Self {
        Self::anywhere(Subject::Component(Identity::of::<T>()), false)
    }

    /// That of reading or writing the resource `R`.
    pub fn resource<R: Resource>(writes: bool) -> Self {
        Self::anywhere(Subject::Resource(Identity::of::<R>()), writes)
    }

    /// That of reading or writing events of type `E`.
    pub fn events<E: 'static>(writes: bool) -> Self {
        Self::anywhere(Subject::Events(Identity::of::<E>()), writes)
    }

    /// That of reserving entity ids.
    pub fn ids() -> Self {
        Self::anywhere(Subject::Ids, true)
    }

    /// Both accesses, held at the same time.
    #[must_use]
    pub fn and(mut self, other: Access) -> Self {
        self.own_conflict = self.own_conflict.take().or_else(|| self.clash(&other).cloned());
        self.or(other)
    }

    /// Both accesses, held in turn.
    #[must_use]
    pub fn or(mut self, other: Access) -> Self {
        self.own_conflict = self.own_conflict.or(other.own_conflict);
        self.claims.extend(other.claims);
        self.reads_changes |= other.reads_changes;
        self
    }

    fn clash(&self, other: &Access) -> Option<&Subject> {
        self.claims.iter().find_map(|ours| other.claims.iter().find_map(|theirs| ours.clash(theirs)))
    }

    /// A hash of each thing that it uses. Accesses that have none in common don't conflict, so a
    /// planner needn't compare every pair.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.claims.iter().flat_map(|claim| &claim.uses).map(|(subject, _)| subject.hash())
    }

    /// Those of [`hashes`](Self::hashes) that it writes. Accesses that only read don't conflict.
    pub fn written_hashes(&self) -> impl Iterator<Item = u64> {
        self.claims
            .iter()
            .flat_map(|claim| &claim.uses)
            .filter(|(_, writes)| *writes)
            .map(|(subject, _)| subject.hash())
    }

    /// Whether a query in it has `Added` or `Changed`.
    pub fn reads_changes(&self) -> bool {
        self.reads_changes
    }

    /// Whether one writes something that the other uses.
    pub fn conflicts_with(&self, other: &Access) -> bool {
        self.clash(other).is_some()
    }

    /// Words for the first thing that one writes and the other uses.
    pub fn conflict(&self, other: &Access) -> Option<String> {
        self.clash(other).map(Subject::describe)
    }

    /// Words for something that this access would borrow twice at once. Such code must not run.
    pub fn own_conflict(&self) -> Option<String> {
        self.own_conflict.as_ref().map(Subject::describe)
    }
}
