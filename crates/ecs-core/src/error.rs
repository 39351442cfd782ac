//! `WorldError`: the error type of worlds and queries.

use crate::entity::Entity;
use alloc::string::String;
use core::fmt;
use core::str::FromStr;

pub(crate) type Result<T> = core::result::Result<T, WorldError>;

/// Why a call on a world or a query did nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum WorldError {
    /// The entity was despawned, or belongs to another world.
    NoSuchEntity(Entity),
    /// The entity lacks a component that the call needs.
    MissingComponent { entity: Entity, component: String },
    /// The world lacks a resource that a system needs.
    MissingResource { resource: &'static str },
    /// The entity is alive, but the query doesn't match it.
    QueryMismatch { entity: Entity, query: &'static str },
    /// `get_many_mut` was given one entity twice.
    RepeatedEntity(Entity),
    /// `single` found `count` rows.
    NotSingle { query: &'static str, count: usize },
    /// A stored component or resource can't be cloned.
    NotCloneable { name: String },
    /// A relation points at an entity that isn't alive.
    DeadTarget { entity: Entity, relation: String, target: Entity },
    /// Making `parent` the parent of `entity` would create a cycle.
    HierarchyCycle { entity: Entity, parent: Entity },
    /// The world holds the component `name` as another type or layout.
    TypeMismatch { name: String, stored: String, given: String },
    /// No runtime of this world has the state that `set_state` was given.
    UnknownState { state: &'static str },
    /// The checkpoint is of another world, or a rewind or a restore has lost it.
    LostCheckpoint,
    /// A dynamic query or a builder from [`raw`](crate::raw) was used wrongly, or a text is no entity id.
    Invalid(String),
}

impl fmt::Display for WorldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchEntity(entity) => {
                write!(f, "entity {entity} is not alive in this world; check `contains` before using a kept id")
            }
            Self::MissingComponent { entity, component } => {
                write!(f, "entity {entity} has no `{component}`; insert it first, or check with `has`")
            }
            Self::MissingResource { resource } => write!(
                f,
                "the world has no resource `{resource}`; add it with `insert_resource`, or ask for an `Option` of it"
            ),
            Self::QueryMismatch { entity, query } => write!(
                f,
                "entity {entity} doesn't match `{query}`: it lacks a component, is filtered out or is disabled; \
                 `describe` lists what it has"
            ),
            Self::RepeatedEntity(entity) => {
                write!(f, "entity {entity} was asked for twice; pass distinct entities to `get_many_mut`")
            }
            Self::NotSingle { query, count } => {
                write!(f, "`{query}` matches {count} entities, not exactly one; iterate it, or change its filter")
            }
            Self::NotCloneable { name } => write!(
                f,
                "`{name}` can't be cloned; add `#[derive(Clone)]`. A generic type also needs `#[component(clone)]` or \
                 `#[resource(clone)]`, and a hand-written impl needs `options` to return `.cloneable()`. \
                 `#[resource(transient)]` leaves a resource out of snapshots, and `#[component(transient)]` a component"
            ),
            Self::DeadTarget { entity, relation, target } => write!(
                f,
                "`{relation}` of entity {entity} points at {target}, which is not alive; check `contains` first"
            ),
            Self::HierarchyCycle { entity, parent } => write!(
                f,
                "`ChildOf({parent})` would make entity {entity} its own ancestor; choose a parent outside its subtree"
            ),
            Self::TypeMismatch { name, stored, given } => {
                write!(f, "the component `{name}` holds `{stored}`, not `{given}`; use that type, or another name")
            }
            Self::UnknownState { state } => {
                write!(f, "the state `{state}` was never added; call `add_state` on the runtime, with its first value")
            }
            Self::LostCheckpoint => f.write_str(
                "the checkpoint is lost, or is of another world. A `rewind` loses the later checkpoints, and a \
                 `restore` or a load all of them; use `snapshot_at` beforehand to keep one",
            ),
            Self::Invalid(message) => f.write_str(message),
        }
    }
}

impl core::error::Error for WorldError {}

impl FromStr for Entity {
    type Err = WorldError;

    #[inline]
    fn from_str(text: &str) -> Result<Self> {
        let invalid = || alloc::format!("`{text:.40}` is no entity id; write an index and a generation, as in `3v1`");
        Entity::parse(text).ok_or_else(|| WorldError::Invalid(invalid()))
    }
}
